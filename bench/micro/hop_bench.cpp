// The cost of passing a batch from one actor to the next, on one thread and between two.

#include <benchmark/benchmark.h>

#include "actors/coordinator/run.hpp"
#include "libcep/data/batch_builder.hpp"

namespace cep {
namespace {

constexpr std::size_t batches = 20'000;
constexpr std::size_t hops = 8;
const schema numbers = {{"n"}};

/// Emits one batch again and again if it has no input, and otherwise passes its input on.
class relay final : public stage {
 public:
  explicit relay(std::size_t to_emit) : left_(to_emit) {
    batch_builder builder(numbers);
    for (std::int64_t i = 0; i < 1024; ++i) builder.add_row({}, i);
    rows_ = builder.finish();
  }

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    out.emit(0, rows);
  }
  pending_work pending() const override {
    return left_ > 0 ? pending_work::ready : pending_work::none;
  }
  void resume(emitter& out) override {
    out.emit(0, rows_);
    --left_;
  }

 private:
  std::size_t left_;
  batch rows_;
};

void actor_hop(benchmark::State& state) {
  const auto threads = static_cast<std::size_t>(state.range(0));
  placement places(threads,
                   {"bench", {}, state.range(1) != 0 ? wait_mode::spin : wait_mode::sleep});
  graph stages;
  std::vector<stream_id> inputs;
  for (std::size_t i = 0; i <= hops; ++i) {
    const auto make = [i](const stage_context&) {
      return std::make_unique<relay>(i == 0 ? batches : 0);
    };
    inputs = {{stages.add({std::to_string(i), inputs, {{{"rows", numbers}}, make}})}};
    places[i % threads].actors.push_back(static_cast<actor_id>(i));
  }
  for ([[maybe_unused]] const auto round : state) run(wiring(stages), places, {}).wait();
  state.counters["time_per_hop"] = benchmark::Counter(
      batches * hops, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert);
}

BENCHMARK(actor_hop)
    ->ArgNames({"threads", "spin"})
    ->Args({1, 0})
    ->Args({2, 0})
    ->Args({2, 1})
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();

}  // namespace
}  // namespace cep
