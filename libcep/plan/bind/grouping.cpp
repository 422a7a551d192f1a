#include "libcep/plan/bind/grouping.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/filled_windows.hpp"
#include "libcep/plan/bind/order_by.hpp"
#include "libcep/plan/bind/projection.hpp"

namespace cep {
namespace {

bool counts_rows(const window_spec& window) {
  return std::holds_alternative<row_window>(window.shape);
}

/// Whether a window's bounds depend on which other rows there are.
bool depends_on_rows(const window_spec& window) {
  return counts_rows(window) || std::holds_alternative<session_window>(window.shape);
}

plan_node window_step(const node_ptr& input, window_op op, time_use time) {
  const row_facts facts{.timed = !counts_rows(op.window), .finite = input->facts.finite};
  return with_columns({std::move(op), {input}, time, facts});
}

std::vector<aggregate_call> calls_of(const std::vector<planned_aggregate>& aggregates,
                                     const located_columns& rows, std::size_t key_count) {
  auto next = rows.indexes.cbegin() + static_cast<std::ptrdiff_t>(key_count);
  std::vector<aggregate_call> calls;
  calls.reserve(aggregates.size());
  for (const planned_aggregate& each : aggregates) calls.push_back(each.over_columns(next));
  return calls;
}

std::vector<std::size_t> first_of(const located_columns& rows, std::size_t count) {
  return {rows.indexes.begin(), rows.indexes.begin() + static_cast<std::ptrdiff_t>(count)};
}

/// A GROUP BY over a window's rows, seen as one over the rows that the window was given.
class window_grouping {
 public:
  window_grouping(const plan_node& source, const projection& step, std::size_t key_count)
      : source_(source),
        window_(source.as<window_op>()->window),
        first_bound_(window_.input.size()),
        rest_{source.inputs[0], {}, step.filter, step.steps} {
    for (std::size_t i = 0; i < step.columns.size(); ++i) {
      const auto index = step.columns[i].as_column();
      const bool is_bound = i < key_count && index && *index >= first_bound_;
      if (!is_bound) rest_.columns.push_back(step.columns[i]);
      if (i >= key_count) continue;
      bound_of_key_.push_back(is_bound ? std::optional(*index - first_bound_) : std::nullopt);
      other_keys_ += is_bound ? 0 : 1;
    }
    if (window_.own_time) rest_.columns.push_back(make_column(window_.input, *window_.own_time));
  }

  /// Whether no group has rows of two windows. Cumulating windows share their start.
  bool groups_by_window() const {
    const bool cumulates = std::holds_alternative<cumulate_window>(window_.shape);
    return std::ranges::any_of(
        bound_of_key_, [&](const auto& bound) { return bound && (*bound > 0 || !cumulates); });
  }

  /// Whether the window's own aggregation gives the same answer.
  bool is_direct() const {
    const auto reads_bounds = [&](const expression& reader) {
      const std::vector<std::size_t> used = columns_used(reader);
      return !used.empty() && used.back() >= first_bound_;
    };
    if (reads_bounds(rest_.filter) || std::ranges::any_of(rest_.columns, reads_bounds))
      return false;
    return !depends_on_rows(window_) || keeps_partitions();
  }

  located_columns aggregate(const std::vector<planned_aggregate>& aggregates,
                            const location& where) const {
    const located_columns rows = compute(rest_, where);
    const window_spec window{rows.node->columns, window_.shape, first_of(rows, other_keys_),
                             window_.where,
                             window_.own_time ? std::optional(rows.indexes.back()) : std::nullopt};
    window_op op{window, calls_of(aggregates, rows, other_keys_), source_.as<window_op>()->limits};
    located_columns result{make_node(window_step(rows.node, std::move(op), source_.time))};
    std::size_t next_key = 0;
    for (const auto& bound : bound_of_key_) {
      result.indexes.push_back(bound ? other_keys_ + *bound : next_key++);
    }
    for (std::size_t i = 0; i < aggregates.size(); ++i) {
      result.indexes.push_back(other_keys_ + window_bound_count + i);
    }
    return result;
  }

 private:
  /// Whether the other keys are the window's PARTITION BY, and the filter keeps or drops whole
  /// partitions.
  bool keeps_partitions() const {
    const std::set<std::size_t> partition(window_.keys.begin(), window_.keys.end());
    std::set<std::size_t> keys;
    for (std::size_t i = 0; i < other_keys_; ++i) {
      keys.insert(rest_.columns[i].as_column().value_or(first_bound_));
    }
    return keys == partition && std::ranges::includes(partition, columns_used(rest_.filter));
  }

  const plan_node& source_;
  const window_spec& window_;
  std::size_t first_bound_;
  /// The filter, the keys that are not bounds, and the aggregates' operands.
  projection rest_;
  std::vector<std::optional<std::size_t>> bound_of_key_;
  std::size_t other_keys_ = 0;
};

located_columns group_rows(const located_columns& rows, std::size_t key_count,
                           const std::vector<planned_aggregate>& aggregates) {
  const std::vector<std::size_t> keys = first_of(rows, key_count);
  const auto closing = find_closing_key(*rows.node, keys);
  plan_node step = with_columns(
      {group_spec{rows.node->columns, keys, calls_of(aggregates, rows, key_count), closing},
       {rows.node},
       closing ? time_use::needed : time_use::unneeded,
       closing ? row_facts{.finite = rows.node->facts.finite} : at_end_of_input});
  for (std::size_t i = 0; i < key_count; ++i) {
    keep_window_bound(*rows.node, closing, keys[i], step.columns[i]);
  }
  located_columns result{make_node(std::move(step)),
                         std::vector<std::size_t>(key_count + aggregates.size())};
  std::iota(result.indexes.begin(), result.indexes.end(), 0);
  return result;
}

/// The step's columns are the keys, and then the aggregates' operands.
located_columns group_projected(projection step, std::size_t key_count,
                                const std::vector<planned_aggregate>& aggregates,
                                const location& where) {
  if (const auto* source = step.input->as<window_op>();
      source != nullptr && !source->aggregates && source->window.fill == gap_filling::none) {
    const window_grouping grouping(*step.input, step, key_count);
    if (grouping.groups_by_window()) {
      if (grouping.is_direct()) return grouping.aggregate(aggregates, where);
      if (counts_rows(source->window)) {
        throw user_error(
            "two windows of rows may have the same bounds, so they cannot be grouped this way",
            where,
            "GROUP BY window_start and exactly the keys of PARTITION BY; filter in a subquery "
            "before the window, or with FILTER (WHERE ...) on each aggregate");
      }
    }
  }
  return group_rows(compute(std::move(step), where), key_count, aggregates);
}

}  // namespace

aggregate_call planned_aggregate::over_columns(
    std::vector<std::size_t>::const_iterator& next) const {
  aggregate_call call{name, function};
  for (std::size_t i = filtered ? 1 : 0; i < operands.size(); ++i)
    call.arguments.push_back(*next++);
  if (filtered) call.filter = *next++;
  return call;
}

node_ptr make_windows(const node_ptr& input, const window_spec& window, time_use time,
                      const engine_options& options) {
  plan_node step = window_step(input, {window, std::nullopt, options}, time);
  if (!depends_on_rows(window)) {
    // The rows keep their own times, which are below the end. A lag of zero would claim that
    // window_time is the event time.
    const std::size_t start = input->columns.size();
    step.facts.closing_lags = {{start, step.columns[start].time.value().lag},
                               {start + 1, duration(-1)},
                               {start + 2, duration(1)}};
  }
  return make_node(std::move(step));
}

located_columns make_groups(const node_ptr& input, const std::vector<expression>& keys,
                            const std::vector<planned_aggregate>& aggregates,
                            const location& where) {
  projection step{input, keys};
  for (const planned_aggregate& each : aggregates) {
    step.columns.insert(step.columns.end(), each.operands.begin(), each.operands.end());
  }
  step = fuse(std::move(step));
  const auto group = [&](projection rows) {
    return group_projected(std::move(rows), keys.size(), aggregates, where);
  };
  auto filled = make_filled_groups(step, keys.size(), aggregates, group);
  return filled ? *std::move(filled) : group(std::move(step));
}

located_columns make_grouping_sets(const node_ptr& input, const std::vector<expression>& keys,
                                   const std::vector<std::vector<expression>>& sets,
                                   const std::vector<planned_aggregate>& aggregates,
                                   const location& where) {
  std::vector<std::string> names;
  names.reserve(keys.size() + aggregates.size() + 1);
  for (const expression& key : keys) names.push_back(to_string(key));
  for (const planned_aggregate& each : aggregates) names.push_back(each.name);
  names.emplace_back("grouping");
  std::vector<node_ptr> branches;
  for (const std::vector<expression>& set : sets) {
    const located_columns groups = make_groups(input, set, aggregates, where);
    const auto column_at = [&](std::size_t place) {
      return make_column(groups.node->columns, groups.indexes[place]);
    };
    std::vector<expression> columns;
    for (const expression& key : keys) {
      const auto place = static_cast<std::size_t>(std::ranges::find(set, key) - set.begin());
      columns.push_back(place < set.size() ? column_at(place) : make_null(key.type()));
    }
    for (std::size_t i = 0; i < aggregates.size(); ++i)
      columns.push_back(column_at(set.size() + i));
    columns.push_back(make_constant(std::ssize(branches)));
    branches.push_back(make_projection({groups.node, columns}, names, where));
  }
  located_columns all{branches.size() == 1 ? branches.front() : make_union(branches),
                      std::vector<std::size_t>(names.size())};
  std::iota(all.indexes.begin(), all.indexes.end(), 0);
  return all;
}

located_columns make_distinct(const node_ptr& input, const std::vector<expression>& keys,
                              const location& where) {
  // Groups that time completes are then forgotten, so memory stays flat on an endless input.
  if (time_closes(*input, keys)) return make_groups(input, keys, {}, where);
  auto [node, indexes] = compute({input, keys}, where);
  return {make_node(distinct_op{indexes}, {node}, time_use::as_its_reader, node->facts), indexes};
}

}  // namespace cep
