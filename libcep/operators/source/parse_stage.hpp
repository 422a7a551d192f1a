// The stage that turns chunks into rows. It keeps no state, so any number of instances may share
// the work.
#pragma once

#include <memory>

#include "libcep/flow/stage_plan.hpp"
#include "libcep/formats/type_evidence.hpp"

namespace cep {

/// Its output has the inferred columns, those of `metadata`, and then two more: each row's raw
/// bytes, and its control record. Making it throws user_error if a column is wanted that was found
/// ambiguous. With `fills_spares` it also fills the columns that nothing reads, for rows that will
/// wait in the source and may meet a new query after a reload.
stage_plan plan_parsing(const inferred_schema& inferred,
                        const std::shared_ptr<const read_options>& options,
                        bool fills_spares = false, const schema& metadata = {});

}  // namespace cep
