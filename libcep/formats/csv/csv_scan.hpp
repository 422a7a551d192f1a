// Finds the fields of CSV text, 64 bytes at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "libcep/formats/instruction_set.hpp"

namespace cep {

struct scan_result {
  /// How many separators and line ends were found.
  std::size_t delimiters = 0;
  std::size_t line_ends = 0;
  /// False if there may be a byte above 127.
  bool is_ascii = true;
};

/// Entries that a scan may write beyond those that it counts.
inline constexpr std::size_t scan_slack = 64;

/// Scans text[begin, end), where a record begins, and writes to `starts` the offset after each
/// delimiter outside quotes. It stops at a line break within quotes, and at a quote that does not
/// stand right at a field's edge. It reads up to 63 bytes past `end`.
scan_result scan_fields(instruction_set instructions, const char* text, std::uint32_t begin,
                        std::uint32_t end, char separator, std::uint32_t* starts);

}  // namespace cep
