// What LEAD and frames with FOLLOWING share: rows wait, in order, until the later rows of their
// partition that they depend on have come, and then go on with one more column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "libcep/operators/held_rows.hpp"
#include "libcep/operators/key_table.hpp"

namespace cep {

class look_ahead_stage : public flushing_stage {
 public:
  void on_batch(std::size_t input, const batch& rows, emitter& out) final;
  void on_time(position frontier, emitter& out) final;
  void on_end(timestamp last, emitter& out) final;
  std::size_t state_bytes() const override;

 protected:
  /// Counts the rows that have been held.
  using row_number = std::uint64_t;

  struct place {
    const batch* rows;
    row_index row;

    timestamp time() const { return rows->times()[row]; }
  };

  /// `needed` flags the columns that the stage reads itself.
  look_ahead_stage(const schema& input, std::vector<std::size_t> partition, column_ids ids,
                   column_mask needed, const stage_context& context);

  /// How many rows of the key are held.
  std::int64_t held_of(key_id key) const { return key < chains_.size() ? chains_[key].length : 0; }
  /// These two take a row that is held. The first needs its key to have a later one.
  row_number next_of_key(row_number row) const { return rows_[row - first_held_].next; }
  place place_of(row_number row) const;

  /// `begin` writes what stands before the rows of each entry.
  void save_rows(state_writer& out, const std::function<void(encoder&)>& begin) const;
  void load_rows(decoder& entry) { loaded_.push_back(loader_.load(entry)); }

  key_table keys_;
  held_row_loader loader_;

 private:
  /// Key ids are now below this.
  virtual void grow(std::size_t id_limit) = 0;
  /// The row is being held, behind held_of(key) others.
  virtual void on_held(key_id key, row_number row) = 0;
  /// Whether the first held row can go, if no row before `now` follows.
  virtual bool is_known(key_id key, place first, timestamp now) const = 0;
  /// Works out its value. It still counts as held.
  virtual void add_value(key_id key, row_number first, place at) = 0;
  /// Those since the last call.
  virtual column take_values() = 0;
  /// Erases the keys that have no held rows and that no row from `now` on would miss.
  virtual void forget_keys(timestamp now) = 0;

  struct held_batch {
    batch rows;
    row_number first = 0;
    std::size_t released = 0;
  };

  struct held_row {
    key_id key = no_key;
    /// The next of its key.
    row_number next = 0;
  };

  /// The held rows of one key.
  struct chain {
    std::int64_t length = 0;
    row_number last = 0;
  };

  position held_frontier(position input) const final;
  static std::size_t size_of(const batch& rows);
  void take_up_loaded();
  void hold(batch rows);
  void release_known(timestamp now, bool has_ended, emitter& out);

  std::vector<std::size_t> partition_;
  /// By key.
  std::vector<chain> chains_;
  std::deque<held_batch> held_;
  std::deque<held_row> rows_;
  row_number first_held_ = 0;
  std::vector<batch> loaded_;
  std::size_t bytes_ = 0;
};

}  // namespace cep
