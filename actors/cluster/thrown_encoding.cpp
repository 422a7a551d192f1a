#include "actors/cluster/thrown_encoding.hpp"

#include <cstdint>
#include <utility>
#include <vector>

#include "actors/coordinator/host.hpp"
#include "actors/coordinator/memory_watch.hpp"
#include "libcep/state/diagnostic_encoding.hpp"

namespace cep {
namespace {

enum class thrown_kind : std::uint8_t { mistake, lost_link, failure };

}  // namespace

void write_thrown(encoder& out, const std::exception& thrown) {
  if (const auto* mistake = dynamic_cast<const user_error*>(&thrown)) {
    out.write(thrown_kind::mistake);
    place_encoder places(out);
    write_list(out, mistake->problems(), [&](encoder&, const auto& each) { places.write(each); });
    return;
  }
  const bool is_link = dynamic_cast<const link_error*>(&thrown) != nullptr;
  out.write(is_link ? thrown_kind::lost_link : thrown_kind::failure);
  out.write_text(reason_of(thrown));
}

void rethrow_from(decoder& in, const std::string& place) {
  const auto kind = in.read<thrown_kind>();
  if (kind == thrown_kind::lost_link) throw link_error(read_string(in));
  if (kind != thrown_kind::mistake) throw run_error(place + read_string(in));
  place_decoder places(in);
  std::vector<diagnostic> problems =
      read_list(in, [&](decoder&) { return places.read_diagnostic(); });
  decoder::expect(!problems.empty());
  for (diagnostic& each : problems) each.message.insert(0, place);
  throw user_error(std::move(problems));
}

}  // namespace cep
