#include "apps/tuning/child_process.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/cluster/thrown_encoding.hpp"
#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

constexpr int watch_millis = 50;

/// The child writes any number of the first, each with a double, and then one of the others.
enum class child_says : std::uint8_t { progress, answer, thrown };

constexpr std::size_t progress_bytes = 1 + sizeof(double);

void write_whole(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) ::_exit(1);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

[[noreturn]] void be_child(const std::function<std::string(const progress_sink&)>& work,
                           int descriptor) {
  encoder out;
  try {
    const std::string answer = work([descriptor](double share) {
      encoder note;
      note.write(child_says::progress);
      note.write(share);
      write_whole(descriptor, note.bytes());
    });
    out.write(child_says::answer);
    out.write_text(answer);
  } catch (const std::exception& error) {
    out.write(child_says::thrown);
    write_thrown(out, error);
  }
  write_whole(descriptor, out.bytes());
  ::_exit(0);
}

double seconds_in(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

/// The parent's side. The child is gone when this is.
class running_child {
 public:
  explicit running_child(const std::function<std::string(const progress_sink&)>& work) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    }
    const pid_t parent = ::getpid();
    id_ = ::fork();
    if (id_ == 0) {
      ::close(ends[0]);
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (::getppid() != parent) ::_exit(1);
      // Ctrl-C is for the parent, which decides what becomes of the work.
      ::setpgid(0, 0);
      be_child(work, ends[1]);
    }
    const int cause = errno;
    ::close(ends[1]);
    descriptor_ = ends[0];
    if (id_ > 0) return;
    ::close(descriptor_);
    throw std::system_error(cause, std::generic_category(), "cannot start a process");
  }

  ~running_child() {
    ::close(descriptor_);
    if (id_ <= 0) return;
    ::kill(id_, SIGKILL);
    reap();
  }

  running_child(const running_child&) = delete;
  running_child& operator=(const running_child&) = delete;

  /// Waits a little for what the child writes. False once it has written all.
  bool listen() {
    pollfd readable{.fd = descriptor_, .events = POLLIN};
    if (::poll(&readable, 1, watch_millis) <= 0) return true;
    std::array<char, 16'384> block{};
    const ssize_t count = ::read(descriptor_, block.data(), block.size());
    if (count <= 0) return count < 0 && errno == EINTR;
    heard_.append(block.data(), static_cast<std::size_t>(count));
    while (heard_.size() >= progress_bytes && child_says(heard_[0]) == child_says::progress) {
      std::memcpy(&share_, heard_.data() + 1, sizeof(share_));
      heard_.erase(0, progress_bytes);
    }
    return true;
  }

  double share() const { return share_; }

  child_report finish() {
    const auto [status, used] = reap();
    if (WIFSIGNALED(status)) {
      throw run_error(std::string("a benchmark run was ended by a signal: ") +
                      ::strsignal(WTERMSIG(status)));
    }
    if (heard_.empty()) throw run_error("a benchmark run ended with no result");
    decoder in(heard_);
    if (in.read<child_says>() == child_says::thrown) rethrow_from(in);
    return {std::string(in.read_text()), seconds_in(used.ru_utime) + seconds_in(used.ru_stime),
            static_cast<std::uint64_t>(used.ru_maxrss) * 1024};
  }

 private:
  std::pair<int, rusage> reap() {
    int status = 0;
    rusage used{};
    while (::wait4(id_, &status, 0, &used) < 0 && errno == EINTR) continue;
    id_ = 0;
    return {status, used};
  }

  pid_t id_ = 0;
  int descriptor_ = -1;
  std::string heard_;
  double share_ = 0;
};

}  // namespace

std::optional<child_report> in_child_process(
    const std::function<std::string(const progress_sink&)>& work, const child_watcher& watch) {
  if (!watch(0)) return std::nullopt;
  running_child child(work);
  while (child.listen()) {
    if (!watch(child.share())) return std::nullopt;
  }
  return child.finish();
}

}  // namespace cep
