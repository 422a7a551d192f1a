#include "actors/connectors/http/http_message.hpp"

#include <algorithm>

#include <openssl/crypto.h>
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

void check_headers(const http_headers& headers) {
  const auto breaks_name = [](char c) { return c <= ' ' || c > '~' || c == ':'; };
  const auto breaks_value = [](char c) { return c == '\r' || c == '\n' || c == '\0'; };
  for (const auto& [name, value] : headers) {
    if (name.empty() || std::ranges::any_of(name, breaks_name)) {
      throw http_error(in_quotes(name) + " is not the name of a header");
    }
    if (std::ranges::any_of(value, breaks_value)) {
      throw http_error("the value of the header " + in_quotes(name) + " holds a line break");
    }
  }
}

void check_body_size(std::size_t bytes, std::size_t max_bytes) {
  if (bytes > max_bytes) throw http_error("the body is longer than " + counted(max_bytes, "byte"));
}

http_response text_response(unsigned status, std::string text) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, std::move(text)};
}

http_headers bearer_headers(const std::string& token) {
  return {{"Authorization", "Bearer " + token}};
}

std::optional<http_response> check_token(const http_request& request, const std::string& token) {
  const std::string expected = bearer_headers(token).front().second;
  const std::string_view given = find_header(request.headers, "Authorization").value_or("");
  if (given.size() == expected.size() &&
      CRYPTO_memcmp(given.data(), expected.data(), expected.size()) == 0) {
    return std::nullopt;
  }
  http_response refusal = text_response(401, "error: the token is missing or wrong\n");
  refusal.headers.emplace_back("WWW-Authenticate", "Bearer");
  return refusal;
}

}  // namespace cep
