// The first stages of a live source: one that hands on what has arrived, and one that records when.
#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "actors/connectors/feed_assembler.hpp"
#include "actors/connectors/feed_source.hpp"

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
  feed_queue queue;
  /// Out of the queue, and not yet in the assembler.
  std::vector<feed_event> taken;
  feed_assembler assembler;
  /// Last, so that it ends before the rest is destroyed.
  std::jthread reader;
};

struct feed_timing {
  /// An idle note follows each silence of this length, unless it is 0.
  duration idle_step{0};
  /// Whether each chunk has the time at which it arrived.
  bool is_stamped = false;
};

using feed_opener = std::function<std::unique_ptr<open_feed>(const feed_offsets& from)>;

/// It opens the feed at once, and a replayable one again if it loads offsets.
std::unique_ptr<stage> make_feed_stage(feed_opener open, const feed_plan& plan, feed_timing timing,
                                       const stage_context& context);

/// Follows the parsing of stamped chunks, and adds their time as the last column of values.
stage_plan plan_stamping(schema parsed, const std::string& column_name);

}  // namespace cep
