// Barriers that only ask the sinks whether they have delivered, and so need no operator's state.
#pragma once

#include <cstdint>

#include "libcep/flow/message.hpp"

namespace cep {

/// What is saved at this barrier or a later one is stored nowhere, unless it ends a generation.
inline constexpr barrier_id first_unstored_barrier{std::uint64_t{1} << 63U};

}  // namespace cep
