// Reloads a running topology at SIGHUP, or when its files are saved, and says what came of it.
#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <optional>
#include <thread>

#include "actors/coordinator/live_topology.hpp"
#include "actors/coordinator/tables/file_watch.hpp"

namespace cep::cli {

/// Reloads, and prints the report or the reason for a refusal. Throws what the reload does.
reload_report reload_and_tell(live_topology& live);

/// A reload has a thread of its own, since it may wait for the first rows of a new source, and the
/// program must still heed a signal to stop.
class reloader {
 public:
  reloader(std::shared_ptr<live_topology> live, bool watches_files);
  /// Abandons a reload that is waiting for a silent source.
  ~reloader();

  reloader(const reloader&) = delete;
  reloader& operator=(const reloader&) = delete;

  /// Starts a reload if one is due and none is under way. It does not wait; call it often.
  void poll();

 private:
  bool was_saved();

  std::shared_ptr<live_topology> live_;
  std::optional<file_watch> watch_;
  /// No later than the latest reading of the files began.
  std::chrono::system_clock::time_point read_at_;
  std::chrono::steady_clock::time_point next_look_;
  std::thread worker_;
  std::future<void> finished_;
};

}  // namespace cep::cli
