#include "actors/connectors/file/set_follower.hpp"

#include <algorithm>
#include <cerrno>
#include <deque>
#include <set>
#include <system_error>
#include <utility>

#include "actors/connectors/file/followed_set.hpp"
#include "actors/connectors/file/rotated_files.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/control_record.hpp"
#include "libcep/operators/source/source_stages.hpp"

namespace cep {
namespace {

/// So many files are held open, and so many logs read side by side.
constexpr std::size_t max_open_members = 64;
/// Enough to show where in time a file begins.
constexpr std::size_t opening_bytes = 4096;
/// The rest after a scan is so many times as long as the scan, within limits.
constexpr int rest_per_scan = 10;
constexpr std::chrono::seconds longest_rest{1};

class set_follower final : public feed_reader {
 public:
  set_follower(const std::string& path, bool knows_year, event_queue& queue)
      : path_(path),
        set_(path),
        knows_year_(knows_year),
        queue_(queue),
        folders_(in_quotes(path), std::bind_front(&event_queue::warn, &queue)) {}

  void resume_from(const feed_offsets& offsets) override {
    for (const auto& [split, text] : offsets) {
      resumed_.insert(split);
      file_position at = decode_position(text);
      if (at.inode != 0) set_.members()[split].at = std::move(at);
    }
  }

  void run(const std::stop_token& stop) override {
    for (duration rest{0}; pause_for(rest, stop);) {
      const auto began = steady::now();
      const bool has_scanned = scan();
      rest = std::clamp<duration>(rest_per_scan * (steady::now() - began), follow_interval,
                                  longest_rest);
      if (!has_scanned) continue;
      read_round(stop);
      if (!stop.stop_requested()) tidy();
    }
  }

 private:
  using steady = std::chrono::steady_clock;

  /// The files of one log, the oldest first.
  struct lane {
    std::deque<std::uint64_t> splits;
    double bytes = 0;
    double done = 0;
  };

  set_member& member(std::uint64_t split) { return set_.members().at(split); }

  bool scan() {
    try {
      const auto warnings = set_.scan();
      if (!warnings) return false;
      for (const std::string& line : *warnings) queue_.warn(line);
      folders_.succeeded();
      if (!std::exchange(has_scanned_, true) && file_list(path_).list().empty()) {
        queue_.warn("there is no file in " + in_quotes(path_) + " yet");
      }
    } catch (const run_error& error) {
      folders_.failed(error.what());
      return false;
    }
    for (auto& [split, each] : set_.members()) {
      if (each.is_listed) {
        searched_.erase(split);
      } else {
        look_elsewhere(split, each);
      }
    }
    return true;
  }

  /// For a file that rotation has given a name outside the pattern.
  void look_elsewhere(std::uint64_t split, set_member& gone) {
    if (gone.is_compressed || gone.at.is_done) return;
    if (gone.open && !gone.open->is_intact()) gone.open.reset();
    if (!gone.open && searched_.insert(split).second) {
      gone.open = find_rotated(gone.at.path, gone.at);
      if (!gone.open && resumed_.contains(split) && rotation_family(gone.at.path) == gone.at.path) {
        queue_.note_dropped(
            0,
            in_quotes(gone.at.path) +
                " has been rotated or truncated since the checkpoint, and the old file is not in "
                "its folder, so what that gained after the checkpoint is missed");
      }
    }
    if (gone.open) gone.known = gone.open->status();
  }

  void read_round(const std::stop_token& stop) {
    std::vector<std::uint64_t> due;
    for (const auto& [split, each] : set_.members()) {
      if (each.has_unread()) due.push_back(split);
    }
    std::ranges::sort(due, [&](std::uint64_t left, std::uint64_t right) {
      const auto [one, other] =
          std::pair(written_at(member(left).known), written_at(member(right).known));
      return one != other ? one < other
                          : is_naturally_before(member(right).at.path, member(left).at.path);
    });
    for (const std::uint64_t split : due) {
      queue_.turn_to(split);
      resumed_.erase(split);
    }
    for (const std::uint64_t split : std::exchange(resumed_, {})) queue_.set_idle(split);

    std::vector<lane> lanes;
    std::map<std::string, std::size_t> by_family;
    for (const std::uint64_t split : due) {
      if (stop.stop_requested()) return;
      set_member& file = member(split);
      if (due.size() > 1 && file.at.offset == 0 && !read_block(split, opening_bytes)) continue;
      file.contents.reset();
      const std::size_t index =
          by_family.emplace(rotation_family(file.at.path), lanes.size()).first->second;
      lanes.resize(by_family.size());
      lanes[index].splits.push_back(split);
      lanes[index].bytes += static_cast<double>(
          std::max<off_t>(file.known.st_size - (file.is_compressed ? 0 : file.at.offset), 1));
    }
    read_side_by_side(std::move(lanes), stop);
  }

  /// Logs tend to cover the same time, so few rows wait if each is as far through its backlog.
  void read_side_by_side(std::vector<lane> lanes, const std::stop_token& stop) {
    while (!lanes.empty() && !stop.stop_requested()) {
      const auto active = static_cast<std::ptrdiff_t>(std::min(lanes.size(), max_open_members));
      const auto next =
          std::ranges::min_element(lanes.end() - active, lanes.end(), {},
                                   [](const lane& each) { return each.done / each.bytes; });
      next->done += static_cast<double>(block_.size());
      if (!read_block(next->splits.front(), block_.size())) next->splits.pop_front();
      if (next->splits.empty()) lanes.erase(next);
    }
  }

  void turn_to(std::uint64_t split) {
    const set_member& file = member(split);
    queue_.add({feed_event_kind::turn, split,
                encode_turn({file.at.path, knows_year_ ? start_of_time : written_at(file.known)})});
  }

  /// Says whether the file has more. If not, it is no longer waited for.
  bool read_block(std::uint64_t split, std::size_t size) {
    set_member& file = member(split);
    turn_to(split);
    const std::span<char> room = std::span(block_).first(size);
    const std::string_view added =
        file.is_compressed ? read_compressed(file, room) : read_plain(file, room);
    if (!added.empty()) {
      queue_.add_bytes(split, added, encode_position(file.at));
      file.heard = steady::now();
      file.is_silent = false;
      if (file.has_unread()) return true;
    }
    if (file.at.is_done) queue_.add_offset(split, encode_position(file.at));
    if (file.at.is_done ||
        std::chrono::system_clock::now() - written_at(file.known) > record_silence)
      note_silence(split);
    queue_.set_idle(split);
    return false;
  }

  std::string_view read_plain(set_member& file, std::span<char> room) {
    const bool was_open = file.open != nullptr;
    auto open = was_open ? std::move(file.open) : followed_file::open(file.at.path, file.at);
    if (!open && errno != ENOENT && unreadable_.insert(file.at.path).second) {
      queue_.warn("cannot read " + in_quotes(file.at.path) + ": " +
                  std::generic_category().message(errno));
    }
    // It may have been renamed since the scan, and the next finds it.
    const auto added =
        open && open->is_same_file(file.known) ? open->read(file.known, room) : std::nullopt;
    if (!added || (file.at.offset == 0 && !added->starts_with(file.at.first_bytes))) return {};
    const std::string path = file.at.path;
    file.at = open->position();
    file.at.path = path;
    const bool is_recent =
        std::chrono::system_clock::now() - written_at(file.known) < rotated_file_timeout;
    if (was_open || (is_recent && held_open_++ < max_open_members)) file.open = std::move(open);
    return *added;
  }

  std::string_view read_compressed(set_member& file, std::span<char> room) {
    try {
      if (!file.contents)
        file.contents = contents_from(file.at.path, file.at.inode, file.at.offset);
      std::optional<std::size_t> count = 0;
      while (file.contents && count == 0) count = file.contents->read(room);
      if (file.contents && count) {
        file.at.pass({room.data(), *count});
        return {room.data(), *count};
      }
    } catch (const run_error& error) {
      file.contents.reset();
      struct stat now {};
      if (::stat(file.at.path.c_str(), &now) != 0 || stamp_of(now) != stamp_of(file.known))
        return {};
      queue_.note_dropped(0, "cannot read all of " + in_quotes(file.at.path) + ": " + error.what());
    }
    const bool is_whole = std::exchange(file.contents, nullptr) != nullptr;
    file.at.is_done = true;
    return is_whole && !file.at.last_bytes.ends_with('\n') && file.at.offset > 0 ? "\n" : "";
  }

  void note_silence(std::uint64_t split) {
    member(split).is_silent = true;
    queue_.add({feed_event_kind::silence, split});
  }

  void tidy() {
    held_open_ = 0;
    std::vector<std::uint64_t> gone;
    for (auto& [split, each] : set_.members()) {
      const duration quiet = steady::now() - each.heard;
      if (!each.is_silent && quiet > record_silence) {
        turn_to(split);
        note_silence(split);
        queue_.set_idle(split);
      }
      if (quiet > rotated_file_timeout && !each.has_unread()) each.open.reset();
      if (each.open) ++held_open_;
      if (!each.is_listed && !each.open && steady::now() - each.seen > rotated_file_timeout)
        gone.push_back(split);
      note_if_lost(each);
    }
    for (const std::uint64_t split : gone) {
      turn_to(split);
      queue_.close_split(split);
      queue_.add({feed_event_kind::idle, split, "ended"});
      queue_.add_offset(split, encode_position({}));
      set_.members().erase(split);
      searched_.erase(split);
    }
  }

  void note_if_lost(set_member& file) {
    const bool had_more = file.is_compressed ? !file.at.is_done && file.known.st_size > 0
                                             : file.known.st_size > file.at.offset;
    if (file.is_listed || file.open || !had_more || steady::now() - file.seen < record_silence)
      return;
    queue_.note_dropped(
        0, in_quotes(file.at.path) + " was removed or emptied before all of it had been read");
    file.known.st_size = 0;
  }

  std::string path_;
  followed_set set_;
  bool has_scanned_ = false;
  bool knows_year_;
  event_queue& queue_;
  back_off folders_;
  /// The splits that a checkpoint has, until the first round is under way.
  std::set<std::uint64_t> resumed_;
  /// Those that have been looked for since they were last listed.
  std::set<std::uint64_t> searched_;
  std::set<std::string> unreadable_;
  std::size_t held_open_ = 0;
  std::vector<char> block_ = std::vector<char>(std::size_t{256} << 10U);
};

}  // namespace

std::unique_ptr<feed_reader> make_set_follower(const std::string& path, bool knows_year,
                                               event_queue& queue) {
  return std::make_unique<set_follower>(path, knows_year, queue);
}

}  // namespace cep
