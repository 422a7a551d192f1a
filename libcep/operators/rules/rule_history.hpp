// What a stage of rules goes on from, whether it has its predecessor or only what that saved.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "libcep/flow/snapshot.hpp"
#include "libcep/operators/rules/rule.hpp"

namespace cep::rule_sets {

/// The stage of one step.
struct step_instance {
  /// The stage may refer to its plan, which is in this.
  std::shared_ptr<const rule> maker;
  std::unique_ptr<stage> running;
};

/// What a step holds. Rules that shared the step have the same one.
struct past_state {
  /// Null unless the stage itself can go on, as a step of the same tree_step::key.
  step_instance* instance = nullptr;
  std::uint64_t key = 0;
  /// If not null, the stage has yet to be saved.
  const stage* unsaved = nullptr;
  std::vector<std::string> entries;

  /// In the order in which they are to be loaded.
  const std::vector<std::string>& saved();
};

struct past_rule {
  std::string name;
  std::uint64_t matches = 0;
  /// For each of its steps that holds something: its rule_step::state, and the number of that.
  absl::InlinedVector<std::pair<std::uint64_t, std::uint32_t>, 1> states;
};

/// For rules that have read their source in another order until a reload; see order_switch.hpp.
struct rule_catch_up {
  /// Ascending, and not empty.
  std::vector<std::string> rules;
  /// Rows that are still to come to the stage, and that these rules have had.
  seen_rows seen;
  /// Rows that will not come, and that they have not had.
  std::vector<batch> missed;
};

struct rule_history {
  /// The input's rows so far. The steps hold their numbers.
  std::uint64_t rows = 0;
  std::uint64_t rejected = 0;
  /// Ascending by name.
  std::vector<past_rule> rules;
  std::map<std::uint32_t, past_state> states;
  /// No rule is in two.
  std::vector<rule_catch_up> catch_ups;
};

void write_history(encoder& out, rule_history past);
/// Throws run_error if the bytes are damaged.
rule_history read_history(decoder& in);

}  // namespace cep::rule_sets
