// Chooses and runs the shipped topology that analyses an input, for `cep soccer analyse` and the
// demo.
#pragma once

#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include <cep/command.hpp>

#include "apps/soccer/report/report.hpp"

namespace cep::soccer {

/// A temporary folder with the shipped topologies, which is removed with this.
class work_folder {
 public:
  work_folder();
  ~work_folder();
  work_folder(const work_folder&) = delete;
  work_folder& operator=(const work_folder&) = delete;

  const std::string& path() const { return path_; }
  std::ofstream create(std::string_view name) const;
  /// Throws run_error if it fails.
  void write(std::ofstream& out, std::string_view text) const;

 private:
  std::string path_;
};

struct analysis_request {
  /// Nothing if --set describes the source.
  std::optional<std::string> input;
  std::optional<std::string> metadata;
  std::optional<std::string> rate;
  std::optional<std::string> pitch;
  std::optional<std::string> home_attacks;
  std::optional<std::string> out;
  std::optional<std::string> report;
  /// A folder of topologies, in place of those inside the program.
  std::optional<std::string> config;
  /// The input is sensor rows of the simulator, and need not be there yet.
  bool is_simulated = false;
  /// As the demo does, it takes a pipe for sensor rows, and writes of those the results of
  /// pipeline.toml and no others.
  bool has_four_queries_only = false;
};

class analysis {
 public:
  /// Throws user_error for a request or a topology that is wrong.
  analysis(const analysis_request& asked, const work_folder& folder,
           const command_context& program);

  /// Prints the summary that the run leaves in `report`, and gives the exit status.
  int run(latest<report_state>& report, command_context& program) const;

 private:
  topology_run planned_;
  bool prints_summary_ = false;
};

}  // namespace cep::soccer
