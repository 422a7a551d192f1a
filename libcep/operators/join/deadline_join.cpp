// The join in which a column says how long a row waits, such as an auction's end. Rows therefore
// leave in another order than they came, and those that are left are stored again now and then.

#include <algorithm>
#include <functional>
#include <tuple>

#include "libcep/operators/closing_key.hpp"
#include "libcep/operators/join/join_stage.hpp"
#include "libcep/operators/key_table.hpp"

namespace cep {
namespace {

class deadline_join final : public join_stage {
 public:
  deadline_join(const join_spec& given, const per_side<column_ids>& ids,
                const stage_context& context)
      : join_stage(given, ids, context),
        interval_(std::get<time_interval>(given.timing)),
        keys_(given.inputs[left_side], given.keys[left_side]) {}

  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& out) override {
    settle();
    per_side<std::vector<waiting_row>> arrived{admit(left_side, inputs[left_side]),
                                               admit(right_side, inputs[right_side])};
    per_side<std::size_t> taken{};
    for (const row_run run : runs) {
      for (std::uint32_t i = 0; i < run.count; ++i) {
        arrive(arrived[run.source][taken[run.source]++]);
        if (noted() >= out.budget()) emit_noted(out);
      }
    }
    finish(out);
  }

  void on_time(position frontier, emitter& out) override {
    settle();
    expire_before(std::min(frontier.time, end_of_input));
    finish(out);
  }

  void on_end(timestamp /*last*/, emitter& out) override {
    settle();
    expire_before(end_of_time);
    finish(out);
  }

  position frontier(std::size_t /*output*/, position input) const override {
    return std::min(input, {end_of_input});
  }

  std::size_t state_bytes() const override {
    return stored_bytes() + keys_.memory_bytes() + 2 * waiting_.size() * sizeof(waiting_row) +
           keys_.size() * sizeof(per_side<std::vector<waiting_row>>);
  }

 private:
  struct waiting_row {
    timestamp deadline;
    std::uint64_t tie;
    event_id id;
    /// no_key if it can match nothing.
    key_id key;
    join_side side;

    friend bool operator>(const waiting_row& one, const waiting_row& other) {
      return std::tie(one.deadline, one.tie) > std::tie(other.deadline, other.tie);
    }
  };

  std::vector<waiting_row> admit(join_side side, const batch& rows) {
    event_id id = append(side, rows);
    if (rows.empty()) return {};
    const std::span<const key_id> keys = keys_.insert(rows, spec().keys[side]);
    by_key_.resize(keys_.id_limit());
    const buffer<timestamp> deadlines = join_deadlines(spec(), side, rows);
    std::vector<waiting_row> admitted;
    admitted.reserve(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i, ++id) {
      const bool has_null_key = (store(side).flags(id) & unmatchable) != 0;
      admitted.push_back(
          {deadlines[i], store(side).tie(id), id, has_null_key ? no_key : keys[i], side});
    }
    return admitted;
  }

  void arrive(const waiting_row& row) {
    const position place{store(row.side).time(row.id), row.tie};
    expire_before(place.time);
    if (row.key != no_key) probe(row, place);
    // Of equal times the left rows come first, so no later one can match such a row.
    if (row.side == left_side || row.deadline > place.time) return wait(row);
    if (keeps_unmatched(spec().kind, right_side)) note_alone(place, right_side, row.id);
  }

  void probe(const waiting_row& row, position place) {
    std::vector<waiting_row>& others = by_key_[row.key][opposite(row.side)];
    std::erase_if(others, [&](const waiting_row& other) { return other.deadline < place.time; });
    for (const waiting_row& other : others) {
      const event_id left = row.side == left_side ? row.id : other.id;
      const event_id right = row.side == left_side ? other.id : row.id;
      if (interval_.admits(store(left_side).time(left), store(right_side).time(right)))
        note_pair(place, left, right);
    }
  }

  void wait(const waiting_row& row) {
    if (row.key != no_key) by_key_[row.key][row.side].push_back(row);
    waiting_.push_back(row);
    std::ranges::push_heap(waiting_, std::greater<>());
    ++waiting_counts_[row.side];
  }

  void expire_before(timestamp now) {
    for (; !waiting_.empty() && waiting_.front().deadline < now; waiting_.pop_back()) {
      std::ranges::pop_heap(waiting_, std::greater<>());
      const waiting_row& row = waiting_.back();
      --waiting_counts_[row.side];
      if (keeps_unmatched(spec().kind, row.side))
        note_alone({row.deadline, after_arrivals | row.tie}, row.side, row.id);
    }
  }

  void finish(emitter& out) {
    emit_noted(out);
    for (const join_side side : both_sides) {
      if (waiting_counts_[side] == 0) store(side).drop_before(store(side).end());
    }
    const std::size_t held = store(left_side).size() + store(right_side).size();
    if (std::max(held, keys_.size()) > 2 * waiting_.size() + tolerated_rows) store_again();
  }

  /// Stores the rows that wait behind the others, which can then be dropped from the front.
  void store_again() {
    const per_side<std::vector<event_id>> kept{held(left_side), held(right_side)};
    keys_.clear();
    by_key_.clear();
    waiting_.clear();
    waiting_counts_ = {};
    for (const join_side side : both_sides) {
      event_store& events = store(side);
      const event_id old_end = events.end();
      event_id id = readmit(side, events.fetch(kept[side]));
      for (const event_id old : kept[side]) events.flags(id++) = events.flags(old);
      events.drop_before(old_end);
    }
  }

  std::vector<event_id> held(join_side side) const override {
    std::vector<event_id> ids;
    for (const waiting_row& row : waiting_) {
      if (row.side == side) ids.push_back(row.id);
    }
    std::sort(ids.begin(), ids.end(), is_older);
    return ids;
  }

  event_id readmit(join_side side, const batch& rows) override {
    const event_id first = store(side).end();
    for (const waiting_row& row : admit(side, rows)) wait(row);
    return first;
  }

  time_interval interval_;
  key_table keys_;
  /// In order of arrival. Rows whose deadline has passed go when their key is next probed.
  std::vector<per_side<std::vector<waiting_row>>> by_key_;
  /// A heap, with the earliest deadline first.
  std::vector<waiting_row> waiting_;
  per_side<std::size_t> waiting_counts_{};
};

}  // namespace

std::unique_ptr<stage> make_deadline_join(const join_spec& spec, const per_side<column_ids>& ids,
                                          const stage_context& context) {
  return std::make_unique<deadline_join>(spec, ids, context);
}

}  // namespace cep
