// Expressions, by precedence climbing.
#include <array>
#include <utility>

#include "libcep/sql/grammar.hpp"

namespace cep::sql {
namespace {

/// From the loosest to the tightest.
enum class precedence : std::uint8_t {
  disjunction,
  conjunction,
  negation,
  test,
  comparison,
  concatenation,
  sum,
  product,
  sign,
  postfix,
};

struct binary_operator {
  std::string_view written;
  std::string_view function;
  precedence binds;
};

constexpr auto binary_operators = std::to_array<binary_operator>({
    {"OR", "or", precedence::disjunction},
    {"AND", "and", precedence::conjunction},
    {"=", "=", precedence::comparison},
    {"==", "=", precedence::comparison},
    {"<>", "<>", precedence::comparison},
    {"!=", "<>", precedence::comparison},
    {"<", "<", precedence::comparison},
    {"<=", "<=", precedence::comparison},
    {">", ">", precedence::comparison},
    {">=", ">=", precedence::comparison},
    {"||", "||", precedence::concatenation},
    {"+", "+", precedence::sum},
    {"-", "-", precedence::sum},
    {"*", "*", precedence::product},
    {"/", "/", precedence::product},
    {"%", "%", precedence::product},
});

expression parse_binding(token_cursor& in, precedence loosest);

/// An initializer list would copy the operand, with all that it holds.
expression apply(std::string_view function, expression operand, const location& where) {
  expression applied = call(std::string(function), {}, where);
  applied.arguments.push_back(std::move(operand));
  return applied;
}

void refuse_subquery(const token_cursor& in) {
  if (!at_query(in)) return;
  throw user_error("a subquery can stand only in FROM, IN and EXISTS", in.here(),
                   "for a single value, use JOIN");
}

/// Kept out of its callers, which recurse and so must have small frames.
[[gnu::noinline]] void parse_subquery(token_cursor& in, expression& test) {
  test.subquery = std::make_shared<const query>(parse_query(in));
  in.expect(")");
}

expression parse_case(token_cursor& in, const location& where) {
  expression chosen = call(in.at("WHEN") ? "case" : "case of", {}, where);
  if (!in.at("WHEN")) chosen.arguments.push_back(parse_expression(in));
  do {
    in.expect("WHEN");
    chosen.arguments.push_back(parse_expression(in));
    in.expect("THEN");
    chosen.arguments.push_back(parse_expression(in));
  } while (in.at("WHEN"));
  if (in.accept("ELSE")) chosen.arguments.push_back(parse_expression(in));
  in.expect("END");
  return chosen;
}

std::optional<expression> accept_literal(token_cursor& in) {
  const location where = in.here();
  if (in.at(token_kind::number)) return parse_number(in, false);
  if (in.at(token_kind::string)) return literal(in.take().text, where);
  if (in.accept("NULL")) return literal({}, where);
  if (in.accept("TRUE")) return literal(true, where);
  if (in.accept("FALSE")) return literal(false, where);
  const bool signed_text = in.at("-", 1) && in.at(token_kind::string, 2);
  const bool signed_number =
      in.at("-", 1) && in.at(token_kind::number, 2) && at_interval_unit(in, 3);
  const bool amount = in.at(token_kind::string, 1) || in.at(token_kind::number, 1);
  if ((amount || signed_text || signed_number) && in.accept("INTERVAL")) {
    return parse_interval_literal(in, where);
  }
  if (in.at_any({"TIMESTAMP WITH TIME ZONE", "TIMESTAMP WITH LOCAL TIME ZONE"}) ||
      (in.at_any({"TIMESTAMP", "DATE"}) && in.at(token_kind::string, 1))) {
    const written_type type = parse_type(in);
    return cast_to(literal(in.expect(token_kind::string, "a time in quotes").text, where), type,
                   "cast", where);
  }
  return std::nullopt;
}

expression parse_name_or_star(token_cursor& in) {
  expression named{.kind = expression_kind::name, .where = in.here()};
  if (in.accept("*")) {
    named.kind = expression_kind::star;
  } else {
    named.path = in.expect_path("an expression");
    if (in.accept(". *")) named.kind = expression_kind::star;
  }
  if (named.kind == expression_kind::star &&
      (in.accept("EXCLUDE") || (in.at("EXCEPT (") && !in.at("SELECT", 2) && in.accept("EXCEPT")))) {
    for (const identifier& each :
         in.at("(") ? parse_name_list(in) : std::vector{in.expect_dotted_name("a column")}) {
      named.arguments.push_back(name(each.text, each.where));
    }
  }
  return named;
}

expression parse_primary(token_cursor& in) {
  const location where = in.here();
  if (auto constant = accept_literal(in)) return *std::move(constant);
  if (auto nested = accept_constructor(in)) return *std::move(nested);
  if (in.accept("CASE")) return parse_case(in, where);
  if (in.accept("EXISTS (")) {
    expression test = call("exists", {}, where);
    parse_subquery(in, test);
    return test;
  }
  if (in.accept("(")) {
    refuse_subquery(in);
    expression inner = parse_expression(in);
    in.expect(")");
    return inner;
  }
  if (in.at_any({"RUNNING", "FINAL"}) && in.at_name(1) && in.at("(", 2)) {
    const auto semantics = in.at("FINAL") ? match_semantics::final : match_semantics::running;
    in.take();
    expression called = parse_call(in);
    called.semantics = semantics;
    return called;
  }
  if (in.at_name() && in.at("(", 1)) return parse_call(in);
  return parse_name_or_star(in);
}

expression parse_prefixed(token_cursor& in) {
  const location where = in.here();
  if (in.accept("NOT")) return apply("not", parse_binding(in, precedence::negation), where);
  if (in.accept("+")) return apply("+", parse_binding(in, precedence::sign), where);
  if (!in.accept("-")) return parse_primary(in);
  // The lowest BIGINT has no positive counterpart.
  if (in.at(token_kind::number)) return parse_number(in, true);
  return apply("negate", parse_binding(in, precedence::sign), where);
}

/// What follows IS [NOT].
expression parse_is(token_cursor& in, expression tested, const location& where) {
  if (in.accept_any({"NULL", "UNKNOWN"})) return apply("is null", std::move(tested), where);
  if (in.accept("TRUE")) return apply("is true", std::move(tested), where);
  if (in.accept("FALSE")) return apply("is false", std::move(tested), where);
  if (!in.accept("DISTINCT FROM")) in.fail("NULL, TRUE, FALSE or DISTINCT FROM");
  expression compared = apply("is distinct from", std::move(tested), where);
  compared.arguments.push_back(parse_operand(in));
  return compared;
}

bool at_predicate(const token_cursor& in) {
  return in.at_any({"BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP"}, in.at("NOT") ? 1 : 0);
}

expression parse_predicate(token_cursor& in, expression tested, const location& where) {
  const std::string word = to_lower(in.take().text);
  expression predicate = apply(word, std::move(tested), where);
  auto& arguments = predicate.arguments;
  if (word == "in") {
    in.expect("(");
    if (at_query(in)) {
      parse_subquery(in, predicate);
      return predicate;
    }
    for (expression& item : in.list_of(parse_expression)) arguments.push_back(std::move(item));
    in.expect(")");
    return predicate;
  }
  arguments.push_back(parse_operand(in));
  if (word == "between") {
    in.expect("AND");
    arguments.push_back(parse_operand(in));
  } else if (!word.ends_with("like") || word == "rlike") {
    predicate.function = "regexp_like";
  } else if (in.accept("ESCAPE")) {
    arguments.push_back(parse_operand(in));
  }
  return predicate;
}

/// Takes in IS, BETWEEN, IN, LIKE, AT TIME ZONE, `::`, `->`, `.field` or `[key]`, if one is next
/// and binds tightly enough.
bool accept_suffix(token_cursor& in, expression& left, precedence loosest) {
  const location where = in.here();
  bool negated = false;
  if (in.accept("::")) {
    left = cast_to(std::move(left), parse_type(in), "cast", where);
  } else if (loosest <= precedence::sign && in.accept("AT TIME ZONE")) {
    expression local = apply("timezone", parse_binding(in, precedence::postfix), where);
    local.arguments.push_back(std::move(left));
    left = std::move(local);
  } else if (in.at_any({"->", "->>"})) {
    left = apply(in.take().text, std::move(left), where);
    left.arguments.push_back(in.accept("-") ? parse_number(in, true) : parse_primary(in));
  } else if (in.at(".") && (in.at(token_kind::word, 1) || in.at(token_kind::quoted_name, 1))) {
    in.take();
    left = apply(".", std::move(left), where);
    left.arguments.push_back(literal(in.take().text, where));
  } else if (in.accept("[")) {
    left = apply("[]", std::move(left), where);
    left.arguments.push_back(parse_expression(in));
    if (in.accept(":")) {
      left.function = "array_slice";
      left.arguments.push_back(in.at("]") ? literal(std::int64_t{-1}, where)
                                          : parse_expression(in));
    }
    in.expect("]");
  } else if (loosest <= precedence::test && in.accept("IS")) {
    negated = in.accept("NOT");
    left = parse_is(in, std::move(left), where);
  } else if (loosest <= precedence::comparison && at_predicate(in)) {
    negated = in.accept("NOT");
    left = parse_predicate(in, std::move(left), where);
  } else {
    return false;
  }
  if (negated) left = apply("not", std::move(left), where);
  return true;
}

const binary_operator* next_operator(const token_cursor& in, precedence loosest) {
  for (const binary_operator& candidate : binary_operators) {
    if (candidate.binds >= loosest && in.at(candidate.written)) return &candidate;
  }
  return nullptr;
}

expression parse_binding(token_cursor& in, precedence loosest) {
  token_cursor::level nesting(in);
  expression left = parse_prefixed(in);
  while (true) {
    if (accept_suffix(in, left, loosest)) {
      nesting.wrap();
      continue;
    }
    const binary_operator* next = next_operator(in, loosest);
    if (next == nullptr) return left;
    const location where = in.take().where;
    // A chain of ANDs or ORs is one node, so that it may be of any length.
    if (next->binds > precedence::conjunction || left.function != next->function) {
      nesting.wrap();
      left = apply(next->function, std::move(left), where);
    }
    const auto tighter = static_cast<precedence>(static_cast<int>(next->binds) + 1);
    left.arguments.push_back(parse_binding(in, tighter));
  }
}

}  // namespace

expression parse_expression(token_cursor& in) { return parse_binding(in, precedence::disjunction); }

expression parse_operand(token_cursor& in) { return parse_binding(in, precedence::concatenation); }

sort_key parse_sort_key(token_cursor& in) {
  sort_key sorted{parse_expression(in)};
  sorted.descending = !in.accept("ASC") && in.accept("DESC");
  if (in.accept("NULLS FIRST")) {
    sorted.nulls_first = true;
  } else if (in.accept("NULLS LAST")) {
    sorted.nulls_first = false;
  }
  return sorted;
}

std::vector<expression> parse_partition_by(token_cursor& in) {
  if (!in.accept("PARTITION BY")) return {};
  return in.list_of(parse_expression);
}

std::vector<sort_key> parse_order_by(token_cursor& in) {
  if (!in.accept("ORDER")) return {};
  in.expect("BY");
  return in.list_of(parse_sort_key);
}

}  // namespace cep::sql
