#include "libcep/operators/source/source_stages.hpp"

#include <chrono>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/source_framer.hpp"
#include "libcep/operators/source/added_columns.hpp"
#include "libcep/operators/source/parse_stage.hpp"
#include "libcep/operators/source/text_settings.hpp"

namespace cep {
namespace {

/// How often time moves on in a silent feed that is timed by arrival.
constexpr duration arrival_tick = std::chrono::milliseconds(100);
/// A parse stage's output ends with each row's raw bytes and its control record.
constexpr std::ptrdiff_t columns_after_values = 2;

class stamp_stage final : public stage {
 public:
  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    std::vector<column> columns = rows.columns();
    columns.emplace(columns.end() - columns_after_values, data_type::timestamp, rows.order().times);
    out.emit(0, rows.with_columns(std::move(columns)));
  }
};

/// Follows the parsing of stamped chunks, and adds their time as the last column of values.
stage_plan plan_stamping(schema parsed, const std::string& column_name) {
  parsed.insert(parsed.end() - columns_after_values, {column_name, data_type::timestamp});
  return {.outputs = {{"rows", std::move(parsed), tie_source::inherited}},
          .make = [](const stage_context&) { return std::make_unique<stamp_stage>(); },
          .reads =
              [](std::size_t, const std::vector<column_mask>& wanted) {
                column_mask read = wanted[0];
                if (!read.empty()) read.erase(read.end() - columns_after_values - 1);
                return read;
              },
          .description = "add the time of arrival as " + printable(column_name),
          .cost = 1,
          .identity = {stage_role::stateless}};
}

/// As time_rules_of, with the time of arrival as one more column if it is asked for.
time_rules time_rules_with_arrival(stage_setup setup, read_options options,
                                   inferred_schema inferred) {
  settings& values = setup.values;
  if (!values.has("arrival_time")) return time_rules_of(setup, options, inferred);
  const std::string name = values.get<std::string>("arrival_time");
  if (name.empty() || find_column(inferred.columns, name)) {
    throw user_error("'arrival_time' adds a column, and cannot name it " + in_quotes(name),
                     values.where("arrival_time"), "give a name that the feed does not use");
  }
  inferred.columns.push_back({name, data_type::timestamp});
  if (!values.has("time")) values.set("time", options.time_column = name);
  time_rules time = time_rules_of(setup, options, inferred);
  if (time.column == inferred.columns.size() - 1 && !values.has("idle_timeout")) {
    time.idle_step = arrival_tick;
  }
  return time;
}

inferred_schema with_metadata(inferred_schema inferred, const schema& metadata,
                              const settings& values) {
  for (const field& each : metadata) {
    if (find_column(inferred.columns, each.name)) {
      throw user_error(
          "'metadata' adds the column " + in_quotes(each.name) + ", which the rows have already",
          values.where("metadata"), "declare 'columns' without it");
    }
    inferred.columns.push_back(each);
  }
  return inferred;
}

/// What was inferred before a reload or a resume lacks the columns that have been declared since.
inferred_schema with_added_columns(inferred_schema inferred, const read_options& options) {
  if (!options.declares_all) return inferred;
  const std::string& format = inferred.layout.format;
  for (std::size_t i = inferred.columns.size(); i < options.declared.size(); ++i) {
    if (!takes_added_columns(format)) {
      throw user_error(
          in_quotes(options.file) + " is being read as " + format + ", so it cannot gain columns",
          options.declared_at, "give the source a new name");
    }
    inferred.columns.push_back(options.declared[i]);
  }
  return inferred;
}

}  // namespace

added_source add_source_stages(const stage_setup& setup, const source_parts& parts, graph& stages) {
  const std::string& input = parts.options->file;
  const inferred_schema inferred = with_added_columns(parts.inferred, *parts.options);
  time_rules time = time_rules_with_arrival(setup, *parts.options,
                                            with_metadata(inferred, parts.metadata, setup.values));
  if (parts.is_paced && !time.column) {
    throw user_error(in_quotes(setup.name) + " has no event time to be replayed by",
                     setup.values.where("speed"), "name its time column with 'time'");
  }
  if (parts.is_paced) time.is_guess = false;
  const bool shows_arrival = setup.values.has("arrival_time");
  const bool is_stamped = shows_arrival || time.max_ahead.has_value();

  stage_plan reader = parts.plan_reader({time.idle_step, is_stamped});
  reader.outputs = {{"chunks", chunk_schema()}};
  if (!parts.metadata.empty())
    reader.outputs[0].columns.push_back({"metadata", data_type::varchar});
  reader.description = "read " + printable(input) + " in chunks of whole records";
  reader.take_over = [is_stamped, own = std::move(reader.take_over)](
                         const stage_context& context, std::unique_ptr<stage> previous) {
    dynamic_cast<source_reader&>(*previous).set_stamped(is_stamped);
    return own ? own(context, std::move(previous)) : std::move(previous);
  };
  reader.identity.role = stage_role::reader;
  stream_id rows{stages.add({setup.name, {}, std::move(reader)})};

  // A file read at full speed is soon done, and is not slowed for the sake of a reload.
  const bool rows_wait =
      parts.is_paced || parts.has_partitions || (!parts.is_finite && time.delay > duration(0));
  rows = {stages.add({setup.name + ".parse",
                      {rows},
                      plan_parsing(inferred, parts.options, rows_wait, parts.metadata),
                      parser_count_of(setup)})};
  if (shows_arrival) {
    const auto& name = setup.values.get<std::string>("arrival_time");
    rows = {stages.add({setup.name + ".stamp", {rows}, plan_stamping(stages.columns(rows), name)})};
  }
  return {add_ordering(stages, {setup.name, input, rows, true, time, parts.is_finite,
                                parts.keep_rejected, binary_reader(*parts.options) != nullptr}),
          time};
}

}  // namespace cep
