#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <map>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/strings/str_replace.h>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/file/file_list.hpp"
#include "actors/connectors/file/rotated_files.hpp"
#include "actors/connectors/file/set_follower.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/columnar/columnar_format.hpp"
#include "libcep/operators/source/metadata.hpp"

namespace cep {
namespace {

constexpr std::size_t max_followed_files = 16;

/// Each open file is a split. The numbers are used again, since a checkpoint keeps an offset for
/// each; one that is free has that of no file.
class file_follower final : public feed_reader {
 public:
  file_follower(std::string path, feed_queue& queue) : path_(std::move(path)), queue_(queue) {}

  void resume_from(const feed_offsets& offsets) override {
    std::map<std::uint64_t, std::pair<std::uint64_t, file_position>> by_age;
    for (const auto& [split_id, text] : offsets) {
      const file_position at = decode_position(text);
      if (at.inode != 0 || at.offset != 0) by_age[at.serial] = {split_id, at};
      serial_ = std::max(serial_, at.serial);
    }
    for (const auto& each : by_age) reopen(each.second.first, each.second.second);
    if (!files_.empty()) warn_of_unread_files();
  }

  void run(const std::stop_token& stop) override {
    back_off log(in_quotes(path_), std::bind_front(&feed_queue::warn, &queue_));
    do {
      open_named_file(log);
      // Sizes are taken newest first, so that what was written ahead of a switch is read first.
      std::for_each(files_.rbegin(), files_.rend(),
                    [](open_log& each) { each.known = each.file->status(); });
      for (open_log& each : files_) read_up(each, stop);
      if (!stop.stop_requested()) close_finished_files();
    } while (pause_for(follow_interval, stop));
  }

 private:
  using steady = std::chrono::steady_clock;

  struct open_log {
    std::uint64_t split_id = 0;
    /// Null once it is given up.
    std::unique_ptr<followed_file> file;
    struct stat known {};
    steady::time_point heard = steady::now();
  };

  void reopen(std::uint64_t split_id, const file_position& at) {
    auto file = find_rotated(path_, at);
    // A log that was moved to another disk has another inode, and an empty one shows nothing else.
    if (!file && at.serial == serial_) {
      file = followed_file::open(path_, at);
      const bool may_be_it = file && (at.offset > 0 || file->position().inode == at.inode);
      if (!may_be_it || !file->is_intact()) file.reset();
    }
    if (file && find_open(file->status()) == files_.end()) {
      return files_.push_back({split_id, std::move(file)});
    }
    queue_.note_dropped(
        0, in_quotes(path_) +
               " has been rotated or truncated since the checkpoint, and the old file is not in "
               "its folder, so what that gained after the checkpoint is missed");
    release(split_id);
  }

  void warn_of_unread_files() {
    for (const auto& path : rotated_after(path_, files_.back().file->status())) {
      struct stat status {};
      if (::stat(path.c_str(), &status) != 0 || find_open(status) != files_.end()) continue;
      queue_.note_dropped(0, in_quotes(path_) +
                                 " has been rotated more than once since the checkpoint, and " +
                                 in_quotes(path.filename().string()) + " is not read");
    }
  }

  std::vector<open_log>::iterator find_open(const struct stat& status) {
    return std::ranges::find_if(
        files_, [&](const open_log& each) { return each.file->is_same_file(status); });
  }

  void open_named_file(back_off& log) {
    auto file = followed_file::open(path_, {.serial = serial_ + 1});
    if (!file) {
      // Between a rename and the new file, the name is expected to be missing.
      if (errno != ENOENT || files_.empty()) log.failed(std::generic_category().message(errno));
      return;
    }
    log.succeeded();
    if (const auto held = find_open(file->status()); held != files_.end()) {
      held->heard = steady::now();
      return;
    }
    std::uint64_t split_id = 0;
    while (std::ranges::count(files_, split_id, &open_log::split_id) > 0) ++split_id;
    ++serial_;
    queue_.add_offset(split_id, encode_position(file->position()));
    files_.push_back({split_id, std::move(file)});
  }

  void read_up(open_log& from, const std::stop_token& stop) {
    while (from.file && !stop.stop_requested()) {
      const auto added = from.file->read(from.known, block_);
      if (!added) {
        go_on_in_copy(from);
      } else if (added->empty()) {
        return;
      } else {
        queue_.add_bytes(from.split_id, *added, encode_position(from.file->position()));
        from.heard = steady::now();
      }
    }
  }

  /// Rotation may have copied a file before it truncated it. The next turn opens it anew.
  void go_on_in_copy(open_log& truncated) {
    truncated.file = find_rotated(path_, truncated.file->position());
    if (!truncated.file) return;
    truncated.known = truncated.file->status();
    queue_.add_offset(truncated.split_id, encode_position(truncated.file->position()));
  }

  void close_finished_files() {
    for (std::size_t i = 0; i < files_.size(); ++i) {
      open_log& each = files_[i];
      const std::size_t successors = files_.size() - 1 - i;
      const bool is_silent = successors > 0 && steady::now() - each.heard > rotated_file_timeout;
      // The others may have kept this thread waiting for as long.
      const bool is_read = each.file && each.file->status().st_size == each.file->position().offset;
      if (is_read && (is_silent || successors >= max_followed_files)) each.file.reset();
      if (!each.file) release(each.split_id);
    }
    std::erase_if(files_, [](const open_log& each) { return !each.file; });
  }

  void release(std::uint64_t split_id) {
    queue_.close_split(split_id);
    queue_.add_offset(split_id, encode_position({}));
  }

  std::string path_;
  feed_queue& queue_;
  /// The oldest first.
  std::vector<open_log> files_;
  std::uint64_t serial_ = 0;
  std::array<char, std::size_t{256} << 10U> block_{};
};

feed_plan plan_following(const stage_setup& setup) {
  const auto& path = setup.values.get<std::string>("path");
  metadata_columns(setup.values, {"file", "line"});
  const read_options named{.file = path, .format = text_or_empty(setup.values, "format")};
  if (const std::string format = columnar_format_of(named, {}); !format.empty())
    refuse_columnar_feed(format, setup.values.where("path"));
  if (file_list(path).names_several() ||
      (path != "-" && !metadata_requests(setup.values).empty())) {
    return {.name = printable(absl::StrReplaceAll(path, {{"\n", ", "}})),
            .open =
                [path, knows_year = setup.values.has("year")](feed_queue& queue) {
                  return make_set_follower(path, knows_year, dynamic_cast<event_queue&>(queue));
                },
            .is_replayable = true,
            .has_partitions = true,
            .file = path};
  }
  std::error_code unknown;
  if (path == "-" || (std::filesystem::exists(path, unknown) &&
                      !std::filesystem::is_regular_file(path, unknown))) {
    throw user_error(in_quotes(path) + " is not a file that can be followed",
                     setup.values.where("path"), "read a pipe with type = \"file\"");
  }
  return {
      .name = printable(path),
      .open = [path](feed_queue& queue) { return std::make_unique<file_follower>(path, queue); },
      .is_replayable = true,
      .file = path};
}

}  // namespace

void add_follow_type(registry& types) {
  types.add_source(feed_source_type(
      "follow",
      "Reads log files from their start, and goes on as they grow, rotate or are truncated.",
      {{.name = "path",
        .type = setting_type::path,
        .description = "A file, a glob, a folder or a list of them.",
        .required = true,
        .takes_list = true},
       metadata_setting()},
      plan_following));
}

}  // namespace cep
