#include "libcep/data/schema.hpp"

#include <array>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "libcep/data/schema.hpp"

namespace cep {

std::optional<std::size_t> find_column(const schema& columns, std::string_view name) {
  std::optional<std::size_t> loose;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].name == name) return i;
    if (!loose && same_name(columns[i].name, name)) loose = i;
  }
  return loose;
}

std::vector<std::string> column_names(const schema& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const auto& each : columns) names.push_back(each.name);
  return names;
}

schema plain_schema(schema columns) {
  for (field& each : columns) each.type = plain_type(each.type);
  return columns;
}

std::string quoted_name(std::string_view name) {
  return '"' + absl::StrReplaceAll({name.data(), name.size()}, {{"\"", "\"\""}}) + '"';
}

bool same_name(std::string_view left, std::string_view right) {
  return absl::EqualsIgnoreCase({left.data(), left.size()}, {right.data(), right.size()});
}

}  // namespace cep
