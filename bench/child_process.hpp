// Starts the programs that a benchmark measures, and gives them a folder.
#pragma once

#include <csignal>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

namespace cep::bench {

/// Runs a function in a process of its own, which is killed if it is not waited for.
class child {
 public:
  explicit child(const std::function<void()>& body) : id_(::fork()) {
    if (id_ < 0) throw std::runtime_error("cannot start a process");
    if (id_ > 0) return;
    try {
      body();
    } catch (const std::exception& error) {
      fmt::print(stderr, "error: {}\n", error.what());
    }
    ::_exit(1);
  }
  ~child() {
    if (id_ > 0) ::kill(id_, SIGKILL);
    wait();
  }
  child(const child&) = delete;
  child& operator=(const child&) = delete;

  pid_t id() const { return id_; }

  /// Says whether it ended with status 0.
  bool wait() {
    int status = -1;
    if (id_ > 0) ::waitpid(std::exchange(id_, 0), &status, 0);
    return status == 0;
  }

 private:
  pid_t id_;
};

/// The `cep` that was built beside this benchmark.
inline std::filesystem::path built_cep() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("cep");
}

/// Replaces this process.
inline void become(const std::filesystem::path& program, std::vector<std::string> words) {
  words.insert(words.begin(), program);
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  ::execv(pointers[0], pointers.data());
  throw std::runtime_error("cannot run " + words[0]);
}

/// Gives `body` a new folder, which is removed afterwards, and returns the benchmark's exit status.
inline int in_scratch_folder(const std::function<void(const std::filesystem::path&)>& body) {
  const auto folder =
      std::filesystem::temp_directory_path() / fmt::format("cep-benchmark-{}", ::getpid());
  int status = 0;
  try {
    std::filesystem::create_directory(folder);
    body(folder);
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    status = 1;
  }
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  return status;
}

}  // namespace cep::bench
