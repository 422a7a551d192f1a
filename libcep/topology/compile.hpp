// Turns a topology into what a run needs: actors, their threads and the engine's options.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libcep/flow/placement.hpp"
#include "libcep/flow/registry.hpp"
#include "libcep/topology/checkpoint_settings.hpp"
#include "libcep/topology/cluster_plan.hpp"

namespace cep {

struct catalog;

namespace rule_sets {
class rule_compiler;
}

struct compile_options {
  /// What `engine.threads = 0` stands for.
  std::size_t cores = 1;
  /// See stage_setup.
  bool will_run = true;
  std::function<void(const diagnostic&)> warn;
  /// See query_setup.
  const catalog* functions = nullptr;
  /// What the topology's [engine] table overrides.
  engine_options defaults;
  /// If it is null, every rule is compiled anew, on the calling thread.
  std::shared_ptr<rule_sets::rule_compiler> rules;
};

struct query_plan_text {
  std::string query;
  std::string plan;
};

struct compiled_topology {
  wiring actors;
  placement threads;
  /// `threads` is never 0 here.
  engine_options options;
  std::vector<query_plan_text> plans;
  cluster_plan cluster;
  std::optional<checkpoint_settings> checkpoints;
};

/// Writes nothing, but may read the start of each input. Throws one user_error that holds every
/// mistake, in the order of the text; what only follows from another mistake is left out.
compiled_topology compile(const topology& written, const registry& types,
                          const compile_options& options = {});

}  // namespace cep
