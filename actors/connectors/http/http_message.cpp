#include "actors/connectors/http/http_message.hpp"

#include <algorithm>

#include <strings.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {

std::optional<std::string_view> find_header(const http_headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (key.size() == name.size() && ::strncasecmp(key.data(), name.data(), name.size()) == 0) {
      return value;
    }
  }
  return std::nullopt;
}

std::string header_lines(const http_headers& headers) {
  const auto breaks_name = [](char c) { return c <= ' ' || c > '~' || c == ':'; };
  const auto breaks_value = [](char c) { return c == '\r' || c == '\n' || c == '\0'; };
  std::string lines;
  for (const auto& [name, value] : headers) {
    if (name.empty() || std::ranges::any_of(name, breaks_name)) {
      throw http_error(in_quotes(name) + " is not the name of a header");
    }
    if (std::ranges::any_of(value, breaks_value)) {
      throw http_error("the value of the header " + in_quotes(name) + " holds a line break");
    }
    lines.append(name).append(": ").append(value).append("\r\n");
  }
  return lines;
}

http_response text_response(unsigned status, std::string text) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, std::move(text)};
}

}  // namespace cep
