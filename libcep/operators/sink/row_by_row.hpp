// For sinks that must know which text is which row's, whatever the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "libcep/formats/row_writer.hpp"

namespace cep {

/// Calls `take(input, row, text)` in the order of `runs`, where `row` is a batch of one row.
template <class Take>
void write_row_by_row(row_writer& writer, std::span<const batch> inputs,
                      std::span<const row_run> runs, const Take& take) {
  std::vector<batch> one(inputs.begin(), inputs.end());
  for (batch& each : one) each = each.slice(0, 0);
  std::vector<std::size_t> taken(inputs.size());
  buffer<char> text;
  for (const auto [input, count] : runs) {
    const row_run run{input, 1};
    for (std::uint32_t i = 0; i < count; ++i) {
      one[input] = inputs[input].slice(taken[input]++, 1);
      text.clear();
      writer.write(one, {&run, 1}, text);
      if (!text.empty()) take(input, one[input], std::string_view(text.data(), text.size()));
    }
    one[input] = one[input].slice(0, 0);
  }
}

}  // namespace cep
