// The values in a URL's query.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cep {

std::string percent_encoded(std::string_view text);

/// What comes before the target's "?".
inline std::string_view path_of(std::string_view target) {
  return target.substr(0, target.find('?'));
}

/// The decoded value of the first NAME=VALUE, or of a bare NAME, after the target's "?".
std::optional<std::string> query_value(std::string_view target, std::string_view name);

}  // namespace cep
