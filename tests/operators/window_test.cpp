#include <algorithm>

#include <gtest/gtest.h>

#include "libcep/data/parse_value.hpp"
#include "tests/operators/operator_runs.hpp"

namespace cep::test {
namespace {

using namespace std::chrono_literals;
using steps = std::vector<std::size_t>;

const std::vector<window_shape> tested_shapes = {
    hop_window{5s, 5s},      hop_window{7s, 7s, -2s}, hop_window{2s, 10s},
    hop_window{3s, 11s, 1s}, hop_window{7s, 3s},      cumulate_window{3s, 12s, 2s},
    session_window{3s},      row_window{3, 3},        row_window{1, 4},
    row_window{3, 5},        row_window{5, 2},        row_window{1, 1}};

auto aggregating(const window_shape& shape, const indexes& keys,
                 const std::vector<named_call>& calls = {{"count"}}) {
  return [=](const schema& in) {
    return plan_window_aggregate({in, shape, keys}, test::bind(calls, in), {});
  };
}

auto labelling(const window_shape& shape, const indexes& keys) {
  return [=](const schema& in) { return plan_window_columns({in, shape, keys}, {}); };
}

/// Rows of the series' columns, from pairs of a second and a key.
table keyed(const std::vector<std::pair<std::int64_t, std::int64_t>>& pairs) {
  table rows;
  for (const auto& [second, key] : pairs)
    rows.push_back({at_second(second), {at_second(second), key}});
  return rows;
}
const schema keyed_columns = series_columns(data_type::bigint);

class each_shape : public testing::TestWithParam<std::size_t> {
 protected:
  const window_shape& shape() const { return tested_shapes[GetParam()]; }
};

TEST_P(each_shape, aggregates_as_the_reference_does) {
  for (const indexes& keys :
       std::vector<indexes>{{}, {sample::key}, {sample::flag, sample::name}}) {
    const table rows = sample::rows(GetParam() + 100 * keys.size(), 90);
    expect_rows(
        run_everywhere(sample::columns(), rows, {aggregating(shape(), keys, sample::calls())}),
        reference::window_aggregate(rows, shape(), keys, sample::calls()));
  }
}

TEST_P(each_shape, labels_rows_as_the_reference_does) {
  for (const indexes& keys : std::vector<indexes>{{}, {sample::name}}) {
    const table rows = sample::rows(GetParam(), 70);
    expect_rows(run_everywhere(sample::columns(), rows, {labelling(shape(), keys)}),
                reference::window_columns(rows, shape(), keys));
  }
}

TEST_P(each_shape, gives_nothing_for_an_empty_input) {
  expect_rows(run_everywhere(sample::columns(), {}, {aggregating(shape(), {})}), {});
}

TEST_P(each_shape, keeps_its_aggregates_when_others_are_added_or_dropped) {
  const named_call earliest{"min", {sample::ts}};
  const named_call kept{"stddev", {sample::real}};
  const std::vector<named_call> calls = {kept, earliest, {"count"}, {"max", {sample::ts}}};
  const table rows = sample::rows(GetParam(), 90);
  const timestamp change = rows[40].time;
  const auto after =
      std::find_if(rows.begin(), rows.end(), [&](const auto& row) { return row.time == change; });

  const indexes keys = {sample::flag};
  const stage_plan before =
      aggregating(shape(), keys, {earliest, {"first", {sample::name}}, kept})(sample::columns());
  const stage_plan plan = aggregating(shape(), keys, calls)(sample::columns());
  ASSERT_EQ(before.definition, plan.definition);
  stage_driver driven(before, sample::columns());
  driven.feed({rows.begin(), after});
  const std::ptrdiff_t emitted = std::ssize(std::exchange(driven.emitted, {}));
  driven.reload(plan);
  driven.feed({after, after + 2});
  driven.reload(plan);
  driven.feed({after + 2, rows.end()});
  driven.finish();

  table expected = reference::window_aggregate(rows, shape(), keys, calls);
  expected.erase(expected.begin(), expected.begin() + emitted);
  for (timed_row& row : expected) {
    if (std::get<timestamp>(row.values[5]) < change) row.values[6] = row.values[7] = value();
  }
  expect_rows(driven.emitted, expected);
}

INSTANTIATE_TEST_SUITE_P(window, each_shape, testing::Range<std::size_t>(0, tested_shapes.size()));

TEST(window, closes_when_time_reaches_its_end_whatever_key_moves_it) {
  const table rows = keyed({{1, 1}, {4, 2}, {5, 3}, {7, 3}, {10, 3}});
  EXPECT_EQ(arrivals(keyed_columns, rows, {aggregating(hop_window{5s, 5s}, {1})}),
            (steps{3, 3, 5, 6}));
  EXPECT_EQ(arrivals(keyed_columns, rows, {aggregating(session_window{3s}, {1})}),
            (steps{2, 4, 5, 6}));
}

TEST(window, of_rows_goes_out_with_the_row_that_fills_it) {
  const table rows = keyed({{1, 1}, {1, 2}, {1, 1}, {1, 2}, {1, 1}});
  EXPECT_EQ(arrivals(keyed_columns, rows, {aggregating(row_window{2, 2}, {1})}), (steps{3, 4, 6}));
}

TEST(window, feeds_another_without_delay) {
  const pipeline plans = {aggregating(hop_window{2s, 2s}, {1}),
                          [](const schema& in) { return plan_resort(in, 3); },
                          aggregating(hop_window{4s, 4s}, {}, {{"sum", {4}}})};
  const table rows = keyed({{0, 1}, {1, 2}, {3, 1}, {4, 1}, {7, 1}});
  EXPECT_EQ(last_values(run_everywhere(keyed_columns, rows, plans)), "3,2");
  EXPECT_EQ(arrivals(keyed_columns, rows, plans), (steps{4, 6}));
}

TEST(window, steps_over_a_long_gap) {
  const table rows = keyed({{-4'000'000'000, 1}, {4'000'000'000, 1}});
  EXPECT_EQ(
      last_values(run_everywhere(keyed_columns, rows, {aggregating(hop_window{1ns, 3ns}, {1})})),
      "1,1,1,1,1,1");
}

TEST(window, forgets_keys_that_have_gone_idle) {
  table rows;
  for (std::int64_t i = 0; i < 4'000; ++i) rows.push_back({at_second(i), {at_second(i), i / 2}});
  for (const window_shape& shape :
       std::vector<window_shape>{hop_window{5s, 5s}, hop_window{2s, 10s}, hop_window{9s, 1s},
                                 cumulate_window{2s, 8s}, session_window{3s}, row_window{2, 2}}) {
    const auto result =
        run_once(keyed_columns, rows, {aggregating(shape, {1})}, {.engine = {.batch_rows = 50}});
    EXPECT_TRUE(result.outcome.succeeded());
    EXPECT_LT(result.peak_state_bytes, 4'000) << shape.index();
  }
}

TEST(window, counts_what_its_aggregates_hold_against_the_state_limit) {
  table rows;
  for (std::int64_t i = 0; i < 2'000; ++i) rows.push_back({at_second(0), {at_second(0), i}});
  const auto result = run_once(keyed_columns, rows,
                               {aggregating(hop_window{5s, 5s}, {}, {{"count", {1}, {}, true}})},
                               {.engine = {.max_state_bytes = 10'000}});
  EXPECT_NE(result.outcome.failures.at(0).find("engine.max_state_bytes"), std::string::npos);
}

TEST(window, is_defined_by_its_shape_and_keys_wherever_they_stand) {
  const schema moved = {{"other", data_type::real}, keyed_columns[0], keyed_columns[1]};
  const std::string definition = aggregating(hop_window{1s, 5s}, {1})(keyed_columns).definition;
  EXPECT_EQ(aggregating(hop_window{1s, 5s}, {2})(moved).definition, definition);
  EXPECT_NE(aggregating(hop_window{1s, 5s}, {1})(moved).definition, definition);
  EXPECT_NE(aggregating(hop_window{1s, 5s, 1ms}, {2})(moved).definition, definition);
  EXPECT_NE(aggregating(hop_window{1s, 5s}, {1})(series_columns(data_type::real)).definition,
            definition);
}

TEST(window, lets_a_large_result_out_in_steps) {
  table rows;
  for (std::int64_t key = 0; key < 500; ++key) rows.push_back({at_second(0), {at_second(0), key}});
  const std::vector<std::pair<stage_plan, std::size_t>> plans = {
      {aggregating(hop_window{1s, 20s}, {1})(keyed_columns), 10'000},
      {labelling(hop_window{1s, 7s}, {})(keyed_columns), 3'500},
      {aggregating(session_window{1s}, {1})(keyed_columns), 500},
      {aggregating(row_window{1, 300}, {})(keyed_columns), 500},
      {plan_group_by({keyed_columns, {1}}), 500},
      {plan_sort(keyed_columns, {{1}}), 500}};
  for (const auto& [plan, expected] : plans) {
    stage_driver driven(plan, keyed_columns);
    driven.feed(rows);
    driven.finish();
    EXPECT_EQ(driven.emitted.size(), expected) << plan.description;
    EXPECT_EQ(driven.largest_batch, driven.budget()) << plan.description;
    // Groups that only the end closes are kept until the stage goes, for a checkpoint to read.
    if (plan.description.ends_with("at the end of the input")) continue;
    EXPECT_EQ(driven.state_bytes(), 0) << plan.description;
  }
}

TEST(window, of_a_day_follows_the_clocks_of_its_zone) {
  struct day {
    const char* zone;
    const char* start;
    std::int64_t hours;
    duration offset{0};
  };
  // Sao Paulo skipped that midnight, and Havana had it twice. Berlin skipped 02:30.
  for (const day& each : {day{"Europe/Berlin", "2024-03-30T23:00:00Z", 23},
                          {"Europe/Berlin", "2024-10-26T22:00:00Z", 25},
                          {"Europe/Berlin", "2024-03-31T01:30:00Z", 23, 150min},
                          {"America/Sao_Paulo", "2018-11-04T03:00:00Z", 23},
                          {"America/Havana", "2023-11-05T04:00:00Z", 25},
                          {"Asia/Kolkata", "1960-01-01T18:30:00Z", 24}}) {
    const timestamp start = parse_timestamp(each.start).value();
    const timestamp end = start + std::chrono::hours(each.hours);
    table rows;
    for (timestamp time = start - 30min; time <= end; time += 30min) {
      rows.push_back({time, {time, std::int64_t{0}}});
    }
    const table days = run_everywhere(
        keyed_columns, rows, {aggregating(zoned_window{24h, each.zone, each.offset}, {1})});
    ASSERT_EQ(last_values(days), "1," + std::to_string(2 * each.hours) + ",1") << each.start;
    expect_rows({days[1]}, {{end, {std::int64_t{0}, start, end, end - 1ns, 2 * each.hours}}});
  }
}

TEST(window, that_a_timestamp_cannot_bound_fails_the_run) {
  for (const window_shape& shape :
       std::vector<window_shape>{hop_window{24h, 48h}, session_window{48h}}) {
    const auto result =
        run_once(keyed_columns, keyed({{9'223'372'000, 1}}), {aggregating(shape, {1})});
    EXPECT_NE(result.outcome.failures.at(0).find("overflows TIMESTAMP"), std::string::npos);
  }
}

TEST(window, that_makes_no_sense_is_refused) {
  const std::vector<std::pair<window_shape, std::string>> mistakes = {
      {hop_window{0s, 0s}, "size of a window must be above zero"},
      {hop_window{-1s, 5s}, "slide of a window must be above zero"},
      {hop_window{1ms, 1h}, "engine.max_windows_per_row"},
      {cumulate_window{7s, 60s}, "not a multiple of its step"},
      {zoned_window{24h, "Mars/Olympus"}, "unknown time zone 'Mars/Olympus'"},
      {zoned_window{1h, "UTC"}, "whole number of days"},
      {session_window{0s}, "gap of a window must be above zero"},
      {row_window{1, 0}, "size of a window must be above zero"}};
  for (const auto& [shape, message] : mistakes) {
    try {
      aggregating(shape, {})(keyed_columns);
      ADD_FAILURE() << "accepted: " << message;
    } catch (const user_error& error) {
      EXPECT_NE(std::string(error.what()).find(message), std::string::npos) << error.what();
    }
  }
}

TEST(group_by, agrees_with_the_reference_even_on_an_empty_input) {
  for (const std::size_t count : {0U, 100U}) {
    for (const indexes& keys :
         std::vector<indexes>{{}, {sample::name}, {sample::real, sample::key}}) {
      const table rows = sample::rows(1, count);
      const auto plan = [&](const schema& in) {
        return plan_group_by({in, keys, test::bind(sample::calls(), in)});
      };
      expect_rows(run_everywhere(sample::columns(), rows, {plan}),
                  reference::group_by(rows, keys, sample::calls()));
    }
  }
}

TEST(group_by, on_the_end_of_an_earlier_window_closes_with_it) {
  const std::size_t end = sample::columns().size() + 1;
  const std::vector<std::pair<window_shape, duration>> earlier = {{hop_window{2s, 6s}, -1ns},
                                                                  {session_window{2s}, 0ns}};
  for (const auto& each : earlier) {
    const indexes keys = {sample::name, end};
    const std::vector<named_call> calls = {{"sum", {sample::real}}};
    const pipeline plans = {
        labelling(each.first, {sample::key}), [&](const schema& in) {
          return plan_group_by({in, keys, test::bind(calls, in), closing_key{end, each.second}});
        }};
    const table rows = sample::rows(2, 80);
    const table expected = reference::group_by(
        reference::window_columns(rows, each.first, {sample::key}), keys, calls, end);
    expect_rows(run_everywhere(sample::columns(), rows, plans), expected);
    steps closing_rows;
    for (const timed_row& result : expected) {
      const auto before = [&](const timed_row& row) { return row.time < result.time; };
      closing_rows.push_back(
          static_cast<std::size_t>(std::count_if(rows.begin(), rows.end(), before)) + 1);
    }
    EXPECT_EQ(arrivals(sample::columns(), rows, plans), closing_rows);
  }
}

TEST(distinct, passes_on_each_first_row_at_once) {
  const indexes keys = {sample::key, sample::name};
  const table rows = sample::rows(3, 100);
  expect_rows(run_everywhere(sample::columns(), rows,
                             {[&](const schema& in) { return plan_distinct(in, keys); }}),
              reference::distinct(rows, keys));
  EXPECT_EQ(arrivals(keyed_columns, keyed({{0, 1}, {0, 1}, {0, 2}}),
                     {[](const schema& in) { return plan_distinct(in, {1}); }}),
            (steps{1, 3}));
}

}  // namespace
}  // namespace cep::test
