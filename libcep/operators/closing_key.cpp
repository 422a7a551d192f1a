#include "libcep/operators/closing_key.hpp"

#include <algorithm>

#include "libcep/state/stable_hash.hpp"

namespace cep {

std::uint64_t hash_closing(const std::optional<closing_key>& key, const column_ids& ids) {
  return key ? stable_hash(ids[key->column], key->lag) : 0;
}

timestamp closing_rule::due(const batch& rows, row_index row) const {
  if (!key_ || rows.column_at(key_->column).is_null(row)) return end_of_time;
  const timestamp time = from_nanos(rows.column_at(key_->column).integers()[row]);
  return saturating_add(saturating_add(time, key_->lag), duration(1));
}

timestamp closing_rule::result_time(timestamp due) const {
  if (due == end_of_time) return end_of_input;
  return key_ && key_->lag < duration(0) ? due : saturating_add(due, duration(-1));
}

timestamp closing_rule::earliest_result(timestamp row_time) const {
  return result_time(key_ ? saturating_add(row_time, duration(1)) : end_of_time);
}

time_attribute closing_rule::result_attribute() const {
  return {.lag = key_ ? std::max(key_->lag, duration(0)) : duration(0)};
}

std::string closing_rule::describe(const schema& input) const {
  return key_ ? " when time passes " + input[key_->column].name : " at the end of the input";
}

}  // namespace cep
