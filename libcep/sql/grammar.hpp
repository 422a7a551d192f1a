// The rules of the grammar that the parser's files share. Each takes its tokens from the cursor,
// and throws user_error if they do not fit.
#pragma once

#include <optional>
#include <vector>

#include "libcep/sql/syntax_tree.hpp"
#include "libcep/sql/token_cursor.hpp"

namespace cep::sql {

// parse_expression.cpp
expression parse_expression(token_cursor& in);
/// Stops before comparisons, IN, AND and OR.
expression parse_operand(token_cursor& in);
sort_key parse_sort_key(token_cursor& in);
/// Nothing unless PARTITION BY, or ORDER BY, is next.
std::vector<expression> parse_partition_by(token_cursor& in);
std::vector<sort_key> parse_order_by(token_cursor& in);

// parse_call.cpp
/// A name and its parentheses are next.
expression parse_call(token_cursor& in);
/// ARRAY[...], MAP[...], [...] or {name: value, ...}, if one is next.
std::optional<expression> accept_constructor(token_cursor& in);
/// In parentheses.
window_spec parse_window_spec(token_cursor& in);

// parse_literal.cpp
expression parse_number(token_cursor& in, bool negative);
/// What follows INTERVAL: `'1' MINUTE`, `'1 minute'`, `1 min`, `'1:30' MINUTE TO SECOND`.
duration parse_interval(token_cursor& in);
/// The same as a literal; or, if it has months, as a call of "interval months" with those and the
/// rest.
expression parse_interval_literal(token_cursor& in, const location& where);
bool at_interval_unit(const token_cursor& in, std::size_t ahead);

struct written_type {
  data_type type = data_type::bigint;
  /// The places of a DECIMAL that is not exact, and DATE, which a cast has to round to.
  std::optional<std::int64_t> scale;
  bool whole_days = false;
};

written_type parse_type(token_cursor& in);
expression cast_to(expression from, const written_type& to, std::string function, location where);

// parse_table.cpp
/// What follows FROM.
table_ptr parse_from(token_cursor& in);
std::vector<hint> parse_hints(token_cursor& in);
/// Names in parentheses.
std::vector<identifier> parse_name_list(token_cursor& in);
/// What follows VALUES.
literal_rows parse_rows(token_cursor& in);

// parse_pattern.cpp
/// The parentheses that follow MATCH_RECOGNIZE.
void parse_match(token_cursor& in, match_table& match);

// parse_grouping.cpp

/// What follows GROUP.
void parse_group_by(token_cursor& in, select& parsed);

// parse_query.cpp
bool at_query(const token_cursor& in, std::size_t ahead = 0);
/// `into` is null where INTO is not allowed.
query parse_query(token_cursor& in, std::optional<identifier>* into = nullptr);

}  // namespace cep::sql
