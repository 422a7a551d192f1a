// An array of something for each key. Unlike std::vector, a large one grows without being copied,
// and leaves nothing behind in the allocator, so it takes no more memory than its elements do.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace cep {
namespace detail {

/// From this size on, an array has pages of its own.
inline constexpr std::size_t least_mapped_bytes = std::size_t{2} << 20U;

/// Moves the pages, if there are any yet, to a larger range. Throws std::bad_alloc.
void* grow_pages(void* pages, std::size_t old_bytes, std::size_t bytes);
void free_pages(void* pages, std::size_t bytes);

}  // namespace detail

/// What a table reports as its memory. It keeps the room of erased keys for new ones, which counts
/// unless it is little.
inline std::size_t counted_bytes(std::size_t in_use, std::size_t held) {
  return held > (std::size_t{1} << 20U) ? held : in_use;
}

/// Its bytes may be moved to another address. A type says so itself if nothing points into it.
template <class T>
concept relocatable = std::is_trivially_copyable_v<T> || requires {
  typename T::is_relocatable;
};

template <class T>
class large_array {
 public:
  // With these it can be the container of a std::priority_queue.
  using value_type = T;
  using size_type = std::size_t;
  using reference = T&;
  using const_reference = const T&;

  large_array() = default;
  large_array(large_array&& other) noexcept { swap(other); }
  large_array& operator=(large_array&& other) noexcept {
    large_array(std::move(other)).swap(*this);
    return *this;
  }
  ~large_array() {
    clear();
    if (is_mapped()) {
      detail::free_pages(data_, mapped_bytes(capacity_));
    } else if (data_ != nullptr) {
      std::allocator<T>().deallocate(data_, capacity_);
    }
  }

  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  const T& front() const { return data_[0]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::size_t memory_bytes() const { return size_ * sizeof(T); }

  /// New elements are copies of the argument, which is not an element, or else are made with none.
  template <class... Fill>
  void resize(std::size_t count, const Fill&... fill) {
    if (count > capacity_) grow(count);
    for (; size_ < count; ++size_) std::construct_at(end(), fill...);
    while (size_ > count) pop_back();
  }
  void push_back(T element) {
    if (size_ == capacity_) [[unlikely]] {
      grow(size_ + 1);
    }
    std::construct_at(end(), std::move(element));
    ++size_;
  }
  template <class... Parts>
  void emplace_back(Parts&&... parts) {
    push_back(T(std::forward<Parts>(parts)...));
  }
  void pop_back() { std::destroy_at(data_ + --size_); }
  void clear() { std::destroy_n(data_, std::exchange(size_, 0)); }

 private:
  static std::size_t mapped_bytes(std::size_t capacity) {
    return std::bit_ceil(capacity * sizeof(T));
  }
  bool is_mapped() const { return capacity_ * sizeof(T) >= detail::least_mapped_bytes; }

  void grow(std::size_t count) {
    count = std::max(count, 2 * capacity_);
    if (relocatable<T> && is_mapped()) {
      data_ =
          static_cast<T*>(detail::grow_pages(data_, mapped_bytes(capacity_), mapped_bytes(count)));
      capacity_ = count;
      return;
    }
    large_array larger;
    larger.data_ = count * sizeof(T) < detail::least_mapped_bytes
                       ? std::allocator<T>().allocate(count)
                       : static_cast<T*>(detail::grow_pages(nullptr, 0, mapped_bytes(count)));
    larger.capacity_ = count;
    std::uninitialized_move_n(data_, size_, larger.data_);
    larger.size_ = size_;
    swap(larger);
  }

  void swap(large_array& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace cep
