// Compiles, on a node, the topologies that its coordinator sends.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "libcep/topology/compile.hpp"
#include "libcep/topology/serialised_topology.hpp"
#include "libcep/topology/source_memory.hpp"
#include "libcep/topology/wrapped_types.hpp"

namespace cep {

/// Its members take what encode_serialised_topology gave, and throw what compile does.
class node_compiler {
 public:
  /// `types` and `functions`, which may be null, must outlive it.
  node_compiler(std::string node, const registry& types, const catalog* functions,
                std::function<void(const std::string&)> warn);

  /// Compiles as far as a source that is placed on this node, and gives its inferred schema. What
  /// that took from a pipe or a feed is kept for the run.
  std::string probe(std::string_view encoded, const std::string& source);
  /// The same, but gives what the source's shared_look answers, and keeps nothing.
  std::string answer(std::string_view encoded, const std::string& source,
                     const std::string& question);

  compiled_topology compile(std::string_view encoded);

  /// See source_memory::commit.
  void commit() { sources_.commit(); }

 private:
  /// Has `plan` deal with that source, and stops there.
  void compile_up_to(std::string_view encoded, const std::string& source,
                     const source_planner& plan);
  registry types_for(const serialised_topology& sent, const std::string& probed = {});

  std::string node_;
  const registry& types_;
  const catalog* functions_;
  std::function<void(const std::string&)> warn_;
  source_memory sources_;
  std::shared_ptr<rule_sets::rule_compiler> rules_;
};

}  // namespace cep
