// The tests of a subject that holds bytes: values, prefixes, suffixes and regular expressions. See
// subject_index.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <re2/set.h>

#include "libcep/operators/rules/filter_hits.hpp"
#include "libcep/operators/rules/row_test.hpp"
#include "libcep/operators/rules/text_sieve.hpp"

namespace cep::rule_sets {

using text_filters = std::pair<std::string, filter_list>;

/// A trie.
class prefix_tree {
 public:
  prefix_tree() = default;
  explicit prefix_tree(std::vector<text_filters> prefixes);

  /// Takes the filters of each prefix of the text. There has to be a prefix in the tree.
  template <class Take>
  void find(std::string_view text, const Take& take) const;

 private:
  /// A text reaches it if, after the byte that leads here, it goes on with `label`.
  struct node {
    std::string label;
    filter_list filters;
    /// For each byte from `lowest` on, the node that it leads to; 0 for none.
    std::size_t lowest = 0;
    std::vector<std::uint32_t> next;
  };

  std::uint32_t add_node(std::span<const text_filters> sorted, std::size_t depth);

  std::vector<node> nodes_;
};

class text_index {
 public:
  void add(const row_test& test, std::uint32_t filter);
  void finish();
  void find(const subject_values& subject) const;

 private:
  using by_text = absl::flat_hash_map<std::string, filter_list>;

  struct literal_tests {
    by_text filters;
    text_sieve sieve;
  };

  /// Some of `searches_`, from the `first` on. With no set, RE2 could not compile them as one.
  struct search_group {
    std::unique_ptr<RE2::Set> set;
    std::size_t first = 0;
    std::size_t count = 0;
    /// What a text has to hold to match any of them.
    std::string needed;
  };

  void group_searches(std::size_t first, std::size_t count);
  void find_literals(const subject_values& subject) const;
  void search(const search_group& group, const subject_values& subject) const;

  literal_tests wholes_;
  literal_tests starts_;
  literal_tests ends_;
  prefix_tree prefixes_;
  /// Each is reversed.
  prefix_tree suffixes_;
  std::size_t longest_suffix_ = 0;

  by_text added_searches_;
  std::vector<text_filters> searches_;
  std::vector<search_group> search_groups_;
};

}  // namespace cep::rule_sets
