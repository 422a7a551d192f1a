// The first step of compiling: checks each source, stage, query and sink as far as that can be done
// without its inputs' columns, and finds what it reads.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libcep/data/schema.hpp"
#include "libcep/flow/registry.hpp"
#include "libcep/sql/syntax_tree.hpp"
#include "libcep/topology/table_settings.hpp"

namespace cep {

namespace rule_sets {
class rule_compiler;
struct rule_files;
}  // namespace rule_sets

enum class part_kind : std::uint8_t { source, stage, query, sink };

struct topology_part {
  part_kind kind = part_kind::source;
  std::string name;
  location where;
  /// False once a mistake has been reported in it.
  bool sound = true;

  settings values = settings();
  /// The streams that it reads.
  std::vector<placed_text> inputs;
  std::vector<placed_text> partition_by;
  std::optional<std::uint32_t> instances;

  /// One of these is set in a sound part, according to its kind.
  const source_type* source = nullptr;
  const stage_type* stage = nullptr;
  std::shared_ptr<const sql::script> script;
  std::shared_ptr<rule_sets::rule_files> rules;

  /// For a query: the names that it defines with CREATE TABLE and INTO.
  std::vector<placed_text> tables;
  std::vector<placed_text> results;
  /// For a query: what relative paths in it start from.
  std::string folder;

  /// Its own name, and those that it defines.
  std::vector<placed_text> names() const;
  /// "the sink 'results'".
  std::string description() const;
};

struct topology_parts {
  std::vector<topology_part> parts;
  /// The [sources.NAME] tables with no type, which change the settings of a CREATE TABLE NAME.
  std::vector<const topology_table*> table_changes;
  /// The topology's own, with those that its scripts declare.
  std::vector<topology_table> sinks;
};

topology_parts read_parts(const topology& written, const registry& types,
                          const engine_options& options, const rule_sets::rule_compiler& rules,
                          problem_list& problems);

/// A stage's table, filled in from [defaults]; of two prefixes, the longer wins.
topology_table with_defaults(topology_table table, const stage_type& type, const topology& written);

/// Names are compared as SQL compares them, in any letter case.
bool lists_name(const std::vector<placed_text>& names, std::string_view name);

}  // namespace cep
