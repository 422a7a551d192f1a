// The way into the planner. A topology binds all its queries into one logical plan (bind/),
// rewrites that (rewrite/), and lowers it to a graph (lower/). add_query does all three for one
// script.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "libcep/flow/graph.hpp"
#include "libcep/flow/registry.hpp"
#include "libcep/sql/syntax_tree.hpp"

namespace cep {

struct catalog;
class logical_plan;

/// What ties a script to the rest of a plan. Each name is listed once, where it is first written.
struct script_names {
  /// The streams that it reads and does not define. They must be in the plan before it is bound.
  std::vector<sql::identifier> reads;
  /// Its CREATE TABLEs, but for those that it writes. Each that it reads becomes a source of that
  /// name.
  std::vector<sql::identifier> tables;
  /// The streams that it names with INTO.
  std::vector<sql::identifier> results;
};

script_names names_in(const sql::script& script);

/// The tables that it has an INSERT INTO for. Each is to be a sink of that name.
std::vector<const sql::create_table*> written_tables(const sql::script& script);

/// The stream that such a sink reads.
inline std::string written_stream(const std::string& query, const std::string& table) {
  return query + "." + table;
}

/// What a script needs of its live sources, for the sake of PROCTIME().
enum class proctime_use : std::uint8_t { none, as_value, as_time };

proctime_use proctime_use_in(const sql::script& script);

/// The `arrival_time` of a source that is given one only for that. Queries do not see the column.
inline constexpr std::string_view proctime_column = "PROCTIME()";

/// Whether the path of a file source is that of a pipe.
bool is_pipe(const std::string& path);

struct query_setup {
  /// Names the result, NAME.rejected and the stages, NAME.PART.
  std::string name;
  /// The source types that CREATE TABLE may use; null for none.
  const registry* types = nullptr;
  /// Null for the built-in functions alone. See catalog.hpp.
  const catalog* functions = nullptr;
  engine_options options;
  /// Of each keyed stage. 0 chooses by `options.threads`.
  std::uint32_t instances = 0;
  /// Gives the file that a path in CREATE TABLE names. If unset, paths are taken as written.
  std::function<std::string(std::string path, const location& where)> resolve_path;
  /// May add to or override a table's settings, after those of its CREATE TABLE are in place.
  std::function<void(const std::string& table, settings& values)> adjust_table;
  /// See stage_setup.
  bool will_run = true;
  std::function<void(const diagnostic&)> warn;
  /// As if each statement said EMIT CHANGES.
  bool emits_changes = false;
  std::optional<duration> state_ttl;
};

/// Checks the script, and adds a part for each of its tables that it reads and then one for itself.
/// Rows whose expressions fail go to NAME.rejected. Throws user_error, after which the plan may
/// hold some of the tables.
void bind_script(logical_plan& plan, const sql::script& script, const query_setup& setup);

/// `functions` is null for the built-in ones alone.
decltype(stage_setup::bind_expression) expression_reader(const catalog* functions,
                                                         const engine_options& options);

struct planned_query {
  /// The script's last result, which the graph also knows by the query's name.
  named_stream result;
  /// The logical plan, an indented line for each step, for `cep explain`.
  std::string plan;
};

/// Adds the stages of a script that reads the graph's streams. Throws user_error.
planned_query add_query(graph& stages, const sql::script& script, const query_setup& setup);

}  // namespace cep
