#include "actors/connectors/columnar/arrow_helper.hpp"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/cluster/argument_vector.hpp"

namespace cep {
namespace {

constexpr const char* helper_name = "cep-arrow";

/// That of the program or the shared library which holds this code.
std::filesystem::path own_folder() {
  Dl_info symbol{};
  void* found = nullptr;
  ::dladdr1(helper_name, &symbol, &found, RTLD_DL_LINKMAP);
  const char* library = found == nullptr ? "" : static_cast<link_map*>(found)->l_name;
  std::error_code unknown;
  return std::filesystem::canonical(*library == '\0' ? "/proc/self/exe" : library, unknown)
      .parent_path();
}

[[noreturn]] void fail_to_start_helper(int error) {
  throw run_error(std::string(helper_name) +
                  " cannot be started: " + std::generic_category().message(error));
}

}  // namespace

std::string find_arrow_helper(const location& where) {
  const char* const path = std::getenv("PATH");
  std::vector<std::string> folders =
      absl::StrSplit(path == nullptr ? "" : path, ':', absl::SkipEmpty());
  folders.insert(folders.begin(), own_folder());
  for (const std::filesystem::path folder : folders) {
    if (::access((folder / helper_name).c_str(), X_OK) == 0) return folder / helper_name;
  }
  throw user_error("Parquet and Arrow files need the program cep-arrow, which is not installed",
                   where, "build it with `./dev arrow`, and keep it beside cep or on PATH");
}

void arrow_helper::start() {
  std::vector<std::string> words{find_arrow_helper()};
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_to_start_helper(errno);
  try {
    frames_ = std::make_shared<frame_memory>();
  } catch (const std::system_error& error) {
    for (const int each : ends) ::close(each);
    fail_to_start_helper(error.code().value());
  }

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&files, frames_->descriptor(), frame_memory_descriptor);
  posix_spawn_file_actions_addclosefrom_np(&files, frame_memory_descriptor + 1);
  // In a process group of its own it outlasts Ctrl-C, and can finish the run's files.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawn(&child_, words[0].c_str(), &files, &attributes,
                                argument_vector(words).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  ::close(ends[1]);
  if (error != 0) {
    ::close(ends[0]);
    fail_to_start_helper(error);
  }
  socket_ = ends[0];
  parent_ = ::getpid();
}

/// It ends as soon as its socket does.
void arrow_helper::dismiss() {
  if (socket_ < 0) return;
  const bool is_ours = parent_ == ::getpid();
  if (is_ours) ::shutdown(socket_, SHUT_RDWR);
  ::close(std::exchange(socket_, -1));
  while (is_ours && ::waitpid(child_, nullptr, 0) < 0 && errno == EINTR) continue;
}

shared_span<char> arrow_helper::ask(helper_request request) {
  const std::lock_guard lock(mutex_);
  return exchange(std::move(request));
}

std::deque<helper_frame> arrow_helper::read(helper_request request) {
  const std::lock_guard lock(mutex_);
  const shared_span<char> reply = exchange(std::move(request));
  decoder in({reply.data(), reply.size()});
  std::deque<helper_frame> frames;
  for (std::size_t left = in.read_count(); left > 0; --left) {
    helper_frame& added = frames.emplace_back();
    added.rows = in.read<std::uint64_t>();
    added.share_read = in.read<double>();
    const bool is_shared = in.read<bool>();
    const auto size = in.read<std::uint64_t>();
    added.bytes =
        is_shared
            ? frames_->borrow(in.read<std::uint64_t>(), size)
            : reply.slice(static_cast<std::size_t>(in.take(size).data() - reply.data()), size);
  }
  return frames;
}

shared_span<char> arrow_helper::exchange(helper_request request) {
  // Our working folder may have changed since it started.
  for (std::string* path : {&request.path, &request.target}) {
    if (!path->empty()) *path = std::filesystem::absolute(*path);
  }
  if (frames_ && frames_->has_been_forked()) dismiss();
  if (socket_ < 0) start();
  request.returned = frames_->take_returned();
  auto reply = send_to_peer(socket_, request.encode()) ? receive_from_peer(socket_) : std::nullopt;
  if (!reply || reply->empty()) {
    dismiss();
    throw run_error(std::string(helper_name) + " ended before it had answered");
  }
  if ((*reply)[0] == 0) throw run_error(std::string(reply->begin() + 1, reply->end()));
  const shared_span<char> whole = reply->share();
  return whole.slice(1, whole.size() - 1);
}

}  // namespace cep
