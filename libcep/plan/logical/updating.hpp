// Which steps of a plain plan wait for later rows, and so have to be run as changes if the result
// is to be right after each row.
#pragma once

#include <functional>
#include <map>

#include "libcep/plan/logical/plan_node.hpp"

namespace cep {

enum class update_kind : std::uint8_t {
  /// The plain step serves. Its rows are final as they come.
  none,
  /// It runs as changes, all of which are insertions.
  inserts,
  retracts,
};

class update_analysis {
 public:
  explicit update_analysis(const emit_op& op)
      : opens_windows_(op.opens_windows), has_ttl_(op.rules.state_ttl.has_value()) {}

  /// Throws user_error if the step would have to take changes, and cannot.
  update_kind of(const node_ptr& node);

 private:
  update_kind decide(const plan_node& node);
  update_kind of_join(const plan_node& node, update_kind given);
  update_kind of_window(const plan_node& node, update_kind given) const;

  bool opens_windows_;
  bool has_ttl_;
  std::map<node_ptr, update_kind> known_;
};

/// Whether the step makes its rows of each input row alone, at once.
bool is_row_by_row(const plan_node& node);

/// The first step, at or below this one, for which the test holds; null if there is none. It
/// does not look below an emit_op.
const plan_node* find_step(const node_ptr& node, const std::function<bool(const plan_node&)>& test);

}  // namespace cep
