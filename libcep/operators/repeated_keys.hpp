// Finds the rows of a batch that repeat an earlier row's key of several words, so that such a key
// is encoded and looked up about once for each batch.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "libcep/data/batch.hpp"

namespace cep {

struct repeated_keys {
  /// Ascending. Each key's first row is among them.
  buffer<row_index> firsts;
  /// For the batch's ith row, the place among those of one with its key, which is at most i.
  buffer<std::uint32_t> places;
};

/// Nothing unless every part of the key is an integer with no NULLs, and most rows repeat a key.
inline std::optional<repeated_keys> find_repeated_keys(const batch& rows,
                                                       std::span<const std::size_t> key_columns) {
  constexpr std::size_t trial_rows = 256;
  constexpr unsigned table_bits = 10;
  if (rows.size() <= trial_rows) return std::nullopt;
  std::vector<const std::int64_t*> parts;
  for (const std::size_t index : key_columns) {
    const column& part = rows.column_at(index);
    if (!holds_integers(part.type()) || part.may_have_nulls()) return std::nullopt;
    parts.push_back(part.integers().data());
  }
  repeated_keys found{buffer<row_index>(rows.size() + 1), buffer<std::uint32_t>(rows.size())};
  found.firsts[0] = rows.rows().front();
  std::uint32_t count = 1;
  // By hash, the place of the latest key that had it.
  std::array<std::uint32_t, std::size_t{1} << table_bits> latest{};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i == trial_rows && 4 * count > 3 * trial_rows) return std::nullopt;
    const row_index row = rows.rows()[i];
    std::uint64_t hash = 0;
    for (const std::int64_t* part : parts)
      hash = (hash + static_cast<std::uint64_t>(part[row])) * 0x9E37'79B9'7F4A'7C15U;
    std::uint32_t& place = latest[hash >> (64 - table_bits)];
    const row_index known = found.firsts[place];
    bool is_same = true;
    for (const std::int64_t* part : parts) is_same &= part[row] == part[known];
    // Whether a key repeats cannot be foreseen, so there is no branch on it.
    found.firsts[count] = row;
    found.places[i] = place = is_same ? place : count;
    count += is_same ? 0 : 1;
  }
  found.firsts.resize(count);
  return found;
}

}  // namespace cep
