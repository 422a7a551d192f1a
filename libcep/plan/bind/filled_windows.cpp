#include "libcep/plan/bind/filled_windows.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// A step that knows when its next result is due lets time run ahead to there. At the end of the
/// input, the windows that had closed would then depend on timing.
bool keeps_to_source_time(const plan_node& node, std::set<const plan_node*>& seen) {
  if (node.as<table_op>() != nullptr || !seen.insert(&node).second) return true;
  if (node.as<scan_op>() != nullptr) return node.facts.has_arrival_order;
  if (node.as<window_op>() != nullptr || node.as<group_spec>() != nullptr ||
      node.as<top_n_spec>() != nullptr || node.as<match_op>() != nullptr) {
    return false;
  }
  return std::ranges::all_of(
      node.inputs, [&](const node_ptr& each) { return keeps_to_source_time(*each, seen); });
}

bool counts_rows_of_group(const planned_aggregate& aggregate) {
  const std::string_view function =
      std::string_view(aggregate.name).substr(0, aggregate.name.find('('));
  return aggregate.function.result == data_type::bigint &&
         (same_name(function, "count") || same_name(function, "count_if") ||
          same_name(function, "approx_count_distinct"));
}

}  // namespace

gap_filling bind_fill(const sql::window_table& window, const plan_node& input) {
  if (!window.fill) return gap_filling::none;
  const auto& [name, where] = *window.fill;
  if (window.counts_rows || window.kind == sql::window_kind::session ||
      window.kind == sql::window_kind::throttle) {
    throw user_error("only TUMBLE, HOP and CUMULATE by time have gaps to FILL", where);
  }
  if (same_name(name, "linear")) return gap_filling::linear;
  if (!same_name(name, "null") && !same_name(name, "previous")) {
    throw user_error("FILL cannot be " + in_quotes(name), where,
                     suggest(name, {"NULL", "PREVIOUS", "LINEAR"}));
  }
  if (std::set<const plan_node*> seen; !keeps_to_source_time(input, seen)) {
    throw user_error(
        "FILL NULL and FILL PREVIOUS need rows that come from sources, and not from "
        "another window, a pattern or a stage",
        where, "fill the first window, or use FILL LINEAR");
  }
  return same_name(name, "null") ? gap_filling::null : gap_filling::previous;
}

std::optional<located_columns> make_filled_groups(
    projection step, std::size_t key_count, const std::vector<planned_aggregate>& aggregates,
    const std::function<located_columns(projection)>& group) {
  const auto* windows = step.input->as<window_op>();
  if (windows == nullptr || windows->window.fill == gap_filling::none) return std::nullopt;
  gap_fill_spec spec{windows->window, {}, windows->limits};
  const std::size_t first_bound = spec.window.input.size();
  std::vector<result_part> parts;
  for (std::size_t i = 0; i < key_count; ++i) {
    const std::vector<std::size_t> used = columns_used(step.columns[i]);
    const bool reads_bound = !used.empty() && used.back() >= first_bound;
    if (reads_bound && !step.columns[i].as_column()) return std::nullopt;
    parts.push_back(reads_bound ? static_cast<result_part>(used.back() - first_bound)
                                : result_part::key);
  }
  for (const result_part bound : {result_part::start, result_part::end, result_part::time}) {
    if (std::ranges::count(parts, bound) == 0) return std::nullopt;
  }
  for (const planned_aggregate& each : aggregates)
    parts.push_back(counts_rows_of_group(each) ? result_part::count : result_part::value);

  plan_node unfilled = *step.input;
  std::get<window_op>(unfilled.op).window.fill = gap_filling::none;
  step.input = make_node(std::move(unfilled));
  located_columns groups = group(std::move(step));
  spec.window.input = groups.node->columns;
  spec.parts.resize(groups.node->columns.size(), result_part::value);
  for (std::size_t i = 0; i < parts.size(); ++i) spec.parts[groups.indexes[i]] = parts[i];
  for (std::size_t i = 0; i < spec.parts.size(); ++i) {
    if (spec.parts[i] == result_part::key) spec.window.keys.push_back(i);
  }
  groups.node = make_node(std::move(spec), {groups.node}, time_use::needed,
                          {.finite = groups.node->facts.finite});
  return groups;
}

}  // namespace cep
