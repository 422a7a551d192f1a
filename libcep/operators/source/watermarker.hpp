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

/// Has a watermarker read a time that was only guessed although it judges no row by it, so that the
/// rows in order of arrival carry the watermark.
void keep_time(stage_plan& watermarker);

std::unique_ptr<stage> make_watermarker(const ordering_setup& setup, const schema& columns,
                                        const stage_context& context);

}  // namespace cep
