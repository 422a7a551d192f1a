#include "libcep/flow/saving/stage_saver.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "libcep/flow/saving/compared_entries.hpp"

namespace cep {
namespace {

constexpr std::size_t max_backlog_bytes = std::size_t{8} << 20U;

}  // namespace

stage_saver::stage_saver(const wiring& actors, actor_id self, std::size_t least_logged_bytes)
    : self_(self),
      instance_(actors.at(self).instance),
      instances_(actors.stage_of(self).instances),
      least_logged_bytes_(least_logged_bytes),
      shared_(std::make_unique<compared_entries>(true)),
      keyed_(std::make_unique<compared_entries>(actors.stage_of(self).plan.spread !=
                                                distribution::keyed)) {}

stage_saver::~stage_saver() = default;

void stage_saver::save(stage& saved, barrier_id barrier, saved_actor& out) {
  const auto is_committed = [](const open_log& each) { return each.tracker->is_committed(); };
  if (is_touched_ || logs_.empty() || !std::ranges::all_of(logs_, is_committed)) {
    collect(saved, out);
  }
  out.own.entries = logs_.empty() ? std::exchange(entries_, {}) : entries_;
  for (const open_log& each : logs_) {
    const auto place = static_cast<std::uint32_t>(out.own.logs.size());
    state_log& log = out.own.logs.emplace_back(each.tracker->begin({barrier, self_, place}));
    log.scope = {instance_, instances_, each.is_shared};
  }
  had_changes_ = is_writing();
  shared_->release();
  keyed_->release();
}

void stage_saver::collect(stage& saved, saved_actor& out) {
  logs_.clear();
  entries_.clear();
  state_writer writer;
  auto* const incremental = dynamic_cast<incremental_saving*>(&saved);
  if (incremental != nullptr) {
    const bool is_large = saved.state_bytes() >= least_logged_bytes_;
    for (change_tracker* each : incremental->trackers()) {
      is_large ? logs_.push_back({each, false}) : each->reset();
    }
  }
  logs_.empty() ? saved.save(writer) : incremental->save_untracked(writer);
  out.to_settle = writer.to_settle();
  // Such state depends on the world outside, and not on calls alone.
  is_touched_ = !out.to_settle.empty();

  std::vector<state_entry> entries = writer.finish();
  std::vector<state_entry> shared;
  for (state_entry& each : entries) {
    if (!each.key && instance_ == 0) shared.push_back(std::move(each));
  }
  std::erase_if(entries, [](const state_entry& each) { return !each.key; });
  file(std::move(shared), true);
  file(std::move(entries), false);
}

void stage_saver::file(std::vector<state_entry> entries, bool are_shared) {
  compared_entries& compared = are_shared ? *shared_ : *keyed_;
  std::size_t bytes = entries.size() * sizeof(entry_head);
  for (const state_entry& each : entries) bytes += each.bytes.size();
  if (entries.empty() || bytes < least_logged_bytes_) {
    compared.clear();
    std::ranges::move(entries, std::back_inserter(entries_));
  } else {
    compared.replace(std::move(entries));
    logs_.push_back({&compared, are_shared});
  }
}

void stage_saver::note_commit() {
  for (const open_log& each : logs_) each.tracker->note_commit();
  // The stage is told too, and may then let go of something that it had saved.
  if (had_changes_) note_call();
}

std::string stage_saver::next_block(std::size_t log) {
  std::string block = logs_.at(log).tracker->next_block();
  shared_->release();
  keyed_->release();
  return block;
}

bool stage_saver::is_writing() const {
  return std::ranges::any_of(logs_, [](const auto& each) { return each.tracker->is_writing(); });
}

bool stage_saver::is_backed_up() const {
  return std::ranges::any_of(
      logs_, [](const auto& each) { return each.tracker->backlog_bytes() > max_backlog_bytes; });
}

}  // namespace cep
