// Does a piece of work in a process of its own, so that its CPU time and memory are its own, and it
// can be ended at any moment.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace cep {

/// Takes the share of the work that is done.
using progress_sink = std::function<void(double)>;

/// Is told that share some twenty times a second, and says whether to go on.
using child_watcher = std::function<bool(double)>;

struct child_report {
  std::string answer;
  /// With those of the processes that it started and waited for: their sum, and the most of any.
  double cpu_seconds = 0;
  std::uint64_t peak_bytes = 0;
};

/// The caller has no other thread, since the process is a fork of it. Nothing if the watcher ended
/// it. What `work` throws is thrown here, as a user_error or a run_error.
std::optional<child_report> in_child_process(
    const std::function<std::string(const progress_sink&)>& work, const child_watcher& watch);

}  // namespace cep
