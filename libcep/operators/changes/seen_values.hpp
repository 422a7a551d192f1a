// The values that the DISTINCT counts of one group have had, each with a bit for each count. A
// value's place is known before it is read, so a look-up waits for no memory that was fetched
// ahead.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace cep {

class seen_values {
 public:
  /// If so, it has to grow before the next add.
  bool is_full() const { return 4 * size_ >= 3 * entries_.size(); }

  void grow() {
    const std::size_t count = std::max<std::size_t>(2 * entries_.size(), 4);
    for (const entry& each : std::exchange(entries_, std::vector<entry>(count))) {
      if (each.bits != 0) entries_[find(each.word)] = each;
    }
  }

  /// Gives those of the bits, of which there are some, that the value did not have.
  std::uint64_t add(std::int64_t word, std::uint64_t bits) {
    entry& found = entries_[find(word)];
    const std::uint64_t known = found.bits;
    size_ += known == 0 ? 1 : 0;
    found = {word, known | bits};
    return bits & ~known;
  }

  /// g++ drops a call that does nothing but prefetch, unless it is inlined first.
  [[gnu::always_inline]] void prefetch(std::int64_t word) const {
    if (!entries_.empty()) __builtin_prefetch(&entries_[home_of(word)]);
  }

  std::vector<std::int64_t> with_bit(std::uint64_t bit) const {
    std::vector<std::int64_t> words;
    for (const entry& each : entries_) {
      if ((each.bits & bit) != 0) words.push_back(each.word);
    }
    return words;
  }

  std::size_t memory_bytes() const { return entries_.size() * sizeof(entry); }

 private:
  /// It is free if it has no bits.
  struct entry {
    std::int64_t word = 0;
    std::uint64_t bits = 0;
  };

  /// Each size of table has its own hash, so that values which are loaded in the order of a large
  /// table do not crowd into one end of a small one.
  std::size_t home_of(std::int64_t word) const {
    constexpr std::uint64_t odd = 0x9E3779B97F4A7C15;
    const std::uint64_t mixed = (static_cast<std::uint64_t>(word) + entries_.size()) * odd;
    return (mixed ^ mixed >> 32U) * odd >> (std::countl_zero(entries_.size()) + 1);
  }

  /// The value's place, or the free one that it would take.
  std::size_t find(std::int64_t word) const {
    std::size_t at = home_of(word);
    while (entries_[at].word != word && entries_[at].bits != 0)
      at = (at + 1) & (entries_.size() - 1);
    return at;
  }

  std::vector<entry> entries_;
  std::size_t size_ = 0;
};

}  // namespace cep
