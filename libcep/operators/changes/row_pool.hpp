// Numbered places for the rows that a step holds, and memory for their bytes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "libcep/data/buffer.hpp"

namespace cep {

/// Cuts short runs of bytes from slabs, so that rows lie side by side and are all freed at once. A
/// run that is given back serves the next of its size. buffer_padding bytes may be read after each.
class byte_pool {
 public:
  char* allocate(std::size_t size);
  /// A copy.
  std::string_view keep(std::string_view bytes);
  void release(std::string_view bytes);

  /// Of the runs that are in use.
  std::size_t memory_bytes() const { return used_; }

 private:
  /// Sizes are rounded up to so many bytes, which hold the link of a list of free runs.
  static constexpr std::size_t grain = 16;
  static constexpr std::size_t most_grains = 64;
  static constexpr std::size_t grains_in(std::size_t size) {
    return (std::max<std::size_t>(size, 1) + grain - 1) / grain;
  }

  std::span<char> add_slab();

  std::vector<buffer<char>> slabs_;
  std::vector<std::shared_ptr<void>> large_slabs_;
  std::span<char> uncut_;
  /// By size in grains.
  std::array<char*, most_grains + 1> free_{};
  /// Each has memory of its own.
  std::unordered_map<const char*, buffer<char>> long_runs_;
  std::size_t used_ = 0;
};

using pool_index = std::uint32_t;
inline constexpr pool_index no_pool_index = ~pool_index{0};

/// A `Row` has a string_view, `bytes`, of a run from the pool's bytes(), which goes with it.
template <class Row>
class row_pool {
 public:
  byte_pool& bytes() { return bytes_; }

  pool_index add(const Row& row) {
    pool_index index = made_;
    if (!free_.empty()) {
      index = free_.back();
      free_.pop_back();
    } else if (made_++ % page_rows == 0) {
      pages_.push_back(std::make_unique<page>());
    }
    (*this)[index] = row;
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
      bytes_.release(std::exchange((*this)[index], {}).bytes);
      free_.push_back(index);
    }
    removed_.clear();
  }

  std::size_t size() const { return made_ - free_.size(); }
  std::size_t memory_bytes() const { return size() * sizeof(Row) + bytes_.memory_bytes(); }

 private:
  static constexpr pool_index page_rows = 64;
  using page = std::array<Row, page_rows>;

  std::vector<std::unique_ptr<page>> pages_;
  pool_index made_ = 0;
  std::vector<pool_index> free_;
  std::vector<pool_index> removed_;
  byte_pool bytes_;
};

}  // namespace cep
