#include "libcep/formats/control_record.hpp"

#include <charconv>

#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

/// In checkpoints of format 1, a record is one of these letters, in the order of control_kind, and
/// then its reason or its split as text.
constexpr std::string_view control_letters = "msripq";

control_record read_lettered(control_kind kind, std::string_view text) {
  if (kind == control_kind::rejected) return rejected_for(std::string(text));
  control_record control{kind};
  std::from_chars(text.data(), text.data() + text.size(), control.split);
  return control;
}

}  // namespace

std::string encode_turn(const file_turn& turn) {
  encoder out;
  out.write_text(turn.name);
  out.write(turn.year_bound);
  return out.finish();
}

file_turn decode_turn(std::string_view bytes) {
  decoder in(bytes);
  return {read_string(in), in.read<timestamp>()};
}

std::string encode_control(const control_record& control) {
  encoder out;
  out.write(control.kind);
  out.write(control.split);
  return out.finish() + control.reason;
}

control_record decode_control(std::string_view bytes) {
  decoder in(bytes);
  const auto kind = in.read<control_kind>();
  if (kind > control_kind::repeated_hour) {
    const std::size_t letter = control_letters.find(bytes[0]);
    decoder::expect(letter != std::string_view::npos);
    return read_lettered(static_cast<control_kind>(letter), bytes.substr(1));
  }
  control_record control{.kind = kind, .split = in.read<std::uint64_t>()};
  control.reason = bytes.substr(sizeof kind + sizeof control.split);
  return control;
}

}  // namespace cep
