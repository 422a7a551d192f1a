// Rules as one stage runs them: each is a chain of operators over the stage's input.
//
// A step may be in such a chain only if it is punctual: once it has been told of a time, it has
// emitted all that it will for earlier ones. So the stage never holds a result back, and has to
// wake a step only for a row or at a deadline.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libcep/flow/stage_plan.hpp"
#include "libcep/operators/rules/row_test.hpp"

namespace cep::rule_sets {

/// When a step's results fall due, among the input's rows of the same time.
enum class step_timing : std::uint8_t {
  /// Each with the row that it comes from.
  with_row,
  /// Before them, as a window's do.
  before_rows,
  /// After them, as those of a RANGE frame do. Its input has at most one row for each of them.
  after_rows,
  /// A pattern says which, for each result. The same holds of its input.
  by_pattern,
};

struct rule_step {
  stage_plan plan;
  step_timing timing = step_timing::with_row;
  /// Steps that share it give the same rows for the same input, and hold the same.
  std::uint64_t logic = 0;
  /// The same before and after an edit of the rule that lets the step keep its state; 0 if it has
  /// none.
  std::uint64_t state = 0;
  /// Those of its filter.
  std::vector<test_clause> clauses;
  /// Where its rejected rows are put down to.
  std::uint32_t line = 0;
  /// Set if it does no more than pass the rows that pass those clauses, with these of their
  /// columns.
  std::optional<std::vector<std::size_t>> picks;
};

struct rule {
  std::string name;
  std::string file;
  std::vector<rule_step> steps;
  /// A hash of all that decides its rows and their columns' names.
  std::uint64_t logic = 0;
};

struct group_member {
  std::shared_ptr<const rule> planned;
  /// For each of its columns, which of the output's it is.
  std::vector<std::uint32_t> places;
};

/// The rules of a set that read one input in one order.
struct rule_group {
  schema input;
  /// A column that a rule lacks is NULL in its rows.
  schema output;
  /// Of the rules' names. It is the first, or else follows an `op`, which is +I if a rule lacks it.
  std::size_t name_column = 0;
  /// Ascending by name.
  std::vector<group_member> members;
  /// Its stage_identity::state.
  std::uint64_t state = 0;
};

/// Rows of equal time are ordered by step_timing, then by the input row that they come from, then
/// by rule. Output 1, "rejected", has a row for each rule whose expression fails on one.
stage_plan plan_rules(rule_group group);

}  // namespace cep::rule_sets
