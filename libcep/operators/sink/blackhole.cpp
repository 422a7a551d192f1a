#include "libcep/operators/sink/blackhole.hpp"

#include <memory>

namespace cep {
namespace {

class blackhole final : public stage {
 public:
  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {}
};

stage_plan plan_blackhole(const stage_setup& /*setup*/) {
  return {.make = [](const stage_context&) { return std::make_unique<blackhole>(); },
          .description = "drop the rows",
          .cost = 0};
}

}  // namespace

stage_type blackhole_type() {
  return {"blackhole",
          "Has all the columns of its rows worked out, and drops them.",
          {},
          plan_blackhole,
          true};
}

}  // namespace cep
