// Picks values out of a small JSON document that is known to be valid. Empty text stands for a
// value that is not there.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/json_scanner.hpp"

namespace cep {

inline std::string text_of_json(std::string_view json) {
  std::string scratch;
  return json.empty() ? "" : std::string(json_value_text(json, scratch));
}

inline std::string_view member_of_json(std::string_view json, std::string_view key) {
  std::string_view found;
  if (!json.starts_with('{')) return found;
  for (json_parts members(json); members.next();) {
    if (text_of_json(members.key()) == key) found = members.value();
  }
  return found;
}

inline std::vector<std::string_view> items_of_json(std::string_view json) {
  std::vector<std::string_view> all;
  if (!json.starts_with('[')) return all;
  for (json_parts items(json); items.next();) all.push_back(items.value());
  return all;
}

}  // namespace cep
