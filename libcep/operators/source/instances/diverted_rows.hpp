// Good rows that an instance has given to the queries' own steps on its host. The source's last
// stage hears only how many they were and how far their times went.
#pragma once

#include <cstdint>
#include <optional>

#include "libcep/formats/control_record.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

/// They followed each other, each on a line of its own, and none can have been late.
struct diverted_rows {
  std::uint64_t count = 0;
  timestamp highest = start_of_time;
};

inline control_record in_place_of(diverted_rows rows) {
  encoder bytes;
  bytes.write(rows);
  return {control_kind::skipped, bytes.finish()};
}

inline std::optional<diverted_rows> diverted_in(const control_record& control) {
  if (control.kind != control_kind::skipped || control.reason.empty()) return std::nullopt;
  return decoder(control.reason).read<diverted_rows>();
}

}  // namespace cep
