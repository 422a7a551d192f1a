// The settings that every source of CSV or JSON Lines has, wherever its bytes come from.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libcep/flow/registry.hpp"
#include "libcep/formats/type_evidence.hpp"
#include "libcep/operators/source/watermarking.hpp"

namespace cep {

std::vector<setting_spec> text_setting_specs();

/// Each throws user_error for a setting that makes no sense.
read_options read_options_of(const stage_setup& setup, std::string file);
time_rules time_rules_of(const stage_setup& setup, const read_options& options,
                         const inferred_schema& form);
std::uint32_t parser_count_of(const stage_setup& setup);

}  // namespace cep
