// MATCH_RECOGNIZE: finds runs of rows that fit a regular expression, in each partition.
//
// The parts, from the bottom up: `row_store` keeps a partition's rows; `program` is the pattern as
// instructions; `conditions` and `match_memory` decide whether a row fits a variable; `automaton`
// steps all the ways of matching from one row; `matcher` decides which starts give matches; and
// `measures` turns those into output.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libcep/expr/expression.hpp"
#include "libcep/flow/stage_plan.hpp"
#include "libcep/operators/aggregate/catalog.hpp"
#include "libcep/operators/column_ids.hpp"
#include "libcep/operators/pattern/pattern_kind.hpp"

namespace cep::recognition {

struct row_pattern {
  pattern_kind kind = pattern_kind::sequence;
  std::size_t variable = 0;
  std::vector<row_pattern> parts;
  std::uint64_t least = 1;
  /// Nothing for no bound.
  std::optional<std::uint64_t> most;
  bool reluctant = false;
};

/// One flag for each variable.
using variable_set = std::vector<bool>;

/// Finds a row: among those of the match that are mapped to `variables`, the last or the first,
/// then `skipped` more of them inwards, and from there `shift` rows on in the partition.
struct navigation {
  variable_set variables;
  bool from_first = false;
  std::uint32_t skipped = 0;
  std::int64_t shift = 0;
  /// Whether it sees the whole match, and not just the rows up to the one in hand.
  bool final = false;

  /// Whether it starts from the row in hand.
  bool is_current() const;

  friend bool operator==(const navigation&, const navigation&) = default;
};

/// Something that an expression can know of a match. Column i of the expressions is term i.
struct match_term {
  enum class form : std::uint8_t {
    /// Of the row that `way` finds: an input column; its variable's name; TRUE. NULL if it finds
    /// none.
    column,
    classifier,
    found,
    /// Of the rows that are mapped to `way.variables`.
    aggregate,
    /// In a condition, the number that the match would get. In a result, this and the next are NULL
    /// unless there is a whole match.
    match_number,
    /// The rest are not for conditions.
    is_match,
    /// The event time of the result.
    match_time,
    /// An input column of the row that is being output.
    own_column,
    /// The `column`th of the partition's keys.
    key,
  };

  /// As it is written: "LAST(A.price)".
  std::string name;
  form kind = form::column;
  data_type type = data_type::bigint;
  navigation way;
  std::size_t column = 0;

  /// The aggregate, whose columns are the operands. These read terms of the row in hand.
  aggregate_call call;
  std::vector<expression> operands;
};

using term_form = match_term::form;

enum class match_output : std::uint8_t { one_row, all_rows, omit_empty, with_unmatched };
enum class skip_rule : std::uint8_t { past_last_row, to_next_row, to_variable };

struct pattern_spec {
  schema input;
  std::vector<std::size_t> partition;

  std::vector<std::string> variables;
  row_pattern pattern;
  std::vector<match_term> terms;
  /// A BOOLEAN for each variable.
  std::vector<expression> conditions;
  /// A match's last row is less than this after its first. Not with a partition_end.
  std::optional<duration> within;
  skip_rule skip = skip_rule::past_last_row;
  navigation skip_target;

  match_output rows = match_output::one_row;
  bool show_timeouts = false;
  /// One expression for each column of `output`.
  std::vector<expression> columns;
  schema output;
  location where;

  bool uses(term_form kind) const;
  bool conditions_use(term_form kind) const;
  /// How many rows ahead NEXT looks.
  std::size_t look_ahead() const;
};

/// A hash of the pattern, DEFINE, the keys and the rules of matching, with `ids` in place of the
/// input's columns and with no regard to the variables' names.
std::uint64_t hash_matching(const pattern_spec& spec, const column_ids& ids);

/// The same for each term.
column_ids term_ids(const pattern_spec& spec, const column_ids& ids);

/// A result's event time is when it became final: that of the row that decided it, its deadline,
/// or the last that the input had. The second output has the rows whose expressions failed. Throws
/// user_error if the pattern is over max_pattern_size.
stage_plan plan_pattern(pattern_spec spec, const engine_options& options, column_ids ids = {});

}  // namespace cep::recognition
