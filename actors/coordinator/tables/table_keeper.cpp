#include "actors/coordinator/tables/table_keeper.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <pthread.h>

#include "actors/coordinator/checkpoints/checkpoint_store.hpp"
#include "cep/connector.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/source_rules.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

constexpr duration keeper_step = 20ms;
constexpr duration longest_load = 30s;
/// A sink that is down may hold the feeds back for any time.
constexpr duration longest_stall = 5s;
constexpr duration refresh_retry = 1s;

void set_gates_closed(const tracked_tables& tables, bool is_closed) {
  for (const tracked_table& table : tables) {
    for (const auto& gate : table.gates) gate->set_closed(is_closed);
  }
}

std::shared_ptr<const source_notes> with_versions(const source_notes& notes,
                                                  const table_versions& versions) {
  source_notes next = notes;
  for (const auto& [name, version] : versions)
    next.records.at(name).settings[table_version_key] = version;
  return std::make_shared<const source_notes>(std::move(next));
}

/// Where each stream that looks the table up had come to.
std::string describe_refresh(const tracked_table& table, const reload_report& report) {
  std::string line = "the table " + in_quotes(table.name) + " is read again";
  const char* joint = ", after";
  for (const auto& [source, rows] : report.switched_at) {
    if (!table.streams.contains(source)) continue;
    line += fmt::format("{} row {} of {}", std::exchange(joint, " and"), rows, source);
  }
  return line;
}

}  // namespace

table_versions table_keeper::versions_to_start_with(const tracked_tables& tables,
                                                    const checkpoint_store* checkpoints) {
  if (checkpoints != nullptr && checkpoints->recalls_the_end()) return {};
  const table_versions recalled =
      checkpoints != nullptr ? checkpoints->recall_versions() : table_versions();
  table_versions versions = look_at_tables(tables, recalled, warn_);
  const std::set<std::string> edited = edited_tables(recalled, versions);
  const auto had_finished = [&](const std::string& name) {
    return checkpoints->recalls_finished(name);
  };
  for (const tracked_table& table : tables) {
    if (!edited.contains(table.name) || table.gates.empty() ||
        !std::ranges::all_of(table.loaders, had_finished))
      continue;
    versions[table.name] = recalled.at(table.name);
    put_off_.push_back(table);
  }
  set_gates_closed(put_off_, true);
  return versions;
}

table_versions table_keeper::look_at(const tracked_tables& tables) const {
  return look_at_tables(tables, held_.versions, warn_);
}

std::set<std::string> table_keeper::await_edited(const table_versions& versions) const {
  std::set<std::string> edited = edited_tables(held_.versions, versions);
  for (const auto end = steady::now() + longest_load; !are_loaded(edited);) {
    if (run_->wait_for(std::chrono::duration_cast<std::chrono::milliseconds>(keeper_step))) break;
    if (steady::now() < end) continue;
    throw user_error("a look-up table has been edited, and is still being read", {},
                     "reload again later");
  }
  return edited;
}

/// A join that is replaced sooner would be given the rows that wait for the rest of its table.
bool table_keeper::are_loaded(const std::set<std::string>& names) const {
  if (names.empty()) return true;
  const std::set<std::string> finished = run_->finished_stages();
  return std::ranges::all_of(held_.tables, [&](const tracked_table& table) {
    return !names.contains(table.name) || std::ranges::includes(finished, table.loaders);
  });
}

void table_keeper::adopt(run& running, table_state state) {
  held_ = std::move(state);
  schedules_.clear();
  std::vector<std::string> files;
  for (const tracked_table& table : held_.tables) {
    if (!table.refresh) continue;
    schedules_[table.name].next = steady::now() + *table.refresh;
    if (!table.file.empty()) files.push_back(table.file);
  }
  if (!files.empty() && !watch_) watch_.emplace();
  if (watch_) watch_->follow(files, std::chrono::system_clock::now());
  if (thread_.joinable()) return;
  run_ = &running;
  if (!schedules_.empty() || !put_off_.empty())
    thread_ = std::jthread(std::bind_front(&table_keeper::keep, this));
}

void table_keeper::keep(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "cep-tables");
  await_recovery(stop);
  while (!stop.stop_requested() && !run_->wait_for(0ms)) {
    // A reload may wait for ever for the first rows of a new source.
    if (const std::unique_lock lock(reloading_, std::try_to_lock); lock) refresh_what_is_due(stop);
    pause_for(keeper_step, stop);
  }
}

void table_keeper::await_recovery(const std::stop_token& stop) const {
  const auto is_recovered = [](const tracked_table& table) {
    return std::ranges::all_of(table.gates, &recovery_gate::is_reached);
  };
  std::uint64_t rows_before = 0;
  for (auto end = steady::now() + longest_stall;
       !std::ranges::all_of(put_off_, is_recovered) && pause_for(keeper_step, stop);) {
    std::uint64_t rows = 0;
    for (const actor_status& each : run_->status().states) rows += each.rows_out;
    if (std::exchange(rows_before, rows) != rows) end = steady::now() + longest_stall;
    if (steady::now() < end) continue;
    return warn_(
        "the feeds are held up, so an edited table takes effect before they have caught up with "
        "their logs");
  }
}

void table_keeper::refresh_what_is_due(const std::stop_token& stop) {
  if (!put_off_.empty()) {
    tracked_tables still_there = held_.tables;
    std::erase_if(still_there, [&](const tracked_table& each) {
      return std::ranges::count(put_off_, each.name, &tracked_table::name) == 0;
    });
    const auto is_loaded = [&](const tracked_table& each) { return are_loaded({each.name}); };
    if (!std::ranges::all_of(still_there, is_loaded)) return;
    if (!still_there.empty()) take_in(still_there, stop);
    return set_gates_closed(std::exchange(put_off_, {}), false);
  }
  if (watch_ && watch_->was_saved()) {
    for (auto& each : schedules_) each.second.was_saved = true;
  }
  for (const tracked_table& table : held_.tables) {
    if (!table.refresh) continue;
    schedule& plan = schedules_.at(table.name);
    const bool is_whole = table.file.empty() || (plan.was_saved && watch_->is_quiet());
    if (steady::now() < plan.next || !is_whole || !are_loaded({table.name})) continue;
    plan.was_saved = !take_in({table}, stop);
    plan.next =
        steady::now() + (plan.was_saved ? std::max(refresh_retry, *table.refresh) : *table.refresh);
  }
}

/// False if it is to be tried again.
bool table_keeper::take_in(const tracked_tables& tables, const std::stop_token& stop) {
  std::string complaint;
  table_versions versions = look_at_tables(
      tables, held_.versions, [&](const std::string& line) { complaint = line; }, stop);
  if (const std::set<std::string> edited = edited_tables(held_.versions, versions);
      !edited.empty()) {
    versions.insert(held_.versions.begin(), held_.versions.end());
    try {
      auto notes = held_.notes ? with_versions(*held_.notes, versions) : nullptr;
      const reload_report report = run_->read_again(edited, notes);
      held_.versions = std::move(versions);
      held_.notes = std::move(notes);
      for (const tracked_table& table : tables) {
        if (edited.contains(table.name)) warn_(describe_refresh(table, report));
      }
      std::ranges::for_each(report.warnings, warn_);
    } catch (const user_error& refusal) {
      complaint = staying_table(*edited.begin(), in_one_line(refusal.problems().front()));
    } catch (const std::exception& problem) {
      complaint = staying_table(*edited.begin(), problem.what());
    }
  }
  std::string& earlier = schedules_[tables.front().name].complaint;
  if (std::exchange(earlier, complaint) != complaint && !complaint.empty() &&
      !stop.stop_requested())
    warn_(complaint);
  return complaint.empty();
}

}  // namespace cep
