#include "actors/connectors/http/bearer_token.hpp"

#include <openssl/crypto.h>

namespace cep {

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
