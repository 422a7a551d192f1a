#include <utility>

#include <fmt/core.h>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/http/http_client.hpp"
#include "actors/connectors/http/http_server.hpp"
#include "actors/connectors/http/url.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

class post_listener final : public feed_reader {
 public:
  post_listener(http_server_options options, const std::optional<std::string>& token,
                feed_queue& queue) {
    options.screen = std::bind_front(screen, token);
    server_.emplace(std::move(options),
                    [&queue](http_request request, const std::shared_ptr<http_reply>& reply) {
                      reply->send(queue.offer_message(std::move(request.body))
                                      ? text_response(202, "accepted\n")
                                      : http_response{503, {{"Retry-After", "1"}}, "busy\n"});
                    });
  }

  void run(const std::stop_token& stop) override {
    while (pause_for(1h, stop)) continue;
  }

 private:
  static std::optional<http_response> screen(const std::optional<std::string>& token,
                                             const http_request& request) {
    if (auto refusal = token ? check_token(request, *token) : std::nullopt) return refusal;
    // Any web page could otherwise post rows through the user's browser.
    if (!token && find_header(request.headers, "Origin")) {
      return text_response(403, "a request from a web page needs a token\n");
    }
    if (request.method != "POST") return http_response{405, {{"Allow", "POST"}}, "use POST\n"};
    if (find_header(request.headers, "Content-Encoding").value_or("identity") != "identity") {
      return text_response(415, "the body cannot be compressed\n");
    }
    return std::nullopt;
  }

  std::optional<http_server> server_;
};

/// A URL to send requests to, and how.
struct web_peer {
  /// The scheme and the authority. The rest of a URL is often a secret.
  std::string name;
  http_request request;
  http_client_options options;
};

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

/// Throws peer_error if it may be worth asking again, and otherwise run_error.
std::string ask(http_client& client, http_request request, const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [&] { client.cancel(); });
  try {
    http_response answer = client.send(std::move(request));
    if (answer.status / 100 == 2) return std::move(answer.body);
    const std::string cause = fmt::format("it answered with status {}", answer.status);
    if (answer.status >= 500 || answer.status == 408 || answer.status == 429)
      throw peer_error(cause);
    throw run_error(cause);
  } catch (const http_error& error) {
    throw peer_error(error.what());
  }
}

class web_poller final : public feed_reader {
 public:
  web_poller(web_peer peer, duration every, feed_queue& queue)
      : peer_(std::move(peer)), client_(peer_.options), every_(every), queue_(queue) {}

  void run(const std::stop_token& stop) override {
    back_off server(peer_.name, std::bind_front(&feed_queue::warn, &queue_));
    for (bool goes_on = true; goes_on;) {
      const auto start = std::chrono::steady_clock::now();
      try {
        std::string body = ask(client_, peer_.request, stop);
        server.succeeded();
        queue_.add_message(std::move(body));
        goes_on = pause_for(every_ - (std::chrono::steady_clock::now() - start), stop);
      } catch (const std::runtime_error& error) {
        // Nothing is lost by asking again, whatever the answer was.
        if (!stop.stop_requested()) server.failed(error.what());
        goes_on = server.pause(stop);
      }
    }
  }

 private:
  web_peer peer_;
  http_client client_;
  duration every_;
  feed_queue& queue_;
};

class webhook final : public sink_client {
 public:
  explicit webhook(const web_peer& peer) : request_(peer.request), client_(peer.options) {}

  std::size_t deliver(payload rows, const std::stop_token& stop) override {
    http_request request = request_;
    request.method = "POST";
    request.headers.emplace_back("Content-Type", rows.media_type());
    const std::size_t size = rows.text.size();
    request.body = rows.take_body();
    ask(client_, std::move(request), stop);
    return size - rows.text.size();
  }

 private:
  http_request request_;
  http_client client_;
};

std::size_t max_body_bytes_of(const settings& values) {
  const std::int64_t bytes = values.get<std::int64_t>("max_body_bytes");
  if (bytes >= 1 && bytes <= std::int64_t{1} << 30U) return static_cast<std::size_t>(bytes);
  throw user_error("'max_body_bytes' must be from 1 to 1073741824", values.where("max_body_bytes"));
}

feed_plan plan_post_listener(const stage_setup& setup) {
  const settings& values = setup.values;
  for (const char* name : {"url_env", "every", "ca_file"}) refuse_if_set(values, name, "url");
  const peer_address address = address_of(values, "listen");
  const http_server_options options{
      .address = address.host, .port = address.port, .max_body_bytes = max_body_bytes_of(values)};
  return {"http://" + address.text(), [options, token = secret_of(setup, "token_env"),
                                       where = values.where("listen")](feed_queue& queue) {
            try {
              return std::make_unique<post_listener>(options, token, queue);
            } catch (const http_error& error) {
              throw user_error(error.what(), where);
            }
          }};
}

feed_plan plan_http_source(const stage_setup& setup) {
  const settings& values = setup.values;
  if (require_one_of(values, "listen", values.has("url_env") ? "url_env" : "url")) {
    return plan_post_listener(setup);
  }
  web_peer peer = web_peer_of(setup);
  peer.options.max_body_bytes = max_body_bytes_of(values);
  const duration every = values.get<duration>("every");
  if (every < 1ms || every > 24h * 365) {
    throw user_error("'every' must be from 1ms to 365d", values.where("every"));
  }
  return {peer.name, [peer, every](feed_queue& queue) {
            return std::make_unique<web_poller>(peer, every, queue);
          }};
}

sink_client_plan plan_webhook(const stage_setup& setup) {
  web_peer peer = web_peer_of(setup);
  // The status is the receipt. To post again because of a flaw in the body would repeat the rows.
  peer.options.discards_body = true;
  return {peer.name, [peer](back_off& /*link*/) { return std::make_unique<webhook>(peer); }};
}

}  // namespace

void add_http_types(registry& types) {
  using type = setting_type;
  std::vector<setting_spec> accepts{
      {"url", type::text, "The http:// or https:// URL."},
      {"url_env", type::text, "The environment variable that holds the URL, if that is a secret."},
      {"token_env", type::text, "The environment variable that holds a bearer token."},
      {"ca_file", type::path, "The certificates to trust, in place of the system's."}};
  types.add_sink(feed_sink_type("http", "Posts rows to a webhook.", accepts, plan_webhook));
  accepts.insert(
      accepts.end(),
      {{"listen", type::text, "The port that takes POSTs, or HOST:PORT for another address."},
       {"every", type::duration, "How often the URL is fetched.", duration(10s)},
       {"max_body_bytes", type::integer, "The largest body.", std::int64_t{16} << 20U}});
  types.add_source(feed_source_type("http", "Takes rows that are posted to it, or polls a URL.",
                                    std::move(accepts), plan_http_source));
}

}  // namespace cep
