// A pipe in a run with checkpoints. It is framed as a file is, and its chunks go through a feed
// log.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "actors/connectors/file/read_stage.hpp"
#include "cep/connector.hpp"
#include "libcep/migration/feed_segment.hpp"

namespace cep {

/// Each reader begins with the event `inferred`, and goes on in the input where the last one
/// stopped.
feed_plan plan_logged_pipe(const std::shared_ptr<open_input>& input, const feed_event& inferred);

/// The chunks in the entry of a read stage, by which release 0.1 read pipes. Nothing, with nothing
/// read, for the entry of a feed stage.
std::optional<std::vector<feed_event>> adopt_unlogged_pipe(decoder& entry);

}  // namespace cep
