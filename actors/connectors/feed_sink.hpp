// What every sink on a network shares. A connector supplies a sink client, which hands rows to its
// peer, and gets a bounded queue, retries with back-off, a loud end and reload.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "actors/connectors/back_off.hpp"
#include "libcep/flow/registry.hpp"

namespace cep {

/// Whole rows as text, each with its line end.
struct payload {
  /// The header line of CSV; empty for JSON Lines.
  std::string_view header;
  std::string_view text;

  /// Takes the first row off the text. A row of CSV may be several lines.
  std::string_view take_row();
};

/// A failure that may pass. Any other exception from a sink client fails the run at once.
class peer_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// It connects when it is first asked to deliver, and again after a peer_error. No two of its calls
/// overlap. Those that take a token run on the sink's own thread, and return soon after a stop.
class sink_client {
 public:
  virtual ~sink_client() = default;

  /// Says how many bytes of whole rows it delivered. The others are offered again.
  virtual std::size_t deliver(payload rows, const std::stop_token& stop) = 0;
  /// The same on the actor's thread, for a sink client that can do it without waiting or failing.
  virtual std::size_t deliver_at_once(payload /*rows*/) { return 0; }
  /// Follows the last row. It says whether all of them have arrived.
  virtual bool finish(const std::stop_token& /*stop*/) { return true; }
};

struct sink_client_plan {
  /// Names the peer in messages, so it holds no secret.
  std::string name;
  /// May throw user_error. A sink client whose library retries by itself tells `link` of its
  /// troubles.
  std::function<std::unique_ptr<sink_client>(back_off& link)> open;
};

/// `accepts` has the connector's own settings. `plan` checks them, and opens nothing.
stage_type feed_sink_type(std::string name, std::string description,
                          std::vector<setting_spec> accepts,
                          std::function<sink_client_plan(const stage_setup&)> plan);

}  // namespace cep
