// The tests that many filters make of one subject, arranged so that a value finds those it passes.
#pragma once

#include <cstdint>
#include <vector>

#include "libcep/operators/rules/text_index.hpp"
#include "libcep/operators/rules/word_index.hpp"

namespace cep::rule_sets {

class subject_index {
 public:
  /// The filters ascend.
  void add(const row_test& test, std::uint32_t filter);
  /// After the last add. From then on, any thread may call the rest.
  void finish();

  /// Those that have been added.
  const std::vector<std::uint32_t>& filters() const { return filters_; }

  void find(const subject_values& subject) const;

 private:
  std::vector<std::uint32_t> filters_;
  word_index words_;
  text_index texts_;
};

}  // namespace cep::rule_sets
