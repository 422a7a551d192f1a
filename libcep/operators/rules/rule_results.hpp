// Collects what the rules of a group emit, in any order, and gives it out in one that the data
// fixes.
//
// Inside the stage, a row's tie is a *stamp*: the number of the input row that it comes from, or
// one that lies before or after all of those.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "libcep/data/batch_builder.hpp"
#include "libcep/operators/rules/rule.hpp"

namespace cep::rule_sets {

inline constexpr std::uint64_t before_rows_stamp = 0;
inline constexpr std::uint64_t after_rows_stamp = UINT64_MAX;

class rule_results {
 public:
  /// Gives the tie that a stamp has outside the stage.
  using tie_finder = std::function<std::uint64_t(std::uint64_t stamp)>;

  /// The group must outlive it.
  explicit rule_results(const rule_group& group) : group_(group) {}

  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }

  /// Adds the rows once for each of the members, as from the step at that depth. Not between the
  /// first of some results being taken and the last.
  void add(const batch& rows, std::span<const std::uint32_t> members, std::uint32_t depth);

  /// The first so many: as the group's output, or as rows that steps have rejected.
  batch take_rows(std::size_t most, const tie_finder& tie_of);
  batch take_rejected(std::size_t most, const tie_finder& tie_of);

 private:
  struct entry {
    position place;
    std::uint32_t member;
    std::uint32_t depth;
    std::uint32_t piece;
    row_index row;

    friend auto operator<=>(const entry&, const entry&) = default;
  };

  template <class Append>
  batch take(batch_builder rows, std::size_t most, const tie_finder& tie_of, const Append& append);

  const rule_group& group_;
  std::vector<batch> pieces_;
  std::vector<entry> entries_;
  std::size_t taken_ = 0;
};

}  // namespace cep::rule_sets
