// Numbered places for the rows that a step holds.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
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
      if (made_ % page_rows == 0) pages_.push_back(std::make_unique<page>());
      free_.push_back(made_++);
    }
    const pool_index index = free_.back();
    free_.pop_back();
    (*this)[index] = std::move(row);
    return index;
  }

  Row& operator[](pool_index index) { return (*pages_[index / page_rows])[index % page_rows]; }
  const Row& operator[](pool_index index) const {
    return (*pages_[index / page_rows])[index % page_rows];
  }

  /// The row can still be read until the next sweep, for the changes that are being put together.
  void remove(pool_index index) { removed_.push_back(index); }

  void sweep() {
    for (const pool_index index : removed_) {
      bytes_ -= sizeof(Row) + std::exchange((*this)[index], {}).bytes.capacity();
      free_.push_back(index);
    }
    removed_.clear();
  }

  std::size_t size() const { return made_ - free_.size(); }
  std::size_t memory_bytes() const { return bytes_; }

 private:
  static constexpr pool_index page_rows = 64;
  using page = std::array<Row, page_rows>;

  std::vector<std::unique_ptr<page>> pages_;
  pool_index made_ = 0;
  std::vector<pool_index> free_;
  std::vector<pool_index> removed_;
  std::size_t bytes_ = 0;
};

}  // namespace cep
