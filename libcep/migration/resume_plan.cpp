#include "libcep/migration/resume_plan.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "libcep/data/column_builder.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/source_rules.hpp"

namespace cep {
namespace {

constexpr const char* start_over = "remove the checkpoints to start over";

/// The same rows with the columns of `to`. One that is wanted and was not there is NULL.
batch reshaped(const batch& rows, const schema& from, const schema& to, const column_mask& wanted,
               bool& has_gaps) {
  std::vector<column> columns(to.size());
  for (std::size_t i = 0; i < to.size(); ++i) {
    const auto was =
        i < from.size() && from[i].name == to[i].name ? i : find_column(from, to[i].name);
    if (was && from[*was].type == to[i].type) columns[i] = rows.column_at(*was);
    if (columns[i].present() || !wanted[i]) continue;
    column_builder nulls(to[i].type);
    while (nulls.size() < rows.stored_rows()) nulls.append_null();
    columns[i] = nulls.finish();
    has_gaps = true;
  }
  return rows.with_columns(std::move(columns));
}

class resume_planner {
 public:
  resume_planner(checkpoint from, const wiring& after, const placement& threads, location where)
      : from_(std::move(from)),
        old_(graph_of(from_.stages)),
        after_(after),
        where_(std::move(where)),
        plan_{.changes = plan_reload(old_.actors, old_.threads, after, threads)} {}

  resume_plan plan() && {
    check_sources();
    check_finished();
    note_departures();
    std::map<std::string, std::vector<waiting_rows>> rehomed;
    for (const stage_change& change : plan_.changes) {
      if (change.before && !change.keeps_waiting_rows) rehomed[change.name] = rehome(change);
    }
    plan_.saved = carry_over(std::move(from_.saved), plan_.changes, old_.actors, after_);
    for (auto& [name, waiting] : rehomed) {
      if (!waiting.empty() && plan_.saved.contains(name)) {
        plan_.saved[name].waiting = std::move(waiting);
      }
    }
    return std::move(plan_);
  }

 private:
  const graph_stage& before(const stage_change& change) const {
    return old_.actors.stages().at(*change.before);
  }

  bool is_of_source(const stage_change& change) const {
    return from_.sources.contains(std::string(owner_name(change.name)));
  }

  void check_sources() const {
    for (const stage_change& change : plan_.changes) {
      if (!change.before || !change.after || !before(change).inputs.empty()) continue;
      const graph_stage& next = after_.stages().at(*change.after);
      if (next.plan.definition == before(change).plan.definition) continue;
      throw changed_source(change.name, "input", where_);
    }
    for (const stage_change& change : plan_.changes) {
      if (!change.keeps_state() || !is_of_source(change)) {
        continue;
      }
      const auto& was = before(change).plan.outputs;
      const auto& is = after_.stages().at(*change.after).plan.outputs;
      // A table of SQL may have further stages under its name, which follow the query.
      if (!change.name.ends_with(".order") || was.empty() || is.empty()) continue;
      if (was[0].columns == is[0].columns) continue;
      throw user_error("cannot resume: the columns of " + in_quotes(owner_name(change.name)) +
                           " are not those of the checkpoint",
                       where_, std::string("give it the same input, or ") + start_over);
    }
  }

  void check_finished() const {
    const auto differs = [&](const stage_change& change) {
      // All that can have changed in a source's open stages is its pace.
      if (change.keeps_state() && before(change).plan.take_over && is_of_source(change))
        return false;
      return change.kind != change_kind::kept && change.kind != change_kind::moved;
    };
    const auto first = std::find_if(plan_.changes.begin(), plan_.changes.end(), differs);
    if (from_.has_finished() && first != plan_.changes.end()) {
      throw user_error(
          fmt::format("this run has already finished, so it is too late for {} to be {}",
                      in_quotes(first->name), to_string(first->kind)),
          where_, start_over);
    }
    std::set<std::string> finished;
    for (const auto& [name, state] : from_.saved) {
      if (state.finished) finished.insert(name);
    }
    const auto starved = starved_stages(plan_.changes, old_.actors, after_, finished);
    if (starved.empty()) return;
    throw user_error("cannot resume: " + starved.front(), where_,
                     std::string("give the source a new name to read it again, or ") + start_over);
  }

  void note_departures() {
    plan_.departed = std::move(from_.departed);
    for (const stage_change& change : plan_.changes) {
      if (!change.before || change.keeps_state()) continue;
      const graph_stage& gone = before(change);
      const saved_stage& state = from_.saved.at(gone.name);
      plan_.departed.add(gone.name, gone.inputs.empty(), state.report);
      if (state.finished || !gone.plan.outputs.empty()) continue;
      for (const std::string& path : gone.plan.files_written) {
        if (path == "-") continue;
        plan_.warnings.push_back(in_quotes(path) +
                                 " is written no more, and is left as it is: it may "
                                 "end with rows, or part of one, from after the checkpoint");
      }
    }
  }

  /// The input of the new stage that takes the place of one of the old.
  std::optional<std::uint32_t> successor_of(const stage_change& change, std::uint32_t input) const {
    if (!change.keeps_state()) return std::nullopt;
    const graph_stage& old = before(change);
    const graph_stage& next = after_.stages().at(*change.after);
    if (!next.plan.outputs.empty() && next.inputs.size() == old.inputs.size()) return input;
    const stream_id was = old.inputs[input];
    const std::string& producer = old_.actors.stages().at(was.stage).name;
    for (const bool exactly : {true, false}) {
      for (std::uint32_t i = 0; i < next.inputs.size(); ++i) {
        const std::string& name = after_.stages().at(next.inputs[i].stage).name;
        if (next.inputs[i].output != was.output) continue;
        if (exactly ? name == producer : owner_name(name) == owner_name(producer)) return i;
      }
    }
    return std::nullopt;
  }

  /// At a reload the old stage takes the rows that waited for it, but here it is gone.
  std::vector<waiting_rows> rehome(const stage_change& change) {
    const graph_stage& old = before(change);
    std::vector<waiting_rows> kept;
    std::size_t dropped = 0;
    bool has_gaps = false;
    for (const waiting_rows& waiting : from_.saved.at(old.name).waiting) {
      const auto input = successor_of(change, waiting.input);
      if (!input) {
        for (const batch& rows : waiting.batches) dropped += rows.size();
        continue;
      }
      const stream_id is = after_.stages().at(*change.after).inputs[*input];
      kept.push_back({*input});
      for (const batch& rows : waiting.batches) {
        kept.back().batches.push_back(
            reshaped(rows, old_.actors.stages().columns(old.inputs[waiting.input]),
                     after_.stages().columns(is), after_.wanted(is.stage)[is.output], has_gaps));
      }
    }
    if (has_gaps) {
      plan_.warnings.push_back("columns that are new to " + in_quotes(change.name) +
                               " are NULL in the rows that were waiting for it");
    }
    if (dropped > 0) {
      plan_.warnings.push_back(
          fmt::format("{} rows that were waiting for {} have no place in the changed topology",
                      dropped, in_quotes(old.name)));
    }
    return kept;
  }

  checkpoint from_;
  outlined_graph old_;
  const wiring& after_;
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
                        const location& where) {
  return resume_planner(std::move(from), after, threads, where).plan();
}

void rename_file(checkpoint& whole, const std::string& from, const std::string& to) {
  auto record = whole.files.extract(from);
  if (!record) return;
  record.key() = to;
  whole.files.insert(std::move(record));
  for (stage_outline& each : whole.stages) {
    stage_plan& plan = each.stage.plan;
    for (auto* paths : {&plan.files_read, &plan.files_written}) {
      const auto named = std::find(paths->begin(), paths->end(), from);
      if (named == paths->end()) continue;
      *named = to;
      replace_path(plan.definition, from, to);
      replace_path(plan.description, from, to);
    }
  }
}

}  // namespace cep
