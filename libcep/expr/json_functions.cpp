// Functions that look into JSON text, and that build it. What is not there, or not JSON, is NULL.
#include <algorithm>
#include <array>
#include <variant>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "libcep/data/json_scanner.hpp"
#include "libcep/data/nested.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/expression_node.hpp"
#include "libcep/expr/raw_function.hpp"
#include "libcep/expr/scalar_function.hpp"

namespace cep {
namespace {

// Each function on JSON here takes valid JSON, or empty text for none, and gives the same.

/// Of a repeated key, the last counts. With `any_case`, another letter case serves failing this
/// one.
std::string_view json_member(std::string_view json, std::string_view key, bool any_case = false) {
  if (!json.starts_with('{')) return {};
  std::string scratch;
  std::string_view exact;
  std::string_view loose;
  for (json_parts members(json); members.next();) {
    const std::string_view name = json_string_text(members.key(), scratch);
    if (name == key) exact = members.value();
    if (any_case && same_name(name, key)) loose = members.value();
  }
  return exact.empty() ? loose : exact;
}

std::int64_t json_length(std::string_view array) {
  std::int64_t count = 0;
  for (json_parts items(array); items.next();) ++count;
  return count;
}

/// From 0, or from -1 at the end.
std::string_view json_item(std::string_view json, std::int64_t place) {
  if (!json.starts_with('[')) return {};
  if (place < 0) place += json_length(json);
  for (json_parts items(json); place >= 0 && items.next(); --place) {
    if (place == 0) return items.value();
  }
  return {};
}

class json_path {
 public:
  /// Text that is neither a path nor a pointer of RFC 6901 is one key.
  static json_path parse(std::string_view written) {
    json_path path;
    std::string_view rest = written;
    if (rest.starts_with("lax $") || rest.starts_with("strict $"))
      rest.remove_prefix(rest.find('$'));
    if (rest.starts_with('/')) {
      for (const absl::string_view part :
           absl::StrSplit(absl::string_view(rest.data() + 1, rest.size() - 1), '/')) {
        path.steps_.emplace_back(absl::StrReplaceAll(part, {{"~1", "/"}, {"~0", "~"}}));
      }
      path.is_pointer_ = true;
      return path;
    }
    if (!rest.starts_with('$')) {
      path.steps_.emplace_back(std::string(written));
      return path;
    }
    for (rest.remove_prefix(1); !rest.empty();) {
      if (path.take_step(rest)) continue;
      throw user_error(in_quotes(written) + " is not a JSON path", {},
                       "write it as '$.items[0].name'; for every item of an array, use UNNEST");
    }
    return path;
  }

  std::string_view find(std::string_view text) const {
    std::string_view json = valid_json(text);
    for (const auto& step : steps_) {
      const auto* key = std::get_if<std::string>(&step);
      if (key == nullptr) {
        json = json_item(json, std::get<std::int64_t>(step));
      } else if (is_pointer_ && json.starts_with('[')) {
        json = json_item(json, parse_bigint(*key).value_or(INT64_MAX));
      } else {
        json = json_member(json, *key);
      }
    }
    return json;
  }

 private:
  bool take_step(std::string_view& rest) {
    const bool is_bracketed = rest[0] == '[';
    if (!is_bracketed && rest[0] != '.') return false;
    rest.remove_prefix(1);
    const bool is_quoted = rest.starts_with('"') || rest.starts_with('\'');
    const std::size_t end =
        is_quoted ? rest.find(rest[0], 1)
                  : std::min(rest.find_first_of(is_bracketed ? "]" : ".["), rest.size());
    if (end == std::string_view::npos) return false;
    const std::string_view name = is_quoted ? rest.substr(1, end - 1) : rest.substr(0, end);
    rest.remove_prefix(end + (is_quoted ? 1 : 0));
    if (is_bracketed && !rest.starts_with(']')) return false;
    rest.remove_prefix(is_bracketed ? 1 : 0);
    if (is_quoted || !is_bracketed) {
      steps_.emplace_back(std::string(name));
      return is_quoted || (!name.empty() && name != "*");
    }
    const auto place = parse_bigint(name.substr(name.starts_with("#-") ? 1 : 0));
    steps_.emplace_back(place.value_or(0));
    return place.has_value();
  }

  std::vector<std::variant<std::string, std::int64_t>> steps_;
  bool is_pointer_ = false;
};

enum class json_form : std::uint8_t { scalar, text, json };

std::optional<std::string_view> shown_as(json_form form, std::string_view json, std::string& out) {
  if (json.empty() || (json == "null" && form != json_form::json)) return std::nullopt;
  if (form == json_form::scalar && (json[0] == '[' || json[0] == '{')) return std::nullopt;
  return form == json_form::json && json[0] == '"' ? json : json_value_text(json, out);
}

/// Text that another JSON function has made is JSON already.
expression as_json(const expression& given, const location& where) {
  if (is_json_text(given)) return given;
  if (given.type() == data_type::map) return make_cast(given, data_type::varchar, where);
  const auto write = [type = given.type()](const raw_arguments& in, raw_result& out) {
    append_json_of(out.bytes, type, in[0]);
  };
  return make_raw_call("to_json", {given}, data_type::varchar, write, where);
}

/// Lets the function take a nested value or a VARIANT for its JSON.
void accept_values_as_json(function_catalog& catalog, const char* name) {
  catalog.add_generic(
      name, "",
      [name](std::vector<expression> given, const location& where) -> std::optional<expression> {
        if (given.empty() || is_plain(given[0].type())) return std::nullopt;
        given[0] = as_json(given[0], where);
        return make_call(name, std::move(given), where);
      });
}

void add_json_lookup(function_catalog& catalog, const char* name, json_form form) {
  accept_values_as_json(catalog, name);
  catalog.add(name, make_function([form, out = std::string()](std::string_view text,
                                                              const json_path& path) mutable {
                return shown_as(form, path.find(text), out);
              }));
  catalog.add(name, make_function([form, out = std::string()](std::string_view text,
                                                              std::int64_t place) mutable {
                return shown_as(form, json_item(valid_json(text), place), out);
              }));
}

/// xs[1] and xs['key'], of JSON text or a VARIANT.
std::optional<expression> json_subscript(std::vector<expression> given, const location& where) {
  if (given.size() != 2 ||
      (given[0].type() != data_type::varchar && given[0].type() != variant_type))
    return std::nullopt;
  const bool is_text = given[0].type() == data_type::varchar;
  const bool by_key = given[1].type() == data_type::varchar;
  if (!by_key) given[1] = coerce(given[1], data_type::bigint, "a position in an array", where);
  const auto pick = [=, held = std::string()](const raw_arguments& in, raw_result& out) mutable {
    held.clear();
    if (!is_text) append_json_of(held, variant_type, in[0]);
    const std::string_view json = valid_json(is_text ? in[0] : held);
    const std::int64_t position = by_key ? 0 : from_raw<std::int64_t>(in[1]);
    const std::string_view found = by_key ? json_member(json, in[1], true)
                                   : position == 0
                                       ? std::string_view()
                                       : json_item(json, position - (position > 0 ? 1 : 0));
    out.is_null = found.empty() || found == "null";
    if (!out.is_null) out.fault = read_raw_from_json(out.bytes, variant_type, found);
  };
  return make_raw_call(by_key && given[1].as_constant() != nullptr ? "." : "[]", given,
                       variant_type, pick, where);
}

expression build_json(bool is_object, std::vector<expression> given, const location& where) {
  if (is_object && given.size() % 2 != 0)
    throw user_error("json_object takes keys and values by turns", where);
  for (std::size_t i = 0; i < given.size(); ++i) {
    given[i] = is_object && i % 2 == 0 ? make_cast(given[i], data_type::varchar, where)
                                       : as_json(given[i], where);
  }
  const auto build = [is_object](const raw_arguments& in, raw_result& out) {
    out.bytes += is_object ? '{' : '[';
    for (std::size_t i = 0; i < in.all.size(); ++i) {
      if (i > 0) out.bytes += is_object && i % 2 == 1 ? ':' : ',';
      if (!is_object || i % 2 == 1) {
        out.bytes += in.all[i].value_or("null");
      } else if (in.all[i]) {
        append_json_string(out.bytes, in[i]);
      } else {
        out.fault = "a key that is NULL";
      }
    }
    out.bytes += is_object ? '}' : ']';
  };
  return make_raw_call(is_object ? "json_object" : "json_array", std::move(given),
                       data_type::varchar, build, where, 0);
}

void list_json_keys(const raw_arguments& in, raw_result& out) {
  const std::string_view json = valid_json(in[0]);
  out.is_null = !json.starts_with('{');
  if (out.is_null) return;
  std::string scratch;
  std::size_t count = 0;
  for (json_parts members(json); out.fault == nullptr && members.next();) {
    if (++count > max_nested_items) out.fault = too_many_items;
    append_item(out.bytes, data_type::varchar, json_string_text(members.key(), scratch));
  }
}

}  // namespace

void add_json_functions(function_catalog& catalog) {
  add_json_lookup(catalog, "json_value", json_form::scalar);
  for (const char* name : {"->>", "json_extract_string"})
    add_json_lookup(catalog, name, json_form::text);
  for (const char* name : {"->", "json_query", "json_extract"})
    add_json_lookup(catalog, name, json_form::json);
  for (const char* name : {"json_exists", "json_valid", "json_array_length", "json_keys"})
    accept_values_as_json(catalog, name);
  catalog.add("json_exists", make_function([](std::string_view text, const json_path& path) {
                return !path.find(text).empty();
              }));
  catalog.add("json_valid",
              make_function([](std::string_view text) { return !valid_json(text).empty(); }));
  catalog.add("json_array_length", make_function([](std::string_view text) {
                const std::string_view json = valid_json(text);
                return json.starts_with('[') ? std::optional(json_length(json)) : std::nullopt;
              }));
  catalog.add("json_keys", make_raw_function({{data_type::varchar}}, array_type(data_type::varchar),
                                             list_json_keys));
  catalog.add_generic("[]", "", json_subscript);
  catalog.add_rewrite("to_json", 1, 1,
                      [](const std::vector<expression>& given, const location& where) {
                        return as_json(given[0], where);
                      });
  catalog.add_alias("json_string", "to_json");
  catalog.add_rewrite("json_object", 0, SIZE_MAX, std::bind_front(build_json, true));
  catalog.add_rewrite("json_array", 0, SIZE_MAX, std::bind_front(build_json, false));
}

}  // namespace cep
