#include "actors/connectors/file/followed_set.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "actors/connectors/file/rotated_files.hpp"
#include "actors/connectors/file/stored_file.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/compression/decompressor.hpp"

namespace cep {
namespace {

/// A compressed file that has been left alone for so long is taken to be whole.
constexpr std::chrono::seconds settling_time{1};
/// Rotation would have removed or emptied the original by then.
constexpr std::chrono::seconds lasting_copy_time{10};

duration unchanged_for(const struct stat& status) {
  return std::chrono::system_clock::now() - from_nanos(stamp_of(status).changed_nanos);
}

std::string read_up_to(byte_source& source, std::size_t size) {
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  while (filled < size) {
    const auto count = source.read(std::span(bytes).subspan(filled));
    if (!count) break;
    filled += *count;
  }
  return bytes.substr(0, filled);
}

/// Up to so many decompressed bytes; none if they cannot be read.
std::string bytes_at(const std::string& path, std::uint64_t inode, off_t offset, std::size_t size) {
  try {
    const auto contents = contents_from(path, inode, offset);
    return contents ? read_up_to(*contents, size) : "";
  } catch (const run_error&) {
    return {};
  }
}

bool holds_last_bytes(const std::string& path, std::uint64_t inode, const file_position& at) {
  return at.last_bytes.empty() ||
         bytes_at(path, inode, at.offset - static_cast<off_t>(at.last_bytes.size()),
                  at.last_bytes.size()) == at.last_bytes;
}

bool is_compressed_file(const std::string& path, std::uint64_t inode) {
  try {
    return is_compressed(read_up_to(*stored_bytes(path, inode), magic_bytes));
  } catch (const run_error&) {
    return false;
  }
}

}  // namespace

std::unique_ptr<byte_source> contents_from(const std::string& path, std::uint64_t inode,
                                           off_t offset) {
  auto contents = stored_bytes(path, inode);
  if (!is_compressed_file(path, inode)) {
    contents->seek_ahead(static_cast<std::uint64_t>(offset));
    return contents;
  }
  contents = decompressed(std::move(contents));
  constexpr off_t step = 1 << 16;
  for (; offset > 0; offset -= step) {
    const auto size = static_cast<std::size_t>(std::min(offset, step));
    if (read_up_to(*contents, size).size() < size) return nullptr;
  }
  return contents;
}

std::vector<std::string> followed_set::scan() {
  const std::vector<newcomer> newcomers = match_by_inode();
  by_family_.clear();
  for (const auto& [split, each] : members_) {
    if (!newcomers.empty() && each.at.offset > 0)
      by_family_.emplace(rotation_family(each.at.path), split);
  }
  std::vector<std::string> warnings;
  std::map<std::string, known_copy> copies;
  for (const newcomer& file : newcomers) {
    const bool may_be_unfinished =
        has_scanned_ && file.is_compressed && unchanged_for(file.status) < settling_time;
    if (!takes_over(file) && !may_be_unfinished && !is_copy(file, copies, warnings)) add(file);
  }
  copies_ = std::move(copies);
  has_scanned_ = true;
  return warnings;
}

std::vector<followed_set::newcomer> followed_set::match_by_inode() {
  std::multimap<std::uint64_t, set_member*> by_inode;
  for (auto& [split, each] : members_) {
    each.is_listed = false;
    by_inode.emplace(each.at.inode, &each);
  }
  const file_list files(path_);
  std::vector<newcomer> newcomers;
  for (const listed_file& listed : files.list()) {
    newcomer file{files.path_of(listed)};
    if (::stat(file.path.c_str(), &file.status) != 0 || file.status.st_size == 0) continue;
    // A deleted file's inode is used again, so its bytes must vouch for it too.
    const auto [first, last] = by_inode.equal_range(file.status.st_ino);
    const auto same = std::find_if(first, last, [&](const auto& entry) {
      const set_member& each = *entry.second;
      if (each.is_listed) return false;
      if (written_at(file.status) == each.at.modified &&
          (each.at.is_done || file.status.st_size == each.known.st_size))
        return true;
      return !each.at.is_done && holds_last_bytes(file.path, each.at.inode, each.at);
    });
    const bool is_new = same == last;
    if (is_new || same->second->known.st_ino == 0)
      file.is_compressed = is_compressed_file(file.path, file.status.st_ino);
    if (is_new) {
      newcomers.push_back(std::move(file));
      continue;
    }
    set_member& each = *same->second;
    if (each.at.path != file.path) each.contents.reset();
    each.at.path = file.path;
    each.is_compressed = each.is_compressed || file.is_compressed;
    each.known = file.status;
    each.is_listed = true;
    each.seen = std::chrono::steady_clock::now();
  }
  return newcomers;
}

/// Has a member that has gone go on in the file, if that is what has become of it.
bool followed_set::takes_over(const newcomer& file) {
  const auto [first, last] = by_family_.equal_range(rotation_family(file.path));
  for (auto entry = first; entry != last; ++entry) {
    const auto& [family, split] = *entry;
    set_member& gone = members_.at(split);
    if (gone.is_listed) continue;
    file_position& at = gone.at;
    if (!holds_last_bytes(file.path, file.status.st_ino, at)) {
      // A log may gain lines between being copied and being emptied, and those have been read.
      const bool is_shorter_copy =
          !file.is_compressed && file.path != at.path && file.status.st_size < at.offset &&
          std::ranges::count(at.first_bytes, '\n') > 1 &&
          bytes_at(file.path, file.status.st_ino, 0, at.first_bytes.size()) == at.first_bytes;
      if (!is_shorter_copy) continue;
      const auto kept = std::min<off_t>(file.status.st_size, remembered_bytes);
      at.offset = file.status.st_size;
      at.last_bytes =
          bytes_at(file.path, file.status.st_ino, at.offset - kept, static_cast<std::size_t>(kept));
    }
    at.path = file.path;
    at.inode = file.status.st_ino;
    at.modified = written_at(file.status);
    at.is_done = false;
    gone = {at, file.status, file.is_compressed, true};
    return true;
  }
  return false;
}

bool followed_set::is_copy(const newcomer& file, std::map<std::string, known_copy>& copies,
                           std::vector<std::string>& warnings) {
  auto known = copies_.extract(file.path);
  const auto original = known && known.mapped().stamp == stamp_of(file.status)
                            ? members_.find(known.mapped().split)
                            : members_.end();
  if (original != members_.end() && original->second.is_listed) {
    if (unchanged_for(file.status) > lasting_copy_time &&
        !std::exchange(known.mapped().was_told, true)) {
      warnings.push_back(in_quotes(file.path) + " is a copy of " +
                         in_quotes(original->second.at.path) + ", so it is not read");
    }
    return copies.insert(std::move(known)).inserted;
  }
  const off_t start =
      std::max<off_t>(file.status.st_size - static_cast<off_t>(remembered_bytes), 0);
  const auto size = static_cast<std::size_t>(file.status.st_size - start);
  const std::string tail =
      file.is_compressed ? "" : bytes_at(file.path, file.status.st_ino, start, size);
  const auto [first, last] = by_family_.equal_range(rotation_family(file.path));
  for (auto entry = first; entry != last; ++entry) {
    const auto& [family, split] = *entry;
    const set_member& each = members_.at(split);
    // Rotation copies the plain files, and never to the log's own name.
    if (!each.is_listed || each.is_compressed || file.path == family) continue;
    if (file.is_compressed ? holds_last_bytes(file.path, file.status.st_ino, each.at)
                           : bytes_at(each.at.path, each.at.inode, start, size) == tail) {
      copies[file.path] = {stamp_of(file.status), split};
      return true;
    }
  }
  return false;
}

void followed_set::add(const newcomer& file) {
  std::uint64_t split = members_.size();
  // The numbers are used again, since a checkpoint keeps an offset for each.
  if (!members_.empty() && members_.rbegin()->first >= split) {
    for (split = 0; members_.contains(split);) ++split;
  }
  members_[split] = {
      {.inode = file.status.st_ino, .modified = written_at(file.status), .path = file.path},
      file.status,
      file.is_compressed,
      true};
}

}  // namespace cep
