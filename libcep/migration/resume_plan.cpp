#include "libcep/migration/resume_plan.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/carry_over.hpp"
#include "libcep/migration/format1.hpp"
#include "libcep/migration/source_rules.hpp"
#include "libcep/migration/warnings.hpp"
#include "libcep/operators/source/added_columns.hpp"

namespace cep {
namespace {

constexpr const char* start_over = "remove the checkpoints to start over";

std::set<std::string> finished_stages_in(const snapshot& saved) {
  std::set<std::string> finished;
  for (const auto& [name, state] : saved) {
    if (state.finished) finished.insert(name);
  }
  return finished;
}

class resume_planner {
 public:
  resume_planner(checkpoint from, graph_spec after, location where,
                 const std::set<std::string>& edited)
      : from_(std::move(from)),
        change_(std::move(from_.stages), std::move(after),
                {edited, finished_stages_in(from_.saved)}),
        where_(std::move(where)),
        plan_{.changes = change_.plan(), .warnings = warnings_of(change_)} {}

  resume_plan plan(const row_mapper& map) && {
    check_sources();
    check_finished();
    note_departures();
    migrated_state carried = migrate(change_, std::move(from_.saved), from_.forwarded, map);
    plan_.saved = std::move(carried.saved);
    for (const auto& [name, rows] : carried.dropped) drop(name, rows);
    plan_.warnings.insert(plan_.warnings.end(), carried.warnings.begin(), carried.warnings.end());
    return std::move(plan_);
  }

 private:
  const stage_spec& before(const stage_change& change) const {
    return change_.before().at(*change.before);
  }

  bool is_of_source(const stage_change& change) const {
    return change.before && change.after && from_.sources.contains(before(change).owner);
  }

  void check_sources() const {
    for (const stage_change& change : plan_.changes) {
      if (!is_of_source(change)) continue;
      const stage_spec& old = before(change);
      const stage_spec& next = change_.after().at(*change.after);
      if (old.role() == stage_role::reader && !have_same_definition(old, next)) {
        throw changed_source(change.name, "input", where_);
      }
      if (old.role() != stage_role::watermarker || !change.keeps_state()) continue;
      const schema& had = old.outputs[0].columns;
      if (had == next.outputs[0].columns) continue;
      const bool was_declared = from_.sources.at(old.owner).settings.contains("columns");
      if (was_declared && first_added_column(had, next.outputs[0].columns)) continue;
      throw user_error("cannot resume: the columns of " + in_quotes(old.owner) +
                           " are not those of the checkpoint",
                       where_, std::string("give it the same input, or ") + start_over);
    }
  }

  void check_finished() const {
    const auto differs = [&](const stage_change& change) {
      // All that can have changed in a source's open stages is its pace.
      if (change.keeps_state() && before(change).can.holds_open && is_of_source(change))
        return false;
      return change.kind != change_kind::kept && change.kind != change_kind::moved;
    };
    const auto first = std::ranges::find_if(plan_.changes, differs);
    if (from_.has_finished() && first != plan_.changes.end()) {
      throw user_error(
          fmt::format("this run has already finished, so it is too late for {} to be {}",
                      in_quotes(first->name), to_string(first->kind)),
          where_, start_over);
    }
    const auto starved = starved_stages(change_, finished_stages_in(from_.saved));
    if (starved.empty()) return;
    throw user_error("cannot resume: " + starved.front(), where_,
                     std::string("give the source a new name to read it again, or ") + start_over);
  }

  void drop(const std::string& stage_name, std::uint64_t rows) {
    plan_.departed.add(stage_name, false, {.rows_dropped = rows});
    plan_.rows_dropped += rows;
  }

  void note_departures() {
    plan_.departed = std::move(from_.departed);
    for (const stage_change& change : plan_.changes) {
      if (!change.before || change.keeps_state()) continue;
      const stage_spec& gone = before(change);
      const saved_stage& state = from_.saved.at(gone.name);
      plan_.departed.add(gone.name, gone.inputs.empty(), state.report);
      if (state.finished || gone.role() != stage_role::sink) continue;
      drop(gone.name, state.report.rows_held);
      for (const std::string& note : state.report.notes) {
        plan_.warnings.push_back("the sink " + in_quotes(gone.name) +
                                 " is gone, and what it held is lost: " + note);
      }
      for (const std::string& path : gone.files_written) {
        if (path == "-") continue;
        plan_.warnings.push_back(in_quotes(path) +
                                 " is written no more, and is left as it is: it may "
                                 "end with rows, or part of one, from after the checkpoint");
      }
    }
  }

  checkpoint from_;
  graph_change change_;
  location where_;
  resume_plan plan_;
};

void replace_path(std::string& text, const std::string& from, const std::string& to) {
  if (const std::size_t at = text.rfind(from); at != std::string::npos) {
    text.replace(at, from.size(), to);
  }
}

}  // namespace

resume_plan plan_resume(checkpoint from, const wiring& after, const placement& threads,
                        const location& where, const std::set<std::string>& edited) {
  const auto doubts =
      from.descriptions.empty() ? std::vector<std::string>() : adopt_identities(from, after);
  resume_plan plan =
      plan_resume(std::move(from), specs_of(after, threads), mapper_of(after), where, edited);
  plan.warnings.insert(plan.warnings.end(), doubts.begin(), doubts.end());
  return plan;
}

resume_plan plan_resume(checkpoint from, graph_spec after, const row_mapper& map,
                        const location& where, const std::set<std::string>& edited) {
  return resume_planner(std::move(from), std::move(after), where, edited).plan(map);
}

void rename_file(checkpoint& whole, const std::string& from, const std::string& to) {
  auto record = whole.files.extract(from);
  if (!record) return;
  record.key() = to;
  whole.files.insert(std::move(record));
  for (std::size_t i = 0; i < whole.stages.size(); ++i) {
    stage_spec& spec = whole.stages[i];
    for (auto* paths : {&spec.files_read, &spec.files_written}) {
      const auto named = std::ranges::find(*paths, from);
      if (named == paths->end()) continue;
      *named = to;
      replace_path(spec.definition, from, to);
      if (i < whole.descriptions.size()) replace_path(whole.descriptions[i], from, to);
    }
  }
}

}  // namespace cep
