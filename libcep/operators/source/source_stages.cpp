#include "libcep/operators/source/source_stages.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/columnar/columnar_format.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/source_framer.hpp"
#include "libcep/operators/source/added_columns.hpp"
#include "libcep/operators/source/computed_columns.hpp"
#include "libcep/operators/source/instances/instance_stages.hpp"
#include "libcep/operators/source/instances/source_instances.hpp"
#include "libcep/operators/source/metadata.hpp"
#include "libcep/operators/source/parse_stage.hpp"
#include "libcep/operators/source/text_settings.hpp"
#include "libcep/operators/source/time_probe.hpp"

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

/// Adds those of the transport's metadata, and the time of arrival.
void add_given_columns(const settings& values, schema& columns) {
  for (const metadata_request& each : metadata_requests(values)) {
    if (each.is_place()) continue;
    if (find_column(columns, each.shown())) {
      throw user_error(
          "'metadata' adds the column " + in_quotes(each.shown()) + ", which the rows have already",
          values.where("metadata"),
          "declare 'columns' without it, or write \"" + each.key + " AS another_name\"");
    }
    columns.push_back({each.shown(), metadata_type(each.key)});
  }
  if (!values.has("arrival_time")) return;
  const auto& name = values.get<std::string>("arrival_time");
  if (name.empty() || find_column(columns, name)) {
    throw user_error("'arrival_time' adds a column, and cannot name it " + in_quotes(name),
                     values.where("arrival_time"), "give a name that the feed does not use");
  }
  columns.push_back({name, data_type::timestamp});
}

/// What becomes of a source's rows once they are parsed.
struct row_rules {
  completion_rules completion;
  time_rules time;
  /// Of the columns that they come with.
  std::vector<std::string> names;
};

row_rules row_rules_of(stage_setup setup, const source_parts& parts, inferred_schema all) {
  settings& values = setup.values;
  read_options options = *parts.options;
  row_rules rules{{.options = parts.options,
                   .from_records = all.columns.size(),
                   .year_bound = options.year ? start_of_time : parts.written_at}};
  add_given_columns(values, all.columns);
  rules.names = column_names(all.columns);
  rules.completion.given = all.columns.size();
  const bool shows_arrival = values.has("arrival_time");
  if (shows_arrival && !values.has("time"))
    values.set("time", options.time_column = rules.names.back());
  rules.completion.added = bind_added_columns(setup, options, all.columns);
  rules.time = time_rules_of(setup, options, all);
  if (shows_arrival && rules.time.column == rules.completion.given - 1 &&
      !values.has("idle_timeout")) {
    rules.time.idle_step = arrival_tick;
  }
  return rules;
}

bool may_lack_years(const completion_rules& rules) {
  return rules.options->reads_log_times ||
         std::ranges::count(rules.added, added_column::origin::time_in_text, &added_column::from) >
             0;
}

stage_plan plan_reading(stage_plan reader, const source_parts& parts, const reader_timing& timing) {
  reader.outputs = {{"chunks", chunk_schema()}};
  if (!parts.metadata.empty())
    reader.outputs[0].columns.push_back({"metadata", data_type::varchar});
  for (const field& each : column_markers(parts.inferred))
    reader.outputs[0].columns.push_back(each);
  if (parts.may_merge) reader.outputs[0].columns.push_back(merge_marker());
  reader.description = "read " + printable(parts.options->file) + " in chunks of whole records";
  reader.take_over = [is_stamped = timing.is_stamped, own = std::move(reader.take_over)](
                         const stage_context& context, std::unique_ptr<stage> previous) {
    dynamic_cast<source_reader&>(*previous).set_stamped(is_stamped);
    return own ? own(context, std::move(previous)) : std::move(previous);
  };
  reader.identity.role = stage_role::reader;
  return reader;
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

/// Adds each instance's stages and their merge. `source` is left with what remains to be done.
void add_instances(const source_parts& parts, reader_timing timing, const graph_stage& parser,
                   ordering_setup& source, graph& stages) {
  const time_rules& time = source.time;
  if (parts.has_partitions) {
    timing.idle_step = instance_beat(time.idle_step);
    timing.is_merged_by_arrival = true;
  }
  const bool may_divert = time.column && !time.max_jump && !time.keeps_late && !parts.is_paced;
  std::vector<stream_id> sequenced;
  for (std::uint32_t i = 0; i < parts.plan_instances.size(); ++i) {
    const std::string name = instance_name(source.name, i);
    const auto add = [&](graph_stage added) {
      added.plan.cost /= static_cast<double>(parts.plan_instances.size());
      return stream_id{stages.add(std::move(added))};
    };
    const stream_id chunks =
        add({name, {}, plan_reading(parts.plan_instances[i](timing), parts, timing)});
    const stream_id rows = add({name + ".parse", {chunks}, parser.plan, parser.instances});
    const schema& parsed = stages.columns(rows);
    sequenced.push_back(
        add({name + ".sequence",
             {rows},
             parts.has_partitions ? plan_partition_sequencer(i, source, parsed)
                                  : plan_file_sequencer(i, source, parsed, may_divert)}));
  }
  source.input = {stages.add({source.name + ".merge", sequenced,
                              plan_instance_merge(stages.columns(sequenced[0]), parts.may_merge)})};
  source.completion = nullptr;
}

}  // namespace

added_source add_source_stages(const stage_setup& setup, const source_parts& parts, graph& stages) {
  const read_options& options = *parts.options;
  const inferred_schema inferred = with_added_columns(parts.inferred, options);
  row_rules rules = row_rules_of(setup, parts, inferred);
  time_rules& time = rules.time;
  if (parts.is_paced && !time.column) {
    throw user_error(in_quotes(setup.name) + " has no event time to be replayed by",
                     setup.values.where("speed"), "name its time column with 'time'");
  }
  if (parts.is_paced) time.is_guess = false;
  // A file read at full speed is soon done, and is not slowed for the sake of a reload.
  const bool rows_wait =
      parts.is_paced || parts.has_partitions || (!parts.is_finite && time.delay > duration(0));
  rules.completion.fills_spares = rows_wait;
  const bool may_be_yearless = may_lack_years(rules.completion);
  const bool completes = may_be_yearless || parts.may_merge || !options.zone.is_utc() ||
                         !rules.completion.added.empty();
  const auto completion =
      completes ? std::make_shared<const completion_rules>(rules.completion) : nullptr;

  const bool shows_arrival = setup.values.has("arrival_time");
  reader_timing timing{
      time.idle_step,
      shows_arrival || time.max_ahead || (may_be_yearless && !options.year && !parts.is_finite),
      setup.values.was_set("record_start")};
  if (parts.may_merge && time.column) {
    timing.make_probe = [columns = inferred.columns, completion, time] {
      return std::make_unique<time_probe>(columns, completion, time);
    };
  }
  graph_stage parser{
      setup.name + ".parse",
      {},
      plan_parsing(inferred, {parts.options, rows_wait, parts.metadata, parts.may_merge}),
      parser_count_of(setup)};
  ordering_setup ordering{setup.name,
                          options.file,
                          {},
                          true,
                          time,
                          parts.is_finite,
                          parts.keep_rejected,
                          binary_reader(options) != nullptr,
                          completion,
                          parts.may_merge,
                          rules.names};
  stream_id& rows = ordering.input;
  if (parts.plan_instances.empty()) {
    parser.inputs = {
        {stages.add({setup.name, {}, plan_reading(parts.plan_reader(timing), parts, timing)})}};
    rows = {stages.add(std::move(parser))};
  } else {
    add_instances(parts, timing, parser, ordering, stages);
  }
  if (shows_arrival) {
    const auto& name = setup.values.get<std::string>("arrival_time");
    rows = {stages.add({setup.name + ".stamp", {rows}, plan_stamping(stages.columns(rows), name)})};
  }
  return {add_ordering(stages, ordering), time};
}

}  // namespace cep
