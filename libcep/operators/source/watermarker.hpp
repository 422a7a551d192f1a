// The stage that watermarking.hpp plans.
#pragma once

#include <memory>
#include <vector>

#include "libcep/operators/source/watermarking.hpp"

namespace cep {

/// `wanted` is what is read of each of its outputs.
bool judges_lateness(const time_rules& time, const std::vector<column_mask>& wanted);
column_mask values_read(const time_rules& time, std::size_t values,
                        const std::vector<column_mask>& wanted);

std::unique_ptr<stage> make_watermarker(const ordering_setup& setup, const schema& columns,
                                        const stage_context& context);

}  // namespace cep
