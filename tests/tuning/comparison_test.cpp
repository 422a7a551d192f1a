// The arithmetic of `cep bench`, and its reports.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "apps/tuning/instruments.hpp"
#include "apps/tuning/report.hpp"

namespace cep::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Runs of a million events that take these many seconds.
std::vector<benchmark_result> runs_of(const std::vector<double>& seconds, const std::string& hash) {
  std::vector<benchmark_result> runs;
  runs.reserve(seconds.size());
  for (const double each : seconds) {
    runs.push_back({.events = 1'000'000, .seconds = each, .output_hash = hash});
  }
  return runs;
}

measured_placement placement_of(const std::string& name, const std::vector<double>& seconds,
                                const std::string& hash = "aa") {
  return {name, runs_of(seconds, hash), runs_of({2, 2, 2}, hash)};
}

TEST(statistics, give_the_median_the_range_and_nearest_ranks) {
  const sample_summary even = summarise({9, 1, 5, 3});
  EXPECT_EQ(even.median, 4);
  EXPECT_EQ(even.spread(), 1);
  EXPECT_EQ(summarise({7, 2, 3}).median, 3);
  std::vector<double> hundred;
  for (int i = 1; i <= 100; ++i) hundred.push_back(i);
  EXPECT_EQ(percentile(hundred, 0), 1);
  EXPECT_EQ(percentile(hundred, 0.07), 7);
  EXPECT_EQ(percentile(hundred, 0.99), 99);
  EXPECT_EQ(percentile(hundred, 1), 100);
}

TEST(statistics, call_a_difference_inside_the_noise_a_tie) {
  EXPECT_TRUE(is_tie(summarise({90, 100, 120}), summarise({119, 130, 140})));
  EXPECT_TRUE(is_tie(summarise({100, 100, 100}), summarise({101, 101, 101})));
  EXPECT_TRUE(is_tie(summarise({100}), summarise({200, 201})));
  // One run that was disturbed does not hide a difference that the other eight show.
  EXPECT_FALSE(is_tie(summarise({1, 20, 21, 22, 23, 24, 25, 26, 27}),
                      summarise({9, 10, 11, 12, 13, 14, 15, 16, 17})));
  EXPECT_FALSE(is_tie(summarise({99, 100, 101}), summarise({104, 105, 106})));
}

TEST(latency, runs_from_when_a_step_was_due_until_its_last_actor_has_its_rows) {
  // A look-up table's row comes before any step, and the second actor gets nothing in step 1.
  const progress_log first_profiled{{1, -1}, {2, 0}, {3, 1}, {4, 2}};
  const progress_log second_profiled{{5, 0}, {6, 2}, {9, 3}};
  // The first actor took steps 1 and 2 together.
  const progress_log first_real{{1, -50}, {2, 110}, {4, 320}};
  const progress_log second_real{{3, 120}, {5, 140}, {6, 310}, {9, 9'000}};
  const latency_figures found = latency_of(
      {{&first_profiled, &first_real}, {&second_profiled, &second_real}}, {100, 200, 300});
  EXPECT_EQ(found.samples, 3U);
  EXPECT_EQ(found.median, 40);
  EXPECT_EQ(found.most, 120);
  EXPECT_EQ(latency_of({{&second_profiled, &second_real}}, {100, 200, 300}).samples, 2U);
}

TEST(comparing, ranks_placements_against_the_best_other_and_against_one_thread) {
  const comparison clear =
      compare({placement_of("a", {1, 1.01, 0.99}), placement_of("b", {4, 4, 4})}, 0, false);
  EXPECT_TRUE(clear.failures.empty());
  EXPECT_EQ(clear.placements[0].place, standing::fastest);
  EXPECT_EQ(clear.placements[1].place, standing::slower);
  EXPECT_DOUBLE_EQ(clear.placements[0].speedup, 2);
  EXPECT_DOUBLE_EQ(clear.placements[1].speedup, 0.5);

  const comparison close = compare({placement_of("a", {1, 1.2, 0.9}), placement_of("b", {4, 4, 4}),
                                    placement_of("c", {1.1, 1.3, 1.15})},
                                   0, false);
  EXPECT_EQ(close.placements[0].place, standing::tie);
  EXPECT_EQ(close.placements[1].place, standing::slower);
  EXPECT_EQ(close.placements[2].place, standing::tie);
}

TEST(comparing, fails_on_any_hash_that_should_be_equal_and_is_not) {
  const std::vector different{placement_of("a", {1, 1}), placement_of("b", {1, 1}, "bb")};
  EXPECT_THAT(compare(different, 0, false).failures, testing::ElementsAre(HasSubstr("--mixed")));
  const comparison mixed = compare(different, 0, true);
  EXPECT_TRUE(mixed.failures.empty());
  EXPECT_EQ(mixed.placements[0].place, standing::alone);

  measured_placement unsteady = placement_of("a", {1, 2, 3});
  unsteady.runs[0].output_hash = "bb";
  EXPECT_THAT(compare({unsteady}, 0, true).failures,
              testing::ElementsAre(HasSubstr("another of its runs")));
  measured_placement unlike = placement_of("a", {1, 2, 3});
  unlike.one_thread_runs[2].output_hash = "bb";
  const comparison failed = compare({unlike}, 0, true);
  EXPECT_THAT(failed.failures, testing::ElementsAre(HasSubstr("one thread")));
  EXPECT_THAT(report_as_text(failed), HasSubstr("DIFFERS"));
}

TEST(reports, keep_a_users_text_as_text) {
  const std::string name = "<script>\"&\x1b[31m";
  measured_placement odd = placement_of(name, {1, 1});
  for (benchmark_result& run : odd.runs) {
    run.bottleneck = name;
    run.threads = {{name, 0.5}, {"other", 0.25}};
  }
  const comparison found = compare({placement_of("a", {1, 1}, "bb"), odd}, 100, false);
  const std::string page = report_as_html(found, name);
  EXPECT_THAT(page, HasSubstr("&lt;script&gt;&quot;&amp;"));
  EXPECT_THAT(page, Not(HasSubstr("<script")));
  EXPECT_THAT(page, Not(HasSubstr("http:")));
  EXPECT_THAT(page, HasSubstr(R"(width="25.00%")"));
  EXPECT_THAT(report_as_text(found), Not(HasSubstr("\x1b")));
  EXPECT_THAT(report_as_json_lines(found),
              HasSubstr(R"({"topology":"<script>\"&\u001b[31m","events_per_second":1000000,)"));
}

}  // namespace
}  // namespace cep::test
