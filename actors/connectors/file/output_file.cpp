#include "actors/connectors/file/output_file.hpp"

#include <cerrno>
#include <csignal>
#include <memory>
#include <mutex>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

[[noreturn]] void throw_error(int code) { throw std::system_error(code, std::generic_category()); }

template <class Result>
Result checked(Result result) {
  if (result < 0) throw_error(errno);
  return result;
}

/// Waits until there is room to write, or for a short while. With no descriptor it just sleeps:
/// nothing tells a writer that a named pipe has got a reader.
void wait_briefly(int descriptor) {
  constexpr int timeout_ms = 20;
  pollfd wanted{descriptor, POLLOUT, 0};
  ::poll(&wanted, 1, timeout_ms);
}

/// Has a descriptor of its own.
class file_syncer {
 public:
  file_syncer(int descriptor, const std::string& path)
      : folder_(std::filesystem::absolute(path).parent_path()),
        descriptor_(checked(::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1))) {}
  ~file_syncer() { ::close(descriptor_); }
  file_syncer(const file_syncer&) = delete;
  file_syncer& operator=(const file_syncer&) = delete;

  void sync() {
    const std::lock_guard lock(mutex_);
    // The system reports a lost write only once.
    if (error_ == 0 && ::fdatasync(descriptor_) != 0) error_ = errno;
    if (error_ != 0) throw_error(error_);
    if (!folder_.empty()) sync_folder(folder_);
    folder_.clear();
  }

 private:
  std::mutex mutex_;
  /// Empty once it has been synced.
  std::filesystem::path folder_;
  int descriptor_;
  int error_ = 0;
};

}  // namespace

user_error shortened_output(const std::string& path, std::uint64_t length, std::uint64_t recorded,
                            const location& where) {
  return user_error(
      fmt::format("cannot resume: the output {} is shorter than at the checkpoint, {} bytes of {}",
                  output_name(path), length, recorded),
      where, "put it back as it was, or remove the checkpoints to start over");
}

void block_write_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  sigaddset(&signals, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void sync_folder(const std::filesystem::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int code = descriptor < 0 || ::fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) ::close(descriptor);
  // A folder may be closed to reading, and some file systems cannot sync one.
  if (code != 0 && code != EACCES && code != EINVAL) throw_error(code);
}

std::string output_name(const std::string& path) {
  return path == "-" ? "standard output" : "'" + printable(path) + "'";
}

output_file::output_file(std::string path, const location& where) : path_(std::move(path)) {
  try {
    if (is_standard_output()) {
      open_standard_output();
      return;
    }
    const auto folder = std::filesystem::path(path_).parent_path();
    if (!folder.empty()) std::filesystem::create_directories(folder);
    try_to_open();
  } catch (const std::system_error& problem) {
    throw user_error("cannot write " + name() + ": " + problem.code().message(), where);
  }
}

output_file::output_file(output_file&& other) noexcept
    : path_(std::move(other.path_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      is_socket_(other.is_socket_),
      syncer_(std::move(other.syncer_)) {}

output_file::~output_file() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

bool output_file::is_terminal() const { return ::isatty(descriptor_) == 1; }

std::optional<std::uint64_t> output_file::length() const {
  struct stat status {};
  if (is_standard_output() || path_ == "/dev/stdout" || path_ == "/dev/stderr" ||
      ::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  return status.st_size;
}

std::function<void()> output_file::syncer() {
  if (!length()) return [] {};
  if (!syncer_) {
    syncer_ =
        std::bind_front(&file_syncer::sync, std::make_shared<file_syncer>(descriptor_, path_));
  }
  return syncer_;
}

/// A write must not block for ever, but O_NONBLOCK on a copy would reach the other processes that
/// share a pipe. So a pipe is opened anew, unless it is another user's or has no reader left.
void output_file::open_standard_output() {
  struct stat status {};
  checked(::fstat(STDOUT_FILENO, &status));
  is_socket_ = S_ISSOCK(status.st_mode);
  if (S_ISFIFO(status.st_mode)) {
    descriptor_ = ::open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  }
  // A copy, so that closing it reports errors and leaves the program's own output open.
  if (descriptor_ < 0)
    descriptor_ = checked(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

void output_file::try_to_open() {
  descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC | O_NOCTTY, 0666);
  if (descriptor_ >= 0) return;
  const int code = errno;
  if (code != ENXIO || !std::filesystem::is_fifo(path_)) throw_error(code);
}

void output_file::start(std::uint64_t kept_bytes, const std::stop_token& stop) {
  while (awaits_reader()) {
    wait_briefly(descriptor_);
    try_to_open();
    if (awaits_reader() && stop.stop_requested()) throw run_error("nothing has opened the pipe");
  }
  struct stat status {};
  checked(::fstat(descriptor_, &status));
  if (is_standard_output() || !S_ISREG(status.st_mode)) return;
  const auto length = static_cast<off_t>(kept_bytes);
  if (status.st_size < length) throw run_error("it is shorter than when the run was saved");
  if (status.st_size > length) checked(::ftruncate(descriptor_, length));
  checked(::lseek(descriptor_, length, SEEK_SET));
}

void output_file::write(std::span<const char> bytes, const std::stop_token& stop) {
  constexpr std::size_t max_lingering_bytes = std::size_t{8} << 20U;
  if (syncer_ && lingering_bytes_ >= max_lingering_bytes) {
    // Only a hint: a failure shows at the next sync.
    ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
    lingering_bytes_ = 0;
  }
  lingering_bytes_ += bytes.size();
  while ((unwritten_bytes_ = bytes.size()) > 0) {
    const ssize_t written = is_socket_
                                ? ::send(descriptor_, bytes.data(), bytes.size(), MSG_DONTWAIT)
                                : ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && (errno == EAGAIN || errno == EINTR)) {
      if (stop.stop_requested()) throw run_error("the pipe is full");
      wait_briefly(descriptor_);
    } else {
      bytes = bytes.subspan(static_cast<std::size_t>(checked(written)));
    }
  }
}

void output_file::close() {
  if (::close(std::exchange(descriptor_, -1)) < 0 && errno != EINTR) throw_error(errno);
}

}  // namespace cep
