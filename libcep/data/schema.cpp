#include "libcep/data/schema.hpp"

#include <array>
#include <utility>

#include <absl/strings/match.h>

#include "libcep/data/schema.hpp"

namespace cep {
namespace {

/// The first name of each type is the one that is shown.
constexpr auto type_names = std::to_array<std::pair<std::string_view, data_type>>({
    {"BOOLEAN", data_type::boolean},
    {"BOOL", data_type::boolean},
    {"BIGINT", data_type::bigint},
    {"INT", data_type::bigint},
    {"INTEGER", data_type::bigint},
    {"SMALLINT", data_type::bigint},
    {"TINYINT", data_type::bigint},
    {"LONG", data_type::bigint},
    {"DOUBLE", data_type::real},
    {"DOUBLE PRECISION", data_type::real},
    {"FLOAT", data_type::real},
    {"REAL", data_type::real},
    {"VARCHAR", data_type::varchar},
    {"CHAR", data_type::varchar},
    {"STRING", data_type::varchar},
    {"TEXT", data_type::varchar},
    {"TIMESTAMP", data_type::timestamp},
    {"TIMESTAMP_LTZ", data_type::timestamp},
    {"DATETIME", data_type::timestamp},
    {"INTERVAL", data_type::interval},
    {"MAP", data_type::map},
});

}  // namespace

std::string_view to_string(data_type type) {
  for (const auto& [name, named] : type_names) {
    if (named == type) return name;
  }
  return {};
}

std::optional<data_type> parse_data_type(std::string_view name) {
  for (const auto& [known, type] : type_names) {
    if (same_name(known, name)) return type;
  }
  return std::nullopt;
}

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

bool same_name(std::string_view left, std::string_view right) {
  return absl::EqualsIgnoreCase({left.data(), left.size()}, {right.data(), right.size()});
}

}  // namespace cep
