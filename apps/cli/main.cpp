// The `cep` program. docs/commands.md is its manual.
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "apps/cli/include/cep/program.hpp"
#include "libcep/operators/changes/row_pool.hpp"

#if defined(CEP_HAS_MIMALLOC)
#include <mimalloc.h>
#endif

namespace {

/// If it fails, the pages come when they are first written.
void prefault(std::shared_ptr<void> pages, std::size_t bytes) {
  cpu_set_t others;
  if (::sched_getaffinity(0, sizeof others, &others) != 0) return;
  CPU_CLR(static_cast<std::size_t>(::sched_getcpu()), &others);
  if (CPU_COUNT(&others) == 0) return;
  // To clear a huge page may hold a core for milliseconds, and starve the stages that it feeds.
  ::madvise(pages.get(), bytes, MADV_NOHUGEPAGE);
  try {
    std::thread worker([pages = std::move(pages), bytes, others] {
      ::sched_setaffinity(0, sizeof others, &others);
      ::pthread_setname_np(::pthread_self(), "cep-prefault");
      ::madvise(pages.get(), bytes, MADV_POPULATE_WRITE);
    });
    worker.detach();
  } catch (const std::system_error&) {
    return;
  }
}

#if defined(CEP_HAS_MIMALLOC)
/// Gives the allocator a first region that Linux may back with huge pages, where batches cause few
/// page faults and TLB misses. It takes memory as it is used and keeps it, so it is of modest size.
/// If any step is refused, the allocator does as it would have.
void allocate_from_huge_pages() {
  // Under `ulimit -v` or `-d`, the part of the region that is never used would count too.
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return;
  }
  constexpr std::size_t region_bytes = std::size_t{256} << 20U;
  constexpr std::size_t alignment = std::size_t{64} << 20U;
  constexpr std::size_t mapped_bytes = region_bytes + alignment;
  void* const mapped = ::mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) return;
  void* region = mapped;
  std::size_t room = mapped_bytes;
  std::align(alignment, region_bytes, region, room);
  if (::madvise(region, region_bytes, MADV_HUGEPAGE) != 0 ||
      !mi_manage_os_memory(region, region_bytes, /*is_committed=*/true, /*is_large=*/false,
                           /*is_zero=*/true, /*numa_node=*/-1)) {
    ::munmap(mapped, mapped_bytes);
    return;
  }
  // Each thread takes a segment of its own, and most threads use next to none of it. To clear a
  // huge page for each of those would take a good part of a short run.
  constexpr std::size_t segment_bytes = std::size_t{32} << 20U;
  constexpr std::size_t huge_page_bytes = std::size_t{2} << 20U;
  for (std::size_t at = 0; at < region_bytes; at += segment_bytes)
    ::madvise(static_cast<char*>(region) + at, huge_page_bytes, MADV_NOHUGEPAGE);
}
#endif

}  // namespace

int main(int argc, char** argv) {
#if defined(CEP_HAS_MIMALLOC)
  allocate_from_huge_pages();
#endif
  cep::byte_pool::prefault = prefault;
  return cep::run_program(argc, argv);
}
