// Hands out blocks of the memory that cep-arrow shares with the engine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace cep {

/// Any thread may call any member.
class frame_heap {
 public:
  struct deleter {
    frame_heap* heap = nullptr;
    void operator()(char* start) const;
  };
  using block = std::unique_ptr<char, deleter>;

  frame_heap();
  ~frame_heap();

  /// Null if there is no room for the bytes.
  block allocate(std::size_t bytes);
  /// Gives the block to the engine, which knows it by its offset.
  std::uint64_t lend(block given) const;
  void take_back(std::uint64_t offset);

 private:
  struct allocator;

  /// Null if the memory cannot be had, as under `ulimit -f`.
  std::unique_ptr<allocator> allocator_;
};

}  // namespace cep
