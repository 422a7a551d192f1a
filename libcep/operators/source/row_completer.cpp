#include "libcep/operators/source/row_completer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/core.h>

#include "libcep/data/column_builder.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_column.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/operators/source/time_sequence.hpp"

namespace cep {
namespace {

column line_numbers(const column& raw, const column& controls, std::uint64_t lines_before,
                    bool is_binary) {
  buffer<std::int64_t> numbers(raw.size());
  for (std::size_t row = 0; row < raw.size(); ++row) {
    numbers[row] = static_cast<std::int64_t>(lines_before + 1);
    lines_before += controls.text(row).empty() ? 1 : lines_in(raw.text(row), is_binary);
  }
  return {data_type::bigint, numbers.share()};
}

column file_names(std::string_view name, std::size_t rows) {
  const std::string shown = repaired(name);
  column_builder names(data_type::varchar);
  while (names.size() < rows) names.append(std::string_view(shown));
  return names.finish();
}

}  // namespace

std::size_t lines_in(std::string_view raw, bool is_binary) {
  return is_binary && !raw.empty() ? 1 : count_line_ends(raw);
}

void completion_rules::mark_inputs(column_mask& wanted) const {
  for (std::size_t i = added.size(); i-- > 0;) {
    if (wanted[given + i]) mark_columns(added[i].formula, wanted);
  }
}

row_completer::row_completer(std::shared_ptr<const completion_rules> rules, column_mask wanted,
                             std::function<void(const std::string&)> notify)
    : rules_(std::move(rules)),
      wanted_(std::move(wanted)),
      notify_(std::move(notify)),
      log_options_(*rules_->options),
      evaluators_(rules_->added.size()) {
  log_options_.reads_log_times = true;
  rules_->mark_inputs(wanted_);
}

batch row_completer::complete(const batch& rows, file_place& place) {
  const read_options& options = *rules_->options;
  const column& raw = rows.column_at(rules_->given);
  const column& controls = rows.column_at(rules_->given + 1);
  repeated_.clear();
  for (std::size_t row = 0; !options.zone.is_utc() && row < controls.size(); ++row) {
    if (controls.text(row).empty()) continue;
    const control_record control = decode_control(controls.text(row));
    if (control.kind == control_kind::repeated_hour) repeated_[row] = control.split;
  }
  std::vector<column> columns(rows.columns().data(), &raw);
  for (std::size_t i = 0;
       (options.reads_log_times || !options.zone.is_utc()) && i < rules_->from_records; ++i) {
    if (columns[i].present() && columns[i].type() == data_type::timestamp)
      columns[i] = settle_times(i, columns[i], rows, place);
  }
  for (const added_column& each : rules_->added) {
    if (!wanted_[columns.size()] && !rules_->fills_spares) {
      columns.emplace_back();
    } else if (each.from == added_column::origin::file) {
      columns.push_back(
          file_names(place.file.name.empty() ? options.file : place.file.name, rows.size()));
    } else if (each.from == added_column::origin::line) {
      columns.push_back(
          line_numbers(raw, controls, place.lines, binary_reader(options) != nullptr));
    } else {
      columns.push_back(compute(columns.size(), rows.with_columns(columns), place));
    }
  }
  columns.push_back(raw);
  columns.push_back(amended(controls));
  return rows.with_columns(std::move(columns));
}

column row_completer::compute(std::size_t index, const batch& rows, file_place& place) {
  const added_column& added = rules_->added[index - rules_->given];
  std::optional<evaluator>& formula = evaluators_[index - rules_->given];
  if (!formula) formula.emplace(added.formula);
  row_failures failures;
  column values = formula->evaluate(rows, failures);
  for (row_failure& each : failures) reject(index, each.row, std::move(each.reason));
  if (added.from != added_column::origin::time_in_text) return values;
  return settle_times(index, read_times(index, values), rows, place);
}

column row_completer::read_times(std::size_t index, const column& texts) {
  const field& described = rules_->added[index - rules_->given].described;
  cell_column cells(described, {.dates = log_options_.dates}, false, log_options_);
  for (std::size_t row = 0; row < texts.size(); ++row) {
    if (cells.set(row, texts.is_null(row) ? "" : texts.text(row), true)) continue;
    reject(index, row,
           fmt::format("the time, {}, is {}, which is no time; set 'timestamp_format' or "
                       "'day_first' if it is meant to be",
                       in_quotes(described.name), in_quotes(texts.text(row))));
  }
  for (const std::size_t row : cells.take_repeated_rows()) repeated_[row] |= column_bit(index);
  return cells.finish(texts.size());
}

column row_completer::settle_times(std::size_t index, const column& times, const batch& rows,
                                   file_place& place) {
  const read_options& options = *rules_->options;
  const bool has_offset = options.timestamp_format && options.timestamp_format->has_offset();
  place.times.resize(std::max(place.times.size(), index + 1));
  time_sequence& sequence = place.times[index];
  column_builder settled(data_type::timestamp);
  for (std::size_t row = 0; row < times.size(); ++row) {
    std::optional<timestamp> time;
    if (!times.is_null(row)) time = from_nanos(times.integers()[row]);
    const auto flagged = repeated_.find(row);
    bool may_repeat = flagged != repeated_.end() && (flagged->second & column_bit(index)) != 0;
    if (time && lacks_year(*time)) {
      time = with_year(*time, rows.times()[row], sequence, place.file);
      if (!time)
        reject(index, row,
               "the time is on 29 February, and its year is taken to be a common one; set 'year'");
      may_repeat = time && !has_offset && !options.zone.is_utc();
      if (time && may_repeat) time = options.zone.to_utc(*time);
    }
    if (!time) {
      settled.append_null();
      continue;
    }
    if (const auto again = may_repeat ? options.zone.repeat_of(*time) : std::nullopt) {
      time = sequence.choose(*time, *again);
      if (wanted_[index])
        notify_(in_quotes(options.file) +
                " has local times in the hour that comes twice in autumn; the order of its rows "
                "tells which is meant");
    }
    sequence.add(*time);
    settled.append(*time);
  }
  return settled.finish();
}

std::optional<timestamp> row_completer::with_year(timestamp yearless, timestamp arrival,
                                                  time_sequence& sequence, const file_turn& file) {
  const read_options& options = *rules_->options;
  timestamp bound = file.year_bound != start_of_time ? file.year_bound : rules_->year_bound;
  if (options.year) {
    if (bound == start_of_time)
      bound = from_civil({*options.year, 12, 31, 23, 59, 59, 999'999'999}).value_or(bound);
    if (!sequence.has_year())
      sequence.begin_years(yearless, bound, from_civil({*options.year, 1, 1}));
    return sequence.with_year(yearless);
  }
  // The writer's clock may be ahead, or in another zone.
  constexpr std::chrono::days leeway{1};
  const bool is_live = bound == start_of_time;
  if (is_live || !sequence.has_year())
    sequence.begin_years(yearless, saturating_add(is_live ? arrival : bound, leeway), std::nullopt);
  const auto time = sequence.with_year(yearless);
  if (time && !std::exchange(has_told_of_year_, true)) {
    notify_(
        fmt::format("the times of {} name no year, so the first is taken to be in {}, from {}; to "
                    "say which it is in, set 'year'",
                    in_quotes(options.file), to_civil(*time).year,
                    is_live ? "its arrival" : "the file's date"));
  }
  return time;
}

void row_completer::reject(std::size_t index, std::size_t row, std::string reason) {
  if (wanted_[index]) faults_.emplace(row, std::move(reason));
}

column row_completer::amended(const column& controls) {
  if (faults_.empty()) return controls;
  column_builder all(data_type::varchar);
  for (std::size_t row = 0; row < controls.size(); ++row) {
    const std::string_view known = controls.text(row);
    const auto fault = faults_.find(row);
    const bool is_new =
        fault != faults_.end() && (known.empty() || keeps_row(decode_control(known).kind));
    all.append(is_new ? std::string_view(encode_control(rejected_for(fault->second))) : known);
  }
  faults_.clear();
  return all.finish();
}

}  // namespace cep
