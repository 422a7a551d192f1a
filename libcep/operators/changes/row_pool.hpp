// Numbered places for the rows that a step holds.
#pragma once

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

namespace cep {

using pool_index = std::uint32_t;
inline constexpr pool_index no_pool_index = ~pool_index{0};

/// A `Row` has a string, `bytes`, which keeps its place in memory and does not change.
template <class Row>
class row_pool {
 public:
  pool_index add(Row row) {
    bytes_ += sizeof(Row) + row.bytes.capacity();
    if (free_.empty()) {
      rows_.push_back(std::move(row));
      return static_cast<pool_index>(rows_.size() - 1);
    }
    const pool_index index = free_.back();
    free_.pop_back();
    rows_[index] = std::move(row);
    return index;
  }

  Row& operator[](pool_index index) { return rows_[index]; }
  const Row& operator[](pool_index index) const { return rows_[index]; }

  /// The row can still be read until the next sweep, for the changes that are being put together.
  void remove(pool_index index) { removed_.push_back(index); }

  void sweep() {
    for (const pool_index index : removed_) {
      bytes_ -= sizeof(Row) + std::exchange(rows_[index], {}).bytes.capacity();
      free_.push_back(index);
    }
    removed_.clear();
  }

  std::size_t size() const { return rows_.size() - free_.size(); }
  std::size_t memory_bytes() const { return bytes_; }

 private:
  std::deque<Row> rows_;
  std::vector<pool_index> free_;
  std::vector<pool_index> removed_;
  std::size_t bytes_ = 0;
};

}  // namespace cep
