// The cores that this process may use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace cep {

/// How many cores the process can keep busy, given its affinity and its container's quota.
std::size_t available_cores();

bool core_is_available(std::uint32_t core);

/// Confines the calling thread to that core, if it is available.
void pin_to_core(std::uint32_t core);

/// Calls `task` with each number below `count`, on a thread for each available core. It returns
/// when all the calls have, and throws what one of them threw.
void spread_over_cores(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace cep
