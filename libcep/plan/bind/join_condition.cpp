#include "libcep/plan/bind/join_condition.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/builtin.hpp"

namespace cep {
namespace {

/// Far more than any real bound, and small enough that sums of a few do not overflow.
constexpr std::int64_t longest_bound = std::int64_t{1} << 61U;

/// A sum of time columns and constants, each added or taken away.
struct time_sum {
  std::vector<std::pair<std::size_t, bool>> columns;
  std::vector<std::pair<value, bool>> constants;

  /// False if the expression is no such sum.
  bool add(const expression& term, bool negative, const schema& fields) {
    const auto& parts = term.arguments();
    if (const auto column = term.as_column()) {
      columns.emplace_back(*column, negative);
      return fields[*column].time.has_value();
    }
    if (const value* constant = term.as_constant()) {
      constants.emplace_back(*constant, negative);
      return true;
    }
    if (term.kind() == expression_kind::cast) {
      return term.type() == data_type::real && parts[0].type() == data_type::bigint &&
             add(parts[0], negative, fields);
    }
    if (!term.is_call("+") && !term.is_call("-")) return false;
    return (parts.size() == 1 || add(parts[0], negative, fields)) &&
           add(parts.back(), negative != term.is_call("-"), fields);
  }
};

struct length_in_nanos {
  std::int64_t nanos = 0;
  bool whole = true;
};

/// Rounded down. Nothing if the constant is no length of time.
std::optional<length_in_nanos> nanos_of(const value& constant, time_unit unit) {
  if (const auto* interval = std::get_if<duration>(&constant))
    return length_in_nanos{interval->count()};
  std::optional<timestamp> time;
  bool whole = true;
  bool negative = false;
  if (const auto* count = std::get_if<std::int64_t>(&constant)) {
    time = to_timestamp(*count, unit);
    negative = *count < 0;
  } else if (const auto* real = std::get_if<double>(&constant);
             real != nullptr && !std::isnan(*real)) {
    time = to_timestamp(*real, unit);
    whole = time && to_timestamp(-*real, unit) == from_nanos(-to_nanos(*time));
    negative = *real < 0;
  } else {
    return std::nullopt;
  }
  return length_in_nanos{time ? to_nanos(*time) : negative ? -longest_bound : longest_bound, whole};
}

void require_one_unit(const field& left, const field& right, const location& where) {
  if (left.time->unit == right.time->unit) return;
  throw user_error(in_quotes(left.name) + " counts " + std::string(to_string(left.time->unit)) +
                       " and " + in_quotes(right.name) + " counts " +
                       std::string(to_string(right.time->unit)) +
                       ", so their numbers cannot bound a join",
                   where, "compare the two sides' rowtime instead");
}

/// The bound that follows from `smaller` <= `larger`, or from their being equal.
std::optional<time_bound> bound_from(const expression& smaller, const expression& larger,
                                     bool equal, const joined_schema& both, const location& where) {
  time_sum sum;
  if (!sum.add(smaller, false, both.columns) || !sum.add(larger, true, both.columns) ||
      sum.columns.size() != 2) {
    return std::nullopt;
  }
  std::sort(sum.columns.begin(), sum.columns.end());
  const auto [left, left_negative] = sum.columns[0];
  const auto [right, right_negative] = sum.columns[1];
  if (both.side_of(left) == both.side_of(right) || left_negative == right_negative)
    return std::nullopt;
  require_one_unit(both.columns[left], both.columns[right], where);
  const time_unit unit = both.columns[left].time->unit;
  const bool real =
      both.columns[left].type == data_type::real || both.columns[right].type == data_type::real;
  time_bound bound{.columns = {left, right - both.left_width},
                   .whole = unit != time_unit::ps && !(real && unit == time_unit::ns)};
  std::int64_t limit = 0;
  for (const auto& [constant, negative] : sum.constants) {
    const auto length = nanos_of(constant, unit);
    if (!length) return std::nullopt;
    const std::int64_t nanos = std::clamp(length->nanos, -longest_bound, longest_bound);
    limit = std::clamp(limit + (negative == right_negative ? -nanos : nanos), -longest_bound,
                       longest_bound);
    bound.whole = bound.whole && length->whole;
  }
  // Each rounded part may be off by a nanosecond.
  const duration slack(bound.whole ? 0 : static_cast<std::int64_t>(sum.constants.size()));
  if (equal || right_negative) bound.lowest = duration(limit) - slack;
  if (equal || !right_negative) bound.highest = duration(limit) + slack;
  return bound;
}

}  // namespace

std::optional<join_side> joined_schema::side_of(const expression& reader) const {
  const std::vector<std::size_t> used = columns_used(reader);
  if (used.empty() || side_of(used.front()) != side_of(used.back())) return std::nullopt;
  return side_of(used.front());
}

expression joined_schema::within(join_side side, const expression& reader) const {
  if (side == left_side) return reader;
  return remap_columns(reader, [&](std::size_t index) { return index - left_width; });
}

std::optional<found_key> as_key(const expression& condition, const joined_schema& both) {
  if (!condition.is_call("=")) return std::nullopt;
  found_key key{{condition.arguments()[0], condition.arguments()[1]}};
  if (both.side_of(key.values[0]) == right_side) std::swap(key.values[0], key.values[1]);
  key.exact = key.values[0].type() == key.values[1].type();
  for (const join_side side : both_sides) {
    expression& each = key.values[side];
    if (both.side_of(each) != side || each.type() == data_type::map) return std::nullopt;
    each = both.within(side, key.exact ? each : make_cast(each, data_type::real));
  }
  return key;
}

std::optional<found_key> as_null_safe_key(const expression& condition, const joined_schema& both) {
  const bool is_negated =
      condition.is_call("not") && condition.arguments()[0].is_call("is distinct from");
  if (!is_negated && !condition.is_call("is not distinct from")) return std::nullopt;
  auto key =
      as_key(make_call("=", (is_negated ? condition.arguments()[0] : condition).arguments()), both);
  if (!key) return std::nullopt;
  for (expression& each : key->values) each = make_call("array", {each});
  return key;
}

std::optional<found_alternatives> as_alternatives(const expression& condition,
                                                  const joined_schema& both) {
  found_alternatives found;
  if (condition.is_call("ip_in_cidr") && condition.arguments()[0].type() == data_type::varchar) {
    for (const auto& [address, range] : cidr_keys(condition)) {
      const auto key = as_key(make_call("=", {address, range}), both);
      if (!key) return std::nullopt;
      found.ways.push_back({key->values});
    }
    found.exact = false;
    return found;
  }
  if (condition.kind() != expression_kind::disjunction) return std::nullopt;
  for (const expression& branch : condition.arguments()) {
    std::vector<key_pair>& keys = found.ways.emplace_back();
    for (const expression& part : conjuncts(branch)) {
      const auto key = as_key(part, both);
      if (key) keys.push_back(key->values);
      found.exact = found.exact && key && key->exact;
    }
    if (keys.empty()) return std::nullopt;
  }
  return found;
}

std::optional<time_bound> as_time_bound(const expression& condition, const joined_schema& both,
                                        const location& where) {
  const bool equal = condition.is_call("=");
  const bool greater = condition.is_call(">") || condition.is_call(">=");
  if (!equal && !greater && !condition.is_call("<") && !condition.is_call("<="))
    return std::nullopt;
  const expression& smaller = condition.arguments()[greater ? 1 : 0];
  const expression& larger = condition.arguments()[greater ? 0 : 1];
  std::optional<time_bound> bound;
  if (smaller.is_call("abs") && larger.as_constant() != nullptr && !equal) {
    bound = bound_from(smaller.arguments()[0], larger, false, both, where);
    const auto mirrored =
        bound_from(make_call("-", {smaller.arguments()[0]}, where), larger, false, both, where);
    if (!bound || !mirrored) return std::nullopt;
    (bound->lowest ? bound->highest : bound->lowest) =
        mirrored->lowest ? mirrored->lowest : mirrored->highest;
  } else {
    bound = bound_from(smaller, larger, equal, both, where);
  }
  if (bound) bound->strict = condition.is_call("<") || condition.is_call(">");
  return bound;
}

std::optional<found_deadline> as_deadline(const expression& condition, const joined_schema& both) {
  const bool greater = condition.is_call(">") || condition.is_call(">=");
  if (!greater && !condition.is_call("<") && !condition.is_call("<=")) return std::nullopt;
  const expression& smaller = condition.arguments()[greater ? 1 : 0];
  const expression& larger = condition.arguments()[greater ? 0 : 1];
  const auto is_number = [](data_type type) {
    return type == data_type::bigint || type == data_type::real || type == number_type ||
           is_decimal(type);
  };
  const bool is_widened = smaller.kind() == expression_kind::cast &&
                          smaller.type() != data_type::bigint && is_number(smaller.type()) &&
                          smaller.arguments()[0].type() == data_type::bigint;
  const auto time = (is_widened ? smaller.arguments()[0] : smaller).as_column();
  const auto side = both.side_of(larger);
  if (!time || !both.columns[*time].time || !side || *side == both.side_of(*time))
    return std::nullopt;
  const bool is_whole = larger.type() == data_type::timestamp || larger.type() == data_type::bigint;
  if (!is_whole && !is_number(larger.type())) return std::nullopt;
  return found_deadline{*side,
                        both.within(*side, is_whole ? larger : make_cast(larger, data_type::real)),
                        *both.columns[*time].time, is_whole && smaller.type() != data_type::real};
}

}  // namespace cep
