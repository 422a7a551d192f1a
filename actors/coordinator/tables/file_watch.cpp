#include "actors/coordinator/tables/file_watch.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <system_error>

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/state/stable_hash.hpp"
#include "libcep/topology/document_pattern.hpp"

namespace cep {
namespace {

constexpr std::chrono::milliseconds quiet_time{100};
/// After this long, a file is taken to have been deleted and not to be on its way back.
constexpr std::chrono::seconds longest_absence{2};

constexpr std::uint32_t write_ends = IN_CLOSE_WRITE | IN_MOVED_TO | IN_MOVED_FROM | IN_DELETE;

std::int64_t in_nanos(const timespec& time) {
  return (std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec)).count();
}

/// As the `files` of a rule set is.
bool is_file_pattern(const std::string& path) {
  return path.find_first_of("*?[", path.rfind('/') + 1) != std::string::npos;
}

/// The number of the files that fit, a hash of their versions, and the last time that any was
/// written.
std::array<std::int64_t, 3> version_of_all(const std::string& pattern) {
  std::error_code missing;
  std::int64_t count = 0;
  std::uint64_t hash = 0;
  std::int64_t latest = 0;
  for (const std::string& path : paths_fitting(pattern, missing)) {
    struct stat facts {};
    if (stat(path.c_str(), &facts) != 0) continue;
    ++count;
    hash ^= stable_hash(path, facts.st_ino, facts.st_size, in_nanos(facts.st_mtim));
    latest = std::max(latest, in_nanos(facts.st_mtim));
  }
  return {count, static_cast<std::int64_t>(hash), latest};
}

/// When a file last came to the pattern's folder, or left it.
std::int64_t last_change_around(const std::string& pattern) {
  struct stat facts {};
  const std::string folder = pattern.substr(0, pattern.rfind('/') + 1) + ".";
  return stat(folder.c_str(), &facts) == 0 ? in_nanos(facts.st_mtim) : 0;
}

/// Each is a watched folder and a name in it, which among the followed ones may be a pattern.
bool is_among(const std::set<std::pair<int, std::string>>& followed,
              const std::pair<int, std::string>& named) {
  return followed.contains(named) || std::ranges::any_of(followed, [&](const auto& each) {
           return each.first == named.first && fits_pattern(each.second, named.second);
         });
}

}  // namespace

file_watch::file_watch() : events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (events_ < 0) throw run_error("cannot watch files: " + std::generic_category().message(errno));
}

file_watch::~file_watch() { close(events_); }

file_watch::version file_watch::version_of(const std::string& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0)
    return is_file_pattern(path) ? version_of_all(path) : version{};
  if (!S_ISREG(facts.st_mode)) return {};
  return {static_cast<std::int64_t>(facts.st_ino), facts.st_size, in_nanos(facts.st_mtim)};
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
    const std::chrono::nanoseconds written(
        std::max(found.back(), is_file_pattern(path) ? last_change_around(path) : 0));
    followed[path] = written > read_at.time_since_epoch() ? version{-1} : found;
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
  std::erase_if(being_written_, [&](const entry& each) { return !is_among(entries_, each); });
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
      if ((event.mask & IN_MODIFY) != 0 && is_among(entries_, named)) being_written_.insert(named);
    }
  }
}

bool file_watch::was_saved() {
  const auto now = std::chrono::steady_clock::now();
  for (auto& [path, known] : versions_) {
    const version found = version_of(path);
    if (found == known) continue;
    const bool has_lost_a_file = is_file_pattern(path) && found.front() < known.front();
    known = found;
    changed_ = true;
    changed_at_ = now;
    vanished_.erase(path);
    if (found == version{} || has_lost_a_file) vanished_.insert(path);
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
