#include "tests/support/process.hpp"

#include <array>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

constexpr int longest_wait_millis = 60'000;

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

void close_once(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

/// The reading end and the writing end.
std::array<int, 2> make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  return ends;
}

void await_any(std::vector<pollfd>& watched) {
  if (checked(poll(watched.data(), watched.size(), longest_wait_millis), "poll") == 0) {
    throw std::runtime_error("cep hangs");
  }
}

template <class Condition>
void await(const Condition& holds) {
  for (int waited = 0; !holds(); ++waited) {
    if (waited == longest_wait_millis) throw std::runtime_error("cep hangs");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

int spawn(const process_setup& setup, int input, int output, int errors) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!setup.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, setup.folder.c_str());
  const auto connect = [&](int stream, int end, const std::string& file, int flags) {
    if (file.empty()) return posix_spawn_file_actions_adddup2(&actions, end, stream);
    return posix_spawn_file_actions_addopen(&actions, stream, file.c_str(), flags, 0600);
  };
  connect(STDIN_FILENO, input, setup.input_file, O_RDONLY);
  connect(STDOUT_FILENO, output, setup.output_file, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY);
  connect(STDERR_FILENO, errors, "", 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

  // The test ignores SIGPIPE, and the program must not get that for free.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> words = setup.arguments;
  words.insert(words.begin(), program_path(setup.program));
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  pid_t id = -1;
  const int error = posix_spawn(&id, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start cep");
  return id;
}

}  // namespace

process::process(const process_setup& setup)
    : errors_(checked(memfd_create("errors", MFD_CLOEXEC), "memfd_create")) {
  std::signal(SIGPIPE, SIG_IGN);
  const std::array<int, 2> input = make_pipe();
  const std::array<int, 2> output = make_pipe();
  input_ = input[1];
  output_ = output[0];
  checked(fcntl(input_, F_SETFL, O_NONBLOCK), "fcntl");
  id_ = spawn(setup, input[0], output[1], errors_);
  close(input[0]);
  close(output[1]);
}

process::~process() {
  if (id_ > 0) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  for (int* descriptor : {&input_, &output_, &errors_}) close_once(*descriptor);
}

std::size_t process::offer(std::string_view text, std::chrono::milliseconds timeout) {
  std::size_t taken = 0;
  pollfd room{.fd = input_, .events = POLLOUT};
  while (taken < text.size() && poll(&room, 1, static_cast<int>(timeout.count())) == 1) {
    const ssize_t count = write(input_, text.data() + taken, text.size() - taken);
    if (count < 0) break;
    taken += static_cast<std::size_t>(count);
  }
  return taken;
}

bool process::read_some() {
  if (output_ < 0) return false;
  std::vector<pollfd> watched{{.fd = output_, .events = POLLIN}};
  await_any(watched);
  std::array<char, 65536> block{};
  const ssize_t count = read(output_, block.data(), block.size());
  if (count <= 0) {
    close_output();
    return false;
  }
  unread_.append(block.data(), static_cast<std::size_t>(count));
  return true;
}

std::string process::read_line() {
  while (unread_.find('\n') == std::string::npos && read_some()) {
  }
  std::string line = unread_.substr(0, unread_.find('\n') + 1);
  unread_.erase(0, line.size());
  return line;
}

std::string process::read_errors_through(std::string_view text) {
  std::string fresh;
  await([&] {
    fresh = read_file("/proc/self/fd/" + std::to_string(errors_)).substr(errors_read_);
    return fresh.find(text) != std::string::npos;
  });
  fresh.resize(fresh.find(text) + text.size());
  errors_read_ += fresh.size();
  return fresh;
}

void process::close_output() { close_once(output_); }

void process::send_signal(int number) const {
  if (id_ > 0) checked(kill(id_, number), "kill");
}

void process::await_handler(int number) const {
  await([&] {
    std::ifstream status("/proc/" + std::to_string(id_) + "/status");
    std::string word;
    while (status >> word && word != "SigCgt:") {
    }
    std::uint64_t caught = 0;
    status >> std::hex >> caught;
    return (caught >> (number - 1) & 1U) != 0;
  });
}

void process::limit_memory(std::size_t more_bytes) const {
  rlim_t pages = 0;
  std::ifstream("/proc/" + std::to_string(id_) + "/statm") >> pages;
  const rlim_t bytes = pages * static_cast<rlim_t>(getpagesize()) + more_bytes;
  const rlimit limit{bytes, bytes};
  checked(prlimit(id_, RLIMIT_AS, &limit, nullptr), "prlimit");
}

void process::forbid_writing() const {
  const rlimit limit{0, 0};
  checked(prlimit(id_, RLIMIT_FSIZE, &limit, nullptr), "prlimit");
}

process_result process::finish(std::string_view last_input) {
  while (!last_input.empty()) {
    std::vector<pollfd> watched{{.fd = input_, .events = POLLOUT},
                                {.fd = output_, .events = POLLIN}};
    await_any(watched);
    if ((watched[0].revents & POLLERR) != 0) break;
    if (watched[1].revents != 0) read_some();
    last_input.remove_prefix(offer(last_input, {}));
  }
  close_once(input_);
  return wait();
}

process_result process::wait() {
  while (read_some()) {
  }
  int status = 0;
  await([&] { return checked(waitpid(id_, &status, WNOHANG), "waitpid") != 0; });
  id_ = -1;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          std::exchange(unread_, {}), read_file("/proc/self/fd/" + std::to_string(errors_))};
}

process_result run_cep(const process_setup& setup, std::string_view input) {
  return process(setup).finish(input);
}

}  // namespace cep::test
