#include "actors/coordinator/checkpoints/checkpoint_folder.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <fstream>
#include <list>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "actors/connectors/file/delivery_meter.hpp"
#include "actors/connectors/file/output_file.hpp"
#include "actors/connectors/log/log_folder.hpp"
#include "actors/coordinator/checkpoints/state_log_file.hpp"
#include "libcep/topology/checkpoint_settings.hpp"

namespace cep {
namespace {

/// A process that has just been killed may hold the lock while the system takes it down.
constexpr std::chrono::milliseconds lock_timeout{1000};
constexpr std::chrono::milliseconds lock_step{20};
constexpr std::size_t max_open_logs = 32;

std::string quoted_path(const std::filesystem::path& path) { return output_name(path.string()); }

/// Throws std::system_error.
std::string contents_of(const std::filesystem::path& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()))) {
    throw std::system_error(errno, std::generic_category());
  }
  return bytes;
}

}  // namespace

checkpoint_folder::checkpoint_folder(std::filesystem::path path, location where)
    : path_(std::move(path)), where_(std::move(where)) {
  try {
    std::filesystem::create_directories(path_);
    sync_folder(path_ / "..");
    lock();
  } catch (const std::system_error& problem) {
    if (lock_ >= 0) ::close(lock_);
    if (problem.code() == std::errc::operation_would_block) {
      throw user_error("the checkpoint folder " + quoted_path(path_) + " is in use by another run",
                       where_, "give each run a folder of its own");
    }
    throw user_error(
        "cannot keep checkpoints in " + quoted_path(path_) + ": " + problem.code().message(),
        where_);
  }
}

checkpoint_folder::~checkpoint_folder() { ::close(lock_); }

void checkpoint_folder::lock() {
  lock_ = ::open((path_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_ < 0) throw std::system_error(errno, std::generic_category());
  for (auto left = lock_timeout; ::flock(lock_, LOCK_EX | LOCK_NB) != 0; left -= lock_step) {
    if (left.count() <= 0) throw std::system_error(errno, std::generic_category());
    std::this_thread::sleep_for(lock_step);
  }
}

std::filesystem::path checkpoint_folder::file_of(std::string_view prefix,
                                                 std::uint64_t number) const {
  return path_ / fmt::format("{}{:09}", prefix, number);
}

std::set<std::uint64_t> checkpoint_folder::numbers(std::string_view prefix) const {
  std::set<std::uint64_t> found;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix)) continue;
    std::uint64_t number = 0;
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
    if (file_of(prefix, number).filename() == name) found.insert(number);
  }
  return found;
}

checkpoint checkpoint_folder::read(std::uint64_t number) const {
  checkpoint whole = decode_checkpoint(contents_of(file_of(checkpoint_prefix, number)));
  for (const auto& [name, records] : whole.logs) {
    for (const log_record& each : records) {
      whole.saved.at(name).logs.push_back(open_state_log(file_of(log_prefix, each.file), each));
    }
  }
  return whole;
}

std::optional<checkpoint> checkpoint_folder::newest(
    const std::function<void(const std::string&)>& warn) {
  const std::set<std::uint64_t> stored = numbers(checkpoint_prefix);
  for (const std::uint64_t number : std::vector(stored.rbegin(), stored.rend())) {
    if (damaged_.contains(number)) continue;
    const std::string name = quoted_path(file_of(checkpoint_prefix, number));
    try {
      return read(number);
    } catch (const newer_checkpoint& problem) {
      throw user_error("cannot resume from " + name + ": " + problem.what(), where_,
                       "use the newer release that wrote it");
    } catch (const run_error& problem) {
      warn("the checkpoint " + name + " is damaged: " + problem.what() +
           "; going back to the one before");
      damaged_.insert(number);
      forget_checkpoints_of_feed_logs(path_);
    } catch (const std::system_error& problem) {
      throw user_error("cannot read " + name + ": " + problem.code().message(), where_);
    }
  }
  // Before the first checkpoint there is only the start.
  if (stored.empty() || *stored.begin() == 1) return std::nullopt;
  throw user_error("every checkpoint in " + quoted_path(path_) + " is damaged", where_,
                   "remove the folder to start over");
}

/// A full disk is not left fuller than it was.
void checkpoint_folder::write_or_clean_up(const std::function<void()>& write) {
  const auto clean_up = [this] {
    try {
      std::filesystem::remove(path_ / "draft");
      remove_unused_logs();
    } catch (const std::system_error&) {
      return;  // The first failure is the one to tell of.
    }
  };
  try {
    write();
  } catch (const user_error& problem) {
    clean_up();
    throw run_error(problem.problems().front().message);
  } catch (const std::system_error& problem) {
    clean_up();
    throw run_error("cannot write to " + quoted_path(path_) + ": " + problem.code().message());
  }
}

void checkpoint_folder::write_logs(const std::vector<log_growth>& logs) {
  if (logs.empty()) return;
  write_or_clean_up([&] {
    // A checkpoint that was killed or given up has left its new logs.
    remove_unused_logs();
    for (const log_growth& each : logs) {
      if (each.record->file == 0) each.record->file = ++last_log_;
    }
    stream_logs(logs);
  });
}

/// The logs take turns, so that no stage has to hold many blocks while it waits for its own.
void checkpoint_folder::stream_logs(const std::vector<log_growth>& logs) {
  struct stream {
    const block_source& blocks;
    state_log_writer file;
    std::size_t index = 0;
  };
  std::list<stream> open;
  for (auto next = logs.begin(); next != logs.end() || !open.empty();) {
    for (; next != logs.end() && open.size() < max_open_logs; ++next) {
      open.push_back({next->blocks, {file_of(log_prefix, next->record->file), *next->record}});
    }
    open.remove_if([](stream& each) {
      const std::optional<std::string> block = each.blocks(each.index++);
      if (!block) throw undelivered();
      block->empty() ? each.file.finish() : each.file.add(*block);
      return block->empty();
    });
  }
}

void checkpoint_folder::commit(std::string_view bytes, log_records logs) {
  write_or_clean_up([&] {
    const std::set<std::uint64_t> stored = numbers(checkpoint_prefix);
    const std::uint64_t number = stored.empty() ? 1 : *stored.rbegin() + 1;
    output_file file(path_ / "draft", {});
    file.start(0, {});
    file.write(bytes, {});
    file.sync();
    file.close();
    std::filesystem::rename(file.path(), file_of(checkpoint_prefix, number));
    logs_used_[number] = std::move(logs);
    sync_folder(path_);
    prune();
    remove_unused_logs();
  });
}

void checkpoint_folder::prune() {
  for (const std::uint64_t number : std::exchange(damaged_, {})) {
    std::filesystem::remove(file_of(checkpoint_prefix, number));
  }
  std::set<std::uint64_t> stored = numbers(checkpoint_prefix);
  for (; stored.size() > kept_checkpoints; stored.erase(stored.begin())) {
    std::filesystem::remove(file_of(checkpoint_prefix, *stored.begin()));
  }
  std::erase_if(logs_used_, [&](const auto& each) { return !stored.contains(each.first); });
}

void checkpoint_folder::remove_unused_logs() {
  std::set<std::uint64_t> unused = numbers(log_prefix);
  if (unused.empty()) return;
  last_log_ = std::max(last_log_, *unused.rbegin());
  for (const std::uint64_t number : numbers(checkpoint_prefix)) {
    try {
      if (!logs_used_.contains(number)) {
        logs_used_[number] = decode_log_records(contents_of(file_of(checkpoint_prefix, number)));
      }
    } catch (const run_error&) {
      continue;  // No run will resume from it.
    }
    for (const auto& stage : logs_used_.at(number)) {
      for (const log_record& each : stage.second) unused.erase(each.file);
    }
  }
  for (const std::uint64_t number : unused) std::filesystem::remove(file_of(log_prefix, number));
}

}  // namespace cep
