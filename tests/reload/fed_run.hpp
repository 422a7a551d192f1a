// A running topology whose source is a named pipe that the test writes to.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "actors/coordinator/live_topology.hpp"
#include "tests/support/checkpoints.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {

class fed_run {
 public:
  /// The pipes are "feed.pipe" and "other.pipe", beside the topology's file.
  fed_run();
  ~fed_run();

  fed_run(const fed_run&) = delete;
  fed_run& operator=(const fed_run&) = delete;

  const scratch_folder& folder() const { return folder_; }
  live_topology& live() { return *live_; }

  void start(const std::string& toml);
  reload_report reload(const std::string& toml, reload_mode mode = reload_mode::apply);
  /// Reloads while another thread feeds the text.
  reload_report reload_while_feeding(const std::string& toml, std::string_view text);
  /// The message with which a reload is refused; empty if it is not.
  std::string refusal_of(const std::string& toml);

  /// Ends a run that takes checkpoints at a last one, and resumes from it.
  resume_report resume(const std::string& toml);

  /// Gives each replay a speed.
  void set_pace(const std::function<double()>& speed);

  void feed(std::string_view text, std::size_t pipe = 0) const;
  /// Waits until the sources have counted this many rows in all.
  void await_rows(std::uint64_t count);
  /// Closes the pipes, and waits for the run to end. Throws if it fails.
  run_result finish();

  /// The lines of a file in the folder.
  std::vector<std::string> lines_of(std::string_view file) const;
  std::string warnings() const;

 private:
  scratch_folder folder_;
  registry types_;
  std::vector<int> pipes_;
  mutable std::mutex mutex_;
  std::string warnings_;
  std::unique_ptr<live_topology> live_;
};

/// What became of the stages whose names begin so, such as "kept" or "added+removed".
std::string changes_of(const reload_report& report, std::string_view prefix);

}  // namespace cep::test
