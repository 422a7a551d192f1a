#include "libcep/formats/type_evidence.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"

namespace cep {
namespace {

/// After this many values, a column that is mostly text is not examined any further.
constexpr std::size_t values_to_know_text = 256;

bool has_digit(std::string_view text) { return std::any_of(text.begin(), text.end(), is_digit); }

bool is_short_integer(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.size() < 16 && (text[0] != '0' || text.size() == 1) &&
         std::all_of(text.begin(), text.end(), is_digit);
}

/// Whether it is written as 1,5 or 1.234,5 is.
bool has_decimal_comma(std::string_view text) {
  const std::size_t comma = text.find(',');
  return comma != std::string_view::npos && comma > 0 && comma + 1 < text.size() &&
         text.find_first_not_of("-.0123456789") == comma &&
         std::all_of(text.begin() + static_cast<std::ptrdiff_t>(comma) + 1, text.end(), is_digit);
}

/// Whether a number is written as 1,234 or 1.234 is.
bool may_group_thousands(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t mark = text.find_first_of(".,");
  return mark >= 1 && mark <= 3 && text.size() == mark + 4 && !text.starts_with('0');
}

bool may_begin_with_year(std::string_view text) {
  static const time_format year_first("%y/%m/%d");
  constexpr std::size_t length = 8;
  return text.size() >= length && (text.size() == length || !is_digit(text[length])) &&
         year_first.parse(text.substr(0, length));
}

}  // namespace

type_evidence::type_evidence(std::string name, const read_options& options)
    : name_(std::move(name)),
      options_(&options),
      is_time_(find_column({{name_}}, options.time_column).has_value()) {
  if (const auto index = find_column(options.declared, name_)) {
    declared_ = options.declared[*index].type;
  }
  is_settled_ =
      declared_ && plain_type(*declared_) != data_type::real && declared_ != data_type::timestamp;
}

data_type type_evidence::type_of(reading way) {
  if (way == as_boolean) return data_type::boolean;
  if (way == as_bigint) return data_type::bigint;
  return way <= with_comma ? data_type::real : data_type::timestamp;
}

std::array<bool, type_evidence::readings> type_evidence::fits(std::string_view text) const {
  std::array<bool, readings> fit{};
  const bool is_inferred = !declared_;
  const auto is_number = [&](char mark) {
    return read_double(text, {.decimal_mark = options_->decimal_mark.value_or(mark),
                              .inferred = is_inferred})
        .has_value();
  };
  const auto is_time = [&](date_order order) {
    const date_order told = options_->dates;
    return read_timestamp(text, told == date_order::unknown ? order : told, *options_).has_value();
  };
  fit[as_bigint] = parse_bigint(text) && !(is_inferred && has_leading_zero(text));
  fit[with_point] = is_number('.');
  fit[with_comma] =
      text.find_first_of(".,") == std::string_view::npos ? fit[with_point] : is_number(',');
  if ((fit[with_point] || fit[with_comma]) && !options_->timestamp_format) return fit;
  fit[as_plain_date] = is_time(date_order::unknown);
  fit[day_first] = fit[as_plain_date] || is_time(date_order::day_first);
  fit[month_first] = (fit[as_plain_date] && text.find('.') > 2) || is_time(date_order::month_first);
  fit[as_boolean] = !fit[day_first] && read_boolean(text, {.inferred = true});
  return fit;
}

void type_evidence::add(std::string_view text, std::size_t line) {
  if (is_settled_) return;
  text = trimmed(text);
  if (means_null(text)) return;
  are_date_serials_ = are_date_serials_ && is_time_ && is_date_serial(text);
  may_begin_with_year_ = may_begin_with_year_ && may_begin_with_year(text);
  if (fitting_[as_bigint] > values_to_know_text && !options_->timestamp_format &&
      is_short_integer(text)) {
    // Most values are these, and an earlier one has been noted as fitting nothing else.
    for (const reading way : {as_bigint, with_point, with_comma}) ++fitting_[way];
    ++values_;
    return;
  }
  const auto fit = fits(text);
  for (std::size_t way = 0; way < readings; ++way) {
    if (fit[way]) {
      ++fitting_[way];
    } else if (first_misfit_[way].line == 0) {
      first_misfit_[way] = {line, std::string(text)};
    }
  }
  if (!fit[as_bigint]) {
    latest_ = text;
    has_decimal_commas_ = has_decimal_commas_ || has_decimal_comma(text);
    const bool is_number = fit[with_point] || fit[with_comma];
    has_sure_mark_ = has_sure_mark_ || (is_number && text.find_first_of(".,") < text.size() &&
                                        !may_group_thousands(text));
  }
  has_digits_ = has_digits_ || has_digit(text);
  if (++values_ == values_to_know_text && !declared_ && !is_time_) {
    is_settled_ = 2 * fitting_[best_of(as_boolean, month_first)] < values_;
  }
}

void type_evidence::add_unless_cut_off(std::string_view text, std::size_t line) {
  const reading way = best_of(as_boolean, month_first);
  if (has_values() && all_fit(way) && !fits(text)[way]) {
    const bool is_number = way >= as_bigint && way <= with_comma;
    const std::string rest =
        is_number ? "0" : latest_.substr(std::min(text.size(), latest_.size()));
    if (fits(std::string(text) + rest)[way]) return;
  }
  add(text, line);
}

type_evidence::reading type_evidence::best_of(reading first, reading last) const {
  const std::size_t* counts = fitting_.data();
  return static_cast<reading>(std::max_element(counts + first, counts + last + 1) - counts);
}

std::optional<data_type> type_evidence::settled_type() const {
  if (declared_ || !is_time_) return declared_;
  const reading way = best_of(as_bigint, month_first);
  if (!has_values()) return options_->unit ? data_type::bigint : data_type::timestamp;
  if (fitting_[way] == 0) return std::nullopt;
  // A pattern such as %Y%m%d reads digits that would otherwise be a number.
  return !options_->unit && fitting_[as_plain_date] >= fitting_[way] ? data_type::timestamp
                                                                     : type_of(way);
}

data_type type_evidence::infer(const column_context& context, inferred_schema& inferred) const {
  if (!has_values() || is_settled_) return data_type::varchar;
  if (options_->timestamp_format && all_fit(as_plain_date)) return data_type::timestamp;
  const reading way = best_of(as_boolean, month_first);
  const data_type type = type_of(way);
  if ((context.only_strings && type != data_type::timestamp) ||
      (type == data_type::real && !has_digits_)) {
    return data_type::varchar;
  }
  if (all_fit(way)) return type;
  const example& misfit = first_misfit_[way];
  const bool is_code = has_leading_zero(misfit.text) && parse_bigint(misfit.text);
  if (2 * fitting_[way] >= values_ && !is_code) {
    inferred.warnings.push_back(
        {fmt::format("{} is not a {}, so the column is read as text", describe(misfit),
                     to_string(type)),
         {},
         fmt::format("to reject such rows instead, declare \"{} {}\" in the source's 'types'",
                     printable(name_), to_string(type))});
  }
  return data_type::varchar;
}

char type_evidence::decimal_mark(const column_context& context, inferred_schema& inferred) const {
  if (options_->decimal_mark) return *options_->decimal_mark;
  if (fitting_[with_point] == fitting_[with_comma]) {
    if (context.has_decimal_commas) return ',';
    return context.favours_comma ? either_mark : '.';
  }
  const bool is_comma = best_of(with_point, with_comma) == with_comma;
  if (has_sure_mark_) return is_comma ? ',' : '.';
  const diagnostic doubt{
      describe(first_misfit_[is_comma ? with_point : with_comma]) +
          " is ambiguous: its mark may be a decimal mark or may separate thousands",
      {},
      R"(set the source's 'decimal_mark' to "." or ","; a number with separators of thousands is text)"};
  if (is_comma ? !context.favours_comma : context.has_decimal_commas) {
    inferred.ambiguities.emplace_back(inferred.columns.size(), doubt);
  } else if (!is_comma && context.favours_comma) {
    inferred.warnings.push_back({doubt.message + "; it is read as a decimal mark", {}, doubt.hint});
  }
  return is_comma ? ',' : '.';
}

date_order type_evidence::dates(inferred_schema& inferred) const {
  const reading way = best_of(as_plain_date, month_first);
  if (way == as_plain_date) return options_->dates;
  // With some of each, the dates that fit both would be read wrongly either way.
  const bool is_mixed = !all_fit(way) &&
                        first_misfit_[day_first].line != first_misfit_[month_first].line &&
                        fits(first_misfit_[way].text)[way == day_first ? month_first : day_first];
  if (fitting_[day_first] != fitting_[month_first] && !is_mixed) {
    return way == day_first ? date_order::day_first : date_order::month_first;
  }
  inferred.ambiguities.emplace_back(
      inferred.columns.size(),
      diagnostic{describe(first_misfit_[as_plain_date]) +
                     " is ambiguous: the day may come first, or the month",
                 {},
                 "set the source's 'day_first' to true or false, or give its 'timestamp_format'"});
  return date_order::unknown;
}

void type_evidence::conclude(std::uint32_t field, const column_context& context,
                             inferred_schema& inferred) const {
  const auto settled = settled_type();
  const data_type type = settled ? *settled : infer(context, inferred);
  column_layout rules{.field = field, .inferred = !declared_};
  rules.was_empty = !settled && !has_values();
  if (has_values() && are_date_serials_ && !options_->unit) {
    inferred.warnings.push_back(
        {describe(first_misfit_[as_boolean]) + " is no time: " + date_serial_advice(name_)});
  }
  if (type == data_type::timestamp && has_values() && may_begin_with_year_ &&
      !options_->timestamp_format && options_->dates == date_order::unknown) {
    inferred.warnings.push_back(
        {describe(first_misfit_[as_boolean]) +
             " is taken to end with its year, and may as well begin with it",
         {},
         "give the source's 'timestamp_format', such as \"%y/%m/%d\" or \"%d/%m/%y\""});
  }
  if (plain_type(type) == data_type::real || type == data_type::bigint) {
    rules.decimal_mark = decimal_mark(context, inferred);
  }
  if (type == data_type::timestamp) rules.dates = dates(inferred);
  inferred.columns.push_back({name_, type});
  inferred.layout.columns.push_back(rules);
}

std::string type_evidence::describe(const example& shown) const {
  return fmt::format("{}:{}: {} in column {}", printable(options_->file), shown.line,
                     in_quotes(repaired(shown.text)), in_quotes(name_));
}

bool looks_like_value(std::string_view text, const read_options& options) {
  text = trimmed(text);
  if (!has_digit(text)) return read_boolean(text, {.inferred = true}).has_value();
  return read_double(text, {.decimal_mark = either_mark}) ||
         read_timestamp(text, date_order::day_first, options) ||
         read_timestamp(text, date_order::month_first, options);
}

}  // namespace cep
