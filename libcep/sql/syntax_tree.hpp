// A SQL script as it was written, with no name resolved and no type checked. The parser makes one
// from text and the fluent builder from calls; every `where` may be left empty.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "libcep/data/value.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/operators/pattern/pattern_kind.hpp"

namespace cep::sql {

/// A name without its quotes. Quoted or not, it matches in any letter case, an exact match first.
struct identifier {
  std::string text;
  location where;
};

/// The parts with dots between them.
std::string dotted(std::span<const identifier> path);

// Expressions

struct query;
struct window_spec;

/// RUNNING or FINAL before a call in MATCH_RECOGNIZE.
enum class match_semantics : std::uint8_t { unstated, running, final };

enum class expression_kind : std::uint8_t {
  /// `constant`.
  literal,
  /// The parts of `path`: a column, a qualified column or a nested field.
  name,
  /// `*`, or `t.*` with the qualifier in `path`. count(*) has one as its argument. Its `arguments`
  /// are the names after EXCLUDE.
  star,
  /// `function` of `arguments`. Operators are calls too:
  ///   "+" "-" "*" "/" "%" "||" "=" "<>" "<" "<=" ">" ">=" "is distinct from"   two arguments
  ///   "negate" "not" "is null" "is true" "is false"                            one
  ///   "and" "or"                                                               two or more
  ///   "between" (x, low, high), "in" (x, item...), "like" "ilike" (x, pattern [, escape])
  ///   "case" (condition, result, ... [, otherwise]), "case of" (x, value, result, ... [,
  ///   otherwise])
  /// The negated forms, such as NOT IN and IS NOT NULL, are "not" of these.
  call,
  /// `arguments[0]` as `type`. `function` is "cast" or "try_cast".
  cast,
};

struct expression {
  expression_kind kind = expression_kind::literal;
  location where;
  value constant;
  std::vector<identifier> path;
  /// In lower case.
  std::string function;
  std::vector<expression> arguments;
  data_type type = data_type::bigint;

  bool distinct = false;
  /// IGNORE NULLS or RESPECT NULLS.
  std::optional<bool> ignore_nulls;
  match_semantics semantics = match_semantics::unstated;
  /// FILTER (WHERE ...) and OVER (...); null if there is none.
  std::shared_ptr<const expression> filter;
  std::shared_ptr<const window_spec> over;

  /// A DOUBLE literal as it was written, which a DECIMAL beside it takes exactly.
  std::string digits;
  /// That of "exists", or of an "in" whose only argument is the value that is sought.
  std::shared_ptr<const query> subquery;
};

expression literal(value constant, location where = {});
/// A column by its whole name, which may hold dots: "price", "properties.mag", "Orders.id".
expression name(const std::string& dotted, const location& where = {});
expression call(std::string function, std::vector<expression> arguments, location where = {});

/// Whether `test` holds for the expression or any part of it, those in FILTER and OVER too.
bool any_part(const expression& whole, const std::function<bool(const expression&)>& test);

struct sort_key {
  expression key;
  bool descending = false;
  std::optional<bool> nulls_first;
};

struct frame_bound {
  enum class side : std::uint8_t { preceding, current_row, following };

  side kind = side::current_row;
  /// Nothing for UNBOUNDED and for CURRENT ROW.
  std::optional<expression> distance;
  location where;
};

struct window_frame {
  /// ROWS, or else RANGE.
  bool counts_rows = false;
  frame_bound start;
  frame_bound end;
};

/// What follows OVER, or a name in the WINDOW clause.
struct window_spec {
  location where;
  /// The named window that this one is, or adds to.
  std::optional<identifier> base;
  std::vector<expression> partition_by;
  std::vector<sort_key> order_by;
  std::optional<window_frame> frame;
};

/// `value AS name`: an item of SELECT or MEASURES, or a condition of DEFINE.
struct named_expression {
  expression value;
  std::optional<identifier> name;
};

// What FROM reads

struct table;
using table_ptr = std::shared_ptr<const table>;

/// A stream, table, view or WITH query. "reader.late" is one name.
struct stream_name {
  identifier name;
};

struct subquery {
  std::shared_ptr<const query> body;
};

/// VALUES (1, 'a'), (2, 'b').
struct literal_rows {
  std::vector<std::vector<expression>> rows;
};

enum class window_kind : std::uint8_t { tumble, hop, session, cumulate, throttle };

/// TUMBLE(input [PARTITION BY ...], time, size [, offset] [, TIME ZONE '...']) and its kin.
struct window_table {
  window_kind kind = window_kind::tumble;
  table_ptr input;
  std::vector<expression> partition_by;
  /// A name. Nothing means the rows' event time, or for windows of N rows their order.
  std::optional<expression> time;
  /// A window's size, a session's gap, or how long THROTTLE holds a key off.
  expression size;
  /// The slide of HOP, or the step of CUMULATE.
  std::optional<expression> step;
  std::optional<expression> offset;
  std::optional<identifier> zone;
  /// Whether the size and the step are written `100 ROWS`.
  bool counts_rows = false;
};

/// A comma between tables is `cross`.
enum class join_kind : std::uint8_t { inner, left, right, full, semi, anti, cross };

/// One item of `/*+ NAME(argument, ...) */`.
struct hint {
  identifier name;
  std::vector<identifier> arguments;
};

struct join_table {
  join_kind kind = join_kind::inner;
  /// ASOF JOIN and ASOF LEFT JOIN.
  bool asof = false;
  table_ptr left;
  table_ptr right;
  std::optional<expression> on;
  std::vector<identifier> using_columns;
  /// Those written after JOIN. See also select::hints.
  std::vector<hint> hints;
};

using recognition::pattern_kind;

struct pattern {
  pattern_kind kind = pattern_kind::variable;
  location where;
  std::string variable;
  std::vector<pattern> parts;
  std::uint64_t least = 1;
  /// Nothing for no bound.
  std::optional<std::uint64_t> most;
  bool reluctant = false;
};

enum class rows_per_match : std::uint8_t {
  one,
  /// ALL ROWS PER MATCH, with SHOW EMPTY MATCHES or with nothing after it.
  all,
  all_omit_empty,
  all_with_unmatched,
};

/// SKIP TO v is `to_last`.
enum class after_match : std::uint8_t { past_last_row, to_next_row, to_first, to_last };

struct pattern_subset {
  identifier name;
  std::vector<identifier> members;
};

/// `input MATCH_RECOGNIZE (...)`. Each of `measures` and `define` has a name.
struct match_table {
  table_ptr input;
  std::vector<expression> partition_by;
  std::vector<sort_key> order_by;
  std::vector<named_expression> measures;
  rows_per_match rows = rows_per_match::one;
  bool show_timeouts = false;
  after_match skip = after_match::past_last_row;
  /// The variable of `to_first` and `to_last`.
  identifier skip_target;
  pattern steps;
  std::optional<expression> within;
  std::vector<pattern_subset> subsets;
  std::vector<named_expression> define;
};

/// UNNEST(items) [WITH ORDINALITY], whose argument may use the tables to its left.
struct unnest_table {
  expression items;
  bool with_ordinality = false;
};

struct table {
  std::variant<stream_name, subquery, literal_rows, window_table, join_table, match_table,
               unnest_table>
      form;
  /// For a join, its JOIN; for a pattern, its MATCH_RECOGNIZE.
  location where;
  /// `AS alias (column, ...)`.
  std::optional<identifier> alias;
  std::vector<identifier> column_aliases;
  /// Lightning's `WINDOW 1 sec`: how long this side of a join waits for the other.
  std::optional<duration> wait;
  /// FOR SYSTEM_TIME AS OF; null if there is none.
  std::shared_ptr<const expression> as_of;
};

// Queries and statements

struct named_window {
  identifier name;
  window_spec spec;
};

struct select {
  location where;
  /// Those written after SELECT, which apply to each join in `from`.
  std::vector<hint> hints;
  bool distinct = false;
  std::vector<named_expression> items;
  /// Null for a SELECT with no FROM.
  table_ptr from;
  std::optional<expression> condition;
  std::vector<expression> group_by;
  /// GROUP BY ALL: by each item that holds no aggregate.
  bool group_by_all = false;
  std::optional<expression> having;
  std::vector<named_window> windows;
  std::optional<expression> qualify;
  /// For ROLLUP, CUBE and GROUPING SETS: each grouping, as places in `group_by`.
  std::vector<std::vector<std::size_t>> grouping_sets;
};

/// CREATE VIEW, or one item of WITH.
struct view {
  identifier name;
  std::vector<identifier> column_aliases;
  std::shared_ptr<const query> body;
};

struct query {
  std::vector<view> with;
  /// One, or the branches of UNION ALL.
  std::vector<select> branches;
  std::vector<sort_key> order_by;
  std::optional<std::uint64_t> limit;
  std::uint64_t offset = 0;
};

struct column_definition {
  identifier name;
  data_type type = data_type::bigint;
  /// `name AS expression`: a column that is worked out and not read. `type` is then unused.
  std::optional<expression> computed;
  /// That expression as SQL.
  std::string computed_text;
  /// `name TYPE METADATA [FROM 'key']`: the key.
  std::optional<identifier> metadata;
};

/// WATERMARK FOR column AS bound.
struct watermark {
  identifier column;
  expression bound;
};

/// 'key' = 'value'.
struct table_option {
  identifier key;
  identifier value;
};

struct create_table {
  identifier name;
  /// None to have them inferred.
  std::vector<column_definition> columns;
  std::optional<watermark> time;
  std::vector<table_option> options;
  std::vector<identifier> primary_key;
  /// PARTITIONED BY.
  std::vector<identifier> partition_by;
};

/// EMIT CHANGES [EVERY length].
struct emit_clause {
  std::optional<expression> every;
};

struct query_statement {
  location where;
  query body;
  /// `SELECT ... INTO name`, or `INSERT INTO name SELECT ...`.
  std::optional<identifier> into;
  /// DESCRIBE: the result is the names and types of the body's columns.
  bool describes = false;
  std::optional<emit_clause> emit;
  /// INSERT INTO table (column, ...).
  std::vector<identifier> into_columns;
};

using statement = std::variant<create_table, view, query_statement>;

/// CREATE FUNCTION name(parameter, ...) AS body.
struct function_definition {
  identifier name;
  std::vector<identifier> parameters;
  expression body;
};

struct script {
  location where;
  std::vector<statement> statements;
  /// The first DECIMAL(p, s) that is a DOUBLE: see engine_options::exact_decimals.
  std::optional<location> inexact_decimal;
  /// Every statement may call them.
  std::vector<function_definition> functions;
  /// SET 'table.exec.state.ttl'.
  std::optional<duration> state_ttl;
};

}  // namespace cep::sql
