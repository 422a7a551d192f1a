#include "libcep/data/partition_key.hpp"

#include <bit>
#include <cmath>

#include <xxhash.h>

namespace cep {
namespace {

constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
constexpr std::uint32_t null_digest = 0x5BD1E995;

std::uint32_t mix(std::uint64_t bits) {
  return static_cast<std::uint32_t>(((bits ^ (bits >> 32U)) * golden_ratio) >> 32U);
}

/// Keeps the low five bits as they are, so that a few consecutive ids each get an instance to
/// themselves, and mixes the others, so that ids with a common stride still spread.
std::uint32_t digest(std::int64_t key) {
  const auto bits = static_cast<std::uint64_t>(key);
  return static_cast<std::uint32_t>(bits & 31U) + mix(bits >> 5U);
}

std::uint32_t digest(double key) {
  return std::isnan(key) ? 1 : mix(std::bit_cast<std::uint64_t>(key + 0.0));
}

std::uint32_t digest(std::string_view key) {
  return static_cast<std::uint32_t>(XXH3_64bits(key.data(), key.size()));
}

template <class Digest>
void fold(const column& keys, std::span<const row_index> rows, buffer<partition_key>& digests,
          Digest digest_at) {
  const bool nullable = keys.may_have_nulls();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint32_t next = nullable && keys.is_null(rows[i]) ? null_digest : digest_at(rows[i]);
    digests[i] = partition_key{mix(static_cast<std::uint32_t>(digests[i])) + next};
  }
}

void fold(const column& keys, std::span<const row_index> rows, buffer<partition_key>& digests) {
  CEP_ASSERT(keys.present() && keys.type() != data_type::map);
  if (holds_bytes(keys.type())) {
    fold(keys, rows, digests, [&](row_index row) { return digest(keys.text(row)); });
  } else if (keys.type() == data_type::real) {
    fold(keys, rows, digests, [at = keys.reals()](row_index row) { return digest(at[row]); });
  } else if (keys.type() == data_type::boolean) {
    fold(keys, rows, digests,
         [at = keys.booleans()](row_index row) -> std::uint32_t { return at[row]; });
  } else {
    fold(keys, rows, digests, [at = keys.integers()](row_index row) { return digest(at[row]); });
  }
}

}  // namespace

partition_key partition_key_of(std::int64_t key) { return partition_key{digest(key)}; }
partition_key partition_key_of(std::string_view key) { return partition_key{digest(key)}; }

buffer<partition_key> partition_keys(const batch& rows, std::span<const std::size_t> key_columns) {
  buffer<partition_key> digests(rows.size(), partition_key{0});
  if (rows.empty()) return digests;
  for (const std::size_t index : key_columns) fold(rows.column_at(index), rows.rows(), digests);
  return digests;
}

}  // namespace cep
