#include "libcep/formats/cell_column.hpp"

#include <fmt/core.h>

#include "libcep/data/decimal.hpp"
#include "libcep/data/dynamic.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/type_evidence.hpp"

namespace cep {
namespace {

constexpr std::uint64_t all_valid = ~std::uint64_t{0};

}  // namespace

cell_column::cell_column(const field& described, const column_layout& rules, bool repairs_text,
                         const read_options& options)
    : name_(described.name),
      type_(described.type),
      rules_(rules),
      repairs_text_(repairs_text),
      options_(&options),
      timestamps_(rules.dates, options) {}

void cell_column::reserve(std::size_t rows) {
  if (!holds_bytes(type_)) return values_.reserve(rows * element_bytes(type_));
  ends_.reserve(rows + 1);
  if (ends_.empty()) ends_.push_back(0);
}

bool cell_column::set(std::size_t row, std::string_view text, bool quoted) {
  if (type_ == data_type::varchar) return set_text(row, text, quoted);
  if (quoted) text = trimmed(text);
  const bool is_null = means_null(text);
  if (!is_null && set_value(row, text)) return true;
  set_null(row);
  return is_null;
}

bool cell_column::set_text(std::size_t row, std::string_view text, bool quoted) {
  if (text.empty() && !quoted) {
    set_null(row);
  } else if (is_utf8(text)) {
    append_text(text);
  } else if (repairs_text_) {
    append_text(repaired(text));
  } else {
    set_null(row);
    return false;
  }
  return true;
}

bool cell_column::set_value(std::size_t row, std::string_view text) {
  const auto store = [&]<class T>(const std::optional<T>& item) {
    if (item) *slots<T>(row, 1) = *item;
    return item.has_value();
  };
  switch (type_) {
    case data_type::boolean: return store(read_boolean(text, rules_));
    case data_type::bigint: return store(read_bigint(text, rules_));
    case data_type::real: return store(read_double(text, rules_));
    case data_type::timestamp:
      if ((*slots<timestamp>(row, 1) = timestamps_.read(text)) == start_of_time) return false;
      if (timestamps_.was_repeated()) repeated_rows_.push_back(row);
      return true;
    case data_type::interval: return store(parse_interval(text));
    default: return set_extended(row, text);
  }
}

bool cell_column::set_extended(std::size_t row, std::string_view text) {
  raw_.clear();
  if (is_decimal(type_)) {
    const auto digits = parse_decimal(text, type_, decimal_mark_in(text, rules_));
    if (!digits) return false;
    if (holds_integers(type_)) {
      *slots<std::int64_t>(row, 1) = static_cast<std::int64_t>(*digits);
      return true;
    }
    append_unscaled(raw_, *digits, type_);
  } else if (type_ != number_type) {
    return append_read(read_raw(raw_, type_, text, nested_times()));
  } else if (const auto whole = read_bigint(text, rules_)) {
    dynamic_number::of(*whole).append_to(raw_);
  } else if (const auto real = read_double(text, rules_)) {
    dynamic_number::of(*real).append_to(raw_);
  } else {
    return false;
  }
  return append_read(nullptr);
}

bool cell_column::set_json(std::size_t row, std::string_view json) {
  raw_.clear();
  if (append_read(read_raw_from_json(raw_, type_, json, nested_times()))) return true;
  set_null(row);
  return false;
}

bool cell_column::append_read(const char* fault) {
  fault_ = fault;
  if (fault == nullptr) append_text(raw_);
  return fault == nullptr;
}

time_parser cell_column::nested_times() const {
  return [this](std::string_view text) {
    const auto time = read_timestamp(text, options_->dates, *options_);
    return time && to_civil(*time).year == unknown_year ? std::nullopt : time;
  };
}

std::optional<std::pair<std::size_t, std::string>> cell_column::find_first_value(
    const column& finished) {
  for (std::size_t row = 0; rules_.was_empty && row < finished.size(); ++row) {
    if (finished.is_null(row) || means_null(finished.text(row))) continue;
    rules_.was_empty = false;
    if (!looks_like_value(finished.text(row), *options_)) break;
    return {{row, fmt::format("column {} had no value in the first rows, so it is read as text; if "
                              "it holds numbers or times, declare its type in the source's 'types'",
                              in_quotes(name_))}};
  }
  return std::nullopt;
}

void cell_column::set_null(std::size_t row) {
  while (validity_.size() <= row / 64) validity_.push_back(all_valid);
  validity_[row / 64] &= ~(std::uint64_t{1} << (row % 64));
  if (holds_bytes(type_)) {
    end_text();
  } else if (type_ == data_type::boolean) {
    *slots<bool>(row, 1) = false;
  } else {
    *slots<std::int64_t>(row, 1) = 0;
  }
}

std::string cell_column::misfit(std::string_view text) const {
  if (type_ == data_type::varchar) {
    return fmt::format("column {} is not UTF-8; if the file is in another encoding, set 'encoding'",
                       in_quotes(name_));
  }
  text = trimmed(text);
  const std::string fact =
      fmt::format("{} does not fit column {}, which is {}", in_quotes(repaired(text)),
                  in_quotes(name_), to_string(type_));
  if (type_ == data_type::timestamp && rules_.dates == date_order::unknown &&
      (parse_timestamp(text, date_order::day_first) ||
       parse_timestamp(text, date_order::month_first))) {
    return fact + ": the order of day and month is ambiguous; set 'day_first' to true or false";
  }
  if (type_ == data_type::timestamp && is_date_serial(text))
    return fact + ": " + date_serial_advice(name_);
  if (is_nested(type_) && fault_ != nullptr) return fact + ": it has " + fault_;
  const bool is_number =
      (type_ == data_type::bigint || is_decimal(type_)) && read_double(text, rules_);
  return fmt::format("{}; declaring it as \"{} {}\" in the source's '{}' would take it", fact,
                     printable(name_), is_number ? "DOUBLE" : "VARCHAR",
                     options_->declares_all ? "columns" : "types");
}

validity_bitmap cell_column::take_validity(std::size_t rows) {
  while (!validity_.empty() && validity_.size() * 64 < rows) validity_.push_back(all_valid);
  return validity_.share();
}

column cell_column::finish(std::size_t rows) {
  if (holds_bytes(type_)) {
    column finished(type_, values_.share(), ends_.share(), take_validity(rows));
    // The next chunk's text is likely to be as long, and need then not be moved as it grows.
    values_.reserve(finished.bytes().size() + finished.bytes().size() / 16);
    return finished;
  }
  if (type_ == data_type::boolean) return {type_, values_.share(), take_validity(rows)};
  return {type_, values_.share().as<std::int64_t>(), take_validity(rows)};
}

validity_bitmap cell_column::finish_validity(std::size_t rows) {
  values_.clear();
  ends_.clear();
  return take_validity(rows);
}

}  // namespace cep
