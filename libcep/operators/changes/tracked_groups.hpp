// Saves an updating result group by group, where each of its rows comes from one group. A record is
// a group's entry, and then one with the rows that it shows, which an edited query has to take
// back.
#pragma once

#include <functional>

#include "libcep/data/column_builder.hpp"
#include "libcep/flow/saving/change_tracker.hpp"
#include "libcep/operators/changes/live_keys.hpp"

namespace cep {

/// What the entries of shown rows begin with.
inline constexpr std::uint64_t shown_rows_tag = 2;

/// A step whose state is that of its keys alone.
class keyed_operator : public change_operator {
 public:
  /// From now on, it tells the tracker of its keys.
  virtual void report_to(change_tracker& changes) = 0;
  virtual const live_keys& keys() const = 0;
  /// As `contents`. The cause of a row is its key's place among these.
  virtual batch contents_of(std::span<const key_id> some) = 0;
  /// `save` is these two.
  virtual void save_layout(step_writer& out) const = 0;
  virtual void save_key(key_id key, encoder& out) const = 0;
};

class tracked_groups final : public change_tracker {
 public:
  /// `show` gives the rows of the result that come from some keys, with causes as in contents_of.
  tracked_groups(keyed_operator& groups, std::uint64_t tag,
                 std::function<batch(std::span<const key_id>)> show);

 private:
  std::size_t record_limit() const override { return groups_.keys().id_limit(); }
  std::size_t record_count() const override { return groups_.keys().size(); }
  bool has_record(record_id id) const override { return groups_.keys().contains(id); }
  void write_records(std::span<const record_id> ids, block_writer& out) const override;

  keyed_operator& groups_;
  std::uint64_t tag_;
  std::function<batch(std::span<const key_id>)> show_;
};

/// Puts the entries of shown rows together again.
class shown_row_loader {
 public:
  /// The columns are those that the rows were saved with.
  explicit shown_row_loader(const schema& columns);

  /// What follows the tag.
  void load(decoder& entry);
  /// As insertions.
  batch finish();

 private:
  std::vector<column_builder> columns_;
  change_order order_;
};

}  // namespace cep
