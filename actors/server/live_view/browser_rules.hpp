// What keeps other sites out of a server on loopback, and keeps its pages to themselves.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "actors/connectors/http/http_message.hpp"

namespace cep {

/// The refusal of a request that a page of another origin made.
std::optional<http_response> check_origin(const http_request& request);

/// The refusal of a request for any host but loopback, as from a site whose name has been pointed
/// there. Any port will do, so that a tunnel works.
std::optional<http_response> check_host(const http_request& request);

/// Its type goes by the ending of `name`. It can load nothing from elsewhere, run no inline script,
/// make no markup of text, and be framed by no one.
http_response response_for_browser(std::string_view name, std::string body);

}  // namespace cep
