#include "apps/tuning/instruments.hpp"

#include <algorithm>
#include <utility>

#include "apps/tuning/forwarding_stage.hpp"
#include "apps/tuning/statistics.hpp"

namespace cep {
namespace {

struct log_keeper {
  progress_log& log;
  std::function<std::int64_t()> clock;

  void add(std::size_t rows) const {
    log.push_back({(log.empty() ? 0 : log.back().rows) + rows, clock()});
  }
};

class logged_stage final : public forwarding_stage<stage> {
 public:
  logged_stage(std::unique_ptr<stage> wrapped, log_keeper keeper)
      : forwarding_stage(std::move(wrapped)), keeper_(std::move(keeper)) {}

  void on_batch(std::size_t input, const batch& rows, emitter& out) override {
    inner().on_batch(input, rows, out);
    keeper_.add(rows.size());
  }

 private:
  log_keeper keeper_;
};

class logged_interleaved_stage final : public forwarding_stage<interleaved_stage> {
 public:
  logged_interleaved_stage(std::unique_ptr<interleaved_stage> wrapped, log_keeper keeper)
      : forwarding_stage(std::move(wrapped)), keeper_(std::move(keeper)) {}

  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& out) override {
    inner().on_batches(inputs, runs, out);
    std::size_t rows = 0;
    for (const batch& each : inputs) rows += each.size();
    keeper_.add(rows);
  }

 private:
  log_keeper keeper_;
};

std::unique_ptr<stage> logged(std::unique_ptr<stage> made, log_keeper keeper) {
  if (dynamic_cast<interleaved_stage*>(made.get()) == nullptr) {
    return std::make_unique<logged_stage>(std::move(made), std::move(keeper));
  }
  return std::make_unique<logged_interleaved_stage>(
      std::unique_ptr<interleaved_stage>(static_cast<interleaved_stage*>(made.release())),
      std::move(keeper));
}

void fit(graph_stage& target, const instruments& fitted) {
  const bool is_source = target.inputs.empty();
  if (is_source ? !fitted.throttle_for
                : fitted.logs == nullptr || target.plan.spread == distribution::any) {
    return;
  }
  target.plan.make = [make = target.plan.make, fitted, is_source](const stage_context& context) {
    if (!is_source) return logged(make(context), {(*fitted.logs)[context.name], fitted.clock});
    auto control = fitted.throttle_for(context);
    return control ? behind_throttle(make(context), std::move(control)) : make(context);
  };
}

}  // namespace

wiring instrumented(const wiring& actors, const instruments& fitted) {
  const graph& plain = actors.stages();
  graph made;
  for (graph_stage each : plain.stages()) {
    fit(each, fitted);
    made.add(std::move(each));
  }
  for (const std::string& name : plain.stream_names()) {
    made.name_stream(name, *plain.find_stream(name));
  }
  return wiring(std::move(made));
}

latency_figures latency_of(const std::vector<watched_actor>& actors,
                           const std::vector<std::int64_t>& due) {
  constexpr double unseen = -1;
  std::vector<double> waits(due.size(), unseen);
  for (const watched_actor& actor : actors) {
    auto reached = actor.measured->begin();
    for (const progress_mark& wanted : *actor.profiled) {
      while (reached != actor.measured->end() && reached->rows < wanted.rows) ++reached;
      if (reached == actor.measured->end()) break;
      const auto step = static_cast<std::size_t>(wanted.moment);
      if (wanted.moment < 0 || step >= due.size()) continue;
      waits[step] = std::max({waits[step], 0.0, static_cast<double>(reached->moment - due[step])});
    }
  }
  std::erase(waits, unseen);
  if (waits.empty()) return {};
  std::sort(waits.begin(), waits.end());
  return {waits.size(), percentile(waits, 0.5), percentile(waits, 0.99), waits.back()};
}

}  // namespace cep
