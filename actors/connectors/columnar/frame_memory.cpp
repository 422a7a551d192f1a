#include "actors/connectors/columnar/frame_memory.hpp"

#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "actors/connectors/columnar/helper_protocol.hpp"

namespace cep {
namespace {

/// It changes on both sides of each fork.
std::uint64_t fork_count() {
  static std::atomic<std::uint64_t> count = 0;
  [[maybe_unused]] static const int is_counting =
      ::pthread_atfork([] { ++count; }, nullptr, nullptr);
  return count;
}

}  // namespace

frame_memory::frame_memory()
    : forks_before_(fork_count()),
      descriptor_(::memfd_create("cep-arrow frames", MFD_CLOEXEC)),
      start_(descriptor_ < 0
                 ? MAP_FAILED
                 : ::mmap(nullptr, frame_memory_bytes, PROT_READ, MAP_SHARED, descriptor_, 0)) {
  if (start_ != MAP_FAILED) return;
  const int error = errno;
  if (descriptor_ >= 0) ::close(descriptor_);
  throw std::system_error(error, std::generic_category());
}

frame_memory::~frame_memory() {
  ::munmap(start_, frame_memory_bytes);
  ::close(descriptor_);
}

bool frame_memory::has_been_forked() const { return fork_count() != forks_before_; }

shared_span<char> frame_memory::borrow(std::uint64_t offset, std::uint64_t size) {
  decoder::expect(offset <= frame_memory_bytes && size <= frame_memory_bytes - offset);
  const char* const block = static_cast<const char*>(start_) + offset;
  const auto give_back = [self = shared_from_this(), offset](const void* /*block*/) {
    const std::lock_guard lock(self->mutex_);
    self->returned_.push_back(offset);
  };
  return {std::shared_ptr<const void>(block, give_back), {block, size}};
}

std::vector<std::uint64_t> frame_memory::take_returned() {
  const std::lock_guard lock(mutex_);
  if (has_been_forked()) return {};
  return std::exchange(returned_, {});
}

}  // namespace cep
