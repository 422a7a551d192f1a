#include <atomic>
#include <latch>
#include <thread>

#include <gtest/gtest.h>

#include "cep/cep.hpp"
#include "tests/support/paths.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;
using type = data_type;
using lines = std::vector<std::string>;

const schema numbers = {{"t"}, {"n"}};

template <class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const user_error& problem) {
    return problem.what();
  }
  return "nothing was thrown";
}

testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << text;
}

class embedded : public testing::Test {
 protected:
  embedded() {
    run.on_warning([](const std::string&) {});
  }

  const lines& collect(const std::string& stream) {
    lines& seen = collected[stream];
    run.subscribe(stream, [&seen](const row_view& row) { seen.push_back(row.to_string()); });
    return seen;
  }

  void finish() { EXPECT_EQ(run.finish().failures, lines()); }

  std::map<std::string, lines> collected;
  engine run{{.threads = 2}};
};

TEST_F(embedded, gives_a_program_a_decimal_as_a_double_and_an_array_as_json) {
  const auto in = run.add_stream("in", numbers);
  run.add_query("q",
                "SELECT CAST(n * 0.1 AS DECIMAL(10, 2)) * 3 AS price, ARRAY[n] AS ns FROM \"in\"");
  std::vector<std::pair<double, std::string>> seen;
  run.subscribe("q", [&](const row_view& row) {
    seen.emplace_back(row.get<double>("price"), row.get<std::string_view>("ns"));
  });
  run.start();
  in.push(1, 1);
  finish();
  EXPECT_EQ(seen, (decltype(seen){{0.3, "[1]"}}));
}

TEST_F(embedded, carries_every_type_to_a_callback_on_another_thread) {
  const auto in = run.add_stream("in", {{"b", type::boolean},
                                        {"i", type::bigint},
                                        {"d", type::real},
                                        {"s", type::varchar},
                                        {"t", type::timestamp},
                                        {"n", type::interval}});
  const std::string long_text(5000, 'x');
  int calls = 0;
  run.subscribe("in", [&, main = std::this_thread::get_id()](const row_view& row) {
    EXPECT_NE(std::this_thread::get_id(), main);
    if (calls++ == 1) {
      EXPECT_EQ(row.to_string(), "b=NULL i=NULL d=NULL s= t=1970-01-01T00:00:02Z n=NULL");
      EXPECT_EQ(row.get<std::optional<double>>("d"), std::nullopt);
      EXPECT_TRUE(mentions(message_of([&] { row.get<double>("d"); }), "'d' is NULL"));
      return;
    }
    EXPECT_TRUE(row.get<bool>("b"));
    EXPECT_EQ(row.get<std::int64_t>(1), INT64_MIN);
    EXPECT_EQ(row.get<double>("D"), 3.0);
    EXPECT_EQ(row.get<std::string>("s"), long_text);
    EXPECT_EQ(row.get<timestamp>("t"), timestamp(1s));
    EXPECT_EQ(row.get<duration>("n"), 2min);
    EXPECT_TRUE(mentions(message_of([&] { row.get<double>("i"); }), "'i' is BIGINT"));
  });
  run.start();
  in.push(true, INT64_MIN, 3, long_text, timestamp(1s), std::optional(2min));
  in.push(nullptr, std::nullopt, std::optional<double>(), "", timestamp(2s), nullptr);
  finish();
  EXPECT_EQ(calls, 2);
}

TEST_F(embedded, refuses_a_row_that_does_not_suit_and_carries_on) {
  const auto in = run.add_stream("in", {{"price", type::real}});
  const lines& seen = collect("in");
  EXPECT_TRUE(mentions(message_of([&] { in.push(1.0); }), "before it has started"));
  run.start();
  EXPECT_TRUE(mentions(message_of([&] { in.push("1"); }), "'price' of 'in' is DOUBLE"));
  EXPECT_TRUE(mentions(message_of([&] { in.push(1.0, 2.0); }), "was given 2"));
  EXPECT_TRUE(mentions(message_of([&] { in.push(INT64_MAX); }), "would round"));
  EXPECT_TRUE(mentions(message_of([&] { run.start(); }), "already started"));
  EXPECT_TRUE(in.push(1.5));
  finish();
  EXPECT_FALSE(in.push(2.5));
  EXPECT_EQ(seen, lines{"price=1.5"});
}

TEST_F(embedded, reports_every_mistake_when_it_starts) {
  EXPECT_TRUE(mentions(message_of([&] { run.add_stream("a", numbers, {.time = "tt"}); }), "'tt'"));
  EXPECT_TRUE(mentions(message_of([&] { run.add_stream("a", {{"x"}, {"x"}}); }), "'x' twice"));
  run.add_stream("trades", numbers);
  run.add_query("q", "SELECT nn FROM trades");
  collect("trade");
  const std::string message = message_of([&] { run.start(); });
  EXPECT_TRUE(mentions(message, "q:1:8"));
  EXPECT_TRUE(mentions(message, "did you mean 'trades'?"));
  EXPECT_TRUE(mentions(message_of([] { engine({.batch_rows = 0}).start(); }), "batch_rows"));
}

TEST_F(embedded, sorts_within_the_delay_and_accounts_for_the_rest) {
  const auto in = run.add_stream("in", numbers, {.time = "t:s", .delay = 2s});
  const lines& on_time = collect("in");
  const lines& late = collect("in.late");
  const lines& rejected = collect("in.rejected");
  run.start();
  for (const int second : {5, 3, 2, 6}) in.push(second, 0);
  in.push(nullptr, 0);
  const stage_report report = run.finish().reports.at(0).report;
  EXPECT_EQ(on_time, (lines{"t=3 n=0", "t=5 n=0", "t=6 n=0"}));
  EXPECT_EQ(late, lines{"t=2 n=0"});
  EXPECT_EQ(rejected.size(), 1U);
  EXPECT_EQ(std::tuple(report.rows_read, report.rows_late, report.rows_rejected),
            std::tuple(5U, 1U, 1U));
}

TEST_F(embedded, takes_rows_and_batches_from_many_threads) {
  const auto in = run.add_stream("in", numbers, {.capacity = 64});
  run.add_query("total", from("in").select(count().as("rows"), sum("n").as("total")));
  const lines& seen = collect("total");
  run.start();
  {
    const auto push_rows = [&] {
      for (int n = 1; n <= 2000; ++n) in.push(0, n);
    };
    const std::jthread one(push_rows);
    const std::jthread other(push_rows);
    batch_builder rows(numbers);
    for (int n = 1; n <= 1000; ++n) rows.add_row({}, 0, n);
    const batch thousand = rows.finish();
    in.push_batch(thousand);
    in.push_batch(thousand.slice(998, 2));
  }
  finish();
  EXPECT_EQ(seen, lines{"rows=5002 total=" + std::to_string(2000 * 2001 + 500 * 1001 + 1999)});
}

TEST_F(embedded, emits_a_window_while_the_stream_is_still_open) {
  const auto in = run.add_stream("in", numbers, {.time = "t:s"});
  run.add_query("q", from("in").window(tumble(10s)).group_by("window_end").select(sum("n")));
  std::atomic<std::int64_t> total = 0;
  run.subscribe("q", [&](const row_view& row) {
    total = row.get<std::int64_t>(0);
    total.notify_one();
  });
  run.start();
  for (const int second : {1, 9, 10}) in.push(second, second * 100);
  total.wait(0);
  EXPECT_EQ(total, 1000);
  finish();
}

TEST_F(embedded, holds_producers_back_behind_a_slow_callback) {
  run.set("engine.batch_rows=4");
  const auto in = run.add_stream("in", numbers, {.capacity = 8});
  std::latch released(1);
  std::int64_t received = 0;
  run.subscribe("in", [&](const row_view& row) {
    released.wait();
    EXPECT_EQ(row.get<std::int64_t>("n"), received++);
  });
  run.start();
  std::int64_t accepted = 0;
  for (int attempt = 0; attempt < 2000; ++attempt) {
    if (in.try_push(0, accepted) == push_result::accepted) ++accepted;
    std::this_thread::sleep_for(20us);
  }
  EXPECT_LT(accepted, 500);
  released.count_down();
  finish();
  EXPECT_EQ(received, accepted);
}

TEST_F(embedded, lets_one_thread_feed_one_of_two_merged_streams_far_ahead) {
  run.set("engine.batch_rows=16");
  const auto early = run.add_stream("a", numbers, {.time = "t:s", .capacity = 8});
  const auto later = run.add_stream("b", numbers, {.time = "t:s", .capacity = 8});
  const test::scratch_folder folder;
  run.add_sink("out", "file", {{"input", "a, b"}, {"path", folder.file("out.csv")}});
  run.start();
  std::string expected = "t,n\n";
  for (int t = 0; t < 5000; ++t) early.push(t, 1);
  for (int t = 0; t < 5000; ++t) later.push(t, 2);
  for (int t = 0; t < 10'000; ++t)
    expected += std::to_string(t / 2) + (t % 2 == 0 ? ",1\n" : ",2\n");
  finish();
  EXPECT_TRUE(test::read_file(folder.file("out.csv")) == expected);
}

TEST_F(embedded, fails_and_frees_its_producers_when_a_callback_throws) {
  const auto in = run.add_stream("in", numbers, {.capacity = 2});
  run.subscribe("in", [](const row_view&) { throw std::runtime_error("no thanks"); });
  run.start();
  while (in.push(0, 0)) continue;
  EXPECT_EQ(run.wait().failures, lines{"subscriber: the callback for 'in' threw: no thanks"});
}

TEST_F(embedded, ends_when_a_limit_is_reached) {
  const auto in = run.add_stream("in", numbers, {.capacity = 2});
  run.add_query("q", "SELECT n FROM \"in\" LIMIT 2");
  const lines& seen = collect("q");
  run.start();
  for (int n = 0; in.push(0, n);) ++n;
  EXPECT_TRUE(run.wait().succeeded());
  EXPECT_EQ(seen, (lines{"n=0", "n=1"}));
}

TEST_F(embedded, delivers_what_it_accepted_when_a_callback_stops_it) {
  const auto in = run.add_stream("in", numbers, {.capacity = 16});
  std::size_t received = 0;
  run.subscribe_batches("in", [&](const schema&, const batch& rows) {
    received += rows.size();
    run.stop();
  });
  run.start();
  std::size_t accepted = 0;
  while (in.push(0, 0)) ++accepted;
  EXPECT_TRUE(run.wait().succeeded());
  EXPECT_EQ(received, accepted);
}

TEST_F(embedded, warns_of_a_failure_that_nobody_waited_for) {
  lines warnings;
  run.on_warning([&](const std::string& line) { warnings.push_back(line); });
  const auto in = run.add_stream("in", numbers);
  run.subscribe("in", [](const row_view& row) { row.get<double>("m"); });
  run.start();
  in.push(0, 0);
  run = engine();
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_TRUE(mentions(warnings[0], "the row has no column 'm'"));
  EXPECT_FALSE(in.push(0, 0));
}

TEST_F(embedded, keeps_a_window_when_a_reload_changes_the_filter_before_it) {
  const auto in = run.add_stream("in", numbers, {.time = "t:s"});
  const auto total_above = [](int least) {
    return from("in")
        .window(tumble(10s))
        .where("n")
        .at_least(least)
        .group_by("window_end")
        .select(sum("n").as("total"));
  };
  run.add_query("q", total_above(0));
  const lines& totals = collect("q");
  std::latch seen(2);
  const std::string watcher = run.subscribe("in", [&](const row_view&) { seen.count_down(); });
  run.start();
  in.push(1, 1);
  in.push(2, 20);
  seen.wait();
  run.remove(watcher);
  run.remove("q");
  run.add_query("q", total_above(100));
  const auto other = run.add_stream("other", numbers);
  const lines& others = collect("other");
  EXPECT_EQ(run.reload().switched_at.at(0).rows, 2U);
  in.push(3, 3);
  in.push(4, 400);
  other.push(5, 6);
  finish();
  EXPECT_EQ(totals, lines{"total=421"});
  EXPECT_EQ(others, lines{"t=5 n=6"});
}

TEST_F(embedded, goes_on_as_it_was_after_a_reload_with_a_mistake) {
  const auto in = run.add_stream("in", numbers);
  run.add_query("q", from("in").select("n"));
  const lines& seen = collect("q");
  run.start();
  run.remove("q");
  run.add_query("q", from("in").select("m"));
  const auto other = run.add_stream("other", numbers);
  EXPECT_TRUE(mentions(message_of([&] { run.reload(); }), "'m'"));
  EXPECT_TRUE(mentions(message_of([&] { run.remove("in"); }), "close it"));
  EXPECT_TRUE(mentions(message_of([&] { run.remove("other"); }), "no 'other'"));
  EXPECT_FALSE(other.push(0, 0));
  const auto again = run.add_stream("other", {{"x"}});
  const lines& others = collect("other");
  run.reload();
  in.push(0, 7);
  again.push(8);
  finish();
  EXPECT_EQ(others, lines{"x=8"});
  EXPECT_EQ(seen, lines{"n=7"});
}

TEST_F(embedded, gives_each_row_to_one_graph_when_it_reloads_behind_a_stalled_callback) {
  run.set("engine.batch_rows=4");
  const auto in = run.add_stream("in", numbers, {.capacity = 8});
  run.add_query("q", from("in").select("n"));
  std::latch released(1);
  std::int64_t received = 0;
  std::uint64_t in_old_form = 0;
  run.subscribe("q", [&](const row_view& row) {
    released.wait();
    EXPECT_EQ(row.get<std::int64_t>("n"), received++);
    if (row.columns().size() == 1) ++in_old_form;
  });
  run.start();
  constexpr int count = 3000;
  std::jthread producer([&] {
    for (int n = 0; n < count; ++n) in.push(0, n);
  });
  std::this_thread::sleep_for(50ms);
  run.remove("q");
  run.add_query("q", from("in"));
  const reload_report report = run.reload();
  released.count_down();
  producer.join();
  finish();
  EXPECT_EQ(received, count);
  EXPECT_EQ(in_old_form, report.switched_at.at(0).rows);
}

TEST_F(embedded, warns_of_changes_that_were_never_reloaded) {
  lines warnings;
  run.on_warning([&](const std::string& line) { warnings.push_back(line); });
  run.add_stream("in", numbers);
  collect("in");
  run.start();
  run.add_query("q", from("in"));
  finish();
  EXPECT_EQ(warnings, lines{"the engine was changed after it started, but not reloaded"});
}

struct product {
  double total = 1;

  void add(double factor) { total *= factor; }
  void merge(const product& later) { total *= later.total; }
  double result() const { return total; }
  void save(encoder& out) const { out.write(total); }
  void load(decoder& in) { total = in.read<double>(); }
};

TEST_F(embedded, runs_a_topology_file_with_functions_of_its_own) {
  const test::scratch_folder folder;
  folder.write("in.csv", "n\n1\n2\n3\n");
  run.add_function("twice", make_function([](std::int64_t n) { return 2 * n; }));
  run.add_aggregate("product", make_aggregate<product>());
  run.add_query("q", "SELECT product(twice(n)) AS p FROM file");
  run.add_topology(folder.write("run.toml", "[sources.file]\ntype = 'file'\npath = 'in.csv'\n"));
  const lines& seen = collect("q");
  run.start();
  EXPECT_EQ(run.wait().failures, lines());
  EXPECT_EQ(seen, lines{"p=48.0"});
}

}  // namespace
}  // namespace cep
