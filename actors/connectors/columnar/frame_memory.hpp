// The engine's view of the memory in which cep-arrow leaves frames, so that they need not pass
// through the kernel. cep-arrow hands its blocks out, and has them back with a later request.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "libcep/data/buffer.hpp"

namespace cep {

/// Any thread may call any member.
class frame_memory : public std::enable_shared_from_this<frame_memory> {
 public:
  /// Throws std::system_error.
  frame_memory();
  ~frame_memory();
  frame_memory(const frame_memory&) = delete;
  frame_memory& operator=(const frame_memory&) = delete;

  int descriptor() const { return descriptor_; }
  /// Then another process may have views of any block, so none must be used again.
  bool has_been_forked() const;

  /// The block stays as it is while any view of it is left, even if cep-arrow has ended.
  shared_span<char> borrow(std::uint64_t offset, std::uint64_t size);
  /// The offsets of the blocks that have lost their last view since the last call.
  std::vector<std::uint64_t> take_returned();

 private:
  std::uint64_t forks_before_;
  int descriptor_;
  void* start_;
  std::mutex mutex_;
  std::vector<std::uint64_t> returned_;
};

}  // namespace cep
