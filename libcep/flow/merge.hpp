// Puts the rows of several sorted lanes into one order that the data fixes. A row is released only
// when no other lane can still precede it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "libcep/data/batch.hpp"

namespace cep {

/// Rows are ordered by time, rank, tie, input, tie key and lane, in that order.
struct lane_rules {
  std::uint32_t input = 0;
  /// Inputs whose ties can be compared with each other share a rank.
  std::uint32_t rank = 0;
  /// The input's lanes take turns batch by batch, so their rows need never be copied together.
  bool takes_turns = false;
};

struct merged_rows {
  /// One batch, possibly empty, for each input.
  std::vector<batch> inputs;
  /// The order of their rows; a run's source is an input.
  buffer<row_run> runs;
};

class merge {
 public:
  explicit merge(std::size_t inputs) : inputs_(inputs) {}

  /// Gives the new lane's index.
  std::size_t add_lane(lane_rules rules);

  void push(std::size_t lane, batch rows);
  void advance(std::size_t lane, position frontier);
  /// Nothing more will be pushed.
  void close(std::size_t lane);

  /// Takes some of the rows that can be released. False if there are none. Unless `in_order`, the
  /// runs may give each input's rows together, the latest input last.
  bool take(merged_rows& out, bool in_order = true);

  /// The lane whose next row, or lack of one, is lowest; nothing once all are closed and empty.
  std::optional<std::size_t> lowest_lane() const;
  /// No row that is still to be taken lies below this; nothing once all are closed and empty.
  std::optional<position> frontier() const;

  std::size_t lanes() const { return lanes_.size(); }
  const lane_rules& rules(std::size_t lane) const { return lanes_[lane].rules; }
  const std::deque<batch>& waiting(std::size_t lane) const { return lanes_[lane].batches; }
  std::size_t waiting_bytes() const { return waiting_bytes_; }

 private:
  struct lane_state {
    lane_rules rules;
    std::deque<batch> batches;
    position frontier;
    bool closed = false;
  };

  struct sort_key {
    timestamp time;
    std::uint32_t rank;
    std::uint64_t tie;
    std::uint32_t input;
    std::string_view tie_key;
    std::size_t lane;

    friend auto operator<=>(const sort_key&, const sort_key&) = default;
  };

  /// The rows of one lane's first batch that this step releases.
  struct cursor {
    std::size_t lane;
    const batch* rows;
    const timestamp* times;
    /// Null if every tie is 0.
    const std::uint64_t* ties;
    std::uint32_t rank;
    const row_index* next;
    const row_index* end;
  };

  sort_key key_of(std::size_t lane, const batch& rows, row_index row) const;
  sort_key key_of(const cursor& at) const { return key_of(at.lane, *at.rows, *at.next); }
  bool precedes(const cursor& left, const cursor& right) const;
  std::optional<sort_key> bound(std::size_t lane, std::size_t batches_skipped) const;
  bool waits_its_turn(std::size_t lane) const;
  void find_releasable();
  void order_many(buffer<row_run>& runs);
  void order_two(buffer<row_run>& runs);
  batch pop(std::size_t lane, std::size_t count);
  void combine_lanes(merged_rows& out);

  std::size_t inputs_;
  std::vector<lane_state> lanes_;
  std::size_t waiting_bytes_ = 0;
  bool ties_comparable_ = true;
  std::vector<cursor> cursors_;
  /// For each lane, what this step took from it.
  std::vector<batch> taken_;
};

}  // namespace cep
