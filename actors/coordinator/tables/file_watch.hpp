// Tells when files have been saved, however the editor saves them.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace cep {

/// A change is found by looking at what each path leads to now, which holds for renames, links and
/// network folders alike. inotify, on the folders, tells whether a writer is still at work.
class file_watch {
 public:
  file_watch();
  ~file_watch();

  file_watch(const file_watch&) = delete;
  file_watch& operator=(const file_watch&) = delete;

  /// Watches these files from now on. One that is new to the watch counts as saved if it was
  /// written after `read_at`.
  void follow(const std::vector<std::string>& paths, std::chrono::system_clock::time_point read_at);

  /// True once for each save, when all the files are whole and have been left alone for a moment.
  /// It does not wait; call it often.
  bool was_saved();
  /// Whether the last call of was_saved found no save under way.
  bool is_quiet() const { return !changed_; }

 private:
  /// Inode, size and the time of the last write; all zero for a missing file.
  using version = std::array<std::int64_t, 3>;
  /// A watched folder and a name in it.
  using entry = std::pair<int, std::string>;

  static version version_of(const std::string& path);
  void watch_folders();
  void read_events();

  int events_;
  std::map<std::string, version> versions_;
  std::set<entry> entries_;
  std::set<entry> being_written_;
  /// Files that were there and have gone, as in the middle of a save by rename.
  std::set<std::string> vanished_;
  bool changed_ = false;
  std::chrono::steady_clock::time_point changed_at_;
};

}  // namespace cep
