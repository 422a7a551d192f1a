#include "libcep/operators/pattern/pattern_stage.hpp"

#include <algorithm>
#include <deque>

#include "libcep/operators/closing_key.hpp"
#include "libcep/operators/pattern/measures.hpp"

namespace cep::recognition {
namespace {

/// Rows are stored, tested and matched so many at a time, while they are still in the cache.
constexpr std::size_t cached_rows = 2048;
constexpr std::size_t fetched_ahead = 8;

enum class entry_kind : std::uint8_t { partition, rejected_count };

/// A result takes the position of the row that decided it. One that a deadline decides takes that
/// time, and the tie of the row whose deadline it is.
class pattern_stage final : public timed_pattern {
 public:
  pattern_stage(std::shared_ptr<const compiled_pattern> pattern, const stage_context& context)
      : pattern_(std::move(pattern)),
        spec_(pattern_->spec),
        look_ahead_(spec_.look_ahead()),
        has_timers_(spec_.within && look_ahead_ == 0),
        has_ties_(!spec_.partition.empty()),
        instance_(context.instance),
        keys_(spec_.input, spec_.partition),
        states_(spec_, pattern_->steps, context.options),
        matcher_(spec_, states_, context.options),
        measures_(spec_, states_, keys_),
        rejected_(context, spec_.where) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    for (std::size_t first = 0; first < rows.size(); first += cached_rows) {
      take_rows(rows.slice(first, std::min(cached_rows, rows.size() - first)));
    }
    resume(out);
  }

  void on_time(position frontier, emitter& out) override {
    latest_ = std::max(latest_, frontier.time);
    fire_timers(frontier.time);
    resume(out);
  }

  void on_end(timestamp last, emitter& out) override {
    fire_timers(end_of_time);
    std::vector<key_id> open = keys_.ids();
    std::erase_if(open, [&](key_id id) { return parts_[id].is_decided(); });
    std::ranges::sort(open, {}, [&](key_id id) { return parts_[id].last_tie; });
    places_.clear();
    for (const key_id id : open) {
      keyed_partition& part = parts_[id];
      for (row_number row = part.visible; row < part.rows.end(); ++row) {
        places_.push_back({&part.rows, row});
      }
    }
    states_.defined().test_rows(places_);
    for (const key_id id : open) {
      const position place{std::max(last, latest_), parts_[id].last_tie | end_tie_bit};
      keyed_partition& part = touch(id, place);
      while (part.visible < part.rows.end()) take_row(part);
      matcher_.finish(part);
      note_faults(place);
    }
    resume(out);
  }

  pending_work pending() const override {
    return matcher_.decisions.empty() ? pending_work::none : pending_work::ready;
  }

  void resume(emitter& out) override {
    std::vector<decision>& decisions = matcher_.decisions;
    const auto is_fault = [&] { return decisions[sent_].kind == decision::form::fault; };
    for (; sent_ < decisions.size() && is_fault(); faults_.pop_front()) {
      rejected_.add(decisions[sent_++].place, faults_.front().reason, faults_.front().raw);
    }
    const std::size_t budget = std::max<std::size_t>(out.budget(), 1);
    for (; sent_ < decisions.size() && !is_fault() && measures_.size() < budget; ++sent_) {
      measures_.add(decisions[sent_], parts_[decisions[sent_].key]);
    }
    out.emit(0, measures_.finish(rejected_));
    rejected_.flush(out);
    if (sent_ < decisions.size()) return;
    decisions.clear();
    sent_ = 0;
    tidy();
  }

  position frontier(std::size_t /*output*/, position input) const override {
    return matcher_.decisions.empty() ? input : std::min(input, matcher_.decisions[sent_].place);
  }

  void save(state_writer& out) const override {
    write_ids(out.shared(), pattern_->stored_ids);
    const std::vector<key_id> ids = keys_.ids();
    const buffer<partition_key> owners = keys_.partitions(ids);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      encoder& entry = out.keyed(owners[i]);
      entry.write(entry_kind::partition);
      keys_.save(ids[i], entry);
      entry.write(parts_[ids[i]].last_tie);
      matcher_.save(parts_[ids[i]], entry);
    }
    if (report().rows_rejected == 0) return;
    encoder& entry = out.keyed(partition_key{instance_});
    entry.write(entry_kind::rejected_count);
    rejected_.save(entry);
  }

  void load(decoder& entry) override {
    if (const auto saved = read_ids(entry))
      return states_.format().expect_columns(pattern_->stored_ids, *saved);
    if (entry.read<entry_kind>() == entry_kind::rejected_count) return rejected_.load(entry);
    const key_id id = keys_.load(entry);
    parts_.resize(keys_.id_limit());
    keyed_partition& part = parts_[id];
    part.last_tie = entry.read<std::uint64_t>();
    matcher_.load(part, entry);
    if (has_timers_) set_timer(id);
    recount(part);
  }

  std::size_t state_bytes() const override {
    return partition_bytes_ + keys_.memory_bytes() + states_.memory_bytes() +
           timers_.size() * sizeof(timer);
  }

  stage_report report() const override { return rejected_.report(); }

  timestamp next_deadline() const override {
    if (timers_.empty() || !spec_.within) return end_of_time;
    return saturating_add(timers_.front().start.time, *spec_.within);
  }

  void keep_ties() override { has_ties_ = true; }

 private:
  struct keyed_partition : partition {
    std::uint64_t last_tie = 0;
    bool touched = false;
    /// The start whose timer is set. The front may have moved on since.
    std::optional<position> timer;
    std::size_t counted_bytes = 0;
  };

  struct timer {
    position start;
    key_id key;

    /// A heap has its greatest first.
    friend bool operator<(const timer& one, const timer& other) { return other.start < one.start; }
  };

  void take_rows(const batch& rows) {
    const std::span<const key_id> ids = keys_.insert(rows, spec_.partition);
    parts_.resize(keys_.id_limit());
    places_.resize(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) places_[i].rows = &parts_[ids[i]].rows;
    states_.format().append(rows, places_);
    test_rows_with_neighbours(rows);

    const row_index* indexes = rows.rows().data();
    const timestamp* times = rows.times().data();
    const std::uint64_t* ties = has_ties_ ? rows.order().ties.data() : nullptr;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (i + fetched_ahead < ids.size()) {
        __builtin_prefetch(&parts_[ids[i + fetched_ahead]]);
        __builtin_prefetch(&parts_[ids[i + fetched_ahead]].rows);
        __builtin_prefetch(&parts_[ids[i + fetched_ahead]].touched);
        __builtin_prefetch(states_.format().appended(i + fetched_ahead));
      }
      const position place{times[indexes[i]], ties == nullptr ? 0 : ties[indexes[i]] | row_tie_bit};
      if (!timers_.empty()) fire_timers(place.time);
      keyed_partition& part = touch(ids[i], place);
      part.last_tie = place.tie;
      if (places_[i].row >= look_ahead_) take_row(part);
      if (!states_.defined().faults.empty()) note_faults(place);
      if (has_timers_ && !part.timer) set_timer(ids[i]);
    }
  }

  void test_rows_with_neighbours(const batch& rows) {
    if (look_ahead_ == 0) return states_.defined().test_rows(places_, rows);
    std::vector<row_place> ready;
    for (const row_place place : places_) {
      if (place.row >= look_ahead_) ready.push_back({place.rows, place.row - look_ahead_});
    }
    states_.defined().test_rows(ready);
  }

  keyed_partition& touch(key_id id, position place) {
    keyed_partition& part = parts_[id];
    if (!std::exchange(part.touched, true)) touched_.push_back(id);
    matcher_.attribute_to(id, place);
    return part;
  }

  void take_row(keyed_partition& part) {
    // Under NEXT rows are taken late, so only they can tell that a deadline has passed.
    if (spec_.within && !has_timers_) {
      const timestamp now = states_.format().position_of(part.rows.at(part.visible)).time;
      matcher_.expire(part, {saturating_add(now, -*spec_.within), UINT64_MAX});
    }
    matcher_.take_row(part);
  }

  void note_faults(position place) {
    std::vector<condition_fault>& faults = states_.defined().faults;
    for (condition_fault& fault : faults) {
      matcher_.decisions.push_back({.place = place, .kind = decision::form::fault});
      faults_.push_back(std::move(fault));
    }
    faults.clear();
  }

  void set_timer(key_id id) {
    keyed_partition& part = parts_[id];
    if (part.front == part.visible) return;
    part.timer = states_.format().position_of(part.rows.at(part.front));
    timers_.push_back({*part.timer, id});
    std::push_heap(timers_.begin(), timers_.end());
  }

  bool is_stale(const timer& due) const { return parts_[due.key].timer != due.start; }

  void fire_timers(timestamp now) {
    while (!timers_.empty()) {
      const timer due = timers_.front();
      const timestamp deadline = saturating_add(due.start.time, *spec_.within);
      if (deadline > now) return;
      std::pop_heap(timers_.begin(), timers_.end());
      timers_.pop_back();
      if (is_stale(due)) continue;
      const position place{std::min(deadline, end_of_input),
                           spec_.partition.empty() ? 0 : due.start.tie};
      keyed_partition& part = touch(due.key, place);
      matcher_.expire(part, due.start);
      note_faults(place);
      part.timer.reset();
      set_timer(due.key);
    }
  }

  /// Frees what the results that have just gone out were the last to need.
  void tidy() {
    for (const key_id id : touched_) {
      keyed_partition& part = parts_[id];
      part.touched = false;
      if (part.is_decided() && !pattern_->outlives_matches) {
        forget(id);
      } else {
        states_.format().drop_before(part.rows,
                                     part.front - std::min(part.front, pattern_->look_behind));
        recount(part);
      }
    }
    touched_.clear();
    if (timers_.size() <= 2 * keys_.size()) return;
    std::erase_if(timers_, [&](const timer& each) { return is_stale(each); });
    std::make_heap(timers_.begin(), timers_.end());
  }

  void forget(key_id id) {
    keyed_partition& part = parts_[id];
    static_cast<progress&>(part) = {};
    part.rows.clear();
    part.cohorts.clear();
    part.asleep.reset();
    part.finder.reset();
    part.timer.reset();
    partition_bytes_ -= std::exchange(part.counted_bytes, 0);
    keys_.erase(id);
  }

  void recount(keyed_partition& part) {
    const std::size_t bytes = sizeof(part) + part.rows.memory_bytes() +
                              part.cohorts.capacity() * sizeof(cohort) +
                              (part.asleep ? part.asleep->memory_bytes() : 0) +
                              (part.finder ? part.finder->memory_bytes() : 0);
    partition_bytes_ += bytes - std::exchange(part.counted_bytes, bytes);
  }

  std::shared_ptr<const compiled_pattern> pattern_;
  const pattern_spec& spec_;
  std::size_t look_ahead_;
  bool has_timers_;
  bool has_ties_;
  std::uint32_t instance_;

  key_table keys_;
  automaton states_;
  matcher matcher_;
  measures measures_;
  rejected_rows rejected_;

  std::vector<keyed_partition> parts_;
  std::size_t partition_bytes_ = 0;
  /// At most one for each partition is not stale.
  std::vector<timer> timers_;
  timestamp latest_ = start_of_time;

  std::vector<row_place> places_;
  std::vector<key_id> touched_;
  /// How many of the matcher's decisions have gone out.
  std::size_t sent_ = 0;
  std::deque<condition_fault> faults_;
};

}  // namespace

std::unique_ptr<stage> make_pattern_stage(std::shared_ptr<const compiled_pattern> pattern,
                                          const stage_context& context) {
  return std::make_unique<pattern_stage>(std::move(pattern), context);
}

}  // namespace cep::recognition
