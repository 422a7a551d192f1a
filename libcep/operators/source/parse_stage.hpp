// The stage that turns chunks into rows. It keeps no state, so any number of instances may share
// the work.
#pragma once

#include <memory>

#include "libcep/flow/stage_plan.hpp"
#include "libcep/formats/type_evidence.hpp"

namespace cep {

/// A column that never has values. It is wanted if the rows' order in time matters, which is how a
/// reader of several files learns that it has to merge them.
inline field merge_marker() { return {"merged", data_type::boolean}; }

struct parsing_rules {
  std::shared_ptr<const read_options> options;
  /// Whether it also fills the columns that nothing reads, for rows that will wait in the source
  /// and may meet a new query after a reload.
  bool fills_spares = false;
  schema metadata;
  /// Whether its input and its output end with the merge_marker.
  bool may_merge = false;
};

/// Its output has the inferred columns, those of the metadata, and then two more: each row's raw
/// bytes, and its control record. Making it throws user_error if a column is wanted that was found
/// ambiguous.
stage_plan plan_parsing(const inferred_schema& inferred, const parsing_rules& rules);

}  // namespace cep
