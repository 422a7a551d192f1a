// Chooses and runs the shipped topology that analyses an input, for `cep soccer analyse` and the
// demo.
#pragma once

#include <string>

#include <cep/command.hpp>

#include "apps/soccer/commands/input_form.hpp"
#include "apps/soccer/commands/work_folder.hpp"
#include "apps/soccer/report/report.hpp"

namespace cep::soccer {

class analysis {
 public:
  /// Throws user_error for a request or a topology that is wrong.
  analysis(const analysis_request& asked, const work_folder& folder,
           const command_context& program);

  /// Prints the summary that the run leaves in `report`, and gives the exit status.
  int run(latest<report_state>& report, command_context& program) const;

 private:
  topology_run planned_;
  /// Where a feed stores the rows that it rejects.
  std::string rejected_;
  bool prints_summary_ = false;
};

}  // namespace cep::soccer
