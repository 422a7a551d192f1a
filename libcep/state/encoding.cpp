#include "libcep/state/encoding.hpp"

#include "libcep/diagnostics/error.hpp"
#include "libcep/state/state_writer.hpp"

namespace cep {

namespace {

constexpr std::uint8_t named_type_mark = 0xFF;

}  // namespace

void encoder::write(data_type type) {
  write(is_plain(type) ? static_cast<std::uint8_t>(type) : named_type_mark);
  if (!is_plain(type)) write_text(to_string(type));
}

data_type decoder::read_type() {
  const auto first = read<std::uint8_t>();
  std::optional<data_type> type;
  if (static_cast<data_type>(first) <= data_type::map) type = static_cast<data_type>(first);
  try {
    if (first == named_type_mark) type = parse_data_type(read_text());
  } catch (const user_error&) {
    type.reset();
  }
  expect(type.has_value());
  return type.value_or(data_type::bigint);
}

std::size_t decoder::read_count(std::size_t bytes_each) {
  const auto count = read<std::uint64_t>();
  expect(count <= rest_.size() / bytes_each);
  return count;
}

std::string_view decoder::take(std::size_t count) {
  expect(count <= rest_.size());
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

void decoder::expect(bool condition) {
  if (!condition) throw run_error("saved state or a message is damaged or cut short");
}

std::vector<state_entry> state_writer::finish() {
  std::vector<state_entry> entries;
  entries.reserve(open_.size());
  for (auto& [key, out] : open_) entries.push_back({key, out.finish()});
  open_.clear();
  return entries;
}

}  // namespace cep
