// The reader of `follow` for several files. Each is a partition, which the watermark waits for
// while it has bytes unread.
#pragma once

#include <memory>
#include <string>

#include "actors/connectors/event_queue.hpp"

namespace cep {

/// With `knows_year`, a file's date is not used for times that name no year.
std::unique_ptr<feed_reader> make_set_follower(const std::string& path, bool knows_year,
                                               event_queue& queue);

}  // namespace cep
