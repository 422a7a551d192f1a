#include "actors/connectors/file/followed_file.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "libcep/state/encoding.hpp"

namespace cep {

void file_position::pass(std::string_view bytes) {
  if (!path.empty() && std::cmp_equal(offset, first_bytes.size()))
    first_bytes += bytes.substr(0, remembered_bytes - first_bytes.size());
  offset += static_cast<off_t>(bytes.size());
  last_bytes += bytes.substr(bytes.size() - std::min(bytes.size(), remembered_bytes));
  last_bytes.erase(0, last_bytes.size() - std::min(last_bytes.size(), remembered_bytes));
}

std::string encode_position(const file_position& at) {
  encoder out;
  out.write(at.offset);
  out.write_text(at.last_bytes);
  out.write(at.inode);
  out.write(at.modified);
  out.write(at.serial);
  out.write_text(at.path);
  out.write_text(at.first_bytes);
  out.write(at.is_done);
  return out.finish();
}

file_position decode_position(std::string_view bytes) {
  decoder in(bytes);
  file_position at{in.read<off_t>(), read_string(in)};
  decoder::expect(at.last_bytes.size() <= remembered_bytes &&
                  std::cmp_less_equal(at.last_bytes.size(), at.offset));
  if (in.at_end()) return at;
  at.inode = in.read<std::uint64_t>();
  at.modified = in.read<timestamp>();
  at.serial = in.read<std::uint64_t>();
  if (in.at_end()) return at;
  at.path = in.read_text();
  at.first_bytes = in.read_text();
  at.is_done = in.read<bool>();
  decoder::expect(at.first_bytes.size() <= remembered_bytes);
  return at;
}

timestamp written_at(const struct stat& file) {
  return saturating_add(to_timestamp(file.st_mtim.tv_sec, time_unit::s).value_or(start_of_time),
                        duration(file.st_mtim.tv_nsec));
}

std::unique_ptr<followed_file> followed_file::open(const std::filesystem::path& path,
                                                   file_position at) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  return descriptor < 0 ? nullptr : std::make_unique<followed_file>(descriptor, std::move(at));
}

followed_file::followed_file(int descriptor, file_position at)
    : descriptor_(descriptor), at_(std::move(at)) {
  at_.inode = status().st_ino;
}

followed_file::~followed_file() { ::close(descriptor_); }

struct stat followed_file::status() const {
  struct stat held {};
  if (::fstat(descriptor_, &held) != 0) throw std::system_error(errno, std::generic_category());
  return held;
}

bool followed_file::is_same_file(const struct stat& other) const {
  return other.st_ino == at_.inode && other.st_dev == status().st_dev;
}

std::string_view followed_file::read_overlapping(std::span<char> into) const {
  const off_t start = at_.offset - static_cast<off_t>(at_.last_bytes.size());
  const ssize_t count = ::pread(descriptor_, into.data(), into.size(), start);
  if (count < 0) throw std::system_error(errno, std::generic_category());
  return {into.data(), static_cast<std::size_t>(count)};
}

std::optional<std::string_view> followed_file::read(const struct stat& known,
                                                    std::span<char> block) {
  const auto left = static_cast<std::size_t>(std::max<off_t>(known.st_size - at_.offset, 0));
  const std::string_view bytes =
      read_overlapping(block.first(std::min(block.size(), at_.last_bytes.size() + left)));
  if (!bytes.starts_with(at_.last_bytes)) return std::nullopt;
  const std::string_view added = bytes.substr(at_.last_bytes.size());
  at_.pass(added);
  at_.modified = written_at(known);
  return added;
}

bool followed_file::is_intact() const {
  std::string bytes(at_.last_bytes.size(), '\0');
  return read_overlapping(bytes) == at_.last_bytes;
}

}  // namespace cep
