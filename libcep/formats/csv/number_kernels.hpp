// Converts one field of many rows to numbers, eight digits to a machine word and several words to
// an instruction. A kernel takes only the plainest forms, and marks every other cell as odd.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "libcep/formats/instruction_set.hpp"

namespace cep {

/// One field of consecutive rows, as scan_fields found them.
struct field_run {
  const char* text = nullptr;
  /// Row i's field starts at starts[i * stride], and its delimiter is just before the next start.
  const std::uint32_t* starts = nullptr;
  std::size_t stride = 0;
  std::size_t rows = 0;
  /// Whether the field may end with the CR of a CRLF.
  bool may_end_with_cr = false;

  std::string_view operator[](std::size_t row) const {
    const std::uint32_t* bounds = starts + row * stride;
    const char* end = text + bounds[1] - 1;
    return {text + bounds[0], may_end_with_cr && end[-1] == '\r' ? end - 1 : end};
  }
};

/// A kernel's working memory, with one lane for each row.
struct alignas(64) number_lanes {
  static constexpr std::size_t max_rows = 256;
  /// A kernel reads this many bytes before a field, and 8 from its start.
  static constexpr std::size_t look_behind = 16;
  static constexpr std::size_t widest_vector = 8;

  /// Not 0 for each cell that the latest kernel could not convert.
  std::array<std::uint64_t, max_rows + widest_vector> odd{};
  /// A pair for each row of a run that cannot be read where the scan left it.
  std::array<std::uint32_t, 2 * max_rows> starts{};
};

/// How many words a column's longest field took in its latest run, which the next is tried with.
using field_words = std::uint8_t;

/// What an integer such as 007 is taken for.
enum class leading_zeros : std::uint8_t { plain, odd };

/// Each says whether any cell is odd. It writes whole vectors: up to 7 values too many. If `out`
/// is null it only checks the cells.
struct number_kernels {
  bool (*to_integers)(const field_run& fields, field_words& width, number_lanes& lanes,
                      leading_zeros zeros, std::int64_t* out);
  bool (*to_doubles)(const field_run& fields, field_words& width, number_lanes& lanes,
                     char decimal_mark, double* out);
};

number_kernels number_kernels_for(instruction_set instructions);

}  // namespace cep
