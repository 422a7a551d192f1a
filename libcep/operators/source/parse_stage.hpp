// The stage that turns chunks into rows. It keeps no state, so any number of instances may share
// the work.
#pragma once

#include <memory>

#include "libcep/flow/stage_plan.hpp"
#include "libcep/formats/type_evidence.hpp"

namespace cep {

/// Its output has the form's columns and then two more: each row's raw text, and its note (see
/// note_kind). Making it throws user_error if a column is wanted that the form found ambiguous.
/// With `fills_spares` it also fills the columns that nothing reads, for rows that will wait in the
/// source and may meet a new query after a reload.
stage_plan plan_parsing(const inferred_schema& form, std::shared_ptr<const read_options> options,
                        bool fills_spares = false);

}  // namespace cep
