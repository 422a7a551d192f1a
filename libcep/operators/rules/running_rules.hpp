// Takes rows and time through the steps of a group's rules.
//
// A step runs as one *node* for each history that its rules have. So a rule that is added does not
// see what an equal one has collected, and one that is edited takes a copy of that with it. A
// node's stage is made when it gets its first row. Rules that have rows to catch up on are a tree
// of their own until they have done so.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <queue>
#include <utility>
#include <vector>

#include "libcep/operators/rules/rule_history.hpp"
#include "libcep/operators/rules/rule_results.hpp"
#include "libcep/operators/rules/step_tree.hpp"

namespace cep::rule_sets {

class running_rules {
 public:
  /// The tree and the context must outlive it. It may take the stages of the history.
  running_rules(const step_tree& tree, const stage_context& context, rule_history past);

  /// The rows' ties are their stamps. Says how many rows its steps were given in all.
  std::size_t take(const batch& rows, const rule_results::tie_finder& tie_of);
  bool has_missed_rows() const;
  /// Gives those to the rules that have missed them, each batch with the stamps that it gets here.
  void take_missed_rows(const std::function<batch(const batch&)>& with_stamps);
  /// Forgets the seen rows that lie before this time. Says whether some rules have caught up by
  /// that.
  bool forget_seen_before(timestamp now);
  /// Wakes the steps that have something due.
  void advance(timestamp now);
  void finish(timestamp last);

  /// It refers to the stages that are here, and lacks the count of rows.
  rule_history history();

  rule_results& results() { return results_; }
  rule_results& rejected() { return rejected_; }
  bool has_output() const { return !results_.empty() || !rejected_.empty(); }

  /// By member.
  const std::vector<std::uint64_t>& matches() const { return matches_; }
  std::uint64_t rows_rejected() const { return rows_rejected_; }
  std::size_t state_bytes() const;

 private:
  using node_id = std::uint32_t;
  using member_list = absl::InlinedVector<std::uint32_t, 2>;
  using timer = std::pair<timestamp, node_id>;
  template <class Item>
  using lowest_first = std::priority_queue<Item, std::vector<Item>, std::greater<>>;
  class node_emitter;

  static constexpr std::uint32_t none = UINT32_MAX;

  /// It comes after its parent.
  struct node {
    const tree_step* of = nullptr;
    /// Copies of the step's, since a row that finds a rule seldom finds it in the cache.
    const column_picks* picks = nullptr;
    bool is_leaf = true;
    /// The number of the past_state that it began with.
    std::uint32_t past = none;
    /// Another node of the same step and parent.
    node_id twin = none;
    /// Where `children_` has a node for each of the step's children, or none.
    std::size_t first_child = 0;
    /// Those that pass through it, and those that end with it.
    member_list members;
    member_list ending;

    step_instance instance;
    std::unique_ptr<index_reader> reader;
    /// When it is to be woken. Any other timer of its own is stale.
    timestamp due = end_of_time;
    /// What its stage last said.
    std::size_t bytes = 0;
    std::uint64_t rows_rejected = 0;
  };

  node_id add_node(const tree_step& step, std::uint32_t past);
  void add_member(std::uint32_t member, node_id root, const past_rule* past);
  node_id root_of(const std::string& rule) const;
  void restore(rule_history& past);
  void make_stage(node& made);

  void pass_on(node_id from, const batch& rows);
  void give(node_id first_twin, const batch& rows);
  template <class Call>
  void run(node_id id, const Call& call);
  void settle(node_id id);

  const step_tree& tree_;
  const stage_context& context_;
  std::vector<rule_catch_up> catch_ups_;
  /// The first is the root of the other rules, and one follows for each of those.
  std::vector<node> nodes_;
  std::vector<node_id> children_;
  /// For each member in turn, the node of each of its steps.
  std::vector<node_id> paths_;
  lowest_first<timer> timers_;
  timestamp now_ = start_of_time;

  rule_results results_;
  rule_results rejected_;
  std::vector<std::uint64_t> matches_;
  std::uint64_t rows_rejected_ = 0;
  std::size_t rows_given_ = 0;
  std::size_t stage_bytes_ = 0;
  /// The steps share it, and may outlive this.
  std::shared_ptr<std::size_t> warnings_ = std::make_shared<std::size_t>(0);
};

}  // namespace cep::rule_sets
