#include "actors/connectors/file/rotated_files.hpp"

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

#include <re2/re2.h>

namespace cep {
namespace {

struct log_sibling {
  std::filesystem::path path;
  struct stat status {};
  bool has_rotated_name = false;
};

/// Whether it is the log's name with a number or a date before or after the extension.
bool is_rotated_name(const std::filesystem::path& log, std::filesystem::path name) {
  for (const char* ending : {".gz", ".zst", ".xz", ".bz2"}) {
    if (name.extension() == ending) name.replace_extension();
  }
  std::string added = name.string();
  const std::string stem = log.stem().string();
  if (!added.starts_with(stem)) return false;
  added.erase(0, stem.size());
  const std::string extension = log.extension().string();
  const std::size_t at = added.find(extension);
  if (at == std::string::npos) return false;
  added.erase(at, extension.size());
  return added.find_first_of(".-_") == 0 &&
         added.find_first_not_of("0123456789.-_:TZ") == std::string::npos;
}

/// The regular files beside the log, or beside its target if it is a link. The oldest come first.
std::vector<log_sibling> siblings_of(const std::filesystem::path& named) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path log = fs::weakly_canonical(fs::absolute(named, error), error);
  std::vector<log_sibling> found;
  for (fs::directory_iterator each(log.parent_path(), error);
       !error && each != fs::directory_iterator(); each.increment(error)) {
    log_sibling file{each->path(), {}, is_rotated_name(log, each->path().filename())};
    if (::stat(file.path.c_str(), &file.status) == 0 && S_ISREG(file.status.st_mode)) {
      found.push_back(std::move(file));
    }
  }
  std::ranges::sort(found, {}, [](const log_sibling& each) { return written_at(each.status); });
  return found;
}

}  // namespace

std::unique_ptr<followed_file> find_rotated(const std::filesystem::path& log,
                                            const file_position& at) {
  const std::vector<log_sibling> siblings = siblings_of(log);
  const auto first_intact = [&](const auto& may_be_it) -> std::unique_ptr<followed_file> {
    for (const log_sibling& each : siblings) {
      auto file = may_be_it(each) ? followed_file::open(each.path, at) : nullptr;
      if (file && file->is_intact()) return file;
    }
    return nullptr;
  };
  // A deleted file's inode is used again, so its bytes or its name must vouch for it too.
  auto renamed = first_intact([&](const log_sibling& each) {
    return each.status.st_ino == at.inode && (each.has_rotated_name || !at.last_bytes.empty());
  });
  if (renamed || at.last_bytes.empty() || at.inode == 0) return renamed;
  // An older log may well begin with the same bytes, such as a header.
  return first_intact([&](const log_sibling& each) {
    return each.has_rotated_name && written_at(each.status) >= at.modified;
  });
}

std::string rotation_family(const std::filesystem::path& path) {
  static const RE2 added(R"(\.(gz|zst)$|\.\d+\b|[-._]\d{4}-?\d\d[-\d_:TZ]*)", RE2::Latin1);
  std::string name = path.filename();
  RE2::GlobalReplace(&name, added, "");
  return path.parent_path() / name;
}

std::vector<std::filesystem::path> rotated_after(const std::filesystem::path& log,
                                                 const struct stat& last) {
  std::vector<std::filesystem::path> later;
  for (const log_sibling& each : siblings_of(log)) {
    if (each.has_rotated_name && each.status.st_size > 0 &&
        written_at(each.status) > written_at(last)) {
      later.push_back(each.path);
    }
  }
  return later;
}

}  // namespace cep
