#include "libcep/topology/file_claims.hpp"

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

namespace fs = std::filesystem;

/// As many as Linux follows.
constexpr int max_links = 40;

struct file_identity {
  std::string key;
  /// Whether what one reader takes is gone for another.
  bool is_stream = false;
};

/// Where a file that does not exist would be made, which for a dangling link is at its target.
std::string future_path(fs::path path) {
  std::error_code error;
  path = fs::absolute(path, error);
  for (int links = 0; links < max_links && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  const fs::path resolved = fs::weakly_canonical(path, error);
  return error ? path : resolved;
}

/// Nothing for a device, such as /dev/null, which any number may use.
std::optional<file_identity> identify(const std::string& path, int standard_stream) {
  const bool is_standard = path == "-";
  struct stat facts {};
  const bool exists =
      (is_standard ? fstat(standard_stream, &facts) : stat(path.c_str(), &facts)) == 0;
  if (exists && (S_ISREG(facts.st_mode) || S_ISFIFO(facts.st_mode))) {
    return file_identity{fmt::format("{}:{}", facts.st_dev, facts.st_ino),
                         is_standard || S_ISFIFO(facts.st_mode)};
  }
  // One terminal or socket may be both standard input and standard output.
  if (is_standard) return file_identity{std::to_string(standard_stream), true};
  if (exists) return std::nullopt;
  // A sink makes missing folders, after which "new/../in.csv" is a file that exists.
  const std::string future = future_path(path);
  std::error_code missing;
  return fs::exists(future, missing) ? identify(future, standard_stream) : file_identity{future};
}

}  // namespace

void file_claims::read(const std::string& path, const file_user& user) {
  const auto file = identify(path, STDIN_FILENO);
  if (!file) return;
  readers_.emplace(file->key, user.description);
  if (!file->is_stream) return;
  const std::string& first =
      readers_.emplace("stream " + file->key, user.description).first->second;
  if (first == user.description) return;
  throw user_error(fmt::format("{} and {} both read {}", first, user.description,
                               path == "-" ? "standard input" : "the pipe " + in_quotes(path)),
                   user.where, "it can be read only once, but any number may read one source");
}

void file_claims::read_all(std::span<const std::string* const> paths, const file_user& user,
                           const rule_sets::rule_compiler& compiler) {
  std::vector<std::optional<file_identity>> files(paths.size());
  compiler.in_stretches(paths.size(), [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) files[i] = identify(*paths[i], STDIN_FILENO);
  });
  readers_.reserve(readers_.size() + files.size());
  for (std::optional<file_identity>& file : files) {
    if (file) readers_.emplace(std::move(file->key), user.description);
  }
}

void file_claims::write(const std::string& path, const file_user& user) {
  const auto file = identify(path, STDOUT_FILENO);
  if (!file) return;
  const std::string name = path == "-" ? "standard output" : in_quotes(path);
  if (const auto reader = readers_.find(file->key); reader != readers_.end()) {
    throw user_error(fmt::format("{} would overwrite an input: {} is read by {}", user.description,
                                 path == "-" ? "the file behind " + name : name, reader->second),
                     user.where, "write to another file");
  }
  const auto [writer, is_new] = writers_.emplace(file->key, user.description);
  if (is_new) return;
  throw user_error(fmt::format("{} and {} both write {}", writer->second, user.description, name),
                   user.where, "write to another file, or list both inputs in one sink");
}

}  // namespace cep
