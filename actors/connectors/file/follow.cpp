#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/connectors/connectors.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// Asking works on every file system, which inotify does not.
constexpr std::chrono::milliseconds follow_interval{20};
constexpr std::size_t remembered_bytes = 256;

/// To the queue, each file, and each new start after a truncation, is another split.
class file_follower final : public feed_reader {
 public:
  file_follower(std::string path, feed_queue& queue) : path_(std::move(path)), queue_(queue) {}
  ~file_follower() override { close(); }
  file_follower(const file_follower&) = delete;
  file_follower& operator=(const file_follower&) = delete;

  void resume_from(const feed_offsets& offsets) override {
    if (offsets.empty()) return;
    decoder in(offsets.begin()->second);
    offset_ = in.read<off_t>();
    last_bytes_ = in.read_text();
    is_unconfirmed_ = true;
  }

  void run(const std::stop_token& stop) override {
    back_off file(in_quotes(path_), std::bind_front(&feed_queue::warn, &queue_));
    do {
      if (descriptor_ < 0) {
        descriptor_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        descriptor_ < 0 ? file.failed(std::generic_category().message(errno)) : file.succeeded();
        if (descriptor_ < 0) continue;
      }
      // Asked before the last read, so that nothing written ahead of the switch is missed.
      const bool is_rotated = has_successor();
      while (!stop.stop_requested() && read_block()) continue;
      if (is_rotated) close();
    } while (pause_for(follow_interval, stop));
  }

 private:
  /// A writer goes on with the old file until it is told of the new one, and that is empty so long.
  bool has_successor() const {
    struct stat named {};
    struct stat held {};
    return ::stat(path_.c_str(), &named) == 0 && ::fstat(descriptor_, &held) == 0 &&
           named.st_size > 0 && (named.st_ino != held.st_ino || named.st_dev != held.st_dev);
  }

  /// Each read overlaps the last. That shows a truncation even if the file has grown back since.
  bool read_block() {
    const auto start = offset_ - static_cast<off_t>(last_bytes_.size());
    const ssize_t count = ::pread(descriptor_, block_.data(), block_.size(), start);
    if (count < 0) throw std::system_error(errno, std::generic_category());
    const std::string_view bytes(block_.data(), static_cast<std::size_t>(count));
    const bool goes_on = bytes.starts_with(last_bytes_);
    if (std::exchange(is_unconfirmed_, false) && !goes_on) {
      queue_.warn(in_quotes(path_) +
                  " has been rotated or truncated since the checkpoint, so it is read from its "
                  "start, and what the old file gained after the checkpoint is missed");
    }
    if (!goes_on) {
      start_again();
      return true;
    }
    if (bytes.size() == last_bytes_.size()) return false;
    const std::string_view added = bytes.substr(last_bytes_.size());
    offset_ = start + count;
    last_bytes_ = bytes.substr(bytes.size() - std::min(bytes.size(), remembered_bytes));
    queue_.add_bytes(0, added, offset());
    return true;
  }

  std::string offset() const {
    encoder out;
    out.write(offset_);
    out.write_text(last_bytes_);
    return out.finish();
  }

  void start_again() {
    queue_.close_split(0);
    offset_ = 0;
    last_bytes_.clear();
    queue_.add_offset(0, offset());
  }

  void close() {
    if (descriptor_ < 0) return;
    ::close(std::exchange(descriptor_, -1));
    start_again();
  }

  std::string path_;
  feed_queue& queue_;
  int descriptor_ = -1;
  off_t offset_ = 0;
  std::string last_bytes_;
  /// The offset is a checkpoint's, and nothing has been read there yet.
  bool is_unconfirmed_ = false;
  std::array<char, std::size_t{256} << 10U> block_{};
};

feed_plan plan_following(const stage_setup& setup) {
  const auto& path = setup.values.get<std::string>("path");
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
      "Reads a log file from its start, and goes on as it grows, rotates or is truncated.",
      {{.name = "path", .type = setting_type::path, .description = "The file.", .required = true}},
      plan_following));
}

}  // namespace cep
