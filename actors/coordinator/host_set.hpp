// The hosts of one generation, and the steps that they take together.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "actors/coordinator/node_pool.hpp"

namespace cep {

/// A copy stands for the same hosts.
class host_set {
 public:
  /// `nodes` may be null if `names` is empty. Throws link_error if one of them is not connected.
  host_set(std::shared_ptr<host> own, node_pool* nodes, const std::set<std::string>& names);

  /// Its thread_plan::node, if the host is one of these.
  std::optional<std::string> name_of(host_id id) const;
  /// Without the nodes that are not among `names`, unless they are still closing sinks.
  host_set with_only(const std::set<std::string>& names) const;

  /// Makes every stage on every host. If that throws, none is left.
  void prepare(generation_plan plan) const;
  void abandon() const;
  void stop_at_barrier(const reload_plan& changes) const;
  void load(const reload_plan& changes, const snapshot& saved) const;
  void start() const;

  void give(order given) const;
  std::vector<host_status> status() const;
  /// See run::progress.
  std::optional<double> progress() const;
  /// The names of those for which host::is_closing_sinks.
  std::set<std::string> closing_sinks() const;

 private:
  std::map<std::string, std::shared_ptr<host>> hosts_;
};

}  // namespace cep
