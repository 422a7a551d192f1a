#include "libcep/formats/schemas/record_schema.hpp"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// Each level may multiply them.
constexpr std::size_t max_names_of_path = 16;

void add_paths(const std::vector<record_field>& fields, const field_path& parent,
               std::vector<field_path>& paths) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    field_path path{&fields[i], {}, parent.route};
    path.route.push_back(i);
    for (const std::string& above : parent.names) {
      const std::string start = above.empty() ? "" : above + ".";
      path.names.push_back(start + fields[i].name);
      for (const std::string& alias : fields[i].aliases) path.names.push_back(start + alias);
    }
    path.names.resize(std::min(path.names.size(), max_names_of_path));
    paths.push_back(path);
    add_paths(fields[i].parts, path, paths);
  }
}

}  // namespace

data_type row_type_of(const std::vector<record_field>& fields) {
  std::vector<type_member> members;
  members.reserve(fields.size());
  for (const record_field& each : fields) members.push_back({each.name, each.type});
  return row_type(std::move(members));
}

std::vector<field_path> paths_of(const std::vector<record_field>& fields) {
  std::vector<field_path> paths;
  add_paths(fields, {.names = {""}}, paths);
  return paths;
}

std::vector<const field_path*> match_paths(const std::vector<field_path>& paths,
                                           const std::vector<std::vector<std::string>>& columns) {
  using names = std::vector<std::string>;
  std::vector<const field_path*> matched(columns.size());
  std::vector<bool> is_taken(paths.size());
  const auto match_by = [&](const auto& agree) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      for (std::size_t path = 0; matched[i] == nullptr && path < paths.size(); ++path) {
        if (is_taken[path] || !agree(columns[i], paths[path].names)) continue;
        matched[i] = &paths[path];
        is_taken[path] = true;
      }
    }
  };
  match_by([](const names& left, const names& right) { return left[0] == right[0]; });
  match_by([](const names& left, const names& right) { return same_name(left[0], right[0]); });
  match_by([](const names& left, const names& right) {
    return std::ranges::find_first_of(left, right) != left.end();
  });
  return matched;
}

field_binding& field_binding::at(std::span<const std::size_t> route,
                                 const std::vector<record_field>& fields) {
  if (route.empty()) return *this;
  parts.resize(fields.size());
  return parts[route[0]].at(route.subspan(1), fields[route[0]].parts);
}

bool field_binding::has_values(std::span<const field_value> values) const {
  return slot ? !values[*slot].is_null : std::ranges::any_of(parts, [&](const field_binding& each) {
    return each.has_values(values);
  });
}

void append_base64(std::string& out, std::string_view bytes) {
  out += absl::Base64Escape({bytes.data(), bytes.size()});
}

std::string bytes_of_base64(std::string_view text) {
  std::string bytes;
  if (absl::Base64Unescape({text.data(), text.size()}, &bytes)) return bytes;
  throw value_fault(in_quotes(text) + " is not base64, as bytes have to be");
}

void append_converted(std::string& out, data_type from, data_type to, std::string_view raw) {
  std::string json;
  const bool goes_by_json = from != to && is_nested(from) && is_nested(to);
  if (goes_by_json) append_json_of(json, from, raw);
  if ((goes_by_json ? read_raw_from_json(out, to, json) : convert_raw(out, from, to, raw)) ==
      nullptr) {
    return;
  }
  std::string text;
  append_text_of(text, from, raw);
  throw value_fault(fmt::format("{} is not a {}", in_quotes(text), to_string(to)));
}

void require_identifier(std::string_view name) {
  const auto is_allowed = [](char each) {
    return each == '_' || absl::ascii_isalnum(static_cast<unsigned char>(each));
  };
  if (!name.empty() && std::ranges::all_of(name, is_allowed) &&
      !absl::ascii_isdigit(static_cast<unsigned char>(name[0]))) {
    return;
  }
  throw user_error("a schema cannot have a field called " + in_quotes(name), {},
                   "with AS, give the column a name of letters, digits and underscores");
}

}  // namespace cep
