#include "actors/connectors/http/http_message.hpp"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>
#include <openssl/crypto.h>
#include <strings.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/compression/decompressor.hpp"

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
  if (bytes > max_bytes)
    throw body_too_large("the body is longer than " + counted(max_bytes, "byte"));
}

bool is_gzip(const http_headers& headers) {
  const std::string coding(find_header(headers, "Content-Encoding").value_or(""));
  return absl::EqualsIgnoreCase(coding, "gzip") || absl::EqualsIgnoreCase(coding, "x-gzip");
}

void gunzip(std::string& body, std::size_t max_bytes) {
  const auto source = decompressed(bytes_in_memory(std::exchange(body, {})));
  std::array<char, std::size_t{32} << 10U> block{};
  try {
    while (const auto count = source->read(block)) {
      check_body_size(body.size() + *count, max_bytes);
      body.append(block.data(), *count);
    }
  } catch (const run_error& error) {
    throw http_error(error.what());
  }
}

http_response text_response(unsigned status, std::string text) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, std::move(text)};
}

http_headers bearer_headers(const std::string& token) {
  return {{"Authorization", "Bearer " + token}};
}

std::optional<http_response> check_token(const http_request& request, const std::string& token) {
  const std::string_view header = find_header(request.headers, "Authorization").value_or("");
  const std::size_t space = std::min(header.find(' '), header.size());
  const std::string_view given =
      header.substr(std::min(header.find_first_not_of(' ', space), header.size()));
  if (absl::EqualsIgnoreCase({header.data(), space}, "Bearer") && given.size() == token.size() &&
      CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0) {
    return std::nullopt;
  }
  http_response refusal = text_response(401, "error: the token is missing or wrong\n");
  refusal.headers.emplace_back("WWW-Authenticate", "Bearer");
  return refusal;
}

}  // namespace cep
