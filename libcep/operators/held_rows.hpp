// For operators that hold whole rows back: joining, reordering and saving batches, and letting a
// large result out in steps.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <span>
#include <vector>

#include "libcep/flow/stage_plan.hpp"
#include "libcep/operators/column_ids.hpp"

namespace cep {

/// One batch that stores exactly the rows of all the parts.
batch concatenate(std::span<const batch> parts);

/// A copy of the given rows, in that order, each with its position.
batch take(const batch& source, std::span<const row_index> rows);

/// The same rows with more columns, each of stored_rows() rows.
batch with_more_columns(const batch& rows, std::vector<column> added);

/// The batch's rows in ascending order of `key_of(row)`; those with equal keys keep their order.
template <class Key>
std::vector<row_index> rows_ordered_by(const batch& rows, Key key_of) {
  std::vector<row_index> order(rows.rows().begin(), rows.rows().end());
  const auto before = [&](row_index left, row_index right) { return key_of(left) < key_of(right); };
  if (!std::is_sorted(order.begin(), order.end(), before)) {
    std::stable_sort(order.begin(), order.end(), before);
  }
  return order;
}

/// How many of the batch's first rows lie before this time.
std::size_t count_before(const batch& rows, timestamp time);

/// The batch's rows, in their order, for each partition key that it holds.
std::vector<std::pair<partition_key, batch>> split_by_partition(const batch& rows,
                                                                std::span<const std::size_t> keys);

/// The warning for a column that is read since a reload, and that older rows were held without.
std::string null_in_held_rows(const field& missing);

/// Reads the batches that a stage saved of its input, whose columns are the first of its output. A
/// column that is read since a reload, and was not when the rows came, is NULL in them.
class held_row_loader {
 public:
  /// `needed` flags the columns that the stage reads itself.
  held_row_loader(schema input, column_ids ids, column_mask needed, const stage_context& context);

  /// The ids go in a shared entry, so that an input with other columns can take the rows.
  void save_ids(encoder& out) const { write_ids(out, ids_); }
  /// False, with nothing read, if this is another entry.
  bool load_ids(decoder& entry);

  batch load(decoder& in);

 private:
  column saved_column(const batch& rows, std::size_t index) const;

  schema input_;
  column_ids ids_;
  column_ids saved_ids_;
  /// Where each column is in the saved rows.
  std::vector<std::optional<std::size_t>> places_;
  /// The columns that are read, and those of them that the user has been told are NULL.
  column_mask read_;
  column_mask reported_;
  std::function<void(const std::string&)> warn_;
};

/// A stage with one output, to which it hands results of any size.
class flushing_stage : public stage {
 public:
  pending_work pending() const final {
    return ready_.empty() ? pending_work::none : pending_work::ready;
  }
  void resume(emitter& out) final;
  position frontier(std::size_t output, position input) const final;

 protected:
  /// Queues rows, which go out at the next resume.
  void release(batch rows);

 private:
  /// The frontier, leaving aside the rows that have been released.
  virtual position held_frontier(position input) const = 0;

  std::deque<batch> ready_;
};

}  // namespace cep
