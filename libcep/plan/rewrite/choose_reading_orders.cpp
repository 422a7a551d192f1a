#include <map>
#include <utility>

#include "libcep/plan/rewrite/rewrite.hpp"

namespace cep {
namespace {

/// The order that the node is read in when `asked` is wanted; many have only one.
reading_order order_given(const plan_node& node, reading_order asked) {
  if (!node.facts.timed) return reading_order::as_arrived;
  return node.facts.has_arrival_order ? asked : reading_order::by_time;
}

reading_order order_of_inputs(const plan_node& node, reading_order own) {
  if (node.time == time_use::as_its_reader) return own;
  return node.time == time_use::needed ? reading_order::by_time : reading_order::as_arrived;
}

node_ptr scan_in(const node_ptr& scan, reading_order order) {
  plan_node step = *scan;
  std::get<scan_op>(step.op).order = order;
  return make_node(std::move(step));
}

class order_chooser {
 public:
  node_ptr read(const node_ptr& node, reading_order asked) {
    const reading_order order = order_given(*node, asked);
    node_ptr& chosen = chosen_[{node, order}];
    if (chosen) return chosen;
    if (node->as<scan_op>() != nullptr) return chosen = scan_in(node, order);
    std::vector<node_ptr> inputs;
    inputs.reserve(node->inputs.size());
    for (const node_ptr& input : node->inputs) {
      inputs.push_back(read(input, order_of_inputs(*node, order)));
    }
    return chosen = with_inputs(node, std::move(inputs));
  }

 private:
  std::map<std::pair<node_ptr, reading_order>, node_ptr> chosen_;
};

/// A query that needs no time drops no row, and its sink gets them all. Anything else that a
/// registered type reads comes by time.
node_ptr read_by_registered(const node_ptr& node, const logical_plan& plan) {
  if (!node->as<registered_op>()->is_sink) return node;
  std::vector<node_ptr> scans = node->inputs;
  for (node_ptr& scan : scans) {
    if (!plan.find_stream(scan->as<scan_op>()->stream)->is_query_result) continue;
    scan = scan_in(scan, reading_order::as_arrived);
  }
  return with_inputs(node, std::move(scans));
}

}  // namespace

void choose_reading_orders(logical_plan& plan) {
  order_chooser orders;
  for (plan_part& part : plan.parts) {
    for (plan_result& each : part.results) {
      if (each.node->as<registered_op>() != nullptr) {
        each.by_time = each.node = read_by_registered(each.node, plan);
      } else {
        each.by_time = orders.read(each.node, reading_order::by_time);
        each.node = orders.read(each.node, reading_order::as_arrived);
      }
    }
  }
}

}  // namespace cep
