// Works out how each column of a plan derives from the columns of sources; see column_ids.hpp.
//
// A source's column counts by its name and type, and so does a registered stage's. An expression
// counts by its structure, and an operator's result by its function and arguments. A stream join
// tags columns with their side. A union's column is the set of what its branches have there, in
// which a constant counts only by its type, so that branches can be labelled and added freely.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libcep/plan/logical/plan_node.hpp"

namespace cep {

/// An id, and what keeps the ids that are made from it the same however steps are fused or nested.
struct column_origin {
  enum class set_kind : std::uint8_t { none, conjunction, disjunction, branches };

  std::uint64_t id = 0;
  /// For a set: its members' ids, ascending. None of them is a set of the same kind.
  set_kind kind = set_kind::none;
  column_ids members;
  std::optional<expression> constant;
};

using column_origins = std::vector<column_origin>;

class provenance {
 public:
  /// Scans of the stream will have the node's ids. Any other stream counts as a source.
  void name_stream(const std::string& name, const node_ptr& node);

  column_ids ids_of(const node_ptr& node);

  /// See stage_identity::conditions. They ascend.
  std::vector<std::uint64_t> conditions_of(const node_ptr& node);

 private:
  class tracer;

  const column_origins& origins_of(const node_ptr& node);

  std::map<node_ptr, column_origins> nodes_;
  std::map<std::string, const column_origins*> streams_;
};

}  // namespace cep
