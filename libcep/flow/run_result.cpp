#include "libcep/flow/run_result.hpp"

#include <algorithm>

#include "libcep/flow/graph.hpp"

namespace cep {

void add_report(stage_report& total, const stage_report& part) {
  total.rows_read += part.rows_read;
  total.rows_late += part.rows_late;
  total.rows_rejected += part.rows_rejected;
  total.rows_dropped += part.rows_dropped;
  total.rows_held += part.rows_held;
  total.notes.insert(total.notes.end(), part.notes.begin(), part.notes.end());
  if (total.failure.empty()) total.failure = part.failure;
}

void run_result::add(const std::string& actor_name, bool is_source, const stage_report& report) {
  const std::string_view name = owner_name(actor_name);
  auto owner = std::find_if(reports.begin(), reports.end(),
                            [&](const owner_report& each) { return each.name == name; });
  if (owner == reports.end()) owner = reports.insert(owner, {std::string(name)});
  owner->is_source = owner->is_source || is_source;
  add_report(owner->report, report);
  if (!report.failure.empty()) failures.push_back(actor_name + ": " + report.failure);
}

}  // namespace cep
