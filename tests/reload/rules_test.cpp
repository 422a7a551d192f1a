// Each rule of a reload, tried while rows flow. Row i of the feed is t = i seconds, k = i % 3 and
// v = i % 10, so what to expect follows from the row at which the report says that it switched.
#include <filesystem>
#include <string>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/reload/fed_run.hpp"

namespace cep::test {
namespace {

using lines = std::vector<std::string>;

constexpr std::int64_t first_rows = 2'000;
constexpr std::int64_t busy_rows = 28'000;
constexpr std::int64_t all_rows = 30'000;

std::string rows(std::int64_t from, std::int64_t to) {
  std::string text;
  for (std::int64_t i = from; i < to; ++i) text += fmt::format("{},{},{}\n", i, i % 3, i % 10);
  return text;
}

std::string source(const std::string& more = "", const std::string& path = "feed.pipe") {
  return fmt::format(
      "[sources.feed]\ntype = 'file'\npath = '{}'\nformat = 'csv'\nheader = false\n"
      "columns = ['t BIGINT', 'k BIGINT', 'v BIGINT']\ntime = 't:s'\n{}\n",
      path, more);
}

std::string query(const std::string& name, const std::string& sql) {
  return fmt::format("[queries.{}]\nsql = \"\"\"{}\"\"\"\n", name, sql);
}

std::string sink(const std::string& name, const std::string& path, const std::string& inputs) {
  return fmt::format("[sinks.{}]\ntype = 'file'\npath = '{}'\ninput = [{}]\n", name, path, inputs);
}

std::string one_query(const std::string& sql, const std::string& path = "out.csv") {
  return query("q", sql) + sink("out", path, "'q'");
}

/// One window holds the whole feed.
std::string daily(const std::string& columns, const std::string& where = "") {
  return fmt::format("SELECT {} FROM TUMBLE(feed, t, INTERVAL '1' DAY) {} GROUP BY window_start",
                     columns, where);
}

/// How many of the rows from `from` up to `to` have a v of at least `least`.
std::int64_t count_from(std::int64_t least, std::int64_t from, std::int64_t to) {
  std::int64_t count = 0;
  for (std::int64_t i = from; i < to; ++i) count += i % 10 >= least ? 1 : 0;
  return count;
}

std::string counted(std::int64_t count) { return fmt::format("{}", count); }

/// Appends the pattern, with {0} for t, {1} for k and {2} for v, for each row that has such a v.
void add_rows(lines& to, const std::string& pattern, std::int64_t from, std::int64_t until,
              std::int64_t least = 0) {
  for (std::int64_t i = from; i < until; ++i) {
    if (i % 10 >= least) to.push_back(fmt::format(fmt::runtime(pattern), i, i % 3, i % 10));
  }
}

class reload_rules : public testing::Test {
 protected:
  /// Feeds every row, and switches from one topology to the other on the way.
  void switch_under_load(const std::string& before, const std::string& after,
                         const std::string& source_text = source()) {
    begin(source_text + before);
    report = fed.reload_while_feeding(source_text + after, rows(first_rows, busy_rows));
    switched = static_cast<std::int64_t>(report.switched_at.at(0).rows);
    fed.feed(rows(busy_rows, all_rows));
    const run_result result = fed.finish();
    EXPECT_EQ(result.reports.at(0).report.rows_read, all_rows);
    for (const owner_report& each : result.reports) EXPECT_EQ(each.report.rows_late, 0U);
  }

  void begin(const std::string& toml) {
    fed.start(toml);
    fed.feed(rows(0, first_rows));
    fed.await_rows(first_rows);
  }

  lines output() const { return fed.lines_of("out.csv"); }

  fed_run fed;
  reload_report report;
  std::int64_t switched = 0;
};

TEST_F(reload_rules, each_row_meets_the_old_filter_or_the_new) {
  switch_under_load(one_query("SELECT t FROM feed WHERE v >= 8"),
                    one_query("SELECT t FROM feed WHERE v >= 3"));
  lines expected{"t"};
  add_rows(expected, "{0}", 0, switched, 8);
  add_rows(expected, "{0}", switched, all_rows, 3);
  EXPECT_EQ(output(), expected);
  EXPECT_EQ(changes_of(report, "q"), "changed");
}

TEST_F(reload_rules, throttles_keep_their_own_keys_when_a_gap_changes) {
  const auto gaps = [](int second) {
    return one_query(
        fmt::format("SELECT t FROM THROTTLE(feed PARTITION BY k, t, 20000) UNION ALL "
                    "SELECT -t FROM THROTTLE(feed, t, {})",
                    second));
  };
  switch_under_load(gaps(29'000), gaps(29'500));
  EXPECT_EQ(output(), (lines{"t", "0", "0", "1", "2", "20001", "20002", "20003", "-29500"}));
}

TEST_F(reload_rules, rows_go_on_waiting_for_their_lead) {
  const std::string leads =
      "SELECT t, lead(t) OVER w AS a, lead(t, 2) OVER w AS b FROM feed WINDOW w AS (PARTITION BY k "
      "ORDER BY t)";
  switch_under_load(one_query(leads),
                    query("q", leads) + "instances = 3\n" + sink("out", "out.csv", "'q'"));
  const auto later = [](std::int64_t time) { return time < all_rows ? counted(time) : ""; };
  lines expected{"t,a,b"};
  for (std::int64_t i = 0; i < all_rows; ++i)
    expected.push_back(fmt::format("{},{},{}", i, later(i + 3), later(i + 6)));
  EXPECT_TRUE(output() == expected);
}

TEST_F(reload_rules, a_window_keeps_its_rows_when_the_filter_before_it_changes) {
  switch_under_load(one_query(daily("count(*) AS n", "WHERE v >= 8")),
                    one_query(daily("count(*) AS n", "WHERE v >= 3")));
  EXPECT_EQ(output(),
            (lines{"n", counted(count_from(8, 0, switched) + count_from(3, switched, all_rows))}));
}

TEST_F(reload_rules, a_window_keeps_its_rows_when_a_filter_is_added) {
  switch_under_load(one_query(daily("count(*) AS n")),
                    one_query(daily("count(*) AS n", "WHERE v >= 3")));
  EXPECT_EQ(output(), (lines{"n", counted(switched + count_from(3, switched, all_rows))}));
}

TEST_F(reload_rules, a_window_keeps_its_rows_when_its_filter_is_removed) {
  switch_under_load(one_query(daily("max(k) + count(*) AS n", "WHERE v >= 3")),
                    one_query(daily("max(k) + count(*) AS n")));
  EXPECT_EQ(output(), (lines{"n", counted(2 + count_from(3, 0, switched) + all_rows - switched)}));
}

TEST_F(reload_rules, a_window_keeps_its_rows_when_the_projection_after_it_changes) {
  switch_under_load(
      one_query(daily("count(*) AS n"), "out.jsonl"),
      one_query(daily("2 * count(*) AS twice") + " HAVING count(*) > 1", "out.jsonl"));
  EXPECT_EQ(fed.lines_of("out.jsonl"), lines{R"({"twice":60000})"});
}

TEST_F(reload_rules, a_join_keeps_its_rows_and_says_that_a_new_column_is_null_in_them) {
  const std::string join = " FROM feed a JOIN feed b ON a.k = b.k AND b.t = a.t + 300";
  switch_under_load(one_query("SELECT b.t" + join, "out.jsonl"),
                    one_query("SELECT b.t, a.v" + join, "out.jsonl"));
  lines expected;
  // The last row before the switch waits on the right for more rows of its time on the left.
  add_rows(expected, R"({{"t":{0}}})", 300, switched - 1);
  add_rows(expected, R"({{"t":{0},"v":null}})", switched - 1, switched + 300);
  add_rows(expected, R"({{"t":{0},"v":{2}}})", switched + 300, all_rows);
  EXPECT_EQ(fed.lines_of("out.jsonl"), expected);
  EXPECT_NE(fed.warnings().find("'v' is NULL in rows that were held"), std::string::npos);
}

TEST_F(reload_rules, reformatting_changes_nothing) {
  switch_under_load(one_query(daily("sum(v) AS total", "WHERE v >= 8")),
                    "# a comment\n" + one_query("select SUM( V ) as total -- the same\n"
                                                "from tumble(feed, t, interval '24' hour)\n"
                                                "where (v>=8)\ngroup by window_start;"));
  EXPECT_EQ(changes_of(report, ""), "kept");
  EXPECT_EQ(output(), (lines{"total", counted(17 * all_rows / 10)}));
}

TEST_F(reload_rules, an_added_aggregate_is_null_in_open_windows_and_the_others_go_on) {
  const auto totals = [](const std::string& columns) {
    return one_query("SELECT " + columns +
                         " FROM TUMBLE(feed, t, INTERVAL '29000' SECOND) GROUP BY window_start",
                     "out.jsonl");
  };
  switch_under_load(totals("count(*) AS n"), totals("sum(v) AS total, count(*) AS n"));
  EXPECT_EQ(fed.lines_of("out.jsonl"),
            (lines{R"({"total":null,"n":29000})", R"({"total":4500,"n":1000})"}));
}

TEST_F(reload_rules, a_window_of_another_size_starts_afresh_and_the_report_says_so) {
  switch_under_load(
      one_query(daily("count(*) AS n")),
      one_query(
          "SELECT count(*) AS n FROM TUMBLE(feed, t, INTERVAL '2' DAY) GROUP BY window_start"));
  EXPECT_NE(changes_of(report, "q").find("reset"), std::string::npos);
  EXPECT_EQ(output(), (lines{"n", counted(all_rows - switched)}));
}

TEST_F(reload_rules, a_query_is_added_to_a_sink_that_is_open) {
  switch_under_load(one_query("SELECT t FROM feed"), query("q", "SELECT t FROM feed") +
                                                         query("total", daily("count(*) AS t")) +
                                                         sink("out", "out.csv", "'q', 'total'"));
  lines expected{"t"};
  add_rows(expected, "{0}", 0, all_rows);
  expected.push_back(counted(all_rows - switched));
  EXPECT_EQ(output(), expected);
}

TEST_F(reload_rules, a_new_query_and_sink_read_a_column_that_nothing_read) {
  const std::string before = one_query(daily("count(*) AS n"));
  switch_under_load(before,
                    before + query("more", "SELECT t, k FROM feed") + sink("s", "s.csv", "'more'"));
  lines expected{"t,k"};
  add_rows(expected, "{0},{1}", switched, all_rows);
  EXPECT_EQ(fed.lines_of("s.csv"), expected);
  EXPECT_EQ(output(), (lines{"n", counted(all_rows)}));
}

TEST_F(reload_rules, rows_that_wait_for_the_watermark_have_the_columns_of_a_new_query) {
  const std::string before = one_query(daily("count(*) AS n"));
  switch_under_load(before,
                    before + query("more", daily("sum(v) AS total")) + sink("s", "s.csv", "'more'"),
                    source("delay = '1d'"));
  EXPECT_EQ(fed.lines_of("s.csv"), (lines{"total", counted(45 * all_rows / 10)}));
}

TEST_F(reload_rules, a_bad_value_in_a_column_that_nothing_reads_rejects_no_waiting_row) {
  fed.start(source("delay = '1d'") + one_query(daily("count(*) AS n")));
  fed.feed("1,1,1\n2,two,2\n");
  fed.await_rows(2);
  fed.reload(source("delay = '1d'") + one_query(daily("count(*) AS n")) +
             query("more", daily("count(k) AS n")) + sink("s", "s.csv", "'more'"));
  fed.finish();
  EXPECT_EQ(output(), (lines{"n", "2"}));
  EXPECT_EQ(fed.lines_of("s.csv"), (lines{"n", "1"}));
}

TEST_F(reload_rules, a_removed_sink_has_every_row_before_the_switch) {
  const std::string after = one_query(daily("count(*) AS n"));
  switch_under_load(after + query("more", "SELECT t FROM feed") + sink("s", "s.csv", "'more'"),
                    after);
  lines expected{"t"};
  add_rows(expected, "{0}", 0, switched);
  EXPECT_EQ(fed.lines_of("s.csv"), expected);
  EXPECT_EQ(changes_of(report, "more"), "removed");
  EXPECT_EQ(output(), (lines{"n", counted(all_rows)}));
}

TEST_F(reload_rules, a_sink_that_comes_back_adds_to_its_file) {
  const std::string rest = query("q", "SELECT t FROM feed");
  begin(source() + rest + sink("a", "a.jsonl", "'q'"));
  fed.reload(source() + rest + sink("b", "b.jsonl", "'q'"));
  await_that([&] { return std::ssize(fed.lines_of("a.jsonl")) == first_rows; });
  fed.reload(source() + rest + sink("c", "a.jsonl", "'q'"));
  fed.feed(rows(first_rows, first_rows + 5));
  fed.finish();
  lines expected;
  add_rows(expected, R"({{"t":{0}}})", 0, first_rows + 5);
  EXPECT_EQ(fed.lines_of("a.jsonl"), expected);
}

TEST_F(reload_rules, moving_actors_gives_the_bytes_of_an_undisturbed_run) {
  const auto placed = [](const std::string& sql, int instances) {
    return fmt::format("[engine]\nthreads = {0}\n{1}instances = {0}\n", instances,
                       query("q", sql)) +
           sink("out", "out.csv", "'q'");
  };
  for (const std::string sql : {
           "SELECT window_start, k, sum(v) FROM HOP(feed, t, INTERVAL '70' SECOND, INTERVAL '700' "
           "SECOND) GROUP BY window_start, k",
           "SELECT t, sum(v) OVER (PARTITION BY k ORDER BY t ROWS 5 PRECEDING) FROM feed",
           "SELECT a.t, b.t FROM feed a JOIN feed b ON a.v = b.v AND b.t BETWEEN a.t AND a.t + 10",
           "SELECT * FROM feed MATCH_RECOGNIZE (PARTITION BY k ORDER BY t MEASURES A.t AS a, "
           "LAST(B.t) AS b PATTERN (A B+) DEFINE B AS B.v > PREV(B.v))",
       }) {
    SCOPED_TRACE(sql);
    constexpr std::int64_t step = 2'000;
    fed_run calm;
    calm.start(source("delay = '5s'") + placed(sql, 1));
    calm.feed(rows(0, 4 * step));
    calm.finish();

    fed_run moved;
    moved.start(source("delay = '5s'") + placed(sql, 1));
    std::int64_t next = 0;
    for (const int instances : {3, 2, 1, 4}) {
      const reload_report moves = moved.reload_while_feeding(
          source("delay = '5s'") + placed(sql, instances), rows(next, next + step));
      EXPECT_NE(changes_of(moves, "q").find("moved"), std::string::npos);
      moved.await_rows(static_cast<std::uint64_t>(next += step));
    }
    moved.finish();
    EXPECT_GT(calm.lines_of("out.csv").size(), 100U);
    EXPECT_TRUE(moved.lines_of("out.csv") == calm.lines_of("out.csv"));
  }
}

TEST_F(reload_rules, a_dry_run_and_a_refused_reload_change_nothing) {
  const std::string first = one_query(daily("count(*) AS n"));
  begin(source() + first);
  const std::string other = source() + query("r", "SELECT t FROM feed") + sink("s", "s.csv", "'r'");
  EXPECT_EQ(changes_of(fed.reload(other, reload_mode::dry_run), "q"), "removed");
  EXPECT_FALSE(std::filesystem::exists(fed.folder().file("s.csv")));

  const std::vector<std::pair<std::string, std::string>> refusals = {
      {source() + one_query("SELECT w FROM feed"), "run.toml:10:17: error"},
      {source() + "[queries.q", "run.toml:9:"},
      {"", "there is nothing to run"},
      {source("delay = 'all'") + first, "run.toml:8:9: error: the source 'feed' is open"},
      {source() + first + "[engine]\nmax_line_bytes = 100000", "engine.max_line_bytes"},
      {source() + first + "[sources.b]\ntype = 'file'\npath = 'feed.pipe'", "feed.pipe"},
      {"[sources.b]\ntype = 'file'\npath = 'feed.pipe'\n" + sink("out", "out.csv", "'b'"),
       "the running source 'feed' reads"},
      {source() + first + sink("s", "run.toml/s.csv", "'q'"), "s.csv"},
  };
  for (const auto& [toml, expected] : refusals) {
    const std::string said = fed.refusal_of(toml);
    EXPECT_NE(said.find(expected), std::string::npos) << expected << "\n" << said;
  }
  fed.feed(rows(first_rows, all_rows));
  fed.finish();
  EXPECT_EQ(output(), (lines{"n", counted(all_rows)}));
}

TEST_F(reload_rules, a_table_of_a_query_stays_open_with_the_columns_that_were_inferred) {
  const auto above = [](int least) {
    return one_query(fmt::format(
        "CREATE TABLE feed WITH ('path' = 'feed.pipe'); SELECT t FROM feed WHERE v >= {}", least));
  };
  fed.feed("t,v\n1,1\n2,9\n");
  fed.start(above(5));
  fed.await_rows(2);
  fed.reload(above(0));
  fed.feed("3,1\n");
  fed.finish();
  EXPECT_EQ(output(), (lines{"t", "2", "3"}));
}

TEST_F(reload_rules, a_source_is_added_and_another_removed) {
  fed.folder().write("names.csv", "k,name,since\n1,one,2020-01-01 00:00:00\n");
  const std::string names = "[sources.names]\ntype = 'file'\npath = 'names.csv'\ntime = 'none'\n";
  fed.start(source() + one_query("SELECT t, 'none' AS name FROM feed"));
  fed.feed(rows(0, 1));
  fed.await_rows(1);
  report = fed.reload(source() + names +
                      one_query("SELECT t, name FROM feed JOIN names ON feed.k = names.k"));
  EXPECT_EQ(changes_of(report, "names"), "added");
  fed.feed(rows(1, 3));
  await_that([&] { return output().size() == 3; });
  report = fed.reload(source() + one_query("SELECT t, 'gone' AS name FROM feed"));
  EXPECT_EQ(changes_of(report, "names"), "removed");
  fed.feed(rows(3, 4));
  fed.finish();
  EXPECT_EQ(output(), (lines{"t,name", "0,none", "1,one", "3,gone"}));
}

TEST_F(reload_rules, a_look_up_table_is_read_again_when_a_query_needs_more_of_it) {
  fed.folder().write("names.csv", "k,name,code\n0,zero,z\n1,one,o\n");
  const auto looking_up = [](const std::string& column, const std::string& where,
                             const std::string& name = "names") {
    const std::string join = " FROM feed JOIN " + name + " USING (k) ";
    return source() + "[sources." + name + "]\ntype = 'file'\npath = 'names.csv'\n" +
           one_query("SELECT " + column + " AS x" + join + where) +
           query("all", "SELECT t" + join) + sink("s", "s.csv", "'all'");
  };
  std::int64_t next = 0;
  const auto feed_three = [&] {
    fed.feed(rows(next, next + 3));
    next += 3;
    await_that([&] { return std::ssize(fed.lines_of("s.csv")) >= 1 + 2 * next / 3; });
  };
  fed.start(looking_up("name", "WHERE name = 'one'"));
  feed_three();
  EXPECT_EQ(changes_of(fed.reload(looking_up("name", "WHERE name = 'zero'")), "names"), "reset");
  feed_three();
  fed.reload(looking_up("code", "WHERE name = 'zero'"));
  feed_three();
  fed.folder().write("names.csv", "code,k\nZ,0\nO,1\n");
  EXPECT_NE(fed.refusal_of(looking_up("code", "")).find("its columns have changed"),
            std::string::npos);
  fed.reload(looking_up("code", "", "renamed"));
  feed_three();
  fed.finish();
  EXPECT_EQ(output(), (lines{"x", "one", "zero", "z", "Z", "O"}));
  EXPECT_EQ(fed.lines_of("s.csv"), (lines{"t", "0", "1", "3", "4", "6", "7", "9", "10"}));
}

TEST_F(reload_rules, a_renamed_sink_goes_on_in_the_same_file) {
  const std::string all = query("q", "SELECT t FROM feed");
  switch_under_load(all + sink("a", "out.csv", "'q'"), all + sink("b", "out.csv", "'q'"));
  lines expected{"t"};
  add_rows(expected, "{0}", 0, all_rows);
  EXPECT_EQ(output(), expected);
}

TEST_F(reload_rules, a_silent_source_holds_up_no_reload_and_keeps_half_a_line) {
  fed.start(source() + one_query("SELECT t FROM feed WHERE v > 100"));
  EXPECT_EQ(fed.reload(source() + one_query("SELECT t FROM feed WHERE v > 50")).switched_at[0].rows,
            0U);
  fed.feed("1,0,60\n2,0,");
  fed.await_rows(1);
  EXPECT_EQ(fed.reload(source() + one_query("SELECT t FROM feed")).switched_at[0].rows, 1U);
  fed.feed("7\n");
  fed.finish();
  EXPECT_EQ(output(), (lines{"t", "1", "2"}));
}

TEST_F(reload_rules, a_replay_that_waits_for_its_next_row_holds_up_no_reload) {
  fed.folder().write("slow.csv", "0,0,1\n1000000,1,2\n2000000,2,3\n");
  const std::string slow = source("speed = '1x'", "slow.csv");
  fed.start(slow + one_query("SELECT t AS n FROM feed"));
  await_that([&] { return output().size() == 2; });
  fed.reload(slow + one_query("SELECT v AS n FROM feed"));
  fed.live().running().stop();
  fed.finish();
  EXPECT_EQ(output(), (lines{"n", "0", "2", "3"}));
}

TEST_F(reload_rules, a_blocked_sink_holds_up_no_reload_and_loses_no_row) {
  constexpr std::int64_t count = 200'000;
  fed.folder().write("rows.csv", rows(0, count));
  const std::string path = fed.folder().file("blocked.csv");
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  const auto padded = [](int least) {
    return source("", "rows.csv") +
           one_query(fmt::format("SELECT t, '{:x<60}' AS x FROM feed WHERE v >= {}", "", least),
                     "blocked.csv");
  };
  const int idle_reader = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  fed.start(padded(0));
  await_that([&] {
    const auto states = fed.live().running().status().states;
    return states.back().doing == activity::awaiting_outside && states.back().queued_rows > 0;
  });
  switched = static_cast<std::int64_t>(fed.reload(padded(9)).switched_at.at(0).rows);
  const lines written = fed.lines_of("blocked.csv");
  close(idle_reader);
  fed.finish();

  lines expected{"t,x"};
  add_rows(expected, "{0}," + std::string(60, 'x'), 0, switched);
  add_rows(expected, "{0}," + std::string(60, 'x'), switched, count, 9);
  EXPECT_TRUE(written == expected);
}

std::ptrdiff_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

TEST_F(reload_rules, a_thousand_reloads_leave_memory_actors_threads_and_files_flat) {
  constexpr std::int64_t rows_each = 10;
  const auto version = [](std::int64_t turn) {
    std::string counting =
        source() + one_query(daily("count(*) AS n", fmt::format("WHERE v < {}", 10 + turn)));
    if (turn % 2 == 0) return counting;
    return counting + query("more", "SELECT t FROM feed") + sink("s", "s.jsonl", "'more'");
  };
  const auto reload_from = [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t turn = first; turn < end; ++turn) {
      fed.feed(rows(turn * rows_each, (turn + 1) * rows_each));
      fed.reload(version(turn));
    }
    fed.await_rows(static_cast<std::uint64_t>(end * rows_each));
  };
  const auto resources = [&] {
    return std::tuple(fed.live().running().actors()->actors().size(), entries_in("/proc/self/task"),
                      entries_in("/proc/self/fd"));
  };
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };

  fed.start(version(0));
  reload_from(0, 50);
  const auto [actors, threads, files] = resources();
  const std::size_t bytes = heap();
  reload_from(50, 1'050);
  const auto [actors_now, threads_now, files_now] = resources();
  // A removed sink may still be closing.
  constexpr std::ptrdiff_t closing = 4;
  EXPECT_EQ(actors_now, actors);
  EXPECT_LE(threads_now, threads + closing);
  EXPECT_LE(files_now, files + closing);
  EXPECT_LE(heap(), bytes + std::size_t{200} * 1024);
  fed.finish();
  EXPECT_EQ(output(), (lines{"n", counted(1'050 * rows_each)}));
}

}  // namespace
}  // namespace cep::test
