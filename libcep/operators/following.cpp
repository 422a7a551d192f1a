#include "libcep/operators/following.hpp"

#include <functional>
#include <queue>
#include <utility>

#include "libcep/operators/aggregate/pane_queues.hpp"
#include "libcep/operators/look_ahead.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// Rows enter and leave a key's frame only as its first held row goes, so the order in which
/// doubles are added does not depend on batches.
class following_stage final : public look_ahead_stage {
 public:
  following_stage(const schema& input, following_spec spec, column_ids ids, column_mask needed,
                  const stage_context& context)
      : look_ahead_stage(input, spec.partition, std::move(ids), std::move(needed), context),
        spec_(std::move(spec)),
        states_({spec_.call}),
        panes_(states_),
        no_rows_(states_.allocate()) {}

  // After the ids, an entry is a key's frame, or else some held rows.
  void save(state_writer& out) const override {
    loader_.save_ids(out.shared());
    const std::vector<key_id> ids = keys_.ids();
    const buffer<partition_key> digests = keys_.partitions(ids);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      encoder& entry = spec_.partition.empty() ? out.shared() : out.keyed(digests[i]);
      const frame& own = frames_[ids[i]];
      entry.write(true);
      keys_.save(ids[i], entry);
      entry.write<frame_progress>(own);
      panes_.save(own.queue, entry);
      entry.write(own.total != no_slot);
      if (own.total != no_slot) states_.save(own.total, entry);
    }
    save_rows(out, [](encoder& entry) { entry.write(false); });
  }

  void load(decoder& entry) override {
    if (loader_.load_ids(entry)) return;
    if (!entry.read<bool>()) return load_rows(entry);
    const key_id key = keys_.load(entry);
    grow(keys_.id_limit());
    frame& own = frames_[key];
    static_cast<frame_progress&>(own) = entry.read<frame_progress>();
    own.queue = panes_.load(entry);
    if (entry.read<bool>()) own.total = states_.load(entry);
    if (own.needed_until != end_of_time) idle_.emplace(own.needed_until, key);
  }

  std::size_t state_bytes() const override {
    return look_ahead_stage::state_bytes() + states_.memory_bytes() + panes_.memory_bytes() +
           frames_.capacity() * sizeof(frame) + idle_.size() * sizeof(timer);
  }

 private:
  /// It is saved as it is.
  struct frame_progress {
    /// How many of the key's rows have gone on, and how many have entered the frame.
    std::int64_t released = 0;
    std::int64_t entered = 0;
    /// No row after this time needs those that have gone on.
    timestamp needed_until = end_of_time;
  };

  struct frame : frame_progress {
    pane_queue queue;
    /// In place of the queue, if no row ever leaves.
    slot_id total = no_slot;
    row_number last_entered = 0;
  };

  using timer = std::pair<timestamp, key_id>;

  void grow(std::size_t id_limit) override { frames_.resize(id_limit); }

  /// After a load, some held rows are in the frame already.
  void on_held(key_id key, row_number row) override {
    frame& own = frames_[key];
    if (own.released + held_of(key) < own.entered) own.last_entered = row;
  }

  bool is_known(key_id key, place first, timestamp now) const override {
    if (!spec_.counts_rows) return now > saturating_add(first.time(), duration(spec_.end));
    return held_of(key) > spec_.end || (spec_.has_whole_partitions && now > first.time());
  }

  /// Whether a row lies less than `distance` after the current one.
  bool is_before(pane_start row, pane_start current, std::int64_t distance) const {
    return spec_.counts_rows ? row.row - current.row < distance
                             : row.time < saturating_add(current.time, duration(distance));
  }

  void add_value(key_id key, row_number first, place at) override {
    frame& own = frames_[key];
    const pane_start current{at.time(), own.released};
    while (spec_.start && !own.queue.empty() &&
           is_before(own.queue.oldest().start, current, *spec_.start))
      panes_.pop(own.queue);
    for (; own.entered < own.released + held_of(key); ++own.entered) {
      const row_number number = own.entered == own.released ? first : next_of_key(own.last_entered);
      const place next = place_of(number);
      const pane_start row{next.time(), own.entered};
      if (is_before(current, row, -spec_.end)) break;
      if (!spec_.start || !is_before(row, current, *spec_.start)) enter(own, next, row);
      own.last_entered = number;
    }
    if (own.queue.empty()) {
      states_.note(aggregate_op::result, own.total != no_slot ? own.total : no_rows_);
    } else {
      panes_.note_result(own.queue);
    }
    ++own.released;
    own.needed_until = needed_until(at.time());
    if (held_of(key) == 1 && own.needed_until != end_of_time) idle_.emplace(own.needed_until, key);
  }

  void enter(frame& own, place at, pane_start start) {
    if (at.rows != adding_from_) run_steps();
    adding_from_ = at.rows;
    const slot_id slot = own.total != no_slot ? own.total : states_.allocate();
    states_.note(aggregate_op::add, slot, at.row);
    if (spec_.start) {
      panes_.push(own.queue, slot, start);
    } else {
      own.total = slot;
    }
  }

  timestamp needed_until(timestamp time) const {
    if (spec_.has_whole_partitions || spec_.start >= 0) return time;
    if (spec_.counts_rows || !spec_.start) return end_of_time;
    return saturating_add(time, duration(-*spec_.start));
  }

  void run_steps() {
    adding_from_ != nullptr ? states_.run(*std::exchange(adding_from_, nullptr)) : states_.run();
  }

  column take_values() override {
    run_steps();
    return states_.take_results().front();
  }

  void forget_keys(timestamp now) override {
    for (; !idle_.empty() && idle_.top().first < now; idle_.pop()) {
      const key_id key = idle_.top().second;
      frame& own = frames_[key];
      if (!keys_.contains(key) || held_of(key) > 0 || own.needed_until >= now) continue;
      while (!own.queue.empty()) panes_.pop(own.queue);
      if (own.total != no_slot) states_.release(own.total);
      own = {};
      keys_.erase(key);
    }
    run_steps();
  }

  following_spec spec_;
  aggregate_set states_;
  pane_queues panes_;
  slot_id no_rows_;
  /// By key.
  std::vector<frame> frames_;
  std::priority_queue<timer, std::vector<timer>, std::greater<>> idle_;
  /// The batch that the steps noted so far add rows of.
  const batch* adding_from_ = nullptr;
};

}  // namespace

std::uint64_t following_id(const following_spec& spec, const column_ids& input) {
  return stable_hash("following", pick_ids(input, spec.partition), aggregate_id(spec.call, input),
                     spec.counts_rows, spec.start, spec.end);
}

stage_plan plan_following(const schema& input, following_spec spec, column_ids ids) {
  ids = or_source_ids(std::move(ids), input);
  schema output = input;
  output.push_back({spec.call.name, spec.call.function.result});
  column_mask needed = mask_of(input, spec.partition);
  mark_read(spec.call, needed);
  stage_plan plan = keyed_plan(std::move(output), tie_source::inherited, spec.partition);
  pass_columns_on(plan, needed);
  const auto shown = [&](std::int64_t distance) {
    return spec.counts_rows ? std::to_string(distance) : to_string(duration(distance));
  };
  plan.description = "over" + describe_keys(input, spec.partition) + ": " +
                     describe(spec.call, input) + (spec.counts_rows ? " rows " : " range ") +
                     (spec.start ? shown(*spec.start) : "unbounded") + " to " + shown(spec.end);
  plan.cost = 40;
  plan.identity = {.role = stage_role::stateful, .state = following_id(spec, ids)};
  add_held_columns(input, ids, column_mask(ids.size(), true), plan.identity);
  plan.make = [input, spec = std::move(spec), ids, needed](const stage_context& context) {
    return std::make_unique<following_stage>(input, spec, ids, needed, context);
  };
  return plan;
}

}  // namespace cep
