// The tests that many filters make of one subject, arranged so that a value finds those it passes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <re2/set.h>

#include "libcep/data/batch.hpp"
#include "libcep/operators/rules/row_test.hpp"

namespace cep::rule_sets {

/// A filter, by its number, and a row that passes one of its tests.
struct filter_hit {
  std::uint32_t filter;
  row_index row;
};

class subject_index {
 public:
  void add(const row_test& test, std::uint32_t filter);
  /// After the last add. From then on, any thread may call the rest.
  void finish();

  /// Those that have been added.
  const std::vector<std::uint32_t>& filters() const { return filters_; }

  /// `values[places[i]]` is the subject in `rows[i]`. A hit may be given more than once.
  void find(const column& values, std::span<const row_index> places,
            std::span<const row_index> rows, buffer<filter_hit>& hits) const;

 private:
  using filter_list = absl::InlinedVector<std::uint32_t, 2>;
  using by_text = absl::flat_hash_map<std::string, filter_list>;
  using text_filters = std::pair<std::string, filter_list>;

  struct range {
    std::int64_t lowest;
    std::int64_t highest;
    std::uint32_t filter;
  };

  /// A node of a trie. A text reaches it if, after the byte that leads here, it goes on with
  /// `label`.
  struct prefix_node {
    std::string label;
    filter_list filters;
    /// For each byte from `lowest` on, the node that it leads to; 0 for none.
    std::size_t lowest = 0;
    std::vector<std::uint32_t> next;
  };

  /// Some of `searches_`, from the `first` on. With no set, RE2 could not compile them as one.
  struct search_group {
    std::unique_ptr<RE2::Set> set;
    std::size_t first = 0;
    std::size_t count = 0;
    /// What a text has to hold to match any of them.
    std::string needed;
  };

  void build_segments();
  std::uint32_t add_prefix_node(std::span<const text_filters> sorted, std::size_t depth);
  void group_searches(std::size_t first, std::size_t count);
  template <class Take>
  void find_word(std::int64_t word, const Take& take) const;
  template <class Take>
  void find_text(std::string_view text, std::vector<int>& matched, const Take& take) const;

  std::vector<std::uint32_t> filters_;
  absl::flat_hash_map<std::int64_t, filter_list> words_;
  by_text texts_;
  by_text added_prefixes_;
  std::vector<prefix_node> prefixes_;

  std::vector<range> ranges_;
  /// A segment tree. Its leaves, from edges_.size() on, are the stretches that begin at each edge.
  std::vector<std::int64_t> edges_;
  std::vector<filter_list> segments_;
  /// For each segment, the lowest at or above it that has any filter; 0 if none has.
  std::vector<std::uint32_t> filled_above_;

  by_text added_searches_;
  std::vector<text_filters> searches_;
  std::vector<search_group> search_groups_;
};

}  // namespace cep::rule_sets
