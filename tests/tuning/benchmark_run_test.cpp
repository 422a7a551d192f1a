// Benchmark runs of real topologies, with a stage whose time and memory are known.
#include "apps/tuning/benchmark_run.hpp"

#include <chrono>
#include <thread>

#include <gtest/gtest.h>

#include "actors/connectors/builtin_types.hpp"
#include "apps/tuning/benchmark_topology.hpp"
#include "apps/tuning/hash_sink.hpp"
#include "libcep/topology/load.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

using namespace std::chrono_literals;

constexpr auto stall_length = 300ms;
constexpr std::size_t hoarded_bytes = 200'000'000;

/// At its first rows, it sleeps or fills memory.
class troublesome_stage final : public stage {
 public:
  explicit troublesome_stage(bool hoards) : hoards_(hoards) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    if (std::exchange(is_first_, false)) {
      hoards_ ? static_cast<void>(hoard_.assign(hoarded_bytes, 'x'))
              : std::this_thread::sleep_for(stall_length);
    }
    out.emit(0, rows);
  }

 private:
  bool hoards_;
  bool is_first_ = true;
  std::string hoard_;
};

registry types_with_trouble() {
  registry types = builtin_types();
  types.add_sink(hash_sink_type());
  for (const bool hoards : {false, true}) {
    types.add_stage(
        {.name = hoards ? "hoard" : "stall", .plan = [hoards](const stage_setup& setup) {
           return stage_plan{.outputs = {{"rows", setup.inputs[0].columns}},
                             .make = [hoards](const stage_context&) {
                               return std::make_unique<troublesome_stage>(hoards);
                             }};
         }});
  }
  return types;
}

class benchmark_runs : public testing::Test {
 protected:
  /// `middle` reads `rows_in` and is called `middle`. Every third record has two lines.
  topology topology_with(const std::string& middle, int rows) const {
    std::string text = "t,note\n";
    for (int i = 0; i < rows; ++i)
      text += std::to_string(i) + (i % 3 == 0 ? ",\"a\nb\"\n" : ",c\n");
    folder_.write("in.csv", text);
    const std::string ends = R"(
      sources.rows_in = {type = "file", path = "in.csv", time = "t:ms"}
      sinks.out = {type = "file", path = "out.csv", input = "middle"}
    )";
    return for_benchmarks(load_topology(folder_.write("t.toml", ends + middle)), types_, {});
  }

  benchmark_result measure(const topology& written, const benchmark_plan& plan = {}) const {
    return runner_.measure(written, plan, go_on_).value();
  }

  scratch_folder folder_;
  registry types_ = types_with_trouble();
  benchmark_runner runner_{types_, {.cores = 2}};
  child_watcher go_on_ = [](double) { return true; };
  std::string stall_ = R"(stages.middle = {type = "stall", input = "rows_in"})";
  std::string copy_ = R"(queries.middle.sql = "SELECT * FROM rows_in WHERE t % 10 = 0")";
};

TEST_F(benchmark_runs, have_their_own_memory_and_name_the_slow_actor) {
  const auto greedy =
      measure(topology_with(R"(stages.middle = {type = "hoard", input = "rows_in"})", 9));
  const auto slow = measure(topology_with(stall_, 9));
  EXPECT_GT(greedy.peak_bytes, slow.peak_bytes + hoarded_bytes * 3 / 4);
  EXPECT_EQ(slow.events, 9U);
  EXPECT_GE(slow.seconds, 0.3);
  EXPECT_EQ(slow.bottleneck, "middle");
  EXPECT_EQ(slow.output_hash, greedy.output_hash);
}

TEST_F(benchmark_runs, time_rows_from_when_they_were_due_and_not_from_when_they_were_taken) {
  // Row n is due at n + 1 ms, and none is handled before 301 ms, so the median waits 250 ms.
  const benchmark_result found = measure(topology_with(stall_, 101), {.rate = 1'000});
  EXPECT_GE(found.row_latency.median, 250e6);
  EXPECT_GE(found.row_latency.most, 300e6);
}

TEST_F(benchmark_runs, are_paced_by_whole_records_and_give_the_same_output) {
  const topology written = topology_with(copy_, 200);
  const benchmark_result paced = measure(written, {.rate = 1'000});
  EXPECT_EQ(paced.events, 200U);
  EXPECT_GE(paced.seconds, 0.2);
  EXPECT_EQ(paced.row_latency.samples, 200U);
  EXPECT_EQ(paced.result_latency.samples, 20U);
  EXPECT_EQ(paced.output_hash, measure(written).output_hash);
}

TEST_F(benchmark_runs, do_not_time_the_start_of_a_long_input) {
  topology written = topology_with(copy_, 150'000);
  apply_override(written, "engine.batch_rows=512");
  const benchmark_result paced = measure(written, {.rate = 1'000, .length = 100ms});
  EXPECT_GT(paced.events, paced.row_latency.samples + 20'000);
  EXPECT_LT(paced.events, 75'000U);
  EXPECT_LE(paced.row_latency.samples, 100U);
}

TEST_F(benchmark_runs, cut_a_sample_at_the_same_record_whatever_the_batch_size) {
  topology written = topology_with(copy_, 5'000);
  apply_override(written, "engine.batch_rows=10");
  const auto first = runner_.take_profile(written, {.length = 1ns}, go_on_).value();
  ASSERT_GT(first.costs.events, 0U);
  ASSERT_LT(first.costs.events, 5'000U);
  apply_override(written, "engine.batch_rows=4096");
  const benchmark_result cut = measure(written, {first.sample});
  EXPECT_EQ(cut.events, first.costs.events);
  EXPECT_EQ(cut.output_hash,
            measure(topology_with(copy_, static_cast<int>(cut.events))).output_hash);
}

TEST_F(benchmark_runs, end_when_the_watcher_says_so) {
  int asked = 0;
  EXPECT_FALSE(runner_.measure(topology_with(copy_, 1'000), {.rate = 1},
                               [&](double) { return ++asked < 3; }));
}

}  // namespace
}  // namespace cep::test
