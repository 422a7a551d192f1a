// GROUP BY where each group is due at a time of its own: sessions, and groups with a closing key.
#include <algorithm>
#include <functional>
#include <queue>

#include "libcep/data/row_key.hpp"
#include "libcep/operators/window/grouping_stage.hpp"

namespace cep {
namespace {

/// A group is known by its slot. A key has several while one batch spans several of its sessions.
class deadline_stage : public grouping_stage {
 protected:
  using grouping_stage::grouping_stage;

  struct group {
    key_id key;
    timestamp start;
    timestamp due;
  };

  void open_group(slot_id slot, group opened) {
    if (slot >= groups_.size()) groups_.resize(states_.slot_limit());
    groups_[slot] = opened;
    latest_[opened.key] = slot;
    timers_.emplace(opened.due, slot);
  }

  /// Adds each row to its key's latest group, once `prepare(key, row)` has seen to there being one.
  template <class Prepare>
  std::size_t add_rows(const batch& rows, std::span<const key_id> ids, Prepare prepare) {
    slots_.resize(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) {
      prepare(ids[i], rows.rows()[i]);
      slots_[i] = latest_[ids[i]];
    }
    states_.add(rows, slots_);
    return rows.size();
  }

  void grow(std::size_t id_limit) final { latest_.resize(id_limit, no_slot); }

  std::optional<timestamp> next_due() const final {
    if (!closing_.empty()) return groups_[closing_.back()].due;
    return timers_.empty() ? std::nullopt : std::optional(timers_.top().first);
  }

  bool is_idle(key_id key) const final { return latest_[key] == no_slot; }

  /// By key.
  large_array<slot_id> latest_;
  /// By slot.
  large_array<group> groups_;

 private:
  using timer = std::pair<timestamp, slot_id>;
  struct later {
    bool operator()(const timer& left, const timer& right) const {
      return left.first > right.first;
    }
  };

  virtual timestamp result_time(timestamp due) const = 0;

  void close(timestamp now, std::size_t room) final {
    if (closing_.empty()) collect_due(now, room);
    if (changes_.is_tracking()) {
      changes_.before_change(keys_of(std::span(closing_).last(std::min(room, closing_.size()))));
    }
    for (; !closing_.empty() && room > 0; --room) {
      const slot_id slot = closing_.back();
      closing_.pop_back();
      const group& closed = groups_[slot];
      states_.note(aggregate_op::result, slot);
      states_.release(slot);
      add_result(closed.key, {result_time(closed.due)}, {closed.start, closed.due});
      if (latest_[closed.key] == slot) latest_[closed.key] = no_slot;
      retire(closed.key);
    }
  }

  /// Takes all the groups of one time together, to order them by key.
  void collect_due(timestamp now, std::size_t room) {
    bool has_ties = false;
    while (!timers_.empty() && timers_.top().first <= now) {
      const auto [time, slot] = timers_.top();
      const bool ties = !closing_.empty() && groups_[closing_.back()].due == time;
      if (closing_.size() >= room && !ties) break;
      timers_.pop();
      if (groups_[slot].due > time) {
        timers_.emplace(groups_[slot].due, slot);
      } else {
        closing_.push_back(slot);
        has_ties = has_ties || ties;
      }
    }
    if (has_ties) sort_closing();
    std::reverse(closing_.begin(), closing_.end());
  }

  std::vector<key_id> keys_of(std::span<const slot_id> slots) const {
    std::vector<key_id> ids;
    ids.reserve(slots.size());
    for (const slot_id slot : slots) ids.push_back(groups_[slot].key);
    return ids;
  }

  void sort_closing() {
    const bool one_time = groups_[closing_.front()].due == groups_[closing_.back()].due;
    buffer<row_index> order = sorted_order(keys_.encoded(keys_of(closing_)));
    for (row_index& index : order) index = closing_[index];
    closing_.assign(order.begin(), order.end());
    if (one_time) return;
    std::stable_sort(closing_.begin(), closing_.end(),
                     [&](slot_id a, slot_id b) { return groups_[a].due < groups_[b].due; });
  }

  void save_key(key_id key, encoder& out) const final {
    const slot_id slot = latest_[key];
    out.write(slot != no_slot);
    if (slot == no_slot) return;
    out.write(time_window{groups_[slot].start, groups_[slot].due});
    states_.save(slot, out);
  }

  void load_key(key_id key, decoder& in) final {
    if (!in.read<bool>()) return;
    const auto span = in.read<time_window>();
    open_group(states_.load(in), {key, span.start, span.end});
  }

  void inherit_keys(grouping_stage& previous) final {
    auto& old = static_cast<deadline_stage&>(previous);
    latest_ = std::move(old.latest_);
    groups_ = std::move(old.groups_);
    timers_ = std::move(old.timers_);
  }

  std::size_t own_bytes() const final {
    const std::size_t each = sizeof(timer) + sizeof(group) + sizeof(slot_id);
    return counted_bytes(timers_.size() * each, groups_.size() * each);
  }

  /// One for each group. That of a session which has grown is early, and is set again when it
  /// fires.
  std::priority_queue<timer, large_array<timer>, later> timers_;
  /// Groups that are due; the last goes out first.
  std::vector<slot_id> closing_;
  buffer<slot_id> slots_;
};

class session_stage final : public deadline_stage {
 public:
  session_stage(const grouping& spec, duration gap) : deadline_stage(spec), gap_(gap) {}

 private:
  std::size_t take(const batch& rows, std::span<const key_id> ids, std::size_t /*room*/) override {
    const auto times = rows.times();
    check_window_range(times[rows.rows().front()], gap_);
    check_window_range(times[rows.rows().back()], gap_);
    return add_rows(rows, ids, [&](key_id key, row_index row) {
      const slot_id slot = latest_[key];
      if (slot != no_slot && times[row] < groups_[slot].due) {
        groups_[slot].due = times[row] + gap_;
      } else {
        open_group(states_.allocate(), {key, times[row], times[row] + gap_});
      }
    });
  }

  timestamp result_time(timestamp due) const override { return due; }

  position earliest_result(position next_row) const override {
    return {std::min(next_due().value_or(end_of_time), saturating_add(next_row.time, gap_))};
  }

  duration gap_;
};

/// Sessions of rows that may be late, and are then placed at the watermark of their arrival.
class late_session_stage final : public deadline_stage {
 public:
  late_session_stage(const grouping& spec, std::size_t own_time, duration gap,
                     const stage_context& context)
      : deadline_stage(spec), own_time_(own_time), gap_(gap) {
    late_.emplace(context, "when its session had closed");
  }

 private:
  std::size_t take(const batch& rows, std::span<const key_id> ids, std::size_t /*room*/) override {
    buffer<row_index> kept;
    buffer<slot_id> slots;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const row_index row = rows.rows()[i];
      const timestamp time = from_nanos(rows.column_at(own_time_).integers()[row]);
      check_window_range(time, gap_);
      if (join_session(ids[i], time, rows.times()[row])) {
        kept.push_back(row);
        slots.push_back(latest_[ids[i]]);
      }
    }
    if (!kept.empty()) states_.add(rows.select(kept.share()), slots);
    return rows.size();
  }

  /// Says whether the row has one that is open.
  bool join_session(key_id key, timestamp time, timestamp watermark) {
    const slot_id slot = latest_[key];
    const bool is_open = slot != no_slot && watermark < groups_[slot].due;
    if (time + gap_ <= (is_open ? groups_[slot].start : watermark)) {
      if (late_) late_->add(time, watermark);
      return false;
    }
    if (is_open) {
      groups_[slot].start = std::min(groups_[slot].start, time);
      groups_[slot].due = std::max(groups_[slot].due, time + gap_);
    } else {
      open_group(states_.allocate(), {key, time, time + gap_});
    }
    return true;
  }

  timestamp result_time(timestamp due) const override { return due; }

  position earliest_result(position next_row) const override {
    return {std::min(next_due().value_or(end_of_time), saturating_add(next_row.time, duration(1)))};
  }

  std::size_t own_time_;
  duration gap_;
};

class group_by_stage final : public deadline_stage {
 public:
  group_by_stage(const grouping& spec, closing_rule rule) : deadline_stage(spec), rule_(rule) {}

 private:
  std::size_t take(const batch& rows, std::span<const key_id> ids, std::size_t /*room*/) override {
    return add_rows(rows, ids, [&](key_id key, row_index row) {
      if (latest_[key] != no_slot) [[likely]] {
        return;
      }
      const timestamp due = rule_.due(rows, row);
      open_group(states_.allocate(), {key, due, due});
    });
  }

  timestamp result_time(timestamp due) const override { return rule_.result_time(due); }

  position earliest_result(position next_row) const override {
    return {std::min(rule_.result_time(next_due().value_or(end_of_time)),
                     rule_.earliest_result(next_row.time))};
  }

  closing_rule rule_;
};

}  // namespace

std::unique_ptr<stage> make_session_stage(const grouping& spec, session_window shape,
                                          const stage_context& context) {
  if (spec.own_time)
    return std::make_unique<late_session_stage>(spec, *spec.own_time, shape.gap, context);
  return std::make_unique<session_stage>(spec, shape.gap);
}

std::unique_ptr<stage> make_group_by_stage(const grouping& spec, closing_rule closing) {
  return std::make_unique<group_by_stage>(spec, closing);
}

}  // namespace cep
