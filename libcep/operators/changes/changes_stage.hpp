// The stage that runs a change_program.
#pragma once

#include <memory>

#include "libcep/operators/changes/change_operator.hpp"

namespace cep {

/// What a step's saved state is known by.
struct step_identity {
  /// Of all that decides its rows. After an edit that changes it, what the step has made of an
  /// input that retracts is made again from that input's contents.
  std::uint64_t logic = 0;
  /// For each input of a step that holds rows. None is 0 or 1, and no two are the same.
  std::vector<std::uint64_t> tags;
  /// Whether its contents are all of its rows, since it forgets none and lets none merely pass.
  bool is_whole = false;
};

struct planned_changes {
  change_program program;
  std::vector<step_use> uses;
  std::vector<step_identity> identities;
};

std::unique_ptr<stage> make_changes_stage(std::shared_ptr<const planned_changes> planned,
                                          const stage_context& context);

}  // namespace cep
