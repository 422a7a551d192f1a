#include "actors/connectors/file/file_list.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>
#include <utility>

#include <absl/strings/str_split.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

namespace fs = std::filesystem;

/// The pattern for a folder that is named alone.
constexpr const char* whole_folder = "**/[!_]*";

bool is_there(const std::string& path) {
  std::error_code unknown;
  return fs::exists(path, unknown);
}

/// `rest` is what has been matched below the folder.
void find_matches(const std::string& folder, const std::string& rest, std::string_view pattern,
                  std::vector<std::string>& found) {
  const std::size_t slash = pattern.find('/');
  const std::string part(pattern.substr(0, slash));
  const bool is_last = slash == std::string_view::npos;
  const std::string_view below = is_last ? "*" : pattern.substr(slash + 1);
  const auto take = [&](const std::string& name) {
    is_last ? found.push_back(rest + name) : find_matches(folder, rest + name + "/", below, found);
  };
  if (part.find_first_of("*?[") == std::string::npos) return take(part);
  if (part == "**") find_matches(folder, rest, below, found);
  const std::string here = folder + rest + ".";
  std::error_code error;
  for (fs::directory_iterator each(here, error); !error && each != fs::directory_iterator();
       each.increment(error)) {
    const std::string name = each->path().filename();
    std::error_code unknown;
    if (part != "**") {
      if (::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0) take(name);
    } else if (!name.starts_with('.') && each->is_directory(unknown) &&
               !each->is_symlink(unknown)) {
      find_matches(folder, rest + name + "/", pattern, found);
    }
  }
  if (error && error != std::errc::no_such_file_or_directory &&
      error != std::errc::not_a_directory) {
    throw run_error("cannot list " + in_quotes(folder + rest) + ": " + error.message());
  }
}

}  // namespace

file_list::file_list(const std::string& path) {
  items_ =
      is_there(path) ? std::vector{path} : std::vector<std::string>(absl::StrSplit(path, '\n'));
  names_several_ = items_.size() > 1;
  for (const std::string& item : items_) {
    std::error_code unknown;
    if (fs::is_directory(item, unknown)) {
      folders_.push_back(item.ends_with('/') ? item : item + "/");
      patterns_.emplace_back(whole_folder);
      names_several_ = true;
      continue;
    }
    // A name that exists is no pattern, whatever is in it.
    std::size_t wildcard = item.find_first_of("*?[");
    while (wildcard != std::string::npos && is_there(item.substr(0, item.find('/', wildcard)))) {
      wildcard = item.find_first_of("*?[", item.find('/', wildcard));
    }
    const std::size_t cut = item.rfind('/', wildcard) + 1;
    folders_.push_back(item.substr(0, cut));
    patterns_.push_back(wildcard == std::string::npos ? "" : item.substr(cut));
    names_several_ = names_several_ || wildcard != std::string::npos;
  }
}

std::vector<listed_file> file_list::list() const {
  std::vector<listed_file> files;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    std::vector<std::string> found;
    patterns_[i].empty() ? found.push_back(items_[i].substr(folders_[i].size()))
                         : find_matches(folders_[i], "", patterns_[i], found);
    std::ranges::sort(found, is_naturally_before);
    for (std::string& rest : found) {
      struct stat status {};
      if (::stat((folders_[i] + rest).c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
          seen.emplace(status.st_dev, status.st_ino).second) {
        files.push_back({i, std::move(rest)});
      }
    }
  }
  return files;
}

bool is_naturally_before(const std::string& left, const std::string& right) {
  return ::strverscmp(left.c_str(), right.c_str()) < 0;
}

}  // namespace cep
