#include "actors/caf/packet_outbox.hpp"

#include <utility>

namespace cep {
namespace {

constexpr std::size_t full_packet_bytes = std::size_t{128} << 10U;
constexpr std::chrono::milliseconds longest_packet_delay(1);

}  // namespace

void packet_outbox::add(actor_id thread, addressed_message message) {
  encoder& packet = destinations_[thread].packet;
  bytes_ -= packet.bytes().size();
  writer_.add(packet, std::move(message));
  bytes_ += packet.bytes().size();
}

void packet_outbox::send_when_due(std::chrono::steady_clock::time_point now) {
  if (!held_since_) held_since_ = now;
  if (bytes_ >= full_packet_bytes || now - *held_since_ >= longest_packet_delay) return send_all();
  if (std::exchange(awaits_spare_time_, true)) return;
  group_.in_spare_time([this] {
    awaits_spare_time_ = false;
    // Spare time is also when parsers ask for more, so it has to come twice in a row.
    if (bytes_ > 0) std::exchange(has_worked_, false) ? take_turn_() : send_all();
  });
}

void packet_outbox::send_all() {
  for (auto& [thread, to] : destinations_) {
    if (to.packet.bytes().empty()) continue;
    send_(thread, to.packets_sent++, std::exchange(to.packet, {}).finish());
  }
  bytes_ = 0;
  held_since_.reset();
}

}  // namespace cep
