// The steps that order, rank, count off and merge rows. Each keeps its input's columns where they
// are, and may append some.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libcep/operators/sort.hpp"
#include "libcep/plan/logical/plan_node.hpp"

namespace cep {

struct order_key {
  expression key;
  bool descending = false;
  bool nulls_first = false;

  friend bool operator==(const order_key&, const order_key&) = default;
};

/// PARTITION BY and ORDER BY, and where they are written.
struct row_arrangement {
  std::vector<expression> partition;
  std::vector<order_key> order;
  location where;
};

/// Throws user_error if the value cannot be grouped or sorted by.
const expression& require_key(const expression& key, const location& where);

/// Whether the first key is a time, ascending, so that rows can be put in order as they flow.
bool follows_time(const plan_node& input, const std::vector<order_key>& order);
/// Whether time completes each partition, as it does when one of the keys is a window's bound.
bool time_closes(const plan_node& input, const std::vector<expression>& partition);

/// For an order that follows_time.
node_ptr make_time_order(const node_ptr& input, const std::vector<order_key>& order,
                         const location& where);

/// ORDER BY, of whose rows only the first `keep` will be read. Throws user_error if it would have
/// to wait for the end of an endless input; so do the next two.
node_ptr make_order_by(const node_ptr& input, const std::vector<order_key>& order,
                       std::optional<std::uint64_t> keep, const location& where);

/// Gives all rows of a partition one event time, and puts them in order.
node_ptr make_whole_partitions(const node_ptr& input, const row_arrangement& by);

/// Appends each row's rank in its partition, as the last column.
node_ptr make_ranking(const node_ptr& input, const row_arrangement& by, rank_kind kind,
                      std::string name);

node_ptr make_limit(const node_ptr& input, std::optional<std::uint64_t> count,
                    std::uint64_t offset);

/// Of inputs whose columns have the same types.
node_ptr make_union(const std::vector<node_ptr>& inputs);

}  // namespace cep
