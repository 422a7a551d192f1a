// GROUP BY over a window_grid. A row is added once, to its key's open pane. If windows overlap,
// full panes then pass through the key's queue; otherwise the open pane is the window.
#include <algorithm>

#include "libcep/operators/aggregate/pane_queues.hpp"
#include "libcep/operators/held_rows.hpp"
#include "libcep/operators/window/grouping_stage.hpp"

namespace cep {
namespace {

/// With many keys, their order is random in memory.
constexpr std::size_t keys_fetched_ahead = 16;

class grid_stage final : public grouping_stage {
 public:
  grid_stage(const grouping& spec, window_grid grid)
      : grouping_stage(spec), grid_(std::move(grid)), panes_(states_) {}

 private:
  void grow(std::size_t id_limit) override {
    open_.resize(id_limit, no_slot);
    is_active_.resize(id_limit);
    if (grid_.slides()) queues_.resize(id_limit);
  }

  std::size_t take(const batch& rows, std::span<const key_id> ids, std::size_t /*room*/) override {
    const timestamp first = rows.times()[rows.rows().front()];
    if (first >= pane_end_) {
      check_window_range(first, grid_.longest());
      window_ = grid_.first_ending_after(first);
      begin_pane(first);
    }
    const std::size_t count = count_before(rows, pane_end_);
    if (first < window_.start) return count;
    slots_.resize(count);
    slot_id* const slots = slots_.data();
    const slot_id* const open = open_.data();
    for (std::size_t i = 0; i < count; ++i) {
      if (open[ids[i]] == no_slot) [[unlikely]] {
        open_pane(ids[i], states_.allocate());
      }
      slots[i] = open[ids[i]];
    }
    states_.add(rows.slice(0, count), slots_);
    return count;
  }

  void begin_pane(timestamp time) {
    pane_time_ = time;
    pane_end_ = grid_.pane_end(time);
  }

  void open_pane(key_id key, slot_id slot) {
    open_[key] = slot;
    if (grid_.slides()) opened_.push_back(key);
    activate(key);
  }

  void activate(key_id key) {
    if (is_active_[key]) return;
    is_active_[key] = true;
    active_.push_back(key);
    is_sorted_ = false;
  }

  std::optional<timestamp> next_due() const override {
    if (active_.empty()) return std::nullopt;
    return opened_.empty() ? window_.end : pane_end_;
  }

  void close(timestamp /*now*/, std::size_t room) override {
    if (!opened_.empty()) return seal_panes();
    if (emitted_ == 0) list_keys_of_window();
    const bool keeps_rows = grid_.continues(window_);
    // Every key is saved with window_, so even one that keeps its rows changes.
    changes_.before_change(
        std::span(active_).subspan(emitted_, std::min(room, active_.size() - emitted_)));
    for (; emitted_ < active_.size() && room > 0; ++emitted_, --room) {
      if (emitted_ + keys_fetched_ahead < active_.size())
        __builtin_prefetch(&open_[active_[emitted_ + keys_fetched_ahead]]);
      const key_id key = active_[emitted_];
      add_result(key, {window_.end}, window_);
      if (grid_.slides()) {
        panes_.note_result(queues_[key]);
      } else {
        states_.note(aggregate_op::result, open_[key]);
        if (!keeps_rows) states_.release(std::exchange(open_[key], no_slot));
      }
    }
    if (emitted_ < active_.size()) return;
    emitted_ = 0;
    window_ = grid_.first_ending_after(window_.end);
  }

  void seal_panes() {
    changes_.before_change(opened_);
    for (const key_id key : opened_) {
      panes_.push(queues_[key], std::exchange(open_[key], no_slot), {pane_time_});
    }
    opened_.clear();
  }

  void list_keys_of_window() {
    if (grid_.slides()) changes_.before_change(active_);
    std::vector<key_id> gone;
    std::erase_if(active_, [&](key_id key) {
      if (has_rows_in_window(key)) return false;
      gone.push_back(key);
      return true;
    });
    changes_.before_change(gone);
    for (const key_id key : gone) {
      is_active_[key] = false;
      retire(key);
    }
    if (!std::exchange(is_sorted_, true)) keys_.sort(active_);
  }

  bool has_rows_in_window(key_id key) {
    if (!grid_.slides()) return open_[key] != no_slot;
    pane_queue& queue = queues_[key];
    while (!queue.empty() && queue.oldest().start.time < window_.start) panes_.pop(queue);
    return !queue.empty();
  }

  position earliest_result(position next_row) const override {
    if (!active_.empty()) return {window_.end};
    return {std::max(next_row.time, grid_.first_ending_after(next_row.time).end)};
  }

  bool is_idle(key_id key) const override { return !is_active_[key]; }

  void save_key(key_id key, encoder& out) const override {
    out.write(window_);
    if (grid_.slides()) panes_.save(queues_[key], out);
    out.write(open_[key] != no_slot);
    if (open_[key] == no_slot) return;
    out.write(grid_.slides() ? pane_time_ : window_.start);
    states_.save(open_[key], out);
  }

  void load_key(key_id key, decoder& in) override {
    const auto window = in.read<time_window>();
    decoder::expect(active_.empty() || window.end == window_.end);
    window_ = window;
    activate(key);
    if (grid_.slides()) queues_[key] = panes_.load(in);
    if (!in.read<bool>()) return;
    const auto pane_time = in.read<timestamp>();
    if (grid_.slides()) begin_pane(pane_time);
    open_pane(key, states_.load(in));
  }

  void inherit_keys(grouping_stage& previous) override {
    auto& old = static_cast<grid_stage&>(previous);
    window_ = old.window_;
    if (!old.opened_.empty()) begin_pane(old.pane_time_);
    open_ = std::move(old.open_);
    queues_ = std::move(old.queues_);
    is_active_ = std::move(old.is_active_);
    active_ = std::move(old.active_);
    is_sorted_ = old.is_sorted_;
    opened_ = std::move(old.opened_);
    panes_.inherit(old.panes_, queues_);
  }

  std::size_t own_bytes() const override {
    const std::size_t each = 2 * sizeof(key_id) + (grid_.slides() ? sizeof(pane_queue) : 0);
    return panes_.memory_bytes() + counted_bytes(active_.size() * each, open_.size() * each);
  }

  window_grid grid_;
  pane_queues panes_;
  /// The next window to close.
  time_window window_;
  /// The open pane: any time in it, and its end.
  timestamp pane_time_ = start_of_time;
  timestamp pane_end_ = start_of_time;

  /// By key.
  large_array<slot_id> open_;
  large_array<pane_queue> queues_;
  std::vector<bool> is_active_;

  /// A key stays until a window has none of its rows, so steady keys are sorted only once.
  std::vector<key_id> active_;
  bool is_sorted_ = true;
  /// How many of the active keys' results have been given for window_.
  std::size_t emitted_ = 0;
  /// The keys whose open pane is yet to join their queue.
  std::vector<key_id> opened_;
  buffer<slot_id> slots_;
};

}  // namespace

std::unique_ptr<stage> make_grid_stage(const grouping& spec, const window_grid& grid) {
  return std::make_unique<grid_stage>(spec, grid);
}

}  // namespace cep
