#include "libcep/data/time_zone.hpp"

#include <algorithm>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/time/time.h>

namespace cep {
namespace {

namespace chrono = std::chrono;

constexpr std::int64_t seconds_per_day = 86'400;

bool starts_with_digit(std::string_view text) {
  return !text.empty() && absl::ascii_isdigit(static_cast<unsigned char>(text.front()));
}

bool within(int number, int lowest, int highest) { return number >= lowest && number <= highest; }

/// Takes one or two digits; -1 if there are fewer than `fewest`.
int take_digits(std::string_view& text, int fewest) {
  int number = 0;
  int count = 0;
  for (; count < 2 && starts_with_digit(text); ++count) {
    number = number * 10 + (text.front() - '0');
    text.remove_prefix(1);
  }
  return count < fewest ? -1 : number;
}

/// The database is a folder of files, so only what looks like a zone's name may reach it. The
/// host's own zone is left out because results must not depend on the host.
bool may_name_a_zone(std::string_view name) {
  const auto allowed = [](char character) {
    return absl::ascii_isalnum(static_cast<unsigned char>(character)) ||
           std::string_view("/_+-").find(character) != std::string_view::npos;
  };
  return !name.empty() && absl::ascii_isupper(static_cast<unsigned char>(name.front())) &&
         std::all_of(name.begin(), name.end(), allowed);
}

std::int64_t whole_seconds(timestamp time) {
  return floor_divide(to_nanos(time), nanos_per(time_unit::s));
}

}  // namespace

civil_time to_civil(timestamp time) {
  const std::int64_t seconds = whole_seconds(time);
  const std::int64_t days = floor_divide(seconds, seconds_per_day);
  const chrono::year_month_day date{chrono::sys_days(chrono::days(days))};
  const auto of_day = static_cast<int>(seconds - days * seconds_per_day);
  const std::int64_t rest = to_nanos(time) % nanos_per(time_unit::s);
  return {static_cast<int>(date.year()),
          static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day())),
          of_day / 3600,
          of_day / 60 % 60,
          of_day % 60,
          static_cast<int>(rest < 0 ? rest + nanos_per(time_unit::s) : rest)};
}

std::optional<timestamp> from_civil(const civil_time& shown, duration offset) {
  if (!within(shown.year, 1677, 2262) || !within(shown.month, 1, 12) || !within(shown.day, 1, 31) ||
      !within(shown.hour, 0, 23) || !within(shown.minute, 0, 59) || !within(shown.second, 0, 59) ||
      !within(shown.nanosecond, 0, 999'999'999)) {
    return std::nullopt;
  }
  const chrono::year_month_day date(chrono::year(shown.year),
                                    chrono::month(static_cast<unsigned>(shown.month)),
                                    chrono::day(static_cast<unsigned>(shown.day)));
  if (shown.day > 28 && !date.ok()) return std::nullopt;
  const std::int64_t seconds = chrono::sys_days(date).time_since_epoch().count() * seconds_per_day +
                               shown.hour * 3600 + shown.minute * 60 + shown.second;
  const auto nanos = __extension__ static_cast<__int128>(seconds) * nanos_per(time_unit::s) +
                     shown.nanosecond - offset.count();
  if (nanos <= to_nanos(start_of_time) || nanos >= to_nanos(end_of_time)) return std::nullopt;
  return from_nanos(static_cast<std::int64_t>(nanos));
}

std::optional<duration> take_utc_offset(std::string_view& text) {
  if (text.empty()) return std::nullopt;
  if (text.front() == 'Z' || text.front() == 'z') {
    text.remove_prefix(1);
    return duration::zero();
  }
  const absl::string_view start(text.data(), text.size());
  const bool named = text.front() > '9' && (absl::StartsWithIgnoreCase(start, "UTC") ||
                                            absl::StartsWithIgnoreCase(start, "GMT"));
  if (named) text.remove_prefix(3);
  const bool behind = text.starts_with('-');
  if (!behind && !text.starts_with('+')) {
    return named ? std::optional(duration::zero()) : std::nullopt;
  }
  text.remove_prefix(1);
  const int hours = take_digits(text, 1);
  const bool has_colon = text.starts_with(':');
  if (has_colon) text.remove_prefix(1);
  const bool has_minutes = has_colon || starts_with_digit(text);
  const int minutes = has_minutes ? take_digits(text, 2) : 0;
  if (!within(hours, 0, 23) || !within(minutes, 0, 59)) return std::nullopt;
  return chrono::minutes((hours * 60 + minutes) * (behind ? -1 : 1));
}

struct time_zone::rules {
  absl::TimeZone zone;
};

std::optional<time_zone> time_zone::find(std::string_view name) {
  absl::TimeZone zone;
  std::string_view rest = name;
  if (const auto offset = take_utc_offset(rest); offset && rest.empty()) {
    if (*offset == duration::zero()) return time_zone();
    zone = absl::FixedTimeZone(static_cast<int>(offset->count() / nanos_per(time_unit::s)));
  } else if (!may_name_a_zone(name) || !absl::LoadTimeZone(std::string(name), &zone)) {
    return std::nullopt;
  }
  time_zone found;
  found.rules_ = std::make_shared<const rules>(rules{zone});
  return found;
}

duration time_zone::offset_at(timestamp time) const {
  if (is_utc()) return duration::zero();
  return chrono::seconds(rules_->zone.At(absl::FromUnixSeconds(whole_seconds(time))).offset);
}

timestamp time_zone::to_utc(timestamp local) const {
  if (is_utc()) return local;
  const std::int64_t shown = whole_seconds(local);
  const absl::Time instant = rules_->zone.At(absl::CivilSecond(1970) + shown).pre;
  return saturating_add(local, chrono::seconds(absl::ToUnixSeconds(instant) - shown));
}

std::optional<timestamp> time_zone::repeat_of(timestamp time) const {
  if (is_utc()) return std::nullopt;
  const absl::Time instant = absl::FromUnixSeconds(whole_seconds(time));
  const auto both = rules_->zone.At(rules_->zone.At(instant).cs);
  if (both.kind != absl::TimeZone::TimeInfo::REPEATED || both.post == instant) return std::nullopt;
  return saturating_add(time, chrono::seconds(absl::ToInt64Seconds(both.post - instant)));
}

std::optional<timestamp> time_zone::at(const civil_time& shown,
                                       std::string_view abbreviation) const {
  const auto first = is_utc() ? std::nullopt : at(shown);
  if (!first) return std::nullopt;
  // Some programs name summer time all year round.
  for (const int days : {0, 1, -183}) {
    const timestamp near = saturating_add(*first, chrono::days(days));
    const auto then = rules_->zone.At(absl::FromUnixSeconds(whole_seconds(near)));
    if (abbreviation == then.zone_abbr) return from_civil(shown, chrono::seconds(then.offset));
  }
  return std::nullopt;
}

std::optional<timestamp> time_zone::at(const civil_time& shown) const {
  const auto local = from_civil(shown);
  if (!local || is_utc()) return local;
  const timestamp time = to_utc(*local);
  if (time == start_of_time || time == end_of_time) return std::nullopt;
  return time;
}

}  // namespace cep
