#include "libcep/operators/large_array.hpp"

#include <new>

#include <sys/mman.h>

namespace cep::detail {

void* grow_pages(void* pages, std::size_t old_bytes, std::size_t bytes) {
  for (;;) {
    void* const grown = pages != nullptr ? ::mremap(pages, old_bytes, bytes, MREMAP_MAYMOVE)
                                         : ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (grown != MAP_FAILED) {
      // Only a hint. Keys come in any order, so with small pages most would miss the TLB.
      ::madvise(grown, bytes, MADV_HUGEPAGE);
      return grown;
    }
    // As operator new does, so that a program hears of every failure in one place.
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc();
    handler();
  }
}

void free_pages(void* pages, std::size_t bytes) { ::munmap(pages, bytes); }

}  // namespace cep::detail
