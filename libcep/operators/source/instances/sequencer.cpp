#include "libcep/operators/source/instances/sequencer.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libcep/data/column_builder.hpp"
#include "libcep/data/column_parts.hpp"
#include "libcep/operators/source/event_times.hpp"

namespace cep {
namespace {

constexpr std::size_t notices_of_an_instance = 20;

/// Those of the source's columns that any output is to have.
column_mask wanted_values(std::size_t values, const std::vector<column_mask>& wanted) {
  column_mask any(values);
  for (const column_mask& output : wanted) {
    for (std::size_t i = 0; i < values && !output.empty(); ++i) any[i] = any[i] || output[i];
  }
  return any;
}

std::size_t parsed_values(const sequencing& rules) {
  return rules.source.completion ? rules.source.completion->given : rules.values.size();
}

std::optional<control_record> steering_in(std::string_view encoded) {
  if (encoded.empty()) return std::nullopt;
  control_record control = decode_control(encoded);
  const bool steers =
      control.kind >= control_kind::idle_tick && control.kind <= control_kind::split_ahead;
  return steers ? std::optional(std::move(control)) : std::nullopt;
}

}  // namespace

stage_plan plan_sequencing(sequencing& rules, const schema& parsed) {
  const ordering_setup& source = rules.source;
  const auto values_end = parsed.begin() + static_cast<std::ptrdiff_t>(source.names.size());
  rules.values.assign(parsed.begin(), values_end);
  for (std::size_t i = 0; i < source.names.size(); ++i) rules.values[i].name = source.names[i];
  for (std::size_t i = 0; source.completion && i < source.completion->added.size(); ++i)
    rules.values.push_back(source.completion->added[i].described);
  schema output = rules.values;
  output.insert(output.end(), values_end, parsed.end());
  const auto reads = [rules, width = parsed.size()](std::size_t /*input*/,
                                                    const std::vector<column_mask>& wanted) {
    column_mask read = wanted_values(rules.values.size(), wanted);
    if (rules.source.completion) rules.source.completion->mark_inputs(read);
    read.resize(parsed_values(rules));
    read.resize(width, true);
    if (rules.source.may_merge) read.back() = !wanted[0].empty() && wanted[0].back();
    return read;
  };
  return {.outputs = {{"rows", std::move(output), tie_source::own}},
          .reads = reads,
          .description = "give the rows their places among those of all instances",
          .cost = 6,
          .definition = fmt::format("sequence of instance {}", rules.instance),
          .identity = {stage_role::stateful}};
}

sequencer::sequencer(const sequencing& rules, const stage_context& context)
    : rules_(rules), parsed_controls_(parsed_values(rules) + 1) {
  column_mask wanted = wanted_values(rules.values.size(), context.wanted);
  reads_time_ = rules.source.time.column && wanted[*rules.source.time.column];
  if (!rules.source.completion) return;
  completer_.emplace(rules.source.completion, std::move(wanted),
                     [this, warn = context.warn](const std::string& said) {
                       if (notices_.size() < notices_of_an_instance && notices_.insert(said).second)
                         warn(said);
                     });
}

void sequencer::on_batch(std::size_t /*input*/, const batch& given, emitter& out) {
  const column& controls = given.column_at(parsed_controls_);
  const auto& rows = given.rows();
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    const timestamp arrival = given.times()[rows[first]];
    end = first + 1;
    if (const auto control = steering_in(controls.text(rows[first]))) {
      if (control->kind == control_kind::split_turn && !control->reason.empty())
        places_.turn_to(control->split, decode_turn(control->reason));
      if (control->kind == control_kind::split_idle && !control->reason.empty())
        places_.forget(control->split);
      steer(*control, arrival, out);
      continue;
    }
    if (controls.bytes().empty() && given.times()[rows.back()] == arrival) end = rows.size();
    while (end < rows.size() && given.times()[rows[end]] == arrival &&
           !steering_in(controls.text(rows[end]))) {
      ++end;
    }
    take_completed(given.slice(first, end - first).compact(), out);
  }
}

void sequencer::take_completed(const batch& parsed, emitter& out) {
  const batch rows = completer_ ? completer_->complete(parsed, places_.current()) : parsed;
  count_lines(rows);
  const time_rules& time = rules_.source.time;
  take(rows,
       reads_time_ ? event_times(rows.column_at(time.column.value()), time.unit)
                   : buffer<timestamp>(rows.size(), start_of_time).share(),
       out);
}

void sequencer::count_lines(const batch& rows) {
  std::uint64_t& lines = places_.current().lines;
  const column& controls = controls_of(rows);
  lines += rows.size();
  for (std::size_t row = 0; !controls.bytes().empty() && row < rows.size(); ++row) {
    if (controls.text(row).empty()) continue;
    const control_record control = decode_control(controls.text(row));
    lines += lines_in(rows.column_at(rules_.values.size()).text(row), rules_.source.is_binary) - 1;
    if (control.kind == control_kind::rejected && control.split > 0) lines += control.split - 1;
  }
}

void sequencer::add_control(const control_record& control) {
  controls_.push_back({place_, encode_control(control), picks_.size()});
}

void sequencer::send(const batch& rows, std::span<const timestamp> times, emitter& out) {
  const std::size_t count = controls_.size() + picks_.size();
  if (count == 0) return;
  const bool is_guarded = rules_.source.time.max_jump || rules_.source.time.max_ahead;
  // A control record has the values of the first row, which mean nothing.
  buffer<row_index> sources(count, 0);
  buffer<timestamp> places(count, place_.time);
  buffer<std::uint64_t> ties(count, place_.tie);
  column_builder texts(data_type::varchar);
  column_builder notes(data_type::varchar);
  auto control = controls_.begin();
  for (std::size_t i = 0, picked = 0; i < count; ++i) {
    if (control != controls_.end() && control->after_rows == picked) {
      places[i] = control->place.time;
      ties[i] = control->place.tie;
      texts.append(std::string_view());
      notes.append(std::string_view(control++->encoded));
      continue;
    }
    const row_index row = sources[i] = picks_[picked++];
    const std::string_view note = controls_of(rows).text(row);
    const bool is_sound =
        note.empty() && !is_guarded && (!reads_time_ || times[row] != start_of_time);
    texts.append(is_sound ? std::string_view() : rows.column_at(rules_.values.size()).text(row));
    notes.append(note);
  }
  std::vector<column> columns;
  for (const field& each : rules_.values) {
    columns.push_back(has_rows() ? cep::take(rows.column_at(columns.size()), sources)
                                 : null_column(each.type, count));
  }
  columns.push_back(texts.finish());
  columns.push_back(notes.finish());
  // A reload would warn of a column that is read and absent, though the marker means nothing.
  if (rules_.source.may_merge)
    columns.emplace_back(data_type::boolean, buffer<std::uint8_t>(count, 0).share());
  controls_.clear();
  picks_.clear();
  out.emit(0, {std::move(columns), {places.share(), ties.share()}});
}

void sequencer::save(state_writer& out) const {
  CEP_ASSERT(!has_rows());
  encoder& entry = out.shared();
  entry.write(place_);
  places_.save(entry);
  write_list(entry, controls_, [](encoder& to, const queued_control& each) {
    to.write(each.place);
    to.write_text(each.encoded);
  });
  save_own(entry);
}

void sequencer::load(decoder& entry) {
  place_ = entry.read<position>();
  places_.load(entry);
  controls_ = read_list(entry, [](decoder& from) {
    return queued_control{from.read<position>(), read_string(from)};
  });
  load_own(entry);
}

}  // namespace cep
