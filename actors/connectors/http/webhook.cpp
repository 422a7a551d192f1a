#include <utility>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/http/web_peer.hpp"

namespace cep {
namespace {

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

sink_client_plan plan_webhook(const stage_setup& setup) {
  web_peer peer = web_peer_of(setup);
  // The status is the receipt. To post again because of a flaw in the body would repeat the rows.
  peer.options.discards_body = true;
  return {peer.name, [peer](back_off& /*link*/) { return std::make_unique<webhook>(peer); }};
}

}  // namespace

void add_http_sink(registry& types) {
  types.add_sink(
      feed_sink_type("http", "Posts rows to a webhook.", web_peer_settings(), plan_webhook));
}

}  // namespace cep
