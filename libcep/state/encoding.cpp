#include "libcep/state/encoding.hpp"

#include "libcep/diagnostics/error.hpp"
#include "libcep/state/state_writer.hpp"

namespace cep {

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
