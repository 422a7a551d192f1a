#include "libcep/topology/document_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/charset.hpp"
#include "libcep/topology/document_copies.hpp"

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

std::string folder_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

std::string resolve_path(std::string path, const std::string& folder, const location& where) {
  return copied(&document_copies::paths, std::pair(folder, path),
                [&] { return resolve_here(std::move(path), folder, where); });
}

document_copier::document_copier(document_copies& copies)
    : outer_(std::exchange(copies_in_use, &copies)) {}

document_copier::~document_copier() { copies_in_use = outer_; }

}  // namespace cep
