// What each soccer stage costs, on half a minute of a simulated match. Items are the rows of the
// whole sensor feed, so that the stages' times for an item add up to the pipeline's.

#include <charconv>
#include <map>

#include <benchmark/benchmark.h>

#include "apps/soccer/planning.hpp"
#include "apps/soccer/simulator/simulator.hpp"
#include "libcep/data/batch_builder.hpp"

namespace cep::soccer {
namespace {

struct stream {
  schema columns;
  std::vector<batch> batches;
};

stream simulate_feed() {
  stream feed;
  for (const std::string_view name : sample_column_names)
    feed.columns.push_back({std::string(name)});
  feed.columns[1] = sample_ts();
  batch_builder rows(feed.columns);
  simulator::simulate({.minutes = 0.5}, [&](std::string_view lines) {
    for (const char* next = lines.begin(); next != lines.end();) {
      std::array<std::int64_t, sample_column_names.size()> values{};
      for (std::size_t i = 0; i < values.size(); ++i) {
        next = std::from_chars(next, lines.end(), values[i]).ptr + 1;
        rows.column_at(i).append(values[i]);
      }
      rows.end_row({from_nanos(values[1] / 1000)});
      if (rows.size() == engine_options().batch_rows) feed.batches.push_back(rows.finish());
    }
    return true;
  });
  return feed;
}

const stream& feed() {
  static const stream simulated = simulate_feed();
  return simulated;
}

/// Keeps the batches if it has somewhere to put them.
struct capture final : emitter {
  void emit(std::size_t output, batch rows) override {
    if (output < outputs.size() && !rows.empty())
      outputs[output].batches.push_back(std::move(rows));
  }
  std::size_t budget() const override { return SIZE_MAX; }

  std::vector<stream> outputs;
};

/// A stage with the shipped match file, and the batches that each of its instances is to get.
class stage_run {
 public:
  stage_run(const stage_type& type, const std::vector<stream>& inputs,
            const std::map<std::string, std::string>& values = {}, std::uint32_t instances = 1)
      : instances_(instances) {
    stage_setup setup{.values = settings(type.accepts)};
    if (!type.accepts.empty()) setup.values.set("match", std::string(CEP_MATCH_FILE));
    for (const auto& [name, text] : values) setup.values.set(name, text);
    for (const stream& input : inputs) setup.inputs.push_back({.columns = input.columns});
    plan_ = type.plan(setup);
    for (const output_plan& output : plan_.outputs) {
      context_.wanted.emplace_back(output.columns.size(), true);
    }
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      for (const batch& rows : inputs[input].batches) share_out(input, rows);
    }
    std::stable_sort(calls_.begin(), calls_.end(),
                     [](const call& left, const call& right) { return left.start < right.start; });
  }

  std::vector<column_mask>& wanted() { return context_.wanted; }

  std::vector<stream> outputs() const {
    capture out;
    for (const output_plan& output : plan_.outputs) out.outputs.push_back({output.columns, {}});
    run(out);
    return std::move(out.outputs);
  }

  void measure(benchmark::State& state) const {
    capture out;
    while (state.KeepRunning()) run(out);
    const std::size_t rows = feed().batches.size() * feed().batches[0].size();
    state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(rows));
  }

 private:
  struct call {
    timestamp start;
    std::uint32_t instance;
    std::size_t input;
    batch rows;
  };

  void share_out(std::size_t input, const batch& rows) {
    const timestamp start = rows.times()[rows.rows().front()];
    if (instances_ == 1) return calls_.push_back({start, 0, input, rows});
    const auto keys = partition_keys(rows, plan_.keys[input]);
    std::vector<buffer<row_index>> shares(instances_);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      shares[owner_of(keys[i], instances_)].push_back(rows.rows()[i]);
    }
    for (std::uint32_t i = 0; i < instances_; ++i) {
      if (!shares[i].empty()) calls_.push_back({start, i, input, rows.select(shares[i].share())});
    }
  }

  void run(emitter& out) const {
    std::vector<std::unique_ptr<stage>> stages(instances_);
    for (auto& each : stages) each = plan_.make(context_);
    for (const call& each : calls_) stages[each.instance]->on_batch(each.input, each.rows, out);
    for (auto& each : stages) each->on_end(feed().batches.back().times().back(), out);
  }

  std::uint32_t instances_;
  stage_plan plan_;
  stage_context context_;
  std::vector<call> calls_;
};

/// With the columns that the shipped pipeline reads: the sensor's for contact, and each leg's
/// sensor, place, player and speed.
stage_run enricher() {
  stage_run made(enricher_type(), {feed()});
  constexpr std::size_t width = sample_column_names.size();
  auto& wanted = made.wanted();
  for (column_mask& mask : wanted)
    std::fill(mask.begin() + std::ptrdiff_t{width}, mask.end(), false);
  wanted[0].clear();
  for (std::size_t i = 0; i < width; ++i) {
    const std::string_view name = sample_column_names[i];
    wanted[1][i] = name == "sid" || name == "x" || name == "y";
  }
  wanted[1][width] = true;
  wanted[1].back() = true;
  return made;
}

stream legs() { return enricher().outputs()[1]; }
stage_run ball_contact() { return {ball_contact_type(), {enricher().outputs()[2]}}; }

void soccer_enricher(benchmark::State& state) { enricher().measure(state); }

void soccer_tracker(benchmark::State& state) {
  stage_run(tracker_type(), {legs()}, {}, static_cast<std::uint32_t>(state.range())).measure(state);
}

void soccer_running_totals(benchmark::State& state) {
  stage_run(running_totals_type(), {stage_run(tracker_type(), {legs()}).outputs()[1]})
      .measure(state);
}

void soccer_ball_contact(benchmark::State& state) { ball_contact().measure(state); }

void soccer_possession(benchmark::State& state) {
  stage_run(possession_type(), {ball_contact().outputs()[2]}).measure(state);
}

/// The stream in short batches, so that two streams' batches sort nearly as their rows do.
stream in_pieces(const stream& whole, std::size_t rows_each) {
  stream pieces{whole.columns, {}};
  for (const batch& rows : whole.batches) {
    for (std::size_t first = 0; first < rows.size(); first += rows_each) {
      pieces.batches.push_back(rows.slice(first, std::min(rows_each, rows.size() - first)));
    }
  }
  return pieces;
}

void soccer_shots(benchmark::State& state) {
  const std::vector<stream> contact = ball_contact().outputs();
  stage_run(shots_type(), {in_pieces(contact[0], 1), in_pieces(contact[1], 128)}).measure(state);
}

void soccer_heat_map(benchmark::State& state, const char* grid, const char* mode) {
  stage_run(heat_map_type(), {legs()}, {{"grid", grid}, {"mode", mode}}).measure(state);
}

BENCHMARK(soccer_enricher);
BENCHMARK(soccer_tracker)->Arg(1)->Arg(16);
BENCHMARK(soccer_running_totals);
BENCHMARK(soccer_ball_contact);
BENCHMARK(soccer_possession);
BENCHMARK(soccer_shots);
BENCHMARK_CAPTURE(soccer_heat_map, 8x13, "8x13", "changes");
BENCHMARK_CAPTURE(soccer_heat_map, 64x100, "64x100", "changes");
BENCHMARK_CAPTURE(soccer_heat_map, 64x100_full, "64x100", "full");

}  // namespace
}  // namespace cep::soccer
