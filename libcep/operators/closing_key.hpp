// When a group of rows that no window function bounds is complete.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "libcep/data/batch.hpp"
#include "libcep/operators/column_ids.hpp"

namespace cep {

/// The event time of results that only the end of the input makes final. They come after all other
/// rows, and their stream has no usable event time.
inline constexpr timestamp end_of_input = end_of_time - duration(1);

/// A TIMESTAMP key column that time leaves behind, such as the window_end of an earlier stage. A
/// group is complete once time is past column + lag, and its results have that event time (or the
/// column's, if the lag is negative). A group whose column is NULL waits for the end of the input.
struct closing_key {
  std::size_t column = 0;
  /// No row's event time is more than this above the column: its time_attribute's lag, or -1 ns
  /// for a window_end that was added to rows which keep their own, earlier times.
  duration lag{0};
};

/// The key as something to hash, with its id in place of its column.
std::uint64_t hash_closing(const std::optional<closing_key>& key, const column_ids& ids);

/// The times that follow from a closing key, or from having none.
class closing_rule {
 public:
  explicit closing_rule(std::optional<closing_key> key) : key_(key) {}

  /// The time at which the row's group is complete; end_of_time if only the input's end tells.
  timestamp due(const batch& rows, row_index row) const;
  /// The event time of the results of a group that is due then.
  timestamp result_time(timestamp due) const;
  /// No group with a row at this time or later has an earlier result.
  timestamp earliest_result(timestamp row_time) const;

  /// What the key's column is to the results.
  time_attribute result_attribute() const;
  /// For `cep explain`.
  std::string describe(const schema& input) const;

 private:
  std::optional<closing_key> key_;
};

}  // namespace cep
