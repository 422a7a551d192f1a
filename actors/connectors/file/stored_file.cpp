#include "actors/connectors/file/stored_file.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/connectors/file/followed_file.hpp"

namespace cep {
namespace {

class stored_source final : public byte_source {
 public:
  stored_source(std::string path, std::uint64_t inode, std::uint64_t* count)
      : path_(std::move(path)), inode_(inode), count_(count) {}

  std::optional<std::size_t> read(std::span<char> into) override {
    const int descriptor = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status {};
    const bool is_open = descriptor >= 0 && ::fstat(descriptor, &status) == 0;
    const ssize_t count = is_open ? ::pread(descriptor, into.data(), into.size(), offset_) : -1;
    const int error = errno;
    if (descriptor >= 0) ::close(descriptor);
    if (count < 0) throw run_error(std::generic_category().message(error));
    if (status.st_ino != inode_ || status.st_size < offset_)
      throw run_error("it has been replaced or cut short since the run began");
    if (count == 0) return std::nullopt;
    seek_ahead(static_cast<std::uint64_t>(count));
    return count;
  }

  bool seek_ahead(std::uint64_t count) override {
    offset_ += static_cast<off_t>(count);
    if (count_ != nullptr) *count_ += count;
    return true;
  }

 private:
  std::string path_;
  std::uint64_t inode_;
  std::uint64_t* count_;
  off_t offset_ = 0;
};

}  // namespace

file_facts facts_of(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  return {stamp_of(status), written_at(status)};
}

std::unique_ptr<byte_source> stored_bytes(std::string path, std::uint64_t inode,
                                          std::uint64_t* count) {
  return std::make_unique<stored_source>(std::move(path), inode, count);
}

}  // namespace cep
