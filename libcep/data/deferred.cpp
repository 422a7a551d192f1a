#include "libcep/data/deferred.hpp"

#include <algorithm>

namespace cep {

bool has_deferred(const batch& rows) {
  return std::ranges::any_of(rows.columns(),
                             [](const column& each) { return each.deferred() != nullptr; });
}

batch convert_deferred(const batch& rows) {
  if (!has_deferred(rows)) return rows;
  if (rows.size() < rows.stored_rows()) return rows.compact();
  return rows.with_columns(take_each(rows.columns(), rows.rows()));
}

std::vector<column> take_each(std::span<const column> sources, std::span<const row_index> rows) {
  std::vector<column> taken;
  taken.reserve(sources.size());
  const deferred_records* latest = nullptr;
  std::vector<column> converted;
  for (const column& each : sources) {
    const deferred_values* deferred = each.deferred();
    if (deferred == nullptr || rows.empty()) {
      taken.push_back(take(each, rows));
      continue;
    }
    if (std::exchange(latest, deferred->records.get()) != deferred->records.get())
      converted = latest->convert(rows);
    taken.push_back(converted[deferred->index]);
  }
  return taken;
}

}  // namespace cep
