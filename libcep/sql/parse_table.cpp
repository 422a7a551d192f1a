// What FROM reads: streams, subqueries, window functions and joins.
#include <algorithm>
#include <array>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/sql/grammar.hpp"

namespace cep::sql {
namespace {

/// A table is large, and these rules recurse, so none is ever held on the stack.
using open_table = std::shared_ptr<table>;

open_table new_table(const location& where) {
  auto made = std::make_shared<table>();
  made->where = where;
  return made;
}

open_table parse_joins(token_cursor& in);
open_table parse_bare_table(token_cursor& in);

// Window functions

struct window_syntax {
  std::string_view name;
  window_kind kind;
  /// The names of the lengths, in the order in which they are written.
  std::vector<std::string> lengths;
  std::string_view usage;
};

const window_syntax* window_at(const token_cursor& in) {
  static const std::array<window_syntax, 5> forms{{
      {"TUMBLE (", window_kind::tumble, {"size", "offset"}, "TUMBLE(table, time, size)"},
      {"HOP (", window_kind::hop, {"slide", "size", "offset"}, "HOP(table, time, slide, size)"},
      {"SESSION (", window_kind::session, {"gap"}, "SESSION(table [PARTITION BY key], time, gap)"},
      {"CUMULATE (",
       window_kind::cumulate,
       {"step", "size", "offset"},
       "CUMULATE(table, time, step, size)"},
      {"THROTTLE (",
       window_kind::throttle,
       {"gap"},
       "THROTTLE(table [PARTITION BY key], time, gap)"},
  }};
  const auto* found = std::find_if(forms.begin(), forms.end(),
                                   [&](const window_syntax& form) { return in.at(form.name); });
  return found == forms.end() ? nullptr : found;
}

class window_parser {
 public:
  window_parser(token_cursor& in, const window_syntax& form, window_table& window)
      : in_(in), form_(form), where_(in.here()), window_(window) {}

  void run() {
    window_.kind = form_.kind;
    in_.expect(form_.name);
    in_.accept("DATA =>");
    if (!in_.at(",", 1)) in_.accept("TABLE");
    window_.input = parse_bare_table(in_);
    if (in_.accept("PARTITION BY")) parse_keys();
    while (in_.accept(",")) parse_argument();
    in_.expect(")");
    const bool needs_step = form_.kind == window_kind::hop || form_.kind == window_kind::cumulate;
    if (!size_ || (needs_step && !window_.step)) refuse("a length is missing", where_);
    window_.size = *std::move(size_);
  }

 private:
  [[noreturn]] void refuse(const std::string& why, const location& where) const {
    throw user_error(why, where, "the form is " + std::string(form_.usage));
  }

  /// Of several names with no parentheses, the last is the time, unless DESCRIPTOR follows.
  void parse_keys() {
    auto& keys = window_.partition_by;
    if (in_.accept("(")) {
      keys = in_.list_of(parse_expression);
      in_.expect(")");
      return;
    }
    keys.push_back(parse_expression(in_));
    while (in_.at(",") && at_column(1)) {
      in_.take();
      keys.push_back(parse_expression(in_));
    }
    if (keys.size() > 1 && !in_.at("DESCRIPTOR (", 1) && !in_.at("=>", 2)) {
      window_.time = std::move(keys.back());
      keys.pop_back();
    }
  }

  bool at_column(std::size_t ahead) const {
    return in_.at_name(ahead) && in_.at_any({",", "."}, ahead + 1);
  }

  void parse_argument() {
    if (in_.at_name() && in_.at("=>", 1)) {
      const identifier name = in_.take();
      in_.take();
      parse_named(to_lower(name.text), name.where);
    } else if (in_.accept("TIME ZONE") || in_.at(token_kind::string)) {
      parse_named("zone", in_.here());
    } else if (!window_.time && lengths_ == 0 && (in_.at("DESCRIPTOR (") || at_column(0))) {
      parse_named("timecol", in_.here());
    } else if (lengths_ < form_.lengths.size()) {
      parse_named(form_.lengths[lengths_++], in_.here());
    } else {
      refuse("this argument is one too many", in_.here());
    }
  }

  void parse_named(const std::string& name, const location& where) {
    if (std::find(given_.begin(), given_.end(), name) != given_.end()) {
      refuse("the " + name + " is given twice", where);
    }
    given_.push_back(name);
    if (name == "zone") {
      window_.zone = in_.expect(token_kind::string, "a time zone such as 'Europe/Berlin'");
    } else if (name == "timecol") {
      const bool described = in_.accept("DESCRIPTOR (");
      window_.time = parse_operand(in_);
      if (described) in_.expect(")");
    } else if (std::find(form_.lengths.begin(), form_.lengths.end(), name) == form_.lengths.end()) {
      refuse("there is no argument " + in_quotes(name), where);
    } else {
      auto& length = name == "offset" ? window_.offset
                                      : (name == "size" || name == "gap" ? size_ : window_.step);
      length = parse_length();
    }
  }

  expression parse_length() {
    expression length = parse_operand(in_);
    const bool rows = in_.accept_any({"ROWS", "ROW"});
    if ((size_ || window_.step) && rows != window_.counts_rows) {
      refuse("either all of a window's lengths are in ROWS, or none is", length.where);
    }
    window_.counts_rows = rows;
    return length;
  }

  token_cursor& in_;
  const window_syntax& form_;
  location where_;
  window_table& window_;
  std::optional<expression> size_;
  std::size_t lengths_ = 0;
  std::vector<std::string> given_;
};

// Single tables

/// Whether the parentheses that are next hold a query, and not a join that starts with one.
bool at_subquery(const token_cursor& in) {
  constexpr std::size_t most_redundant_parentheses = 16;
  std::size_t opened = 0;
  while (opened < most_redundant_parentheses && in.at("(", opened)) ++opened;
  if (opened == 0 || !at_query(in, opened)) return false;
  std::size_t depth = opened;
  for (std::size_t i = opened; depth > 1 && !in.at(token_kind::end, i); ++i) {
    if (in.at("(", i)) ++depth;
    if (in.at(")", i) && --depth == 1) {
      return in.at_any({")", "UNION", "ORDER BY", "LIMIT", "OFFSET", "FETCH"}, i + 1);
    }
  }
  return true;
}

identifier parse_stream_name(token_cursor& in) {
  identifier name = in.expect_dotted_name("a table");
  if (!in.at("(")) return name;
  throw user_error(
      "there is no table function " + in_quotes(name.text), name.where,
      suggest(name.text, {"TUMBLE", "HOP", "SESSION", "CUMULATE", "THROTTLE", "UNNEST"}));
}

open_table parse_bare_table(token_cursor& in) {
  open_table parsed = new_table(in.here());
  if (const window_syntax* form = window_at(in)) {
    const token_cursor::level nesting(in);
    window_parser(in, *form, parsed->form.emplace<window_table>()).run();
  } else if (in.accept_any({"UNNEST (", "LATERAL UNNEST ("})) {
    auto& unnest = parsed->form.emplace<unnest_table>();
    unnest.items = parse_expression(in);
    in.expect(")");
    unnest.with_ordinality = in.accept("WITH ORDINALITY");
  } else if (in.at(token_kind::string)) {
    const identifier path = in.take();
    parsed->form.emplace<stream_name>().name = in.table_for_path(path);
    parsed->alias = {stem_of_path(path.text), path.where};
  } else if (at_subquery(in)) {
    in.expect("(");
    parsed->form.emplace<subquery>().body = std::make_shared<const query>(parse_query(in));
    in.expect(")");
  } else if (in.accept_any({"TABLE (", "("})) {
    const token_cursor::level nesting(in);
    parsed = parse_joins(in);
    in.expect(")");
  } else {
    parsed->form.emplace<stream_name>().name = parse_stream_name(in);
  }
  return parsed;
}

void parse_alias(token_cursor& in, table& aliased) {
  if (auto alias = in.accept_alias()) {
    aliased.alias = std::move(alias);
    if (in.at("(")) aliased.column_aliases = parse_name_list(in);
  }
}

void parse_wait(token_cursor& in, table& waiting) {
  const bool length = in.at(token_kind::number, 1) || in.at(token_kind::string, 1) ||
                      (in.at("INTERVAL", 1) && !in.at("AS", 2));
  if (!length || waiting.wait || !in.accept("WINDOW")) return;
  in.accept("INTERVAL");
  const location where = in.here();
  waiting.wait = parse_interval(in);
  if (*waiting.wait < duration::zero()) throw user_error("a window cannot be negative", where);
}

open_table parse_table(token_cursor& in) {
  open_table parsed = parse_bare_table(in);
  if (in.accept("FOR SYSTEM_TIME AS OF"))
    parsed->as_of = std::make_shared<const expression>(parse_operand(in));
  parse_wait(in, *parsed);
  parse_alias(in, *parsed);
  if (in.at("MATCH_RECOGNIZE")) {
    table_ptr input = std::exchange(parsed, new_table(in.take().where));
    auto& match = parsed->form.emplace<match_table>();
    match.input = std::move(input);
    parse_match(in, match);
    parse_alias(in, *parsed);
  }
  parse_wait(in, *parsed);
  return parsed;
}

// Joins

std::optional<join_kind> accept_join_kind(token_cursor& in) {
  if (in.accept("CROSS")) return join_kind::cross;
  if (in.accept("INNER")) return join_kind::inner;
  if (in.accept_any({"LEFT SEMI", "SEMI"})) return join_kind::semi;
  if (in.accept_any({"LEFT ANTI", "ANTI"})) return join_kind::anti;
  if (in.accept_any({"LEFT OUTER", "LEFT"})) return join_kind::left;
  if (in.accept_any({"RIGHT OUTER", "RIGHT"})) return join_kind::right;
  if (in.accept_any({"FULL OUTER", "FULL"})) return join_kind::full;
  return std::nullopt;
}

/// Takes the words up to and including JOIN; null if they are not next.
open_table accept_join(token_cursor& in) {
  const location where = in.here();
  if (in.at("NATURAL")) {
    throw user_error("NATURAL JOIN is not supported", where, "name the keys with USING (...)");
  }
  bool asof = in.accept("ASOF");
  // It sees the tables before it, and so binds as tightly as JOIN does.
  const bool is_comma = in.at_any({", UNNEST (", ", LATERAL UNNEST ("}) && in.accept(",");
  const auto kind = is_comma ? join_kind::cross : accept_join_kind(in);
  asof = asof || (kind && in.accept("ASOF"));
  if (!kind && !asof && !in.at("JOIN")) return nullptr;
  if (!is_comma) in.expect("JOIN");
  open_table joined = new_table(where);
  auto& join = joined->form.emplace<join_table>();
  join.kind = kind.value_or(join_kind::inner);
  join.asof = asof;
  join.hints = parse_hints(in);
  return joined;
}

void parse_join_condition(token_cursor& in, join_table& join) {
  if (join.kind == join_kind::cross) return;
  if (std::holds_alternative<unnest_table>(join.right->form) && !in.at("ON")) return;
  if (in.accept("USING")) {
    join.using_columns = parse_name_list(in);
  } else {
    in.expect("ON");
    join.on = parse_expression(in);
  }
}

open_table parse_joins(token_cursor& in) {
  token_cursor::level nesting(in, 0);
  open_table left = parse_table(in);
  while (open_table joined = accept_join(in)) {
    nesting.wrap();
    auto& join = std::get<join_table>(joined->form);
    join.left = std::exchange(left, joined);
    join.right = parse_table(in);
    parse_join_condition(in, join);
  }
  return left;
}

hint parse_hint(token_cursor& in) {
  hint parsed{in.expect(token_kind::word, "a hint")};
  if (in.at("(") && !in.accept("( )")) parsed.arguments = parse_name_list(in);
  return parsed;
}

std::vector<expression> parse_row(token_cursor& in) {
  in.accept("ROW");
  in.expect("(");
  auto row = in.list_of(parse_expression);
  in.expect(")");
  return row;
}

}  // namespace

table_ptr parse_from(token_cursor& in) {
  token_cursor::level nesting(in, 0);
  open_table from = parse_joins(in);
  while (in.at(",")) {
    const open_table both = new_table(in.take().where);
    nesting.wrap();
    auto& join = both->form.emplace<join_table>();
    join.kind = join_kind::cross;
    join.left = std::exchange(from, both);
    join.right = parse_joins(in);
  }
  return from;
}

std::vector<hint> parse_hints(token_cursor& in) {
  std::vector<hint> hints;
  if (!in.accept("/*+")) return hints;
  while (!in.accept("*/")) {
    hints.push_back(parse_hint(in));
    in.accept(",");
  }
  return hints;
}

std::vector<identifier> parse_name_list(token_cursor& in) {
  in.expect("(");
  auto names = in.list_of([](token_cursor& at) { return at.expect_dotted_name("a name"); });
  in.expect(")");
  return names;
}

literal_rows parse_rows(token_cursor& in) { return {in.list_of(parse_row)}; }

}  // namespace cep::sql
