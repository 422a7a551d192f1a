// Random patterns against a backtracking matcher, and inputs that would make one slow or large.
#include <map>
#include <random>
#include <set>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "libcep/data/batch_builder.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"
#include "tests/pattern/backtracking.hpp"
#include "tests/support/simulation.hpp"

namespace cep {
namespace {

using recognition::row_pattern;
using test::labelling;
using form = recognition::pattern_kind;
using number = std::optional<std::int64_t>;

/// `w` is `v` as text.
const schema columns = {
    {"t", data_type::bigint, time_attribute()}, {"k"}, {"v"}, {"w", data_type::varchar}};

struct event {
  std::int64_t t = 0;
  std::int64_t k = 0;
  number v;
};

value value_of(number item) { return item ? value(*item) : value(); }

batch batch_of(const std::vector<event>& events) {
  batch_builder rows(columns);
  for (const event& each : events) {
    rows.column_at(0).append(each.t);
    rows.column_at(1).append(each.k);
    append_value(rows.column_at(2), value_of(each.v));
    append_value(rows.column_at(3), each.v ? value(std::to_string(*each.v)) : value());
    rows.end_row({from_nanos(each.t)});
  }
  return rows.finish();
}

/// After each restore there is one more instance, up to three.
test::simulation_result run(const std::string& clauses, const std::vector<event>& events,
                            const test::simulation_options& options = {},
                            std::size_t instances = 1) {
  const sql::script script = sql::parse("SELECT * FROM e MATCH_RECOGNIZE (" + clauses + ")");
  const batch rows = batch_of(events);
  std::vector<batch> batches;
  for (std::size_t i = 0, size = options.engine.batch_rows; i < rows.size(); i += size) {
    batches.push_back(rows.slice(i, std::min(size, rows.size() - i)));
  }
  return test::simulate(
      [&](std::size_t restores) {
        graph stages;
        test::add_batches(stages, "e", columns, batches);
        const auto count = static_cast<std::uint32_t>((instances - 1 + restores) % 3 + 1);
        const planned_query planned =
            add_query(stages, script, {.name = "q", .options = options.engine, .instances = count});
        test::add_collector(stages, "out", {planned.result.id});
        return stages;
      },
      options);
}

std::string line_of(std::int64_t time, const test::row_values& values) {
  std::string line = std::to_string(time) + ":";
  for (const value& each : values) line += " " + format_value(each);
  return line;
}

/// A match so far, as conditions and measures see it.
struct match_view {
  const std::vector<event>& rows;
  std::size_t start;
  labelling labels;
  std::int64_t match_number = 0;

  number at(std::size_t row) const { return row < rows.size() ? rows[row].v : std::nullopt; }
  number current(std::int64_t shift = 0) const {
    return labels.empty() ? std::nullopt
                          : at(start + labels.size() - 1 + static_cast<std::size_t>(shift));
  }
  std::vector<std::size_t> rows_of(std::string_view variables) const {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (variables.find(static_cast<char>(labels[i] & ~0x20)) != std::string_view::npos) {
        found.push_back(start + i);
      }
    }
    return found;
  }
  number first(std::string_view variables, std::size_t skipped = 0, std::size_t back = 0) const {
    const auto found = rows_of(variables);
    return skipped < found.size() ? at(found[skipped] - back) : std::nullopt;
  }
  number last(std::string_view variables, std::size_t skipped = 0) const {
    return first(variables, rows_of(variables).size() - 1 - skipped);
  }
  /// That of the row which lies `shift` after the `index`th of these variables; 0 if there is none.
  char label_near(std::string_view variables, std::size_t index, std::int64_t shift) const {
    const auto found = rows_of(variables);
    if (index >= found.size()) return 0;
    const std::size_t place = found[index] - start + static_cast<std::size_t>(shift);
    return place < labels.size() ? static_cast<char>(labels[place] & ~0x20) : char{0};
  }
  std::int64_t count(std::string_view variables) const { return std::ssize(rows_of(variables)); }
  std::multiset<std::int64_t> values(std::string_view variables) const {
    std::multiset<std::int64_t> found;
    for (const std::size_t row : rows_of(variables)) {
      if (rows[row].v) found.insert(*rows[row].v);
    }
    return found;
  }
  number sum(std::string_view variables) const {
    const auto found = values(variables);
    return found.empty() ? std::nullopt : number(std::accumulate(found.begin(), found.end(), 0L));
  }
};

bool at_most(number left, number right) { return left && right && *left <= *right; }

struct condition {
  const char* text;
  bool (*holds)(const match_view&);
};

using view = const match_view&;
constexpr std::size_t row_condition_count = 7;
constexpr std::size_t look_ahead_condition = 6;

constexpr std::size_t key_condition_count = 4;

const condition conditions[] = {
    {"TRUE", [](view) { return true; }},
    {"v IS NULL OR v < 3", [](view m) { return !at_most(3, m.current()); }},
    {"v >= 1", [](view m) { return at_most(1, m.current()); }},
    {"w = '3'", [](view m) { return m.current() == 3; }},
    {"v <= PREV(v)", [](view m) { return at_most(m.current(), m.current(-1)); }},
    {"PREV(coalesce(v, 0), 2) <= 2",
     [](view m) { return m.start + m.labels.size() > 2 && m.current(-2).value_or(0) <= 2; }},
    {"v <= NEXT(v)", [](view m) { return at_most(m.current(), m.current(1)); }},
    {"w >= A.w", [](view m) { return at_most(m.last("A"), m.current()); }},
    {"v >= 1 AND FIRST(v) <= v",
     [](view m) { return at_most(1, m.current()) && at_most(m.first("ABCD"), m.current()); }},
    {"LAST(S.v, 1) IS DISTINCT FROM 0", [](view m) { return m.last("AB", 1) != 0; }},
    {"PREV(FIRST(B.v, 1)) IS DISTINCT FROM 1", [](view m) { return m.first("B", 1, 1) != 1; }},
    {"count(S.*) <= 3", [](view m) { return m.count("AB") <= 3; }},
    {"count(A.*) > count(B.*)", [](view m) { return m.count("A") > m.count("B"); }},
    {"coalesce(sum(S.v), 0) <= 6", [](view m) { return m.sum("AB").value_or(0) <= 6; }},
    {"avg(v) <= 2",
     [](view m) { return at_most(m.sum("ABCD"), 2 * std::ssize(m.values("ABCD"))); }},
    {"max(v) - min(v) <= 2",
     [](view m) {
       const auto all = m.values("ABCD");
       return !all.empty() && *all.rbegin() - *all.begin() <= 2;
     }},
    {"count(DISTINCT w) <= 2",
     [](view m) {
       const auto all = m.values("ABCD");
       return std::set(all.begin(), all.end()).size() <= 2;
     }},
    {"PREV(CLASSIFIER()) IS DISTINCT FROM CLASSIFIER()",
     [](view m) {
       return m.labels.size() < 2 || ((m.labels.back() ^ m.labels.end()[-2]) & ~0x20) != 0;
     }},
    {"NEXT(FIRST(CLASSIFIER(S), 1), 2) IS DISTINCT FROM 'C'",
     [](view m) { return m.label_near("AB", 1, 2) != 'C'; }},
    {"NEXT(CLASSIFIER(A)) IS DISTINCT FROM 'A'",
     [](view m) { return m.label_near("A", m.rows_of("A").size() - 1, 1) != 'A'; }},
    {"PREV(LAST(CLASSIFIER(S), 1), 2) IS DISTINCT FROM 'B'",
     [](view m) { return m.label_near("AB", m.rows_of("AB").size() - 2, -2) != 'B'; }},
    {"v <> MATCH_NUMBER()", [](view m) { return m.current() && m.current() != m.match_number; }},
    {"count(*) <= 1 + MATCH_NUMBER() % 3",
     [](view m) { return std::ssize(m.labels) <= 1 + m.match_number % 3; }},
    {"v = A.v", [](view m) { return m.current() && m.current() == m.last("A"); }},
    {"v >= 1 AND A.w = w",
     [](view m) { return at_most(1, m.current()) && m.current() == m.last("A"); }},
    {"v = FIRST(A.v) AND count(*) > 3",
     [](view m) { return m.current() && m.current() == m.first("A") && m.labels.size() > 3; }},
    {"v <> A.v", [](view m) { return m.current() && m.last("A") && m.current() != m.last("A"); }},
};

/// A random query, and what the standard says that it gives.
class random_query {
 public:
  /// With `by_key`, many starts are open at once, each waiting for its own value to come again.
  random_query(std::uint64_t seed, bool by_key) : random_(seed) {
    within_ = below(3) == 0 ? number(2 + below(20)) : std::nullopt;
    const std::size_t choices = below(2) == 0 ? row_condition_count : std::size(conditions);
    for (std::size_t& each : defined_) each = below(choices);
    output_ = below(5);
    skip_ = below(4);
    numbered_ = below(2) == 0;
    partitioned_ = below(4) != 0;
    pattern_ = {form::sequence, 0, {random_pattern(3), random_pattern(1)}};
    if (by_key) wait_for_keys();
    std::int64_t time = 0;
    for (std::size_t count = (by_key ? 60 : 10) + below(30); events.size() < count;) {
      time += static_cast<std::int64_t>(below(8) == 0 ? 6 : below(2));
      const bool repeats = !events.empty() && below(by_key ? 10 : 2) == 0;
      events.push_back({time, static_cast<std::int64_t>(partitioned_ ? below(5) / 2 : 0),
                        repeats                        ? events.back().v
                        : below(by_key ? 40 : 10) == 0 ? std::nullopt
                                                       : number(below(by_key ? 40 : 4))});
    }
  }

  std::string text() const {
    constexpr const char* outputs[] = {
        "ONE ROW PER MATCH", "ONE ROW PER MATCH SHOW TIMEOUT MATCHES", "ALL ROWS PER MATCH",
        "ALL ROWS PER MATCH OMIT EMPTY MATCHES", "ALL ROWS PER MATCH WITH UNMATCHED ROWS"};
    constexpr const char* skips[] = {"PAST LAST ROW", "PAST LAST ROW", "TO NEXT ROW", "TO LAST T"};
    // The last part mentions every variable, and matches nothing.
    return fmt::format(
        "{} ORDER BY t MEASURES {} AS n, CLASSIFIER() AS c, FIRST(A.v) AS a, LAST(S.v, 1) AS s, "
        "PREV(FIRST(v)) AS p, count(B.*) AS b, FINAL sum(T.v) AS total {} AFTER MATCH SKIP {} "
        "PATTERN ({} (A B C D){{0}}) {} SUBSET S = (A, B), T = (B, C, D) "
        "DEFINE A AS {}, B AS {}, C AS {}, D AS {}",
        partitioned_ ? "PARTITION BY k" : "", numbered_ ? "MATCH_NUMBER()" : "0",
        outputs[output_ == 1 && !within_ ? 0 : output_], skips[skip_], text_of(pattern_),
        within_ ? fmt::format("WITHIN {}", *within_) : "", conditions[defined_[0]].text,
        conditions[defined_[1]].text, conditions[defined_[2]].text, conditions[defined_[3]].text);
  }

  /// NEXT delays results, so that their times are not compared.
  bool looks_ahead() const { return std::ranges::count(defined_, look_ahead_condition) != 0; }

  /// Nothing if the run is to fail for want of a row to skip to.
  std::optional<std::multiset<std::string>> expected() {
    std::map<std::int64_t, std::vector<event>> partitions;
    for (const event& each : events) partitions[each.k].push_back(each);
    for (const auto& each : partitions) {
      if (!search(each.second)) return std::nullopt;
    }
    return lines_;
  }

  std::vector<event> events;

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  void wait_for_keys() {
    const auto keyed = [&] { return std::size(conditions) - 1 - below(key_condition_count); };
    const auto plain = [&] { return below(2) == 0 ? 0 : 2 + below(2); };
    defined_[0] = below(2) * 2;
    defined_[1] = below(3) == 0 ? std::size(conditions) - 1 : below(2) * 2;
    defined_[2] = keyed();
    defined_[3] = below(2) == 0 ? keyed() : plain();
    if (within_) *within_ *= 3;
    const auto named = [](std::size_t variable) { return row_pattern{form::variable, variable}; };
    const row_pattern ends[] = {named(2),
                                {form::alternation, 0, {named(2), named(3)}},
                                {form::sequence, 0, {named(2), named(3)}}};
    const row_pattern between{form::repetition, 0, {named(1)}, below(2), {}, below(2) == 0};
    pattern_ = {form::sequence, 0, {named(0), between, ends[below(3)]}};
  }

  row_pattern random_pattern(int depth) {
    const auto part = [&] { return random_pattern(depth - 1); };
    switch (depth == 0 ? 0 : below(12)) {
      case 1:
      case 2: return {form::sequence, 0, {part(), part()}};
      case 3:
      case 4: return {form::alternation, 0, {part(), part()}};
      case 5: return {form::permutation, 0, {part(), random_pattern(0), random_pattern(0)}};
      case 6:
        if (below(3) == 0) return {below(2) == 0 ? form::sequence : form::partition_start};
        if (below(3) == 0 && !within_) return {form::partition_end};
        return {output_ == 4 ? form::sequence : form::exclusion, 0, {part()}};
      case 0: return {form::variable, below(4)};
      default: break;
    }
    row_pattern repeated{form::repetition, 0, {part()}, below(5) / 2, {}, below(4) == 0};
    if (below(3) == 0) repeated.most = repeated.least + below(3);
    return repeated;
  }

  static std::string text_of(const row_pattern& pattern) {
    std::string parts;
    for (const row_pattern& part : pattern.parts) {
      const bool is_list = pattern.kind == form::permutation;
      if (!parts.empty()) parts += is_list ? ", " : pattern.kind == form::alternation ? " | " : " ";
      parts += text_of(part);
    }
    switch (pattern.kind) {
      case form::variable: return {"ABCD"[pattern.variable]};
      case form::permutation: return "PERMUTE(" + parts + ")";
      case form::exclusion: return "{- " + parts + " -}";
      case form::partition_start: return "^";
      case form::partition_end: return "$";
      case form::repetition:
        return fmt::format("({}){{{},{}}}{}", parts, pattern.least,
                           pattern.most ? std::to_string(*pattern.most) : "",
                           pattern.reluctant ? "?" : "");
      default: return "(" + parts + ")";
    }
  }

  /// Tries one start, and moves `time_` to when that is decided.
  test::backtracking_result try_start(const std::vector<event>& rows, std::size_t start,
                                      std::int64_t match_number) {
    std::size_t end = start;
    while (end < rows.size() && (!within_ || rows[end].t < rows[start].t + *within_)) ++end;
    auto result =
        test::backtracking(end - start, start == 0, [&](const labelling& labels) {
          const auto variable = static_cast<std::size_t>((labels.back() & ~0x20) - 'A');
          return conditions[defined_[variable]].holds({rows, start, labels, match_number});
        }).run(pattern_);
    const std::int64_t decided = !result.unfinished ? rows[start + result.rows_seen - 1].t
                                 : within_          ? rows[start].t + *within_
                                                    : events.back().t;
    const bool waits_for_earlier =
        skip_ != 2 || text().find("MATCH_NUMBER") != std::string::npos || output_ == 4;
    time_ = waits_for_earlier && start > 0 ? std::max(time_, decided) : decided;
    return result;
  }

  bool search(const std::vector<event>& rows) {
    std::int64_t matches = 0;
    std::size_t covered = 0;
    for (std::size_t start = 0; start < rows.size();) {
      const test::backtracking_result result = try_start(rows, start, matches + 1);
      const match_view found{rows, start++, result.match.value_or(result.unfinished.value_or(""))};
      if (!result.match) {
        if (output_ == 1 && within_ && result.unfinished) add_line(found, found, {});
        if (output_ == 4 && found.start >= covered)
          add_line(rows[found.start], test::row_values(7));
        continue;
      }
      add_match(found, ++matches);
      covered = std::max(covered, found.start + found.labels.size());
      if (found.labels.empty() || skip_ == 2) continue;
      const auto targets = found.rows_of("BCD");
      if (skip_ == 3 && (targets.empty() || targets.back() == found.start)) return false;
      start = skip_ == 3 ? targets.back() : found.start + found.labels.size();
    }
    return true;
  }

  void add_match(const match_view& found, std::int64_t match_number) {
    if (found.labels.empty() ? output_ != 3 : output_ < 2)
      return add_line(found, found, match_number);
    for (std::size_t i = 0; i < found.labels.size(); ++i) {
      if (found.labels[i] >= 'a') continue;
      add_line({found.rows, found.start, found.labels.substr(0, i + 1)}, found, match_number);
    }
  }

  void add_line(const match_view& running, const match_view& whole, number match_number) {
    const labelling& labels = running.labels;
    add_line(
        running.rows[running.start + std::max<std::size_t>(labels.size(), 1) - 1],
        {value_of(numbered_ ? match_number : 0),
         labels.empty() ? value() : std::string(1, static_cast<char>(labels.back() & ~0x20)),
         value_of(running.first("A")), value_of(running.last("AB", 1)),
         value_of(running.first("ABCD", 0, 1)), running.count("B"), value_of(whole.sum("BCD"))});
  }

  void add_line(const event& row, test::row_values values) {
    if (output_ >= 2) {
      values.insert(values.begin(), row.t);
      if (!partitioned_) values.emplace_back(row.k);
      values.insert(values.end(), 2, value_of(row.v));
    }
    if (partitioned_) values.insert(values.begin(), row.k);
    lines_.insert(line_of(looks_ahead() ? 0 : time_, values));
  }

  std::mt19937_64 random_;
  number within_;
  std::size_t defined_[4] = {};
  std::size_t output_;
  std::size_t skip_;
  bool numbered_;
  bool partitioned_;
  row_pattern pattern_;
  std::int64_t time_ = 0;
  std::multiset<std::string> lines_;
};

void check_seed(std::uint64_t seed, bool by_key, std::size_t& rows_compared) {
  random_query query(seed, by_key);
  SCOPED_TRACE(fmt::format("seed {}: {}", seed, query.text()));
  const auto expected = query.expected();
  auto plain = run(query.text(), query.events);
  if (!expected) {
    ASSERT_FALSE(plain.outcome.succeeded());
    ASSERT_NE(plain.outcome.failures[0].find("AFTER MATCH SKIP"), std::string::npos);
    return;
  }
  ASSERT_EQ(plain.outcome.failures, std::vector<std::string>());
  std::multiset<std::string> lines;
  for (const auto& row : plain.rows["out"]) {
    lines.insert(line_of(query.looks_ahead() ? 0 : to_nanos(row.time), row.values));
  }
  ASSERT_EQ(lines, *expected);
  rows_compared += lines.size();
  auto stirred = run(query.text(), query.events,
                     {seed, {.batch_rows = 1 + seed % 5}, seed % 2 == 0 ? 0.3 : 0}, seed % 3 + 1);
  ASSERT_EQ(stirred.outcome.failures, std::vector<std::string>());
  ASSERT_EQ(stirred.rows["out"], plain.rows["out"]);
}

class random_patterns : public testing::TestWithParam<std::uint64_t> {};

TEST_P(random_patterns, give_what_backtracking_does_as_soon_as_that_is_certain) {
  constexpr std::uint64_t seeds = 225;
  std::size_t rows_compared = 0;
  for (std::uint64_t i = 0; i < seeds && !HasFailure(); ++i) {
    try {
      check_seed(GetParam() * seeds + i, i % 3 == 0, rows_compared);
    } catch (const test::backtracking::gave_up&) {
      continue;
    }
  }
  EXPECT_GT(rows_compared, 5 * seeds);
}

INSTANTIATE_TEST_SUITE_P(seeded, random_patterns, testing::Range<std::uint64_t>(0, 4));

/// Rows at t = 0, 1 ... with v = 1, except that the last has v = 2.
std::vector<event> long_run(std::int64_t count) {
  std::vector<event> events;
  for (std::int64_t t = 0; t < count; ++t) events.push_back({t, 0, t + 1 == count ? 2 : 1});
  return events;
}

/// Each would take more partial matches than these, or quadratic time, unless equal ones merged.
TEST(long_runs, keep_few_partial_matches) {
  const std::pair<const char*, std::vector<std::int64_t>> cases[] = {
      {"PATTERN (((A+)+ | A*)+ B) DEFINE A AS v = 1, B AS v = 3", {}},
      {"PATTERN ((A | C)+ B) DEFINE A AS v = 1, B AS v > A.v", {20'000}},
      {"PATTERN ((A | C)+ B) DEFINE A AS v = 1, B AS w < A.w", {}},
      {"PATTERN (A+ B) DEFINE A AS v = 1, B AS v = 3 AND count(A.*) >= 5", {}},
      {"PATTERN (A+ B) WITHIN 9000 DEFINE A AS v = 1, B AS v = 2", {9'000}},
      {"PATTERN (A+) DEFINE A AS sum(v) <= 15000", {15'000, 5'000}},
      {"AFTER MATCH SKIP TO NEXT ROW PATTERN (A+ B) WITHIN 2 DEFINE B AS v = 2", {2}},
      {"AFTER MATCH SKIP TO NEXT ROW PATTERN (A+ B) DEFINE B AS v = 3", {}},
  };
  const std::vector<event> events = long_run(20'000);
  for (const auto& [clauses, lengths] : cases) {
    auto result = run(std::string("ORDER BY t MEASURES count(*) AS n ") + clauses, events,
                      {.engine = {.max_partial_matches = 40}});
    EXPECT_EQ(result.outcome.failures, std::vector<std::string>()) << clauses;
    std::vector<std::int64_t> found;
    for (const auto& row : result.rows["out"])
      found.push_back(std::get<std::int64_t>(row.values[0]));
    EXPECT_EQ(found, lengths) << clauses;
  }
}

/// Were each row to step each open id, this would be 400 million steps.
TEST(long_runs, step_only_the_partial_matches_of_a_rows_key) {
  constexpr std::int64_t ids = 30'000;
  std::vector<event> events;
  for (std::int64_t t = 0; t < ids; ++t) events.push_back({t, 0, t});
  events.push_back({ids, 0, 7});
  auto result =
      run("ORDER BY t MEASURES count(*) AS n PATTERN (A X*? B) DEFINE B AS B.v = A.v", events);
  ASSERT_EQ(result.rows["out"].size(), 1U);
  EXPECT_EQ(std::get<std::int64_t>(result.rows["out"][0].values[0]), ids - 7 + 1);
  result =
      run("ORDER BY t MEASURES count(*) AS n AFTER MATCH SKIP TO NEXT ROW PATTERN (A X* B) "
          "DEFINE X AS X.w <> A.w, B AS B.w = A.w",
          events);
  ASSERT_EQ(result.rows["out"].size(), 1U);
  EXPECT_EQ(std::get<std::int64_t>(result.rows["out"][0].values[0]), ids - 7 + 1);
}

/// Each start waits through thousands of rows, of which a few matter to it: those with its key,
/// those with none, and those at which Y's test changes.
TEST(long_runs, label_the_rows_that_a_match_only_waits_through) {
  constexpr std::int64_t rows = 9'000;
  constexpr std::int64_t within = 2'000;
  constexpr std::int64_t apart = 1'500;
  const auto is_y = [](std::int64_t t) { return t % 700 < 3; };
  const auto key_at = [](std::int64_t t) {
    return t % 1'111 == 0 ? number() : number(t % 10 == 0 ? t % apart : t + rows);
  };
  std::vector<event> events;
  std::multiset<std::string> expected;
  for (std::int64_t t = 0; t < rows; ++t) {
    events.push_back({t, is_y(t) ? 1 : 0, key_at(t)});
    const bool returns = t + apart < rows && key_at(t) && key_at(t) == key_at(t + apart);
    const std::int64_t end = returns ? t + apart : std::min(t + within, rows);
    const auto last_where = [&](bool y) {
      std::int64_t row = end - 1;
      while (row > t && is_y(row) != y) --row;
      return row > t ? value(row) : value();
    };
    expected.insert(line_of(0, {t, last_where(false), last_where(true), returns ? end : value()}));
  }
  auto result = run(
      "ORDER BY t MEASURES A.t AS a, LAST(X.t) AS x, LAST(Y.t) AS y, B.t AS b ONE ROW PER MATCH "
      "SHOW TIMEOUT MATCHES AFTER MATCH SKIP TO NEXT ROW PATTERN (A (Y | X)*? B) WITHIN 2000 "
      "DEFINE Y AS Y.k = 1, B AS B.v = A.v",
      events, {.engine = {.batch_rows = 500}, .restore_chance = 0.2});
  std::multiset<std::string> found;
  for (const auto& row : result.rows["out"]) found.insert(line_of(0, row.values));
  EXPECT_EQ(found, expected);
}

constexpr const char* rising =
    "SELECT * FROM (SELECT {} FROM e WHERE {}) MATCH_RECOGNIZE (PARTITION BY k ORDER BY t "
    "MEASURES {} PATTERN (A B+ C) WITHIN 50 SUBSET S = ({}) DEFINE {})";

graph graph_of(const std::string& query, const std::vector<batch>& batches = {}) {
  graph stages;
  test::add_batches(stages, "e", columns, batches);
  test::add_collector(stages, "out",
                      {add_query(stages, sql::parse(query), {.name = "q"}).result.id});
  return stages;
}

std::string definition_of(const std::string& query) {
  const graph stages = graph_of(query);
  return std::ranges::find(stages.stages(), "q.match", &graph_stage::name)->plan.definition;
}

TEST(reloading, keeps_partial_matches_unless_what_they_depend_on_changes) {
  constexpr const char* defined = "B AS w > A.w, C AS v < max(S.v)";
  const std::string before =
      fmt::format(rising, "t, k, v, w", "v >= 0", "C.t AS t", "A, B", defined);
  const std::string after = fmt::format(rising, "w, v, k, t", "v < 9", "LAST(t) + 0 AS t", "B, A",
                                        "C AS v < max(S.v), B AS w > A.w");
  EXPECT_EQ(definition_of(before), definition_of(after));
  for (const std::string& other : {
           fmt::format(rising, "t, k, v, w", "v >= 0", "C.t AS t", "B", defined),
           fmt::format(rising, "t, k, v, w", "v >= 0", "C.k AS t", "A, B", defined),
           fmt::format(rising, "t, k, 1.0 * v AS v, w", "v >= 0", "C.t AS t", "A, B", defined),
           fmt::format(rising, "t, k, v, w", "v >= 0", "C.t AS t", "A, B", "B AS w > A.w"),
       }) {
    EXPECT_NE(definition_of(before), definition_of(other)) << other;
  }

  std::vector<batch> batches;
  for (std::int64_t t = 0; t < 16; ++t) batches.push_back(batch_of({{t, 0, t % 4}}));
  auto result = test::simulate(
      [&](std::size_t restores) { return graph_of(restores % 2 == 0 ? before : after, batches); },
      {.restore_chance = 1, .lockstep = true});
  EXPECT_GT(result.restores, 8U);
  std::string ends;
  for (const auto& row : result.rows["out"]) ends += format_value(row.values[1]) + " ";
  EXPECT_EQ(ends, "4 8 12 ");
}

TEST(limits, too_many_partial_matches_fail_the_run) {
  const auto result =
      run("ORDER BY t MEASURES count(*) AS n PATTERN ((A | B)+ C) "
          "DEFINE C AS sum(A.t * A.t * A.t) < 0",
          long_run(40), {.engine = {.max_partial_matches = 1'000}});
  ASSERT_FALSE(result.outcome.succeeded());
  EXPECT_NE(result.outcome.failures[0].find("engine.max_partial_matches"), std::string::npos);
}

TEST(limits, keys_that_never_return_leave_nothing_behind) {
  for (const char* clauses : {"PATTERN (A B) WITHIN 10 DEFINE B AS v > PREV(v)",
                              "PATTERN (A) WITHIN 1000000 DEFINE A AS v = 1"}) {
    const auto peak_for = [&](std::int64_t count) {
      std::vector<event> events;
      for (std::int64_t t = 0; t < count; ++t) events.push_back({t, t, 1});
      return run(std::string("PARTITION BY k ORDER BY t ") + clauses, events,
                 {.engine = {.batch_rows = 100}})
          .peak_state_bytes;
    };
    EXPECT_LE(peak_for(10'000), peak_for(1'000)) << clauses;
  }
}

}  // namespace
}  // namespace cep
