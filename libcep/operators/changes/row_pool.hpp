// Numbered places for the rows that a step holds, and memory for their bytes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <new>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "libcep/data/buffer.hpp"

namespace cep {

/// Cuts short runs of bytes from slabs, so that rows lie side by side and are all freed at once. A
/// run that is given back serves the next of its size. buffer_padding bytes may be read after each.
class byte_pool {
 public:
  /// If a program sets it, before any run: starts to have the system provide these pages, on
  /// another thread. In a virtual machine that can take a quarter as long as all work on the rows.
  static inline void (*prefault)(std::shared_ptr<void> pages, std::size_t bytes) = nullptr;

  char* allocate(std::size_t size);
  /// Memory that is neither counted nor given back. The size is a small multiple of 16.
  char* cut(std::size_t size);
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
  /// The last is still unused.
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

  pool_index add_blank() {
    pool_index index = made_;
    if (!free_.empty()) {
      index = free_.back();
      free_.pop_back();
    } else if (made_++ % page_rows == 0) {
      pages_.push_back(new (bytes_.cut(sizeof(page))) page());
    }
    return index;
  }
  pool_index add(const Row& row) {
    const pool_index index = add_blank();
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
      bytes_.release((*this)[index].bytes);
      (*this)[index] = {};
      free_.push_back(index);
    }
    removed_.clear();
  }

  std::size_t size() const { return made_ - free_.size(); }
  std::size_t memory_bytes() const { return size() * sizeof(Row) + bytes_.memory_bytes(); }

 private:
  static constexpr pool_index page_rows = 64;
  using page = std::array<Row, page_rows>;
  static_assert(std::is_trivially_destructible_v<Row>);

  /// They lie in the slabs.
  std::vector<page*> pages_;
  pool_index made_ = 0;
  std::vector<pool_index> free_;
  std::vector<pool_index> removed_;
  byte_pool bytes_;
};

}  // namespace cep
