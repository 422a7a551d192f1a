// The inner join over a time interval or with a table, by the combined index. No row's results
// depend on those of another, so it takes its arrivals in blocks: it indexes all that a block can
// match, probes for all of the block's rows together, and then puts the pairs in order.

#include <algorithm>
#include <limits>
#include <numeric>

#include "libcep/flow/self_ordering_stage.hpp"
#include "libcep/operators/join/combined_index.hpp"
#include "libcep/operators/join/join_stage.hpp"
#include "libcep/operators/join/waiting_side.hpp"

namespace cep {
namespace {

/// Of each side. The records that so many probes find stay in the cache until they are compared.
constexpr std::size_t most_block_rows = 512;

/// The first id in [begin, end) that fails the test, which all those before it pass.
template <class Test>
event_id first_failing(event_id begin, event_id end, Test passes) {
  for (event_id count = end - begin; count > 0;) {
    const event_id half = count / 2;
    const bool is_beyond = passes(begin + half);
    begin += is_beyond ? half + 1 : 0;
    count = is_beyond ? count - half - 1 : half;
  }
  return begin;
}

/// The same where it is expected near the beginning, and the rows far from there are not cached.
template <class Test>
event_id first_failing_soon(event_id begin, event_id end, Test passes) {
  event_id step = 64;
  for (; step < end - begin && passes(begin + step); step *= 2) begin += step;
  return first_failing(begin, begin + std::min<event_id>(step, end - begin), passes);
}

/// And near the end.
template <class Test>
event_id first_failing_late(event_id begin, event_id end, Test passes) {
  event_id step = 64;
  for (; step < end - begin && !passes(end - step); step *= 2) end -= step;
  return first_failing(end - std::min<event_id>(step, end - begin), end, passes);
}

class inner_join final : public join_stage, public self_ordering_stage {
 public:
  inner_join(const join_spec& given, const per_side<column_ids>& ids, const stage_context& context)
      : join_stage(given, ids, context), index_(spec(), stores()) {
    for (const join_side side : both_sides) sides_[side].rule = waiting_rule_of(given, side);
  }

  void on_batches(std::span<const batch> inputs, std::span<const row_run> /*runs*/,
                  emitter& out) override {
    settle();
    for (std::size_t input = 0; input < inputs.size(); ++input)
      sides_[side_of(input)].admitted_from = admit(side_of(input), inputs[input], index_);
    resume(out);
  }

  void on_time(position frontier, emitter& out) override {
    settle();
    expire_before(frontier.time);
    resume(out);
  }

  void on_end(timestamp /*last*/, emitter& out) override { on_time({end_of_time}, out); }

  pending_work pending() const override {
    return rows_to_come(left_side) + rows_to_come(right_side) > 0 ? pending_work::ready
                                                                  : pending_work::none;
  }

  void resume(emitter& out) override {
    while (pending() == pending_work::ready && noted() < out.budget()) take_block(out.budget());
    emit_noted(out);
    for (const join_side side : both_sides) sides_[side].drop_expired(side, index_, store(side));
  }

  std::size_t state_bytes() const override { return stored_bytes() + index_.memory_bytes(); }

 private:
  /// The index may have rows that have not arrived yet.
  struct side_state : waiting_side {
    /// The rows before this one came in earlier batches.
    event_id admitted_from = first_event_id;
    /// Those that the block's rows of this side make, in the order of the results.
    buffer<found_pair> pairs;
  };

  std::size_t rows_to_come(join_side side) const {
    return static_cast<event_id>(store(side).end() - sides_[side].arrived_end);
  }

  /// Where each side's part of the next block ends. At equal times, the first input comes first.
  per_side<event_id> block_ends() const {
    per_side<event_id> ends{};
    per_side<timestamp> limits{};
    for (const join_side side : both_sides) {
      const std::size_t count = std::min(block_rows_, rows_to_come(side));
      ends[side] = sides_[side].arrived_end + static_cast<event_id>(count);
      limits[side] = count < rows_to_come(side) ? store(side).time(ends[side] - 1) : end_of_time;
    }
    const join_side first = side_of(0);
    const join_side cut = limits[first] <= limits[opposite(first)] ? opposite(first) : first;
    const timestamp limit = limits[opposite(cut)];
    if (limit == end_of_time) return ends;
    ends[cut] = first_failing(sides_[cut].arrived_end, ends[cut], [&](event_id id) {
      return cut == first ? store(cut).time(id) <= limit : store(cut).time(id) < limit;
    });
    return ends;
  }

  /// A block is made smaller if its rows have too many matches for one call.
  void take_block(std::size_t budget) {
    const per_side<event_id> ends = block_ends();
    const std::size_t allowance = budget + 4 * block_rows_;
    const std::size_t most_steps =
        block_rows_ > 1 ? 2 * allowance : std::numeric_limits<std::size_t>::max();
    std::size_t steps = 0;
    for (const join_side side : both_sides) steps += find_pairs(side, ends, most_steps);
    if (steps > most_steps) {
      block_rows_ = (block_rows_ + 3) / 4;
      return;
    }
    if (steps < allowance / 2) block_rows_ = std::min(2 * block_rows_, most_block_rows);
    note_pairs();
    timestamp now = start_of_time;
    for (const join_side side : both_sides) {
      if (std::exchange(sides_[side].arrived_end, ends[side]) != ends[side])
        now = std::max(now, store(side).time(ends[side] - 1));
    }
    expire_before(now);
  }

  bool has_expired(join_side side, event_id id, timestamp now) const {
    return store(side).time(id) < sides_[side].rule.earliest_alive(now);
  }

  /// Whether the row has arrived, and has waited long enough, for one of the other side at `now`.
  bool is_due(join_side side, event_id id, timestamp now) const {
    const side_state& own = sides_[side];
    const timestamp time = store(side).time(id);
    return saturating_add(time, own.rule.from) <= now &&
           (time < now || side == side_of(0) || is_older(id, own.admitted_from));
  }

  void expire_before(timestamp now) {
    for (const join_side side : both_sides) {
      side_state& own = sides_[side];
      own.oldest = first_failing_soon(own.oldest, own.arrived_end, [&](event_id id) {
        return !own.rule.waits || has_expired(side, id, now);
      });
      if (is_older(own.inserted_end, own.oldest)) own.inserted_end = own.oldest;
    }
  }

  /// Gives the steps that it took in the index. If they are over `most_steps`, it has given up.
  std::size_t find_pairs(join_side side, const per_side<event_id>& ends, std::size_t most_steps) {
    side_state& own = sides_[side];
    const join_side held = opposite(side);
    side_state& other = sides_[held];
    own.pairs.clear();
    if (own.arrived_end == ends[side] || !other.rule.waits) return 0;
    // A row that waits for no time, and comes last among those of its time, misses its own batch.
    const bool misses_batch =
        held != side_of(0) && !other.rule.for_ever && other.rule.until == duration::zero();
    const event_id end = misses_batch ? other.admitted_from : ends[held];
    if (!is_older(other.oldest, end)) return 0;
    const auto matchable_at = [&](event_id probe) {
      const timestamp now = store(side).time(probe);
      return id_range{first_failing_soon(other.oldest, end,
                                         [&](event_id id) { return has_expired(held, id, now); }),
                      first_failing_late(other.oldest, end,
                                         [&](event_id id) { return is_due(held, id, now); })};
    };
    const id_range for_first = matchable_at(own.arrived_end);
    const id_range for_last = matchable_at(ends[side] - 1);
    if (!is_older(for_first.begin, for_last.end)) return 0;
    const id_range probes{own.arrived_end, ends[side]};
    const id_range for_any{for_first.begin, for_last.end};
    const id_range for_all{for_last.begin, for_first.end};
    // Where the interval is short beside the block, most of what the probes found would be
    // untimely.
    if (!is_older(for_all.begin, for_all.end) || 2 * for_all.size() < for_any.size())
      return probe_in_turn(side, probes, for_first, for_any.end, most_steps);
    return probe_together(side, probes, for_any, for_all, most_steps);
  }

  std::size_t probe_together(join_side side, id_range probes, id_range for_any, id_range for_all,
                             std::size_t most_steps) {
    const join_side held = opposite(side);
    side_state& other = sides_[held];
    if (is_older(other.inserted_end, for_any.end)) {
      index_.insert_all(held, {other.inserted_end, for_any.end}, other.oldest);
      other.inserted_end = for_any.end;
    }
    const std::size_t steps =
        index_.probe_all(side, probes, {for_any.begin, other.inserted_end}, most_steps, found_);
    if (steps > most_steps) return steps;
    const auto is_untimely = [&](found_pair pair) {
      if (for_all.contains(pair.match)) return false;
      const timestamp now = store(side).time(pair.probe);
      return has_expired(held, pair.match, now) || !is_due(held, pair.match, now);
    };
    sort_pairs({found_.begin(), std::remove_if(found_.begin(), found_.end(), is_untimely)}, probes,
               sides_[side].pairs);
    return steps;
  }

  /// `timely` is what the first probe can match, and slides on up to `end`.
  std::size_t probe_in_turn(join_side side, id_range probes, id_range timely, event_id end,
                            std::size_t most_steps) {
    const join_side held = opposite(side);
    side_state& other = sides_[held];
    buffer<found_pair>& pairs = sides_[side].pairs;
    for (event_id id = probes.begin; id != probes.end && pairs.size() <= most_steps; ++id) {
      const timestamp now = store(side).time(id);
      while (timely.end != end && is_due(held, timely.end, now)) ++timely.end;
      while (timely.begin != end && has_expired(held, timely.begin, now)) ++timely.begin;
      if (!is_older(timely.begin, timely.end) || (store(side).flags(id) & unmatchable) != 0)
        continue;
      for (; is_older(other.inserted_end, timely.end); ++other.inserted_end) {
        if ((store(held).flags(other.inserted_end) & unmatchable) == 0)
          index_.insert(held, other.inserted_end, other.oldest);
      }
      const std::size_t first = pairs.size();
      index_.probe(side, id, timely.begin, other.inserted_end, [&](event_id match) {
        if (is_older(match, timely.end)) pairs.push_back({id, match});
        return true;
      });
      std::reverse(pairs.begin() + first, pairs.end());
    }
    return pairs.size();
  }

  /// By probe, and in reverse among those of one probe.
  void sort_pairs(std::span<const found_pair> pairs, id_range probes, buffer<found_pair>& sorted) {
    places_.resize(probes.size());
    std::ranges::fill(places_, 0);
    std::uint32_t* const ends = places_.data();
    for (const found_pair pair : pairs) ++ends[pair.probe - probes.begin];
    std::partial_sum(places_.begin(), places_.end(), ends);
    sorted.resize(pairs.size());
    found_pair* const to = sorted.data();
    for (const found_pair pair : pairs) to[--ends[pair.probe - probes.begin]] = pair;
  }

  void note_pairs() {
    const join_side first = side_of(0);
    const join_side second = opposite(first);
    std::span<const found_pair> later = sides_[second].pairs;
    for (std::span<const found_pair> earlier = sides_[first].pairs; !earlier.empty();) {
      const timestamp next = later.empty() ? end_of_time : store(second).time(later[0].probe);
      earlier = note_until(first, earlier, next);
      if (earlier.empty()) break;
      later = note_until(second, later, store(first).time(earlier[0].probe) - duration(1));
    }
    note_until(second, later, end_of_time);
  }

  /// Notes the pairs whose probes are not after `last`, and gives the others.
  std::span<const found_pair> note_until(join_side side, std::span<const found_pair> pairs,
                                         timestamp last) {
    const event_store& events = store(side);
    std::size_t count = 0;
    for (const auto [probe, match] : pairs) {
      const position place{events.time(probe), events.tie(probe)};
      if (place.time > last) break;
      side == left_side ? note_pair(place, probe, match) : note_pair(place, match, probe);
      ++count;
    }
    return pairs.subspan(count);
  }

  std::vector<event_id> held(join_side side) const override { return sides_[side].waiting_ids(); }

  event_id readmit(join_side side, const batch& rows) override {
    const event_id first = admit(side, rows, index_);
    sides_[side].arrived_end = store(side).end();
    return first;
  }

  combined_index index_;
  per_side<side_state> sides_;
  std::size_t block_rows_ = most_block_rows;
  buffer<found_pair> found_;
  buffer<std::uint32_t> places_;
};

}  // namespace

std::unique_ptr<stage> make_inner_join(const join_spec& spec, const per_side<column_ids>& ids,
                                       const stage_context& context) {
  return std::make_unique<inner_join>(spec, ids, context);
}

}  // namespace cep
