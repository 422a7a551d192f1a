// What the user is told of a run that goes on from a checkpoint.
#pragma once

#include <string>
#include <vector>

#include "libcep/migration/reload_plan.hpp"

namespace cep {

struct resume_report {
  /// The run had ended, so there is nothing left to do.
  bool had_finished = false;
  /// How far each source had come, the furthest first.
  std::vector<switch_point> resumed_at;
  reload_plan changes;
  /// The sum of the rows in `resumed_at`.
  std::uint64_t rows_read = 0;

  bool has_changes() const;
};

/// "resumed at row N of SOURCE", and below it the reload's report if anything has changed.
std::string describe(const resume_report& report);

/// `saved` is what the graph loads.
resume_report report_resume(const wiring& actors, const snapshot& saved, reload_plan changes);

/// Of one source.
std::uint64_t rows_read_by(std::string_view source, const snapshot& saved);

}  // namespace cep
