#include "libcep/plan/bind/join_planner.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/projection.hpp"

namespace cep {
namespace {

/// Covers the rounding of a sum of doubles as large as seconds since 1970.
constexpr duration rounding_slack = std::chrono::microseconds(1);

class join_planner {
 public:
  explicit join_planner(join_request request)
      : request_(std::move(request)), both_(join_schemas(request_.sides)) {
    spec_.kind = request_.kind;
    spec_.where = request_.where;
    const per_side<bool> timed = {facts(left_side).timed, facts(right_side).timed};
    const auto is_bound = [&](const expression& each) {
      return as_time_bound(each, both_, request_.where).has_value();
    };
    const bool is_asked_for = request_.prefers_table && facts(right_side).finite &&
                              std::ranges::none_of(request_.conditions, is_bound);
    if (is_asked_for || (!timed[right_side] && (timed[left_side] || facts(right_side).finite ||
                                                !facts(left_side).finite))) {
      table_ = right_side;
    } else if (!timed[left_side]) {
      table_ = left_side;
    }
  }

  planned_join plan() && {
    takes_offset_ = request_.asof && !table_ &&
                    std::ranges::none_of(request_.conditions, [&](const expression& each) {
                      const auto bound = as_time_bound(each, both_, request_.where);
                      return bound && !bound->lowest && bound->highest == duration::zero();
                    });
    for (const expression& each : request_.conditions) take_condition(each);
    for (const expression& each : request_.later_conditions) take_later_condition(each);
    choose_timing();
    choose_index();
    for (const join_side side : both_sides) prepare(side);
    const std::size_t right_offset = spec_.inputs[left_side].size();
    if (!rest_.empty()) {
      spec_.condition = remap_columns(make_and(rest_), [&](std::size_t index) {
        return index < both_.left_width ? index : index - both_.left_width + right_offset;
      });
    }
    const auto* interval = std::get_if<time_interval>(&spec_.timing);
    if (interval != nullptr && !interval->is_constant())
      spec_ = without_alternatives(std::move(spec_));
    const join_side first = first_input(spec_);
    const bool shows_stream = table_ != left_side || shows_right_side(spec_.kind);
    // With no bound, no row is too late to be joined.
    const bool by_time = !table_ && !spec_.unbounded;
    const row_facts joined{
        .timed = by_time || (table_ && shows_stream && facts(opposite(*table_)).timed),
        .finite = facts(left_side).finite && facts(right_side).finite};
    return {make_node(std::move(spec_), {request_.sides[first], request_.sides[opposite(first)]},
                      table_    ? time_use::as_its_reader
                      : by_time ? time_use::needed
                                : time_use::unneeded,
                      joined),
            right_offset};
  }

 private:
  const row_facts& facts(join_side side) const { return request_.sides[side]->facts; }

  const field& column_of(const time_bound& bound, join_side side) const {
    return both_.columns[bound.columns[side] + (side == left_side ? 0 : both_.left_width)];
  }

  void take_condition(const expression& condition) {
    const auto side = both_.side_of(condition);
    if (side && !keeps_unmatched(spec_.kind, *side)) {
      filters_[*side].push_back(both_.within(*side, condition));
    } else if (!take_time_bound(condition) && !take_keys(condition)) {
      rest_.push_back(condition);
      if (request_.asof && !side && !key_in(condition) &&
          !as_time_bound(condition, both_, request_.where)) {
        request_.warn(
            {"ASOF JOIN tries " + in_quotes(to_string(condition)) +
                 " only on the newest row, and does not look for an older one that meets it",
             request_.where});
      }
    }
  }

  void take_later_condition(const expression& condition) {
    if (const auto side = both_.side_of(condition)) {
      const bool padded = keeps_unmatched(spec_.kind, opposite(*side));
      const bool picked_from = request_.asof && side == right_side;
      if (!padded && !picked_from) filters_[*side].push_back(both_.within(*side, condition));
    } else if (spec_.kind == join_kind::inner && !request_.asof && !take_time_bound(condition)) {
      take_keys(condition);
    }
  }

  /// This and take_keys answer whether the join now ensures the condition.
  bool take_time_bound(const expression& condition) {
    const auto bound = table_ ? std::nullopt : as_time_bound(condition, both_, request_.where);
    if (!bound && !table_ && !request_.asof) take_deadline(condition);
    if (!bound) return false;
    if (request_.asof) return take_asof_bound(*bound);
    const per_side<duration> lags = {column_of(*bound, left_side).time->lag,
                                     column_of(*bound, right_side).time->lag};
    const bool exact = bound->whole && lags == per_side<duration>{};
    const bool real = column_of(*bound, left_side).type == data_type::real ||
                      column_of(*bound, right_side).type == data_type::real;
    duration slack(!bound->whole ? 1 : bound->strict ? -1 : 0);
    if (!exact && real) slack = rounding_slack;
    const auto widened = [&](duration limit, duration more) {
      return std::clamp(saturating_add(timestamp(limit), more).time_since_epoch(),
                        -duration::max() / 2, duration::max() / 2);
    };
    if (bound->lowest) bound_below(widened(*bound->lowest - slack, -lags[left_side]));
    if (bound->highest) bound_above(widened(*bound->highest + slack, lags[right_side]));
    if (exact) exact_bounds_.push_back(condition);
    return exact;
  }

  void take_deadline(const expression& condition) {
    const auto found = as_deadline(condition, both_);
    if (found && !deadlines_[found->side]) deadlines_[found->side] = found;
  }

  void bound_below(duration limit) { lowest_ = std::max(lowest_.value_or(limit), limit); }
  void bound_above(duration limit) { highest_ = std::min(highest_.value_or(limit), limit); }

  bool take_asof_bound(const time_bound& bound) {
    const bool can_shift =
        bound.whole && bound.highest && std::chrono::abs(*bound.highest) < duration::max() / 8;
    if (asof_ || bound.lowest ||
        (bound.highest != duration::zero() && !(can_shift && takes_offset_)))
      return false;
    asof_ = bound;
    return true;
  }

  /// Any other join gives the same rows if it tries a null-safe key on each pair.
  std::optional<found_key> key_in(const expression& condition) const {
    auto key = as_key(condition, both_);
    return key || !request_.asof ? key : as_null_safe_key(condition, both_);
  }

  bool take_keys(const expression& condition) {
    if (const auto key = key_in(condition)) {
      if (std::find(keys_.begin(), keys_.end(), key->values) == keys_.end())
        keys_.push_back(key->values);
      return key->exact;
    }
    if (!alternatives_.empty() || request_.asof) return false;
    const auto found = as_alternatives(condition, both_);
    if (found) alternatives_ = found->ways;
    return found && found->exact;
  }

  std::string time_name(join_side side) const {
    const schema& columns = request_.sides[side]->columns;
    const auto timed = std::find_if(columns.begin(), columns.end(),
                                    [](const field& each) { return each.time.has_value(); });
    return printable(request_.names[side] + "." +
                     (timed == columns.end() ? "rowtime" : timed->name));
  }

  void choose_timing() {
    const auto& waits = request_.waits;
    if (request_.asof || waits[left_side] || waits[right_side]) {
      for (const node_ptr& side : request_.sides) {
        require_event_time(*side, request_.asof ? "ASOF JOIN" : "a join with a WINDOW",
                           request_.where);
      }
    }
    if (request_.asof) return choose_asof_timing();
    if (table_) {
      spec_.timing = table_lookup{*table_};
      return;
    }
    if (waits[left_side] || waits[right_side]) {
      bound_above(waits[left_side].value_or(duration::zero()));
      bound_below(-waits[right_side].value_or(duration::zero()));
    }
    if (highest_) deadlines_[left_side].reset();
    if (lowest_) deadlines_[right_side].reset();
    if (request_.state_ttl && !highest_ && !deadlines_[left_side]) highest_ = request_.state_ttl;
    if (request_.state_ttl && !lowest_ && !deadlines_[right_side]) lowest_ = -*request_.state_ttl;
    const bool has_upper = highest_ || deadlines_[left_side];
    const bool has_lower = lowest_ || deadlines_[right_side];
    if (has_upper && has_lower) {
      spec_.timing =
          time_interval{lowest_.value_or(-no_time_bound), highest_.value_or(no_time_bound)};
      return;
    }
    deadlines_ = {};
    rest_.insert(rest_.end(), exact_bounds_.begin(), exact_bounds_.end());
    spec_.timing = time_interval{};
    spec_.unbounded = diagnostic{
        fmt::format("this join has no {}time bound, so it would have to keep every row for ever",
                    has_lower   ? "upper "
                    : has_upper ? "lower "
                                : ""),
        request_.where,
        fmt::format(
            "add AND {1} BETWEEN {0} AND {0} + INTERVAL '1' MINUTE, or use ASOF JOIN; if one "
            "side is a look-up table, read it with --time NAME=none or time = \"none\"\n  "
            "with EMIT CHANGES, or with a state_ttl, a join needs no bound",
            time_name(left_side), time_name(right_side))};
  }

  void choose_asof_timing() {
    if (!asof_) {
      throw user_error(
          "ASOF JOIN needs a condition that the left side's time is not before the right's",
          request_.where,
          fmt::format("add AND {} >= {}", time_name(left_side), time_name(right_side)));
    }
    latest_before rule{asof_->strict};
    if (column_of(*asof_, left_side).time->unit == time_unit::ps) rule.picoseconds = asof_->columns;
    spec_.timing = rule;
  }

  /// The combined index is as fast or faster on every input of bench/micro/join_bench.cpp, so the
  /// other is used only where an OR needs it or a hint asks for it.
  void choose_index() {
    spec_.common_keys = keys_.size();
    if (!alternatives_.empty() && request_.index == join_index::combined) {
      throw user_error("a join on an OR of keys needs the per_column index", request_.where);
    }
    if (request_.index && (request_.asof || (keys_.empty() && alternatives_.empty()))) {
      throw user_error("JOIN_INDEX does not apply to ASOF, or to a join with no keys",
                       request_.where);
    }
    spec_.index = request_.index.value_or(alternatives_.empty() ? join_index::combined
                                                                : join_index::per_column);
    for (const auto& way : alternatives_) {
      auto& indexes = spec_.alternatives.emplace_back();
      for (const key_pair& key : way) {
        indexes.push_back(keys_.size());
        keys_.push_back(key);
      }
    }
  }

  /// The same rows, with event times that are so much earlier.
  node_ptr made_earlier(const node_ptr& input, duration offset) const {
    const node_ptr timed = make_rowtime(input);
    const auto [node, indexes] =
        append(timed, {make_call("-", {all_columns(*timed).back(), make_constant(offset)})},
               request_.where);
    plan_node shifted = *node;
    shifted.columns[indexes[0]].time = time_attribute{time_unit::ns, offset};
    return make_node(resort_op{indexes[0]}, {make_node(std::move(shifted))}, time_use::needed,
                     {.finite = input->facts.finite});
  }

  /// Filters a side before it is stored, and computes its keys.
  void prepare(join_side side) {
    node_ptr& node = request_.sides[side];
    if (!filters_[side].empty()) node = make_filter(node, make_and(filters_[side]), request_.where);
    std::vector<expression> values;
    values.reserve(keys_.size());
    for (const key_pair& key : keys_) values.push_back(key[side]);
    if (deadlines_[side]) values.push_back(deadlines_[side]->value);
    located_columns keyed = append(node, values, request_.where);
    node = keyed.node;
    if (const auto& found = deadlines_[side]) {
      std::get<time_interval>(spec_.timing).deadlines[side] = {
          keyed.indexes.back(), found->time.unit,
          std::min(found->time.lag, duration::max() / 2) +
              (found->is_whole ? duration(0) : rounding_slack)};
      keyed.indexes.pop_back();
    }
    spec_.keys[side] = std::move(keyed.indexes);
    if (asof_) {
      node = order_by_time(node, make_column(node->columns, asof_->columns[side]), "ASOF JOIN",
                           request_.where);
      const duration offset = asof_->highest.value_or(duration::zero());
      if (side == right_side && offset != duration::zero()) node = made_earlier(node, offset);
    } else if (table_ == side) {
      node = make_node(table_op{}, {node}, time_use::unneeded,
                       {.timed = false, .finite = node->facts.finite});
    }
    spec_.inputs[side] = node->columns;
  }

  join_request request_;
  joined_schema both_;
  join_spec spec_;
  std::optional<join_side> table_;
  per_side<std::vector<expression>> filters_;
  std::vector<key_pair> keys_;
  std::vector<std::vector<key_pair>> alternatives_;
  std::optional<duration> lowest_;
  std::optional<duration> highest_;
  /// The conditions that those two ensure.
  std::vector<expression> exact_bounds_;
  per_side<std::optional<found_deadline>> deadlines_;
  std::optional<time_bound> asof_;
  /// A bound with an offset picks the row only if no plain one is there to do so.
  bool takes_offset_ = false;
  std::vector<expression> rest_;
};

}  // namespace

joined_schema join_schemas(const per_side<node_ptr>& sides) {
  joined_schema both{sides[left_side]->columns, sides[left_side]->columns.size()};
  const schema& right = sides[right_side]->columns;
  both.columns.insert(both.columns.end(), right.begin(), right.end());
  return both;
}

planned_join plan_join_steps(join_request request) {
  return join_planner(std::move(request)).plan();
}

}  // namespace cep
