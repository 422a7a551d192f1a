// Feeds arbitrary bytes to the reader of feed logs: as a segment, and as the events of a group.
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "libcep/diagnostics/assert.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/migration/feed_segment.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

void read_groups(std::string_view groups, log_position at) {
  for (groups = groups.substr(0, size_of_whole_groups(groups, at)); !groups.empty();) {
    const std::uint64_t size = group_size(groups, at).value();
    const auto events = decode_group(groups.substr(0, size), at);
    CEP_ASSERT(decode_group(encode_group(at, events), at) == events);
    groups.remove_prefix(size);
    at.bytes += size;
  }
}

/// With a head and a checksum that are right, or nothing would get past them.
std::string as_group(std::string_view events) {
  encoder head;
  head.write(log_position());
  head.write<std::uint64_t>(group_head_bytes + events.size() + sizeof(std::uint64_t));
  const std::string sealed = head.finish().append(events);
  encoder seal;
  seal.write(detail::hash_of_bytes(sealed));
  return sealed + seal.bytes();
}

}  // namespace
}  // namespace cep

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    if (bytes.starts_with("cep")) {
      const cep::segment_head head = cep::decode_segment_head(bytes);
      cep::read_groups(bytes.substr(cep::segment_head_bytes), head.first);
    } else {
      cep::read_groups(cep::as_group(bytes), {});
    }
  } catch (const cep::run_error&) {
    return 0;
  }
  return 0;
}
