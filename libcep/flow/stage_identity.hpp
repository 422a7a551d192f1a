// What a stage is, in terms that do not change with layout, aliases or its place in a query. A
// reload and a resume go by this, and never by text for people.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cep {

/// The values are stored in checkpoints.
enum class stage_role : std::uint8_t {
  /// A stage of a registered type, of which nothing more is known.
  custom,
  /// The first stage of a source.
  reader,
  /// Turns a source's chunks into rows.
  parser,
  /// Numbers a source's rows, judges which are late, and sorts the others.
  watermarker,
  /// Paces one of a source's streams.
  replay,
  /// Filters or maps the rows of one input, and holds none back.
  stateless,
  /// Merges inputs whose order means nothing, and holds none back.
  union_all,
  /// An operator with one input and state: a window, OVER, a sort, a limit, a pattern.
  stateful,
  /// Of two streams.
  join,
  /// Its first input is a look-up table.
  table_join,
  sink,
};

/// A piece of an operator's state that can come and go while the rest is kept.
struct state_part {
  /// The values are stored in checkpoints.
  enum class kind : std::uint8_t {
    aggregate,
    held_column,
    /// The format and the columns of a sink's lines.
    heading,
    /// A stage of rules has one for each, with its logic. This and the next two have its name.
    rule = 16,
    /// One follows for each of the rule's steps that has state, with what that depends on.
    rule_state,
    /// After each of those: the rule's logic up to and including that step.
    rule_state_logic,
  };

  kind is = kind::aggregate;
  std::uint64_t id = 0;
  /// For messages: "sum(v)".
  std::string label;

  friend bool operator==(const state_part&, const state_part&) = default;
};

/// The engine's own operators fill this in. A registered type may leave it alone, and is then known
/// by its type, its settings and its stage_plan::definition.
struct stage_identity {
  stage_role role = stage_role::custom;
  /// A hash of all that decides what the stage emits for given inputs. Columns count by their
  /// place, and not by their names. If it is 0, the definition and the description stand in.
  std::uint64_t logic = 0;
  /// A hash of what the saved state depends on, such as a window's size and keys. Columns count by
  /// how they derive from a source's columns. If it is 0, the definition stands in.
  std::uint64_t state = 0;
  /// A hash, in the terms of `state`, of each condition by which the stage leaves out input rows.
  std::vector<std::uint64_t> conditions;
  std::vector<state_part> parts;
};

}  // namespace cep
