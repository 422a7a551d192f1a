// The setting `history` of a feed: files whose rows come before the feed's own.
#pragma once

#include "actors/connectors/file/file_set_stage.hpp"

namespace cep {

setting_spec history_setting();

/// Samples the files, through stage_setup::learn. `live` are the feed's options. Throws user_error
/// if they cannot be read, or if the feed has columns that no file can fill.
file_set_setup plan_history(const stage_setup& setup, const read_options& live);

}  // namespace cep
