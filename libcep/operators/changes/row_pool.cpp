#include "libcep/operators/changes/row_pool.hpp"

#include <algorithm>
#include <cstring>

#include "libcep/operators/large_array.hpp"

namespace cep {

namespace {

constexpr std::size_t large_slab_bytes = std::size_t{4} << 20U;

std::shared_ptr<void> map_large_slab() {
  return {detail::grow_pages(nullptr, 0, large_slab_bytes),
          [](void* start) { detail::free_pages(start, large_slab_bytes); }};
}

}  // namespace

/// Slabs double, up to 256 KiB, so that a step with few rows takes little. One with many maps
/// larger ones, and has the next made ready while it fills one.
std::span<char> byte_pool::add_slab() {
  constexpr std::size_t most_small_slabs = 40;
  if (slabs_.size() < most_small_slabs)
    return slabs_.emplace_back(most_grains * grain << std::min<std::size_t>(slabs_.size(), 8));
  if (large_slabs_.empty()) large_slabs_.push_back(map_large_slab());
  char* const start = static_cast<char*>(large_slabs_.back().get());
  large_slabs_.push_back(map_large_slab());
  if (prefault != nullptr) prefault(large_slabs_.back(), large_slab_bytes);
  return {start, large_slab_bytes - buffer_padding};
}

char* byte_pool::cut(std::size_t size) {
  while (uncut_.size() < size) uncut_ = add_slab();
  // A slab is seldom in the cache, and the next runs are about to be written.
  constexpr std::size_t ahead = 2048;
  for (std::size_t at = ahead; at < std::min(ahead + size, uncut_.size()); at += 64)
    __builtin_prefetch(&uncut_[at], 1);
  return std::exchange(uncut_, uncut_.subspan(size)).data();
}

char* byte_pool::allocate(std::size_t size) {
  const std::size_t grains = grains_in(size);
  size = grains * grain;
  used_ += size;
  if (grains > most_grains) {
    buffer<char> own(size);
    char* const run = own.data();
    long_runs_.emplace(run, std::move(own));
    return run;
  }
  if (char* const run = free_[grains]) {
    std::memcpy(&free_[grains], run, sizeof run);
    __builtin_prefetch(free_[grains], 1);
    return run;
  }
  return cut(size);
}

std::string_view byte_pool::keep(std::string_view bytes) {
  char* const run = allocate(bytes.size());
  return {run, bytes.copy(run, bytes.size())};
}

void byte_pool::release(std::string_view bytes) {
  const std::size_t grains = grains_in(bytes.size());
  used_ -= grains * grain;
  if (grains > most_grains) return void(long_runs_.erase(bytes.data()));
  char* const run = const_cast<char*>(bytes.data());
  std::memcpy(run, &free_[grains], sizeof run);
  free_[grains] = run;
}

}  // namespace cep
