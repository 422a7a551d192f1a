#include "actors/connectors/series/series_writer.hpp"

#include <filesystem>
#include <system_error>
#include <utility>

#include <pthread.h>

#include "actors/connectors/file/output_file.hpp"

namespace cep {
namespace {

/// With so much queued, the sink takes no more rows.
constexpr std::size_t max_unwritten_bytes = std::size_t{2} << 20U;

/// A change costs some system calls, however few bytes it has.
std::size_t weight_of(const file_change& change) { return change.bytes.size() + 1024; }

void carry_out(const file_change& change) {
  if (change.task) return change.task();
  if (change.removes) {
    std::filesystem::remove(change.path);
  } else {
    output_file file(change.path, {});
    file.start(change.offset, {});
    file.write(change.bytes, {});
    if (change.synced_folders > 0) file.sync();
    file.close();
  }
  auto folder = std::filesystem::absolute(change.path).parent_path();
  for (std::size_t level = 0; level < change.synced_folders; ++level) {
    // A file's sync covers its own folder.
    if (level > 0 || change.removes) sync_folder(folder);
    folder = folder.parent_path();
  }
}

}  // namespace

series_writer::series_writer(std::function<void()> wake) : wake_(std::move(wake)) {
  thread_ = std::jthread([this] {
    pthread_setname_np(pthread_self(), "cep-write");
    block_write_signals();
    const output_state outcome = outcome_of_changes();
    {
      const std::lock_guard lock(mutex_);
      state_ = outcome;
    }
    meter_->end();
    wake_();
  });
}

void series_writer::add(file_change change) {
  const std::lock_guard lock(mutex_);
  ++ever_added_;
  queued_bytes_ += weight_of(change);
  queue_.push_back(std::move(change));
  if (queued_bytes_ >= max_unwritten_bytes && state_ == output_state::ready) {
    state_ = output_state::busy;
  }
  changed_.notify_one();
}

void series_writer::close() {
  const std::lock_guard lock(mutex_);
  is_closing_ = true;
  if (state_ == output_state::ready) state_ = output_state::busy;
  changed_.notify_one();
}

std::function<void()> series_writer::waiter() const {
  return [meter = meter_, count = ever_added_] { meter->await(count); };
}

output_state series_writer::outcome_of_changes() {
  file_change next;
  try {
    for (; take(next); meter_->add(1)) carry_out(next);
    return output_state::closed;
  } catch (const user_error& problem) {
    failure_ = problem.problems().front().message;
  } catch (const std::system_error& problem) {
    failure_ = "cannot write " + output_name(next.path) + ": " + problem.code().message();
  } catch (const std::exception& problem) {
    failure_ = "cannot write " + output_name(next.path) + ": " + problem.what();
  }
  return output_state::failed;
}

bool series_writer::take(file_change& next) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return is_closing_ || !queue_.empty(); });
  if (queue_.empty()) return false;
  next = std::move(queue_.front());
  queue_.pop_front();
  queued_bytes_ -= weight_of(next);
  if (!is_closing_ && state_ == output_state::busy && queued_bytes_ <= max_unwritten_bytes / 2) {
    state_ = output_state::ready;
    lock.unlock();
    wake_();
  }
  return true;
}

}  // namespace cep
