// Text as a JSON string, for the few places that write JSON and not rows.
#pragma once

#include <string>
#include <string_view>

namespace cep {

/// In quotes, and valid whatever the bytes: those that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace cep
