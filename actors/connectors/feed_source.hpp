// What every live source shares. A connector supplies a feed_reader, which moves bytes from its
// peers to a feed_queue, and gets framing, types, time, reload and the store of rejected rows.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "actors/connectors/feed_queue.hpp"
#include "libcep/flow/registry.hpp"

namespace cep {

class feed_reader {
 public:
  virtual ~feed_reader() = default;

  /// Before run, has a replayable feed go on from the offsets that it gave in an earlier run.
  virtual void resume_from(const feed_offsets& /*offsets*/) {}
  /// Reads, on a thread of its own, until it is asked to stop. If it throws, the run fails.
  virtual void run(const std::stop_token& stop) = 0;
};

struct feed_plan {
  /// Names the feed in messages, so it holds no secret: "tcp://127.0.0.1:9000".
  std::string name;
  /// Takes what the reader needs, such as a port, or throws user_error. The queue outlives it.
  std::function<std::unique_ptr<feed_reader>(feed_queue&)> open;
  /// Whether its rows stay where they are after they have been read.
  bool is_replayable = false;
  /// Whether its reader names partitions in notes, so that rows wait for the slowest.
  bool has_partitions = false;
  /// Set if it is a file, which may be opened even by a topology that will not run.
  std::string file;
};

/// `accepts` has the connector's own settings. `plan` checks them, and opens nothing.
source_type feed_source_type(std::string name, std::string description,
                             std::vector<setting_spec> accepts,
                             std::function<feed_plan(const stage_setup&)> plan);

}  // namespace cep
