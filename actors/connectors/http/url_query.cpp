#include "actors/connectors/http/url_query.hpp"

#include <cctype>
#include <charconv>

#include <fmt/core.h>

namespace cep {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool is_escape =
        text.size() >= 3 && text[0] == '%' &&
        std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    const char plain = text[0] == '+' ? ' ' : text[0];
    decoded += is_escape ? static_cast<char>(byte) : plain;
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return decoded;
}

}  // namespace

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    const bool is_plain = byte < 0x80 && std::isalnum(byte) != 0;
    encoded += is_plain ? std::string(1, character) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::optional<std::string> query_value(std::string_view target, std::string_view name) {
  for (std::size_t mark = target.find('?'); mark != std::string_view::npos;) {
    target.remove_prefix(mark + 1);
    mark = target.find('&');
    const std::string_view pair = target.substr(0, mark);
    if (pair == name) return "";
    if (pair.substr(0, pair.find('=')) == name)
      return percent_decoded(pair.substr(name.size() + 1));
  }
  return std::nullopt;
}

}  // namespace cep
