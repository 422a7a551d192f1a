#include "actors/connectors/file/followed_set.hpp"

#include <algorithm>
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

duration age_of(timestamp time) {
  return std::chrono::abs(std::chrono::system_clock::now() - time);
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

bool holds_first_bytes(const std::string& path, std::uint64_t inode, const file_position& at) {
  return bytes_at(path, inode, 0, at.first_bytes.size()) == at.first_bytes;
}

bool holds_last_bytes(const std::string& path, std::uint64_t inode, const file_position& at) {
  return bytes_at(path, inode, at.offset - static_cast<off_t>(at.last_bytes.size()),
                  at.last_bytes.size()) == at.last_bytes;
}

/// Whether the other file has the bytes that this plain one ends with, at the same place.
bool ends_within(const std::string& path, const struct stat& status, const std::string& other,
                 std::uint64_t other_inode) {
  const off_t start = std::max<off_t>(status.st_size - static_cast<off_t>(remembered_bytes), 0);
  const auto size = static_cast<std::size_t>(status.st_size - start);
  const std::string tail = bytes_at(path, status.st_ino, start, size);
  return !tail.empty() && bytes_at(other, other_inode, start, size) == tail;
}

/// Nothing if it cannot be read.
std::optional<bool> is_compressed_file(const std::string& path, std::uint64_t inode) {
  try {
    return is_compressed(read_up_to(*stored_bytes(path, inode), magic_bytes));
  } catch (const run_error&) {
    return std::nullopt;
  }
}

}  // namespace

std::unique_ptr<byte_source> contents_from(const std::string& path, std::uint64_t inode,
                                           off_t offset) {
  auto contents = stored_bytes(path, inode);
  if (is_compressed_file(path, inode) == false) {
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

std::optional<std::vector<std::string>> followed_set::scan() {
  const std::vector<found_file> listed = list();
  const std::vector<found_file> newcomers = match_by_inode(listed);
  by_family_.clear();
  added_.clear();
  moved_.clear();
  for (const auto& [split, each] : members_) {
    if (!newcomers.empty()) by_family_.emplace(rotation_family(each.at.path), split);
  }
  std::vector<std::string> warnings;
  std::map<std::string, known_copy> copies;
  for (const found_file& file : newcomers) {
    std::error_code unknown;
    const bool may_be_unfinished =
        file.is_compressed && age_of(written_at(file.status)) < settling_time &&
        (has_scanned_ ||
         std::filesystem::exists(std::filesystem::path(file.path).replace_extension(), unknown));
    if (!takes_over(file) && !may_be_unfinished && !is_copy(file, copies, warnings)) add(file);
  }
  if ((!newcomers.empty() || !has_scanned_) && !has_held_still(listed)) {
    for (const std::uint64_t split : added_) members_.erase(split);
    for (auto& [split, at] : moved_) members_[split] = {std::move(at)};
    return std::nullopt;
  }
  copies_ = std::move(copies);
  has_scanned_ = true;
  return warnings;
}

std::vector<followed_set::found_file> followed_set::list() const {
  const file_list files(path_);
  std::vector<found_file> found;
  for (const listed_file& each : files.list()) {
    found_file file{files.path_of(each)};
    if (::stat(file.path.c_str(), &file.status) == 0 && file.status.st_size > 0)
      found.push_back(std::move(file));
  }
  return found;
}

/// Files that have come or grown since do not change what was decided of the others.
bool followed_set::has_held_still(const std::vector<found_file>& listed) const {
  std::map<std::string, struct stat> now;
  for (const found_file& each : list()) now.emplace(each.path, each.status);
  for (const found_file& each : listed) {
    const auto same = now.extract(each.path);
    if (!same || same.mapped().st_ino != each.status.st_ino ||
        same.mapped().st_size < each.status.st_size)
      return false;
  }
  // One that was renamed during the first listing may have been missed.
  return std::ranges::none_of(
      now, [&](const auto& each) { return by_family_.contains(rotation_family(each.first)); });
}

/// Gives the files that are no member.
std::vector<followed_set::found_file> followed_set::match_by_inode(
    const std::vector<found_file>& listed) {
  std::multimap<std::uint64_t, set_member*> by_inode;
  for (auto& [split, each] : members_) {
    each.is_listed = false;
    by_inode.emplace(each.at.inode, &each);
  }
  std::vector<found_file> newcomers;
  for (const found_file& file : listed) {
    const auto is_unchanged = [&](const set_member& each) {
      return stamp_of(each.known) == stamp_of(file.status);
    };
    // A deleted file's inode is used again, so its bytes must vouch for it too.
    const auto [first, last] = by_inode.equal_range(file.status.st_ino);
    const auto same = std::find_if(first, last, [&](const auto& entry) {
      const set_member& each = *entry.second;
      if (each.is_listed || is_unchanged(each)) return !each.is_listed;
      return holds_first_bytes(file.path, each.at.inode, each.at) &&
             (each.at.is_done ? written_at(file.status) == each.at.modified
                              : holds_last_bytes(file.path, each.at.inode, each.at));
    });
    if (same == last) {
      newcomers.push_back({file.path, file.status,
                           is_compressed_file(file.path, file.status.st_ino).value_or(false)});
      continue;
    }
    set_member& each = *same->second;
    if (!is_unchanged(each)) {
      const auto is_packed = is_compressed_file(file.path, file.status.st_ino);
      if (!is_packed) continue;
      each.is_compressed = *is_packed;
      each.contents.reset();
    }
    each.at.path = file.path;
    each.known = file.status;
    each.is_listed = true;
    each.seen = std::chrono::steady_clock::now();
  }
  return newcomers;
}

/// Has a member that has gone go on in the file, if that is what has become of it.
bool followed_set::takes_over(const found_file& file) {
  const auto [first, last] = by_family_.equal_range(rotation_family(file.path));
  for (auto entry = first; entry != last; ++entry) {
    set_member& gone = members_.at(entry->second);
    if (gone.is_listed) continue;
    file_position at = gone.at;
    if ((at.offset == 0 && at.first_bytes.empty()) ||
        !holds_first_bytes(file.path, file.status.st_ino, at))
      continue;
    if (!holds_last_bytes(file.path, file.status.st_ino, at)) {
      // A log may gain lines between being copied and being emptied, and those have been read.
      const bool is_shorter_copy = !file.is_compressed && file.path != at.path &&
                                   file.status.st_size < at.offset &&
                                   std::ranges::count(at.first_bytes, '\n') > 1;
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
    moved_[entry->second] = gone.at;
    gone = {at, file.status, file.is_compressed, true};
    return true;
  }
  return false;
}

bool followed_set::is_copy(const found_file& file, std::map<std::string, known_copy>& copies,
                           std::vector<std::string>& warnings) {
  auto known = copies_.extract(file.path);
  const auto original = known && known.mapped().stamp == stamp_of(file.status)
                            ? members_.find(known.mapped().split)
                            : members_.end();
  if (original != members_.end() && original->second.is_listed) {
    if (age_of(from_nanos(known.mapped().stamp.changed_nanos)) > lasting_copy_time &&
        !std::exchange(known.mapped().was_told, true)) {
      warnings.push_back(in_quotes(file.path) + " is a copy of " +
                         in_quotes(original->second.at.path) + ", so it is not read");
    }
    return copies.insert(std::move(known)).inserted;
  }
  const std::string head = bytes_at(file.path, file.status.st_ino, 0, remembered_bytes);
  const auto [first, last] = by_family_.equal_range(rotation_family(file.path));
  for (auto entry = first; entry != last; ++entry) {
    const auto& [family, split] = *entry;
    const set_member& each = members_.at(split);
    // Rotation copies the plain files, and never to the log's own name.
    if (!each.is_listed || each.is_compressed || file.path == family ||
        !head.starts_with(std::string_view(each.at.first_bytes).substr(0, head.size())))
      continue;
    if (file.is_compressed ? ends_within(each.at.path, each.known, file.path, file.status.st_ino)
                           : ends_within(file.path, file.status, each.at.path, each.at.inode)) {
      copies[file.path] = {stamp_of(file.status), split};
      return true;
    }
    // If it has been emptied since it was listed, the next scan has to tell.
    if (!holds_first_bytes(each.at.path, each.at.inode, each.at)) return true;
  }
  return false;
}

void followed_set::add(const found_file& file) {
  std::uint64_t split = members_.size();
  // The numbers are used again, since a checkpoint keeps an offset for each.
  if (!members_.empty() && members_.rbegin()->first >= split) {
    for (split = 0; members_.contains(split);) ++split;
  }
  const file_position start{
      .inode = file.status.st_ino,
      .modified = written_at(file.status),
      .path = file.path,
      .first_bytes = bytes_at(file.path, file.status.st_ino, 0, remembered_bytes)};
  members_[split] = {start, file.status, file.is_compressed, true};
  added_.push_back(split);
  by_family_.emplace(rotation_family(file.path), split);
}

}  // namespace cep
