// What a step of a logical plan can do. Each is plain data, over the columns of the step's inputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "libcep/flow/graph.hpp"
#include "libcep/operators/changes/change_program.hpp"
#include "libcep/operators/join/join.hpp"
#include "libcep/operators/lead.hpp"
#include "libcep/operators/over.hpp"
#include "libcep/operators/pass_through.hpp"
#include "libcep/operators/pattern/pattern.hpp"
#include "libcep/operators/sort.hpp"
#include "libcep/operators/throttle.hpp"
#include "libcep/operators/unnest.hpp"
#include "libcep/operators/window/window.hpp"

namespace cep {

/// How a stream is read: sorted by event time with late rows left out, or whole, as it came.
enum class reading_order : std::uint8_t { by_time, as_arrived };

/// A source, as its type has planned it in a graph of its own.
struct source_op {
  std::shared_ptr<const graph> stages;
  /// Whether it reads its time even if no row is ordered by it.
  bool keeps_time = false;
};

/// A stage or sink, as its type has planned it.
struct registered_op {
  stage_plan plan;
  std::uint32_t instances = 1;
  bool is_sink = false;
  /// See stage_type.
  bool takes_any_type = true;
};

/// Reads a stream that an earlier part of the plan has named.
struct scan_op {
  /// Exactly as the plan knows it, and as the reader wrote it.
  std::string stream;
  std::string written;
  /// choose_reading_orders decides this.
  reading_order order = reading_order::by_time;
};

/// Its input's rows, for several readers. No rewrite reaches through it, so the work is done once.
struct view_op {
  std::string name;
};

struct values_op {
  std::vector<std::vector<value>> rows;
};

struct rowtime_op {};

/// `columns`, for the rows that pass `filter`.
struct project_op {
  std::vector<expression> columns;
  expression filter = make_constant(true);
  /// The filter, less what the binder has moved here from above a window.
  expression written_filter = make_constant(true);
  /// How many written steps this stands for.
  std::size_t steps = 1;
  location where;
};

struct union_op {
  /// What is taken of each input; empty for all the columns of all of them.
  std::vector<union_branch> branches;
};

struct limit_op {
  std::optional<std::uint64_t> count;
  std::uint64_t offset = 0;
};

struct distinct_op {
  std::vector<std::size_t> keys;
};

struct sort_op {
  std::vector<sort_key> order;
  std::optional<std::uint64_t> keep;
};

struct resort_op {
  std::size_t time_column = 0;
};

struct window_op {
  window_spec window;
  /// Nothing for each row with the bounds of its windows.
  std::optional<std::vector<aggregate_call>> aggregates;
  engine_options limits;
};

/// Makes its input the table of a look-up join.
struct table_op {};

struct match_op {
  recognition::pattern_spec pattern;
  engine_options limits;
};

/// The changes of its input's rows. gather_changes puts a changes_op in place of it and of all the
/// steps below it that would wait.
struct emit_op {
  change_rules rules;
  /// If not, whatever time completes waits for that, as in the plain plan.
  bool opens_windows = true;
};

struct changes_op {
  change_program program;
};

/// A join's inputs are in the order of first_input.
using operator_spec =
    std::variant<source_op, registered_op, scan_op, view_op, values_op, rowtime_op, project_op,
                 union_op, limit_op, distinct_op, sort_op, resort_op, top_n_spec, window_op,
                 group_spec, over_spec, table_op, join_spec, match_op, unnest_spec, throttle_spec,
                 lead_spec, emit_op, changes_op>;

}  // namespace cep
