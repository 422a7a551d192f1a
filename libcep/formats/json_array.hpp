// A list as a JSON array, for the few places that write JSON and not rows.
#pragma once

#include <string>

namespace cep {

/// `write` gives an item as JSON.
template <class Items, class Write>
std::string json_array(const Items& items, Write write) {
  std::string text = "[";
  for (const auto& item : items) text.append(text.size() == 1 ? "" : ",").append(write(item));
  return text + "]";
}

}  // namespace cep
