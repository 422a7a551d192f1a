#include "libcep/topology/document_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <fnmatch.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/charset.hpp"
#include "libcep/topology/document_copies.hpp"
#include "libcep/topology/document_pattern.hpp"

namespace cep {
namespace {

std::string read_bytes(const std::string& path, const location& named_at, std::size_t max_bytes) {
  const auto refuse = [&](const std::string& why) {
    throw user_error(fmt::format("cannot read {}: {}", in_quotes(path), why), named_at);
  };
  const auto close = [](std::FILE* opened) {
    if (opened != stdin) std::fclose(opened);
  };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rb"), close);
  if (!file) refuse(std::generic_category().message(errno));
  std::string bytes;
  std::array<char, 16384> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), count);
    if (bytes.size() > max_bytes) refuse(fmt::format("it is longer than {} bytes", max_bytes));
  }
  if (std::ferror(file.get()) != 0) refuse(std::generic_category().message(errno));
  return bytes;
}

std::string read_text(const std::string& path, const location& named_at, std::size_t max_bytes) {
  std::string text = to_utf8(read_bytes(path, named_at, max_bytes));
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);
  return text;
}

std::string resolve_here(std::string path, const std::string& folder, const location& where) {
  if (path == "-") return path;
  if (path.empty()) throw user_error("the path is empty", where);
  if (std::any_of(path.begin(), path.end(), absl::ascii_iscntrl)) {
    throw user_error("the path " + in_quotes(path) + " holds a control character", where,
                     "a backslash between double quotes starts an escape: write / instead");
  }
  const std::filesystem::path base(folder);
  std::error_code unknown;
  if (!std::filesystem::exists(base / path, unknown)) {
    std::replace(path.begin(), path.end(), '\\', '/');
  }
  const char* home = std::getenv("HOME");
  if (path.starts_with("~/") && home != nullptr) return home + path.substr(1);
  return base / path;
}

/// Each path ends with a NUL.
std::string list_here(const std::string& path, const location& named_at) {
  const std::string pattern = as_document_pattern(path);
  std::error_code error;
  std::vector<std::string> paths = paths_fitting(pattern, error);
  if (error) {
    const std::string folder = folder_of(pattern);
    const bool has_wildcard = folder.find_first_of("*?") != std::string::npos;
    throw user_error(fmt::format("cannot list {}: {}", in_quotes(folder), error.message()),
                     named_at,
                     has_wildcard ? "only the name of the files can have a wildcard" : "");
  }
  std::ranges::sort(paths);
  std::string listed;
  for (const std::string& each : paths) listed.append(each).push_back('\0');
  return listed;
}

thread_local document_copies* copies_in_use = nullptr;

template <class Key, class Find>
std::string copied(std::map<Key, std::string> document_copies::*kind, const Key& key,
                   const Find& find) {
  if (copies_in_use == nullptr) return find();
  auto& known = copies_in_use->*kind;
  const auto found = known.find(key);
  return found != known.end() ? found->second : known.emplace(key, find()).first->second;
}

}  // namespace

std::shared_ptr<const document> read_document(const std::string& path, const location& named_at,
                                              std::size_t max_bytes) {
  const auto read = [&] { return read_text(path, named_at, max_bytes); };
  return std::make_shared<const document>(
      document{path, copied(&document_copies::texts, path, read)});
}

std::string as_document_pattern(const std::string& path) {
  std::error_code unknown;
  if (!std::filesystem::is_directory(path, unknown)) return path;
  return std::filesystem::path(path) / "*.sql";
}

bool fits_pattern(const std::string& name_pattern, const std::string& name) {
  return ::fnmatch(name_pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

std::vector<std::string> paths_fitting(const std::string& pattern, std::error_code& error) {
  const std::string folder = pattern.substr(0, pattern.rfind('/') + 1);
  const std::string name_pattern = pattern.substr(folder.size());
  std::vector<std::string> paths;
  for (std::filesystem::directory_iterator each(folder.empty() ? "." : folder, error);
       !error && each != std::filesystem::directory_iterator(); each.increment(error)) {
    const std::string name = each->path().filename();
    std::error_code unknown;
    if (fits_pattern(name_pattern, name) &&
        (each->is_regular_file(unknown) || !each->exists(unknown))) {
      paths.push_back(folder + name);
    }
  }
  return paths;
}

std::vector<std::string> list_documents(const std::string& path, const location& named_at) {
  // No document's path has a line end.
  const std::string listed =
      copied(&document_copies::texts, path + '\n', [&] { return list_here(path, named_at); });
  return absl::StrSplit(listed, absl::ByChar('\0'), absl::SkipEmpty());
}

std::vector<std::shared_ptr<const document>> read_documents(
    const std::vector<std::string>& paths, const location& named_at, std::size_t max_bytes,
    const rule_sets::rule_compiler& compiler) {
  std::vector<std::shared_ptr<const document>> documents(paths.size());
  std::vector<std::optional<user_error>> errors(paths.size());
  document_copies* const copies = copies_in_use;
  compiler.in_stretches(paths.size(), [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      const std::string& path = paths[i];
      const bool is_copied = copies != nullptr && copies->texts.contains(path);
      try {
        documents[i] = std::make_shared<const document>(document{
            path, is_copied ? copies->texts.at(path) : read_text(path, named_at, max_bytes)});
      } catch (const user_error& error) {
        errors[i] = error;
      }
    }
  });
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (const std::optional<user_error>& error = errors[i]) throw user_error(*error);
    if (copies != nullptr) copies->texts.try_emplace(paths[i], documents[i]->text);
  }
  return documents;
}

std::string folder_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

std::string resolve_path(std::string path, const std::string& folder, const location& where) {
  return copied(&document_copies::paths, std::pair(folder, path),
                [&] { return resolve_here(std::move(path), folder, where); });
}

document_copier::document_copier(document_copies& copies)
    : outer_(std::exchange(copies_in_use, &copies)) {}

document_copier::~document_copier() { copies_in_use = outer_; }

}  // namespace cep
