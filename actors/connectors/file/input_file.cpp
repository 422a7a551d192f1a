#include "actors/connectors/file/input_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

constexpr std::size_t max_refusals = 8;

std::string error_text(int code) { return std::generic_category().message(code); }

/// A file beside the missing one whose name is nearly the same.
std::string suggest_neighbour(const std::filesystem::path& missing) {
  constexpr std::size_t max_names = 1000;
  std::vector<std::string> names;
  std::error_code ignored;
  std::filesystem::directory_iterator entry(missing.has_parent_path() ? missing.parent_path() : ".",
                                            ignored);
  for (; entry != end(entry) && names.size() < max_names; entry.increment(ignored)) {
    names.push_back(entry->path().filename());
  }
  std::sort(names.begin(), names.end());
  std::string hint = suggest(missing.filename().string(), names);
  return hint.ends_with('?') ? hint : "";
}

}  // namespace

file_stamp stamp_of(const struct stat& status) {
  return {status.st_ino, status.st_size,
          status.st_ctim.tv_sec * std::nano::den + status.st_ctim.tv_nsec};
}

class input_file::source final : public byte_source {
 public:
  explicit source(input_file& file) : file_(file) {}
  std::optional<std::size_t> read(std::span<char> into) override { return file_.read(into); }
  bool seek_ahead(std::uint64_t count) override { return file_.seek_ahead(count); }

 private:
  input_file& file_;
};

input_file::input_file(const std::string& path, const location& where) {
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  descriptor_ = path == "-" || path == "/dev/stdin"
                    ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                    : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  struct stat status {};
  int error = descriptor_ < 0 || ::fstat(descriptor_, &status) != 0 ? errno : 0;
  if (S_ISDIR(status.st_mode)) error = EISDIR;
  if (error != 0) {
    if (descriptor_ >= 0) ::close(descriptor_);
    throw user_error("cannot read " + in_quotes(path) + ": " + error_text(error), where,
                     error == ENOENT ? suggest_neighbour(path) : "");
  }
  if (S_ISREG(status.st_mode)) {
    size_ = std::max<off_t>(status.st_size - ::lseek(descriptor_, 0, SEEK_CUR), 0);
    stamp_ = stamp_of(status);
    ::posix_fadvise(descriptor_, 0, 0, POSIX_FADV_SEQUENTIAL);
  } else if (S_ISFIFO(status.st_mode)) {
    // A larger pipe means fuller chunks and fewer switches. It does no harm if this is refused.
    constexpr int pipe_bytes = 1 << 20;
    ::fcntl(descriptor_, F_SETPIPE_SZ, pipe_bytes);
  }
}

input_file::~input_file() { ::close(descriptor_); }

std::unique_ptr<byte_source> input_file::bytes() { return std::make_unique<source>(*this); }

std::optional<std::size_t> input_file::read(std::span<char> into) {
  // Standard input is shared with other processes, so it is asked rather than made non-blocking.
  pollfd ready{descriptor_, POLLIN, 0};
  if (is_paused_ || (!size_ && ::poll(&ready, 1, 0) <= 0)) return 0;
  while (true) {
    const iovec room{into.data(), into.size()};
    const bool may_refuse = size_ && can_refuse_;
    const ssize_t count = may_refuse ? ::preadv2(descriptor_, &room, 1, -1, RWF_NOWAIT)
                                     : ::read(descriptor_, into.data(), into.size());
    // Some kernels give 0 for "not now", so only a plain read is believed about the end.
    if (may_refuse && (count == 0 || (count < 0 && errno != EAGAIN))) {
      can_refuse_ = false;
      continue;
    }
    if (count == 0) return std::nullopt;
    if (count > 0) {
      bytes_read_ += static_cast<std::size_t>(count);
      refusals_ = 0;
      return count;
    }
    if (errno == EAGAIN) {
      // If waiting did not help, this file system always refuses.
      can_refuse_ = can_refuse_ && ++refusals_ < max_refusals;
      return 0;
    }
    if (errno != EINTR) throw run_error(error_text(errno));
  }
}

bool input_file::seek_ahead(std::uint64_t count) {
  if (!size_ || ::lseek(descriptor_, static_cast<off_t>(count), SEEK_CUR) < 0) return false;
  bytes_read_ += count;
  return true;
}

bool input_file::wait_for(const input_file* file, std::optional<duration> timeout, int interrupt) {
  if (file != nullptr && file->size_) {
    file->load_from_disk();
    return true;
  }
  std::array<pollfd, 2> watched{
      {{file != nullptr ? file->descriptor_ : -1, POLLIN, 0}, {interrupt, POLLIN, 0}}};
  const std::int64_t nanos = std::max(timeout.value_or(duration(0)), duration(0)).count();
  const timespec limit{nanos / std::nano::den, nanos % std::nano::den};
  return ::ppoll(watched.data(), watched.size(), timeout ? &limit : nullptr, nullptr) != 0;
}

void input_file::load_from_disk() const {
  std::array<char, std::size_t{128} << 10U> block;
  // Its only purpose is to fill the page cache; a fault will show at the real read.
  [[maybe_unused]] const ssize_t count =
      ::pread(descriptor_, block.data(), block.size(), ::lseek(descriptor_, 0, SEEK_CUR));
}

}  // namespace cep
