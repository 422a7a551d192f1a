#include "apps/cli/tuning/report_file.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <unistd.h>

#include "apps/cli/console.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/document_file.hpp"

namespace cep::cli {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> files_of(const topology& written, const compiled_topology& compiled) {
  std::vector<std::string> paths = written.files;
  for (const auto* tables : {&written.sources, &written.queries, &written.sinks}) {
    for (const topology_table& table : *tables) {
      for (const char* key : {"path", "file", "rejected_path", "ca_file"}) {
        const topology_entry* entry = table.find(key);
        if (entry == nullptr) continue;
        paths.push_back(resolve_path(entry->spelling, entry->folder, entry->value_place));
      }
    }
  }
  for (const graph_stage& each : compiled.actors.stages().stages()) {
    paths.insert(paths.end(), each.plan.files_read.begin(), each.plan.files_read.end());
  }
  return paths;
}

}  // namespace

report_file::report_file(std::string flag, std::string path)
    : flag_(std::move(flag)), path_(std::move(path)), target_(path_) {
  if (is_stream()) return;
  std::error_code unknown;
  target_ = fs::weakly_canonical(fs::absolute(path_, unknown), unknown);
  if (!target_.has_filename() || fs::is_directory(target_, unknown)) {
    throw user_error(fmt::format("{} {} does not name a file", flag_, in_quotes(path_)));
  }
  if (::access((target_.parent_path() / "").c_str(), W_OK | X_OK) == 0 &&
      (::access(target_.c_str(), W_OK) == 0 || errno == ENOENT)) {
    return;
  }
  const std::string cause = std::generic_category().message(errno);
  throw user_error(fmt::format("cannot write {}: {}", in_quotes(path_), cause));
}

bool report_file::is_stream() const {
  std::error_code unknown;
  return is_standard_output() || fs::is_other(path_, unknown);
}

void report_file::keep_clear_of(const topology& written, const compiled_topology& compiled) const {
  if (is_stream()) return;
  for (const std::string& used : files_of(written, compiled)) {
    std::error_code unknown;
    if (!fs::equivalent(used, target_, unknown) &&
        fs::weakly_canonical(fs::absolute(used), unknown) != target_) {
      continue;
    }
    throw user_error(
        fmt::format("{} would overwrite {}, which the topology uses", flag_, in_quotes(used)), {},
        "name another file");
  }
}

std::optional<std::string> report_file::folder() const {
  return is_stream() ? std::nullopt : std::optional(folder_of(path_));
}

void report_file::write(std::string_view text) const {
  if (is_standard_output()) return print_result(text);
  const std::string draft =
      is_stream() ? path_ : fmt::format("{}.{}", target_.string(), ::getpid());
  std::ofstream file(draft, std::ios::binary);
  file << text;
  file.close();
  std::error_code cause(file ? 0 : errno, std::generic_category());
  if (file && !is_stream()) fs::rename(draft, target_, cause);
  if (file && !cause) return;
  std::error_code unknown;
  if (!is_stream()) fs::remove(draft, unknown);
  throw run_error(fmt::format("cannot write {}: {}", in_quotes(path_), cause.message()));
}

}  // namespace cep::cli
