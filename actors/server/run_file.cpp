#include "actors/server/run_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

namespace fs = std::filesystem;

constexpr const char* run_extension = ".run";

std::optional<fs::path> path_from(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return text;
}

fs::path runs_folder() {
  if (const auto chosen = path_from("CEP_RUNTIME_DIR")) return *chosen;
  if (const auto runtime = path_from("XDG_RUNTIME_DIR")) return *runtime / "cep";
  return path_from("TMPDIR").value_or("/tmp") / fmt::format("cep-{}", geteuid());
}

run_error file_failure(const char* action, const fs::path& path, int error) {
  return run_error(fmt::format("cannot {} {}: {}", action, printable(path.string()),
                               std::generic_category().message(error)));
}

/// False if it does not exist. Another user could have made it first, to steal or plant a token.
bool check_folder(const fs::path& folder) {
  struct stat facts {};
  // A slash at the end would make lstat follow a link.
  if (lstat((folder.has_filename() ? folder : folder.parent_path()).c_str(), &facts) != 0) {
    if (errno == ENOENT) return false;
    throw file_failure("read", folder, errno);
  }
  if (S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() &&
      (facts.st_mode & (S_IRWXG | S_IRWXO)) == 0) {
    return true;
  }
  throw run_error(printable(folder.string()) +
                  " must be a folder of your own with mode 0700; CEP_RUNTIME_DIR can name another");
}

bool is_stale(const fs::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  const bool is_free = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
  close(descriptor);
  return is_free;
}

std::string file_name(const run_address& address) {
  return fmt::format("{}-{}{}", address.pid, address.port, run_extension);
}

/// Nothing for a file that no run wrote: the folder may be one that holds other things.
std::optional<run_address> read_address(const fs::path& file) {
  if (file.extension() != run_extension) return std::nullopt;
  std::ifstream in(file);
  run_address address;
  in >> address.pid >> address.port >> address.token;
  if (!in.ignore() || file.filename() != file_name(address)) return std::nullopt;
  std::getline(in, address.topology, '\0');
  return address;
}

bool is_meant(const run_address& address, const std::string& choice) {
  std::error_code missing;
  return choice == std::to_string(address.pid) ||
         fs::absolute(choice, missing).lexically_normal() == address.topology ||
         fs::equivalent(choice, address.topology, missing);
}

std::string listing(const std::vector<run_address>& runs) {
  std::string text;
  for (const run_address& each : runs) {
    text += fmt::format("\n  {}  {}", each.pid, printable(each.topology));
  }
  return text;
}

}  // namespace

run_file::run_file(const run_address& address) : path_(runs_folder() / file_name(address)) {
  const fs::path folder = runs_folder();
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    throw file_failure("make", folder, errno);
  }
  find_runs();
  // It gets its name only when it is whole and locked.
  std::string draft = path_.string() + ".XXXXXX";
  descriptor_ = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor_ < 0) throw file_failure("write in", folder, errno);
  const std::string text =
      fmt::format("{}\n{}\n{}\n{}", address.pid, address.port, address.token, address.topology);
  if (flock(descriptor_, LOCK_EX) != 0 ||
      write(descriptor_, text.data(), text.size()) != std::ssize(text) ||
      rename(draft.c_str(), path_.c_str()) != 0) {
    const int error = errno;
    unlink(draft.c_str());
    close(descriptor_);
    throw file_failure("write", path_, error);
  }
}

run_file::~run_file() {
  unlink(path_.c_str());
  close(descriptor_);
}

std::vector<run_address> find_runs() {
  const fs::path folder = runs_folder();
  std::vector<run_address> runs;
  if (!check_folder(folder)) return runs;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    auto address = read_address(entry.path());
    if (!address) continue;
    if (is_stale(entry.path())) {
      unlink(entry.path().c_str());
    } else {
      runs.push_back(*std::move(address));
    }
  }
  std::sort(runs.begin(), runs.end(), [](const auto& a, const auto& b) { return a.pid < b.pid; });
  return runs;
}

run_address choose_run(const std::optional<std::string>& pid_or_topology) {
  const std::vector<run_address> runs = find_runs();
  if (runs.empty()) {
    throw user_error(
        "no topology is running", {},
        "start one with cep run; none is listed in " + printable(runs_folder().string()));
  }
  std::vector<run_address> fitting;
  std::copy_if(runs.begin(), runs.end(), std::back_inserter(fitting), [&](const auto& each) {
    return !pid_or_topology || is_meant(each, *pid_or_topology);
  });
  if (fitting.size() == 1) return fitting.front();
  if (fitting.empty()) {
    throw user_error(in_quotes(*pid_or_topology) + " is not running", {},
                     "give one of these process ids or paths:" + listing(runs));
  }
  throw user_error("several topologies are running", {},
                   "add the process id or the path of one:" + listing(fitting));
}

}  // namespace cep
