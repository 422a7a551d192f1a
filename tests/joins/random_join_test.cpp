// Seeded random joins, as SQL, against nested loops.

#include <algorithm>
#include <optional>
#include <random>
#include <set>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "libcep/operators/join/event_ring.hpp"
#include "libcep/operators/join/id_lists.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulation.hpp"

namespace cep::test {
namespace {

using number = std::optional<std::int64_t>;

struct event {
  std::int64_t t;
  std::int64_t id;
  number k;
  std::optional<std::string> s;
  std::int64_t v;
};

using events = std::vector<event>;
using id_rows = std::multiset<std::vector<number>>;

class dice {
 public:
  explicit dice(std::uint64_t seed) : random_(seed) {}
  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(random_() >> 1U) % end; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

 private:
  std::mt19937_64 random_;
};

/// In picoseconds, neighbours may share a nanosecond.
events random_events(dice& roll, std::int64_t step) {
  events made;
  const std::int64_t keys = 1 + roll.below(5);
  for (std::int64_t t = 0, count = roll.below(45); count > 0; --count) {
    t += roll.below(4) * step;
    event next{t, std::ssize(made), roll.below(keys),
               roll.pick<std::string>({"", "x", "a long text, one", "a long text, two"}),
               roll.below(10)};
    if (roll.below(9) == 0) next.k.reset();
    if (roll.below(9) == 0) next.s.reset();
    made.push_back(next);
  }
  return made;
}

struct join_case {
  std::map<std::string, events> streams;
  time_unit unit = time_unit::s;
  /// The stream, if any, that is a table.
  std::string table;
  std::string sql;
};

graph planned(const join_case& test, std::uint32_t instances) {
  graph stages;
  for (const auto& [name, stream] : test.streams) {
    const bool timed = name != test.table;
    const schema columns = {
        {"t", data_type::bigint, timed ? std::optional(time_attribute{test.unit}) : std::nullopt},
        {"id"},
        {"k"},
        {"s", data_type::varchar},
        {"v"}};
    std::vector<timed_row> rows;
    for (const event& each : stream) {
      rows.push_back({timed ? *to_timestamp(each.t, test.unit) : start_of_time,
                      {each.t, each.id, each.k ? value(*each.k) : value(),
                       each.s ? value(*each.s) : value(), each.v}});
    }
    stages.name_stream(name, {add_rows(stages, name + "_rows", columns, rows), timed});
  }
  const query_setup setup{.name = "q", .instances = instances};
  add_collector(stages, "out", {add_query(stages, sql::parse(test.sql, {}, {}), setup).result.id});
  return stages;
}

/// Gives the number of rows, so that a test can tell that it compared some.
std::size_t expect_rows(const join_case& test, const id_rows& expected, std::uint64_t seed) {
  SCOPED_TRACE(fmt::format("seed {}: {}", seed, test.sql));
  const simulation_result plain = simulate(planned(test, 1));
  EXPECT_EQ(plain.outcome.failures, std::vector<std::string>());
  id_rows got;
  for (const collected_row& row : plain.rows.at("out")) {
    std::vector<number> ids;
    for (const value& each : row.values) {
      ids.push_back(is_null(each) ? number() : std::get<std::int64_t>(each));
    }
    got.insert(ids);
  }
  EXPECT_EQ(got, expected);
  for (const std::size_t batch_rows : {1U, 5U}) {
    const auto shaken = simulate(
        [&](std::size_t restores) {
          return planned(test, std::array{1U, 3U, 5U}[(restores + batch_rows) % 3]);
        },
        {.seed = seed,
         .engine = {.batch_rows = batch_rows},
         .restore_chance = 0.04 * static_cast<double>(batch_rows)});
    EXPECT_EQ(shaken.outcome.failures, std::vector<std::string>());
    EXPECT_EQ(shaken.rows, plain.rows);
  }
  return expected.size();
}

struct condition {
  std::string sql;
  std::function<bool(const event&, const event&)> holds;
};

bool same_k(const event& a, const event& b) { return a.k && a.k == b.k; }
bool same_s(const event& a, const event& b) { return a.s && a.s == b.s; }

const std::vector<condition> key_conditions = {
    {"TRUE", [](const event&, const event&) { return true; }},
    {"a.k = b.k", same_k},
    {"b.s = a.s", same_s},
    {"a.k = b.k AND a.s = b.s", [](auto& a, auto& b) { return same_k(a, b) && same_s(a, b); }},
    {"(a.k = b.k OR a.s = b.s)", [](auto& a, auto& b) { return same_k(a, b) || same_s(a, b); }},
    {"a.v % 2 = b.v % 2 AND (a.k = b.k AND a.v > 2 OR a.s = b.s)",
     [](auto& a, auto& b) {
       return a.v % 2 == b.v % 2 && ((same_k(a, b) && a.v > 2) || same_s(a, b));
     }},
    {"a.k = b.v / 2.0", [](auto& a, auto& b) { return a.k && *a.k * 2 == b.v; }}};

const std::vector<condition> further_conditions = {
    key_conditions[0],
    key_conditions[0],
    {"a.v < b.v", [](auto& a, auto& b) { return a.v < b.v; }},
    {"a.v > 3", [](auto& a, auto&) { return a.v > 3; }},
    {"b.v > 3", [](auto&, auto& b) { return b.v > 3; }}};

condition random_interval(dice& roll, std::int64_t step) {
  const std::int64_t low = (roll.below(12) - 7) * step;
  const std::int64_t high = low + roll.below(9) * step;
  return roll.pick<condition>(
      {{fmt::format("b.t BETWEEN a.t + {} AND a.t + {}", low, high),
        [=](auto& a, auto& b) { return b.t >= a.t + low && b.t <= a.t + high; }},
       {fmt::format("b.t - a.t > {} AND a.t > b.t - ({})", low, high),
        [=](auto& a, auto& b) { return b.t > a.t + low && b.t < a.t + high; }},
       {fmt::format("abs(a.t - b.t) <= {}", high),
        [=](auto& a, auto& b) { return std::abs(a.t - b.t) <= high; }}});
}

id_rows nested_loop(const std::string& kind, const events& left, const events& right,
                    const std::vector<condition>& conditions) {
  const bool pairs = kind != "SEMI" && kind != "ANTI";
  id_rows rows;
  std::set<std::int64_t> matched_right;
  for (const event& a : left) {
    bool matched = false;
    for (const event& b : right) {
      if (!std::ranges::all_of(conditions, [&](const condition& each) { return each.holds(a, b); }))
        continue;
      matched = true;
      matched_right.insert(b.id);
      if (pairs) rows.insert({a.id, b.id});
    }
    if (!pairs && matched == (kind == "SEMI")) rows.insert({number(a.id)});
    if (!matched && (kind == "LEFT" || kind == "FULL")) rows.insert({a.id, number()});
  }
  for (const event& b : right) {
    if ((kind == "RIGHT" || kind == "FULL") && !matched_right.contains(b.id))
      rows.insert({number(), b.id});
  }
  return rows;
}

TEST(random_joins, of_every_kind_agree_with_a_nested_loop) {
  std::size_t rows = 0;
  for (std::uint64_t seed = 1; seed <= 250 && !HasFailure(); ++seed) {
    dice roll(seed);
    const std::int64_t step = roll.below(4) == 0 ? 400 : 1;
    join_case test{{{"a", random_events(roll, step)}, {"b", random_events(roll, step)}},
                   step == 1 ? time_unit::s : time_unit::ps,
                   roll.pick<std::string>({"", "", "", "", "a", "b"})};
    const std::string right = test.table.empty() && roll.below(5) == 0 ? "a" : "b";
    const auto kind = roll.pick<std::string>({"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"});
    const std::vector<condition> conditions = {
        roll.pick(key_conditions), random_interval(roll, step), roll.pick(further_conditions)};
    const bool hinted = conditions[0].sql != "TRUE" && roll.below(2) == 0;
    test.sql = fmt::format("SELECT {} a.id{} FROM a {} JOIN {} AS b ON {} AND {} AND {}",
                           hinted ? "/*+ JOIN_INDEX(per_column) */" : "",
                           kind == "SEMI" || kind == "ANTI" ? "" : ", b.id", kind, right,
                           conditions[0].sql, conditions[1].sql, conditions[2].sql);
    rows += expect_rows(test, nested_loop(kind, test.streams["a"], test.streams[right], conditions),
                        seed);
  }
  EXPECT_GT(rows, 3000U);
}

/// Several blocks of the inner join, with stretches of one time, of one key, and of silence.
events bursts(dice& roll) {
  events made;
  for (std::int64_t t = 0; made.size() < 1'300; t += roll.below(8)) {
    const auto keys = roll.pick<std::int64_t>({2, 30, 300});
    const auto rows_a_second = roll.pick<std::int64_t>({5, 20, 200});
    for (std::int64_t left = roll.below(400); left > 0; --left) {
      t += roll.below(rows_a_second) == 0 ? 1 : 0;
      made.push_back({t, std::ssize(made), roll.below(20) == 0 ? number() : roll.below(keys)});
    }
  }
  return made;
}

TEST(random_joins, in_blocks_give_the_pairs_of_a_nested_loop_in_order_of_arrival) {
  std::size_t count = 0;
  for (std::uint64_t seed = 1; seed <= 8 && !HasFailure(); ++seed) {
    dice roll(seed);
    join_case test{{{"a", bursts(roll)}, {"b", bursts(roll)}}};
    const std::int64_t low = std::array{0, -3, 2, -5}[seed % 4];
    const std::int64_t high = low + std::array{5, 150, 0}[seed % 3];
    test.sql = fmt::format(
        "SELECT a.id, b.id FROM a JOIN b ON a.k = b.k AND b.t BETWEEN a.t + {} AND a.t + {}", low,
        high);
    // The later row's time, side and id, and then the earlier row's id.
    std::set<std::array<std::int64_t, 4>> pairs;
    for (const event& a : test.streams["a"]) {
      for (const event& b : test.streams["b"]) {
        if (b.t < a.t + low || b.t > a.t + high || !same_k(a, b)) continue;
        b.t < a.t ? pairs.insert({a.t, 0, a.id, b.id}) : pairs.insert({b.t, 1, b.id, a.id});
      }
    }
    std::vector<row_values> expected;
    for (const auto& [time, side, later, earlier] : pairs)
      expected.push_back(side == 0 ? row_values{later, earlier} : row_values{earlier, later});
    for (const std::size_t batch_rows : {100U, 8192U}) {
      const auto ran =
          simulate(planned(test, 1), {.seed = seed, .engine = {.batch_rows = batch_rows}});
      std::vector<row_values> got;
      for (const collected_row& row : ran.rows.at("out")) got.push_back(row.values);
      EXPECT_TRUE(got == expected) << "seed " << seed << ": " << test.sql;
    }
    count += expected.size();
  }
  EXPECT_GT(count, 10'000U);
}

TEST(random_joins, as_of_agree_with_a_search) {
  std::size_t rows = 0;
  for (std::uint64_t seed = 1; seed <= 50 && !HasFailure(); ++seed) {
    dice roll(seed);
    const std::int64_t step = seed % 2 == 0 ? 400 : 1;
    join_case test{{{"a", random_events(roll, step)}, {"b", random_events(roll, step)}},
                   step == 1 ? time_unit::s : time_unit::ps};
    const bool strict = roll.below(2) == 0;
    const bool padded = roll.below(2) == 0;
    const condition& keys = key_conditions[static_cast<std::size_t>(roll.below(4))];
    test.sql =
        fmt::format("SELECT a.id, b.id FROM a ASOF {} JOIN b ON {} AND a.t {} b.t AND b.v > 1",
                    padded ? "LEFT" : "", keys.sql, strict ? ">" : ">=");
    id_rows expected;
    for (const event& a : test.streams["a"]) {
      number latest;
      for (const event& b : test.streams["b"]) {
        if (keys.holds(a, b) && b.v > 1 && (strict ? b.t < a.t : b.t <= a.t)) latest = b.id;
      }
      if (latest || padded) expected.insert({a.id, latest});
    }
    rows += expect_rows(test, expected, seed);
  }
  EXPECT_GT(rows, 300U);
}

TEST(random_joins, of_three_streams_feed_a_window_on_the_time_of_any) {
  std::size_t rows = 0;
  for (std::uint64_t seed = 1; seed <= 30 && !HasFailure(); ++seed) {
    dice roll(seed);
    join_case test{{{"a", random_events(roll, 1)},
                    {"b", random_events(roll, 1)},
                    {"c", random_events(roll, 1)}}};
    const condition interval = random_interval(roll, 1);
    const std::size_t windowed = seed % 3;
    test.sql = fmt::format(
        "WITH j AS (SELECT {}.t FROM a JOIN b ON a.k = b.k AND {} JOIN c ON c.t BETWEEN a.t - 2 "
        "AND b.t + 3)"
        "SELECT min(t) / 4, count(*) FROM TUMBLE(j, t, INTERVAL '4' SECOND) GROUP BY window_start",
        "abc"[windowed], interval.sql);
    std::map<std::int64_t, std::int64_t> counts;
    for (const event& a : test.streams["a"]) {
      for (const event& b : test.streams["b"]) {
        for (const event& c : test.streams["c"]) {
          if (!same_k(a, b) || !interval.holds(a, b) || c.t < a.t - 2 || c.t > b.t + 3) continue;
          ++counts[std::array{a.t, b.t, c.t}[windowed] / 4];
        }
      }
    }
    id_rows expected;
    for (const auto& [window, count] : counts) expected.insert({window, count});
    rows += expect_rows(test, expected, seed);
  }
  EXPECT_GT(rows, 30U);
}

TEST(join_keys, match_texts_only_if_all_their_bytes_do) {
  std::vector<std::string> texts;
  for (const std::size_t size : {0U, 1U, 6U, 7U, 8U, 30U}) {
    for (const char* last : {"", "b", "\x7F", "\x80", "\xF8", "\xFF"})
      texts.push_back(std::string(size, 'a') + last);
    texts.push_back(std::string(size, 'a') + '\0');
  }
  join_case test{.sql =
                     "SELECT a.id, b.id FROM a JOIN a AS b ON a.s = b.s AND b.t BETWEEN a.t AND "
                     "a.t + 100"};
  events& stream = test.streams["a"];
  for (std::int64_t i = 0; i < 400; ++i)
    stream.push_back({i, i, i, texts[static_cast<std::size_t>(i * i + i / 3) % texts.size()], 0});
  const condition in_time{"", [](auto& a, auto& b) { return b.t >= a.t && b.t <= a.t + 100; }};
  EXPECT_GT(expect_rows(test, nested_loop("INNER", stream, stream, {{"", same_s}, in_time}), 1),
            2 * stream.size());
}

TEST(join_memory, follows_the_window_and_not_the_input_when_no_key_returns) {
  const auto peak_bytes = [](std::int64_t count, const std::string& from) {
    join_case test{.sql = "SELECT count(*) FROM " + from};
    for (std::int64_t i = 0; i < count; ++i) {
      test.streams["a"].push_back({i, i, i, "text that is too long to keep in a word", i % 7});
    }
    const auto result =
        simulate(planned(test, 1), {.engine = {.batch_rows = 64}, .lockstep = true});
    EXPECT_EQ(result.rows.at("out").at(0).values[0], value(count));
    return result.peak_state_bytes;
  };
  for (const std::string hint : {"combined", "per_column"}) {
    const std::string from =
        "a JOIN /*+ JOIN_INDEX(" + hint +
        ") */ a AS b ON a.k = b.k AND a.s = b.s AND b.t BETWEEN a.t AND a.t + 50";
    EXPECT_LE(peak_bytes(10'000, from), peak_bytes(1'000, from)) << hint;
  }
  const std::string asof = "a ASOF JOIN a AS b ON a.v = b.v AND a.t >= b.t AND a.k = b.k + 0 * a.k";
  EXPECT_LE(peak_bytes(20'000, asof), peak_bytes(5'000, asof));
}

TEST(id_lists, intersect_as_sets_do_at_any_ratio_and_across_the_wrap) {
  dice roll(1);
  for (const std::int64_t rarity : {1, 2, 10, 100, 700}) {
    std::vector<event_id> few;
    std::vector<event_id> many;
    std::vector<event_id> expected;
    for (event_id id = first_event_id - 1000; id != 3000; ++id) {
      const bool in_few = roll.below(rarity) == 0;
      const bool in_many = roll.below(3) != 0;
      if (in_few) few.push_back(id);
      if (in_many) many.push_back(id);
      if (in_few && in_many) expected.push_back(id);
    }
    intersect_ids(few, many);
    EXPECT_EQ(few, expected) << rarity;
  }
}

TEST(join_examples, orders_are_matched_with_their_trades_or_shown_as_unfilled) {
  const auto output = [](const std::string& query) {
    return run_cep({{"query", "-f", source_path("examples/orders/" + query), "--format", "csv"}})
        .output;
  };
  EXPECT_EQ(
      output("filled.sql"),
      "orderId,ticker,ordered,traded\n1,IBM,50,20\n1,IBM,50,30\n2,INFY,70,70\n5,INFY,15,15\n");
  EXPECT_EQ(output("unfilled.sql"), "orderId,ticker\n3,IBM\n4,ACME\n");
}

TEST(event_ring, keeps_its_items_and_gives_memory_back_after_a_burst) {
  event_ring<event_id> ring;
  event_id end = first_event_id;
  const auto add_and_keep = [&](event_id count, event_id kept) {
    ring.append(count, [&](std::size_t i) { return end + static_cast<event_id>(i); });
    end += count;
    ring.drop_before(end - kept);
    for (event_id id = end - kept; id != end; ++id) ASSERT_EQ(ring[id], id);
  };
  add_and_keep(30, 25);
  add_and_keep(100'000, 100'025);
  EXPECT_GE(ring.memory_bytes(), 100'025 * sizeof(event_id));
  for (int round = 0; round < 5; ++round) add_and_keep(300, 500);
  EXPECT_LE(ring.memory_bytes(), 2'000 * sizeof(event_id));
}

}  // namespace
}  // namespace cep::test
