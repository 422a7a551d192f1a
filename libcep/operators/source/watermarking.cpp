#include "libcep/operators/source/watermarking.hpp"

#include <functional>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/source/late_filter.hpp"
#include "libcep/operators/source/row_completer.hpp"
#include "libcep/operators/source/watermarker.hpp"
#include "libcep/operators/source/watermarker_state.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

std::string describe(const time_rules& time, const schema& columns) {
  if (!time.column) return "number the rows, which have no event time";
  const std::string by = "order by " + printable(columns[*time.column].name);
  if (time.delay == delay_all) return by + ", the whole input";
  return by + ", with a delay of " + to_string(time.delay);
}

/// The description, which stands in for a logic of 0, leaves out the guards.
std::uint64_t ordering_logic(const time_rules& time, const schema& columns) {
  if (!time.column || (!time.max_jump && !time.max_ahead)) return 0;
  return stable_hash(describe(time, columns), time.max_jump, time.max_ahead);
}

stage_plan plan_ordering(const ordering_setup& setup, schema columns) {
  const std::size_t width = columns.size();
  const std::size_t given = width - (setup.is_parsed_text ? 2 : 0) - (setup.may_merge ? 1 : 0);
  columns.resize(given);
  for (std::size_t i = 0; i < setup.names.size(); ++i) columns[i].name = setup.names[i];
  for (std::size_t i = 0; setup.completion && i < setup.completion->added.size(); ++i)
    columns.push_back(setup.completion->added[i].described);
  for (field& each : columns) each.time.reset();
  schema timed = columns;
  if (setup.time.column) timed[*setup.time.column].time = time_attribute{setup.time.unit};

  const auto reads = [setup, width, given, values = columns.size()](
                         std::size_t /*input*/, const std::vector<column_mask>& wanted) {
    column_mask read = values_read(setup.time, values, wanted);
    if (setup.completion) setup.completion->mark_inputs(read);
    read.resize(given);
    read.resize(width, true);
    if (setup.may_merge) read.back() = judges_lateness(setup.time, wanted);
    return read;
  };
  stage_plan plan{.outputs = {{"rows", timed, tie_source::own},
                              {"arrivals", timed, tie_source::own},
                              {"late", columns, tie_source::own},
                              {"rejected", rejected_schema(), tie_source::own}},
                  .make =
                      [setup, columns](const stage_context& context) {
                        return make_watermarker(setup, columns, context);
                      },
                  .reads = reads,
                  .description = describe(setup.time, columns),
                  .cost = setup.time.delay == duration(0) ? 2.0 : 10.0,
                  .definition = "order of a source",
                  .identity = {stage_role::watermarker, ordering_logic(setup.time, columns)}};
  // Rows that wait would keep all their text alive.
  if (setup.time.delay == duration(0)) {
    plan.reads_eagerly = [reads, setup, given](std::size_t input,
                                               const std::vector<column_mask>& eager) {
      column_mask read = reads(input, eager);
      if (setup.completion) {
        column_mask used(given);
        used.resize(given + setup.completion->added.size(), true);
        setup.completion->mark_inputs(used);
        for (std::size_t c = 0; c < given; ++c) read[c] = read[c] || used[c];
      }
      if (setup.time.column && *setup.time.column < given) read[*setup.time.column] = true;
      return read;
    };
  }
  return plan;
}

}  // namespace

schema rejected_schema() {
  return {{"file", data_type::varchar},
          {"line", data_type::bigint},
          {"reason", data_type::varchar},
          {"raw", data_type::varchar}};
}

source_streams add_ordering(graph& stages, const ordering_setup& setup) {
  const stage_id id = stages.add(
      {setup.name + ".order", {setup.input}, plan_ordering(setup, stages.columns(setup.input))});
  const bool timed = setup.time.column.has_value();
  return {
      {{id, sorted_rows}, timed, setup.finite, stream_id{id, timed ? arrived_rows : sorted_rows}},
      {{id, late_rows}, false, setup.finite},
      {{id, rejected_rows}, false, setup.finite},
      setup.time.keeps_late ? setup.time.column : std::nullopt};
}

void name_source_streams(graph& stages, const std::string& name, const source_streams& streams) {
  named_stream rows = streams.rows;
  if (streams.kept_time_column) {
    stages.name_stream(with_late_rows(name), {rows.id, false, rows.finite});
    stage_plan on_time = plan_late_filter(
        stages.columns(rows.id),
        {*streams.kept_time_column, std::identity(), "and only a window can keep it"});
    on_time.description = "drop the late rows for what is no window";
    rows.id = {stages.add({name + ".on_time", {rows.id}, std::move(on_time), 1, true})};
  }
  stages.name_stream(name, rows);
  stages.name_stream(name + ".late", streams.late);
  stages.name_stream(name + ".rejected", streams.rejected);
}

}  // namespace cep
