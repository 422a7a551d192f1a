#include "actors/connectors/http/web_peer.hpp"

#include "actors/connectors/http/url.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {

std::vector<setting_spec> web_peer_settings() {
  using type = setting_type;
  return {
      {"url", type::text, "The http:// or https:// URL."},
      {"url_env", type::text, "The environment variable that holds the URL, if that is a secret."},
      {"token_env", type::text, "The environment variable that holds a bearer token."},
      {"ca_file", type::path, "The certificates to trust, in place of the system's."}};
}

web_peer web_peer_of(const stage_setup& setup) {
  const settings& values = setup.values;
  const char* const key = require_one_of(values, "url", "url_env") ? "url" : "url_env";
  const auto url = values.has("url") ? values.get<std::string>("url") : secret_of(setup, key);
  web_peer peer{.name = "the URL of 'url_env'",
                .options = {.ca_file = text_or_empty(values, "ca_file")}};
  if (const auto token = secret_of(setup, "token_env")) {
    peer.request.headers = bearer_headers(*token);
  }
  if (!url) return peer;
  refuse_credentials(*url, values, key);
  try {
    const http_origin origin = origin_of(*url);
    peer.name = (origin.secure ? "https://" : "http://") + printable(origin.authority);
    if (!origin.secure) refuse_if_set(values, "ca_file", "https://");
    check_headers(peer.request.headers);
  } catch (const http_error& error) {
    throw user_error(error.what(), place_unquoted(values, key));
  }
  peer.request.target = *url;
  return peer;
}

std::size_t max_body_bytes_of(const settings& values) {
  const std::int64_t bytes = values.get<std::int64_t>("max_body_bytes");
  if (bytes >= 1 && bytes <= std::int64_t{1} << 30U) return static_cast<std::size_t>(bytes);
  throw user_error("'max_body_bytes' must be from 1 to 1073741824", values.where("max_body_bytes"));
}

}  // namespace cep
