#include "actors/connectors/http/http_client.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include "actors/connectors/http/curl_session.hpp"
#include "actors/connectors/http/url.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

constexpr int max_redirects = 5;

/// After 301, 302 or 303, a POST would become a GET without its body, or be repeated to a page that
/// was not meant to take it, such as a login form. Either may answer 200 and keep nothing.
bool is_followed(const http_request& request, unsigned status) {
  const bool only_reads = request.method == "GET" || request.method == "HEAD";
  return status == 307 || status == 308 || (only_reads && status >= 301 && status <= 303);
}

/// Points the request at `url`, and returns its origin.
http_origin redirect(http_request& request, const http_origin& from, std::string_view url,
                     const std::vector<std::string>& secret_headers) {
  request.target = in_visible_ascii(url);
  http_origin to;
  try {
    to = origin_of(request.target);
  } catch (const http_error& error) {
    throw http_error(std::string("its redirect cannot be followed: ") + error.what());
  }
  if (from.secure && !to.secure) throw http_error("it redirects from https:// to http://");
  if (to.is_same_server(from)) return to;
  for (const std::string& name : secret_headers) {
    std::erase_if(request.headers,
                  [&](const auto& header) { return absl::EqualsIgnoreCase(header.first, name); });
  }
  return to;
}

void decode_body(http_response& response, std::size_t max_bytes) {
  if (response.body.empty()) return;
  // libcurl's own decompressor does not notice when gzip data is cut off.
  if (is_gzip(response.headers)) return gunzip(response.body, max_bytes);
  const std::string coding = absl::AsciiStrToLower(
      std::string(find_header(response.headers, "Content-Encoding").value_or("")));
  if (coding == "br" || coding == "deflate" || coding == "zstd" || coding == "compress") {
    // Some servers put a character set there, so other words are not refused.
    throw http_error("the body is compressed as " + in_quotes(coding) + ", and not as gzip");
  }
}

}  // namespace

http_client::http_client(http_client_options options) : options_(std::move(options)) {}

http_client::~http_client() = default;

http_response http_client::send(http_request request, const body_handler& on_body) {
  const auto started = std::chrono::steady_clock::now();
  http_origin origin = origin_of(request.target);
  if (!on_body && !options_.discards_body) request.headers.emplace_back("Accept-Encoding", "gzip");
  if (!session_) session_ = std::make_unique<curl_session>(options_);
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    curl_answer answer =
        session_->exchange(request, origin, on_body, started, cancelled_.get_token());
    if (answer.redirect.empty() || !is_followed(request, answer.response.status)) {
      decode_body(answer.response, options_.max_body_bytes);
      return std::move(answer.response);
    }
    origin = redirect(request, origin, answer.redirect, options_.secret_headers);
  }
  throw http_error(fmt::format("it redirects more than {} times", max_redirects));
}

std::chrono::seconds retry_after(const http_response& response) {
  constexpr std::int64_t one_day = 86'400;
  const std::string text(find_header(response.headers, "Retry-After").value_or("0"));
  std::int64_t seconds = 0;
  if (!absl::SimpleAtoi(text, &seconds)) {
    seconds = libcurl().getdate(text.c_str(), nullptr) - std::time(nullptr);
  }
  return std::chrono::seconds(std::clamp<std::int64_t>(seconds, 0, one_day));
}

}  // namespace cep
