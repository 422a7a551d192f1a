#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/http/http_client.hpp"
#include "actors/connectors/http/http_server.hpp"
#include "actors/connectors/http/web_peer.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

class post_listener final : public feed_reader {
 public:
  post_listener(http_server_options options, const std::optional<std::string>& token,
                feed_queue& queue)
      : queue_(queue) {
    options.screen = std::bind_front(screen, token);
    server_.emplace(std::move(options), std::bind_front(&post_listener::take, this));
  }

  /// A sender that got no answer for a body that is kept would send it again.
  void run(const std::stop_token& stop) override {
    while (pause_for(1h, stop)) continue;
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    answered_.wait(lock, [this] { return unanswered_ == 0; });
  }

 private:
  static http_response answer(bool is_kept) {
    return is_kept ? text_response(202, "accepted\n")
                   : http_response{503, {{"Retry-After", "1"}}, "busy\n"};
  }

  void take(http_request request, const std::shared_ptr<http_reply>& reply) {
    {
      const std::lock_guard lock(mutex_);
      if (is_closing_ || !queue_.offer_message(std::move(request.body))) {
        return reply->send(answer(false));
      }
      ++unanswered_;
    }
    queue_.when_kept([this, reply](bool is_kept) {
      reply->send(answer(is_kept));
      const std::lock_guard lock(mutex_);
      --unanswered_;
      answered_.notify_all();
    });
  }

  static std::optional<http_response> screen(const std::optional<std::string>& token,
                                             const http_request& request) {
    if (auto refusal = token ? check_token(request, *token) : std::nullopt) return refusal;
    // Any web page could otherwise post rows through the user's browser.
    if (!token && find_header(request.headers, "Origin")) {
      return text_response(403, "a request from a web page needs a token\n");
    }
    if (request.method != "POST") return http_response{405, {{"Allow", "POST"}}, "use POST\n"};
    if (find_header(request.headers, "Content-Encoding").value_or("identity") != "identity" &&
        !is_gzip(request.headers)) {
      return text_response(415, "the body can be compressed only with gzip\n");
    }
    return std::nullopt;
  }

  feed_queue& queue_;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::size_t unanswered_ = 0;
  bool is_closing_ = false;
  /// Last, so that its thread ends before the rest is destroyed.
  std::optional<http_server> server_;
};

class web_poller final : public feed_reader {
 public:
  web_poller(web_peer peer, duration every, feed_queue& queue)
      : peer_(std::move(peer)), client_(peer_.options), every_(every), queue_(queue) {}

  void run(const std::stop_token& stop) override {
    back_off server(peer_.name, std::bind_front(&feed_queue::warn, &queue_));
    const std::stop_callback on_stop(stop, [this] { client_.cancel(); });
    for (bool goes_on = true; goes_on;) {
      auto next = steady::now() + every_;
      try {
        http_response answer = client_.send(peer_.request);
        if (answer.status / 100 != 2) {
          next = std::max(next, steady::now() + retry_after(answer));
          throw http_error(fmt::format("it answered with status {}", answer.status));
        }
        server.succeeded();
        queue_.add_message(std::move(answer.body));
      } catch (const http_error& error) {
        // Nothing is lost by asking again, whatever the answer was.
        if (!stop.stop_requested()) server.failed(error.what());
        server.pause(stop);
      }
      goes_on = pause_for(next - steady::now(), stop);
    }
  }

 private:
  using steady = std::chrono::steady_clock;

  web_peer peer_;
  http_client client_;
  duration every_;
  feed_queue& queue_;
};

feed_plan plan_post_listener(const stage_setup& setup) {
  const settings& values = setup.values;
  for (const char* name : {"url_env", "every", "ca_file"}) refuse_if_set(values, name, "url");
  const peer_address address = address_of(values, "listen");
  const http_server_options options{
      .address = address.host, .port = address.port, .max_body_bytes = max_body_bytes_of(values)};
  return {"http://" + address.text(),
          [options, token = secret_of(setup, "token_env"), values](feed_queue& queue) {
            http_server_options secured = options;
            secured.tls = load_tls_identity(values);
            try {
              return std::make_unique<post_listener>(std::move(secured), token, queue);
            } catch (const http_error& error) {
              throw user_error(error.what(), values.where("listen"));
            }
          }};
}

feed_plan plan_http_source(const stage_setup& setup) {
  const settings& values = setup.values;
  check_tls_settings(values);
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

}  // namespace

void add_http_source(registry& types) {
  using type = setting_type;
  std::vector<setting_spec> accepts = with_tls_settings(web_peer_settings());
  accepts.insert(
      accepts.end(),
      {{"listen", type::text, "The port that takes POSTs, or HOST:PORT for another address."},
       {"every", type::duration, "How often the URL is fetched.", duration(10s)},
       {"max_body_bytes", type::integer, "The largest body.", std::int64_t{16} << 20U}});
  types.add_source(feed_source_type("http", "Takes rows that are posted to it, or polls a URL.",
                                    std::move(accepts), plan_http_source));
}

}  // namespace cep
