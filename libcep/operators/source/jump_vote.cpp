#include "libcep/operators/source/jump_vote.hpp"

#include <algorithm>

namespace cep {
namespace {

constexpr std::uint64_t winning_lead = 100;

}  // namespace

bool jump_vote::confirms(timestamp time, duration max_jump) {
  if (lead_ == 0) first_ = highest_ = time;
  if (time < saturating_add(highest_, -max_jump) || time > saturating_add(highest_, max_jump)) {
    --lead_;
    return false;
  }
  highest_ = std::max(highest_, time);
  return ++lead_ >= winning_lead || time > saturating_add(first_, max_jump);
}

}  // namespace cep
