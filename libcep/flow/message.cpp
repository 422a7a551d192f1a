#include "libcep/flow/message.hpp"

#include "libcep/state/batch_packing.hpp"

namespace cep {
namespace {

template <class... Parts>
void write_part(encoder& out, const std::variant<Parts...>& part);

template <class... Parts>
void read_part(decoder& in, std::variant<Parts...>& part);

template <plain_data Part>
void write_part(encoder& out, const Part& part) {
  out.write(part);
}
template <plain_data Part>
void read_part(decoder& in, Part& part) {
  part = in.read<Part>();
}

void write_part(encoder& /*out*/, const halt_signal& /*part*/) {}
void read_part(decoder& /*in*/, halt_signal& /*part*/) {}

void write_part(encoder& out, const rows_signal& part) {
  pack_batch(out, part.rows);
  out.write(part.frontier);
}
void read_part(decoder& in, rows_signal& part) { part = {unpack_batch(in), in.read<position>()}; }

void write_part(encoder& out, const delivery& part) {
  out.write(part.channel);
  write_part(out, part.signal);
}
void read_part(decoder& in, delivery& part) {
  part.channel = in.read<channel_id>();
  read_part(in, part.signal);
}

void write_part(encoder& out, const pace_vote& part) {
  out.write(part.voter);
  out.write(part.vote);
}
void read_part(decoder& in, pace_vote& part) {
  part = {in.read<actor_id>(), in.read<pace>()};
  decoder::expect(part.vote <= pace::released);
}

template <class... Parts>
void write_part(encoder& out, const std::variant<Parts...>& part) {
  out.write(static_cast<std::uint8_t>(part.index()));
  std::visit([&](const auto& held) { write_part(out, held); }, part);
}

template <class... Parts>
void read_part(decoder& in, std::variant<Parts...>& part) {
  const auto wanted = in.read<std::uint8_t>();
  decoder::expect(wanted < sizeof...(Parts));
  std::size_t index = 0;
  ((index++ == wanted ? read_part(in, part.template emplace<Parts>()) : void()), ...);
}

}  // namespace

void write_message(encoder& out, const flow_message& message) { write_part(out, message); }

flow_message read_message(decoder& in) {
  flow_message message;
  read_part(in, message);
  return message;
}

}  // namespace cep
