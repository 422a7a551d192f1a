#include "actors/coordinator/checkpoints/checkpoint_folder.hpp"

#include <cerrno>
#include <charconv>
#include <chrono>
#include <fstream>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "actors/connectors/file/output_file.hpp"
#include "actors/connectors/log/log_folder.hpp"
#include "libcep/topology/checkpoint_settings.hpp"

namespace cep {
namespace {

constexpr std::string_view checkpoint_prefix = "checkpoint-";
/// A process that has just been killed may hold the lock while the system takes it down.
constexpr std::chrono::milliseconds lock_timeout{1000};
constexpr std::chrono::milliseconds lock_step{20};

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

std::filesystem::path checkpoint_folder::file_of(std::uint64_t number) const {
  return path_ / fmt::format("{}{:09}", checkpoint_prefix, number);
}

std::set<std::uint64_t> checkpoint_folder::numbers() const {
  std::set<std::uint64_t> found;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(checkpoint_prefix)) continue;
    std::uint64_t number = 0;
    std::from_chars(name.data() + checkpoint_prefix.size(), name.data() + name.size(), number);
    if (file_of(number).filename() == name) found.insert(number);
  }
  return found;
}

std::optional<checkpoint> checkpoint_folder::newest(
    const std::function<void(const std::string&)>& warn) {
  const std::set<std::uint64_t> stored = numbers();
  for (const std::uint64_t number : std::vector(stored.rbegin(), stored.rend())) {
    if (damaged_.contains(number)) continue;
    const std::string name = quoted_path(file_of(number));
    try {
      return decode_checkpoint(contents_of(file_of(number)));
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

void checkpoint_folder::commit(std::string_view bytes) {
  const std::filesystem::path draft = path_ / "draft";
  const auto fail = [&](const std::string& message) {
    std::error_code ignored;
    std::filesystem::remove(draft, ignored);
    throw run_error(message);
  };
  try {
    const std::set<std::uint64_t> stored = numbers();
    output_file file(draft, {});
    file.start(0, {});
    file.write(bytes, {});
    file.sync();
    file.close();
    std::filesystem::rename(draft, file_of(stored.empty() ? 1 : *stored.rbegin() + 1));
    sync_folder(path_);
    prune();
  } catch (const user_error& problem) {
    fail(problem.problems().front().message);
  } catch (const std::system_error& problem) {
    fail("cannot write to " + quoted_path(path_) + ": " + problem.code().message());
  }
}

void checkpoint_folder::prune() {
  for (const std::uint64_t number : std::exchange(damaged_, {})) {
    std::filesystem::remove(file_of(number));
  }
  for (auto stored = numbers(); stored.size() > kept_checkpoints; stored.erase(stored.begin())) {
    std::filesystem::remove(file_of(*stored.begin()));
  }
}

}  // namespace cep
