#include "libcep/operators/over_columns.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "libcep/operators/aggregate/pane_queues.hpp"
#include "libcep/operators/held_value.hpp"

namespace cep {
namespace {

/// Calls `use(first, end)` for each stretch of rows of one time.
template <class Use>
void for_each_time(const batch& rows, Use use) {
  const auto times = rows.times();
  for (row_index first = 0, end = 0; first < times.size(); first = end) {
    while (end < times.size() && times[end] == times[first]) ++end;
    use(first, end);
  }
}

/// The aggregates over one frame.
class frame_columns : public over_columns {
 public:
  explicit frame_columns(aggregate_set states) : states_(std::move(states)) {}

  void save_ids(encoder& out) const final { states_.save_ids(out); }
  void load_ids(const schema& input, decoder& in) final { states_.load_ids(input, in); }

  std::vector<column> compute(const batch& rows, std::span<const key_id> ids) final {
    note_steps(rows, ids);
    states_.run(rows);
    return states_.take_results();
  }

 protected:
  aggregate_set states_;

 private:
  virtual void note_steps(const batch& rows, std::span<const key_id> ids) = 0;
};

/// UNBOUNDED PRECEDING: one state for each partition.
class growing_frame final : public frame_columns {
 public:
  growing_frame(aggregate_set states, bool includes_peers)
      : frame_columns(std::move(states)), includes_peers_(includes_peers) {}

  void grow(std::size_t id_limit) override { slots_.resize(id_limit, no_slot); }
  void save(key_id key, encoder& out) const override { states_.save(slots_[key], out); }
  void load(key_id key, decoder& in) override { slots_[key] = states_.load(in); }
  std::size_t memory_bytes() const override {
    return states_.memory_bytes() + slots_.memory_bytes();
  }

 private:
  void note_steps(const batch& rows, std::span<const key_id> ids) override {
    const auto note_rows = [&](row_index first, row_index end) {
      for (row_index row = first; row < end; ++row) {
        slot_id& slot = slots_[ids[row]];
        if (slot == no_slot) slot = states_.allocate();
        states_.note(aggregate_op::add, slot, row);
      }
      for (row_index row = first; row < end; ++row) {
        states_.note(aggregate_op::result, slots_[ids[row]]);
      }
    };
    if (includes_peers_) return for_each_time(rows, note_rows);
    for (row_index row = 0; row < ids.size(); ++row) note_rows(row, row + 1);
  }

  bool includes_peers_;
  large_array<slot_id> slots_;
};

class sliding_frame : public frame_columns {
 public:
  explicit sliding_frame(aggregate_set states)
      : frame_columns(std::move(states)), panes_(states_) {}

  void grow(std::size_t id_limit) override { queues_.resize(id_limit); }
  bool is_idle(key_id key) const final { return queues_[key].empty(); }
  void save(key_id key, encoder& out) const final { panes_.save(queues_[key], out); }
  void load(key_id key, decoder& in) override { queues_[key] = panes_.load(in); }
  std::size_t memory_bytes() const override {
    return states_.memory_bytes() + panes_.memory_bytes() +
           counted_bytes(0, queues_.memory_bytes());
  }

 protected:
  /// A row reads its queue, and by way of that the panes at the ends. `key_at(n)` is the key of the
  /// nth row from now, and `rows` how many there are.
  template <class KeyAt>
  [[gnu::always_inline]] void prefetch_queues(std::size_t rows, KeyAt key_at) const {
    constexpr std::size_t ahead = 8;
    if (rows <= 2 * ahead) return;
    __builtin_prefetch(&queues_[key_at(2 * ahead)]);
    queues_[key_at(ahead)].prefetch();
  }

  pane_queues panes_;
  large_array<pane_queue> queues_;
};

/// ROWS n PRECEDING: each row is a pane.
class sliding_rows final : public sliding_frame {
 public:
  sliding_rows(aggregate_set states, std::int64_t preceding)
      : sliding_frame(std::move(states)), preceding_(preceding) {}

 private:
  void note_steps(const batch& /*rows*/, std::span<const key_id> ids) override {
    for (row_index row = 0; row < ids.size(); ++row) {
      prefetch_queues(ids.size() - row, [&](std::size_t later) { return ids[row + later]; });
      pane_queue& queue = queues_[ids[row]];
      if (std::cmp_greater(queue.size(), preceding_)) panes_.pop(queue);
      const slot_id slot = states_.allocate();
      states_.note(aggregate_op::add, slot, row);
      panes_.push(queue, slot, {});
      panes_.note_result(queue);
    }
  }

  std::int64_t preceding_;
};

/// RANGE d PRECEDING: a partition's rows of one time are a pane.
class sliding_range final : public sliding_frame {
 public:
  sliding_range(aggregate_set states, duration preceding)
      : sliding_frame(std::move(states)), preceding_(preceding) {}

  void grow(std::size_t id_limit) override {
    sliding_frame::grow(id_limit);
    open_.resize(id_limit, no_slot);
  }

  void expire(timestamp now, std::vector<key_id>& emptied) override {
    pop_expired(now);
    states_.run();
    emptied.insert(emptied.end(), emptied_.begin(), emptied_.end());
    emptied_.clear();
  }

  void load(key_id key, decoder& in) override {
    sliding_frame::load(key, in);
    for (const pane& each : queues_[key].panes()) ages_.emplace_back(each.start.time, key);
    ages_are_sorted_ = false;
  }

  std::size_t memory_bytes() const override {
    return sliding_frame::memory_bytes() + counted_bytes(0, open_.memory_bytes()) +
           ages_.size() * sizeof(ages_[0]);
  }

 private:
  void note_steps(const batch& rows, std::span<const key_id> ids) override {
    for_each_time(rows, [&](row_index first, row_index end) {
      const timestamp time = rows.times()[first];
      pop_expired(time);
      for (row_index row = first; row < end; ++row) {
        prefetch_queues(ids.size() - row, [&](std::size_t later) { return ids[row + later]; });
        slot_id& slot = open_[ids[row]];
        if (slot == no_slot) slot = states_.allocate();
        states_.note(aggregate_op::add, slot, row);
      }
      for (const key_id key : ids.subspan(first, end - first)) {
        if (open_[key] != no_slot) {
          panes_.push(queues_[key], std::exchange(open_[key], no_slot), {time});
          ages_.emplace_back(time, key);
        }
        panes_.note_result(queues_[key]);
      }
    });
  }

  void pop_expired(timestamp now) {
    if (!std::exchange(ages_are_sorted_, true)) std::sort(ages_.begin(), ages_.end());
    const timestamp oldest = saturating_add(now, -preceding_);
    for (; !ages_.empty() && ages_.front().first < oldest; ages_.pop_front()) {
      prefetch_queues(ages_.size(), [&](std::size_t later) { return ages_[later].second; });
      const key_id key = ages_.front().second;
      panes_.pop(queues_[key]);
      if (is_idle(key)) emptied_.push_back(key);
    }
  }

  duration preceding_;
  large_array<slot_id> open_;
  /// The time and the key of every pane, oldest first.
  std::deque<std::pair<timestamp, key_id>> ages_;
  bool ages_are_sorted_ = true;
  std::vector<key_id> emptied_;
};

class lag_column final : public over_columns {
 public:
  lag_column(over_lag lag, data_type type) : lag_(std::move(lag)), type_(type) {}

  void grow(std::size_t id_limit) override { rings_.resize(id_limit); }

  std::vector<column> compute(const batch& rows, std::span<const key_id> ids) override {
    const column& values = rows.column_at(lag_.argument);
    if (lag_.offset == 0) return {values};
    column_builder results(type_);
    for (row_index row = 0; row < ids.size(); ++row) {
      ring& earlier = rings_[ids[row]];
      if (std::cmp_less(earlier.values.size(), lag_.offset)) {
        lag_.fallback ? results.append_row(rows.column_at(*lag_.fallback), row)
                      : results.append_null();
        assign(add_place(earlier), {&values, row});
      } else {
        earlier.values[earlier.oldest].append_to(results);
        assign(earlier.values[earlier.oldest], {&values, row});
        if (++earlier.oldest == earlier.values.size()) earlier.oldest = 0;
      }
    }
    return {results.finish()};
  }

  void save(key_id key, encoder& out) const override {
    const auto& [values, oldest] = rings_[key];
    out.write_count(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[(oldest + i) % values.size()].save(out);
  }

  void load(key_id key, decoder& in) override {
    for (std::size_t left = in.read_count(); left > 0; --left) {
      held_value& loaded = add_place(rings_[key]);
      loaded.load(in);
      bytes_ += loaded.heap_bytes();
    }
  }

  std::size_t memory_bytes() const override { return bytes_ + rings_.memory_bytes(); }

 private:
  struct ring {
    std::vector<held_value> values;
    std::size_t oldest = 0;
  };

  held_value& add_place(ring& earlier) {
    const std::size_t room = earlier.values.capacity();
    held_value& added = earlier.values.emplace_back();
    bytes_ += (earlier.values.capacity() - room) * sizeof(held_value);
    return added;
  }

  void assign(held_value& place, cell from) {
    bytes_ -= place.heap_bytes();
    place.assign(from);
    bytes_ += place.heap_bytes();
  }

  over_lag lag_;
  data_type type_;
  large_array<ring> rings_;
  std::size_t bytes_ = 0;
};

class row_number_column final : public over_columns {
 public:
  void grow(std::size_t id_limit) override { counts_.resize(id_limit); }

  std::vector<column> compute(const batch& /*rows*/, std::span<const key_id> ids) override {
    buffer<std::int64_t> numbers(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) numbers[i] = ++counts_[ids[i]];
    return {{data_type::bigint, numbers.share()}};
  }

  void save(key_id key, encoder& out) const override { out.write(counts_[key]); }
  void load(key_id key, decoder& in) override { counts_[key] = in.read<std::int64_t>(); }
  std::size_t memory_bytes() const override { return counts_.memory_bytes(); }

 private:
  large_array<std::int64_t> counts_;
};

}  // namespace

std::unique_ptr<over_columns> make_frame_columns(const over_frame& frame,
                                                 const std::vector<aggregate_call>& calls,
                                                 const column_ids& input) {
  aggregate_set states(calls, aggregate_ids(calls, input));
  const auto* rows = std::get_if<rows_frame>(&frame);
  const auto* range = std::get_if<range_frame>(&frame);
  if (rows != nullptr && rows->preceding) {
    return std::make_unique<sliding_rows>(std::move(states), *rows->preceding);
  }
  if (range != nullptr && range->preceding) {
    return std::make_unique<sliding_range>(std::move(states), *range->preceding);
  }
  return std::make_unique<growing_frame>(std::move(states), range != nullptr);
}

std::unique_ptr<over_columns> make_lag_column(const over_lag& lag, data_type type) {
  return std::make_unique<lag_column>(lag, type);
}

std::unique_ptr<over_columns> make_row_number_column() {
  return std::make_unique<row_number_column>();
}

}  // namespace cep
