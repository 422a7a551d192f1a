// GROUP BY, DISTINCT and open windows. A group's row is taken back before the first change that an
// input row makes to it, and given again after the last.

#include <algorithm>
#include <utility>

#include "libcep/operators/changes/aggregate_trees.hpp"
#include "libcep/operators/changes/running_counts.hpp"
#include "libcep/operators/changes/tracked_groups.hpp"

namespace cep {
namespace {

key_rules key_rules_of(const operator_setup& setup, const group_step& step) {
  key_rules keys{step.groups.keys, step.routing_keys, step.groups.closing};
  keys.idle = step.gap ? step.gap : ttl_of(setup, keys);
  return keys;
}

class changing_group final : public keyed_operator {
 public:
  changing_group(const operator_setup& setup, const group_step& step)
      : step_(step),
        takes_back_(setup.input().retracts),
        has_exact_keys_(std::ranges::none_of(
            step.groups.keys,
            [&](std::size_t key) { return step.groups.input[key].type == data_type::real; })),
        keys_(step.groups.input, key_rules_of(setup, step)),
        counts_(calls(home::counts), aggregate_ids(calls(home::counts), setup.input().ids)),
        totals_(calls(home::totals), aggregate_ids(calls(home::totals), setup.input().ids)),
        spare_(totals_.allocate()) {
    if (const auto others = calls(home::trees); !others.empty()) trees_.emplace(others);
  }

  batch apply(std::span<const batch> inputs, change_round& round) override {
    const batch& rows = inputs[0];
    cause current = round.first;
    if (is_total() && keys_.size() == 0) begin_total(current);
    const std::span<const key_id> ids = keys_.insert(rows);
    if (changes_ != nullptr) {
      changes_->after_adding(keys_.added());
      changes_->before_change(ids);
    }
    groups_.resize(keys_.id_limit());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      keys_.fetch_ahead(ids, i, groups_);
      const row_index row = rows.rows()[i];
      if (const cause by = cause_of(rows, row); by != current) settle(std::exchange(current, by));
      take(ids[i], rows, row, step_.gap ? rows.times()[row] : round.clock[current]);
    }
    settle(current);
    batch changes = finish(rows);
    for (const key_id key : emptied_) {
      if (groups_[key].slot == no_slot) keys_.erase(key);
    }
    emptied_.clear();
    return changes;
  }

  timestamp advance(std::span<const timestamp> frontiers, timestamp clock) override {
    const bool by_clock = keys_.ends_by_idling() && !step_.gap;
    keys_.expire(by_clock ? clock : frontiers[0], [this](key_id key) {
      if (changes_ != nullptr) changes_->before_change({&key, 1});
      drop(groups_[key]);
    });
    finish({});
    return step_.gap ? frontiers[0] : keys_.closing().earliest_result(frontiers[0]);
  }

  batch contents(std::span<const batch> /*inputs*/, change_round& round) override {
    for (const key_id key : keys_.ids()) note_result(key, round.first, change_sign::insertion);
    return finish({});
  }

  batch contents_of(std::span<const key_id> some) override {
    for (cause i = 0; i < some.size(); ++i) note_result(some[i], i, change_sign::insertion);
    return finish({});
  }

  void report_to(change_tracker& changes) override { changes_ = &changes; }
  const live_keys& keys() const override { return keys_; }

  void save(step_writer& out) override {
    save_layout(out);
    keys_.save(out, [&](key_id key, encoder& entry) { save_state(key, entry); });
  }

  void save_layout(step_writer& out) const override {
    encoder& layout = out.layout(0);
    totals_.save_ids(layout);
    counts_.save_ids(layout);
  }

  void save_key(key_id key, encoder& out) const override {
    keys_.save_key(key, out);
    save_state(key, out);
  }

  void load_layout(std::size_t /*input*/, decoder& in) override {
    totals_.load_ids(step_.groups.input, in);
    counts_.load_ids(in);
  }

  void load(std::size_t /*input*/, decoder& in) override {
    const key_id key = keys_.load(in);
    groups_.resize(keys_.id_limit());
    groups_[key].rows = in.read<std::uint64_t>();
    groups_[key].slot = totals_.load(in);
    counts_.load(groups_[key].slot, in);
    if (trees_) groups_[key].tree = trees_->load(in);
  }

  std::size_t state_bytes() const override {
    return keys_.memory_bytes() +
           counted_bytes(keys_.size() * sizeof(group), groups_.memory_bytes()) +
           counts_.memory_bytes() + totals_.memory_bytes() + (trees_ ? trees_->memory_bytes() : 0);
  }

 private:
  struct group {
    std::uint64_t rows = 0;
    /// no_slot unless the group has a row in the result, or is about to.
    slot_id slot = no_slot;
    pool_index tree = no_pool_index;
    /// Its latest row, if that is of the batch in hand.
    row_index origin = 0;
    bool is_touched = false;
  };

  void save_state(key_id key, encoder& out) const {
    out.write(groups_[key].rows);
    totals_.save(groups_[key].slot, out);
    counts_.save(groups_[key].slot, out);
    if (trees_) trees_->save(groups_[key].tree, out);
  }

  bool is_total() const { return step_.groups.keys.empty() && !step_.gap; }

  /// What works an aggregate out.
  enum class home : std::uint8_t { counts, totals, trees };

  home home_of(const aggregate_call& call) const {
    if (takes_back_) return call.function.removes_any_row ? home::totals : home::trees;
    return running_counts::takes(call, step_.groups.input) ? home::counts : home::totals;
  }

  std::vector<aggregate_call> calls(home of) const {
    std::vector<aggregate_call> some = step_.groups.aggregates;
    std::erase_if(some, [&](const aggregate_call& call) { return home_of(call) != of; });
    return some;
  }

  /// A total has its row whether or not any row counts in it.
  void begin_total(cause by) {
    const batch one_row({}, {buffer<timestamp>(1, start_of_time).share()});
    const key_id key = keys_.insert(one_row).front();
    groups_.resize(keys_.id_limit());
    touch(key, by);
    keys_.renew(key, one_row, 0, start_of_time);
  }

  void take(key_id key, const batch& rows, row_index row, timestamp now) {
    group& own = groups_[key];
    if (keys_.has_expired(key, now)) drop(own);
    own.origin = row;
    if (!own.is_touched) touch(key, cause_of(rows, row));
    keys_.renew(key, rows, row, now);
    place_.clear();
    if (trees_) append_place(place_, rows, row);
    const std::string_view place(place_.data(), place_.size());
    if (!is_retraction(rows, row)) {
      ++own.rows;
      counts_.note_row(own.slot, row);
      totals_.note(aggregate_op::add, own.slot, row);
      if (trees_) trees_->insert(own.tree, place, row);
      return;
    }
    --own.rows;
    totals_.note(aggregate_op::add, spare_, row);
    totals_.note(aggregate_op::leave, own.slot, spare_);
    totals_.note(aggregate_op::clear, spare_);
    if (trees_) trees_->erase(own.tree, place);
  }

  void touch(key_id key, cause by) {
    group& own = groups_[key];
    own.is_touched = true;
    touched_.push_back(key);
    if (own.slot == no_slot) return void(own.slot = totals_.allocate());
    note_result(key, by, change_sign::retraction);
  }

  void settle(cause by) {
    for (const key_id key : touched_) {
      group& own = groups_[key];
      own.is_touched = false;
      if (own.rows > 0 || is_total()) {
        note_result(key, by, change_sign::insertion);
      } else {
        drop(own);
        emptied_.push_back(key);
      }
    }
    touched_.clear();
  }

  void drop(group& own) {
    if (own.slot != no_slot) dropped_.push_back(own.slot);
    if (trees_) trees_->clear(own.tree);
    own = {};
  }

  void note_result(key_id key, cause by, change_sign sign) {
    counts_.note_result(groups_[key].slot);
    totals_.note(aggregate_op::result, groups_[key].slot);
    if (trees_) trees_->note_result(groups_[key].tree);
    *results_.extend(1) = {change_mark(by, sign), keys_.life(key), list_key(result_keys_, key),
                           groups_[key].origin};
  }

  /// Takes the steps that were noted, some of which add these rows.
  batch finish(const batch& rows) {
    const std::vector<column> from_counts = counts_.run(rows, totals_.slot_limit());
    // A slot is used again only once the counts have taken all of its steps.
    for (const slot_id slot : dropped_) {
      counts_.clear(slot);
      totals_.release(slot);
    }
    dropped_.clear();
    totals_.run(rows);
    const std::vector<column> from_trees = trees_ ? trees_->run(rows) : std::vector<column>();
    if (results_.empty()) return {};
    std::vector<column> columns = result_key_columns(rows);
    if (step_.gap) add_session_bounds(columns);
    const std::vector<column> from_totals = totals_.take_results();
    std::array next{from_counts.begin(), from_totals.begin(), from_trees.begin()};
    for (const aggregate_call& call : step_.groups.aggregates)
      columns.push_back(*next[static_cast<std::size_t>(home_of(call))]++);

    const column encoded = keys_.encoded(result_keys_);
    change_order order(results_.size());
    for (const auto& [mark, life, key_place, origin] : results_) {
      order.add_to_id(encoded.text(key_place));
      if (keys_.ends_by_idling()) order.add_to_id(to_nanos(life.born));
      order.end_row(mark, time_of(life));
    }
    result_keys_.clear();
    results_.clear();
    return {std::move(columns), order.finish()};
  }

  /// To copy them from the rows is quicker than to decode them.
  std::vector<column> result_key_columns(const batch& rows) const {
    const bool decodes = rows.empty() || !has_exact_keys_;
    std::vector<column> columns;
    if (decodes) columns = keys_.columns(result_keys_);
    for (std::size_t i = 0; !decodes && i < step_.groups.keys.size(); ++i)
      columns.push_back(rows.column_at(step_.groups.keys[i]));
    buffer<row_index> places(results_.size());
    for (std::size_t i = 0; i < places.size(); ++i)
      places[i] = decodes ? results_[i].key_place : results_[i].origin;
    for (column& each : columns) each = cep::take(each, places);
    return columns;
  }

  timestamp time_of(const key_life& life) const {
    if (step_.gap) return life.due;
    return step_.groups.closing ? keys_.closing().result_time(life.due) : end_of_input;
  }

  void add_session_bounds(std::vector<column>& columns) const {
    std::array<buffer<timestamp>, 3> bounds;
    for (const result& each : results_) {
      bounds[0].push_back(each.life.born);
      bounds[1].push_back(each.life.due);
      bounds[2].push_back(each.life.due - duration(1));
    }
    for (buffer<timestamp>& each : bounds) columns.emplace_back(data_type::timestamp, each.share());
  }

  struct result {
    std::uint64_t mark;
    key_life life;
    /// In result_keys_.
    std::uint32_t key_place;
    row_index origin;
  };

  const group_step& step_;
  bool takes_back_;
  /// Whether keys are equal only if they are written the same, which 0.0 and -0.0 are not.
  bool has_exact_keys_;
  live_keys keys_;
  large_array<group> groups_;
  change_tracker* changes_ = nullptr;
  /// It has the slots of `totals_`.
  running_counts counts_;
  /// The other aggregates that only add, or that can subtract a row, which is put in `spare_` for
  /// that.
  aggregate_set totals_;
  slot_id spare_;
  std::optional<aggregate_trees> trees_;

  buffer<char> place_;
  std::vector<slot_id> dropped_;
  std::vector<key_id> touched_;
  std::vector<key_id> emptied_;
  buffer<key_id> result_keys_;
  buffer<result> results_;
};

}  // namespace

std::unique_ptr<change_operator> make_changing_group(const operator_setup& setup) {
  return std::make_unique<changing_group>(setup, std::get<group_step>(setup.step().op));
}

}  // namespace cep
