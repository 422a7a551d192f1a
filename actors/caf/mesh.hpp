// CAF's distribution, behind the TLS proxy: an actor system whose middleman has a direct connection
// to every other host of a run. Each host has one host agent actor, which the others monitor.
// Handles are given out only by the host that owns them, so CAF never routes through a third.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "actors/cluster/tls_proxy.hpp"
#include "actors/coordinator/host.hpp"

namespace caf {
class actor;
class actor_system;
}  // namespace caf

namespace cep {

/// Any thread may call any member, but a handler must not close or destroy the mesh.
class mesh {
 public:
  /// They are called one at a time, on a thread of CAF's.
  struct handlers {
    std::function<void(host_id from, std::string bytes)> on_message;
    std::function<void(host_id peer)> on_lost;
  };

  /// A peer that is silent for `timeout` is lost.
  mesh(host_id self, duration timeout, handlers listener);
  ~mesh();
  mesh(const mesh&) = delete;
  mesh& operator=(const mesh&) = delete;

  /// For the side that was dialled. It does not wait.
  void accept(host_id peer, std::unique_ptr<host_link> link);
  /// For the side that dialled. Says whether the two can now send to each other.
  bool connect(host_id peer, std::unique_ptr<host_link> link);
  bool is_connected(host_id peer) const;
  /// Cuts the link, without a call of on_lost.
  void drop(host_id peer);
  /// Cuts every link. No handler is called after it returns.
  void close();

  /// In order, and of any size. What is sent to a lost peer is dropped.
  void send(host_id peer, std::string bytes);

  // The rest is for the actors of a generation.

  caf::actor_system& system();
  void offer_actors(host_id peer, generation_id generation, const std::vector<caf::actor>& own);
  /// Waits for the peer's offer. Throws link_error if it is lost first.
  std::vector<caf::actor> await_actors(host_id peer, generation_id generation);
  /// As `send`, for what the peer will await.
  void offer_state(host_id peer, std::string bytes);
  /// Throws link_error if the peer is lost first.
  std::string await_state(host_id peer);
  /// Returns when each message that had begun to arrive is wholly in its actor's mailbox.
  void finish_arrivals();

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace cep
