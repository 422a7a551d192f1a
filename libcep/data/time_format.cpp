#include "libcep/data/time_format.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "libcep/data/format_value.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/data/time_scanner.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {

enum class time_field : std::uint8_t {
  literal,
  year,
  short_year,
  month,
  month_name,
  day,
  spaced_day,
  day_of_year,
  weekday_name,
  hour,
  half_day_hour,
  half_day,
  minute,
  second,
  fraction,
  /// Its width is the length of its form: +01, +0100 or +01:00.
  offset,
  offset_or_z,
  epoch_seconds,
};

namespace {

namespace chrono = std::chrono;
using part = time_format::part;
using enum time_field;

constexpr std::array<std::string_view, 12> month_names = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};
constexpr std::array<std::string_view, 7> weekday_names = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
constexpr std::array<std::string_view, 2> half_day_names = {"AM", "PM"};
constexpr std::uint8_t short_name = 3;
constexpr std::uint8_t full_name = 9;

/// One field as the two styles spell it; either spelling may be missing.
struct spelling {
  std::string_view strptime;
  std::string_view java;
  part meaning;
};

constexpr auto spellings = std::to_array<spelling>({
    {"Y", "yyyy", {year, 4}},
    {"", "uuuu", {year, 4}},
    {"", "y", {year, 4}},
    {"y", "yy", {short_year, 2}},
    {"m", "MM", {month, 2}},
    {"-m", "M", {month, 1}},
    {"b", "MMM", {month_name, short_name}},
    {"h", "", {month_name, short_name}},
    {"B", "MMMM", {month_name, full_name}},
    {"d", "dd", {day, 2}},
    {"-d", "d", {day, 1}},
    {"e", "", {spaced_day, 2}},
    {"j", "DDD", {day_of_year, 3}},
    {"-j", "D", {day_of_year, 1}},
    {"a", "EEE", {weekday_name, short_name}},
    {"", "E", {weekday_name, short_name}},
    {"A", "EEEE", {weekday_name, full_name}},
    {"H", "HH", {hour, 2}},
    {"-H", "H", {hour, 1}},
    {"I", "hh", {half_day_hour, 2}},
    {"-I", "h", {half_day_hour, 1}},
    {"p", "a", {half_day, 2}},
    {"M", "mm", {minute, 2}},
    {"-M", "m", {minute, 1}},
    {"S", "ss", {second, 2}},
    {"-S", "s", {second, 1}},
    {"f", "", {fraction, 6}},
    {"N", "", {fraction, 9}},
    {"z", "Z", {offset, 5}},
    {"", "xx", {offset, 5}},
    {":z", "xxx", {offset, 6}},
    {"", "X", {offset_or_z, 3}},
    {"", "XX", {offset_or_z, 5}},
    {"Z", "XXX", {offset_or_z, 6}},
    {"s", "", {epoch_seconds, 1}},
});

constexpr auto shorthands = std::to_array<std::pair<char, std::string_view>>(
    {{'F', "%Y-%m-%d"}, {'T', "%H:%M:%S"}, {'R', "%H:%M"}, {'D', "%m/%d/%y"}, {'%', "%"}});

[[noreturn]] void refuse_field(std::string_view name, const location& where) {
  throw user_error("the time format has an unknown field " + in_quotes(name), where,
                   "write it like 'yyyy-MM-dd HH:mm:ss.SSS' or '%Y-%m-%d %H:%M:%S.%f'; in the "
                   "first style, other letters go between single quotes");
}

const part* find_field(std::string_view spelling::*style, std::string_view name) {
  const auto* found = std::find_if(spellings.begin(), spellings.end(),
                                   [&](const spelling& each) { return each.*style == name; });
  return name.empty() || found == spellings.end() ? nullptr : &found->meaning;
}

void compile_strptime(std::string_view pattern, const location& where, std::vector<part>& parts) {
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '%' || i + 1 == pattern.size()) {
      parts.push_back({literal, 0, pattern[i]});
      continue;
    }
    const char first = pattern[i + 1];
    const std::string_view name = pattern.substr(i + 1, first == '-' || first == ':' ? 2 : 1);
    i += name.size();
    const auto* shorthand = std::find_if(shorthands.begin(), shorthands.end(),
                                         [&](const auto& each) { return each.first == first; });
    if (shorthand != shorthands.end()) {
      compile_strptime(shorthand->second, where, parts);
    } else if (const part* known = find_field(&spelling::strptime, name)) {
      parts.push_back(*known);
    } else {
      refuse_field("%" + std::string(name), where);
    }
  }
}

void compile_java(std::string_view pattern, const location& where, std::vector<part>& parts) {
  bool quoted = false;
  while (!pattern.empty()) {
    const char first = pattern.front();
    const bool reserved = ((first | ' ') >= 'a' && (first | ' ') <= 'z') || first == '[';
    std::string_view taken = pattern.substr(0, pattern.starts_with("''") ? 2 : 1);
    if (taken == "'") {
      quoted = !quoted;
    } else if (quoted || !reserved) {
      parts.push_back({literal, 0, first});
    } else {
      taken = pattern.substr(0, pattern.find_first_not_of(first));
      if (const part* known = find_field(&spelling::java, taken)) {
        parts.push_back(*known);
      } else if (first == 'S' && taken.size() <= 9) {
        parts.push_back({fraction, static_cast<std::uint8_t>(taken.size())});
      } else if (taken == "T") {
        // Java wants it quoted, which is awkward inside a SQL string, and gives it no other
        // meaning.
        parts.push_back({literal, 0, first});
      } else {
        refuse_field(taken, where);
      }
    }
    pattern.remove_prefix(taken.size());
  }
  if (quoted) throw user_error("the time format has a quote that is not closed", where);
}

/// What a text says, field by field.
struct reading {
  civil_time shown;
  std::optional<int> ordinal_day;
  std::optional<int> weekday;
  bool has_day = false;
  bool twelve_hour = false;
  std::optional<bool> after_noon;
  std::optional<duration> ahead;
  std::optional<timestamp> instant;
};

/// Takes a name, whole or cut to three letters, and gives its index.
int take_name(time_scanner& in, std::span<const std::string_view> names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (in.skip_word(names[i]) || in.skip_word(names[i].substr(0, short_name))) {
      return static_cast<int>(i);
    }
  }
  in.require(false);
  return 0;
}

std::optional<timestamp> take_epoch_seconds(time_scanner& in) {
  const std::string_view digits = in.rest().substr(0, in.rest().find_first_not_of("-0123456789"));
  in.rest().remove_prefix(digits.size());
  const auto count = parse_bigint(digits);
  return count ? to_timestamp(*count, time_unit::s) : std::nullopt;
}

void take_part(const part& next, time_scanner& in, reading& read) {
  civil_time& shown = read.shown;
  switch (next.field) {
    case literal: in.require(next.literal == ' ' ? in.skip_spaces() : in.skip(next.literal)); break;
    case year: shown.year = in.number(4, 4); break;
    case short_year: shown.year = time_scanner::full_year(in.number(2, 2)); break;
    case month: shown.month = in.number(1, 2); break;
    case month_name: shown.month = take_name(in, month_names) + 1; break;
    case spaced_day: in.skip(' '); [[fallthrough]];
    case day:
      shown.day = in.number(1, 2);
      read.has_day = true;
      break;
    case day_of_year: read.ordinal_day = in.number(1, 3); break;
    case weekday_name: read.weekday = take_name(in, weekday_names); break;
    case half_day_hour: read.twelve_hour = true; [[fallthrough]];
    case hour: shown.hour = in.number(1, 2); break;
    case half_day: read.after_noon = take_name(in, half_day_names) == 1; break;
    case minute: shown.minute = in.number(1, 2); break;
    case second: shown.second = in.number(1, 2); break;
    case fraction: shown.nanosecond = in.fraction(); break;
    case offset:
    case offset_or_z:
      read.ahead = take_utc_offset(in.rest());
      in.require(read.ahead.has_value());
      break;
    case epoch_seconds:
      read.instant = take_epoch_seconds(in);
      in.require(read.instant.has_value());
      break;
  }
}

chrono::sys_days date_of(const civil_time& shown) {
  return chrono::year(shown.year) / shown.month / shown.day;
}

int weekday_of(const civil_time& shown) {
  return static_cast<int>(chrono::weekday(date_of(shown)).c_encoding());
}

/// Applies the fields that qualify others, and checks those that repeat them.
void reconcile(reading& read, time_scanner& in) {
  civil_time& shown = read.shown;
  if (read.after_noon && (read.twelve_hour || (shown.hour >= 1 && shown.hour <= 12))) {
    shown.hour = in.full_hour(shown.hour, *read.after_noon);
  } else {
    in.require(!read.twelve_hour || shown.hour <= 12);
    in.require(!read.after_noon || *read.after_noon == (shown.hour > 12));
  }
  if (read.ordinal_day) {
    const chrono::year_month_day date(date_of({shown.year}) + chrono::days(*read.ordinal_day - 1));
    in.require(static_cast<int>(date.year()) == shown.year);
    in.require(!read.has_day || date == date_of(shown));
    shown.month = static_cast<int>(static_cast<unsigned>(date.month()));
    shown.day = static_cast<int>(static_cast<unsigned>(date.day()));
  }
  if (read.weekday && read.has_day && shown.year != unknown_year) {
    in.require(*read.weekday == weekday_of(shown));
  }
  time_scanner::fold_leap_second(shown);
}

bool take_parts(std::span<const part> parts, std::string_view text, reading& read) {
  time_scanner in(text);
  bool after_space = false;
  for (const part& next : parts) {
    // One space of the pattern takes a whole run of them.
    const bool is_space = next.literal == ' ';
    if (!is_space || !after_space) take_part(next, in, read);
    after_space = is_space;
  }
  reconcile(read, in);
  return in.finished();
}

void append_number(buffer<char>& out, std::int64_t number, int width, char padding = '0') {
  std::array<char, max_formatted_bytes> digits{};
  const char* end = write_bigint(digits.data(), number);
  for (auto length = end - digits.data(); length < width; ++length) out.push_back(padding);
  out.append({digits.data(), end});
}

void append_offset(buffer<char>& out, duration ahead, const part& form) {
  if (form.field == offset_or_z && ahead == duration::zero()) return out.push_back('Z');
  const auto minutes = std::abs(chrono::duration_cast<chrono::minutes>(ahead).count());
  out.push_back(ahead < duration::zero() ? '-' : '+');
  append_number(out, minutes / 60, 2);
  if (form.width == 6) out.push_back(':');
  if (form.width > 3 || minutes % 60 != 0) append_number(out, minutes % 60, 2);
}

void append_part(buffer<char>& out, const part& next, const civil_time& shown, timestamp time,
                 duration ahead) {
  const auto number = [&](std::int64_t item) { append_number(out, item, next.width); };
  const auto name = [&](std::span<const std::string_view> names, int index) {
    out.append(names[static_cast<std::size_t>(index)].substr(0, next.width));
  };
  switch (next.field) {
    case literal: return out.push_back(next.literal);
    case year: return number(shown.year);
    case short_year: return number(shown.year % 100);
    case month: return number(shown.month);
    case month_name: return name(month_names, shown.month - 1);
    case day: return number(shown.day);
    case spaced_day: return append_number(out, shown.day, next.width, ' ');
    case day_of_year: return number((date_of(shown) - date_of({shown.year})).count() + 1);
    case weekday_name: return name(weekday_names, weekday_of(shown));
    case hour: return number(shown.hour);
    case half_day_hour: return number((shown.hour + 11) % 12 + 1);
    case half_day: return name(half_day_names, shown.hour / 12);
    case minute: return number(shown.minute);
    case second: return number(shown.second);
    case fraction:
      append_number(out, shown.nanosecond, 9);
      return out.resize(out.size() - 9 + next.width);
    case offset:
    case offset_or_z: return append_offset(out, ahead, next);
    case epoch_seconds: return number(floor_divide(to_nanos(time), nanos_per(time_unit::s)));
  }
}

}  // namespace

time_format::time_format(std::string_view pattern, const location& where) {
  const bool is_strptime = pattern.find('%') != std::string_view::npos;
  (is_strptime ? compile_strptime : compile_java)(pattern, where, parts_);
}

bool time_format::has(std::initializer_list<time_field> fields) const {
  return std::ranges::any_of(
      parts_, [&](const part& each) { return std::ranges::count(fields, each.field) > 0; });
}

bool time_format::lacks_year() const {
  return has({month, month_name}) && !has({year, short_year});
}
bool time_format::has_offset() const { return has({offset, offset_or_z}); }

std::optional<timestamp> time_format::parse_without_year(std::string_view text) const {
  reading read{{unknown_year}};
  if (!take_parts(parts_, text, read)) return std::nullopt;
  return from_civil(read.shown, read.ahead.value_or(duration(0)));
}

std::optional<timestamp> time_format::parse(std::string_view text, const time_zone& zone) const {
  reading read;
  if (!take_parts(parts_, text, read)) return std::nullopt;
  if (read.instant) {
    const duration rest(text.starts_with('-') ? -read.shown.nanosecond : read.shown.nanosecond);
    return to_timestamp(to_nanos(saturating_add(*read.instant, rest)), time_unit::ns);
  }
  return read.ahead ? from_civil(read.shown, *read.ahead) : zone.at(read.shown);
}

void time_format::format(timestamp time, const time_zone& zone, buffer<char>& out) const {
  const duration ahead = zone.offset_at(time);
  const civil_time shown = to_civil(saturating_add(time, ahead));
  for (const part& next : parts_) append_part(out, next, shown, time, ahead);
}

}  // namespace cep
