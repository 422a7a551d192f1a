#include "libcep/formats/cell_text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include <absl/strings/match.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// Every whole number up to this is a double.
constexpr double exact_limit = 0x1p53;
/// Every number of at most this many digits survives a double.
constexpr std::size_t exact_digits = 15;

bool is_space(char character) {
  return character == ' ' || character == '\t' || character == '\r' || character == '\n';
}

bool is_word(std::string_view text, const char* word) {
  return absl::EqualsIgnoreCase({text.data(), text.size()}, word);
}

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

bool is_whole_number_that_rounds(std::string_view text, double nearest) {
  const std::string_view digits = without_sign(text);
  if (!std::all_of(digits.begin(), digits.end(), is_digit)) return false;
  const auto whole = parse_bigint(text);
  return !whole || nearest >= 0x1p63 || static_cast<std::int64_t>(nearest) != *whole;
}

/// Finds the date by a pattern, and leaves the time of day after it to parse_timestamp.
std::optional<timestamp> read_with_month_name(std::string_view text, const time_zone& zone) {
  // Most text that is no date is told so here, before the expression is even compiled.
  constexpr std::size_t shortest = 10;
  constexpr std::size_t longest = 64;
  if (text.size() < shortest || text.size() > longest ||
      std::none_of(text.begin(), text.end(), is_digit)) {
    return std::nullopt;
  }
  static const re2::RE2 form(
      R"((?:[A-Za-z]{3,9},? )??(\d\d?[ /-][A-Za-z]{3,9}[ /-]\d{4}|[A-Za-z]{3,9} \d\d?,? \d{4})(?:,? |:|$)(.*))");
  static const time_format day_first("%d %b %Y");
  static const time_format month_first("%b %d %Y");
  std::string date;
  std::string clock;
  if (!re2::RE2::FullMatch({text.data(), text.size()}, form, &date, &clock)) return std::nullopt;
  std::erase(date, ',');
  std::replace_if(
      date.begin(), date.end(), [](char each) { return each == '/' || each == '-'; }, ' ');
  const auto midnight = (is_digit(date[0]) ? day_first : month_first).parse(date);
  if (!midnight) return std::nullopt;
  const civil_time day = to_civil(*midnight);
  const std::string numeric = fmt::format("{}-{}-{} {}", day.year, day.month, day.day, clock);
  return parse_timestamp(trimmed(numeric), date_order::unknown, zone);
}

/// As syslog, asctime and Apache's error log write them.
std::optional<timestamp> read_log_time(std::string_view text, const time_zone& zone) {
  static const std::array forms{
      time_format("%b %e %H:%M:%S"),       time_format("%b %e %H:%M:%S.%f"),
      time_format("%a %b %e %H:%M:%S %Y"), time_format("%a %b %e %H:%M:%S.%f %Y"),
      time_format("%m-%d %H:%M:%S.%f"),    time_format("%m-%d %H:%M:%S")};
  for (const time_format& each : forms) {
    if (const auto time =
            each.lacks_year() ? each.parse_without_year(text) : each.parse(text, zone))
      return time;
  }
  return std::nullopt;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view whole_lines(std::string_view text) {
  if (text.empty()) return text;
  const auto* last = static_cast<const char*>(memrchr(text.data(), '\n', text.size()));
  return last == nullptr ? text.substr(0, 0) : std::string_view(text.data(), last + 1);
}

std::size_t count_line_ends(std::string_view text) {
  return static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n'));
}

std::size_t count_filled_lines(std::string_view text) {
  std::size_t count = 0;
  for_each_line(text, [&](std::string_view line) { count += trimmed(line).empty() ? 0U : 1U; });
  return count;
}

bool is_date_serial(std::string_view text) {
  const double days = read_double(text, {.decimal_mark = either_mark}).value_or(0);
  return days >= 25'569 && days < 60'000;
}

std::string date_serial_advice(std::string_view column_name) {
  return fmt::format(
      "it looks like a spreadsheet's date serial, a count of days; save the column as dates, or "
      "read it as a number and take the time from to_timestamp(round(({} - 25569) * 86400))",
      printable(quoted_name(column_name)));
}

bool is_comment(std::string_view line) {
  line = trimmed(line);
  return line.starts_with('#') || line.starts_with("//") || line.starts_with("```");
}

bool means_null(std::string_view text) {
  if (text.empty()) return true;
  if (text.size() > 4 || is_digit(text.back())) return false;
  return is_word(text, "na") || is_word(text, "null") || is_word(text, "n/a") || text == "\\N";
}

bool has_leading_zero(std::string_view text) {
  text = without_sign(text);
  return text.size() > 1 && text[0] == '0' && is_digit(text[1]);
}

std::optional<std::int64_t> read_bigint(std::string_view text, const column_layout& rules) {
  if (rules.inferred && has_leading_zero(text)) return std::nullopt;
  if (const auto whole = parse_bigint(text)) return whole;
  const std::string_view mantissa = text.substr(0, text.find_first_of("eE"));
  const std::size_t last_nonzero = mantissa.find_last_of("123456789");
  const bool is_zero = last_nonzero == std::string_view::npos;
  if (!is_zero && last_nonzero > exact_digits) return std::nullopt;
  const auto number = read_double(text, rules);
  if (!number || !(std::abs(*number) < exact_limit) || std::trunc(*number) != *number ||
      (*number == 0) != is_zero) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*number);
}

std::optional<double> read_double(std::string_view text, const column_layout& rules) {
  const auto number = parse_double(text, decimal_mark_in(text, rules));
  if (!number || !rules.inferred) return number;
  if (has_leading_zero(text)) return std::nullopt;
  if (std::abs(*number) >= exact_limit && is_whole_number_that_rounds(text, *number)) {
    return std::nullopt;
  }
  return number;
}

std::optional<bool> read_boolean(std::string_view text, const column_layout& rules) {
  if (rules.inferred && !is_word(text, "true") && !is_word(text, "false")) return std::nullopt;
  return parse_boolean(text);
}

std::optional<timestamp> read_timestamp(std::string_view text, date_order dates,
                                        const read_options& options) {
  if (const auto& form = options.timestamp_format) {
    const auto time =
        form->lacks_year() ? form->parse_without_year(text) : form->parse(text, options.zone);
    if (time) return time;
  }
  if (const auto time = parse_timestamp(text, dates, options.zone)) return time;
  static const time_format of_access_logs("%d/%b/%Y:%H:%M:%S %z");
  if (const auto time =
          text.size() > 11 && text[11] == ':' ? of_access_logs.parse(text) : std::nullopt)
    return time;
  if (const auto time = options.reads_log_times ? read_log_time(text, options.zone) : std::nullopt)
    return time;
  return read_with_month_name(text, options.zone);
}

}  // namespace cep
