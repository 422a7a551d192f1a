// How the coordinator knows a source that must hear of deliveries in a run without checkpoints.
#pragma once

#include <functional>
#include <memory>

#include "libcep/flow/stage_plan.hpp"

namespace cep {

/// The stage_plan::make of such a source. It gets stage::on_committed once the sinks have delivered
/// what came before a barrier. At a first stage::on_stop it only ceases to emit, and the second
/// follows the last of those barriers.
struct awaiting_delivery {
  std::function<std::unique_ptr<stage>(const stage_context&)> make;

  std::unique_ptr<stage> operator()(const stage_context& context) const { return make(context); }
};

inline bool awaits_delivery(const stage_plan& plan) {
  return plan.make.target<awaiting_delivery>() != nullptr;
}

}  // namespace cep
