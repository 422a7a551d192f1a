// The look-up tables of a graph whose edits a run can take in, and how it learns of those.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "actors/connectors/source_hooks.hpp"
#include "libcep/flow/placement.hpp"
#include "libcep/topology/source_memory.hpp"

namespace cep {

/// By the name of the source. One is empty if it could not be found out.
using table_versions = std::map<std::string, std::string>;

struct tracked_table {
  std::string name;
  /// See source_hooks. That of a table on a node is never the same twice.
  decltype(source_hooks::version) version;
  /// See refresh_of.
  std::optional<duration> refresh;
  /// Empty unless it is a file on this host.
  std::string file;
  /// The names of the stages that have finished once its joins hold all of it.
  std::set<std::string> loaders;
  /// The sources whose rows are looked up in it, and their gates: none unless each has one.
  std::set<std::string> streams;
  std::vector<std::shared_ptr<recovery_gate>> gates;
};

using tracked_tables = std::vector<tracked_table>;

/// Of the latest compile. Throws user_error for a `refresh` that cannot be done.
tracked_tables track_tables(const wiring& actors, const placement& threads,
                            const source_memory& sources);

/// A table that cannot be read keeps the version that is `known`, and `complain` is told why.
table_versions look_at_tables(const tracked_tables& tables, const table_versions& known,
                              const std::function<void(const std::string&)>& complain,
                              const std::stop_token& stop = {});

/// The warning for an edit that is not taken in.
std::string staying_table(const std::string& name, const std::string& reason);

/// Those that are in both, and differ.
std::set<std::string> edited_tables(const table_versions& before, const table_versions& now);

}  // namespace cep
