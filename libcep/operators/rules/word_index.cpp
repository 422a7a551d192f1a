#include "libcep/operators/rules/word_index.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "libcep/data/row_key.hpp"

namespace cep::rule_sets {

void word_index::add(const row_test& test, std::uint32_t filter) {
  if (test.is == row_test::form::words) {
    for (const std::int64_t word : test.words) words_[word].push_back(filter);
  } else if (test.words[0] <= test.words[1]) {
    ranges_.push_back({test.words[0], test.words[1], filter});
  }
}

void word_index::finish() {
  if (ranges_.empty()) return;
  edges_ = {std::numeric_limits<std::int64_t>::min()};
  for (const range& each : ranges_) {
    edges_.push_back(each.lowest);
    if (each.highest < std::numeric_limits<std::int64_t>::max()) edges_.push_back(each.highest + 1);
  }
  std::ranges::sort(edges_);
  edges_.erase(std::unique(edges_.begin(), edges_.end()), edges_.end());
  build_buckets();
  build_segments();
}

inline std::size_t word_index::bucket_of(std::int64_t word) const {
  return (static_cast<std::uint64_t>(word) - static_cast<std::uint64_t>(first_word_)) >>
         bucket_shift_;
}

void word_index::build_buckets() {
  constexpr std::size_t buckets_an_edge = 16;
  first_word_ = edges_.size() > 1 ? edges_[1] - 1 : edges_[0];
  while (bucket_of(edges_.back()) >= buckets_an_edge * edges_.size()) ++bucket_shift_;
  // An edge counts from the bucket after that of the word before it.
  buckets_.assign(bucket_of(edges_.back()) + 2, 0);
  for (std::size_t i = 1; i < edges_.size(); ++i) ++buckets_[bucket_of(edges_[i] - 1) + 1];
  if (bucket_shift_ > 0) first_stride_ = std::bit_floor(std::ranges::max(buckets_));
  buckets_[0] = 1;
  std::partial_sum(buckets_.begin(), buckets_.end(), buckets_.begin());
}

/// How many edges are at or below the word. Words come in no order, so it has no branch on them.
inline std::size_t word_index::edges_through(std::int64_t word) const {
  const std::int64_t within = std::min(std::max(word, first_word_), edges_.back());
  std::size_t count = buckets_[bucket_of(within)];
  for (std::size_t stride = first_stride_; stride > 0; stride /= 2) {
    const std::size_t more = std::min(count + stride, edges_.size());
    count = edges_[more - 1] <= word ? more : count;
  }
  return count;
}

void word_index::build_segments() {
  const std::size_t leaves = edges_.size();
  segments_.resize(2 * leaves);
  for (const range& each : ranges_) {
    std::size_t first = leaves + edges_through(each.lowest) - 1;
    std::size_t end = leaves + edges_through(each.highest);
    for (; first < end; first /= 2, end /= 2) {
      if (first % 2 == 1) segments_[first++].push_back(each.filter);
      if (end % 2 == 1) segments_[--end].push_back(each.filter);
    }
  }
  filled_above_.resize(segments_.size());
  for (std::uint32_t i = 1; i < segments_.size(); ++i) {
    filled_above_[i] = segments_[i].empty() ? filled_above_[i / 2] : i;
  }
}

template <class WordAt>
void word_index::find_ranges(const subject_values& subject, const WordAt& word_at) const {
  struct covered_value {
    std::size_t index;
    std::size_t segment;
  };
  buffer<covered_value> covered(subject.places.size());
  std::size_t count = 0;
  const std::uint32_t* const above_leaves = filled_above_.data() + edges_.size() - 1;
  for (std::size_t i = 0; i < subject.places.size(); ++i) {
    const std::uint32_t segment = above_leaves[edges_through(word_at(subject.places[i]))];
    covered[count] = {i, segment};
    count += segment != 0 ? 1 : 0;
  }
  for (const auto [i, lowest] : std::span(covered.data(), count)) {
    for (std::size_t at = lowest; at != 0; at = filled_above_[at / 2])
      subject.passes(i, segments_[at]);
  }
}

void word_index::find(const subject_values& subject) const {
  with_key_words(subject.values, [&](const auto& word_at) {
    if (!ranges_.empty()) find_ranges(subject, word_at);
    for (std::size_t i = 0; !words_.empty() && i < subject.places.size(); ++i) {
      const auto found = words_.find(word_at(subject.places[i]));
      if (found != words_.end()) subject.passes(i, found->second);
    }
  });
}

}  // namespace cep::rule_sets
