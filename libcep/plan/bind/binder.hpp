// Turns queries into logical plans: finds what their names mean, and checks their types.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libcep/plan/bind/bind_expression.hpp"
#include "libcep/plan/bind/script_names.hpp"
#include "libcep/plan/logical/logical_plan.hpp"
#include "libcep/plan/query.hpp"

namespace cep {

/// The columns that TUMBLE or its kin have just added.
struct window_bounds {
  /// The index of window_start; window_end and window_time follow.
  std::size_t first = 0;
  sql::window_kind kind = sql::window_kind::tumble;
  std::vector<expression> partition;
};

/// Rows, and what their columns are called: what FROM gives the rest of a SELECT.
struct relation {
  node_ptr node;
  scope names;
  std::optional<window_bounds> window;
};

/// The SELECT whose FROM is being bound.
struct from_context {
  const sql::select& select;
  /// Whether it uses `rowtime` as a value. If so, each timed table gets that as a hidden column.
  bool uses_rowtime = false;
};

/// Binds the statements of one script, in order. Every function throws user_error.
class binder {
 public:
  binder(logical_plan& plan, const query_setup& setup, const sql::script& script);

  const engine_options& options() const { return setup_.options; }
  void warn(const diagnostic& problem) const { setup_.warn(problem); }
  const catalog& functions() const { return functions_; }
  const sql::script& written() const { return script_; }
  std::optional<duration> state_ttl() const {
    return setup_.state_ttl ? setup_.state_ttl : script_.state_ttl;
  }
  /// See with_proctime. It is a NULL if the rows have no time.
  expression add_proctime(relation& rows, const location& where) const;
  expression_binder expressions(const scope& names, std::string_view clause) const {
    return {functions_, names, clause};
  }

  /// A table's source is added to the plan when it is first read.
  void declare(const sql::create_table& table);
  void declare(const sql::view& view);
  /// Lets later statements read a result that is also the script's to give out.
  node_ptr declare_result(const sql::identifier& name, const node_ptr& result);

  node_ptr bind_query(const sql::query& query);
  /// With its alias applied.
  relation bind_table(const sql::table& table, const from_context& context);

  /// Refuses a plan that is too deep or too wide for the engine's limits.
  void check_size(const plan_node& node, const location& where) const;
  void check_width(std::size_t columns, const location& where) const;

 private:
  /// A view, a WITH query or a table.
  struct definition {
    std::string name;
    /// Null for a table that has not been read yet.
    node_ptr node;
    const sql::create_table* table = nullptr;
  };

  void define(const sql::identifier& name, definition defined, std::size_t first_rival);
  void define(const sql::view& view, std::size_t first_rival);
  node_ptr find_stream(const sql::identifier& name);
  node_ptr read_stream(const plan_stream& stream, const sql::identifier& name) const;
  relation bind_form(const sql::table& table, const from_context& context);
  relation bind_from(const sql::select& select, const sql::query* ordering);
  node_ptr bind_union(const sql::query& query);
  node_ptr bind_rows(const sql::literal_rows& written, const location& where) const;

  logical_plan& plan_;
  const query_setup& setup_;
  const sql::script& script_;
  /// Null unless the script defines functions.
  std::unique_ptr<const catalog> own_functions_;
  const catalog& functions_;
  read_counts reads_;
  /// The innermost last.
  std::vector<definition> definitions_;
};

/// The built-in ones if there are none.
const catalog& or_built_in(const catalog* functions);

/// The result of DESCRIBE.
node_ptr describe_columns(const schema& columns);

/// Gives the columns the table's alias, and its names for them.
void apply_alias(scope& names, const sql::table& table);

/// Gives the relation a hidden column `rowtime`, unless it is untimed or has a column of that name.
void add_rowtime(relation& rows, const std::string& qualifier);

}  // namespace cep
