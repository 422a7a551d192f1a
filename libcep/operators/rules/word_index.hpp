// The tests of a subject that has key words: lists of values, and ranges. See subject_index.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "libcep/operators/rules/filter_hits.hpp"
#include "libcep/operators/rules/row_test.hpp"

namespace cep::rule_sets {

class word_index {
 public:
  void add(const row_test& test, std::uint32_t filter);
  void finish();
  void find(const subject_values& subject) const;

 private:
  struct range {
    std::int64_t lowest;
    std::int64_t highest;
    std::uint32_t filter;
  };

  void build_buckets();
  void build_segments();
  std::size_t bucket_of(std::int64_t word) const;
  std::size_t edges_through(std::int64_t word) const;
  template <class WordAt>
  void find_ranges(const subject_values& subject, const WordAt& word_at) const;

  absl::flat_hash_map<std::int64_t, filter_list> words_;

  std::vector<range> ranges_;
  /// Ascending, and the first is the lowest word.
  std::vector<std::int64_t> edges_;
  /// The words from just below the second edge to the last fall into buckets of equal width. These
  /// count the edges up to each one's first word, and a search goes on from there.
  std::int64_t first_word_ = 0;
  std::vector<std::uint32_t> buckets_;
  unsigned bucket_shift_ = 0;
  std::size_t first_stride_ = 0;
  /// A segment tree. Its leaves, from edges_.size() on, are the stretches that begin at each edge.
  std::vector<filter_list> segments_;
  /// For each segment, the lowest at or above it that has any filter; 0 if none has.
  std::vector<std::uint32_t> filled_above_;
};

}  // namespace cep::rule_sets
