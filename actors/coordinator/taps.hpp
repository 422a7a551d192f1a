// Lets onlookers see the batches that stages emit.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libcep/data/batch.hpp"
#include "libcep/flow/wiring.hpp"

namespace cep {

/// Called on an actor's thread, one call at a time, so it must only queue the batch or drop it.
/// Columns that the run does not read are absent.
using tap_handler = std::function<void(const schema& columns, const batch& rows)>;

/// A tap lasts as long as this does, through reloads too.
using tap_handle = std::shared_ptr<const void>;

/// The version of a named stream that something reads: by event time, or else in order of arrival.
std::optional<stream_id> stream_in_use(const wiring& actors, const std::string& name);

class tap_list {
 public:
  tap_handle add(std::string stream_name, tap_handler handler);

  /// The streams that are tapped.
  std::set<std::string> names();

  /// For rows that were emitted on another host.
  void show(const std::string& stream_name, const schema& columns, const batch& rows);

  void show(const wiring& actors, stream_id stream, const batch& rows) {
    if (in_use_.load(std::memory_order_relaxed)) show_to_all(actors, stream, rows);
  }

 private:
  struct tap {
    std::string stream_name;
    tap_handler handler;
  };

  std::vector<std::shared_ptr<const tap>> open_taps();
  void show_to_all(const wiring& actors, stream_id stream, const batch& rows);

  std::mutex mutex_;
  std::vector<std::weak_ptr<const tap>> taps_;
  std::atomic<bool> in_use_ = false;
};

}  // namespace cep
