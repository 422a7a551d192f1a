#include "libcep/plan/lowering.hpp"

#include <algorithm>
#include <set>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// A guess at the rows that a summary, such as a window, gives for each that it reads.
constexpr double summary_share = 0.005;

/// Whether the output has about a row for each that is read. If it has ties of its own, that shows
/// in its merging several inputs, or in its starting with the input's columns, as a sort's does.
bool passes_rows_on(const graph& stages, stream_id stream) {
  const graph_stage& maker = stages.at(stream.stage);
  const output_plan& output = maker.plan.outputs[stream.output];
  if (output.ties == tie_source::inherited || maker.inputs.size() > 1) return true;
  const schema& input = stages.columns(maker.inputs.front());
  const auto [unmatched, added] = std::ranges::mismatch(
      input, output.columns, [](const field& in, const field& out) { return in.name == out.name; });
  return unmatched == input.end() || added == output.columns.end();
}

/// A guess at the stream's rows for each row that the sources read.
double share_of(const graph& stages, stream_id stream) {
  for (; !stages.at(stream.stage).inputs.empty(); stream = stages.at(stream.stage).inputs.front()) {
    if (!passes_rows_on(stages, stream)) return summary_share;
  }
  return 1;
}

class explainer {
 public:
  void add(const plan_node& node, reading_order asked, std::size_t indent) {
    const reading_order order = node.order_given(asked);
    text_ += std::string(indent, ' ') + printable(node.description());
    if (node.inputs().empty()) {
      text_ += order == reading_order::by_time ? ", by event time\n" : ", in order of arrival\n";
    } else if (!shown_.emplace(&node, order).second) {
      text_ += ", as above\n";
    } else {
      text_ += '\n';
      for (const node_ptr& input : node.inputs()) {
        add(*input, node.order_of_inputs(order), indent + 2);
      }
    }
  }

  std::string finish() { return std::move(text_); }

 private:
  std::string text_;
  std::set<std::pair<const plan_node*, reading_order>> shown_;
};

}  // namespace

stream_id lowering::stream_of(const node_ptr& node, reading_order asked) {
  const reading_order order = node->order_given(asked);
  if (const auto known = streams_.find({node, order}); known != streams_.end()) {
    return known->second;
  }
  std::vector<stream_id> from;
  from.reserve(node->inputs().size());
  for (const node_ptr& input : node->inputs()) {
    from.push_back(stream_of(input, node->order_of_inputs(order)));
  }
  const stream_id added = node->lower(*this, std::move(from), order);
  streams_.emplace(std::pair(node, order), added);
  return added;
}

stream_id lowering::add_stage(const std::string& part, std::vector<stream_id> inputs,
                              stage_plan plan) {
  const std::size_t use = ++uses_of_part_[part];
  const bool keyed = plan.spread == distribution::keyed && !plan.keys.front().empty();
  has_keyed_stage_ = has_keyed_stage_ || keyed;
  // An operator states its cost for a row of its own input.
  double share = inputs.empty() ? 1 : 0;
  for (const stream_id input : inputs) share = std::max(share, share_of(stages_, input));
  plan.cost *= share;
  if (plan.identity.role == stage_role::custom && !inputs.empty()) {
    const bool has_state = !plan.definition.empty();
    plan.identity.role = has_state           ? stage_role::stateful
                         : inputs.size() > 1 ? stage_role::union_all
                                             : stage_role::stateless;
  }
  const stage_id id =
      stages_.add({.name = query_name_ + "." + part + (use == 1 ? "" : std::to_string(use)),
                   .inputs = std::move(inputs),
                   .plan = std::move(plan),
                   .instances = keyed ? instances_ : 1,
                   .only_if_read = true});
  const auto& outputs = stages_.at(id).plan.outputs;
  for (std::uint32_t i = 1; i < outputs.size(); ++i) {
    if (outputs[i].name == "rejected") rejected_.push_back({id, i});
  }
  return {id, 0};
}

std::string explain(const node_ptr& root, reading_order asked) {
  explainer lines;
  lines.add(*root, asked, 0);
  return lines.finish();
}

}  // namespace cep
