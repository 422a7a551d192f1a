// GROUP BY, with ROLLUP, CUBE and GROUPING SETS spelt out as a list of groupings.
#include <cstddef>
#include <utility>
#include <vector>

#include "libcep/sql/grammar.hpp"

namespace cep::sql {
namespace {

/// Each is a stage of its own.
constexpr std::size_t max_groupings = 64;

using grouping = std::vector<std::size_t>;
using groupings = std::vector<grouping>;

void check_count(std::size_t count, const token_cursor& in) {
  if (count > max_groupings)
    throw user_error("GROUP BY makes more than 64 groupings here", in.here());
}

/// Each of the one with each of the other.
groupings crossed(const groupings& left, const groupings& right, const token_cursor& in) {
  check_count(left.size() * right.size(), in);
  groupings all;
  for (const grouping& first : left) {
    for (const grouping& second : right) {
      grouping& both = all.emplace_back(first);
      both.insert(both.end(), second.begin(), second.end());
    }
  }
  return all;
}

/// Whether the parentheses that are next hold a list, and not the start of an expression.
bool at_key_list(const token_cursor& in) {
  std::size_t depth = 0;
  for (std::size_t i = 0; in.at("(") && !in.at(token_kind::end, i); ++i) {
    if (in.at_any({"(", "[", "{"}, i)) ++depth;
    if (in.at_any({")", "]", "}"}, i) && --depth == 0) return i == 1;
    if (depth == 1 && in.at(",", i)) return true;
  }
  return false;
}

/// A key, or any number in parentheses.
grouping parse_keys(token_cursor& in, select& parsed) {
  const bool is_list = at_key_list(in) && in.accept("(");
  grouping keys;
  for (bool has_more = !is_list || !in.at(")"); has_more; has_more = is_list && in.accept(",")) {
    keys.push_back(parsed.group_by.size());
    parsed.group_by.push_back(parse_expression(in));
  }
  if (is_list) in.expect(")");
  return keys;
}

groupings parse_groupings(token_cursor& in, select& parsed) {
  const bool is_cube = in.at("CUBE (");
  const bool is_listed = in.at("GROUPING SETS (");
  if (!in.accept_any({"ROLLUP (", "CUBE (", "GROUPING SETS ("})) return {parse_keys(in, parsed)};
  const token_cursor::level nesting(in);
  groupings all(is_listed ? 0 : 1);
  do {
    if (is_listed) {
      for (grouping& each : parse_groupings(in, parsed)) all.push_back(std::move(each));
    } else if (is_cube) {
      all = crossed(all, {parse_keys(in, parsed), {}}, in);
    } else {
      all.insert(all.begin(), crossed({all.front()}, {parse_keys(in, parsed)}, in).front());
    }
    check_count(all.size(), in);
  } while (in.accept(","));
  in.expect(")");
  return all;
}

}  // namespace

void parse_group_by(token_cursor& in, select& parsed) {
  in.expect("BY");
  parsed.group_by_all = in.accept("ALL");
  if (parsed.group_by_all) return;
  groupings all(1);
  do {
    all = crossed(all, parse_groupings(in, parsed), in);
  } while (in.accept(","));
  if (all.size() > 1 || all.front().empty()) parsed.grouping_sets = std::move(all);
}

}  // namespace cep::sql
