// The first stage of a feed with a `history`. It reads those files, and then the feed, which
// receives meanwhile.
#pragma once

#include <memory>

#include "libcep/formats/text_layout.hpp"
#include "libcep/operators/source/source_stages.hpp"

namespace cep {

/// They are the stages of a set of files and of a feed. The options are the feed's.
std::unique_ptr<stage> make_backfill_stage(std::unique_ptr<stage> history,
                                           std::unique_ptr<stage> live,
                                           std::shared_ptr<const read_options> options);

/// The feed's stage within such a one; any other stage itself.
stage& live_stage_of(stage& running);

}  // namespace cep
