// The cost model, the search and the tuner's choices, on made-up profiles.
#include "libcep/placement/search.hpp"

#include <algorithm>
#include <functional>
#include <random>

#include <gtest/gtest.h>

#include "apps/tuning/tuner.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep::test {
namespace {

/// Each actor reads the one before, and the ends are anchored. All are on one thread.
profile chain_of(const std::vector<double>& nanos, double bytes = 0) {
  profile made{.events = 1'000, .placed = {{{}}}, .batch_rows = 8192, .credits = 4};
  for (std::uint32_t i = 0; i < nanos.size(); ++i) {
    made.actors.push_back({.name = "a" + std::to_string(i),
                           .stage = i,
                           .nanos = nanos[i],
                           .is_anchored = i == 0 || i + 1 == nanos.size()});
    made.placed.thread_of.push_back(0);
    if (i > 0) made.channels.push_back({i - 1, i, 0, bytes});
  }
  return made;
}

hardware machine_of(std::size_t cores, std::vector<std::string> hosts = {""}) {
  return {.cores = cores,
          .hosts = std::move(hosts),
          .within_thread = {},
          .between_threads = {.per_message = 100, .per_byte = 0.5, .delay = 7},
          .between_hosts = {.per_byte = 2},
          .network_per_byte = 10,
          .wake_delay = 1'000};
}

TEST(cost_model, is_paced_by_the_busiest_thread_host_or_network) {
  profile costs = chain_of({10, 20, 30}, 4);
  costs.channels[1].messages = 0.01;
  const assignment apart{{{}, {}}, {0, 0, 1}};
  EXPECT_DOUBLE_EQ(predict(costs, costs.placed, machine_of(2), {}).nanos, 60);
  EXPECT_DOUBLE_EQ(predict(costs, apart, machine_of(2), {}).nanos, 30 + 4 * 0.5 + 1);
  EXPECT_DOUBLE_EQ(predict(costs, apart, machine_of(1), {}).nanos, 66);

  const assignment remote{{{}, {"far"}}, {0, 0, 1}};
  hardware two_hosts = machine_of(1, {"", "far"});
  EXPECT_DOUBLE_EQ(predict(costs, remote, two_hosts, {}).nanos, 4 * 10);
  two_hosts.share_cores = true;
  EXPECT_DOUBLE_EQ(predict(costs, remote, two_hosts, {}).nanos, 2 * (30 + 4 * 2));
}

TEST(cost_model, lets_elastic_instances_fill_the_time_that_others_leave) {
  profile costs{
      .actors = {
          {"read", 0, 10}, {"parse.0", 1, 25, true}, {"parse.1", 1, 25, true}, {"rest", 2, 30}}};
  const assignment apart{{{}, {}}, {0, 0, 1, 1}};
  EXPECT_NEAR(predict(costs, apart, machine_of(2), {}).nanos, 45, 1e-6);
  EXPECT_NEAR(predict(costs, {{{}, {}}, {0, 0, 0, 1}}, machine_of(2), {}).nanos, 60, 1e-6);
  costs.actors[3].nanos = 100;
  const prediction lopsided = predict(costs, apart, machine_of(2), {});
  EXPECT_NEAR(lopsided.loads[0], 60, 1e-6);
  EXPECT_NEAR(lopsided.loads[1], 100, 1e-6);
}

TEST(cost_model, adds_a_wake_up_to_latency_for_each_sleeping_thread) {
  profile costs = chain_of({10, 20});
  costs.channels[0].messages = 1;
  const objective quiet{tuning_goal::latency, 0};
  EXPECT_DOUBLE_EQ(predict(costs, costs.placed, machine_of(2), quiet).nanos, 1'030);
  EXPECT_DOUBLE_EQ(predict(costs, {{{}, {}}, {0, 1}}, machine_of(2), quiet).nanos, 2'030 + 207);
  EXPECT_DOUBLE_EQ(predict(costs, {{{"", true}}, {0, 0}}, machine_of(2), quiet).nanos, 30);
}

TEST(search, comes_within_3_percent_of_trying_every_placement) {
  constexpr std::uint32_t threads = 3;
  constexpr std::uint32_t placements = 3 * 3 * 3 * 3 * 3 * 3 * 3;
  std::mt19937 dice(1);
  for (int round = 0; round < 20; ++round) {
    std::vector<double> nanos(7);
    for (double& each : nanos) each = static_cast<double>(1 + dice() % 50);
    profile costs = chain_of(nanos);
    for (channel_traffic& channel : costs.channels) {
      channel.from = static_cast<std::uint32_t>(dice() % channel.to);
      channel.bytes = static_cast<double>(dice() % 20);
    }
    const hardware machine = machine_of(threads);
    double best = 1e9;
    for (std::uint32_t code = 0; code < placements; ++code) {
      assignment tried{std::vector<thread_seat>(threads)};
      for (std::uint32_t rest = code; tried.thread_of.size() < nanos.size(); rest /= threads) {
        tried.thread_of.push_back(rest % threads);
      }
      best = std::min(best, predict(costs, tried, machine, {}).nanos);
    }
    const assignment found = search_placement(
        costs, machine, {}, {.home_of = std::vector<std::string>(7), .effort = 200'000});
    EXPECT_LE(predict(costs, found, machine, {}).nanos, 1.03 * best) << round;
  }
}

TEST(search, uses_another_host_only_if_the_link_is_cheap_and_leaves_the_ends_at_home) {
  const auto hosts_for = [](double bytes, const std::string& last_home) {
    const assignment found =
        search_placement(chain_of({50, 100, 50}, bytes), machine_of(1, {"", "far"}), {},
                         {.home_of = {"", "", last_home}, .effort = 20'000});
    std::vector<std::string> hosts;
    for (const std::uint32_t thread : found.thread_of) hosts.push_back(found.threads[thread].node);
    return hosts;
  };
  EXPECT_EQ(hosts_for(1, ""), (std::vector<std::string>{"", "far", ""}));
  EXPECT_EQ(hosts_for(100, ""), (std::vector<std::string>{"", "", ""}));
  EXPECT_EQ(hosts_for(100, "far").back(), "far");
}

TEST(search, divides_a_stage_that_would_hold_up_the_rest) {
  profile costs = chain_of({1, 58, 1});
  costs.actors[1].is_divisible = true;
  costs.counts = {{"a1", false, 1}};
  EXPECT_EQ(promising_counts(costs, 4).at(0), (std::vector<instance_count>{{"a1", false, 4}}));
  EXPECT_TRUE(promising_counts(costs, 1).empty());
}

/// Each call takes a set share of the budget, and a run takes as long as `seconds` says.
class scripted_runner final : public sample_runner {
 public:
  std::optional<profile> take_profile(const std::optional<layout>& tried) override {
    profile costs = profiled;
    if (tried) costs.batch_rows = tried->batch_rows;
    return spend() ? std::optional(costs) : std::nullopt;
  }

  std::optional<benchmark_result> measure(const std::optional<layout>& tried) override {
    if (!spend()) return std::nullopt;
    return benchmark_result{
        .events = 1'000, .seconds = tried ? seconds(*tried) : 1, .output_hash = tried ? hash : "a"};
  }

  double time_used() const override { return used_; }

  profile profiled = chain_of({10, 20, 30});
  std::function<double(const layout&)> seconds = [](const layout&) { return 0.5; };
  std::string hash = "a";
  double step = 0.001;

 private:
  bool spend() { return (used_ += step) < 1; }

  double used_ = 0;
};

tuning_request two_cores() { return {.target = machine_of(2), .effort = 5'000}; }

TEST(tuning, follows_the_measurements_where_the_model_is_blind) {
  scripted_runner samples;
  samples.seconds = [](const layout& tried) {
    return tried.batch_rows == 2048 ? 0.5 : tried.batch_rows == 4096 ? 0.6 : 0.7;
  };
  const tuning_outcome found = tune(samples, two_cores());
  const layout& chosen = found.candidates[found.winner].tried.value();
  EXPECT_EQ(chosen.batch_rows, 2048U);
  EXPECT_EQ(chosen.threads.size(), 2U);
}

TEST(tuning, keeps_what_was_given_unless_another_is_measured_faster_whenever_time_ends) {
  for (const double step : {0.001, 0.05, 0.09, 0.15, 0.2, 0.3, 0.4, 0.6}) {
    scripted_runner samples;
    samples.seconds = [](const layout&) { return 1.01; };
    samples.step = step;
    EXPECT_EQ(tune(samples, two_cores()).winner, 0U) << step;
  }
}

TEST(tuning, fails_if_a_placement_changes_the_output_and_survives_one_that_fails) {
  scripted_runner changing;
  changing.hash = "b";
  EXPECT_THROW(tune(changing, two_cores()), run_error);

  scripted_runner failing;
  failing.seconds = [](const layout&) -> double { throw run_error("over the limit"); };
  const tuning_outcome found = tune(failing, two_cores());
  EXPECT_EQ(found.winner, 0U);
  EXPECT_FALSE(found.warnings.empty());
}

TEST(tuning, goes_by_the_model_for_a_machine_that_is_not_at_hand) {
  scripted_runner samples;
  samples.seconds = [](const layout&) { return 3.0; };
  tuning_request request = two_cores();
  request.stand_in = machine_of(1);
  const tuning_outcome found = tune(samples, request);
  EXPECT_DOUBLE_EQ(found.candidates[found.winner].predicted.nanos, 30);
  EXPECT_DOUBLE_EQ(found.candidates[found.winner].expected_here, 60);
}

TEST(tuning, gives_hosts_to_the_instances_of_a_source_unless_the_topology_has) {
  scripted_runner samples;
  profile& costs = samples.profiled;
  costs.actors = {{"in.0", 0, 10, false, false, true, "in.0"},
                  {"q.group", 1, 40, false, false, false, "in.0"},
                  {"in.1", 2, 10, false, false, true, "in.1"},
                  {"q.group2", 3, 40, false, false, false, "in.1"},
                  {"out", 4, 0, false, false, true}};
  costs.channels = {{0, 1, 0, 50}, {2, 3, 0, 50}, {1, 4, 0, 0}, {3, 4, 0, 0}};
  const tuning_request request{
      .target = machine_of(1, {"", "far"}), .stand_in = machine_of(1), .effort = 5'000};
  const auto hosts_chosen = [&](const assignment& given) {
    costs.placed = given;
    const tuning_outcome found = tune(samples, request);
    const assignment& placed = found.candidates[found.winner].placed;
    std::vector<std::string> hosts;
    for (const std::uint32_t thread : placed.thread_of)
      hosts.push_back(placed.threads[thread].node);
    return hosts;
  };
  EXPECT_EQ(hosts_chosen({{{}}, {0, 0, 0, 0, 0}}),
            (std::vector<std::string>{"", "", "far", "far", ""}));
  EXPECT_EQ(hosts_chosen({{{}, {"far"}}, {1, 0, 0, 0, 0}}),
            (std::vector<std::string>{"far", "far", "", "", ""}));
}

}  // namespace
}  // namespace cep::test
