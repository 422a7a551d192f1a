// Settles what only the order of a column's times can tell: the year of those that name none, and
// which of the two a time is in the hour that comes twice in autumn.
#pragma once

#include <cstdint>
#include <optional>

#include "libcep/data/time_zone.hpp"

namespace cep {

/// Its bytes are part of the stored format.
class time_sequence {
 public:
  bool has_year() const { return floor_ != start_of_time; }
  /// The next time in unknown_year will be the latest that is not after `bound`, and none after it
  /// will lie before `floor`, or by default more than a month before it.
  void begin_years(timestamp yearless, timestamp bound, std::optional<timestamp> floor);
  /// Goes on where another file's times have got to.
  void take_year_from(const time_sequence& other);
  /// The local time in the year that is nearest to the one before. Nothing for 29 February of a
  /// common year.
  std::optional<timestamp> with_year(timestamp yearless);

  /// Which of the two is next.
  timestamp choose(timestamp first, timestamp second) const;
  void add(timestamp time);

 private:
  /// Both are local.
  timestamp floor_ = start_of_time;
  timestamp latest_with_year_ = start_of_time;

  timestamp latest_ = start_of_time;
  /// The last change of time, and by how many the recent ones forwards outnumber those back.
  duration step_{0};
  std::int64_t trend_ = 0;
  /// How many rows had each of the last two times.
  std::uint64_t run_ = 0;
  std::uint64_t run_before_ = 0;
};

bool lacks_year(timestamp time);

}  // namespace cep
