#include "actors/caf/packet.hpp"

#include <utility>

#include "libcep/data/deferred.hpp"

namespace cep {
namespace {

/// A parser fills spare columns on purpose, for rows that will wait in their source.
bool may_carry_spares(const wiring& actors, const channel& link) {
  const auto& sources = actors.sources_of(actors.at(link.to).stage);
  return owner_name(actors.at(sources.front()).name) == owner_name(actors.at(link.to).name);
}

column_mask columns_sent_on(const wiring& actors, const channel& link) {
  const column_mask& filled = actors.wanted(actors.at(link.from).stage)[link.output];
  if (may_carry_spares(actors, link)) return column_mask(filled.size(), true);
  // Rows that wait in a merge may meet a reload, which counts on every column that is filled.
  const wired_actor& receiver = actors.at(link.to);
  return receiver.incoming.size() > 1 ? filled : actors.reads(receiver.stage)[link.input];
}

const channel& channel_between(const wiring& actors, channel_id id, actor_id from, actor_id to) {
  decoder::expect(index_of(id) < actors.channels().size());
  const channel& link = actors.at(id);
  decoder::expect(link.from == from && link.to == to);
  return link;
}

void check_packet_rows(const wiring& actors, const channel& link, const batch& rows) {
  if (rows.empty()) return;
  const schema& columns = actors.stages().columns({actors.at(link.from).stage, link.output});
  decoder::expect(rows.columns().size() == columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const column& given = rows.column_at(i);
    decoder::expect(!given.present() || given.type() == columns[i].type);
  }
}

}  // namespace

void packet_writer::add(encoder& packet, addressed_message sent) {
  auto* const carried = std::get_if<delivery>(&sent.message);
  auto* const signal = carried == nullptr ? nullptr : std::get_if<rows_signal>(&carried->signal);
  if (signal != nullptr && !signal->rows.empty()) {
    const auto [columns, is_new] = columns_.try_emplace(carried->channel);
    if (is_new) columns->second = columns_sent_on(actors_, actors_.at(carried->channel));
    signal->rows = convert_wanted(signal->rows, columns->second);
  }
  packet.write(sent.from);
  packet.write(sent.to);
  write_message(packet, sent.message);
}

addressed_message take_from_packet(decoder& packet, const wiring& actors) {
  addressed_message arrived{packet.read<actor_id>(), packet.read<actor_id>(), read_message(packet)};
  const auto& [from, to, message] = arrived;
  decoder::expect(index_of(to) < actors.actors().size());
  if (const auto* sent = std::get_if<delivery>(&message)) {
    const channel& link = channel_between(actors, sent->channel, from, to);
    if (const auto* signal = std::get_if<rows_signal>(&sent->signal)) {
      check_packet_rows(actors, link, signal->rows);
    }
  } else if (const auto* granted = std::get_if<credit>(&message)) {
    channel_between(actors, granted->channel, to, from);
  } else if (const auto* cancelled = std::get_if<cancellation>(&message)) {
    channel_between(actors, cancelled->channel, to, from);
  }
  return arrived;
}

}  // namespace cep
