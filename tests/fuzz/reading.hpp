// What the fuzz targets of formats share.
#pragma once

#include <cstdint>
#include <string>

#include "tests/formats/read_text.hpp"

namespace cep::test {

/// The bytes must be refused, or give the same rows in large chunks and in small ones.
inline void expect_alike_in_pieces(const std::string& bytes, read_options options,
                                   std::uint8_t choice) {
  options.limits.max_line_bytes = 100'000;
  options.limits.max_columns = 200;
  text_read expected;
  try {
    expected = read_text(bytes, options);
  } catch (const user_error&) {
    return;
  } catch (const run_error&) {
    return;
  }
  options.limits.batch_rows = 1U + choice / 128U;
  const text_read in_pieces = read_text(bytes, options, {.step = 1U + choice / 16U});
  CEP_ASSERT(in_pieces.rows == expected.rows && in_pieces.failure == expected.failure);
}

}  // namespace cep::test
