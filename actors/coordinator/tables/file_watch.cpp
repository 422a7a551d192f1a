#include "actors/coordinator/tables/file_watch.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <system_error>

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

constexpr std::chrono::milliseconds quiet_time{100};
/// After this long, a file is taken to have been deleted and not to be on its way back.
constexpr std::chrono::seconds longest_absence{2};

constexpr std::uint32_t write_ends = IN_CLOSE_WRITE | IN_MOVED_TO | IN_MOVED_FROM | IN_DELETE;

}  // namespace

file_watch::file_watch() : events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (events_ < 0) throw run_error("cannot watch files: " + std::generic_category().message(errno));
}

file_watch::~file_watch() { close(events_); }

file_watch::version file_watch::version_of(const std::string& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return {};
  const auto written =
      std::chrono::seconds(facts.st_mtim.tv_sec) + std::chrono::nanoseconds(facts.st_mtim.tv_nsec);
  return {static_cast<std::int64_t>(facts.st_ino), facts.st_size, written.count()};
}

void file_watch::follow(const std::vector<std::string>& paths,
                        std::chrono::system_clock::time_point read_at) {
  std::map<std::string, version> followed;
  for (const std::string& path : paths) {
    const auto known = versions_.find(path);
    if (known != versions_.end()) {
      followed.insert(*known);
      continue;
    }
    const version found = version_of(path);
    const bool is_newer = std::chrono::nanoseconds(found.back()) > read_at.time_since_epoch();
    followed[path] = is_newer ? version{} : found;
  }
  if (followed == versions_) return;
  versions_ = std::move(followed);
  watch_folders();
}

void file_watch::watch_folders() {
  entries_.clear();
  for (const auto& each : versions_) {
    std::error_code unknown;
    const auto file =
        std::filesystem::weakly_canonical(std::filesystem::absolute(each.first, unknown), unknown);
    const int folder = inotify_add_watch(events_, file.parent_path().c_str(),
                                         IN_MODIFY | IN_EXCL_UNLINK | write_ends);
    if (folder >= 0) entries_.emplace(folder, file.filename());
  }
  std::erase_if(being_written_, [&](const entry& each) { return !entries_.contains(each); });
}

void file_watch::read_events() {
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(events_, block.data(), block.size())) > 0;) {
    for (const char* at = block.data(); at < block.data() + size;) {
      inotify_event event{};
      std::memcpy(&event, at, sizeof event);
      const entry named{event.wd, event.len > 0 ? at + sizeof event : ""};
      at += sizeof event + event.len;
      if ((event.mask & IN_Q_OVERFLOW) != 0) being_written_.clear();
      if ((event.mask & write_ends) != 0) being_written_.erase(named);
      if ((event.mask & IN_MODIFY) != 0 && entries_.contains(named)) being_written_.insert(named);
    }
  }
}

bool file_watch::was_saved() {
  const auto now = std::chrono::steady_clock::now();
  for (auto& [path, known] : versions_) {
    const version found = version_of(path);
    if (found == known) continue;
    known = found;
    changed_ = true;
    changed_at_ = now;
    vanished_.erase(path);
    if (found == version{}) vanished_.insert(path);
  }
  read_events();
  if (!changed_ || !being_written_.empty() ||
      now - changed_at_ < (vanished_.empty() ? quiet_time : longest_absence)) {
    return false;
  }
  changed_ = false;
  vanished_.clear();
  watch_folders();
  return true;
}

}  // namespace cep
