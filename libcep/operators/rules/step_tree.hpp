// The steps of a group's rules as one tree, in which rules that begin alike share their first
// steps. It is immutable, and is made while a topology is compiled, so no row waits for it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "libcep/operators/rules/predicate_index.hpp"
#include "libcep/operators/rules/rule.hpp"

namespace cep::rule_sets {

/// For each column of a step's output that is wanted, the column of its input that it is.
using column_picks = std::vector<std::optional<std::size_t>>;

struct tree_step {
  /// Null at the root, which stands for the input.
  const rule_step* step = nullptr;
  /// See stage_context::wanted.
  std::vector<column_mask> wanted;
  /// A hash of those and of rule_step::logic.
  std::uint64_t key = 0;
  /// Its place in its rules, and among its parent's children.
  std::uint32_t depth = 0;
  std::uint32_t place = 0;
  std::vector<std::uint32_t> children;
  /// Set if its parent's index does all that its filter would, so that it needs no stage. Steps
  /// that pick alike have the same one.
  const column_picks* picks = nullptr;
  /// Of the children's filters. Null if they are so few that each may as well see every row.
  std::unique_ptr<const predicate_index> index;
};

class step_tree {
 public:
  step_tree(std::shared_ptr<const rule_group> group, bool gives_rejected);

  const rule_group& group() const { return *group_; }
  /// The root is the first.
  const std::vector<tree_step>& steps() const { return steps_; }
  /// The steps of one of the group's members.
  std::span<const std::uint32_t> path_of(std::size_t member) const {
    return std::span(paths_).subspan(path_starts_[member],
                                     path_starts_[member + 1] - path_starts_[member]);
  }
  /// The columns of the input that any rule reads.
  const column_mask& reads() const { return reads_; }
  /// Those that are needed in every row: the index's, or if any rule needs every row, all.
  column_mask reads_eagerly() const;

 private:
  std::vector<std::vector<column_mask>> trace_columns(const group_member& member,
                                                      bool gives_rejected);
  void index_children(tree_step& parent);

  std::shared_ptr<const rule_group> group_;
  std::vector<tree_step> steps_;
  std::vector<std::uint32_t> paths_;
  std::vector<std::size_t> path_starts_{0};
  std::set<column_picks> picks_;
  column_mask reads_;
};

}  // namespace cep::rule_sets
