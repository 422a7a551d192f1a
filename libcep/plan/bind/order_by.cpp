#include "libcep/plan/bind/order_by.hpp"

#include <algorithm>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/projection.hpp"

namespace cep {
namespace {

node_ptr make_top_n(const node_ptr& input, const top_n_spec& spec) {
  plan_node step =
      with_columns({spec,
                    {input},
                    spec.closing ? time_use::needed : time_use::unneeded,
                    spec.closing ? row_facts{.finite = input->facts.finite} : at_end_of_input});
  for (std::size_t i = 0; i < spec.input.size(); ++i) {
    keep_window_bound(*input, spec.closing, i, step.columns[i]);
  }
  return make_node(std::move(step));
}

/// An arrangement whose keys are columns of `node`.
struct keyed_rows {
  node_ptr node;
  std::vector<std::size_t> partition;
  std::vector<sort_key> order;
};

keyed_rows append_keys(const node_ptr& input, const row_arrangement& by) {
  std::vector<expression> values = by.partition;
  for (const order_key& each : by.order) values.push_back(each.key);
  auto [node, indexes] = append(input, values, by.where);
  keyed_rows keyed{node, indexes};
  keyed.partition.resize(by.partition.size());
  for (std::size_t i = 0; i < by.order.size(); ++i) {
    keyed.order.push_back(
        {indexes[by.partition.size() + i], by.order[i].descending, by.order[i].nulls_first});
  }
  return keyed;
}

node_ptr sort_at_end(const keyed_rows& rows, std::optional<std::uint64_t> keep) {
  return make_node(sort_op{rows.order, keep}, {rows.node}, time_use::unneeded, at_end_of_input);
}

/// Sorts the rows of each value of the closing key once time has passed it.
node_ptr sort_when_closed(const keyed_rows& rows, closing_key closing) {
  return make_top_n(rows.node, {.input = rows.node->columns,
                                .partition = {closing.column},
                                .order = rows.order,
                                .name = "place",
                                .closing = closing});
}

}  // namespace

const expression& require_key(const expression& key, const location& where) {
  if (key.type() != data_type::map) return key;
  throw user_error(
      in_quotes(to_string(key)) + " is a MAP, so rows cannot be grouped or sorted by it", where);
}

bool follows_time(const plan_node& input, const std::vector<order_key>& order) {
  return !order.empty() && !order[0].descending && time_of(input, order[0].key);
}

bool time_closes(const plan_node& input, const std::vector<expression>& partition) {
  std::vector<std::size_t> keys;
  for (const expression& key : partition) {
    if (const auto index = key.as_column()) keys.push_back(*index);
  }
  return find_closing_key(input, keys).has_value();
}

node_ptr make_time_order(const node_ptr& input, const std::vector<order_key>& order,
                         const location& where) {
  node_ptr sorted = order_by_time(input, order[0].key, "ORDER BY", where);
  if (order.size() == 1) return sorted;
  std::size_t time = *order[0].key.as_column();
  if (order[0].key.type() != data_type::timestamp) {
    time = sorted->columns.size();
    sorted = make_rowtime(sorted);
  }
  return sort_when_closed(append_keys(sorted, {{}, order, where}), {time});
}

node_ptr make_order_by(const node_ptr& input, const std::vector<order_key>& order,
                       std::optional<std::uint64_t> keep, const location& where) {
  if (follows_time(*input, order)) {
    // Where it can be afforded, a whole sort is better than one that loses late rows or NULLs.
    const bool lossless =
        !input->facts.has_arrival_order && time_of(*input, order[0].key)->lag == duration::zero();
    if (lossless || !input->facts.finite) {
      const node_ptr sorted = make_time_order(input, order, where);
      // Only a step that needs time has the source read by it, and rowtime is the cheapest.
      return sorted->facts.has_arrival_order ? make_rowtime(sorted) : sorted;
    }
  }
  return sort_at_end(append_keys(input, {{}, order, where}), keep);
}

node_ptr make_whole_partitions(const node_ptr& input, const row_arrangement& by) {
  const keyed_rows rows = append_keys(input, by);
  const auto closing = find_closing_key(*rows.node, rows.partition);
  return closing ? sort_when_closed(rows, *closing) : sort_at_end(rows, std::nullopt);
}

node_ptr make_ranking(const node_ptr& input, const row_arrangement& by, rank_kind kind,
                      std::string name) {
  const keyed_rows rows = append_keys(input, by);
  const auto closing = find_closing_key(*rows.node, rows.partition);
  return make_top_n(rows.node, {rows.node->columns, rows.partition, rows.order, kind,
                                std::move(name), std::nullopt, closing});
}

node_ptr make_limit(const node_ptr& input, std::optional<std::uint64_t> count,
                    std::uint64_t offset) {
  if (!count && offset == 0) return input;
  row_facts facts = input->facts;
  facts.finite = facts.finite || count;
  return make_node(limit_op{count, offset}, {input}, time_use::as_its_reader, std::move(facts));
}

node_ptr make_union(const std::vector<node_ptr>& inputs) {
  row_facts facts;
  for (const node_ptr& input : inputs) {
    facts.timed = facts.timed && input->facts.timed;
    facts.finite = facts.finite && input->facts.finite;
  }
  return make_node(union_op{}, inputs, time_use::as_its_reader, std::move(facts));
}

}  // namespace cep
