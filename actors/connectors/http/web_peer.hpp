// What the source that polls a URL and the sink that posts to one share.
#pragma once

#include <string>
#include <vector>

#include "actors/connectors/http/http_client.hpp"
#include "cep/connector.hpp"

namespace cep {

/// A URL to send requests to, and how.
struct web_peer {
  /// The scheme and the authority. The rest of a URL is often a secret.
  std::string name;
  http_request request;
  http_client_options options;
};

std::vector<setting_spec> web_peer_settings();
/// Each throws user_error.
web_peer web_peer_of(const stage_setup& setup);
std::size_t max_body_bytes_of(const settings& values);

}  // namespace cep
