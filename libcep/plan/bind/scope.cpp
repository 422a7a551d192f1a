#include "libcep/plan/bind/scope.hpp"

#include <algorithm>
#include <set>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// From the worst to the best.
enum class match : std::uint8_t { none, loose, exact, qualified_loose, qualified_exact };

/// Whether the text is `prefix`, a dot, and something more.
bool starts_with_part(std::string_view text, std::string_view prefix) {
  return !prefix.empty() && text.size() > prefix.size() && text[prefix.size()] == '.' &&
         same_name(text.substr(0, prefix.size()), prefix);
}

/// Each way of naming a table: "reader.late" is also "late".
std::vector<std::string_view> names_of_table(std::string_view qualifier) {
  return {qualifier, qualifier.substr(qualifier.rfind('.') + 1)};
}

match match_of(const scope_column& candidate, std::string_view written, bool dotted) {
  if (dotted) {
    for (const std::string_view table : names_of_table(candidate.qualifier)) {
      if (!starts_with_part(written, table)) continue;
      const std::string_view rest = written.substr(table.size() + 1);
      if (rest == candidate.name) return match::qualified_exact;
      if (same_name(rest, candidate.name)) return match::qualified_loose;
    }
  }
  if (candidate.qualified_only || !same_name(written, candidate.name)) return match::none;
  return written == candidate.name ? match::exact : match::loose;
}

std::string full_name(const scope_column& column) {
  return column.qualifier.empty() ? column.name : column.qualifier + "." + column.name;
}

[[noreturn]] void refuse_ambiguous(const std::string& written, const scope_column& one,
                                   const scope_column& other, const location& where) {
  throw user_error(
      in_quotes(written) + " is the name of more than one column", where,
      full_name(one) == full_name(other)
          ? "give the tables or the columns different names with AS"
          : "write " + in_quotes(full_name(one)) + " or " + in_quotes(full_name(other)));
}

std::string hint_for_unknown(const scope& known, const std::string& written) {
  if (same_name(written, "rowtime")) {
    return "these rows have no event time; name a source's with --time COLUMN, with time = "
           "\"COLUMN\" in a topology, or with WATERMARK FOR in CREATE TABLE";
  }
  for (const std::string_view bound : {"window_start", "window_end", "window_time"}) {
    if (same_name(written, bound)) {
      return "it comes with FROM TUMBLE(...), HOP, SESSION and CUMULATE, and a subquery has to "
             "select it";
    }
  }
  const bool dotted = written.find('.') != std::string::npos;
  std::vector<std::string> names;
  for (const scope_column& each : known.columns) {
    if (!each.qualified_only) names.push_back(each.name);
    if (dotted && !each.qualifier.empty()) names.push_back(full_name(each));
  }
  return suggest(written, names);
}

std::optional<scope_column> field_within(const scope& known, const std::string& written,
                                         const location& where) {
  const std::size_t dot = written.rfind('.');
  if (dot == std::string::npos) return std::nullopt;
  const std::string holder = written.substr(0, dot);
  const scope_column* column = known.find({{holder, where}});
  auto found = column != nullptr ? std::optional(*column) : field_within(known, holder, where);
  // An unknown field of text is far more often a slip than a look into JSON.
  if (!found || is_plain(found->value.type())) return std::nullopt;
  const std::string name = written.substr(dot + 1);
  return scope_column{found->qualifier, name,
                      make_call(".", {found->value, make_constant(name)}, where)};
}

/// The columns are named by what follows the object's own name.
expression row_of_columns(const std::vector<scope_column>& fields, const location& where) {
  std::vector<expression> values;
  std::vector<expression> names;
  std::set<std::string> taken;
  for (const scope_column& each : fields) {
    const std::string name = each.name.substr(0, each.name.find('.'));
    if (!taken.insert(name).second) continue;
    std::vector<scope_column> inner;
    for (const scope_column& other : fields) {
      if (name != each.name && other.name.starts_with(name + "."))
        inner.push_back({"", other.name.substr(name.size() + 1), other.value});
    }
    values.push_back(inner.empty() ? each.value : row_of_columns(inner, where));
    names.push_back(make_constant(name));
  }
  values.insert(values.end(), names.begin(), names.end());
  return at_place(where, [&] { return make_call("named row", std::move(values), where); });
}

std::optional<scope_column> object_named(const scope& known, const std::string& written,
                                         const location& where) {
  std::vector<scope_column> fields;
  std::string name = written;
  for (const scope_column& each : known.columns) {
    const bool is_qualified = !starts_with_part(each.name, written);
    if (is_qualified &&
        (written.size() <= each.qualifier.size() || !starts_with_part(full_name(each), written)))
      continue;
    if (!fields.empty() && fields[0].qualifier != each.qualifier)
      refuse_ambiguous(written, {fields[0].qualifier, name}, {each.qualifier, name}, where);
    name = each.name.substr(0, written.size() - (is_qualified ? each.qualifier.size() + 1 : 0));
    fields.push_back({each.qualifier, each.name.substr(name.size() + 1), each.value});
  }
  if (fields.empty()) return std::nullopt;
  return scope_column{fields[0].qualifier, name, row_of_columns(fields, where)};
}

std::vector<scope_column> without(std::vector<scope_column> columns, const sql::expression& star) {
  for (const sql::expression& excluded : star.arguments) {
    const std::string written = sql::dotted(excluded.path);
    const auto is_named = [&](const scope_column& each) {
      return match_of(each, written, true) != match::none || starts_with_part(each.name, written);
    };
    if (std::ranges::none_of(columns, is_named)) scope{columns}.require(excluded.path);
    std::erase_if(columns, is_named);
    if (columns.empty()) throw user_error("EXCLUDE leaves no column", excluded.where);
  }
  return columns;
}

/// `bid.price`, as `price`.
std::optional<scope_column> by_last_name(const scope& known,
                                         const std::vector<sql::identifier>& path) {
  scope shortened;
  for (scope_column each : known.columns) {
    const std::size_t dot = each.name.rfind('.');
    if (dot == std::string::npos || !same_name(each.name.substr(dot + 1), path.back().text))
      continue;
    if (path.size() == 1) each.qualifier = each.name.substr(0, dot);
    each.name.erase(0, dot + 1);
    shortened.columns.push_back(std::move(each));
  }
  const scope_column* found = shortened.find(path);
  return found == nullptr ? std::nullopt : std::optional(*found);
}

}  // namespace

const scope_column* scope::find(const std::vector<sql::identifier>& path) const {
  const std::string written = sql::dotted(path);
  const bool dotted = written.find('.') != std::string::npos;
  const scope_column* best = nullptr;
  const scope_column* rival = nullptr;
  match best_match = match::none;
  for (const scope_column& candidate : columns) {
    // "a.b" in quotes is first of all one name.
    if (path.size() == 1 && dotted && candidate.name == written && !candidate.qualified_only &&
        std::ranges::count(columns, written, &scope_column::name) == 1) {
      return &candidate;
    }
    const match found = match_of(candidate, written, dotted);
    if (found > best_match) {
      best_match = found;
      best = &candidate;
      rival = nullptr;
    } else if (found == best_match && best != nullptr && candidate.value != best->value) {
      rival = &candidate;
    }
  }
  if (rival != nullptr) refuse_ambiguous(written, *best, *rival, path.front().where);
  return best;
}

const scope_column& scope::require(const std::vector<sql::identifier>& path) const {
  if (const scope_column* found = find(path)) return *found;
  const std::string written = sql::dotted(path);
  throw user_error("unknown column " + in_quotes(written), path.front().where,
                   hint_for_unknown(*this, written));
}

std::optional<scope_column> scope::look_up(const std::vector<sql::identifier>& path) const {
  if (const scope_column* column = find(path)) return *column;
  const std::string written = sql::dotted(path);
  if (auto field = field_within(*this, written, path.front().where)) return field;
  const auto object = object_named(*this, written, path.front().where);
  if (!object) return by_last_name(*this, path);
  // That one table has selected auction.id does not hide another's bid.auction.
  scope others = *this;
  std::erase_if(others.columns,
                [&](const scope_column& each) { return each.qualifier == object->qualifier; });
  const auto shortened = by_last_name(others, path);
  return shortened ? shortened : object;
}

scope_column scope::resolve(const std::vector<sql::identifier>& path) const {
  auto found = look_up(path);
  return found ? *std::move(found) : require(path);
}

std::vector<scope_column> scope::expand(const sql::expression& star) const {
  const std::string written = sql::dotted(star.path);
  std::vector<scope_column> found;
  const auto take_if = [&](const auto& wanted) {
    for (const scope_column& each : columns) {
      if (!each.hidden && wanted(each)) found.push_back(each);
    }
    return !found.empty();
  };
  const auto of_table = [&](const scope_column& each) {
    if (written.empty()) return !each.qualified_only;
    return std::ranges::any_of(names_of_table(each.qualifier),
                               [&](std::string_view table) { return same_name(table, written); });
  };
  const auto nested = [&](const scope_column& each) {
    return starts_with_part(each.name, written) || starts_with_part(full_name(each), written);
  };
  const scope_column* row = written.empty() ? nullptr : find(star.path);
  if (!take_if(of_table) && !take_if(nested) && row != nullptr &&
      family_of(row->value.type()) == type_family::row) {
    for (const type_member& each : members_of(row->value.type())) {
      found.push_back({"", each.name, make_call(".", {row->value, make_constant(each.name)})});
    }
  }
  if (!found.empty()) return without(std::move(found), star);
  if (written.empty()) throw user_error("* needs a FROM that has columns", star.where);
  std::vector<std::string> tables;
  for (const scope_column& each : columns) {
    if (tables.empty() || tables.back() != each.qualifier) tables.push_back(each.qualifier);
  }
  std::erase(tables, "");
  throw user_error("unknown table " + in_quotes(written), star.where, suggest(written, tables));
}

scope scope_of(const schema& columns, const std::string& qualifier) {
  scope names;
  names.columns.reserve(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    names.columns.push_back(
        {qualifier, columns[i].name,
         columns[i].untyped && !columns[i].time ? expression() : make_column(columns, i)});
  }
  return names;
}

}  // namespace cep
