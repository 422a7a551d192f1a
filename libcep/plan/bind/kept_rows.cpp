#include "libcep/plan/bind/kept_rows.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "libcep/operators/source/late_filter.hpp"
#include "libcep/plan/bind/projection.hpp"
#include "libcep/plan/rewrite/rewrite.hpp"

namespace cep {
namespace {

bool passes_late_rows(const plan_node& node) {
  if (const auto* join = node.as<join_spec>())
    return std::holds_alternative<table_lookup>(join->timing) &&
           node.time == time_use::as_its_reader;
  return node.as<project_op>() != nullptr || node.as<view_op>() != nullptr ||
         node.as<union_op>() != nullptr || node.as<unnest_spec>() != nullptr;
}

class late_row_finder {
 public:
  explicit late_row_finder(const logical_plan& plan) : plan_(plan) {}

  /// The same node if no source below it keeps late rows.
  node_ptr with_them(const node_ptr& node) {
    node_ptr& found = found_[node];
    if (found) return found;
    if (const auto* scan = node->as<scan_op>()) return found = rescanned(node, scan->stream);
    if (!passes_late_rows(*node)) return found = node;
    std::vector<node_ptr> inputs;
    inputs.reserve(node->inputs.size());
    for (const node_ptr& input : node->inputs) inputs.push_back(with_them(input));
    return found = with_inputs(node, std::move(inputs));
  }

 private:
  node_ptr rescanned(const node_ptr& scan, const std::string& source) const {
    const plan_stream* const kept = plan_.find_stream(with_late_rows(source));
    if (kept == nullptr || kept->is_query_result || !scan->facts.has_arrival_order) return scan;
    plan_node step = *scan;
    std::get<scan_op>(step.op).stream = kept->name;
    return make_node(std::move(step));
  }

  const logical_plan& plan_;
  std::map<node_ptr, node_ptr> found_;
};

}  // namespace

node_ptr make_time_windows(const logical_plan& plan, const node_ptr& input, window_spec window,
                           const engine_options& options) {
  const auto time = std::ranges::find_if(input->columns, [](const field& each) {
    return each.time && each.time->lag == duration::zero();
  });
  node_ptr rows = time == input->columns.end() ? input : late_row_finder(plan).with_them(input);
  if (rows == input) return make_windows(input, window, time_use::needed, options);

  const auto time_column = static_cast<std::size_t>(time - input->columns.begin());
  const std::size_t own_time = input->columns.size();
  rows = make_node(open_windows_spec{window, time_column, options}, {rows}, time_use::needed,
                   {.finite = rows->facts.finite});
  window.input = rows->columns;
  if (std::holds_alternative<session_window>(window.shape)) window.own_time = own_time;
  rows = make_windows(rows, window, time_use::needed, options);
  const auto* hop = std::get_if<hop_window>(&window.shape);
  if (hop == nullptr || hop->slide >= hop->size) return rows;
  return make_filter(rows,
                     make_call("<=", {make_column(rows->columns, own_time + 1),
                                      make_column(rows->columns, own_time)}),
                     window.where);
}

}  // namespace cep
