// The join over a time interval, and the look-up in a table, of any kind and by either index. Each
// row in turn expires what has become too old, probes the other side's index, and waits in its own
// side's store.

#include <algorithm>

#include "libcep/operators/join/column_index.hpp"
#include "libcep/operators/join/combined_index.hpp"
#include "libcep/operators/join/join_stage.hpp"
#include "libcep/operators/join/waiting_side.hpp"

namespace cep {
namespace {

template <class Index>
class interval_join final : public join_stage {
 public:
  interval_join(const join_spec& given, const per_side<column_ids>& ids,
                const stage_context& context)
      : join_stage(given, ids, context),
        index_(spec(), stores()),
        one_pair_decides_(!shows_right_side(given.kind) && !given.condition) {
    for (const join_side side : both_sides) {
      sides_[side].rule = waiting_rule_of(given, side);
      sides_[side].pads = keeps_unmatched(given.kind, side);
    }
  }

  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& out) override {
    settle();
    for (std::size_t input = 0; input < inputs.size(); ++input)
      admit(side_of(input), inputs[input], index_);
    runs_.assign(runs.begin(), runs.end());
    next_run_ = 0;
    resume(out);
  }

  void on_time(position frontier, emitter& out) override {
    settle();
    time_ = frontier.time;
    resume(out);
  }

  void on_end(timestamp /*last*/, emitter& out) override { on_time({end_of_time}, out); }

  pending_work pending() const override {
    return cut_short_ ? pending_work::ready : pending_work::none;
  }

  void resume(emitter& out) override {
    budget_ = out.budget();
    cut_short_ = !take_arrivals() || !expire_before(time_);
    emit_noted(out);
    for (const join_side side : both_sides) {
      side_state& own = sides_[side];
      if (!own.pads) pass_expired(side, time_);
      own.drop_expired(side, index_, store(side));
    }
  }

  std::size_t state_bytes() const override { return stored_bytes() + index_.memory_bytes(); }

 private:
  /// The index has only rows that have arrived.
  struct side_state : waiting_side {
    bool pads = false;
    /// That of the oldest row, or end_of_time if none waits or the side does not pad.
    timestamp next_deadline = end_of_time;
  };

  /// This and expire_before answer false if they stopped at the budget.
  bool take_arrivals() {
    for (row_run& run : std::span(runs_).subspan(next_run_)) {
      if (!(side_of(run.source) == left_side ? take<left_side>(run) : take<right_side>(run))) {
        next_run_ = static_cast<std::size_t>(&run - runs_.data());
        return false;
      }
    }
    next_run_ = runs_.size();
    return true;
  }

  /// What is done for each row is compiled for each side, so that it does not branch on that.
  template <join_side Side>
  bool take(row_run& run) {
    for (; run.count > 0; --run.count) {
      const timestamp now = store(Side).time(sides_[Side].arrived_end);
      if (noted() >= budget_ || !expire_before(now)) return false;
      arrive<Side>(now);
    }
    return true;
  }

  /// A row of a side that does not pad leaves no trace, so it may expire at any time before the
  /// next probe.
  [[gnu::always_inline]] void pass_expired(join_side side, timestamp now) {
    side_state& own = sides_[side];
    const timestamp earliest = own.rule.earliest_alive(now);
    event_id id = own.oldest;
    while (id != own.arrived_end && store(side).time(id) < earliest) ++id;
    own.oldest = id;
  }

  /// Those of the sides that pad expire in turn with the arrivals.
  [[gnu::always_inline]] bool expire_before(timestamp now) {
    while (std::min(sides_[0].next_deadline, sides_[1].next_deadline) < now) {
      if (noted() >= budget_) return false;
      next_to_expire() == left_side ? expire_oldest<left_side>() : expire_oldest<right_side>();
    }
    return true;
  }

  template <join_side Side>
  void expire_oldest() {
    side_state& own = sides_[Side];
    note_alone({own.next_deadline, after_arrivals | store(Side).tie(own.oldest)}, Side, own.oldest);
    ++own.oldest;
    find_next_deadline(Side);
  }

  /// At equal deadlines, the first input's rows have the lower ties.
  join_side next_to_expire() const {
    const join_side first = side_of(0);
    return sides_[first].next_deadline <= sides_[opposite(first)].next_deadline ? first
                                                                                : opposite(first);
  }

  void find_next_deadline(join_side side) {
    side_state& own = sides_[side];
    own.next_deadline = own.oldest == own.arrived_end || !own.pads
                            ? end_of_time
                            : own.rule.deadline(store(side).time(own.oldest));
  }

  template <join_side Side>
  void arrive(timestamp now) {
    side_state& own = sides_[Side];
    const event_id id = own.arrived_end++;
    const side_state& other = sides_[opposite(Side)];
    time_ = now;
    if (!other.pads) pass_expired(opposite(Side), now);
    if (other.oldest != other.arrived_end && (store(Side).flags(id) & unmatchable) == 0) {
      insert_eligible<opposite(Side)>(now);
      probe<Side>(id, {now, store(Side).tie(id)});
    }
    if (!own.rule.waits) {
      if (own.pads) note_alone({now, store(Side).tie(id)}, Side, id);
      own.oldest = own.arrived_end;
    } else if (own.pads && own.oldest == id) {
      own.next_deadline = own.rule.deadline(now);
    }
  }

  /// A row enters the index only when a row that it could match arrives, so every row that a probe
  /// finds is within the interval.
  template <join_side Side>
  void insert_eligible(timestamp now) {
    side_state& own = sides_[Side];
    const event_store& events = store(Side);
    event_id id = is_older(own.inserted_end, own.oldest) ? own.oldest : own.inserted_end;
    for (; id != own.arrived_end && saturating_add(events.time(id), own.rule.from) <= now; ++id) {
      if ((events.flags(id) & unmatchable) == 0) index_.insert(Side, id, own.oldest);
    }
    own.inserted_end = id;
  }

  template <join_side Side>
  void probe(event_id id, position place) {
    const side_state& other = sides_[opposite(Side)];
    const std::size_t first = noted();
    index_.probe(Side, id, other.oldest, other.inserted_end, [&](event_id match) {
      if (one_pair_decides_) {
        // The left rows of this key that are older than a paired one were paired along with it.
        std::uint8_t& flags = store(left_side).flags(Side == left_side ? id : match);
        if ((flags & paired) != 0 && (Side == left_side || spec().alternatives.empty()))
          return false;
        flags |= paired;
      }
      Side == left_side ? note_pair(place, id, match) : note_pair(place, match, id);
      return true;
    });
    if (noted() > first + 1) reverse_noted_from(first);
  }

  std::vector<event_id> held(join_side side) const override { return sides_[side].waiting_ids(); }

  event_id readmit(join_side side, const batch& rows) override {
    const event_id first = admit(side, rows, index_);
    sides_[side].arrived_end = store(side).end();
    find_next_deadline(side);
    return first;
  }

  Index index_;
  /// SEMI and ANTI with no further condition need not find a row's other matches.
  bool one_pair_decides_;
  per_side<side_state> sides_;
  std::vector<row_run> runs_;
  std::size_t next_run_ = 0;
  /// No row that is still to arrive is earlier.
  timestamp time_ = start_of_time;
  std::size_t budget_ = 0;
  bool cut_short_ = false;
};

}  // namespace

std::unique_ptr<stage> make_interval_join(const join_spec& spec, const per_side<column_ids>& ids,
                                          const stage_context& context) {
  if (spec.index == join_index::per_column) {
    return std::make_unique<interval_join<column_index>>(spec, ids, context);
  }
  if (spec.kind == join_kind::inner) return make_inner_join(spec, ids, context);
  return std::make_unique<interval_join<combined_index>>(spec, ids, context);
}

}  // namespace cep
