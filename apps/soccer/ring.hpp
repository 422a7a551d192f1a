// A queue in one block of memory, for what slides through a window.
#pragma once

#include <cstddef>
#include <vector>

#include <cep/stage.hpp>

namespace cep::soccer {

/// Items are numbered as they are pushed, and keep their numbers.
template <plain_data T>
class ring {
 public:
  /// The number of the oldest item, and the one that the next item will get.
  std::size_t first() const { return first_; }
  std::size_t next() const { return next_; }
  std::size_t size() const { return next_ - first_; }
  std::size_t memory_bytes() const { return items_.size() * sizeof(T); }

  T& operator[](std::size_t number) { return items_[number & mask_]; }
  const T& operator[](std::size_t number) const { return items_[number & mask_]; }

  void push(const T& item) {
    if (size() > mask_) [[unlikely]] {
      grow();
    }
    (*this)[next_++] = item;
  }
  /// Pushes `make(source)` for each source, in a loop that has nothing else to load or store.
  template <class Sources, class Make>
  void push_each(const Sources& sources, Make make) {
    while (size() + sources.size() > items_.size()) grow();
    T* const items = items_.data();
    const std::size_t mask = mask_;
    std::size_t next = next_;
    for (const auto& source : sources) items[next++ & mask] = make(source);
    next_ = next;
  }
  void drop_before(std::size_t number) { first_ = number; }

  /// As an array, which decoder::read_array reads back.
  void save(encoder& out) const {
    out.write_count(size());
    for (std::size_t number = first_; number < next_; ++number) out.write((*this)[number]);
  }

 private:
  [[gnu::noinline]] void grow() {
    std::vector<T> larger(2 * items_.size());
    for (std::size_t number = first_; number < next_; ++number) {
      larger[number & (larger.size() - 1)] = (*this)[number];
    }
    items_.swap(larger);
    mask_ = items_.size() - 1;
  }

  std::vector<T> items_ = std::vector<T>(1);
  std::size_t mask_ = 0;
  std::size_t first_ = 0;
  std::size_t next_ = 0;
};

}  // namespace cep::soccer
