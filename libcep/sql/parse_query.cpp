// SELECT, in SQL's order of clauses and in Lightning's, and what joins several into one query.
#include <utility>

#include "libcep/sql/grammar.hpp"

namespace cep::sql {
namespace {

void select_all(select& all) {
  all.items.push_back({{.kind = expression_kind::star, .where = all.where}});
}

/// Makes it `SELECT * FROM form`.
template <class Form>
void select_all_from(select& all, Form form) {
  select_all(all);
  auto from = std::make_shared<table>();
  from->form = std::move(form);
  from->where = all.where;
  all.from = std::move(from);
}

void select_all_of(select& all, query inner) {
  select_all_from(all, subquery{std::make_shared<const query>(std::move(inner))});
}

named_expression parse_item(token_cursor& in) {
  named_expression item{parse_expression(in)};
  if (item.value.kind != expression_kind::star) item.name = in.accept_alias();
  return item;
}

/// What follows SELECT, up to FROM.
void parse_items(token_cursor& in, select& parsed) {
  parsed.hints = parse_hints(in);
  parsed.distinct = in.accept("DISTINCT");
  if (!parsed.distinct && !in.at_any({",", "FROM", "AS"}, 1)) in.accept("ALL");
  parsed.items = in.list_of(parse_item);
}

void parse_into(token_cursor& in, std::optional<identifier>* into) {
  const location where = in.here();
  if (!in.accept("INTO")) return;
  if (into == nullptr || into->has_value()) {
    throw user_error("INTO names the result of a whole statement, once", where);
  }
  *into = in.expect_name("a name for the result");
}

named_window parse_named_window(token_cursor& in) {
  identifier name = in.expect_name("a name for the window");
  in.expect("AS");
  return {std::move(name), parse_window_spec(in)};
}

/// Lightning's form may have these before its SELECT or after it.
void parse_clauses(token_cursor& in, select& parsed) {
  if (!parsed.condition && in.accept("WHERE")) parsed.condition = parse_expression(in);
  if (parsed.group_by.empty() && !parsed.group_by_all && in.accept("GROUP")) {
    parse_group_by(in, parsed);
  }
  if (!parsed.having && in.accept("HAVING")) parsed.having = parse_expression(in);
  if (parsed.windows.empty() && in.accept("WINDOW")) {
    parsed.windows = in.list_of(parse_named_window);
  }
  if (!parsed.qualify && in.accept("QUALIFY")) parsed.qualify = parse_expression(in);
}

void parse_from_first(token_cursor& in, select& parsed, std::optional<identifier>* into) {
  select_all(parsed);
  parsed.from = parse_from(in);
  parse_clauses(in, parsed);
  if (in.accept("SELECT")) parse_items(in, parsed);
  parse_clauses(in, parsed);
  parse_into(in, into);
}

/// Fills `parsed` where it is, since a SELECT is large and this rule recurses.
void parse_branch(token_cursor& in, select& parsed, std::optional<identifier>* into) {
  parsed.where = in.here();
  if (in.accept("FROM")) return parse_from_first(in, parsed, into);
  if (in.accept("VALUES")) return select_all_from(parsed, parse_rows(in));
  if (in.accept("(")) {
    select_all_of(parsed, parse_query(in));
    return in.expect(")");
  }
  in.expect("SELECT");
  parse_items(in, parsed);
  parse_into(in, into);
  if (in.accept("FROM")) parsed.from = parse_from(in);
  parse_clauses(in, parsed);
}

std::vector<select> parse_branches(token_cursor& in, token_cursor::level& nesting,
                                   std::optional<identifier>* into) {
  std::vector<select> branches;
  parse_branch(in, branches.emplace_back(), into);
  while (in.at("UNION")) {
    const location where = in.take().where;
    const bool keeps_duplicates = in.accept("ALL");
    if (!keeps_duplicates) in.accept("DISTINCT");
    parse_branch(in, branches.emplace_back(), into);
    if (keeps_duplicates) continue;
    nesting.wrap();
    query all{.branches = std::exchange(branches, {})};
    select& distinct = branches.emplace_back();
    distinct.where = where;
    distinct.distinct = true;
    select_all_of(distinct, std::move(all));
  }
  if (in.at_any({"EXCEPT", "INTERSECT"})) {
    throw user_error("EXCEPT and INTERSECT are not supported", in.here(),
                     "use ANTI JOIN or SEMI JOIN");
  }
  return branches;
}

view parse_with_item(token_cursor& in) {
  if (in.at("RECURSIVE") && !in.at_any({"AS", "("}, 1)) {
    throw user_error("WITH RECURSIVE is not supported", in.here());
  }
  view item{in.expect_name("a name for the query")};
  if (in.at("(")) item.column_aliases = parse_name_list(in);
  in.expect("AS");
  in.expect("(");
  item.body = std::make_shared<const query>(parse_query(in));
  in.expect(")");
  return item;
}

void parse_limit(token_cursor& in, query& parsed) {
  const auto accept_limit = [&] {
    if (in.accept("LIMIT ALL") || !in.accept("LIMIT")) return;
    parsed.limit = in.expect_count("a whole number of rows");
  };
  accept_limit();
  if (in.accept("OFFSET")) {
    parsed.offset = in.expect_count("a whole number of rows");
    in.accept_any({"ROWS", "ROW"});
  }
  if (!parsed.limit) accept_limit();
  if (!parsed.limit && in.accept_any({"FETCH FIRST", "FETCH NEXT"})) {
    parsed.limit = in.at(token_kind::number) ? in.expect_count("a whole number of rows") : 1;
    if (!in.accept("ROW ONLY")) in.expect("ROWS ONLY");
  }
}

}  // namespace

bool at_query(const token_cursor& in, std::size_t ahead) {
  return in.at_any({"SELECT", "WITH", "FROM", "VALUES (", "VALUES ROW"}, ahead);
}

query parse_query(token_cursor& in, std::optional<identifier>* into) {
  token_cursor::level nesting(in);
  query parsed;
  if (in.accept("WITH")) parsed.with = in.list_of(parse_with_item);
  parsed.branches = parse_branches(in, nesting, into);
  parsed.order_by = parse_order_by(in);
  parse_limit(in, parsed);
  parse_into(in, into);
  return parsed;
}

}  // namespace cep::sql
