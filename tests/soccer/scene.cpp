#include "tests/soccer/scene.hpp"

#include <algorithm>
#include <cmath>

#include <gtest/gtest.h>

#include "actors/connectors/file/file_sink.hpp"
#include "actors/connectors/file/file_source.hpp"
#include "apps/soccer/extension.hpp"
#include "apps/soccer/planning.hpp"
#include "libcep/data/batch_builder.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/topology/compile.hpp"
#include "libcep/topology/load.hpp"

namespace cep::soccer {
namespace {

/// By player, from 1 on.
constexpr std::array<std::int64_t, 32> leg_sensors = {13, 14, 61, 62, 47, 16, 63, 64, 49, 88, 65,
                                                      66, 19, 52, 67, 68, 53, 54, 69, 38, 23, 24,
                                                      71, 40, 57, 58, 73, 74, 59, 28, 75, 44};

schema sensor_schema() {
  schema columns;
  for (const std::string_view name : sample_column_names) columns.push_back({std::string(name)});
  columns[1] = sample_ts();
  return columns;
}

std::vector<batch> in_batches(std::vector<sensor_row> rows, std::size_t batch_rows) {
  std::stable_sort(rows.begin(), rows.end(), [](const sensor_row& left, const sensor_row& right) {
    return left[1] < right[1];
  });
  std::vector<batch> batches;
  batch_builder builder(sensor_schema());
  for (const sensor_row& row : rows) {
    std::size_t index = 0;
    for (const std::int64_t number : row) {
      column_builder& values = builder.column_at(index++);
      number == missing ? values.append_null() : values.append(number);
    }
    builder.end_row({from_nanos(floor_divide(row[1], 1000))});
    if (builder.size() == batch_rows || &row == &rows.back()) batches.push_back(builder.finish());
  }
  return batches;
}

class discard final : public stage {
  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {}
};

/// The soccer stages, a source that gives these batches, and a sink that writes nothing.
registry types_for(const std::vector<batch>& batches) {
  registry types;
  register_stages(types);
  source_type source = file_source_type();
  source.add = [&](const stage_setup& setup, graph& stages) {
    test::add_batches(stages, setup.name, sensor_schema(), batches);
  };
  types.add_source(source);
  stage_type sink = file_sink_type();
  sink.plan = [](const stage_setup&) {
    return stage_plan{.make = [](const stage_context&) { return std::make_unique<discard>(); }};
  };
  types.add_sink(sink);
  return types;
}

/// Collects what the sink `results` reads, and gives the columns of each stream.
std::vector<schema> collect_results(graph& stages) {
  std::vector<stream_id> inputs;
  for (const graph_stage& each : stages.stages()) {
    if (each.name == "results") inputs = each.inputs;
  }
  std::vector<schema> columns;
  columns.reserve(inputs.size());
  for (const stream_id input : inputs) columns.push_back(stages.columns(input));
  test::add_collector(stages, "collected", inputs);
  return columns;
}

std::string shown(const std::string& name, const value& item) {
  if (!name.starts_with("ts")) return is_null(item) ? "null" : format_value(item);
  const std::int64_t picos = std::get<std::int64_t>(item) - kick_off;
  return picos % picos_per_milli == 0 ? std::to_string(picos / picos_per_milli)
                                      : std::to_string(picos) + "ps";
}

}  // namespace

std::vector<record> results::of(const std::string& query, const conditions& wanted) const {
  std::vector<record> found;
  for (const test::collected_row& row : rows) {
    const schema& names = columns[row.input];
    const std::string kind = names[0].name == "query" ? std::get<std::string>(row.values[0]) : "";
    const auto holds = [&](const auto& condition) {
      const value& item = row.values.at(find_column(names, condition.first).value());
      return shown(condition.first, item) == condition.second;
    };
    if (kind != query || !std::all_of(wanted.begin(), wanted.end(), holds)) continue;
    record& next = found.emplace_back();
    for (std::size_t i = 0; i < names.size(); ++i) next.fields[names[i].name] = row.values[i];
  }
  return found;
}

std::string results::show(const std::string& query, const std::vector<std::string>& fields,
                          const conditions& wanted) const {
  std::string text;
  for (const record& each : of(query, wanted)) {
    if (!text.empty()) text += ';';
    for (const std::string& name : fields) {
      text += (text.empty() ? "" : " ") + shown(name, each.at(name));
    }
  }
  return text;
}

std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const user_error& error) {
    return error.what();
  }
  return "accepted";
}

void expect_within(const std::string& text, const std::vector<std::string>& parts) {
  for (const std::string& part : parts) {
    EXPECT_NE(text.find(part), std::string::npos) << part << " is not in " << text.substr(0, 2000);
  }
}

std::string match_text(const std::vector<std::array<std::string, 2>>& edits) {
  std::string text = test::read_file(test::source_path("config/soccer/match.toml"));
  for (const auto& [from, to] : edits) text.replace(text.find(from), from.size(), to);
  return text;
}

void scene::sample(std::int64_t sid, std::int64_t millis, sensor_point place, velocity speed,
                   double acceleration) {
  const double v = std::hypot(speed.x, speed.y, speed.z);
  const auto share = [&](double part) { return v == 0 ? 0 : std::llround(1e4 * part / v); };
  add({sid, ts_at(millis), place.x, place.y, place.z, std::llround(v * 1e6),
       std::llround(acceleration * 1e6), share(speed.x), share(speed.y), share(speed.z), 6000,
       -8000, 1});
}

void scene::samples(std::int64_t sid, every times, sensor_point place, velocity speed) {
  for (auto millis = times.from; millis < times.to; millis += times.step) {
    sample(sid, millis, place, speed);
  }
}

void scene::legs(std::int64_t player_id, every times, sensor_point place, double kmh) {
  const auto left = static_cast<std::size_t>(2 * (player_id - 1));
  samples(leg_sensors.at(left), times, place, {kmh / 3.6});
  samples(leg_sensors.at(left + 1), times, place, {kmh / 3.6});
}

void scene::kick(std::int64_t player_id, std::int64_t millis, sensor_point place) {
  legs(player_id, {millis, millis + 1}, place);
  sample(4, millis, place, {}, 300);
}

void scene::fly(every times, sensor_point place, velocity speed) {
  for (auto millis = times.from + times.step; millis < times.to; millis += times.step) {
    const auto moved = [&](double pace) {
      return std::llround(pace * static_cast<double>(millis - times.from));
    };
    sample(4, millis,
           {place.x + moved(speed.x), place.y + moved(speed.y), place.z + moved(speed.z)}, speed);
  }
}

void scene::halves(every first, every second) {
  edit_match("10753295594424116", std::to_string(ts_at(first.from)));
  edit_match("12557295594424116", std::to_string(ts_at(first.to)));
  edit_match("13086639146403495", std::to_string(ts_at(second.from)));
  edit_match("14879639146403495", std::to_string(ts_at(second.to)));
}

void scene::interruptions(const std::string& text) {
  folder_.write("interruptions-half1.csv", text);
  edit_match("# interruptions =", "interruptions =");
}

results scene::play_once(const test::simulation_options& options) const {
  const std::vector<batch> batches = in_batches(rows_, options.engine.batch_rows);
  const registry types = types_for(batches);
  topology written = load_topology(test::source_path("config/soccer/" + topology_));
  apply_override(written,
                 "defaults.soccer.match=" + folder_.write("match.toml", match_text(edits_)));
  for (const std::string& assignment : overrides_) apply_override(written, assignment);
  results played;
  const auto build = [&](std::size_t restores) {
    const std::array instances = {"16", "3", "1"};
    apply_override(written, std::string("stages.tracker.instances=") + instances[restores % 3]);
    graph stages = compile(written, types, {.warn = [](const diagnostic&) {}}).actors.stages();
    played.columns = collect_results(stages);
    return stages;
  };
  test::simulation_result run = test::simulate(build, options);
  for (const std::string& failure : run.outcome.failures) ADD_FAILURE() << failure;
  for (const owner_report& each : run.outcome.reports) {
    played.notes.insert(played.notes.end(), each.report.notes.begin(), each.report.notes.end());
  }
  played.rows = std::move(run.rows["collected"]);
  played.warnings = std::move(run.warnings);
  played.restores = run.restores;
  played.peak_buffer_bytes = run.peak_buffer_bytes;
  played.peak_state_bytes = run.peak_state_bytes;
  return played;
}

results scene::play() const {
  results whole = play_once();
  const std::size_t batch_rows = 1 + rows_.size() / 60;
  const results pieced = play_once({.seed = rows_.size(),
                                    .engine = {.batch_rows = batch_rows},
                                    .restore_chance = 0.15,
                                    .serialise = true});
  const auto differing =
      std::mismatch(whole.rows.begin(), whole.rows.end(), pieced.rows.begin(), pieced.rows.end());
  if (differing.first != whole.rows.end() && differing.second != pieced.rows.end()) {
    EXPECT_EQ(*differing.first, *differing.second) << "in batches of " << batch_rows;
  }
  EXPECT_EQ(whole.rows.size(), pieced.rows.size());
  EXPECT_EQ(whole.notes, pieced.notes);
  return whole;
}

}  // namespace cep::soccer
