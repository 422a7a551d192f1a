#include "actors/server/live_view/browser_rules.hpp"

#include <utility>

#include "actors/connectors/http/url.hpp"

namespace cep {
namespace {

constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

const char* content_type(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "application/json";
}

std::string_view host_of(const http_request& request) {
  return find_header(request.headers, "Host").value_or("");
}

bool is_loopback_name(std::string_view authority) {
  try {
    const http_origin named = origin_of("http://" + std::string(authority));
    return named.authority == authority &&
           (named.host == "127.0.0.1" || named.host == "localhost" || named.host == "[::1]");
  } catch (const http_error&) {
    return false;
  }
}

}  // namespace

std::optional<http_response> check_origin(const http_request& request) {
  const auto origin = find_header(request.headers, "Origin");
  if (!origin || *origin == "http://" + std::string(host_of(request))) return std::nullopt;
  return text_response(403, "error: a request from another origin is refused\n");
}

std::optional<http_response> check_host(const http_request& request) {
  if (is_loopback_name(host_of(request))) return std::nullopt;
  return text_response(403, "error: the live view answers only as 127.0.0.1 or localhost\n");
}

http_response response_for_browser(std::string_view name, std::string body) {
  return {200,
          {{"Content-Type", content_type(name)},
           {"Content-Security-Policy", content_policy},
           {"X-Content-Type-Options", "nosniff"},
           {"Cross-Origin-Opener-Policy", "same-origin"},
           {"Cross-Origin-Resource-Policy", "same-origin"},
           {"Referrer-Policy", "same-origin"},
           {"Cache-Control", "no-store"}},
          std::move(body)};
}

}  // namespace cep
