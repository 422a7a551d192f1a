// Calls with OVER: aggregates over frames, LAG, LEAD, and ranks.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "libcep/plan/bind/binder.hpp"
#include "libcep/plan/bind/order_by.hpp"

namespace cep {

enum class over_kind : std::uint8_t { aggregate, lag, row_number, rank, dense_rank, lead };

/// One end of a frame: how far it lies from the current row.
struct frame_edge {
  bool unbounded = false;
  /// Nothing for CURRENT ROW.
  std::optional<expression> distance;
  location where;
  /// Whether there is a distance, and it counts forwards.
  bool follows = false;
};

struct over_call {
  over_kind kind = over_kind::aggregate;
  data_type type = data_type::bigint;
  /// Has the name of any kind of call. The operands of LAG and LEAD are the value and the default.
  planned_aggregate function;
  std::int64_t lag = 1;
  row_arrangement by;
  bool counts_rows = false;
  frame_edge start{.unbounded = true};
  frame_edge end;
  /// Whether a frame with no rows gives 0 and not NULL.
  bool is_count = false;

  /// Replaces each expression that reads the rows.
  void rewrite(const std::function<expression(const expression&)>& change);
};

/// `values` binds the arguments and keys, and `windows` is the SELECT's WINDOW clause.
over_call bind_over(const expression_binder& values, const sql::expression& call,
                    const std::vector<sql::named_window>& windows);

/// The input's columns where they were, and the calls' results at the indexes.
located_columns make_over(const binder& script, const node_ptr& input,
                          const std::vector<over_call>& calls);

}  // namespace cep
