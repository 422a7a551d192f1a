// Sends and checks the header "Authorization: Bearer TOKEN".
#pragma once

#include <optional>
#include <string>

#include "actors/connectors/http/http_message.hpp"

namespace cep {

http_headers bearer_headers(const std::string& token);

/// The refusal of a request that lacks the token. The time that it takes does not give it away.
std::optional<http_response> check_token(const http_request& request, const std::string& token);

}  // namespace cep
