#include "actors/connectors/log/log_file.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/connectors/file/output_file.hpp"

namespace cep {

run_error feed_log_error(const std::filesystem::path& path, const std::string& cause) {
  return run_error("cannot use the feed log " + output_name(path.string()) + ": " + cause);
}

log_file::log_file(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  check(descriptor_ >= 0);
}

log_file::log_file(log_file&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

log_file::~log_file() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void log_file::check(bool has_worked) const {
  if (!has_worked) throw feed_log_error(path_, std::generic_category().message(errno));
}

std::uint64_t log_file::size() const {
  struct stat facts {};
  check(::fstat(descriptor_, &facts) == 0);
  return static_cast<std::uint64_t>(facts.st_size);
}

std::string log_file::read(std::uint64_t from, std::uint64_t count) const {
  const std::uint64_t length = size();
  std::string bytes(std::min(count, length - std::min(from, length)), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t got =
        ::pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(from + done));
    check(got >= 0);
    if (got == 0) bytes.resize(done);
    done += static_cast<std::size_t>(got);
  }
  return bytes;
}

/// Says how many bytes it wrote. The usual way meets any fault again.
std::size_t log_file::write_blocks(std::uint64_t at, std::string_view bytes) {
  if (bytes.empty() || at % log_block_bytes != 0 || bytes.size() % log_block_bytes != 0 ||
      ::fcntl(descriptor_, F_SETFL, O_DIRECT) != 0)
    return 0;
  blocks_.resize(std::max(blocks_.size(), bytes.size() + log_block_bytes));
  void* aligned = blocks_.data();
  std::size_t room = blocks_.size();
  std::memcpy(std::align(log_block_bytes, bytes.size(), aligned, room), bytes.data(), bytes.size());
  const ssize_t put = ::pwrite(descriptor_, aligned, bytes.size(), static_cast<off_t>(at));
  check(::fcntl(descriptor_, F_SETFL, 0) == 0);
  return static_cast<std::size_t>(std::max<ssize_t>(put, 0));
}

void log_file::reserve(std::uint64_t length) const {
  ::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(length));
}

void log_file::write(std::uint64_t at, std::string_view bytes) {
  for (std::size_t done = write_blocks(at, bytes); done < bytes.size();) {
    const ssize_t put =
        ::pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(at + done));
    check(put >= 0);
    done += static_cast<std::size_t>(put);
  }
  check(::fdatasync(descriptor_) == 0);
}

void log_file::cut_to(std::uint64_t length) {
  check(::ftruncate(descriptor_, static_cast<off_t>(length)) == 0 && ::fdatasync(descriptor_) == 0);
}

void log_file::lock() {
  using namespace std::chrono_literals;
  for (auto left = 5000ms; ::flock(descriptor_, LOCK_EX | LOCK_NB) != 0; left -= 20ms) {
    check(errno == EWOULDBLOCK);
    if (left <= 0ms) throw feed_log_error(path_, "it is in use by another run");
    std::this_thread::sleep_for(20ms);
  }
}

}  // namespace cep
