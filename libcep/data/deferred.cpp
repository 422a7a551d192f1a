#include "libcep/data/deferred.hpp"

#include <algorithm>
#include <utility>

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

batch convert_wanted(const batch& rows, const column_mask& wanted) {
  std::vector<column> columns(rows.columns().size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (wanted[i]) columns[i] = rows.column_at(i);
  }
  return convert_deferred(rows.with_columns(std::move(columns)));
}

std::vector<column> take_each(std::span<const column> sources, std::span<const row_index> rows) {
  std::vector<column> taken;
  taken.reserve(sources.size());
  const deferred_records* latest = nullptr;
  std::vector<column> converted;
  for (const column& each : sources) {
    const deferred_values* deferred = each.deferred();
    if (deferred == nullptr || rows.empty()) {
      taken.push_back(rows.size() == each.size() ? each : take(each, rows));
      continue;
    }
    if (std::exchange(latest, deferred->records.get()) != deferred->records.get())
      converted = latest->convert(rows);
    taken.push_back(converted[deferred->index]);
  }
  return taken;
}

}  // namespace cep
