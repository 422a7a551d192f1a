#include "libcep/plan/bind/projection.hpp"

#include <algorithm>
#include <utility>

namespace cep {
namespace {

bool has_filter(const projection& step) { return step.filter != make_constant(true); }

schema output_of(const projection& step, const std::vector<std::string>& names) {
  schema output;
  output.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto source = step.columns[i].as_column();
    output.push_back({names[i], step.columns[i].type(),
                      source ? step.input->columns[*source].time : std::nullopt});
  }
  return output;
}

row_facts facts_of(const projection& step) {
  const auto& lags = step.input->facts.closing_lags;
  row_facts facts{step.input->facts.timed, step.input->facts.finite};
  for (std::size_t i = 0; i < step.columns.size(); ++i) {
    const auto source = step.columns[i].as_column();
    if (source && lags.contains(*source)) facts.closing_lags.emplace(i, lags.at(*source));
  }
  return facts;
}

bool passes_all_columns(const projection& step) {
  if (step.columns.size() != step.input->columns.size()) return false;
  for (std::size_t i = 0; i < step.columns.size(); ++i) {
    if (step.columns[i].as_column() != i) return false;
  }
  return true;
}

/// For a step that has been fused as far as it will go.
node_ptr finish(projection step, const std::vector<std::string>& names, const location& where) {
  schema output = output_of(step, names);
  if (!has_filter(step) && passes_all_columns(step) && output == step.input->columns) {
    return step.input;
  }
  row_facts facts = facts_of(step);
  return make_node(
      {project_op{std::move(step.columns), step.filter, step.written_filter, step.steps, where},
       {step.input},
       time_use::as_its_reader,
       std::move(facts),
       std::move(output)});
}

/// Adds each value to `columns` unless it is there, and gives its place.
std::vector<std::size_t> place(const std::vector<expression>& values,
                               std::vector<expression>& columns, std::vector<std::string>& names) {
  std::vector<std::size_t> indexes;
  for (const expression& each : values) {
    const auto found = std::find(columns.begin(), columns.end(), each);
    indexes.push_back(static_cast<std::size_t>(found - columns.begin()));
    if (found != columns.end()) continue;
    columns.push_back(each);
    names.push_back(each.as_column() ? each.name() : to_string(each));
  }
  return indexes;
}

}  // namespace

node_ptr make_projection(projection step, const std::vector<std::string>& names,
                         const location& where) {
  step = fuse(std::move(step));
  step.written_filter = step.filter;
  return finish(std::move(step), names, where);
}

node_ptr make_filter(const node_ptr& input, const expression& condition, const location& where) {
  return make_projection({input, all_columns(*input), condition}, column_names(input->columns),
                         where);
}

located_columns compute(projection step, const location& where) {
  step = fuse(std::move(step));
  std::vector<std::size_t> picked;
  for (const expression& each : step.columns) {
    if (const auto index = each.as_column()) picked.push_back(*index);
  }
  if (!has_filter(step) && picked.size() == step.columns.size()) return {step.input, picked};
  std::vector<std::string> names;
  const std::vector<expression> values = std::exchange(step.columns, {});
  std::vector<std::size_t> indexes = place(values, step.columns, names);
  return {finish(std::move(step), names, where), std::move(indexes)};
}

located_columns append(const node_ptr& input, const std::vector<expression>& values,
                       const location& where) {
  std::vector<expression> columns = all_columns(*input);
  std::vector<std::string> names = column_names(input->columns);
  std::vector<std::size_t> indexes = place(values, columns, names);
  if (names.size() == input->columns.size()) return {input, std::move(indexes)};
  return {make_projection({input, std::move(columns)}, names, where), std::move(indexes)};
}

expression column_or_constant(const plan_node& node, std::size_t index) {
  const auto* step = node.as<project_op>();
  const bool known = step != nullptr && step->columns[index].as_constant() != nullptr;
  return known ? step->columns[index] : make_column(node.columns, index);
}

}  // namespace cep
