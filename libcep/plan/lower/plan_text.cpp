#include "libcep/plan/lower/plan_text.hpp"

#include <set>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/logical/operator_stage.hpp"

namespace cep {
namespace {

std::string describe_step(const plan_node& node) {
  if (const auto* scan = node.as<scan_op>()) return "read " + scan->written;
  if (const auto* view = node.as<view_op>()) return "view " + view->name;
  return stage_for(node).plan.description;
}

void add_lines(const plan_node& node, std::size_t indent, std::set<const plan_node*>& shown,
               std::string& text) {
  text += std::string(indent, ' ') + printable(describe_step(node));
  if (node.inputs.empty()) {
    const auto* scan = node.as<scan_op>();
    const bool by_time = scan != nullptr && scan->order == reading_order::by_time;
    text += by_time ? ", by event time\n" : ", in order of arrival\n";
  } else if (!shown.insert(&node).second) {
    text += ", as above\n";
  } else {
    text += '\n';
    for (const node_ptr& input : node.inputs) add_lines(*input, indent + 2, shown, text);
  }
}

}  // namespace

std::string plan_text(const plan_part& query) {
  std::string text;
  std::set<node_ptr> explained;
  for (const plan_result& each : query.results) {
    if (!explained.insert(each.node).second) continue;
    if (query.results.size() > 1) text += printable(each.name) + ":\n";
    std::set<const plan_node*> shown;
    add_lines(*each.node, 0, shown, text);
  }
  return text;
}

}  // namespace cep
