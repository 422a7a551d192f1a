#include "apps/arrow/frame_heap.hpp"

#include <mutex>
#include <new>

#include <boost/interprocess/managed_external_buffer.hpp>
#include <boost/interprocess/mem_algo/rbtree_best_fit.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include "actors/connectors/columnar/helper_protocol.hpp"

namespace cep {

struct frame_heap::allocator {
  explicit allocator(void* start)
      : blocks(boost::interprocess::create_only, start, frame_memory_bytes) {}

  char* start() const { return static_cast<char*>(blocks.get_address()); }

  std::mutex mutex;
  boost::interprocess::managed_external_buffer blocks;
};

frame_heap::frame_heap() {
  if (::ftruncate(frame_memory_descriptor, frame_memory_bytes) != 0) return;
  void* const start = ::mmap(nullptr, frame_memory_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                             frame_memory_descriptor, 0);
  if (start != MAP_FAILED) allocator_ = std::make_unique<allocator>(start);
}

frame_heap::~frame_heap() = default;

void frame_heap::deleter::operator()(char* start) const {
  const std::lock_guard lock(heap->allocator_->mutex);
  heap->allocator_->blocks.deallocate(start);
}

frame_heap::block frame_heap::allocate(std::size_t bytes) {
  if (!allocator_) return {};
  const std::lock_guard lock(allocator_->mutex);
  void* const room = allocator_->blocks.allocate(bytes + buffer_padding, std::nothrow);
  return {static_cast<char*>(room), {this}};
}

std::uint64_t frame_heap::lend(block given) const {
  return static_cast<std::uint64_t>(given.release() - allocator_->start());
}

void frame_heap::take_back(std::uint64_t offset) { deleter{this}(allocator_->start() + offset); }

}  // namespace cep
