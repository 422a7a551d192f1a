// The ASOF join. It keeps, for each key, only the right rows that a left row could still pick.

#include <algorithm>

#include "libcep/operators/join/join_stage.hpp"
#include "libcep/operators/key_table.hpp"

namespace cep {
namespace {

class asof_join final : public join_stage {
 public:
  asof_join(const join_spec& given, const per_side<column_ids>& ids, const stage_context& context)
      : join_stage(given, ids, context),
        rule_(std::get<latest_before>(given.timing)),
        keys_(given.inputs[right_side], given.keys[right_side]) {}

  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& out) override {
    settle();
    // The right side goes first, so that the left finds the keys that come in the same call.
    per_side<event_id> next{};
    for (const join_side side : {right_side, left_side}) {
      next[side] = admit(side, inputs[side == side_of(0) ? 0 : 1]);
    }
    per_side<std::size_t> taken{};
    for (const row_run run : runs) {
      const join_side side = side_of(run.source);
      for (std::uint32_t i = 0; i < run.count; ++i) {
        const arrival& row = arrivals_[side][taken[side]++];
        side == left_side ? match(next[side]++, row) : offer(next[side]++, row);
      }
    }
    emit_noted(out);
    store(left_side).drop_before(store(left_side).end());
    if (store(right_side).size() > 2 * held_count_ + tolerated_rows) drop_superseded();
  }

  std::size_t state_bytes() const override {
    return stored_bytes() + keys_.memory_bytes() + held_count_ * sizeof(candidate) +
           candidates_.capacity() * sizeof(std::vector<candidate>);
  }

 private:
  struct arrival {
    key_id key;
    /// The time on its own digits.
    std::int64_t moment;
  };

  struct candidate {
    event_id id;
    std::int64_t moment;
  };

  event_id admit(join_side side, const batch& rows) {
    const event_id first = append(side, rows);
    arrivals_[side].clear();
    if (rows.empty()) return first;
    const auto& key_columns = spec().keys[side];
    const auto keys =
        side == right_side ? keys_.insert(rows, key_columns) : keys_.find(rows, key_columns);
    candidates_.resize(keys_.id_limit());
    const std::int64_t* exact =
        rule_.picoseconds ? rows.column_at((*rule_.picoseconds)[side]).integers().data() : nullptr;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const row_index row = rows.rows()[i];
      const bool null_key =
          (store(side).flags(first + static_cast<event_id>(i)) & unmatchable) != 0;
      arrivals_[side].push_back({null_key ? no_key : keys[i],
                                 exact != nullptr ? exact[row] : to_nanos(rows.times()[row])});
    }
    return first;
  }

  /// A key's candidates ascend by moment. No later left row is before the current nanosecond, so of
  /// those before it only the last is needed.
  void offer(event_id id, const arrival& row) {
    if (row.key == no_key) return;
    auto& held = candidates_[row.key];
    held_count_ -= held.size();
    const event_store& events = store(right_side);
    while (held.size() > 1 && events.time(held[1].id) < events.time(id)) held.erase(held.begin());
    const auto place = std::partition_point(
        held.begin(), held.end(), [&](const candidate& each) { return each.moment < row.moment; });
    if (place != held.end() && place->moment == row.moment) {
      place->id = id;
    } else {
      held.insert(place, {id, row.moment});
    }
    held_count_ += held.size();
  }

  void match(event_id id, const arrival& row) {
    const position place{store(left_side).time(id), store(left_side).tie(id)};
    if (row.key != no_key) {
      const auto& held = candidates_[row.key];
      const auto latest = std::find_if(held.rbegin(), held.rend(), [&](const candidate& each) {
        return rule_.strict ? each.moment < row.moment : each.moment <= row.moment;
      });
      if (latest != held.rend()) note_pair(place, id, latest->id);
    }
    if (spec().kind == join_kind::left) note_alone(place, left_side, id);
  }

  /// Stores the candidates again, behind the rest, which can then be dropped from the front.
  void drop_superseded() {
    event_store& events = store(right_side);
    const batch kept = events.fetch(held(right_side));
    events.drop_before(events.end());
    for (auto& each : candidates_) each.clear();
    held_count_ = 0;
    readmit(right_side, kept);
  }

  std::vector<event_id> held(join_side side) const override {
    std::vector<event_id> ids;
    if (side == left_side) return ids;
    for (const auto& of_key : candidates_) {
      for (const candidate& each : of_key) ids.push_back(each.id);
    }
    std::sort(ids.begin(), ids.end(), is_older);
    return ids;
  }

  event_id readmit(join_side side, const batch& rows) override {
    const event_id first = admit(side, rows);
    event_id id = first;
    for (const arrival& row : arrivals_[side]) offer(id++, row);
    return first;
  }

  latest_before rule_;
  key_table keys_;
  std::vector<std::vector<candidate>> candidates_;
  std::size_t held_count_ = 0;
  per_side<buffer<arrival>> arrivals_;
};

}  // namespace

std::unique_ptr<stage> make_asof_join(const join_spec& spec, const per_side<column_ids>& ids,
                                      const stage_context& context) {
  return std::make_unique<asof_join>(spec, ids, context);
}

}  // namespace cep
