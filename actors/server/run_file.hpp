// How commands find a running topology: each run keeps a file, in a folder that only its user can
// read, with the port of its control server and the token that it asks for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cep {

struct run_address {
  std::int64_t pid = 0;
  std::uint16_t port = 0;
  std::string token;
  /// The topology's absolute path.
  std::string topology;
};

/// Announces a run for as long as it lives. It holds a lock on the file, so that the file of a run
/// that was killed is known to be stale even after the process id has been used again.
class run_file {
 public:
  /// Throws run_error if the folder is not the user's alone, or the file cannot be written.
  explicit run_file(const run_address& address);
  ~run_file();

  run_file(const run_file&) = delete;
  run_file& operator=(const run_file&) = delete;

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

/// By process id. It removes stale files. Throws run_error if the folder is not the user's alone.
std::vector<run_address> find_runs();

/// The run with that process id or topology, or else the only one. Throws user_error, with a list
/// of the runs, unless exactly one fits.
run_address choose_run(const std::optional<std::string>& pid_or_topology);

}  // namespace cep
