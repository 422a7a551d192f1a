// The join of two streams, or of a stream and a table. Its output has all the columns of the left
// side and then, unless it is SEMI or ANTI, all those of the right.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "libcep/expr/expression.hpp"
#include "libcep/flow/stage_plan.hpp"
#include "libcep/operators/column_ids.hpp"

namespace cep {

enum class join_kind : std::uint8_t { inner, left, right, full, semi, anti };

/// Indexes whatever a join has two of.
enum join_side : std::uint8_t { left_side, right_side };
inline constexpr std::array<join_side, 2> both_sides = {left_side, right_side};
constexpr join_side opposite(join_side side) { return side == left_side ? right_side : left_side; }

template <class T>
using per_side = std::array<T, 2>;

/// Whether the side's rows come out when they match nothing.
constexpr bool keeps_unmatched(join_kind kind, join_side side) {
  if (side == right_side) return kind == join_kind::right || kind == join_kind::full;
  return kind == join_kind::left || kind == join_kind::full || kind == join_kind::anti;
}

constexpr bool shows_right_side(join_kind kind) {
  return kind != join_kind::semi && kind != join_kind::anti;
}

/// A column that says how long its row waits, such as an auction's end. The join's condition sees
/// to it that no row of the other side matches whose event time is more than `slack` after that.
struct deadline_column {
  std::size_t column = 0;
  time_unit unit = time_unit::ns;
  duration slack{0};
};

inline constexpr duration no_time_bound = duration::max();

/// Rows match if the right one's event time less the left one's is in this range, ends included.
struct time_interval {
  duration lowest = -no_time_bound;
  duration highest = no_time_bound;
  /// For a side whose reach is no_time_bound. Without one, its rows wait for ever.
  per_side<std::optional<deadline_column>> deadlines{};

  /// How long after its own time a row of the side can be matched.
  duration reach(join_side side) const { return side == left_side ? highest : -lowest; }
  bool is_constant() const {
    return reach(left_side) != no_time_bound && reach(right_side) != no_time_bound;
  }
  bool bounds(join_side side) const { return reach(side) != no_time_bound || deadlines[side]; }
  bool is_bounded() const { return bounds(left_side) && bounds(right_side); }
  bool admits(timestamp left, timestamp right) const {
    return (highest == no_time_bound || right <= saturating_add(left, highest)) &&
           (lowest == -no_time_bound || right >= saturating_add(left, lowest));
  }
};

/// One side is read whole before the other, which is not stored. See plan_table_load.
struct table_lookup {
  join_side table = right_side;
};

/// A left row's only candidate is the latest right row that is not after it, or if `strict` is
/// before it. The event times decide, or else these columns of picoseconds, which they round.
struct latest_before {
  bool strict = false;
  std::optional<per_side<std::size_t>> picoseconds;
};

/// How rows are found by their keys.
enum class join_index : std::uint8_t {
  /// One hash table over all the key columns together.
  combined,
  /// For each key column, a list of event ids for each value; the lists are intersected.
  per_column,
};

struct join_spec {
  join_kind kind = join_kind::inner;
  per_side<schema> inputs;
  std::variant<time_interval, table_lookup, latest_before> timing;

  /// Pairs of columns of one type. The first `common_keys` of them are equal in every match.
  per_side<std::vector<std::size_t>> keys;
  std::size_t common_keys = 0;
  /// If there are any, a match is also equal in all the keys of one of these, which are indexes
  /// into `keys`. It needs the `per_column` index.
  std::vector<std::vector<std::size_t>> alternatives;
  join_index index = join_index::combined;

  /// What else a match has to meet, over the left columns followed by the right.
  std::optional<expression> condition;
  /// The query, to which a pair whose condition fails is put down.
  location where;
  /// If it has no time bound: the error for a query that gives only final rows.
  std::optional<diagnostic> unbounded;
};

/// The same join, with a condition in place of its alternatives.
join_spec without_alternatives(join_spec spec);

/// For a join by a time_interval: the last time that each of the side's rows can be matched at. It
/// is from the row's own time to end_of_input.
buffer<timestamp> join_deadlines(const join_spec& spec, join_side side, const batch& rows);

/// The side that is the stage's first input, and so comes first among rows of equal time.
join_side first_input(const join_spec& spec);

/// A hash of the kind, the timing and the keys, with `ids` in place of columns.
std::uint64_t hash_join_rule(const join_spec& spec, const per_side<column_ids>& ids);

/// The ids that a side's columns have after the join. The stream of a look-up keeps its own.
column_ids joined_ids(const join_spec& spec, join_side side, column_ids ids);

/// Output 1, "rejected", has the pairs whose condition failed. The identity leaves the condition
/// out, for the planner to add.
stage_plan plan_join(join_spec spec, per_side<column_ids> ids = {});

/// Moves a table's rows to the start of time, so that a join gets them before any of its stream.
stage_plan plan_table_load(const schema& columns);

}  // namespace cep
