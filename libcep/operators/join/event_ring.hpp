// The numbers of a join's rows, and the arrays that they index.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "libcep/operators/large_array.hpp"

namespace cep {

/// Wraps around; a store holds far fewer than 2^31 rows.
using event_id = std::uint32_t;

/// Ids start just short of the wrap, so that every test crosses it.
inline constexpr event_id first_event_id = ~event_id{0} - 20;

constexpr bool is_older(event_id left, event_id right) {
  return static_cast<std::int32_t>(left - right) < 0;
}

struct id_range {
  event_id begin;
  event_id end;

  std::size_t size() const { return static_cast<event_id>(end - begin); }
  bool contains(event_id id) const { return static_cast<event_id>(id - begin) < size(); }
};

/// An array indexed by event id, whose front is dropped as it grows at the back. Any id may be
/// read, so a loop can look ahead without a check; one that is not held gives some other item.
template <class T>
class event_ring {
 public:
  event_ring() : event_ring(1) {}
  /// Each id has a record of `width` items.
  explicit event_ring(std::size_t width) : width_(width) { items_.resize(width); }

  /// For a width of 1.
  T& operator[](event_id id) { return items_[id & mask_]; }
  const T& operator[](event_id id) const { return items_[id & mask_]; }

  T* record(event_id id) { return items_.data() + (id & mask_) * width_; }
  const T* record(event_id id) const { return items_.data() + (id & mask_) * width_; }

  /// `record` as a function, for a loop whose stores the compiler cannot tell from the ring's own
  /// members. It lasts until the ring changes.
  auto reader() const {
    return [items = items_.data(), mask = mask_, width = width_](event_id id) {
      return items + (id & mask) * width;
    };
  }

  auto writer() {
    return [items = items_.data(), mask = mask_, width = width_](event_id id) {
      return items + (id & mask) * width;
    };
  }

  /// Adds so many records, with anything in them.
  void extend(std::size_t count) {
    if (size() + count > capacity()) reallocate(size() + count);
    end_ += static_cast<event_id>(count);
  }

  /// Sets one item in each of the last `count` records to make(0), make(1) ..., in that order.
  template <class Make>
  void fill_last(std::size_t count, std::size_t item, Make make) {
    fill(count, item, width_, make);
  }

  /// For a width of 1: adds make(0), make(1) ... make(count - 1).
  template <class Make>
  void append(std::size_t count, Make make) {
    extend(count);
    fill(count, 0, 1, make);
  }

  void drop_before(event_id id) {
    const std::size_t in_use = std::max(size(), least_worth_shrinking);
    first_ = id;
    if (capacity() > 8 * in_use) reallocate(in_use);
  }

  std::size_t width() const { return width_; }
  std::size_t memory_bytes() const { return items_.memory_bytes(); }

 private:
  static constexpr std::size_t least_worth_shrinking = 1024;

  std::size_t size() const { return static_cast<event_id>(end_ - first_); }
  std::size_t capacity() const { return std::size_t{mask_} + 1; }

  template <class Make>
  [[gnu::always_inline]] void fill(std::size_t count, std::size_t item, std::size_t width,
                                   Make& make) {
    T* const items = items_.data() + item;
    const std::size_t start = (end_ - count) & mask_;
    const std::size_t before_wrap = std::min(count, capacity() - start);
    for (std::size_t i = 0; i < before_wrap; ++i) items[(start + i) * width] = make(i);
    for (std::size_t i = before_wrap; i < count; ++i) items[(i - before_wrap) * width] = make(i);
  }

  void reallocate(std::size_t count) {
    const std::size_t records = std::bit_ceil(count);
    const auto old_record = reader();
    const large_array<T> old = std::exchange(items_, {});
    items_.resize(records * width_);
    mask_ = static_cast<event_id>(records - 1);
    for (event_id id = first_; id != end_; ++id) std::copy_n(old_record(id), width_, record(id));
  }

  /// The records are as many as a power of two.
  large_array<T> items_;
  std::size_t width_;
  event_id mask_ = 0;
  event_id first_ = first_event_id;
  event_id end_ = first_event_id;
};

}  // namespace cep
