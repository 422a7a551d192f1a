// Gathers what the actors of one thread send to other hosts, since a link costs much more for each
// packet than for its bytes. Only that thread uses it.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "actors/caf/packet.hpp"
#include "actors/caf/thread_group.hpp"

namespace cep {

class packet_outbox {
 public:
  /// A thread is known by its first actor. `number` counts the packets from this thread to it.
  using sender = std::function<void(actor_id thread, std::uint64_t number, std::string bytes)>;

  /// `take_turn` has some actor of the thread take one soon.
  packet_outbox(const wiring& actors, thread_group& group, sender send,
                std::function<void()> take_turn)
      : writer_(actors), group_(group), send_(std::move(send)), take_turn_(std::move(take_turn)) {}

  void add(actor_id thread, addressed_message message);

  /// After each turn of an actor. Packets go when the thread runs out of work, or before that if
  /// they have grown large or old.
  void end_turn(std::chrono::steady_clock::time_point now, bool has_worked) {
    if (bytes_ == 0) return;
    has_worked_ = has_worked_ || has_worked;
    send_when_due(now);
  }

 private:
  struct destination {
    encoder packet;
    std::uint64_t packets_sent = 0;
  };

  void send_when_due(std::chrono::steady_clock::time_point now);
  void send_all();

  packet_writer writer_;
  thread_group& group_;
  sender send_;
  std::function<void()> take_turn_;
  std::map<actor_id, destination> destinations_;
  std::size_t bytes_ = 0;
  std::optional<std::chrono::steady_clock::time_point> held_since_;
  bool awaits_spare_time_ = false;
  /// Since the thread last had spare time.
  bool has_worked_ = false;
};

}  // namespace cep
