// Feeds arbitrary bytes to a source's reading path: decompression, decoding, inference, cutting and
// parsing. They must be read or refused, and read alike by every kernel and at every chunk size.
#include <cstddef>
#include <cstdint>
#include <string>

#include "tests/formats/read_text.hpp"

namespace cep {
namespace {

/// The first byte chooses the settings.
read_options options_for(std::uint8_t choice) {
  read_options options;
  options.limits.max_line_bytes = (choice & 1U) != 0 ? 100 : 100'000;
  options.limits.max_columns = 200;
  options.declares_all = (choice & 2U) != 0;
  if (options.declares_all) {
    options.declared = {{"a", data_type::bigint}, {"b", data_type::real}};
    options.declared.push_back(
        {"c", (choice & 4U) != 0 ? data_type::varchar : data_type::timestamp});
  }
  if ((choice & 8U) != 0) test::set_option(options, "header", (choice & 16U) != 0);
  return options;
}

void read_every_way(const std::string& bytes, std::uint8_t choice) {
  read_options options = options_for(choice);
  const std::uint64_t wanted = (choice & 32U) != 0 ? 0b0101 : ~std::uint64_t{0};
  const auto read = [&](instruction_set instructions) {
    return test::read_text(bytes, options,
                           {.instructions = instructions, .exact = true, .wanted = wanted});
  };
  const test::text_read expected = read(instruction_set::none);
  for (const auto each :
       {instruction_set::portable, instruction_set::avx2, instruction_set::avx512}) {
    if (each <= best_instruction_set()) CEP_ASSERT(read(each).rows == expected.rows);
  }
  options.limits.batch_rows = 1U + choice / 64U;
  const test::text_read in_pieces = read(best_instruction_set());
  CEP_ASSERT(in_pieces.rows == expected.rows && in_pieces.failure == expected.failure);
}

}  // namespace
}  // namespace cep

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  try {
    cep::read_every_way({data + 1, data + size}, data[0]);
  } catch (const cep::user_error&) {
    return 0;
  } catch (const cep::run_error&) {
    return 0;
  }
  return 0;
}
