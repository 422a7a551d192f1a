// The `cep` program as a function, for a program of one's own that has all of its commands and
// more: commands, and types and functions for topologies and queries to name.
//
//     int main(int argc, char** argv) {
//       return cep::run_program(argc, argv, [](cep::extensions& more) { more.add_function(...); });
//     }
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "cep/command.hpp"
#include "cep/view.hpp"
#include "libcep/expr/scalar_function.hpp"
#include "libcep/flow/registry.hpp"
#include "libcep/operators/aggregate/user_aggregate.hpp"

namespace cep {

struct catalog;

/// What a program adds to `cep`. The soccer application is added in the same way, and is there
/// first.
class extensions {
 public:
  extensions(registry& types, catalog& functions) : types_(types), functions_(functions) {}

  /// These three are as in cep::engine.
  registry& types() { return types_; }
  void add_function(const std::string& name, scalar_function function);
  void add_aggregate(const std::string& name, aggregate_catalog::binder aggregate);

  /// Help lists it after the built-in commands and those added before it. If its name is taken,
  /// the program ends with an error.
  void add_command(command_spec added) { commands_.push_back(std::move(added)); }
  /// Of several that have an answer for a path, the first gives it.
  void add_view(view_extension added) { views_.push_back(std::move(added)); }

  const std::vector<command_spec>& commands() const { return commands_; }
  const std::vector<view_extension>& views() const { return views_; }

 private:
  registry& types_;
  catalog& functions_;
  std::vector<command_spec> commands_;
  std::vector<view_extension> views_;
};

/// Gives the exit status, and throws nothing. Call it once: it takes over the process's signals and
/// standard streams.
int run_program(int argc, char** argv, const std::function<void(extensions&)>& extend = {});

}  // namespace cep
