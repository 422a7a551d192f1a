// The settings that every source with a format has, wherever its bytes come from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/flow/registry.hpp"
#include "libcep/formats/type_evidence.hpp"
#include "libcep/operators/source/watermarking.hpp"

namespace cep {

/// A connector's `own` settings, those that all sources share, and those of the formats.
std::vector<setting_spec> text_setting_specs(const format_list& formats = builtin_formats(),
                                             std::vector<setting_spec> own = {});

/// Each throws user_error for a setting that makes no sense.
read_options read_options_of(const stage_setup& setup, std::string file,
                             const format_list& formats = builtin_formats());
time_rules time_rules_of(const stage_setup& setup, const read_options& options,
                         const inferred_schema& inferred);
std::uint32_t parser_count_of(const stage_setup& setup);

/// Whether it is `delay`, `max_jump` or `max_ahead`. They decide only what becomes of the rows that
/// are still to come, so they may change while a source is read.
bool is_lateness_setting(std::string_view name);

/// Whether it says who a feed is to its peer, or whom it trusts. A feed is opened anew for those.
bool is_credential_setting(std::string_view name);

}  // namespace cep
