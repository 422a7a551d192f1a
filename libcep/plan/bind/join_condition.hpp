// Takes a join's condition apart: what concerns one side alone, keys, bounds on time, and the rest.
// Its expressions are over the left side's columns followed by the right side's.
#pragma once

#include <optional>
#include <vector>

#include "libcep/operators/join/join.hpp"

namespace cep {

/// The columns that a join's condition is over.
struct joined_schema {
  schema columns;
  std::size_t left_width = 0;

  join_side side_of(std::size_t column) const {
    return column < left_width ? left_side : right_side;
  }
  /// The side whose columns the expression uses, if it uses those of exactly one.
  std::optional<join_side> side_of(const expression& reader) const;
  /// The same expression over that side's columns alone.
  expression within(join_side side, const expression& reader) const;
};

/// Two expressions of one type, one of each side, that are equal in a match.
using key_pair = per_side<expression>;

struct found_key {
  key_pair values;
  /// Whether equal keys prove the condition, as they do unless a BIGINT was made a DOUBLE.
  bool exact = true;
};

std::optional<found_key> as_key(const expression& condition, const joined_schema& both);

/// For IS NOT DISTINCT FROM: keys that are never NULL.
std::optional<found_key> as_null_safe_key(const expression& condition, const joined_schema& both);

struct found_alternatives {
  std::vector<std::vector<key_pair>> ways;
  bool exact = true;
};

/// For an OR each of whose branches has a key, and for an address of one side in a range of the
/// other.
std::optional<found_alternatives> as_alternatives(const expression& condition,
                                                  const joined_schema& both);

/// A bound on the right side's time column less the left side's.
struct time_bound {
  /// Each within its own side.
  per_side<std::size_t> columns{};
  std::optional<duration> lowest;
  std::optional<duration> highest;
  /// Whether it was written with < or >, which the limits above do not show.
  bool strict = false;
  /// Whether the limits are whole nanoseconds and so is every value of the columns.
  bool whole = true;
};

/// Throws user_error, at `where`, if the two times count in different units.
std::optional<time_bound> as_time_bound(const expression& condition, const joined_schema& both,
                                        const location& where);

/// A value of one side that the other side's time is not above in a match: b.t <= a.expires.
struct found_deadline {
  join_side side = left_side;
  /// Over that side's columns alone.
  expression value;
  /// That of the other side's column.
  time_attribute time;
  /// Whether neither is a DOUBLE.
  bool is_whole = true;
};

std::optional<found_deadline> as_deadline(const expression& condition, const joined_schema& both);

}  // namespace cep
