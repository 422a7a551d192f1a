// Passes over most of the texts that cannot be, begin with or end with any of a set. It looks at a
// few of their bytes and has no branch on those, so it costs a small part of what a look-up does.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "libcep/data/column.hpp"

namespace cep::rule_sets {

enum class text_part : std::uint8_t { whole, start, end };

class text_sieve {
 public:
  text_sieve() = default;
  text_sieve(text_part part, std::vector<std::string_view> texts);

  /// Gives each i for which `values[places[i]]` may have one of the texts as that part. There has
  /// to be one.
  void sift(const column& values, std::span<const row_index> places,
            buffer<std::uint32_t>& passed) const;

 private:
  /// Looks at a start or an end of some length, by the bytes that are furthest into the text.
  struct probe {
    std::size_t length;
    /// Where they begin, from the text's first byte or from its end. It may wrap round.
    std::size_t offset;
    std::uint64_t mask;
  };

  void choose_probes(std::span<const std::string_view> by_length);
  void add(std::string_view text);

  text_part part_ = text_part::whole;
  std::vector<probe> probes_;
  std::vector<std::uint64_t> bits_;
  unsigned shift_ = 0;
};

}  // namespace cep::rule_sets
