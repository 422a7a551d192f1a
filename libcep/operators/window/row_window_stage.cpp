// GROUP BY over windows of so many rows. A key's panes are cut where a window starts or ends.
#include <algorithm>

#include "libcep/operators/aggregate/pane_queues.hpp"
#include "libcep/operators/window/grouping_stage.hpp"

namespace cep {
namespace {

/// After every input row, even if those are at end_of_input too.
constexpr position after_last_row{end_of_input, ~std::uint64_t{0} - 1};

class row_window_stage final : public grouping_stage {
 public:
  row_window_stage(const grouping& spec, row_window shape)
      : grouping_stage(spec), shape_(shape), panes_(states_) {}

 private:
  struct key_state {
    /// Counted from a row at which a window starts.
    std::int64_t rows = 0;
    timestamp last_time;
    slot_id open = no_slot;
    pane_start open_start;
    pane_queue queue;
  };

  void grow(std::size_t id_limit) override { by_key_.resize(id_limit); }

  std::size_t take(const batch& rows, std::span<const key_id> ids, std::size_t room) override {
    std::size_t taken = 0;
    for (; taken < ids.size() && room > 0; ++taken) {
      const row_index row = rows.rows()[taken];
      if (add_row(ids[taken], row, rows.position_at(row))) --room;
    }
    states_.run(rows.slice(0, taken));
    return taken;
  }

  /// Whether the row fills a window.
  bool add_row(key_id key, row_index row, position place) {
    key_state& state = by_key_[key];
    const std::int64_t since_start = state.rows % shape_.slide;
    if (since_start < shape_.size) {
      if (state.open == no_slot) {
        state.open = states_.allocate();
        state.open_start = {place.time, state.rows};
      }
      states_.note(aggregate_op::add, state.open, row);
    }
    state.last_time = place.time;
    ++state.rows;
    const bool fills = since_start == last_of_window_ && state.rows >= shape_.size;
    const bool starts_next = since_start + 1 == shape_.slide;
    if (fills || starts_next) seal(state);
    if (fills) close_oldest(key, place);
    if (starts_next && state.queue.empty()) forget(key);
    return fills;
  }

  void seal(key_state& state) {
    if (state.open == no_slot) return;
    panes_.push(state.queue, std::exchange(state.open, no_slot), state.open_start);
  }

  void close_oldest(key_id key, position place) {
    key_state& state = by_key_[key];
    const pane_start start = state.queue.oldest().start;
    panes_.note_result(state.queue);
    add_result(key, place, {start.time, state.last_time});
    while (!state.queue.empty() && state.queue.oldest().start.row - start.row < shape_.slide) {
      panes_.pop(state.queue);
    }
  }

  void forget(key_id key) {
    by_key_[key].rows = 0;
    retire(key);
  }

  std::optional<timestamp> next_due() const override {
    const bool has_keys = has_listed_ ? !unfinished_.empty() : keys_.size() > 0;
    return has_keys ? std::optional(end_of_time) : std::nullopt;
  }

  /// Emits the windows that the input left unfilled.
  void close(timestamp /*now*/, std::size_t /*room*/) override {
    if (!std::exchange(has_listed_, true)) {
      unfinished_ = keys_.ids();
      changes_.before_change(unfinished_);
      keys_.sort(unfinished_);
      std::reverse(unfinished_.begin(), unfinished_.end());
    }
    const key_id key = unfinished_.back();
    seal(by_key_[key]);
    if (!by_key_[key].queue.empty()) return close_oldest(key, after_last_row);
    forget(key);
    unfinished_.pop_back();
  }

  position earliest_result(position next_row) const override {
    return std::min(next_row, after_last_row);
  }

  bool is_idle(key_id key) const override { return by_key_[key].rows == 0; }

  void save_key(key_id key, encoder& out) const override {
    const key_state& state = by_key_[key];
    out.write(state.rows);
    out.write(state.last_time);
    panes_.save(state.queue, out);
    out.write(state.open != no_slot);
    if (state.open == no_slot) return;
    out.write(state.open_start);
    states_.save(state.open, out);
  }

  void load_key(key_id key, decoder& in) override {
    key_state& state = by_key_[key];
    state.rows = in.read<std::int64_t>();
    state.last_time = in.read<timestamp>();
    state.queue = panes_.load(in);
    if (!in.read<bool>()) return;
    state.open_start = in.read<pane_start>();
    state.open = states_.load(in);
  }

  void inherit_keys(grouping_stage& previous) override {
    auto& old = static_cast<row_window_stage&>(previous);
    by_key_ = std::move(old.by_key_);
    panes_.inherit(old.panes_, by_key_, &key_state::queue);
  }

  std::size_t own_bytes() const override {
    return panes_.memory_bytes() +
           counted_bytes(keys_.size() * sizeof(key_state), by_key_.memory_bytes());
  }

  row_window shape_;
  /// How far a window's last row is from the latest start of any window.
  std::int64_t last_of_window_ = (shape_.size - 1) % shape_.slide;
  pane_queues panes_;
  large_array<key_state> by_key_;

  /// Once the input has ended: the keys that are left; the last goes out first.
  bool has_listed_ = false;
  std::vector<key_id> unfinished_;
};

}  // namespace

std::unique_ptr<stage> make_row_window_stage(const grouping& spec, row_window shape) {
  return std::make_unique<row_window_stage>(spec, shape);
}

}  // namespace cep
