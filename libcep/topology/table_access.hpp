// For code that looks into a topology, or rewrites it, before it is compiled.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "libcep/data/schema.hpp"
#include "libcep/topology/topology.hpp"

namespace cep {

/// The table of that name in any letter case, or null. It is const if the tables are.
template <class Tables>
auto* find_part(Tables& tables, std::string_view name) {
  const auto found = std::find_if(tables.begin(), tables.end(), [&](const topology_table& each) {
    return same_name(each.name, name);
  });
  return found == tables.end() ? nullptr : &*found;
}

/// Empty if the key is not set.
inline std::string spelling_of(const topology_table& table, std::string_view key) {
  const topology_entry* entry = table.find(key);
  return entry == nullptr ? std::string() : entry->spelling;
}

/// Sets a key as a flag would: it belongs to none of the topology's files.
inline void put_setting(topology_table& table, const std::string& key, const setting_value& value) {
  topology_entry entry{.key = key, .value = value};
  if (const auto* text = std::get_if<std::string>(&value)) entry.spelling = *text;
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    entry.spelling = std::to_string(*number);
  }
  table.put(std::move(entry));
}

}  // namespace cep
