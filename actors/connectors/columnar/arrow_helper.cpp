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
constexpr int helper_buffer_bytes = 1 << 20;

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
  // A frame then crosses in one call. It does no harm if this is refused.
  ::setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &helper_buffer_bytes, sizeof helper_buffer_bytes);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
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
  // Our working folder may have changed since it started.
  for (std::string* path : {&request.path, &request.target}) {
    if (!path->empty()) *path = std::filesystem::absolute(*path);
  }
  const std::lock_guard lock(mutex_);
  if (parent_ != ::getpid()) dismiss();
  if (socket_ < 0) start();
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
