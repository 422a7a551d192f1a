#include "actors/coordinator/checkpoints/checkpointer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <pthread.h>

#include "actors/connectors/file/delivery_meter.hpp"
#include "actors/connectors/file/output_file.hpp"

namespace cep {
namespace {

constexpr std::chrono::seconds timeout_after_reload{2};
constexpr std::chrono::seconds suspend_timeout{10};

}  // namespace

checkpointer::checkpointer(checkpoint_settings chosen, run::warning_handler warn)
    : settings_(std::move(chosen)), store_(settings_, std::move(warn)) {}

std::optional<resumption> checkpointer::resume(const wiring& actors, const placement& threads,
                                               const source_memory& sources) {
  std::optional<resumption> found = store_.resume(actors, threads, sources);
  has_changed_ = found && found->report.has_changes();
  is_up_to_date_ = found && found->report.had_finished;
  return found;
}

starting_point checkpointer::go_back(const wiring& actors, const placement& threads) {
  const std::lock_guard lock(store_mutex_);
  ++setbacks_;
  starting_point from = store_.go_back(actors, threads, *sources_);
  store_.note_files(actors);
  return from;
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
  sources_ = note_sources(sources);
  store_.note_files(*actors);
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
  store_.draft(*std::move(state), *sources_);
  store.unlock();
  between_reloads.unlock();
  store_.settle();
  store.lock();
  if (setbacks != setbacks_) return false;
  store_.commit();
  return true;
}

}  // namespace cep
