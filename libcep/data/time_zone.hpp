// Time zones and the calendar: between an instant and what a wall clock shows.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "libcep/data/time.hpp"

namespace cep {

/// A date of the Gregorian calendar and a time of day, in no particular zone.
struct civil_time {
  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int nanosecond = 0;

  friend bool operator==(const civil_time&, const civil_time&) = default;
};

/// What a clock in UTC shows.
civil_time to_civil(timestamp time);

/// When a clock that is `offset` ahead of UTC shows this. Nothing if there is no such date or time
/// of day, or if a timestamp cannot hold it (before 1677 or after 2262).
std::optional<timestamp> from_civil(const civil_time& shown, duration offset = {});

/// Takes an offset from UTC off the front of the text: Z, UTC, GMT, +01, -0530, +05:30, UTC+1.
std::optional<duration> take_utc_offset(std::string_view& text);

/// Cheap to copy, and safe to share between threads. A *local* time is the timestamp at which a
/// clock in UTC shows what the zone's clocks do.
class time_zone {
 public:
  /// UTC.
  time_zone() = default;

  /// A zone of the IANA database, such as "Europe/Berlin", or a fixed offset, such as "+05:30".
  static std::optional<time_zone> find(std::string_view name);

  bool is_utc() const { return rules_ == nullptr; }

  /// How far the zone's clocks are ahead of UTC.
  duration offset_at(timestamp time) const;

  timestamp to_local(timestamp time) const { return saturating_add(time, offset_at(time)); }

  /// A local time that the clocks showed twice, or skipped, is read with the offset from before the
  /// change. Stops at the start and the end of time.
  timestamp to_utc(timestamp local) const;

  /// from_civil and then to_utc; nothing if either has no answer.
  std::optional<timestamp> at(const civil_time& shown) const;

  /// If the clocks were put back and show the same time again, when that is.
  std::optional<timestamp> repeat_of(timestamp time) const;
  /// When its clocks show this under an abbreviation such as CEST; nothing if they never do.
  std::optional<timestamp> at(const civil_time& shown, std::string_view abbreviation) const;

 private:
  struct rules;
  std::shared_ptr<const rules> rules_;
};

}  // namespace cep
