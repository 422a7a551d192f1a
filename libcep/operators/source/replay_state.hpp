// What a replay saves: the rows that wait for their moment, in order. A reload looks inside.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/state_writer.hpp"

namespace cep {

/// No batch is empty.
using replay_state = std::deque<batch>;

inline void save_replay(state_writer& out, const replay_state& held) {
  if (held.empty()) return;
  encoder& entry = out.shared();
  std::uint64_t rows = 0;
  for (const batch& each : held) rows += each.size();
  entry.write(rows);
  write_batch(entry, held.front());
  write_list(entry, replay_state(held.begin() + 1, held.end()), write_batch);
}

inline replay_state load_replay(decoder& entry) {
  entry.read<std::uint64_t>();
  replay_state held{read_batch(entry)};
  for (batch& rows : read_list(entry, read_batch)) held.push_back(std::move(rows));
  for (const batch& rows : held) decoder::expect(!rows.empty());
  return held;
}

/// The number of rows in a replay's saved entries.
inline std::uint64_t rows_held_by_replay(const std::vector<state_entry>& entries) {
  return entries.empty() ? 0 : decoder(entries.front().bytes).read<std::uint64_t>();
}

}  // namespace cep
