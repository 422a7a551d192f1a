// Functions on timestamps and intervals. They work in UTC unless they are given a zone.
#include <array>
#include <chrono>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "libcep/data/parse_value.hpp"
#include "libcep/data/time_format.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/checked_math.hpp"

namespace cep {
namespace {

using std::int64_t;
using std::string_view;
using namespace std::chrono_literals;

constexpr rejection out_of_range{"a time outside the years 1677 to 2262"};
constexpr rejection unreadable{"unreadable time"};
constexpr int64_t second_nanos = duration(1s).count();
constexpr int64_t day_nanos = duration(24h).count();

int64_t floor_modulo(int64_t dividend, int64_t divisor) {
  return dividend % divisor + (dividend % divisor < 0 ? divisor : 0);
}

fallible<timestamp> as_time(const fallible<int64_t>& nanos) {
  if (nanos.reason != nullptr) return out_of_range;
  return from_nanos(nanos.item);
}

fallible<timestamp> or_else(std::optional<timestamp> time, rejection why) {
  if (!time) return why;
  return *time;
}

/// The row of the table that has this name, or its plural.
template <class Table>
auto find_by_name(const Table& table, string_view name, const std::string& what) {
  const std::string lower = absl::AsciiStrToLower({name.data(), name.size()});
  std::vector<std::string> names;
  for (const auto& row : table) {
    names.emplace_back(row.name);
    if (lower == names.back() || lower == names.back() + "s") return row;
  }
  throw user_error("unknown " + what + " " + in_quotes(name), {}, suggest(name, names));
}

struct named_zone : time_zone {
  static named_zone parse(string_view name) {
    if (const auto found = find(name)) return {*found};
    throw user_error("unknown time zone " + in_quotes(name), {},
                     "name it as 'Europe/Berlin', 'UTC' or '+05:30'");
  }
};

struct written_format {
  static written_format parse(string_view text) {
    written_format format{time_format(text), std::string(text)};
    std::array<buffer<char>, 2> ends_of_a_second;
    format.pattern.format(timestamp(), {}, ends_of_a_second[0]);
    format.pattern.format(timestamp(1s - 1ns), {}, ends_of_a_second[1]);
    format.shows_fractions = !std::ranges::equal(ends_of_a_second[0], ends_of_a_second[1]);
    return format;
  }

  time_format pattern;
  std::string text;
  bool shows_fractions = true;
};

/// A fixed length, or a number of months.
struct calendar_unit {
  static calendar_unit parse(string_view name) {
    static constexpr auto units = std::to_array<calendar_unit>({{"nanosecond", 1ns},
                                                                {"microsecond", 1us},
                                                                {"millisecond", 1ms},
                                                                {"second", 1s},
                                                                {"minute", 1min},
                                                                {"hour", 1h},
                                                                {"day", 24h},
                                                                {"week", 168h},
                                                                {"month", {}, 1},
                                                                {"quarter", {}, 3},
                                                                {"year", {}, 12}});
    return find_by_name(units, name, "unit of time");
  }

  string_view name;
  duration length;
  int months = 0;
};

int64_t day_number(timestamp time) { return floor_divide(to_nanos(time), day_nanos); }

/// Monday is 0. The epoch was a Thursday.
int64_t weekday(timestamp time) { return floor_modulo(day_number(time) + 3, 7); }

std::chrono::year_month_day date_of(int64_t day) {
  return std::chrono::sys_days(std::chrono::days(day));
}

int64_t day_of_year(int64_t day) {
  return day - std::chrono::sys_days(date_of(day).year() / 1 / 1).time_since_epoch().count() + 1;
}

/// An ISO week belongs to the year of its Thursday.
int64_t thursday_of(timestamp time) { return day_number(time) - weekday(time) + 3; }

template <int64_t Unit, int64_t Within>
int64_t clock_field(timestamp time) {
  return floor_modulo(to_nanos(time), Within) / Unit;
}

/// What EXTRACT takes.
struct time_part {
  static time_part parse(string_view name) {
    constexpr int64_t minute = 60 * second_nanos;
    constexpr int64_t hour = 60 * minute;
    static constexpr auto parts = std::to_array<time_part>({
        {"year", [](timestamp t) -> int64_t { return to_civil(t).year; }},
        {"quarter", [](timestamp t) -> int64_t { return (to_civil(t).month + 2) / 3; }},
        {"month", [](timestamp t) -> int64_t { return to_civil(t).month; }},
        {"week", [](timestamp t) { return (day_of_year(thursday_of(t)) + 6) / 7; }},
        {"day", [](timestamp t) -> int64_t { return to_civil(t).day; }, day_nanos},
        {"hour", clock_field<hour, day_nanos>, hour, day_nanos},
        {"minute", clock_field<minute, hour>, minute, hour},
        {"second", clock_field<second_nanos, minute>, second_nanos, minute},
        {"millisecond", clock_field<1'000'000, second_nanos>, 1'000'000, second_nanos},
        {"microsecond", clock_field<1'000, second_nanos>, 1'000, second_nanos},
        {"nanosecond", clock_field<1, second_nanos>, 1, second_nanos},
        {"dow", [](timestamp t) { return (weekday(t) + 1) % 7 + 1; }},
        {"isodow", [](timestamp t) { return weekday(t) + 1; }},
        {"doy", [](timestamp t) { return day_of_year(day_number(t)); }},
        {"isoyear", [](timestamp t) -> int64_t { return int{date_of(thursday_of(t)).year()}; }},
        {"epoch", [](timestamp t) { return floor_divide(to_nanos(t), second_nanos); },
         second_nanos},
    });
    return find_by_name(parts, name, "part of a time");
  }

  fallible<int64_t> of_interval(duration length) const {
    if (unit == 0) return rejection{"an INTERVAL has no such part"};
    return (within == 0 ? length.count() : length.count() % within) / unit;
  }

  string_view name;
  int64_t (*of)(timestamp);
  /// For an interval: the part's length, and that of the next larger part.
  int64_t unit = 0;
  int64_t within = 0;
};

int64_t month_number(const civil_time& shown) { return int64_t{shown.year} * 12 + shown.month - 1; }

/// The same day and time in another month, or its last day if it is shorter.
fallible<timestamp> in_month(civil_time shown, int64_t number) {
  if (number < 0 || number > int64_t{12} * 9999) return out_of_range;
  shown.year = static_cast<int>(number / 12);
  shown.month = static_cast<int>(number % 12) + 1;
  const auto last = (std::chrono::year(shown.year) / shown.month / std::chrono::last).day();
  shown.day = std::min(shown.day, static_cast<int>(unsigned{last}));
  return or_else(from_civil(shown), out_of_range);
}

fallible<timestamp> add_units(const calendar_unit& unit, int64_t count, timestamp time) {
  const auto step = checked_multiply(count, unit.months == 0 ? unit.length.count() : unit.months);
  if (step.reason != nullptr) return out_of_range;
  if (unit.months == 0) return as_time(checked_add(to_nanos(time), step.item));
  const civil_time shown = to_civil(time);
  const auto month = checked_add(month_number(shown), step.item);
  return month.reason == nullptr ? in_month(shown, month.item) : out_of_range;
}

/// Whole units, rounded towards zero.
fallible<int64_t> units_between(const calendar_unit& unit, timestamp from, timestamp to) {
  const auto [early, late] = std::minmax(from, to);
  // Unsigned, because centuries of nanoseconds do not fit otherwise.
  auto count =
      static_cast<std::uint64_t>(to_nanos(late)) - static_cast<std::uint64_t>(to_nanos(early));
  if (unit.months == 0) {
    count /= static_cast<std::uint64_t>(unit.length.count());
  } else {
    const int64_t last_month = month_number(to_civil(late));
    const auto reached = in_month(to_civil(early), last_month);
    const int64_t unfinished = reached.reason != nullptr || reached.item > late ? 1 : 0;
    count = static_cast<std::uint64_t>((last_month - month_number(to_civil(early)) - unfinished) /
                                       unit.months);
  }
  if (count > INT64_MAX) return overflow;
  return static_cast<int64_t>(count) * (to < from ? -1 : 1);
}

/// Weeks start on Monday.
fallible<timestamp> round_down(timestamp time, const calendar_unit& unit) {
  if (unit.months != 0) {
    return in_month({}, month_number(to_civil(time)) / unit.months * unit.months);
  }
  const int64_t past = unit.length > 24h
                           ? weekday(time) * day_nanos + floor_modulo(to_nanos(time), day_nanos)
                           : floor_modulo(to_nanos(time), unit.length.count());
  return as_time(checked_subtract(to_nanos(time), past));
}

fallible<timestamp> round_up(timestamp time, const calendar_unit& unit) {
  const auto below = round_down(time, unit);
  return below.reason != nullptr || below.item == time ? below : add_units(unit, 1, below.item);
}

fallible<timestamp> round_down_in(const calendar_unit& unit, timestamp time,
                                  const named_zone& zone) {
  const auto local = round_down(zone.to_local(time), unit);
  if (local.reason != nullptr) return local;
  // An hour that the clocks show twice is two hours.
  if (unit.months == 0 && unit.length < 24h) {
    return saturating_add(local.item, -zone.offset_at(time));
  }
  return zone.to_utc(local.item);
}

/// How many starts of a unit lie after one time and up to the other. Weeks are whole ones.
fallible<int64_t> boundaries_between(const calendar_unit& unit, timestamp from, timestamp to) {
  const calendar_unit step = unit.length > 24h ? calendar_unit{"day", 24h} : unit;
  const auto first = round_down(from, step);
  const auto last = round_down(to, step);
  if (first.reason != nullptr || last.reason != nullptr) return out_of_range;
  return units_between(unit, first.item, last.item);
}

fallible<timestamp> time_of_parts(int64_t year, int64_t month, int64_t day, int64_t hour,
                                  int64_t minute, double seconds) {
  constexpr rejection no_such_time{"no such date or time"};
  const auto part = [](int64_t number) {
    return static_cast<int>(std::clamp<int64_t>(number, -1, 9999));
  };
  const auto start = from_civil({part(year), part(month), part(day), part(hour), part(minute)});
  const auto rest =
      seconds >= 0 && seconds < 60 ? to_timestamp(seconds, time_unit::s) : std::nullopt;
  if (!start || !rest) return no_such_time;
  return as_time(checked_add(to_nanos(*start), to_nanos(*rest)));
}

template <class Number>
fallible<timestamp> from_epoch(Number count, int64_t digits) {
  if (digits < 0 || digits > 12 || digits % 3 != 0) {
    return rejection{"a precision other than 0, 3, 6, 9 or 12"};
  }
  return or_else(to_timestamp(count, static_cast<time_unit>(digits / 3)), out_of_range);
}

void add_parts(function_catalog& catalog) {
  catalog.add("extract",
              make_function([](const time_part& part, timestamp time) { return part.of(time); }));
  catalog.add("extract", make_function([](const time_part& part, duration length) {
                return part.of_interval(length);
              }));
  catalog.add_alias("date_part", "extract");
  const auto add_shorthand = [&](const char* name, const char* part) {
    catalog.add(name,
                make_function([of = time_part::parse(part).of](timestamp t) { return of(t); }));
  };
  for (const char* part : {"year", "quarter", "month", "week", "day", "hour", "minute", "second"}) {
    add_shorthand(part, part);
  }
  add_shorthand("dayofmonth", "day");
  add_shorthand("dayofweek", "dow");
  add_shorthand("dayofyear", "doy");
  add_shorthand("unix_timestamp", "epoch");
}

void add_calendar(function_catalog& catalog) {
  catalog.add("floor", make_function(round_down));
  catalog.add("ceil", make_function(round_up));
  catalog.add_alias("ceiling", "ceil");
  catalog.add("date_trunc", make_function([](const calendar_unit& unit, timestamp time) {
                return round_down(time, unit);
              }));
  catalog.add("date_trunc", make_function(round_down_in));
  catalog.add("time_bucket",
              make_function([](duration size, timestamp time) -> fallible<timestamp> {
                if (size <= 0s) return rejection{"a size that is not positive"};
                return as_time(
                    checked_subtract(to_nanos(time), floor_modulo(to_nanos(time), size.count())));
              }));
  catalog.add("timestampadd", make_function(add_units));
  catalog.add("timestampdiff", make_function(units_between));
  catalog.add("date_diff", make_function(boundaries_between));
  catalog.add_alias("datediff", "date_diff");
  catalog.add("date_add", make_function(add_units));
  catalog.add("date_add", make_function([](timestamp time, duration length) {
                return as_time(checked_add(to_nanos(time), length.count()));
              }));
  catalog.add("last_day", make_function([](timestamp time) {
                return in_month({.day = 31}, month_number(to_civil(time)));
              }));
  catalog.add("make_timestamp", make_function(time_of_parts));
  catalog.add("make_timestamp",
              make_function([](int64_t micros) { return from_epoch(micros, 6); }));
  catalog.add("make_date", make_function([](int64_t year, int64_t month, int64_t day) {
                return time_of_parts(year, month, day, 0, 0, 0);
              }));
  catalog.add("timezone", make_function([](const named_zone& zone, timestamp time) {
                return zone.to_local(time);
              }));
  catalog.add("convert_tz",
              make_function([](timestamp time, const named_zone& from, const named_zone& to) {
                return to.to_local(from.to_utc(time));
              }));
}

void add_epochs(function_catalog& catalog) {
  catalog.add("to_timestamp", make_function([](int64_t count) { return from_epoch(count, 0); }));
  catalog.add("to_timestamp", make_function([](double count) { return from_epoch(count, 0); }));
  catalog.add("to_timestamp_ltz", make_function(from_epoch<int64_t>));
  catalog.add("to_timestamp_ltz", make_function(from_epoch<double>));
  catalog.add("to_timestamp_ltz",
              make_function([](int64_t count) { return from_epoch(count, 3); }));
  const auto seconds_in = [](duration length) {
    const auto whole = std::chrono::duration_cast<std::chrono::seconds>(length);
    return static_cast<double>(whole.count()) + static_cast<double>((length - whole).count()) / 1e9;
  };
  catalog.add("epoch",
              make_function([=](timestamp time) { return seconds_in(time.time_since_epoch()); }));
  catalog.add("epoch", make_function(seconds_in));
  const auto add_counts = [&](const char* name, time_unit unit) {
    const int64_t nanos = nanos_per(unit);
    catalog.add(name, make_function([=](timestamp t) { return floor_divide(to_nanos(t), nanos); }));
    catalog.add(name, make_function([=](duration length) { return length.count() / nanos; }));
    catalog.add(name, make_function([=](int64_t count) {
                  return or_else(to_timestamp(count, unit), out_of_range);
                }));
  };
  add_counts("epoch_ms", time_unit::ms);
  add_counts("epoch_us", time_unit::us);
  add_counts("epoch_ns", time_unit::ns);
}

/// A source reads most forms of time by itself, which surprises those who meant to.
expression read_again(const std::vector<expression>& given, const location& where) {
  if (given[0].type() != data_type::timestamp) {
    throw user_error(
        "to_timestamp takes a number of seconds, or text and then perhaps a format and a zone, as "
        "text",
        where);
  }
  if (given.size() == 1) return given[0];
  throw user_error(printable(to_string(given[0]), 80) + " is already a TIMESTAMP", where,
                   "use it as it is; to have it read by this format, set its source's "
                   "timestamp_format, or declare it as VARCHAR in CREATE TABLE");
}

void add_reading(function_catalog& catalog) {
  catalog.add("to_timestamp", make_function([](string_view text) {
                return or_else(parse_timestamp(text), unreadable);
              }));
  catalog.add("to_timestamp", make_function([](string_view text, const written_format& format) {
                return or_else(format.pattern.parse(text), unreadable);
              }));
  catalog.add("to_timestamp", make_function([](string_view text, const written_format& format,
                                               const named_zone& zone) {
                return or_else(format.pattern.parse(text, zone), unreadable);
              }));
  catalog.add_rewrite("to_timestamp", 1, 3, read_again);
  catalog.add_alias("strptime", "to_timestamp");
  catalog.add("try_to_timestamp", make_function([](string_view text, const written_format& format) {
                return format.pattern.parse(text);
              }));
  catalog.add_rewrite("to_date", 1, 2, [](std::vector<expression> given, const location& where) {
    if (given[0].type() != data_type::timestamp) given = {make_call("to_timestamp", given, where)};
    given.push_back(make_constant(std::string("day")));
    return make_call("floor", std::move(given), where);
  });
  catalog.add_rewrite(
      "unix_timestamp", 1, 2, [](std::vector<expression> given, const location& where) {
        return make_call("unix_timestamp", {make_call("to_timestamp", std::move(given), where)},
                         where);
      });
}

struct time_writer {
  time_writer() = default;
  /// A copy needs only a buffer of its own.
  time_writer(const time_writer& /*other*/) {}
  time_writer(time_writer&&) = default;
  time_writer& operator=(const time_writer&) = delete;

  string_view operator()(timestamp time, const written_format& format, const named_zone& zone) {
    out.clear();
    format.pattern.format(time, zone, out);
    return {out.data(), out.size()};
  }

  /// In UTC. Many rows in turn are of one second.
  string_view write(timestamp time, const written_format& format) {
    const int64_t second = floor_divide(to_nanos(time), duration(1s).count());
    if (!format.shows_fractions && second == last_second && format.text == last_format)
      return {out.data(), out.size()};
    last_second = second;
    last_format = format.text;
    return (*this)(time, format, {});
  }

  buffer<char> out;
  std::optional<int64_t> last_second;
  std::string last_format;
};

/// A pattern of PostgreSQL's, such as 'YYYY-MM-DD HH24:MI:SS'.
struct postgres_format : written_format {
  static postgres_format parse(string_view pattern) {
    // There, mm is the month, which nobody means after the hour.
    if (pattern.find('%') != string_view::npos || pattern.find(":mm") != string_view::npos)
      return {written_format::parse(pattern)};
    static constexpr auto fields =
        std::to_array<std::pair<string_view, string_view>>({{"YYYY", "yyyy"},
                                                            {"YY", "yy"},
                                                            {"Month", "MMMM"},
                                                            {"Mon", "MMM"},
                                                            {"MM", "MM"},
                                                            {"DDD", "DDD"},
                                                            {"DD", "dd"},
                                                            {"Day", "EEEE"},
                                                            {"Dy", "EEE"},
                                                            {"HH24", "HH"},
                                                            {"HH12", "hh"},
                                                            {"HH", "hh"},
                                                            {"MI", "mm"},
                                                            {"SS", "ss"},
                                                            {"MS", "SSS"},
                                                            {"US", "SSSSSS"},
                                                            {"AM", "a"},
                                                            {"PM", "a"}});
    std::string java;
    for (string_view rest = pattern; !rest.empty();) {
      const auto* field = std::ranges::find_if(fields, [&](const auto& each) {
        return same_name(rest.substr(0, each.first.size()), each.first);
      });
      const std::size_t close = rest[0] == '"' ? rest.find('"', 1) : string_view::npos;
      if (close != string_view::npos) {
        if (close > 1)
          java += "'" + absl::StrReplaceAll(std::string(rest.substr(1, close - 1)), {{"'", "''"}}) +
                  "'";
      } else if (field != fields.end()) {
        java += field->second;
      } else if (absl::ascii_isalpha(static_cast<unsigned char>(rest[0])) && rest[0] != 'T') {
        throw user_error(
            "to_char has no field " + in_quotes(rest), {},
            "write it like 'YYYY-MM-DD HH24:MI:SS', with other letters between double quotes");
      } else {
        java.append(rest[0] == '\'' ? 2 : 1, rest[0]);
      }
      rest.remove_prefix(close != string_view::npos ? close + 1
                         : field != fields.end()    ? field->first.size()
                                                    : 1);
    }
    return {written_format::parse(java)};
  }
};

/// Writes times in UTC. Rows in turn that are of one second, and of one format, share their text.
template <class Format>
scalar_function writing_by_format() {
  using format_reader = detail::cell_access<Format>;
  const auto write = [writer = time_writer(),
                      formats = format_reader()](kernel_call& call) mutable {
    const auto* const times = call.arguments[0].as<int64_t>();
    const auto* const patterns = call.arguments[1].as<string_view>();
    std::optional<int64_t> last_second;
    string_view last_pattern;
    string_view text;
    for (std::size_t row = call.current; row < call.count; ++row) {
      if (call.nulls[row] != 0) continue;
      const int64_t second = floor_divide(times[row], duration(1s).count());
      if (second != last_second || patterns[row].data() != last_pattern.data() ||
          patterns[row].size() != last_pattern.size()) {
        call.current = row;
        const Format& format = formats.read(call.arguments[1], row);
        text = call.memory->keep(writer.write(from_nanos(times[row]), format));
        last_second = format.shows_fractions ? std::nullopt : std::optional(second);
        last_pattern = patterns[row];
      }
      static_cast<string_view*>(call.results)[row] = text;
    }
  };
  return {{{data_type::timestamp}, format_reader::parameter}, data_type::varchar, write};
}

void add_writing(function_catalog& catalog) {
  catalog.add("to_char", writing_by_format<postgres_format>());
  for (const auto& [name, pattern] : {std::pair("dayname", "%A"), std::pair("monthname", "%B")}) {
    catalog.add(name,
                make_function([writer = time_writer(), format = written_format::parse(pattern)](
                                  timestamp time) mutable { return writer.write(time, format); }));
  }
  catalog.add("date_format", make_function(time_writer()));
  catalog.add("date_format", writing_by_format<written_format>());
  catalog.add_alias("strftime", "date_format");
  catalog.add_rewrite(
      "from_unixtime", 1, 2, [](std::vector<expression> given, const location& where) {
        given[0] = make_call("to_timestamp_ltz", {given[0], make_constant(int64_t{0})}, where);
        if (given.size() == 1) given.push_back(make_constant(std::string("yyyy-MM-dd HH:mm:ss")));
        return make_call("date_format", std::move(given), where);
      });
}

}  // namespace

void add_time_functions(function_catalog& catalog) {
  add_parts(catalog);
  add_calendar(catalog);
  add_epochs(catalog);
  add_reading(catalog);
  add_writing(catalog);
}

}  // namespace cep
