// The first stage of a feed, whose reader runs on a thread of its own and pushes what it receives.
#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "actors/connectors/event_queue.hpp"
#include "libcep/formats/chunk_assembler.hpp"
#include "libcep/operators/source/source_stages.hpp"

namespace cep {

/// A feed whose reader is running, and what has been read of it.
struct open_feed {
  open_feed(const feed_plan& plan, std::shared_ptr<const read_options> options,
            const feed_offsets& from);
  ~open_feed() { stop(); }
  open_feed(const open_feed&) = delete;
  open_feed& operator=(const open_feed&) = delete;

  /// Asks the reader to end. Its last event says that it has.
  void stop();

  std::function<void(const diagnostic&)> warn;
  event_queue queue;
  /// Out of the queue, and not yet in the assembler.
  std::vector<feed_event> taken;
  chunk_assembler assembler;
  /// Last, so that it ends before the rest is destroyed.
  std::jthread reader;
};

using feed_opener = std::function<std::unique_ptr<open_feed>(const feed_offsets& from)>;

/// It opens the feed at once, and a replayable one again if it loads offsets.
std::unique_ptr<stage> make_feed_stage(feed_opener open, const feed_plan& plan,
                                       reader_timing timing, const stage_context& context);

}  // namespace cep
