#include "actors/coordinator/cores.hpp"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <vector>

#include <sched.h>
#include <unistd.h>

namespace cep {
namespace {

cpu_set_t allowed_cores() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(getpid(), sizeof(cores), &cores);
  return cores;
}

}  // namespace

std::size_t available_cores() {
  const cpu_set_t allowed = allowed_cores();
  auto cores = static_cast<std::size_t>(CPU_COUNT(&allowed));
  // The file holds "QUOTA PERIOD", or "max PERIOD" when there is no quota.
  std::size_t quota = 0;
  std::size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return std::max<std::size_t>(cores, 1);
}

bool core_is_available(std::uint32_t core) {
  const cpu_set_t allowed = allowed_cores();
  return CPU_ISSET(core, &allowed);
}

void pin_to_core(std::uint32_t core) {
  if (!core_is_available(core)) return;
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(core, &only);
  sched_setaffinity(0, sizeof(only), &only);
}

void spread_over_cores(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < count; i = next++) task(i);
  };
  std::vector<std::future<void>> helpers;
  for (std::size_t left = std::min(available_cores(), count); left > 1; --left)
    helpers.push_back(std::async(work));
  work();
  for (std::future<void>& each : helpers) each.get();
}

}  // namespace cep
