#include "actors/coordinator/checkpoints/checkpointer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <pthread.h>

#include "actors/connectors/file/delivery_meter.hpp"
#include "actors/connectors/file/output_file.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/resume_plan.hpp"
#include "libcep/migration/source_rules.hpp"

namespace cep {
namespace {

constexpr std::chrono::seconds timeout_after_reload{2};
constexpr std::chrono::seconds suspend_timeout{10};

}  // namespace

checkpointer::checkpointer(checkpoint_settings chosen, run::warning_handler warn)
    : settings_(std::move(chosen)),
      warn_(warn ? std::move(warn) : log_warning),
      folder_(settings_.folder, settings_.where),
      newest_(folder_.newest(warn_)),
      files_(folder_.path()) {}

std::optional<std::string> checkpointer::recall(const stage_setup& source) const {
  if (!newest_ || !newest_->sources.contains(source.name)) return std::nullopt;
  const source_record& before = newest_->sources.at(source.name);
  require_same_settings(source.name, before, source.values);
  // Nothing vouches for a file until some of it has been read.
  const bool may_differ = before.type == "file" && rows_read_by(source.name, newest_->saved) == 0;
  const bool is_file = source.values.has("speed");
  return may_differ || is_file != (before.type == "file") ? std::nullopt : before.inferred;
}

std::optional<resumption> checkpointer::resume(const wiring& actors, const placement& threads,
                                               const source_memory& sources) {
  std::optional<checkpoint> from = std::exchange(newest_, std::nullopt);
  if (!from) return std::nullopt;
  for (const auto& [name, source] : sources.latest()) {
    if (!from->sources.contains(name)) continue;
    const source_record& before = from->sources.at(name);
    if (before.type != source->type) throw changed_source(name, "type", source->values.where());
    require_same_settings(name, before, source->values);
  }
  resumption found = carry_over_to(*std::move(from), actors, threads);
  has_changed_ = found.report.has_changes();
  is_up_to_date_ = found.report.had_finished;
  return found;
}

starting_point checkpointer::go_back(const wiring& actors, const placement& threads) {
  const std::lock_guard lock(store_mutex_);
  ++setbacks_;
  if (!pipe_.empty()) {
    throw run_error("the source " + in_quotes(pipe_) +
                    " is a pipe, which cannot go back to a checkpoint");
  }
  std::optional<checkpoint> from = folder_.newest(warn_);
  last_checksum_.reset();
  resumption found = from ? carry_over_to(*std::move(from), actors, threads) : resumption();
  files_.add(actors);
  warn_(describe(found.report));
  return std::move(found.from);
}

resumption checkpointer::carry_over_to(checkpoint from, const wiring& actors,
                                       const placement& threads) {
  files_.adopt(from, actors);
  const bool had_finished = from.has_finished();
  resume_plan plan = plan_resume(std::move(from), actors, threads, settings_.where);
  std::set<std::string> continued = files_.prepare(actors, threads, plan.saved, settings_.where);
  for (const std::string& line : plan.warnings) warn_(line);
  resume_report report = report_resume(actors, plan.saved, std::move(plan.changes));
  report.had_finished = had_finished;
  return resumption{{std::move(plan.saved), std::move(continued), std::move(plan.departed)},
                    std::move(report)};
}

void checkpointer::start(run& running, const source_memory& sources) {
  run_ = &running;
  if (is_up_to_date_) return;
  note_graph(sources);
  requested_ = std::exchange(has_changed_, false) ? request::now : request::none;
  done_ = begun_;
  thread_ = std::thread([this] { serve(); });
}

void checkpointer::note_graph(const source_memory& sources) {
  const auto actors = run_->actors();
  const std::lock_guard lock(store_mutex_);
  sources_.clear();
  pipe_.clear();
  for (const auto& [name, source] : sources.latest()) {
    sources_[name] = {source->type, lasting_settings(source->values), source->inferred};
    if (source->type != "file" || source->is_finite) continue;
    // A pipe brings other bytes next time, which may or may not begin with a header.
    sources_[name].inferred.reset();
    pipe_ = name;
  }
  files_.add(*actors);
}

void checkpointer::around_reload(duration every, const source_memory& sources,
                                 const std::function<void()>& reload) {
  {
    const std::lock_guard between_barriers(graph_mutex_);
    reload();
    note_graph(sources);
    const std::lock_guard lock(mutex_);
    settings_.every = every;
  }
  ask(request::now, timeout_after_reload);
}

void checkpointer::suspend() {
  if (!thread_.joinable()) return;
  ask(request::last, suspend_timeout);
  run_->halt();
}

std::optional<std::string> checkpointer::finish() {
  ask(request::last, duration(0));
  if (thread_.joinable()) thread_.join();
  return failure_;
}

bool checkpointer::is_up_to_date() const {
  const std::lock_guard lock(mutex_);
  return is_up_to_date_;
}

void checkpointer::ask(request wanted, duration timeout) {
  std::unique_lock lock(mutex_);
  requested_ = std::max(requested_, wanted);
  changed_.notify_all();
  changed_.wait_for(lock, timeout, [this, awaited = begun_ + 1] { return done_ >= awaited; });
}

void checkpointer::serve() {
  pthread_setname_np(pthread_self(), "cep-checkpoint");
  block_write_signals();
  std::unique_lock lock(mutex_);
  for (bool is_last = false; !is_last && !failure_;) {
    changed_.wait_for(lock, settings_.every, [this] { return requested_ != request::none; });
    is_last = std::exchange(requested_, request::none) == request::last;
    ++begun_;
    lock.unlock();
    bool was_taken = false;
    std::optional<std::string> failure;
    try {
      was_taken = take(is_last ? save_mode::last : save_mode::go_on);
    } catch (const link_error&) {
      // The run goes back to the checkpoint before.
    } catch (const undelivered&) {
      // The sink itself ends the run, and says why.
    } catch (const std::exception& problem) {
      failure = std::string("checkpoint: ") + problem.what();
      run_->halt();
    }
    lock.lock();
    failure_ = std::move(failure);
    is_up_to_date_ = is_last && was_taken;
    done_ = is_last || failure_ ? UINT64_MAX : begun_;
    changed_.notify_all();
  }
}

bool checkpointer::take(save_mode mode) {
  std::unique_lock between_reloads(graph_mutex_);
  const std::uint64_t setbacks = setbacks_;
  std::optional<saved_run> state = run_->save(mode);
  std::unique_lock store(store_mutex_);
  if (!state || setbacks != setbacks_) return false;
  checkpoint whole{outline_of(*state->actors, state->threads), sources_,
                   files_.update(*state->actors, state->threads, state->saved),
                   std::move(state->saved), std::move(state->departed)};
  store.unlock();
  between_reloads.unlock();
  const std::string bytes = encode_checkpoint(whole);
  whole = {};
  for (const auto& settle : state->to_settle) settle();
  const auto checksum =
      decoder(std::string_view(bytes).substr(bytes.size() - sizeof(std::uint64_t)))
          .read<std::uint64_t>();
  store.lock();
  if (setbacks != setbacks_) return false;
  if (checksum != last_checksum_) folder_.commit(bytes);
  last_checksum_ = checksum;
  return true;
}

}  // namespace cep
