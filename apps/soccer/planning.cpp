#include "apps/soccer/planning.hpp"

#include <algorithm>

#include <cep/document.hpp>

namespace cep::soccer {
namespace {

constexpr std::int64_t max_rate_hz = 50;

}  // namespace

setting_spec match_setting() {
  return {.name = "match",
          .type = setting_type::path,
          .description = "The match file: pitch, halves, roster and thresholds.",
          .required = true};
}

setting_spec rate_setting() {
  return {.name = "rate_hz",
          .type = setting_type::integer,
          .description = "Results for each second of the match, from 1 to 50.",
          .fallback = std::int64_t{1}};
}

std::shared_ptr<const match> match_of(const stage_setup& setup) {
  return std::make_shared<const match>(
      read_match(setup.values.get<std::string>("match"), setup.values.where("match")));
}

std::int64_t rate_of(const stage_setup& setup) {
  const auto rate_hz = setup.values.get<std::int64_t>("rate_hz");
  if (rate_hz < 1 || rate_hz > max_rate_hz) {
    throw user_error("'rate_hz' has to be from 1 to " + std::to_string(max_rate_hz),
                     setup.values.where("rate_hz"));
  }
  return rate_hz;
}

std::string players_and_halves(const match& game) {
  std::string text = "players";
  for (const player& each : game.players) text += " " + std::to_string(each.id);
  text += ", halves from";
  for (const half& each : game.halves) text += " " + std::to_string(each.start_ts);
  return text;
}

void require_inputs(const stage_setup& setup, std::size_t count, const std::string& expected) {
  if (setup.inputs.size() != count) {
    throw user_error("stage " + in_quotes(setup.name) + " takes " + expected,
                     setup.inputs.empty() ? setup.values.where() : setup.inputs.back().where);
  }
}

const stage_input& sensor_input(const stage_setup& setup) {
  require_inputs(setup, 1, "one input, of sensor rows");
  const stage_input& input = setup.inputs[0];
  if (!input.timed || input.columns[input.require("ts", data_type::bigint)] != sample_ts()) {
    throw user_error(
        "the event time of " + in_quotes(input.name) + " has to be its column 'ts', in picoseconds",
        input.where, "give the source time = \"ts:ps\"");
  }
  return input;
}

field sample_ts() { return {"ts", data_type::bigint, time_attribute{time_unit::ps}}; }

field tick_ts() {
  return {"ts", data_type::bigint, time_attribute{time_unit::ps, std::chrono::seconds(1)}};
}

void add_tick_outputs(stage_plan& plan, const output_plan& ticks, std::int64_t rate_hz) {
  plan.outputs.push_back(ticks);
  if (rate_hz == 1) plan.outputs.push_back({"seconds", ticks.columns, ticks.ties});
}

void emit_ticks(const batch& rows, std::size_t first, std::size_t outputs, emitter& out) {
  for (std::size_t output = first; output < outputs; ++output) out.emit(output, rows);
}

column_mask mask_of(std::span<const std::size_t> columns) {
  column_mask mask;
  for (const std::size_t index : columns) {
    mask.resize(std::max(mask.size(), index + 1));
    mask[index] = true;
  }
  return mask;
}

batch without_nulls(const batch& rows, std::span<const std::size_t> columns) {
  batch kept = rows;
  for (const std::size_t index : columns) {
    const column& values = rows.column_at(index);
    if (!values.may_have_nulls()) continue;
    buffer<row_index> complete;
    for (const row_index row : kept.rows()) {
      if (!values.is_null(row)) complete.push_back(row);
    }
    kept = kept.select(complete.share());
  }
  return kept;
}

}  // namespace cep::soccer
