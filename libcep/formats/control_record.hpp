// What a source's stages tell each other besides values. Control records travel in line with the
// rows, so that they take effect at the same place whichever actor parses them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "libcep/data/time.hpp"

namespace cep {

/// The values are stored in checkpoints.
enum class control_kind : std::uint8_t {
  /// A good row on several lines.
  spans_lines,
  /// Not a row: a blank line, a title, the header.
  skipped,
  rejected,
  /// Not a row, and no text: a live input has been silent for its idle timeout.
  idle_tick,
  /// Not rows either: see partition_times::turn_to and set_idle.
  split_turn,
  split_idle,
  /// Not a row either: see partition_times::expect.
  split_ahead,
  /// A good row, of which the user is to be told something once.
  notice,
  /// A good row with a local time that the clocks showed twice. It was read as the first.
  repeated_hour,
};

constexpr bool keeps_row(control_kind kind) {
  return kind == control_kind::spans_lines || kind >= control_kind::notice;
}

/// A good row on one line has none.
struct control_record {
  control_kind kind = control_kind::skipped;
  /// Why the row is rejected; a notice; a file_turn; a split's next time; or, unless it is empty,
  /// that an idle split has ended.
  std::string reason;
  /// The split that is meant; how many skipped lines are neither blank nor a header; how many rows
  /// were lost to damage; or the column_bit of each column with a repeated hour.
  std::uint64_t split = 0;

  friend bool operator==(const control_record&, const control_record&) = default;
};

inline control_record rejected_for(std::string reason) {
  return {control_kind::rejected, std::move(reason)};
}

/// For bytes that held so many rows, at least one. A file that has any fails the run at its end.
inline control_record lost_to_damage(std::string reason, std::uint64_t rows) {
  return {control_kind::rejected, std::move(reason), rows};
}

inline control_record skipped_lines(std::uint64_t counted) {
  return {control_kind::skipped, {}, counted};
}

constexpr std::uint64_t column_bit(std::size_t index) { return std::uint64_t{1} << (index % 64); }

/// What a split_turn tells of a split that is a file.
struct file_turn {
  std::string name;
  /// If its times name no year, the first of them is the latest that is not after this.
  timestamp year_bound = start_of_time;
};

std::string encode_turn(const file_turn& turn);
file_turn decode_turn(std::string_view bytes);

/// A batch holds them in a column of bytes, which is empty for a row that has none. So a clean
/// batch is known by two offsets, and costs nothing for each row.
std::string encode_control(const control_record& control);
/// Throws run_error if the bytes are damaged.
control_record decode_control(std::string_view bytes);

}  // namespace cep
