// The first stage of a feed, which turns the events of an open feed into chunks.
#pragma once

#include <memory>

#include "actors/connectors/open_feed.hpp"
#include "libcep/formats/chunk_assembler.hpp"
#include "libcep/operators/source/source_stages.hpp"

namespace cep {

/// `inferred` is the event that tells a log how the feed is read.
std::unique_ptr<stage> make_feed_stage(std::unique_ptr<open_feed> feed,
                                       std::unique_ptr<chunk_assembler> assembler,
                                       feed_event inferred, reader_timing timing,
                                       const stage_context& context);

}  // namespace cep
