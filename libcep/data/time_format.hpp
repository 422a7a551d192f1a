// Reads and writes timestamps by a pattern, in the style of strptime or of Java and Flink.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/buffer.hpp"
#include "libcep/data/time_zone.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {

enum class time_field : std::uint8_t;

/// Stands for the year of a time that names none, until its source has told it from the order of
/// rows. It is a leap year that no log is from.
inline constexpr int unknown_year = 1680;

class time_format {
 public:
  /// A pattern with a % is strptime's ("%d/%m/%Y %H:%M:%S.%f"), and any other is Java's
  /// ("dd/MM/yyyy HH:mm:ss.SSS"). Throws user_error, at `where`, for a field that is not known.
  explicit time_format(std::string_view pattern, const location& where = {});

  /// Fields that the pattern lacks are those of 1970-01-01 00:00:00, and without an offset the time
  /// is local to `zone`. Nothing if the text does not match, or names an impossible date.
  std::optional<timestamp> parse(std::string_view text, const time_zone& zone = {}) const;

  /// Whether it has a month and no year.
  bool lacks_year() const;
  /// For such a pattern: the time in unknown_year, and in UTC unless it names an offset.
  std::optional<timestamp> parse_without_year(std::string_view text) const;
  bool has_offset() const;

  /// Appends what a clock in `zone` shows.
  void format(timestamp time, const time_zone& zone, buffer<char>& out) const;

  /// A field with its number of digits, or one literal character.
  struct part {
    time_field field;
    std::uint8_t width = 0;
    char literal = 0;
  };

 private:
  bool has(std::initializer_list<time_field> fields) const;

  std::vector<part> parts_;
};

}  // namespace cep
