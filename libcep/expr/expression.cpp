#include "libcep/expr/expression.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/core.h>

#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/evaluator.hpp"
#include "libcep/expr/expression_node.hpp"
#include "libcep/expr/type_rules.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

// A short query can describe a huge tree, since views and BETWEEN repeat their operands.
constexpr std::size_t max_tree_size = 1'000'000;
constexpr std::size_t max_tree_depth = 2'000;

expression share(expression_node node) {
  node.hash = node.kind == expression_kind::column
                  ? stable_hash(node.kind, node.type, node.column_index)
                  : stable_hash(node.kind, node.type, node.name, node.constant, node.arguments);
  return expression(std::make_shared<const expression_node>(std::move(node)));
}

bool same_value(const value& left, const value& right) {
  const auto* left_real = std::get_if<double>(&left);
  const auto* right_real = std::get_if<double>(&right);
  if (left_real == nullptr || right_real == nullptr) return left == right;
  return std::bit_cast<std::uint64_t>(*left_real) == std::bit_cast<std::uint64_t>(*right_real);
}

std::optional<expression> fold(const expression& closed) {
  const batch one_row({}, {buffer<timestamp>(1, start_of_time).share()});
  row_failures failures;
  const column result = evaluator(closed).evaluate(one_row, failures);
  if (!failures.empty()) return std::nullopt;
  if (result.is_null(0)) return make_null(closed.type());
  return share({.type = closed.type(),
                .constant = value_at(result, 0),
                .raw = std::string(is_plain(closed.type()) ? "" : result.raw(0)),
                .is_json = is_json_text(closed)});
}

std::string cast_hint(data_type from, data_type to) {
  const auto is_number = [](data_type type) {
    return plain_type(type) == data_type::bigint || plain_type(type) == data_type::real;
  };
  if (is_number(from) && to == data_type::timestamp) {
    return "say what the number counts: to_timestamp(seconds) or to_timestamp_ltz(millis, 3)";
  }
  if (is_number(from) && to == data_type::interval) return "multiply it by INTERVAL '1' SECOND";
  if (from == data_type::timestamp && is_number(to)) return "use epoch, epoch_ms or epoch_ns";
  if (from == data_type::interval && is_number(to)) return "divide it by INTERVAL '1' SECOND";
  return {};
}

expression make_cast_of_kind(expression_kind kind, expression from, data_type to,
                             const location& where) {
  if (from.is_null_literal()) return make_null(to);
  if (from.type() == to) return from;
  if (is_decimal(to) && !from.node().digits.empty()) from = make_constant(from.node().digits);
  auto function = cast_function(from.type(), to);
  if (!function) {
    throw user_error(fmt::format("cannot cast {} to {}", with_article(from.type()), to_string(to)),
                     where, cast_hint(from.type(), to));
  }
  return finish_node({kind, to, {}, {std::move(from)}, std::move(function)}, where);
}

expression make_logical(expression_kind kind, std::vector<expression> conditions,
                        const location& where) {
  const bool is_or = kind == expression_kind::disjunction;
  for (expression& each : conditions) {
    each = coerce(each, data_type::boolean, is_or ? "OR" : "AND", where);
  }
  std::vector<expression> kept;
  for (const expression& each : conditions) {
    const bool* known = std::get_if<bool>(each.as_constant());
    if (known != nullptr && *known == is_or) return each;
    if (each.kind() == kind) {
      kept.insert(kept.end(), each.arguments().begin(), each.arguments().end());
    } else if (known == nullptr) {
      kept.push_back(each);
    }
  }
  if (kept.empty()) return make_constant(!is_or);
  if (kept.size() == 1) return kept.front();
  return finish_node({kind, data_type::boolean, {}, std::move(kept)}, where);
}

void collect_columns(const expression& reader, std::vector<std::size_t>& found) {
  if (const auto index = reader.as_column()) found.push_back(*index);
  for (const expression& each : reader.arguments()) collect_columns(each, found);
}

}  // namespace

expression finish_node(expression_node node, const location& where) {
  node.size = 1;
  node.depth = 1;
  bool closed = true;
  for (const expression& each : node.arguments) {
    node.size += each.node().size;
    node.depth = std::max(node.depth, each.node().depth + 1);
    closed = closed && each.as_constant() != nullptr;
  }
  if (node.size > max_tree_size || node.depth > max_tree_depth) {
    throw user_error(fmt::format("this expression, written out in full, has over {} parts or is "
                                 "over {} deep",
                                 max_tree_size, max_tree_depth),
                     where, "compute some of it in a query of its own");
  }
  const expression made = share(std::move(node));
  return closed ? fold(made).value_or(made) : made;
}

bool is_json_text(const expression& given) {
  constexpr std::array makers{"to_json",    "json_object",  "json_array",
                              "json_query", "json_extract", "->"};
  return given.node().is_json ||
         std::ranges::any_of(makers, [&](const char* name) { return given.is_call(name); });
}

std::string with_article(data_type type) {
  const std::string name(to_string(type));
  return (name[0] == 'I' || name[0] == 'A' ? "an " : "a ") + name;
}

expression::expression() {
  static const expression literal = share({.null_literal = true});
  node_ = literal.node_;
}

expression_kind expression::kind() const { return node_->kind; }
data_type expression::type() const { return node_->type; }
bool expression::is_null_literal() const { return node_->null_literal; }
std::uint64_t expression::hash() const { return node_->hash; }
const std::string& expression::name() const { return node_->name; }
const std::vector<expression>& expression::arguments() const { return node_->arguments; }

std::optional<std::size_t> expression::as_column() const {
  if (kind() != expression_kind::column) return std::nullopt;
  return node_->column_index;
}

const value* expression::as_constant() const {
  return kind() == expression_kind::constant ? &node_->constant : nullptr;
}

bool expression::is_call(std::string_view function_name) const {
  return kind() == expression_kind::call && name() == function_name;
}

bool operator==(const expression& left, const expression& right) {
  const expression_node& one = left.node();
  const expression_node& other = right.node();
  if (&one == &other) return true;
  if (one.hash != other.hash || one.kind != other.kind || one.type != other.type ||
      one.size != other.size)
    return false;
  if (one.kind == expression_kind::column) return one.column_index == other.column_index;
  return one.name == other.name && one.is_json == other.is_json &&
         same_value(one.constant, other.constant) && one.arguments == other.arguments;
}

expression make_column(std::size_t index, data_type type, std::string name) {
  return share({.kind = expression_kind::column,
                .type = type,
                .name = std::move(name),
                .column_index = index});
}

expression make_column(const schema& columns, std::size_t index) {
  return make_column(index, columns[index].type, columns[index].name);
}

expression make_constant(value item) {
  if (is_null(item)) return {};
  const data_type type = type_of(item);
  return share({.type = type, .constant = std::move(item)});
}

expression make_null(data_type type) { return share({.type = type}); }

expression make_literal(double number, std::string digits) {
  return share({.type = data_type::real, .constant = number, .digits = std::move(digits)});
}

expression make_cast(expression from, data_type to, const location& where) {
  expression cast = make_cast_of_kind(expression_kind::cast, std::move(from), to, where);
  if (cast.kind() == expression_kind::cast && cast.arguments()[0].as_constant() != nullptr) {
    throw user_error(fmt::format("{} is not {}", printable(to_string(cast.arguments()[0]), 80),
                                 with_article(to)),
                     where, to == data_type::timestamp ? "write it as '2024-05-01 10:00:00'" : "");
  }
  return cast;
}

expression make_try_cast(expression from, data_type to, const location& where) {
  return make_cast_of_kind(expression_kind::try_cast, std::move(from), to, where);
}

expression make_and(std::vector<expression> conditions, const location& where) {
  return make_logical(expression_kind::conjunction, std::move(conditions), where);
}

expression make_or(std::vector<expression> conditions, const location& where) {
  return make_logical(expression_kind::disjunction, std::move(conditions), where);
}

expression make_case(std::vector<expression> branches, const location& where) {
  if (branches.size() % 2 == 0) branches.emplace_back();
  const auto is_result = [&](std::size_t i) { return i % 2 == 1 || i + 1 == branches.size(); };
  std::vector<expression> results;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    if (is_result(i)) results.push_back(branches[i]);
  }
  unify(results, "CASE", where);
  for (std::size_t i = 0; i < branches.size(); ++i) {
    branches[i] =
        is_result(i) ? results[i / 2] : coerce(branches[i], data_type::boolean, "WHEN", where);
  }
  return finish_node({expression_kind::case_when, results[0].type(), {}, std::move(branches)},
                     where);
}

expression make_coalesce(std::vector<expression> choices, const location& where) {
  CEP_ASSERT(!choices.empty());
  unify(choices, "COALESCE", where);
  if (choices.size() == 1) return choices.front();
  const data_type type = choices.front().type();
  return finish_node({expression_kind::coalesce, type, "coalesce", std::move(choices)}, where);
}

expression coerce(expression from, data_type to, std::string_view what, const location& where) {
  // Only CAST reads text as JSON.
  if (from.type() == data_type::varchar && to == variant_type)
    from = make_call("to_json", {from}, where);
  if (implicit_cast_cost(from, to)) return make_cast(std::move(from), to, where);
  throw user_error(fmt::format("{} needs {}, but {} is {}", what, with_article(to),
                               printable(to_string(from), 80), with_article(from.type())),
                   where,
                   cast_function(from.type(), to)
                       ? fmt::format("convert it with CAST(... AS {})", to_string(to))
                       : cast_hint(from.type(), to));
}

void unify(std::span<expression> alternatives, std::string_view what, const location& where) {
  const auto type = common_type(alternatives);
  if (!type) return;
  for (expression& each : alternatives) each = coerce(each, *type, what, where);
}

std::uint64_t hash_over(const expression& tree, std::span<const std::uint64_t> columns) {
  if (const auto index = tree.as_column()) return columns[*index];
  if (tree.arguments().empty()) return tree.hash();
  std::vector<std::uint64_t> arguments;
  arguments.reserve(tree.arguments().size());
  for (const expression& each : tree.arguments()) arguments.push_back(hash_over(each, columns));
  return stable_hash(tree.kind(), tree.type(), tree.name(), arguments);
}

std::vector<expression> conjuncts(const expression& condition) {
  if (condition.kind() == expression_kind::conjunction) return condition.arguments();
  if (condition == make_constant(true)) return {};
  return {condition};
}

std::vector<std::size_t> columns_used(const expression& reader) {
  std::vector<std::size_t> found;
  collect_columns(reader, found);
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

void mark_columns(const expression& reader, column_mask& used) {
  for (const std::size_t index : columns_used(reader)) used.at(index) = true;
}

expression substitute(const expression& tree,
                      const std::function<std::optional<expression>(const expression&)>& replace) {
  if (auto replacement = replace(tree)) {
    CEP_ASSERT(replacement->type() == tree.type());
    return std::move(*replacement);
  }
  if (tree.arguments().empty()) return tree;
  expression_node node = tree.node();
  for (expression& each : node.arguments) each = substitute(each, replace);
  if (node.kind == expression_kind::conjunction || node.kind == expression_kind::disjunction) {
    return make_logical(node.kind, std::move(node.arguments), {});
  }
  return finish_node(std::move(node), {});
}

expression substitute_columns(const expression& tree, std::span<const expression> columns) {
  return substitute(tree, [&](const expression& part) -> std::optional<expression> {
    if (const auto index = part.as_column()) return columns[*index];
    return std::nullopt;
  });
}

expression remap_columns(const expression& tree,
                         const std::function<std::size_t(std::size_t)>& new_index) {
  return substitute(tree, [&](const expression& part) -> std::optional<expression> {
    const auto index = part.as_column();
    if (!index) return std::nullopt;
    return make_column(new_index(*index), part.type(), part.name());
  });
}

}  // namespace cep
