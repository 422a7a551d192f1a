// Seeded rule sets, each beside the same rules as queries of their own.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <map>
#include <memory>
#include <random>
#include <set>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/rules/rule_folder.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

/// Each gives a BIGINT `n` and a VARCHAR `w`. {0} is a filter, and {1} a small number.
const lines arrival_forms = {"SELECT v AS n, k AS w FROM e WHERE {0}",
                             "SELECT id AS n, s AS w FROM e WHERE {0}",
                             "SELECT 100 / (v - {1}) AS n, upper(k) AS w FROM e WHERE {0}",
                             "SELECT DISTINCT v % {1} AS n, k AS w FROM e WHERE {0}"};

const lines timed_forms = {
    ("SELECT sum(v) AS n, k AS w FROM TUMBLE(e, t, INTERVAL '10' SECOND) WHERE {0} "
     "GROUP BY window_start, window_end, k HAVING count(*) >= {1}"),
    ("SELECT count(*) AS n, k AS w FROM TUMBLE(e, t, INTERVAL '10' SECOND) "
     "GROUP BY window_start, window_end, k HAVING count(*) = {1}"),
    ("SELECT max(id) AS n, min(s) AS w FROM HOP(e, t, INTERVAL '{1}' SECOND, INTERVAL '12' SECOND) "
     "WHERE {0} GROUP BY window_start, window_end"),
    ("SELECT count(*) AS n, k AS w FROM SESSION((SELECT * FROM e WHERE {0}) PARTITION BY k, t, "
     "INTERVAL '{1}' SECOND) GROUP BY window_start, window_end, k"),
    ("SELECT id AS n, k AS w FROM THROTTLE((SELECT * FROM e WHERE {0}) PARTITION BY k, t, "
     "INTERVAL '{1}' SECOND)"),
    ("SELECT n, k AS w FROM (SELECT * FROM e WHERE {0}) MATCH_RECOGNIZE (PARTITION BY k ORDER BY t "
     "MEASURES A.id * 1000 + coalesce(B.id, 0) AS n ONE ROW PER MATCH SHOW TIMEOUT MATCHES "
     "PATTERN (A X*? B) WITHIN INTERVAL '{1}' SECOND DEFINE B AS 100 / B.v < A.v * 3)"),
    ("SELECT n, w FROM (SELECT * FROM e WHERE {0}) MATCH_RECOGNIZE (ORDER BY t MEASURES "
     "count(*) + LAST(id) * 100 AS n, FIRST(k) AS w PATTERN (A B+) DEFINE B AS v >= {1})"),
    ("SELECT sum(v) OVER (PARTITION BY k ORDER BY t RANGE INTERVAL '{1}' SECOND PRECEDING) AS n, "
     "s AS w FROM e WHERE {0}"),
    ("SELECT lag(c, {1}) OVER (ORDER BY window_end) AS n, 'c' AS w FROM (SELECT window_end, "
     "count(*) AS c FROM TUMBLE(e, t, INTERVAL '3' SECOND) WHERE {0} "
     "GROUP BY window_start, window_end)")};

/// These have stages of their own.
const lines lone_forms = {
    ("SELECT id AS n, w FROM (SELECT * FROM e WHERE {0}) CROSS JOIN "
     "UNNEST(regexp_split_to_array(s, '/')) AS u(w)"),
    "SELECT lead(id, {1}) OVER (ORDER BY t) AS n, k AS w FROM e WHERE {0}",
    ("SELECT a.id * 1000 + b.id AS n, a.k AS w FROM (SELECT * FROM e WHERE {0}) a JOIN e b "
     "ON a.k = b.k AND b.t BETWEEN a.t AND a.t + INTERVAL '{1}' SECOND"),
    "SELECT id AS n, name AS w FROM (SELECT * FROM e WHERE {0}) a JOIN names ON a.k = names.k"};

/// {0} is a digit, and {1} another.
const lines conditions = {"k = 'k{0}'",
                          "'k{0}' = k",
                          "k IN ('k{0}', 'k{1}', 'none')",
                          "upper(k) = 'K{0}'",
                          "v = {0}",
                          "v IN ({0}, {1}, 11)",
                          "v > {0}",
                          "{0} >= v",
                          "v BETWEEN {0} AND {1}",
                          "v < {0}.5",
                          "v >= {0}.5",
                          "x <= {0}",
                          "x > -{0}.5",
                          "x = {0}",
                          "d > {0}.25",
                          "d = {0}.50",
                          "t >= TIMESTAMP '1970-01-01 00:00:{0}{1}'",
                          "s LIKE '/p{0}%'",
                          "s LIKE '%Q{0}'",
                          "s LIKE '/p_/Q{0}%'",
                          "s LIKE '/p{0}/Q{1}'",
                          "s ILIKE '%q{0}%'",
                          "starts_with(s, '/p{0}/')",
                          "contains(s, '{0}/Q')",
                          "regexp_like(s, '^/p[0-{0}]/.*{1}$')",
                          "regexp_full_match(s, '.p{0}...')",
                          "regexp_like(s, '/Qx?{0}')",
                          "starts_with(s, '/p')",
                          "ends_with(s, '{0}/Q{1}')",
                          "regexp_like(s, '/Q{0}$')",
                          "regexp_like(s, '^/p{0}')",
                          "regexp_full_match(s, '/p{0}/Q{1}')",
                          "regexp_like(s, 'Q{0}?$')",
                          "v IN ({0}.5, {1})",
                          "(k = 'k{0}' OR v = {1} OR s LIKE '/p{1}%')",
                          "(v > {0} AND k = 'k{1}' OR x < -{1})",
                          "(k = 'k{0}' OR v IS NULL)",
                          "NOT k = 'k{0}'",
                          "10 / v = {0}",
                          "10 / v + id > {0}",
                          "id % 3 = 0"};

class random_set {
 public:
  random_set(std::uint64_t seed, bool reads_rejected)
      : dice_(seed), reads_rejected_(reads_rejected) {
    folder.write("names.csv", "k,name\nk1,one\nk2,two\nk5,five\n");
    // In a small set, whole stages come and go.
    for (std::size_t i = 0; i < (seed % 3 == 2 ? 4 : 30); ++i) add();
    write_topology();
  }

  /// A few to each second, out of order, and some of them late.
  std::string rows(std::size_t count) {
    std::string text;
    for (; count > 0; --count, ++id_) {
      const auto or_null = [&](const std::string& cell) { return below(12) == 0 ? "" : cell; };
      const std::size_t lag = below(15) == 0 ? below(6) : below(2);
      const std::size_t second = 10 + id_ / 4 + id_ / 100 * 15 - lag;
      text += fmt::format("{},1970-01-01 00:{:02}:{:02},", id_, second / 60 % 60, second % 60);
      for (const char* form : {"k{},", "{},", "{},", "{}.50,", "/p{}/"}) {
        const std::string cell = fmt::format(fmt::runtime(form), below(10));
        text += cell.back() == ',' ? or_null(cell.substr(0, cell.size() - 1)) + "," : cell;
      }
      text += fmt::format("Q{}\n", below(10));
    }
    return text;
  }

  /// Has some rules begin or cease to need event time, or to have stages of their own.
  void move_rules() {
    std::set<std::string> done;
    for (std::size_t i = 0; i < 6; ++i) {
      auto& [name, moved] = *std::next(rules_.begin(), static_cast<long>(below(rules_.size())));
      const lines* const had = moved.forms;
      if (!done.insert(name).second) continue;
      while (moved.forms == had)
        moved.forms = std::array{&arrival_forms, &timed_forms, &lone_forms}[below(3)];
      moved.form = below(moved.forms->size());
      put(name);
    }
  }

  /// No edit has a rule read in another order, or move between the set's stage and its own.
  void edit() {
    for (std::size_t i = 0; i < 8; ++i) {
      const auto chosen = std::next(rules_.begin(), static_cast<long>(below(rules_.size())));
      if (i < 2) {
        folder.remove(chosen->first);
        rules_.erase(chosen);
      } else if (rule& edited = chosen->second; edited.forms != &lone_forms) {
        if (i < 4) edited.filter = filter();
        if (i >= 4) edited.number = 1 + below(4);
        if (i == 7) edited.form = below(edited.forms->size());
        put(chosen->first);
      }
    }
    add();
    add();
    write_topology();
  }

  /// Says how many rows the set gave. Rows that a rule had missed need not wait their turn.
  std::size_t compare(bool in_any_order = false) const {
    std::map<std::string, std::string> by_rule;
    const lines all = folder.lines_of("all.jsonl");
    for (const std::string& line : all) {
      const std::size_t first = line.find(':') + 2;
      const std::size_t end = line.find('"', first);
      by_rule[line.substr(first, end - first)] += "{" + line.substr(end + 2) + "\n";
    }
    for (const auto& [name, texts] : ever_) {
      lines shared = split_lines(by_rule[name]);
      lines alone = split_lines(read_file(folder.file(name + ".jsonl")));
      if (in_any_order) {
        std::ranges::sort(shared);
        std::ranges::sort(alone);
      }
      EXPECT_EQ(shared, alone) << name << ": " << texts;
    }
    EXPECT_EQ(by_rule.size(), ever_.size());
    if (reads_rejected_) {
      const lines shared = folder.lines_of("shared_rejects.jsonl");
      const lines alone = folder.lines_of("lone_rejects.jsonl");
      EXPECT_EQ(std::multiset(shared.begin(), shared.end()),
                std::multiset(alone.begin(), alone.end()));
    }
    return all.size();
  }

  rule_folder folder;

 private:
  struct rule {
    const lines* forms = nullptr;
    std::size_t form = 0;
    std::string filter;
    std::size_t number = 0;
  };

  std::size_t below(std::size_t count) { return dice_() % count; }

  std::string filter() {
    std::string text;
    for (std::size_t left = 1 + below(2); left > 0; --left) {
      const std::string& form = conditions[below(conditions.size())];
      const std::size_t digit = below(6);
      text += (text.empty() ? "" : " AND ") + fmt::format(fmt::runtime(form), digit, below(10));
    }
    return text;
  }

  /// Some are twins of another, so that they share its steps.
  void add() {
    const std::size_t kind = below(12);
    rule made{kind == 0 ? &lone_forms : kind < 6 ? &arrival_forms : &timed_forms};
    made.form = below(made.forms->size());
    made.filter = filter();
    if (kind % 4 == 3 && !rules_.empty()) made = rules_.rbegin()->second;
    made.number = 1 + below(4);
    const std::string name = fmt::format("r{:02}", ever_.size());
    rules_[name] = made;
    put(name);
  }

  void put(const std::string& name) {
    const rule& own = rules_.at(name);
    const std::string sql =
        fmt::format(fmt::runtime((*own.forms)[own.form]), own.filter, own.number);
    folder.put(name, sql);
    ever_[name] += "\n" + sql;
  }

  void write_topology() const {
    const auto sink = [](const std::string& name, const std::string& inputs) {
      return fmt::format("sinks.to_{0} = {{type = 'file', path = '{0}.jsonl', input = [{1}]}}\n",
                         name, inputs);
    };
    std::string text =
        "sources.e = {delay = '2s', type = 'file', path = '-', format = 'csv', header = false, "
        "time = 't', "
        "columns = ['id BIGINT', 't TIMESTAMP', 'k VARCHAR', 'v BIGINT', 'x DOUBLE', "
        "'d DECIMAL(6,2)', 's VARCHAR']}\n"
        "sources.names = {type = 'file', path = 'names.csv', time = 'none'}\n"
        "queries.alerts.files = 'rules/*.sql'\n" +
        sink("all", "'alerts'");
    std::string rejects;
    for (const auto& each : rules_) {
      const std::string& name = each.first;
      text +=
          fmt::format("queries.{0}.file = 'rules/{0}.sql'\n", name) + sink(name, "'" + name + "'");
      rejects += "'" + name + ".rejected', ";
    }
    if (reads_rejected_)
      text += sink("shared_rejects", "'alerts.rejected'") + sink("lone_rejects", rejects);
    folder.write("run.toml", text);
  }

  std::mt19937_64 dice_;
  bool reads_rejected_;
  std::size_t id_ = 0;
  std::map<std::string, rule> rules_;
  /// Every version of each rule that there has been.
  std::map<std::string, std::string> ever_;
};

std::uint64_t seeds_or(std::uint64_t usual) {
  const char* asked = std::getenv("CEP_TEST_SEEDS");
  return asked == nullptr ? usual : std::stoull(asked);
}

TEST(random_sets, give_each_rule_its_own_rows_in_one_order_on_any_placement) {
  std::size_t compared = 0;
  for (std::uint64_t seed = 0; seed < seeds_or(6) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    random_set rules(seed, seed % 2 == 0);
    const std::string rows = rules.rows(400);
    lines first;
    for (const auto& [batch_rows, threads] : {std::pair(8192, 1), std::pair(3, 3)}) {
      const process_result result =
          run_cep(rules.folder.setup("run", {fmt::format("--set=engine.batch_rows={}", batch_rows),
                                             fmt::format("--set=engine.threads={}", threads)}),
                  rows);
      ASSERT_EQ(result.status, 0) << result.errors;
      compared += rules.compare();
      if (first.empty()) first = rules.folder.lines_of("all.jsonl");
      EXPECT_EQ(rules.folder.lines_of("all.jsonl"), first);
    }
  }
  EXPECT_GT(compared, 5'000U);
}

/// Says how many rows were compared.
std::size_t edit_through_reloads_and_kills(bool moves_rules) {
  constexpr std::size_t rows_a_turn = 70;
  std::size_t compared = 0;
  for (std::uint64_t seed = 0; seed < seeds_or(3) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    // In a sink that they share, a query that is added may be taken for an edit of one that is
    // gone.
    random_set rules(1'000 + seed, false);
    const process_setup setup =
        rules.folder.setup("run", {"--set=checkpoints.dir=state", "--set=checkpoints.every=100ms"});
    auto running = std::make_unique<process>(setup);
    for (std::size_t turn = 1; turn <= 5; ++turn) {
      const std::string rows = rules.rows(rows_a_turn);
      EXPECT_EQ(running->offer(rows, std::chrono::minutes(1)), rows.size());
      await_checkpoint(rules.folder.file("state"), turn * rows_a_turn + 3);
      if (turn % 2 == 0) running.reset();
      if (turn != 2) moves_rules ? rules.move_rules() : rules.edit();
      if (running) {
        reload(*running);
      } else {
        running = std::make_unique<process>(setup);
      }
    }
    const process_result result = running->finish(rules.rows(rows_a_turn));
    EXPECT_EQ(result.status, 0) << result.errors;
    compared += rules.compare(moves_rules);
  }
  return compared;
}

TEST(random_sets, keep_what_the_queries_keep_through_reloads_and_kills) {
  EXPECT_GT(edit_through_reloads_and_kills(false), 1'000U);
}

TEST(random_sets, see_the_rows_that_the_queries_see_when_they_read_in_another_way) {
  EXPECT_GT(edit_through_reloads_and_kills(true), 1'000U);
}

}  // namespace
}  // namespace cep::test
