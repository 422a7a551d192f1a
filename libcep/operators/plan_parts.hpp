// What the plans of the stateful operators have in common.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "libcep/flow/stage_plan.hpp"

namespace cep {

/// A plan with one output, that is spread by its keys if it has any.
stage_plan keyed_plan(schema output, tie_source ties, const std::vector<std::size_t>& keys);

/// Has the stage read the `needed` columns, and those that are wanted of the input's columns, which
/// it passes on as its first.
void pass_columns_on(stage_plan& plan, column_mask needed);

/// The stage_plan::inherit of a stage that has such a function.
template <class Stage>
void inherit_as(stage& successor, stage& predecessor) {
  dynamic_cast<Stage&>(successor).inherit(dynamic_cast<Stage&>(predecessor));
}

/// For a stage_plan::definition: "; a BIGINT; b VARCHAR". A stage that holds whole rows depends on
/// all of its input's columns.
std::string describe_types(const schema& input, std::span<const std::size_t> columns);
std::string describe_types(const schema& input);

void mark(std::span<const std::size_t> columns, column_mask& mask);
column_mask mask_of(const schema& input, std::span<const std::size_t> columns);

/// The same columns, none of which serves as time.
schema without_times(schema columns);

/// "a, b".
std::string list_names(const schema& input, std::span<const std::size_t> columns);
/// " by a, b", or nothing if there are no keys.
std::string describe_keys(const schema& input, std::span<const std::size_t> keys);

}  // namespace cep
