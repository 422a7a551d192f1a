// Finds the ends of JSON strings from a list of *stops*, made for a window of text at a time: its
// quotes, backslashes, control characters and bytes above 127. A scan could begin only when the
// value before had been found. With the list, the processor works on several values at once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "libcep/data/json_scanner.hpp"
#include "libcep/formats/instruction_set.hpp"

namespace cep {

class string_index {
 public:
  /// A guess at the place in the list of the next stop. A wrong one costs only time.
  using cursor = std::size_t;

  explicit string_index(instruction_set instructions) : instructions_(instructions) {}

  static std::size_t count_stops(std::string_view text);

  /// The text ends there, and has buffer_padding bytes after it.
  void start(const char* end) {
    end_ = end;
    count_ = 0;
  }

  /// As json_scanner::skip_plain_string, for a quote in that text. It moves the cursor on.
  const char* skip_plain_string(const char* quote, cursor& next) {
    if (instructions_ < instruction_set::avx2) return json_scanner::skip_plain_string(quote, end_);
    if (next + 1 >= count_ || window_ + stops_[next] != quote) [[unlikely]] {
      next = seek(quote, next);
      if (next + 1 >= count_) return nullptr;
    }
    const char* const stop = window_ + stops_[next + 1];
    next += 2;
    return *stop == '"' ? stop + 1 : nullptr;
  }

 private:
  static constexpr std::size_t window_bytes = 4096;

  /// Moves the window to the quote, unless that and the stop after it are listed.
  cursor seek(const char* quote, cursor guess);

  /// The list is worth making only with vector instructions that not all processors have.
  instruction_set instructions_;
  const char* end_ = nullptr;
  const char* window_ = nullptr;
  std::size_t count_ = 0;
  /// Offsets in the window. They are written up to 32 at a time.
  std::array<std::uint16_t, window_bytes + 32> stops_{};
};

}  // namespace cep
