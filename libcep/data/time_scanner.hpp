// Takes the parts of a date or a time off the front of a text, for the two timestamp parsers.
#pragma once

#include <cstddef>
#include <string_view>

#include <absl/strings/ascii.h>

#include "libcep/data/time_zone.hpp"

namespace cep {

/// A part that is missing spoils the scanner, so that callers need ask only once, at the end.
class time_scanner {
 public:
  explicit time_scanner(std::string_view text) : rest_(text) {}

  std::string_view& rest() { return rest_; }
  /// Whether everything that was asked for was there, and nothing else.
  bool finished() const { return sound_ && rest_.empty(); }
  void require(bool condition) { sound_ = sound_ && condition; }

  bool at_digit() const {
    return !rest_.empty() && absl::ascii_isdigit(static_cast<unsigned char>(rest_.front()));
  }

  bool skip(char wanted) {
    if (rest_.empty() || rest_.front() != wanted) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool skip_spaces() {
    const bool any = skip(' ');
    while (skip(' ')) continue;
    return any;
  }

  /// Skips a word of ASCII letters, in any letter case.
  bool skip_word(std::string_view word) {
    if (rest_.size() < word.size()) return false;
    for (std::size_t i = 0; i < word.size(); ++i) {
      if ((rest_[i] | ' ') != (word[i] | ' ')) return false;
    }
    rest_.remove_prefix(word.size());
    return true;
  }

  /// `most` is at most 9.
  int number(int fewest, int most) {
    int total = 0;
    for (digits_ = 0; digits_ < most && at_digit(); ++digits_) {
      total = total * 10 + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    require(digits_ >= fewest);
    return total;
  }

  /// How many digits the last number had.
  int digits() const { return digits_; }

  /// The digits after a decimal point, as nanoseconds.
  int fraction() {
    int nanos = number(1, 9);
    for (int scale = digits_; scale < 9; ++scale) nanos *= 10;
    while (at_digit()) rest_.remove_prefix(1);
    return nanos;
  }

  /// Two digits stand for 1969 to 2068, as in POSIX.
  static int full_year(int two_digits) { return two_digits + (two_digits < 69 ? 2000 : 1900); }

  /// From a 12-hour clock's hour to a 24-hour clock's.
  int full_hour(int hour, bool after_noon) {
    require(hour >= 1 && hour <= 12);
    return hour % 12 + (after_noon ? 12 : 0);
  }

  /// A leap second is the last instant of its minute, so that it keeps its place in the order.
  static void fold_leap_second(civil_time& shown) {
    if (shown.second != 60 || shown.minute != 59) return;
    shown.second = 59;
    shown.nanosecond = 999'999'999;
  }

 private:
  std::string_view rest_;
  int digits_ = 0;
  bool sound_ = true;
};

}  // namespace cep
