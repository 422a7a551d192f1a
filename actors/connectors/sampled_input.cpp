#include "actors/connectors/sampled_input.hpp"

#include <chrono>

namespace cep {

std::optional<inferred_schema> sampled_input::await_schema() {
  // A live input's sample ends when it has been silent for the first, or flowing for the second.
  constexpr duration silence = std::chrono::milliseconds(100);
  constexpr duration flow = std::chrono::milliseconds(500);
  do {
    if (!wait(flow)) continue;
    const auto deadline = std::chrono::steady_clock::now() + flow;
    do {
      if (auto inferred = sample(false)) return inferred;
    } while ((is_stored() || std::chrono::steady_clock::now() < deadline) && wait(silence));
    if (auto inferred = sample(true)) return inferred;
  } while (keeps_waiting());
  return std::nullopt;
}

}  // namespace cep
