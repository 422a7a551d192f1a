#include "libcep/operators/source/declarations.hpp"

#include <algorithm>
#include <vector>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/inference.hpp"

namespace cep {
namespace {

/// Reads `price DOUBLE`, `"unit price" DOUBLE PRECISION` or `ts TIMESTAMP(3)`.
std::optional<field> parse_typed_name(std::string_view text, const read_options& options) {
  for (std::size_t space = text.find(' '); space != std::string_view::npos;
       space = text.find(' ', space + 1)) {
    const auto type =
        at_place(options.declared_at, [&] { return parse_data_type(trimmed(text.substr(space))); });
    if (!type || type == data_type::map) continue;
    return field{unquoted_name(trimmed(text.substr(0, space))), *type};
  }
  return std::nullopt;
}

/// The fields of a ROW are columns with dotted names, as those of a JSON object are.
void declare_column(const field& declared, read_options& options) {
  if (family_of(declared.type) == type_family::row) {
    for (const type_member& each : members_of(declared.type))
      declare_column({declared.name + "." + each.name, each.type}, options);
    return;
  }
  if (std::ranges::count(options.declared, declared.name, &field::name) > 0) {
    throw user_error(in_quotes(declared.name) + " is declared twice", options.declared_at);
  }
  options.declared.push_back(declared);
}

void declare_item(std::string_view text, read_options& options) {
  text = trimmed(text);
  if (auto computed = split_at_as(text)) return options.computed.push_back(*std::move(computed));
  if (const auto declared = parse_typed_name(text, options))
    return declare_column(*declared, options);
  const std::string_view bare = text.substr(0, text.find_first_of("(<"));
  throw user_error(
      fmt::format("{} is not a name and a type, such as \"price DOUBLE\"", in_quotes(text)),
      options.declared_at,
      suggest(bare.substr(bare.rfind(' ') + 1),
              {"BOOLEAN", "BIGINT", "DOUBLE", "VARCHAR", "TIMESTAMP", "INTERVAL", "DECIMAL"}));
}

/// A format whose columns are always the same needs no sample to find them.
void declare_fixed_columns(read_options& options) {
  const format_type* const format = named_format(options);
  if (options.declares_all || format == nullptr || format->reader->traits.fixed_columns.empty())
    return;
  schema all = format->reader->traits.fixed_columns;
  for (const field& each : options.declared) {
    const auto index = find_column(all, each.name);
    if (!index) refuse_unknown_column(each.name, all, options);
    all[*index].type = each.type;
  }
  options.declared = std::move(all);
  options.declares_all = true;
}

}  // namespace

std::string unquoted_name(std::string_view name) {
  if (name.size() < 2 || !name.starts_with('"') || !name.ends_with('"')) return std::string(name);
  return absl::StrReplaceAll({name.data() + 1, name.size() - 2}, {{"\"\"", "\""}});
}

std::optional<std::pair<std::string, std::string>> split_at_as(std::string_view text) {
  static const RE2 form(R"re((?s)\s*("(?:[^"]|"")*"|[^\s"]+)\s+(?i:AS)\s+(.*?)\s*)re");
  std::string name;
  std::string rest;
  if (!RE2::FullMatch({text.data(), text.size()}, form, &name, &rest)) return std::nullopt;
  // A column may be called "known as" or "sold as new".
  static const RE2 words_and_type(R"((?:\w+ )*(\w+))");
  std::string last;
  if (RE2::FullMatch(rest, words_and_type, &last) && parse_data_type(last) &&
      !name.starts_with('"'))
    return std::nullopt;
  return std::pair(unquoted_name(name), rest);
}

void read_declarations(const settings& values, read_options& options) {
  if (values.has("columns") && values.has("types")) {
    throw user_error("'columns' declares every type, so 'types' has nothing to add",
                     values.where("types"));
  }
  const std::string_view name = values.has("columns") ? "columns" : "types";
  if (values.has(name)) {
    const location& where = options.declared_at = values.where(name);
    const auto& items = values.get<std::vector<std::string>>(name);
    if (items.empty() && name == "columns") throw user_error("'columns' is empty", where);
    if (items.size() > options.limits.max_columns) {
      throw user_error(fmt::format("more than {} columns are declared", options.limits.max_columns),
                       where, "raise engine.max_columns");
    }
    for (const std::string& item : items) declare_item(item, options);
  }
  options.declares_all = name == "columns" && !options.declared.empty();
  declare_fixed_columns(options);
}

}  // namespace cep
