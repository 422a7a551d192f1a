// The end of a stream that a program pushes rows into.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "actors/engine/bounded_ring.hpp"
#include "libcep/data/batch.hpp"
#include "libcep/data/to_value.hpp"

struct ArrowArrayStream;  // NOLINT(readability-identifier-naming)

namespace cep {

struct stream_options {
  /// The column of event time, with its unit if it holds numbers: "ts" or "ts:ms". By default, the
  /// only TIMESTAMP column, if there is exactly one.
  std::string time;
  /// How far out of order a row may come without being late.
  duration delay{0};
  /// The rows that may wait in the ring.
  std::size_t capacity = 16'384;
};

/// One value of a row that is being pushed. The alternatives are in the order of `value`'s.
using value_view =
    std::variant<std::monostate, bool, std::int64_t, double, std::string_view, timestamp, duration>;

class push_queue;

/// A handle, which any number of threads may use at once and which may outlive its engine. Rows
/// enter the stream in the order in which they were accepted.
///
/// A row has one value for each column: see value_like, and std::optional for one that may be NULL.
/// An integer serves as a DOUBLE if it is exactly one. Pushing throws user_error for a row or batch
/// that does not suit the columns, and before the engine has started.
class input_stream {
 public:
  explicit input_stream(std::shared_ptr<push_queue> queue) : queue_(std::move(queue)) {}

  const schema& columns() const;

  /// Waits while the ring is full. False if the row was not taken, because the stream is closed or
  /// the run no longer reads it.
  template <class... Values>
  bool push(const Values&... values) const {
    return offer(row_of(values...), true) == push_result::accepted;
  }

  /// Never waits for room.
  template <class... Values>
  [[nodiscard]] push_result try_push(const Values&... values) const {
    return offer(row_of(values...), false);
  }

  /// The same for many rows at once, which are not copied. The batch's own times are ignored.
  bool push_batch(const batch& rows) const { return offer(rows, true) == push_result::accepted; }
  [[nodiscard]] push_result try_push_batch(const batch& rows) const { return offer(rows, false); }
  /// Reads an Arrow stream to its end, pushing as it goes, and releases it. See
  /// arrow_importer::read_as for how its columns are matched. Throws run_error if its producer
  /// fails.
  bool push_arrow(ArrowArrayStream* stream) const;

  /// Ends the stream after the rows that it has accepted, which closes its windows.
  void close() const;

 private:
  template <value_like T>
  static value_view view_of(const T& item) {
    return canonical(item);
  }
  template <value_like T>
  static value_view view_of(const std::optional<T>& item) {
    return item ? view_of(*item) : value_view();
  }
  template <class... Values>
  static std::array<value_view, sizeof...(Values)> row_of(const Values&... values) {
    return {view_of(values)...};
  }

  push_result offer(std::span<const value_view> row, bool wait) const;
  push_result offer(const batch& rows, bool wait) const;

  std::shared_ptr<push_queue> queue_;
};

}  // namespace cep
