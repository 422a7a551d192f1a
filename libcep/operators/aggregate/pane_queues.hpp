// Sliding aggregates. A pane is the state of some consecutive rows, and a window is a queue of
// them. Pushing, popping and a result each take a constant number of merges on average, and nothing
// inexact is ever subtracted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "libcep/operators/aggregate/aggregate_set.hpp"

namespace cep {

/// Where a pane begins, by which its owner tells when to pop it.
struct pane_start {
  timestamp time;
  std::int64_t row = 0;
};

struct pane {
  pane_start start;
  slot_id slot;
};

/// One key's queue.
class pane_queue {
 public:
  std::size_t size() const { return panes_.size() - popped_; }
  bool empty() const { return panes_.empty(); }
  /// Oldest first.
  std::span<const pane> panes() const { return std::span(panes_).subspan(popped_); }
  const pane& oldest() const { return panes_[popped_]; }
  /// Asks the processor for both ends. GCC drops a call of this that is not inlined.
  [[gnu::always_inline]] void prefetch() const {
    __builtin_prefetch(panes_.data() + popped_);
    __builtin_prefetch(panes_.data() + std::min<std::size_t>(popped_ + 1, panes_.size()));
    __builtin_prefetch(panes_.data() + panes_.size());
  }

 private:
  friend class pane_queues;

  /// Popped panes stay at the front until the next fold.
  std::vector<pane> panes_;
  std::uint32_t popped_ = 0;
  /// How many of the oldest panes have been folded; see aggregate_op.
  std::uint32_t folded_ = 0;
  slot_id total_ = no_slot;
};

/// Works on any number of queues by noting steps in one aggregate_set.
class pane_queues {
 public:
  explicit pane_queues(aggregate_set& states) : states_(states) {}

  /// The queue takes over the slot, to which no more rows are added.
  void push(pane_queue& queue, slot_id slot, pane_start start);
  /// These two need a queue that is not empty.
  void pop(pane_queue& queue);
  void note_result(const pane_queue& queue);

  void save(const pane_queue& queue, encoder& out) const;
  pane_queue load(decoder& in);
  /// Takes on all the queues of a predecessor, whose slots the aggregate_set has inherited.
  template <class Keys, class QueueOf = std::identity>
  void inherit(const pane_queues& previous, const Keys& keys, QueueOf queue_of = {}) {
    pane_room_ = previous.pane_room_;
    if (!states_.has_new_aggregates()) return;
    for (const auto& key : keys) note_inherited(std::invoke(queue_of, key));
  }

  std::size_t memory_bytes() const { return pane_room_ * sizeof(pane); }

 private:
  void note_inherited(const pane_queue& queue);
  void fold(pane_queue& queue);

  aggregate_set& states_;
  /// How many panes all the queues have room for.
  std::size_t pane_room_ = 0;
};

}  // namespace cep
