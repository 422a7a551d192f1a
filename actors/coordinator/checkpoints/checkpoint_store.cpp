#include "actors/coordinator/checkpoints/checkpoint_store.hpp"

#include <utility>

#include "actors/connectors/file/output_file.hpp"
#include "actors/connectors/log/log_folder.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/resume_plan.hpp"
#include "libcep/migration/source_rules.hpp"

namespace cep {
namespace {

/// Each stream of an embedded engine has a type of its own, numbered in the order of their making.
std::string lasting_type(const std::string& type) {
  return type.starts_with("pushed.") ? "pushed" : type;
}

table_versions versions_in(const source_records& records) {
  table_versions versions;
  for (const auto& [name, record] : records) {
    const auto found = record.settings.find(table_version_key);
    if (found != record.settings.end()) versions[name] = found->second;
  }
  return versions;
}

}  // namespace

std::shared_ptr<const source_notes> note_sources(const source_memory& sources,
                                                 const table_versions& versions) {
  source_notes notes;
  for (const auto& [name, source] : sources.latest()) {
    notes.records[name] = {lasting_type(source->type), lasting_settings(source->values),
                           source->inferred};
    if (versions.contains(name))
      notes.records[name].settings[table_version_key] = versions.at(name);
    if (source->type != "file" || source->is_finite) continue;
    // A pipe brings other bytes next time, which may or may not begin with a header.
    notes.records[name].inferred.reset();
  }
  return std::make_shared<const source_notes>(std::move(notes));
}

checkpoint_store::checkpoint_store(checkpoint_settings chosen, run::warning_handler warn,
                                   const std::function<void()>& before_reading)
    : settings_(std::move(chosen)),
      warn_(warn ? std::move(warn) : log_warning),
      folder_(settings_.folder, settings_.where),
      files_(folder_.path()) {
  if (before_reading && folder_.has_checkpoints()) before_reading();
  newest_ = folder_.newest(warn_);
  has_inexact_decimals_ = newest_ && newest_->has_inexact_decimals;
}

std::optional<std::string> checkpoint_store::recall(const stage_setup& source) const {
  if (!newest_ || !newest_->sources.contains(source.name)) return std::nullopt;
  const source_record& before = newest_->sources.at(source.name);
  require_same_settings(source.name, before, source.values);
  // Nothing vouches for a file until some of it has been read.
  const bool may_differ = before.type == "file" && rows_read_by(source.name, newest_->saved) == 0;
  const bool is_file = source.values.has("speed");
  return may_differ || is_file != (before.type == "file") ? std::nullopt : before.inferred;
}

table_versions checkpoint_store::recall_versions() const {
  return newest_ ? versions_in(newest_->sources) : table_versions();
}

std::optional<resumption> checkpoint_store::resume(const wiring& actors, const placement& threads,
                                                   const source_memory& sources,
                                                   const table_versions& versions, bool is_strict) {
  std::set<std::filesystem::path> unread = feed_logs_in(folder());
  for (const graph_stage& each : actors.stages().stages()) {
    if (each.inputs.empty()) unread.erase(feed_log_path(folder(), each.name));
  }
  for (const std::filesystem::path& log : unread) {
    warn_("no source reads the feed log " + output_name(log) +
          ", which may hold rows that were never handled; remove it if they are not needed");
  }
  std::optional<checkpoint> from = std::exchange(newest_, std::nullopt);
  if (!from) return std::nullopt;
  for (const auto& [name, source] : sources.latest()) {
    if (!from->sources.contains(name)) continue;
    const source_record& before = from->sources.at(name);
    if (before.type != lasting_type(source->type))
      throw changed_source(name, "type", source->values.where());
    require_same_settings(name, before, source->values);
  }
  return carry_over_to(*std::move(from), actors, threads, versions, is_strict);
}

starting_point checkpoint_store::go_back(const wiring& actors, const placement& threads,
                                         const source_notes& sources) {
  std::optional<checkpoint> from = folder_.newest(warn_);
  last_checksum_.reset();
  resumption found =
      from ? carry_over_to(*std::move(from), actors, threads, versions_in(sources.records), false)
           : resumption();
  warn_(describe(found.report));
  return std::move(found.from);
}

resumption checkpoint_store::carry_over_to(checkpoint from, const wiring& actors,
                                           const placement& threads, const table_versions& versions,
                                           bool is_strict) {
  files_.adopt(from, actors);
  const bool had_finished = from.has_finished();
  const table_versions before = had_finished ? table_versions() : versions_in(from.sources);
  std::set<std::string> tables;
  for (const auto& each : versions) {
    if (before.contains(each.first)) tables.insert(each.first);
  }
  resume_plan plan = plan_resume(std::move(from), actors, threads, settings_.where,
                                 edited_tables(before, versions));
  if (is_strict && plan.rows_dropped > 0) {
    throw user_error("cannot resume: the changed topology would drop " +
                         counted(plan.rows_dropped, "row") + " that the checkpoint holds",
                     settings_.where,
                     "resume once with the topology as it was, or without --strict");
  }
  std::set<std::string> continued =
      files_.prepare(actors, threads, plan.saved, tables, settings_.where);
  for (const std::string& line : plan.warnings) warn_(line);
  resume_report report = report_resume(actors, plan.saved, std::move(plan.changes));
  report.had_finished = had_finished;
  return resumption{
      {std::move(plan.saved), std::move(continued), std::move(plan.departed), report.has_changes()},
      std::move(report)};
}

void checkpoint_store::draft(saved_run state) {
  const deployment& graph = state.graph;
  file_records files = files_.update(*graph.actors, graph.threads, state.saved);
  forwarded_by_stage forwarded = forward_waiting_rows(*graph.actors, state.saved);
  draft_ = {.stages = specs_of(*graph.actors, graph.threads),
            .sources = graph.sources->records,
            .files = std::move(files),
            .saved = std::move(state.saved),
            .departed = std::move(state.departed),
            .forwarded = std::move(forwarded),
            .has_inexact_decimals = has_inexact_decimals_};
  to_settle_ = std::move(state.to_settle);
}

void checkpoint_store::write_logs() {
  drafted_logs_.clear();
  std::vector<log_growth> growing;
  for (const auto& stage : draft_.saved) {
    for (const state_log& log : stage.second.logs) {
      CEP_ASSERT(log.is_new || committed_logs_.contains(log.id));
      log_record& record = drafted_logs_[log.id];
      record = log.is_new ? log_record{log.scope} : committed_logs_.at(log.id);
      if (log.has_grown) growing.push_back({log.blocks, &record});
    }
  }
  folder_.write_logs(growing);
  for (const auto& [name, state] : draft_.saved) {
    for (const state_log& log : state.logs) draft_.logs[name].push_back(drafted_logs_.at(log.id));
  }
}

void checkpoint_store::settle() {
  write_logs();
  settled_logs_ = draft_.logs;
  settled_bytes_ = encode_checkpoint(std::exchange(draft_, {}));
  for (const auto& each : std::exchange(to_settle_, {})) each();
}

void checkpoint_store::commit() {
  const std::string bytes = std::exchange(settled_bytes_, {});
  const auto checksum =
      decoder(std::string_view(bytes).substr(bytes.size() - sizeof(std::uint64_t)))
          .read<std::uint64_t>();
  if (checksum != last_checksum_) folder_.commit(bytes, std::move(settled_logs_));
  committed_logs_ = std::exchange(drafted_logs_, {});
  last_checksum_ = checksum;
}

}  // namespace cep
