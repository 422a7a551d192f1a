// Tells a real gap in a source's time from a few bad clocks, by the rows that follow a jump.
#pragma once

#include <cstdint>

#include "libcep/data/time.hpp"

namespace cep {

/// A majority vote among the rows that have jumped ahead, so that stray times between them neither
/// win nor block it. Its bytes are part of the stored format.
class jump_vote {
 public:
  /// Takes the time of a row that jumps too far. Says whether time has really moved on to it: when
  /// many rows agree, or their clock has run for longer than the source may be silent.
  bool confirms(timestamp time, duration max_jump);

 private:
  std::uint64_t lead_ = 0;
  /// The first and the highest time of the rows that lead.
  timestamp first_ = start_of_time;
  timestamp highest_ = start_of_time;
};

}  // namespace cep
