// The files of a rule set, parsed. A file that a running graph has planned is not parsed or bound
// again while it and what it reads stay the same, so a reload compiles only the rules that changed.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libcep/operators/rules/rule.hpp"
#include "libcep/plan/logical/plan_node.hpp"
#include "libcep/plan/rules/rule_compiler.hpp"
#include "libcep/sql/syntax_tree.hpp"

namespace cep::rule_sets {

struct planned_rule : rule {
  /// What it was planned from. `context` is a hash of its streams and of its set's settings.
  std::shared_ptr<const document> text;
  std::vector<sql::identifier> reads;
  engine_options options;
  std::uint64_t context = 0;

  /// What its first step reads: a scan, or if it has no steps, possibly its whole plan.
  node_ptr input;
  time_use time = time_use::as_its_reader;
  schema columns;
  bool is_timed = false;
  bool gives_changes = false;
};

struct rule_file {
  std::string name;
  std::shared_ptr<const document> text;
  /// The streams that it reads.
  std::vector<sql::identifier> reads;
  /// One of these is set.
  std::unique_ptr<sql::script> script;
  std::shared_ptr<const planned_rule> earlier;
};

struct rule_files {
  /// Ascending by name.
  std::vector<rule_file> files;
  /// Where they were named.
  location where;
};

/// Throws one user_error with the mistakes of all.
rule_files read_rules(const std::vector<std::shared_ptr<const document>>& texts,
                      const engine_options& options, location where, const rule_compiler& compiler);

/// Each once, where it is first written.
std::vector<sql::identifier> streams_read_by(const rule_files& rules);

/// Throws user_error.
sql::script parse_rule(const std::shared_ptr<const document>& text, const engine_options& options);

/// Throws the first few of the problems, if there are any, and says how many more there are.
void refuse_rules(std::vector<diagnostic> problems, const location& where);

/// Those of each rule in turn.
std::vector<diagnostic> in_turn(const std::vector<std::vector<diagnostic>>& by_rule);

}  // namespace cep::rule_sets
