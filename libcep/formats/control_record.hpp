// What a source's stages tell each other besides values. Control records travel in line with the
// rows, so that they take effect at the same place whichever actor parses them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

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
};

/// A good row on one line has none.
struct control_record {
  control_kind kind = control_kind::skipped;
  /// Why the row is rejected.
  std::string reason;
  /// The split that has its turn, or is idle.
  std::uint64_t split = 0;

  friend bool operator==(const control_record&, const control_record&) = default;
};

inline control_record rejected_for(std::string reason) {
  return {control_kind::rejected, std::move(reason)};
}

/// A batch holds them in a column of bytes, which is empty for a row that has none. So a clean
/// batch is known by two offsets, and costs nothing for each row.
std::string encode_control(const control_record& control);
/// Throws run_error if the bytes are damaged.
control_record decode_control(std::string_view bytes);

}  // namespace cep
