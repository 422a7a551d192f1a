// Scripts and their statements.
#include "libcep/sql/parser.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/sql/grammar.hpp"

namespace cep::sql {
namespace {

// Finding the text in its document

/// Whether `written` starts with the text, apart from the CR of each CRLF.
bool starts_with_lines(std::string_view written, std::string_view text) {
  for (const char wanted : text) {
    if (wanted == '\n' && written.starts_with("\r\n")) written.remove_prefix(1);
    if (!written.starts_with(wanted)) return false;
    written.remove_prefix(1);
  }
  return true;
}

std::string_view text_from(const location& origin) {
  std::string_view rest = origin.file->text;
  for (std::uint32_t line = 1; line < origin.line; ++line) {
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  }
  return rest.substr(first_characters(rest, origin.column - 1).size());
}

/// Where the text's first character is.
location find_start(std::string_view text, location origin) {
  std::string name = "query";
  if (origin.file) {
    origin.line = std::max(origin.line, 1U);
    origin.column = std::max(origin.column, 1U);
    const std::string_view rest = text_from(origin);
    for (const std::string_view opening : {"", "'", "\"", "'''", R"(""")"}) {
      if (!rest.starts_with(opening)) continue;
      std::string_view inside = rest.substr(opening.size());
      if (starts_with_lines(inside, text)) {
        origin.column += static_cast<std::uint32_t>(opening.size());
        return origin;
      }
      // TOML drops a newline that follows the opening quotes.
      if (starts_with_lines(inside, "\n" + std::string(text))) {
        return {origin.file, origin.line + 1, 1};
      }
    }
    name = fmt::format("{}:{} (the SQL there)", origin.file->name, origin.line);
  }
  return start_of_text(name, std::string(text));
}

// CREATE TABLE

void skip_comment(token_cursor& in) {
  if (in.accept("COMMENT")) in.expect(token_kind::string, "a comment in quotes");
}

void parse_column(token_cursor& in, const std::string& prefix, create_table& created);

/// The fields of `ROW<...>` are nested fields, and so columns with dotted names.
void parse_row_fields(token_cursor& in, const std::string& prefix, create_table& created) {
  const token_cursor::level nesting(in);
  const std::string_view closing = in.take().text == "<" ? ">" : ")";
  do {
    parse_column(in, prefix, created);
  } while (in.accept(","));
  in.expect(closing);
}

void parse_column(token_cursor& in, const std::string& prefix, create_table& created) {
  column_definition defined{in.expect_dotted_name("a column's name")};
  defined.name.text.insert(0, prefix);
  if (in.at_any({"ROW <", "ROW ("})) {
    in.take();
    return parse_row_fields(in, defined.name.text + ".", created);
  }
  if (in.accept("AS")) {
    const std::size_t start = in.mark();
    defined.computed = parse_expression(in);
    defined.computed_text = in.text_since(start);
  } else {
    defined.type = parse_type(in).type;
    if (in.accept("METADATA")) {
      defined.metadata = in.accept("FROM")
                             ? in.expect(token_kind::string, "a name in single quotes")
                             : defined.name;
      in.accept("VIRTUAL");
    }
  }
  if (in.at("NOT NULL")) {
    throw user_error("NOT NULL is not supported", in.here(),
                     "leave it out, and filter with WHERE ... IS NOT NULL");
  }
  in.accept("NULL");
  if (in.accept("PRIMARY KEY NOT ENFORCED")) created.primary_key.push_back(defined.name);
  skip_comment(in);
  created.columns.push_back(std::move(defined));
}

void parse_table_element(token_cursor& in, create_table& created) {
  const location where = in.here();
  if (in.accept("WATERMARK FOR")) {
    if (created.time) throw user_error("a table has at most one WATERMARK", where);
    identifier column = in.expect_dotted_name("a column");
    in.expect("AS");
    created.time = watermark{std::move(column), parse_expression(in)};
  } else if (in.accept("PRIMARY KEY")) {
    created.primary_key = parse_name_list(in);
    in.expect("NOT ENFORCED");
  } else {
    parse_column(in, "", created);
  }
}

table_option parse_option(token_cursor& in) {
  table_option option{in.at(token_kind::string) ? in.take() : in.expect_dotted_name("an option")};
  in.expect("=");
  const bool bare = in.at(token_kind::number) || in.at_any({"TRUE", "FALSE"});
  option.value = bare ? in.take() : in.expect(token_kind::string, "a value in single quotes");
  return option;
}

create_table parse_create_table(token_cursor& in) {
  create_table created{in.expect_name("a name for the table")};
  if (in.accept("(")) {
    do {
      parse_table_element(in, created);
    } while (in.accept(","));
    in.expect(")");
  }
  if (in.at("AS")) {
    throw user_error("a table is read from outside", in.here(), "name a query with CREATE VIEW");
  }
  skip_comment(in);
  if (in.accept("PARTITIONED BY")) created.partition_by = parse_name_list(in);
  if (in.accept("WITH")) {
    in.expect("(");
    created.options = in.list_of(parse_option);
    in.expect(")");
  }
  return created;
}

// Statements

view parse_create_view(token_cursor& in) {
  view created{in.expect_name("a name for the view")};
  if (in.at("(")) created.column_aliases = parse_name_list(in);
  skip_comment(in);
  in.expect("AS");
  created.body = std::make_shared<const query>(parse_query(in));
  return created;
}

function_definition parse_create_function(token_cursor& in) {
  function_definition defined{in.expect_name("a name for the function")};
  if (in.at("AS")) {
    throw user_error("a function is written in SQL here, and not in Java or Python", in.here(),
                     "the form is CREATE FUNCTION kmh(v) AS v * 3.6");
  }
  if (!in.accept("( )")) defined.parameters = parse_name_list(in);
  in.expect("AS");
  defined.body = parse_expression(in);
  return defined;
}

statement parse_statement(token_cursor& in) {
  if (in.accept("CREATE")) {
    in.accept_any({"TEMPORARY", "TEMP"});
    const bool is_view = in.accept("VIEW");
    if (!is_view && !in.accept("TABLE")) in.fail("TABLE, VIEW or FUNCTION");
    in.accept("IF NOT EXISTS");
    if (is_view) return parse_create_view(in);
    return parse_create_table(in);
  }
  query_statement parsed{.where = in.here()};
  parsed.describes = in.accept_any({"DESCRIBE", "DESC"});
  if (parsed.describes && !at_query(in)) {
    select& all = parsed.body.branches.emplace_back(select{.where = parsed.where});
    all.items.push_back({{.kind = expression_kind::star, .where = parsed.where}});
    all.from = parse_from(in);
    return parsed;
  }
  if (in.accept("INSERT INTO")) {
    parsed.into = in.expect_name("a name for the result");
    if (in.at("(") && !at_query(in, 1) && !in.at("(", 1)) parsed.into_columns = parse_name_list(in);
  }
  if (!at_query(in) && !in.at("(")) in.fail(parsed.into ? "SELECT" : "SELECT or CREATE");
  parsed.body = parse_query(in, &parsed.into);
  if (in.accept("EMIT CHANGES")) {
    parsed.emit.emplace();
    if (in.accept("EVERY")) parsed.emit->every = parse_operand(in);
  }
  return parsed;
}

/// Of Flink's settings, one decides what a query gives.
void parse_set(token_cursor& in, script& parsed) {
  const identifier key = in.expect(token_kind::string, "a setting in single quotes");
  if (key.text != "table.exec.state.ttl") {
    throw user_error("there is no setting " + in_quotes(key.text), key.where,
                     "SET takes only 'table.exec.state.ttl'; the rest is set in a topology");
  }
  in.expect("=");
  const location where = in.here();
  parsed.state_ttl = parse_interval(in);
  if (*parsed.state_ttl < duration::zero()) throw user_error("this cannot be negative", where);
  if (*parsed.state_ttl == duration::zero()) parsed.state_ttl.reset();
}

}  // namespace

script parse(std::string_view text, const location& origin, const engine_options& limits) {
  if (text.size() > limits.max_query_bytes) {
    throw user_error(
        fmt::format("the query is {} bytes long", text.size()), {origin.file, 0, 0},
        fmt::format("the limit is engine.max_query_bytes = {}", limits.max_query_bytes));
  }
  script parsed{.where = find_start(text, origin)};
  token_cursor in(text, parsed.where, limits);
  for (bool in_set = false; !in.at(token_kind::end);) {
    if (in.accept(";")) continue;
    // All the statements of a script run together, whether or not they are marked as a set.
    if (in.accept_any({"EXECUTE STATEMENT SET BEGIN", "BEGIN STATEMENT SET"})) {
      in_set = true;
      continue;
    }
    if (in_set && in.accept("END")) {
      in_set = false;
    } else if (in.accept("SET")) {
      parse_set(in, parsed);
    } else if (in.accept_any({"CREATE FUNCTION", "CREATE TEMPORARY FUNCTION", "CREATE MACRO"})) {
      parsed.functions.push_back(parse_create_function(in));
    } else {
      statement next = parse_statement(in);
      for (create_table& each : in.take_new_tables())
        parsed.statements.emplace_back(std::move(each));
      parsed.statements.push_back(std::move(next));
    }
    if (!in.at(token_kind::end) && !in.at(";")) in.fail("';' or the end of the query");
  }
  parsed.inexact_decimal = in.inexact_decimal();
  return parsed;
}

expression parse_one_expression(std::string_view text, const location& origin,
                                const engine_options& limits) {
  token_cursor in(text, find_start(text, origin), limits);
  expression parsed = parse_expression(in);
  if (!in.at(token_kind::end)) in.fail("the end of the expression");
  return parsed;
}

void refuse_months(const location& where) {
  throw user_error("an INTERVAL has a fixed length, and months and years have none", where,
                   "they can only be added to a time or taken from one; otherwise use days, or "
                   "date_trunc('month', t)");
}

}  // namespace cep::sql
