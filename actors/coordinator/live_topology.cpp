#include "actors/coordinator/live_topology.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "actors/coordinator/checkpoints/checkpoint_store.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/document_file.hpp"
#include "libcep/topology/document_pattern.hpp"
#include "libcep/topology/table_access.hpp"

namespace cep {
namespace {

std::vector<std::string> documents_of(const topology& written) {
  std::vector<std::string> paths = written.files;
  for (const topology_table& query : written.queries) {
    const topology_entry* rules = query.find("files");
    const topology_entry* file = rules != nullptr ? rules : query.find("file");
    const auto* path =
        file != nullptr && file->value ? std::get_if<std::string>(&*file->value) : nullptr;
    if (path == nullptr) continue;
    try {
      paths.push_back(resolve_path(*path, file->folder, file->value_place));
      if (rules != nullptr) paths.back() = as_document_pattern(paths.back());
    } catch (const user_error&) {
      continue;  // compile reports it with the other mistakes.
    }
  }
  return paths;
}

/// The live view shows a query's SQL as it was compiled, whatever becomes of its file.
topology with_sql_of_files(topology written) {
  for (topology_table& query : written.queries) {
    const topology_entry* file = query.find("file");
    if (file == nullptr) continue;
    const std::string path = resolve_path(file->spelling, file->folder, file->value_place);
    std::error_code unknown;
    if (std::filesystem::file_size(path, unknown) > max_document_bytes || path == "-") continue;
    put_setting(query, "sql", read_document(path)->text);
  }
  return written;
}

void require_rereadable(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    std::error_code unknown;
    if (path != "-" && !std::filesystem::is_other(path, unknown)) continue;
    throw user_error(in_quotes(path) + " is not a regular file, so it cannot be read again");
  }
}

}  // namespace

live_topology::live_topology(reader read, const registry& types, compile_options options,
                             run::warning_handler warn, cluster_options nodes,
                             std::function<void()> on_restore)
    : read_(std::move(read)),
      types_(types),
      options_(std::move(options)),
      warn_(std::move(warn)),
      cluster_(std::make_shared<cluster>(std::move(nodes), warn_)),
      on_restore_(std::move(on_restore)) {
  auto [compiled, on_nodes] = compile_latest();
  sources_.commit();
  written_ = compiled_;
  tracked_tables tables = track_tables(compiled.actors, compiled.threads, sources_);
  table_versions versions = tables_.versions_to_start_with(tables, checkpoints_.get());
  starting_point from;
  if (auto found = checkpoints_ ? checkpoints_->resume(compiled.actors, compiled.threads, sources_,
                                                       versions, compiled.options.strict)
                                : std::nullopt) {
    from = std::move(found->from);
    // No stage is made, so it does not matter where its actor ends.
    if (found->report.had_finished) {
      for (thread_plan& thread : compiled.threads)
        thread = {.name = thread.name, .actors = thread.actors};
    }
    resumed_ = std::move(found->report);
  }
  const checkpoint_setup checkpoints = checkpoints_for(compiled, versions);
  source_files_ = source_files(compiled.actors, tables);
  run_ = std::make_unique<run>(std::move(compiled.actors), compiled.threads, compiled.options,
                               warn_, std::move(from), std::move(on_nodes), checkpoints);
  const std::lock_guard one_at_a_time(reloading_);
  tables_.adopt(*run_, {std::move(tables), std::move(versions), checkpoints.sources});
}

bool live_topology::is_saved() const {
  return (resumed_ && resumed_->had_finished) || run_->is_saved();
}

checkpoint_setup live_topology::checkpoints_for(const compiled_topology& compiled,
                                                const table_versions& versions) const {
  if (!checkpoints_ || (resumed_ && resumed_->had_finished)) return {};
  return {checkpoints_, compiled.checkpoints.value().every, note_sources(sources_, versions)};
}

void live_topology::open_checkpoints(const topology& written) {
  std::vector<diagnostic> reported_by_compile;
  if (auto chosen = read_checkpoint_settings(written.checkpoints, reported_by_compile)) {
    checkpoints_ = std::make_shared<checkpoint_store>(*std::move(chosen), warn_,
                                                      std::exchange(on_restore_, {}));
  }
}

void live_topology::require_same_folder(const std::optional<checkpoint_settings>& next) const {
  if (next && checkpoints_ &&
      (next->max_log_bytes != checkpoints_->chosen().max_log_bytes ||
       next->retain != checkpoints_->chosen().retain)) {
    throw user_error("a reload cannot change checkpoints.max_log_bytes or checkpoints.retain",
                     next->where, "restart the run");
  }
  if ((next ? next->folder : "") == (checkpoints_ ? checkpoints_->folder() : "")) return;
  throw user_error("a reload cannot turn checkpoints on or off, or change their folder",
                   next ? next->where : location(), "restart the run");
}

reload_report live_topology::reload(reload_mode mode) {
  const std::lock_guard one_at_a_time(reloading_);
  const auto warnings = std::make_shared<std::string>();
  const auto warn = options_.warn;
  options_.warn = [warnings, warn](const diagnostic& warning) {
    *warnings += render(warning, "warning") + "\n";
    if (warn) warn(warning);
  };
  const auto note = [&](bool took_effect, const std::string& text) {
    options_.warn = warn;
    const std::lock_guard lock(files_mutex_);
    if (mode == reload_mode::dry_run) return;
    last_reload_ = {std::chrono::system_clock::now(), took_effect, text};
  };
  try {
    reload_report report = switch_to_latest(mode);
    std::string text;
    for (const std::string& line : describe(report)) text += line + "\n";
    note(true, text + *warnings);
    return report;
  } catch (const std::exception& error) {
    note(false, error.what());
    throw;
  }
}

reload_report live_topology::switch_to_latest(reload_mode mode) {
  require_rereadable(compiled_files_);
  cluster_compile latest = compile_latest();
  compiled_topology& compiled = latest.compiled;
  require_same_folder(compiled.checkpoints);
  tracked_tables tables = track_tables(compiled.actors, compiled.threads, sources_);
  table_versions versions = tables_.look_at(tables);
  const std::set<std::string> edited = tables_.await_edited(versions);
  if (mode == reload_mode::dry_run)
    return run_->preview_reload(compiled.actors, compiled.threads, edited);
  const checkpoint_setup checkpoints = checkpoints_for(compiled, versions);
  source_files files(compiled.actors, tables);
  const std::set<std::string> finished = run_->finished_stages();
  reload_report report =
      run_->reload(std::move(compiled.actors), compiled.threads, compiled.options,
                   std::move(latest.nodes), checkpoints, edited);
  for (std::string& line : files.succeed(source_files_, report.changes, finished))
    report.warnings.push_back(std::move(line));
  source_files_ = std::move(files);
  tables_.adopt(*run_, {std::move(tables), std::move(versions), checkpoints.sources});
  sources_.commit();
  const std::lock_guard lock(files_mutex_);
  files_ = compiled_files_;
  written_ = compiled_;
  return report;
}

std::vector<std::string> live_topology::files() const {
  const std::lock_guard lock(files_mutex_);
  return files_;
}

std::shared_ptr<const topology> live_topology::written() const {
  const std::lock_guard lock(files_mutex_);
  return written_;
}

std::optional<reload_outcome> live_topology::last_reload() const {
  const std::lock_guard lock(files_mutex_);
  return last_reload_;
}

cluster_compile live_topology::compile_latest() {
  try {
    topology written = read_();
    std::vector<std::string> paths = documents_of(written);
    note_files(paths);
    if (!run_) open_checkpoints(written);
    if (checkpoints_ && checkpoints_->has_inexact_decimals() &&
        written.engine.find("exact_decimals") == nullptr) {
      put_setting(written.engine, "exact_decimals", false);
    }
    const auto recall = [this](const stage_setup& source) {
      return checkpoints_ ? checkpoints_->recall(source) : std::nullopt;
    };
    const auto need =
        checkpoints_ && checkpoints_->recalls_the_end() ? node_need::none : node_need::all;
    cluster_compile whole = cluster_->compile(written, types_, sources_, options_, recall, need);
    for (const graph_stage& each : whole.compiled.actors.stages().stages()) {
      if (each.inputs.empty()) continue;
      paths.insert(paths.end(), each.plan.files_read.begin(), each.plan.files_read.end());
    }
    note_files(paths);
    compiled_files_ = std::move(paths);
    compiled_ = std::make_shared<const topology>(with_sql_of_files(written));
    return whole;
  } catch (const user_error& error) {
    // A mistake may be in a file that only the refused version names.
    for (const diagnostic& problem : error.problems()) {
      std::error_code unknown;
      const auto& file = problem.where.file;
      if (file && std::filesystem::is_regular_file(file->name, unknown)) note_files({file->name});
    }
    throw;
  }
}

void live_topology::note_files(const std::vector<std::string>& paths) {
  const std::lock_guard lock(files_mutex_);
  for (const std::string& path : paths) {
    if (std::find(files_.begin(), files_.end(), path) == files_.end()) files_.push_back(path);
  }
}

}  // namespace cep
