// Turns the changes of an updating result into upserts and deletions, for a sink with a `key`.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "actors/connectors/sink/queued_rows.hpp"

namespace cep {

/// Whether rows with these columns are changes.
bool holds_changes(const schema& columns);

/// Takes the column `op` off the inputs that are changes, and says which those are. They stay as
/// they are if there is no `key`, or if `op` is a part of it.
std::vector<bool> take_op_columns(stage_setup& sink);

/// What it passes on follows from the order and the times of the changes, and not from batches.
class keyed_changes {
 public:
  /// Each is given the rows to deliver, in their order.
  using row_taker = std::function<void(std::string_view text, const row_address& address)>;
  /// That row was encoded earlier, perhaps in another form, and has no number yet.
  using deletion_taker = std::function<void(queued_rows& deletion)>;

  keyed_changes(row_taker take_row, deletion_taker take_deletion)
      : take_row_(std::move(take_row)), take_deletion_(std::move(take_deletion)) {}

  /// Throws run_error if `op` is none of the four.
  void add(std::string_view op, timestamp time, std::string_view text, row_address address,
           const std::shared_ptr<const row_form>& form);
  /// No +U follows, so the key of a -U that waits for one is deleted.
  void flush();
  /// Later retractions may be spelled otherwise than the rows that they take back.
  void forget_rows() { newest_.clear(); }

  bool is_empty() const { return !retracted_ && newest_.empty(); }
  void save(encoder& out) const;
  void load(decoder& in, const format_list& formats);

 private:
  row_taker take_row_;
  deletion_taker take_deletion_;
  /// The last change, if it was a -U. A +U of the same key makes its deletion needless.
  std::optional<queued_rows> retracted_;
  /// A key's new row may come before its old one is taken back, as when ranks shift. So this has a
  /// hash of each row that was added at the current event time, by a hash of its key.
  std::unordered_map<std::uint64_t, std::uint64_t> newest_;
  timestamp time_ = start_of_time;
};

}  // namespace cep
