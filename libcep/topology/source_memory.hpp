// What a run remembers of how its sources were planned. Planning a source takes rows from its input
// to infer columns, so a reload must reuse what the first plan found and never look again.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libcep/flow/registry.hpp"

namespace cep {

/// What sources learned from their inputs, by name. See stage_setup::learn.
using inferred_schemas = std::map<std::string, std::string>;

/// Whether the sink with these settings is in a topology that may read other rows after a crash, as
/// from a pipe. source_memory adds that to them.
bool may_get_other_rows(const settings& sink);

class source_memory {
 public:
  struct planned_source {
    std::string type;
    settings values;
    std::size_t max_line_bytes = 0;
    /// The index that the first of `stages` had in its graph.
    std::size_t first_stage = 0;
    std::vector<graph_stage> stages;
    std::map<std::string, named_stream> streams;
    std::optional<std::string> inferred;
    bool is_finite = true;
    bool runs = false;
  };

  /// Gives a source's inferred schema if they are to be had without reading its input here.
  using informant = std::function<std::optional<std::string>(const stage_setup&)>;

  /// The same types, whose sources are planned through this memory. Call it once for each compile.
  /// Planning then throws user_error for a running source whose settings have changed, other than
  /// those on lateness and columns that are added.
  registry remembering(const registry& types, const informant& known = {});

  /// Those of the latest compile, as far as it has come.
  inferred_schemas inferred() const;

  /// The sources of the latest compile, by name. They last until the next one.
  std::map<std::string, const planned_source*> latest() const;

  /// Says that the sources of the latest compile are now the ones that run.
  void commit();

 private:
  void add(const source_type& type, const stage_setup& setup, const informant& known,
           graph& stages);
  void refuse_shared_feed(const stage_setup& setup) const;
  static planned_source plan_anew(const source_type& type, stage_setup setup,
                                  const informant& known, graph& stages);
  static planned_source amended(const planned_source& running, const source_type& type,
                                const stage_setup& setup);
  static void add_again(const planned_source& source, const stage_setup& setup, graph& stages);

  /// Also those of a refused reload or a dry run, which hold the rows that they took from a pipe.
  std::map<std::string, planned_source> planned_;
  /// Running sources as the latest compile changes them.
  std::map<std::string, planned_source> amended_;
  std::set<std::string> in_latest_compile_;
};

}  // namespace cep
