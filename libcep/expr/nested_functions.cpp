// Functions that make an ARRAY, a MAP or a ROW, and that take one apart. Positions count from 1.
// Text that is given for an array is read as JSON.
#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "libcep/data/nested.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/expression_node.hpp"
#include "libcep/expr/raw_function.hpp"
#include "libcep/expr/text_building.hpp"
#include "libcep/expr/type_rules.hpp"

namespace cep {
namespace {

using argument_list = std::vector<expression>;
using item_list = std::vector<std::string_view>;

bool is_of(const expression& given, type_family family) {
  return family_of(given.type()) == family;
}

/// Each as append_item wrote it.
item_list split_items(data_type nested, std::string_view raw) {
  item_list items;
  for (item_reader each(nested, raw); !each.at_end();) items.push_back(each.skip());
  return items;
}

expression make_nested(const char* name, const argument_list& given, data_type type,
                       const location& where) {
  const auto build = [type](const raw_arguments& in, raw_result& out) {
    for (std::size_t i = 0; i < in.all.size(); ++i)
      append_item(out.bytes, item_type(type, i), in.all[i]);
  };
  return make_raw_call(name, given, type, build, where, 0);
}

expression make_array(argument_list items, const location& where) {
  unify(items, "ARRAY", where);
  return make_nested("array", items,
                     array_type(items.empty() ? data_type::bigint : items[0].type()), where);
}

/// The values, and then a name for each.
expression make_row(argument_list given, const location& where) {
  const std::size_t count = given.size() / 2;
  std::vector<type_member> fields;
  for (std::size_t i = 0; i < count; ++i) {
    const auto* name = std::get_if<std::string>(given[count + i].as_constant());
    if (name == nullptr || given.size() % 2 != 0)
      throw user_error("each field of a ROW needs a name", where);
    fields.push_back({*name, given[i].type()});
  }
  given.resize(count);
  return make_nested("row", given, row_type(std::move(fields)), where);
}

/// MAP[key, value, ...], or map(keys, values).
expression make_map(argument_list given, const location& where) {
  if (given.size() % 2 != 0) throw user_error("a MAP takes keys and values by turns", where);
  if (given.size() != 2 || !is_of(given[0], type_family::array)) {
    std::array<argument_list, 2> sides;
    for (std::size_t i = 0; i < given.size(); ++i) sides[i % 2].push_back(given[i]);
    given = {make_array(sides[0], where), make_array(sides[1], where)};
  }
  if (!is_of(given[1], type_family::array))
    throw user_error("an ARRAY of keys needs one of values", where);
  const auto zip = [keys = given[0].type(), values = given[1].type()](const raw_arguments& in,
                                                                      raw_result& out) {
    const item_list names = split_items(keys, in[0]);
    const item_list items = split_items(values, in[1]);
    if (names.size() != items.size()) out.fault = "not as many keys as values";
    if (std::set(names.begin(), names.end()).size() < names.size()) out.fault = "a repeated key";
    for (std::size_t i = 0; out.fault == nullptr && i < names.size(); ++i) {
      if (!item_reader(keys, names[i]).next()) out.fault = "a key that is NULL";
      out.bytes.append(names[i]).append(items[i]);
    }
  };
  return make_raw_call("map", given,
                       map_type(item_type(given[0].type(), 0), item_type(given[1].type(), 0)), zip,
                       where);
}

/// The place, counted from 0, for a position that counts from the end if it is negative.
std::int64_t place_in_array(std::int64_t position, data_type type, std::string_view raw) {
  return position >= 0 ? position - 1
                       : position + static_cast<std::int64_t>(count_items(type, raw));
}

void set_item_at(raw_result& out, data_type type, std::string_view raw, std::int64_t place) {
  item_reader items(type, raw);
  for (; place > 0 && !items.at_end(); --place) items.skip();
  out.set(place < 0 || items.at_end() ? raw_value() : items.next());
}

expression field_of_row(const argument_list& given, const location& where) {
  const data_type type = given[0].type();
  const auto* name = std::get_if<std::string>(given[1].as_constant());
  if (name == nullptr) throw user_error("a field of a ROW is chosen by its name", where);
  schema fields;
  for (const type_member& each : members_of(type)) fields.push_back({each.name, each.type});
  const auto index = find_column(fields, *name);
  if (!index) {
    throw user_error(in_quotes(to_string(given[0])) + " has no field " + in_quotes(*name), where,
                     suggest(*name, column_names(fields)));
  }
  if (given[0].is_call("row")) return given[0].arguments()[*index];
  const auto pick = [type, place = static_cast<std::int64_t>(*index)](const raw_arguments& in,
                                                                      raw_result& out) {
    set_item_at(out, type, in[0], place);
  };
  return make_raw_call(".", {given[0], make_constant(fields[*index].name)}, fields[*index].type,
                       pick, where);
}

std::optional<expression> subscript(argument_list given, const location& where) {
  if (given.size() != 2 || !is_nested(given[0].type())) return std::nullopt;
  if (is_of(given[0], type_family::row)) return field_of_row(given, where);
  const data_type type = given[0].type();
  if (is_of(given[0], type_family::array)) {
    given[1] = coerce(given[1], data_type::bigint, "a position in an ARRAY", where);
    const auto pick = [type](const raw_arguments& in, raw_result& out) {
      set_item_at(out, type, in[0], place_in_array(from_raw<std::int64_t>(in[1]), type, in[0]));
    };
    return make_raw_call("[]", given, item_type(type, 0), pick, where);
  }
  given[1] = coerce(given[1], item_type(type, 0), "a key of this MAP", where);
  const auto find = [type](const raw_arguments& in, raw_result& out) {
    for (item_reader items(type, in[0]); !items.at_end(); items.skip()) {
      if (items.next() == in[1] && !items.at_end()) return out.set(items.next());
    }
    out.is_null = true;
  };
  return make_raw_call("[]", given, item_type(type, 1), find, where);
}

using array_call =
    std::function<expression(const char* name, argument_list given, const location& where)>;

/// A function of an ARRAY and so many more arguments.
void add_array_function(function_catalog& catalog, std::initializer_list<const char*> names,
                        std::size_t more, const std::string& usage, const array_call& make) {
  for (const char* name : names) {
    catalog.add_generic(
        name, usage, [=](argument_list given, const location& where) -> std::optional<expression> {
          if (given.size() != 1 + more) return std::nullopt;
          if (given[0].type() == data_type::varchar || given[0].type() == variant_type) {
            given[0] = make_cast(given[0], array_type(variant_type), where);
          }
          if (!is_of(given[0], type_family::array)) return std::nullopt;
          return make(name, std::move(given), where);
        });
  }
}

/// One that gives some of an ARRAY's items, in some order.
array_call rearranging(void (*change)(item_list&)) {
  return [change](const char* name, const argument_list& given, const location& where) {
    const auto compute = [change, type = given[0].type()](const raw_arguments& in,
                                                          raw_result& out) {
      item_list items = split_items(type, in[0]);
      change(items);
      for (const std::string_view each : items) out.bytes += each;
    };
    return make_raw_call(name, given, given[0].type(), compute, where);
  };
}

expression position_in_array(const char* name, argument_list given, const location& where) {
  const data_type held = item_type(given[0].type(), 0);
  const data_type shared = common_type(std::array{make_null(held), given[1]}).value_or(held);
  given[1] = coerce(given[1], shared, name, where);
  given[0] = make_cast(given[0], array_type(shared), where);
  const auto find = [type = given[0].type()](const raw_arguments& in, raw_result& out) {
    item_reader items(type, in[0]);
    for (std::int64_t position = 1; !items.at_end(); ++position) {
      if (items.next() == in[1]) return append_raw(out.bytes, position);
    }
    append_raw(out.bytes, std::int64_t{0});
  };
  return make_raw_call(name, given, data_type::bigint, find, where);
}

expression slice_of_array(const char* name, argument_list given, const location& where) {
  for (const std::size_t i : {1U, 2U}) given[i] = coerce(given[i], data_type::bigint, name, where);
  const auto slice = [type = given[0].type()](const raw_arguments& in, raw_result& out) {
    const std::int64_t first = place_in_array(from_raw<std::int64_t>(in[1]), type, in[0]);
    const std::int64_t last = place_in_array(from_raw<std::int64_t>(in[2]), type, in[0]);
    item_reader items(type, in[0]);
    for (std::int64_t place = 0; place <= last && !items.at_end(); ++place) {
      const std::string_view item = items.skip();
      if (place >= first) out.bytes += item;
    }
  };
  return make_raw_call(name, given, given[0].type(), slice, where);
}

expression concatenated_arrays(const char* name, argument_list given, const location& where) {
  unify(given, name, where);
  const auto join = [type = given[0].type()](const raw_arguments& in, raw_result& out) {
    out.bytes.append(in[0]).append(in[1]);
    if (out.bytes.size() > max_nested_items && count_items(type, out.bytes) > max_nested_items)
      out.fault = too_many_items;
  };
  return make_raw_call(name, given, given[0].type(), join, where);
}

expression array_as_text(const char* name, argument_list given, const location& where) {
  given[1] = coerce(given[1], data_type::varchar, name, where);
  const auto join = [type = given[0].type()](const raw_arguments& in, raw_result& out) {
    std::string_view separator;
    std::size_t added = 0;
    for (item_reader items(type, in[0]); !items.at_end() && out.fault == nullptr;) {
      const raw_value item = items.next();
      if (!item) continue;
      if ((added += separator.size()) > in[0].size() + max_text_growth)
        out.fault = text_too_long.reason;
      out.bytes += std::exchange(separator, in[1]);
      append_text_of(out.bytes, item_type(type, 0), *item);
    }
  };
  return make_raw_call(name, given, data_type::varchar, join, where);
}

expression extreme_of_array(const char* name, const argument_list& given, const location& where) {
  const auto choose = [type = given[0].type(), is_max = std::string_view(name).ends_with("max")](
                          const raw_arguments& in, raw_result& out) {
    item_list items = split_items(type, in[0]);
    std::erase_if(items, [](std::string_view each) { return each.size() == 1; });
    set_item_at(out, type,
                items.empty() ? ""
                : is_max      ? std::ranges::max(items)
                              : std::ranges::min(items),
                0);
  };
  return make_raw_call(name, given, item_type(given[0].type(), 0), choose, where);
}

expression size_of_nested(const char* name, const argument_list& given, const location& where) {
  const auto count = [type = given[0].type()](const raw_arguments& in, raw_result& out) {
    append_raw(out.bytes,
               static_cast<std::int64_t>(count_items(type, in[0]) / members_of(type).size()));
  };
  return make_raw_call(name, given, data_type::bigint, count, where);
}

void add_array_functions(function_catalog& catalog) {
  add_array_function(catalog, {"cardinality", "array_length"}, 0, "(ARRAY)", size_of_nested);
  add_array_function(catalog, {"array_position"}, 1, "(ARRAY, item)", position_in_array);
  add_array_function(catalog, {"array_contains", "list_contains"}, 1, "(ARRAY, item)",
                     [](const char*, const argument_list& given, const location& where) {
                       return make_call(">",
                                        {position_in_array("array_position", given, where),
                                         make_constant(std::int64_t{0})},
                                        where);
                     });
  add_array_function(catalog, {"array_slice"}, 2, "(ARRAY, BIGINT, BIGINT)", slice_of_array);
  add_array_function(catalog, {"array_concat"}, 1, "(ARRAY, ARRAY)", concatenated_arrays);
  add_array_function(catalog, {"array_join", "array_to_string"}, 1, "(ARRAY, VARCHAR)",
                     array_as_text);
  add_array_function(catalog, {"array_min", "array_max"}, 0, "(ARRAY)", extreme_of_array);
  add_array_function(catalog, {"array_sort", "list_sort"}, 0, "(ARRAY)",
                     rearranging([](item_list& items) { std::ranges::sort(items); }));
  add_array_function(
      catalog, {"array_distinct", "list_distinct"}, 0, "(ARRAY)", rearranging([](item_list& items) {
        std::set<std::string_view> seen;
        std::erase_if(items, [&](std::string_view each) { return !seen.insert(each).second; });
      }));
  catalog.add_generic(
      "||", "", [](const argument_list& given, const location& where) -> std::optional<expression> {
        if (given.size() != 2 || !is_of(given[0], type_family::array) ||
            !is_of(given[1], type_family::array))
          return std::nullopt;
        return concatenated_arrays("||", given, where);
      });
  catalog.add_generic(
      "char_length", "",
      [](const argument_list& given, const location& where) -> std::optional<expression> {
        if (given.size() != 1 || !is_of(given[0], type_family::array)) return std::nullopt;
        return size_of_nested("length", given, where);
      });
}

enum class map_part : std::uint8_t { size, keys, values, entries };

void add_map_function(function_catalog& catalog, const char* name, map_part part) {
  catalog.add_generic(
      name, "(MAP<K, V>)",
      [=](const argument_list& given, const location& where) -> std::optional<expression> {
        if (given.size() != 1 || !is_of(given[0], type_family::map)) return std::nullopt;
        if (part == map_part::size) return size_of_nested(name, given, where);
        const data_type type = given[0].type();
        const data_type entry =
            row_type({{"key", item_type(type, 0)}, {"value", item_type(type, 1)}});
        const data_type item =
            part == map_part::entries ? entry : item_type(type, part == map_part::keys ? 0 : 1);
        const auto list = [=](const raw_arguments& in, raw_result& out) {
          for (item_reader items(type, in[0]); !items.at_end();) {
            const std::string_view key = items.skip();
            const std::string_view held = items.skip();
            if (part == map_part::entries) {
              append_item(out.bytes, item, std::string_view(key.begin(), held.end()));
            } else {
              out.bytes += part == map_part::keys ? key : held;
            }
          }
        };
        return make_raw_call(name, given, array_type(item), list, where);
      });
}

/// An empty separator parts the characters.
void split_text(const raw_arguments& in, raw_result& out) {
  std::string_view rest = in[0];
  for (std::size_t count = 1; count <= max_nested_items; ++count) {
    const std::size_t end = !in[1].empty() ? rest.find(in[1])
                            : rest.empty() ? 0
                                           : leading_character_bytes(rest);
    append_item(out.bytes, data_type::varchar, rest.substr(0, end));
    if (end >= rest.size()) return;
    rest.remove_prefix(end + in[1].size());
  }
  out.fault = too_many_items;
}

/// The arguments are a key, whether it descends and whether its NULLs come first, for each key.
expression make_order_key(const argument_list& given, const location& where) {
  std::vector<data_type> types;
  for (const expression& each : given) types.push_back(each.type());
  if (std::ranges::count(types, data_type::map) > 0)
    throw user_error("rows cannot be ordered by a MAP", where);
  const auto encode = [types, key = std::string()](const raw_arguments& in,
                                                   raw_result& out) mutable {
    key.clear();
    for (std::size_t i = 0; i + 2 < types.size(); i += 3) {
      key += in.all[i] ? '1' : in[i + 2][0] != 0 ? '0' : '2';
      const std::size_t start = key.size();
      append_item(key, types[i], in.all[i]);
      for (std::size_t at = start; in[i + 1][0] != 0 && at < key.size(); ++at)
        key[at] = static_cast<char>(~key[at]);
    }
    append_item(out.bytes, data_type::varchar, key);
  };
  return make_raw_call("order_key", given, order_key_type(), encode, where, 0);
}

}  // namespace

void add_nested_functions(function_catalog& catalog) {
  catalog.add_rewrite("array", 0, max_nested_items, make_array);
  catalog.add_alias("list_value", "array");
  catalog.add_rewrite("map", 0, max_nested_items, make_map);
  catalog.add_rewrite("named row", 2, SIZE_MAX, make_row);
  catalog.add_rewrite("order by", 3, SIZE_MAX, make_order_key);
  catalog.add_generic("[]", "(ARRAY, BIGINT) or (MAP<K, V>, K)", subscript);
  catalog.add_rewrite(".", 2, 2, [](const argument_list& given, const location& where) {
    const data_type type = given[0].type();
    if (plain_type(type) == data_type::varchar && !is_of(given[0], type_family::array))
      return make_call("[]", given, where);
    throw user_error(
        in_quotes(to_string(given[0])) + " is " + with_article(type) + ", which has no fields",
        where);
  });
  add_array_functions(catalog);
  add_map_function(catalog, "cardinality", map_part::size);
  add_map_function(catalog, "map_keys", map_part::keys);
  add_map_function(catalog, "map_values", map_part::values);
  add_map_function(catalog, "map_entries", map_part::entries);
  catalog.add("string_split", make_raw_function({{data_type::varchar}, {data_type::varchar}},
                                                array_type(data_type::varchar), split_text));
  catalog.add_alias("split", "string_split");
}

}  // namespace cep
