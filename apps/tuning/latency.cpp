#include "apps/tuning/latency.hpp"

#include <algorithm>

#include "apps/tuning/statistics.hpp"

namespace cep {

latency_figures latency_of(const std::vector<watched_actor>& actors,
                           const std::vector<std::int64_t>& due) {
  constexpr double unseen = -1;
  std::vector<double> waits(due.size(), unseen);
  for (const watched_actor& actor : actors) {
    auto reached = actor.real->begin();
    for (const progress_mark& wanted : *actor.profiled) {
      while (reached != actor.real->end() && reached->rows < wanted.rows) ++reached;
      if (reached == actor.real->end()) break;
      const auto step = static_cast<std::size_t>(wanted.moment);
      if (wanted.moment < 0 || step >= due.size()) continue;
      waits[step] = std::max({waits[step], 0.0, static_cast<double>(reached->moment - due[step])});
    }
  }
  std::erase(waits, unseen);
  if (waits.empty()) return {};
  std::sort(waits.begin(), waits.end());
  return {waits.size(), percentile(waits, 0.5), percentile(waits, 0.99), waits.back()};
}

}  // namespace cep
