// The join whose results can be taken back. Both sides are held by key, and each row counts its
// matches, so that a row which stands alone comes and goes with them. Most rows of an unbounded
// join are never read again, so those that will never be removed stay in the batches that they came
// in.

#include <algorithm>
#include <cstring>
#include <queue>
#include <utility>

#include <absl/container/btree_map.h>

#include "libcep/expr/evaluator.hpp"
#include "libcep/operators/changes/change_operator.hpp"
#include "libcep/operators/changes/row_packer.hpp"
#include "libcep/operators/changes/row_pool.hpp"
#include "libcep/operators/closing_key.hpp"
#include "libcep/operators/key_table.hpp"
#include "libcep/operators/rejected_rows.hpp"

namespace cep {
namespace {

struct joined_row {
  /// Its id, and then its packed values or a kept_row.
  std::string_view bytes;
  std::uint32_t id_size = 0;
  key_id key = no_key;
  timestamp time;
  /// No row of the other side with a later time can match it.
  timestamp deadline;
  /// A pool has fewer rows than this can count.
  std::uint32_t matches = 0;
  bool has_null_key = false;
  bool is_packed = true;

  std::string_view id() const { return {bytes.data(), id_size}; }
};

/// A row of a batch that is kept whole.
struct kept_row {
  std::uint32_t kept;
  row_index row;
};

/// One side's part of a mask over the columns of both.
column_mask part_of(const column_mask& both, const join_spec& spec, join_side side) {
  column_mask part(spec.inputs[side].size());
  const std::size_t first = side == left_side ? 0 : spec.inputs[left_side].size();
  for (std::size_t i = 0; i < part.size() && first + i < both.size(); ++i)
    part[i] = both[first + i];
  return part;
}

class changing_join final : public change_operator {
 public:
  changing_join(const operator_setup& setup, const join_step& step)
      : spec_(step.join),
        interval_(std::get_if<time_interval>(&spec_.timing)),
        has_fixed_table_(step.has_fixed_table),
        wanted_(setup.use().columns),
        takes_back_{setup.input(left_side).retracts, setup.input(right_side).retracts},
        warn_(setup.warn),
        both_(spec_.inputs[left_side]),
        keys_(spec_.inputs[left_side], spec_.keys[left_side]) {
    both_.insert(both_.end(), spec_.inputs[right_side].begin(), spec_.inputs[right_side].end());
    tested_.resize(both_.size());
    if (spec_.condition) {
      condition_.emplace(*spec_.condition);
      mark_columns(*spec_.condition, tested_);
    }
    held_columns_ = tested_;
    for (std::size_t i = 0; i < wanted_.size(); ++i) held_columns_[i] = tested_[i] || wanted_[i];
    for (const join_side side : both_sides) {
      packers_.emplace_back(spec_.inputs[side], setup.input(side).ids,
                            part_of(held_columns_, spec_, side));
    }
  }

  batch apply(std::span<const batch> inputs, change_round& round) override {
    per_side<arrivals> arrived{arrivals_of(left_side, inputs[left_side]),
                               arrivals_of(right_side, inputs[right_side])};
    const auto next_cause = [&](join_side side) {
      const std::size_t next = arrived[side].next;
      return next < inputs[side].size() ? cause_of(inputs[side], inputs[side].rows()[next])
                                        : ~cause{0};
    };
    for (std::size_t left = inputs[0].size() + inputs[1].size(); left > 0; --left) {
      const join_side side =
          next_cause(left_side) <= next_cause(right_side) ? left_side : right_side;
      take(side, inputs[side], arrived[side]);
    }
    const std::vector<bool> met = test_pairs(round);
    for (const probe& each : probes_) decide(each, met);
    return finish();
  }

  timestamp advance(std::span<const timestamp> frontiers, timestamp /*clock*/) override {
    const timestamp frontier = interval_ != nullptr ? std::min(frontiers[0], frontiers[1])
                               : has_fixed_table_   ? frontiers[opposite(table())]
                                                    : start_of_time;
    for (; !timers_.empty() && std::get<0>(timers_.top()) < frontier; timers_.pop()) {
      const auto [due, side, index] = timers_.top();
      const joined_row& row = rows_[index];
      // The place may have gone to another row.
      if (row.key == no_key || row.deadline != due) continue;
      held_rows& held = held_[row.key][side];
      const auto found = held.find(row.id());
      if (found != held.end() && found->second == index) remove(held, found);
    }
    sweep();
    return interval_ != nullptr && !interval_->is_bounded() ? start_of_time : frontier;
  }

  batch contents(std::span<const batch> /*inputs*/, change_round& round) override {
    const std::uint64_t mark = change_mark(round.first, change_sign::insertion);
    for (const key_id key : keys_.ids()) {
      for (const join_side side : both_sides) {
        for (const auto& [id, index] : held_[key][side]) {
          if (side == left_side && shows_right_side(spec_.kind)) add_probe(side, index, mark);
          if (stands_alone(side, rows_[index].matches)) note_alone(side, index, mark);
        }
      }
    }
    const std::vector<bool> met = test_pairs(round);
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      if (met[i]) results_.push_back({mark, pairs_[i]});
    }
    return finish();
  }

  void refill(std::span<const batch> inputs, change_round& round) override {
    for (const per_side<held_rows>& of_key : held_) {
      for (const held_rows& held : of_key) {
        for (const auto& each : held) rows_[each.second].matches = 0;
      }
    }
    apply(inputs, round);
  }

  void save(step_writer& out) override {
    for (const join_side side : both_sides) {
      packers_[side].save_layout(out.layout(side));
      encoder& entry = out.keyed(side, partition_key{});
      for (const key_id key : keys_.ids()) {
        if (held_[key][side].empty()) continue;
        keys_.save(key, entry);
        write_list(entry, held_[key][side],
                   [&](encoder& to, const auto& each) { save_row(side, rows_[each.second], to); });
      }
    }
  }

  void load_layout(std::size_t input, decoder& in) override {
    packers_[input].load_layout(in, warn_);
  }

  void load(std::size_t input, decoder& in) override {
    while (!in.at_end()) {
      const key_id key = keys_.load(in);
      held_.resize(keys_.id_limit());
      for (std::size_t left = in.read_count(); left > 0; --left) {
        const std::string_view id = in.read_text();
        joined_row row{{},
                       static_cast<std::uint32_t>(id.size()),
                       key,
                       in.read<timestamp>(),
                       in.read<timestamp>(),
                       in.read<std::uint32_t>(),
                       in.read<bool>()};
        row.bytes = packers_[input].load(id, in, rows_.bytes());
        hold(static_cast<join_side>(input), row);
      }
    }
  }

  std::size_t state_bytes() const override {
    constexpr std::size_t index_bytes = 40;
    return keys_.memory_bytes() + keys_.size() * sizeof(per_side<held_rows>) +
           rows_.memory_bytes() + kept_bytes_ + rows_.size() * index_bytes +
           timers_.size() * sizeof(timer);
  }

 private:
  /// By id.
  using held_rows = absl::btree_map<std::string_view, pool_index, std::less<>>;
  using row_pair = per_side<pool_index>;
  using timer = std::tuple<timestamp, join_side, pool_index>;

  struct arrivals {
    std::vector<key_id> keys;
    buffer<timestamp> deadlines;
    buffer<bool> have_null_keys;
    /// The place of their batch in kept_, if they stay in it.
    std::optional<std::uint32_t> kept;
    std::size_t next = 0;
  };

  /// A row that came or went, and where its candidates end among pairs_.
  struct probe {
    std::uint64_t mark;
    join_side side;
    pool_index row;
    std::size_t first_pair;
    std::size_t end_pair;
  };

  /// A side that it lacks has no_pool_index.
  struct result {
    std::uint64_t mark;
    row_pair rows;
  };

  join_side table() const { return std::get<table_lookup>(spec_.timing).table; }

  bool stands_alone(join_side side, std::uint32_t matches) const {
    if (spec_.kind == join_kind::semi) return side == left_side && matches > 0;
    return keeps_unmatched(spec_.kind, side) && matches == 0;
  }

  arrivals arrivals_of(join_side side, const batch& rows) {
    if (rows.empty()) return {};
    const std::span<const key_id> keys = keys_.insert(rows, spec_.keys[side]);
    held_.resize(keys_.id_limit());
    unused_keys_.insert(unused_keys_.end(), keys_.added().begin(), keys_.added().end());
    arrivals found{{keys.begin(), keys.end()}, {rows.size(), end_of_time}, {rows.size(), false}};
    if (interval_ != nullptr) {
      found.deadlines = join_deadlines(spec_, side, rows);
    } else if (has_fixed_table_ && side != table()) {
      for (std::size_t i = 0; i < rows.size(); ++i)
        found.deadlines[i] = rows.times()[rows.rows()[i]];
    }
    for (const std::size_t index : spec_.keys[side]) {
      const column& values = rows.column_at(index);
      for (std::size_t i = 0; values.may_have_nulls() && i < rows.size(); ++i)
        found.have_null_keys[i] |= values.is_null(rows.rows()[i]);
    }
    if (is_worth_keeping(side, rows, found)) {
      found.kept = keep(side, rows);
    } else {
      packers_[side].fetch(rows);
    }
    return found;
  }

  /// Whether nearly all that the batch stores is held for ever, and outweighs the batch itself.
  bool is_worth_keeping(join_side side, const batch& rows, const arrivals& arrived) const {
    constexpr std::size_t fewest_rows = 256;
    if (takes_back_[side] || rows.size() < fewest_rows) return false;
    std::size_t lasting = 0;
    for (std::size_t i = 0; i < rows.size(); ++i)
      lasting += !arrived.have_null_keys[i] && arrived.deadlines[i] >= end_of_input ? 1U : 0U;
    return 4 * lasting >= 3 * rows.stored_rows();
  }

  std::uint32_t keep(join_side side, const batch& rows) {
    const column_mask held = part_of(held_columns_, spec_, side);
    std::vector<column> columns(held.size());
    for (std::size_t i = 0; i < held.size(); ++i) {
      if (held[i]) columns[i] = rows.column_at(i);
    }
    kept_bytes_ +=
        kept_.emplace_back(std::move(columns), row_order{rows.order().times}).memory_bytes();
    return static_cast<std::uint32_t>(kept_.size() - 1);
  }

  std::string_view refer_to(std::string_view id, kept_row row) {
    char* const run = rows_.bytes().allocate(id.size() + sizeof row);
    std::memcpy(run + id.copy(run, id.size()), &row, sizeof row);
    return {run, id.size() + sizeof row};
  }

  /// Those of a row that is not packed are put in `scratch`.
  packed_row values_of(join_side side, const joined_row& row, byte_pool& scratch) const {
    const std::string_view rest = row.bytes.substr(row.id_size);
    if (row.is_packed) return rest.data();
    const auto place = from_raw<kept_row>(rest);
    return packers_[side].pack({}, kept_[place.kept], place.row, scratch).data();
  }

  void take(join_side side, const batch& rows, arrivals& arrived) {
    const std::size_t place = arrived.next++;
    const row_index row = rows.rows()[place];
    const key_id key = arrived.keys[place];
    const std::uint64_t mark = rows.order().ties[row];
    const std::string_view id = id_of(rows, row);
    if (is_retraction(rows, row)) {
      held_rows& held = held_[key][side];
      const auto found = held.find(id);
      if (found == held.end()) return;
      add_probe(side, found->second, mark);
      return remove(held, found);
    }
    const bool has_null_key = arrived.have_null_keys[place];
    if (has_null_key && !keeps_unmatched(spec_.kind, side)) return;
    const std::string_view bytes = arrived.kept
                                       ? refer_to(id, {*arrived.kept, row})
                                       : packers_[side].pack_fetched(id, rows, row, rows_.bytes());
    add_probe(side,
              hold(side, {bytes, static_cast<std::uint32_t>(id.size()), key, rows.times()[row],
                          arrived.deadlines[place], 0, has_null_key, !arrived.kept}),
              mark);
  }

  pool_index hold(join_side side, const joined_row& added) {
    const pool_index index = rows_.add(added);
    const joined_row& row = rows_[index];
    held_rows& held = held_[row.key][side];
    held.emplace_hint(held.end(), row.id(), index);
    if (row.deadline < end_of_input) timers_.emplace(row.deadline, side, index);
    return index;
  }

  void remove(held_rows& held, held_rows::iterator place) {
    unused_keys_.push_back(rows_[place->second].key);
    rows_.remove(place->second);
    held.erase(place);
  }

  void add_probe(join_side side, pool_index index, std::uint64_t mark) {
    const std::size_t first = pairs_.size();
    const joined_row& row = rows_[index];
    for (const auto& each : held_[row.key][opposite(side)]) {
      if (row.has_null_key) break;
      const row_pair pair =
          side == left_side ? row_pair{index, each.second} : row_pair{each.second, index};
      if (interval_ == nullptr || interval_->admits(rows_[pair[0]].time, rows_[pair[1]].time))
        pairs_.push_back(pair);
    }
    probes_.push_back({mark, side, index, first, pairs_.size()});
  }

  /// Whether each of pairs_ meets the condition.
  std::vector<bool> test_pairs(change_round& round) {
    std::vector<bool> met(pairs_.size(), !condition_);
    if (!condition_ || pairs_.empty()) return met;
    const batch rows(unpack(pairs_, tested_, std::identity()),
                     {buffer<timestamp>(pairs_.size(), start_of_time).share()});
    row_failures failures;
    for (const row_index row : condition_->select(rows, failures)) met[row] = true;
    const probe* by = probes_.data();
    for (auto& [row, reason] : failures) {
      while (by->end_pair <= row) ++by;
      if (sign_in(by->mark) == change_sign::retraction) continue;
      round.failures.push_back(
          {cause_in(by->mark), std::move(reason), describe_row(rows, row, both_, tested_)});
    }
    return met;
  }

  void decide(const probe& each, const std::vector<bool>& met) {
    const bool is_gone = sign_in(each.mark) == change_sign::retraction;
    const join_side other_side = opposite(each.side);
    const std::uint64_t retraction = change_mark(cause_in(each.mark), change_sign::retraction);
    const std::uint64_t insertion = change_mark(cause_in(each.mark), change_sign::insertion);
    for (std::size_t i = each.first_pair; i < each.end_pair; ++i) {
      if (!met[i]) continue;
      const pool_index other = pairs_[i][other_side];
      std::uint32_t& matches = rows_[other].matches;
      const bool stood_alone = stands_alone(other_side, matches);
      is_gone ? --matches : ++matches;
      if (!is_gone) ++rows_[each.row].matches;
      if (stands_alone(other_side, matches) != stood_alone)
        note_alone(other_side, other, stood_alone ? retraction : insertion);
      if (shows_right_side(spec_.kind)) results_.push_back({each.mark, pairs_[i]});
    }
    if (stands_alone(each.side, rows_[each.row].matches))
      note_alone(each.side, each.row, each.mark);
  }

  void note_alone(join_side side, pool_index index, std::uint64_t mark) {
    row_pair alone{no_pool_index, no_pool_index};
    alone[side] = index;
    results_.push_back({mark, alone});
  }

  template <class Item, class Pair>
  std::vector<column> unpack(const std::vector<Item>& items, const column_mask& wanted,
                             Pair pair_of) const {
    std::vector<column> columns;
    buffer<packed_row> values(items.size());
    byte_pool scratch;
    for (const join_side side : both_sides) {
      for (std::size_t i = 0; i < items.size(); ++i) {
        const pool_index index = pair_of(items[i])[side];
        values[i] = index == no_pool_index ? packers_[side].nulls()
                                           : values_of(side, rows_[index], scratch);
      }
      for (column& each : packers_[side].unpack(values, part_of(wanted, spec_, side)))
        columns.push_back(std::move(each));
    }
    columns.resize(wanted.size());
    return columns;
  }

  timestamp time_of(const row_pair& pair) const {
    if (interval_ == nullptr) {
      const pool_index looking = pair[opposite(table())];
      return looking == no_pool_index ? end_of_input : rows_[looking].time;
    }
    if (pair[left_side] == no_pool_index) return rows_[pair[right_side]].deadline;
    if (pair[right_side] == no_pool_index) return rows_[pair[left_side]].deadline;
    return std::max(rows_[pair[left_side]].time, rows_[pair[right_side]].time);
  }

  batch finish() {
    probes_.clear();
    pairs_.clear();
    if (results_.empty()) return {};
    change_order order(results_.size());
    for (const auto& [mark, pair] : results_) {
      for (const pool_index index : pair) {
        order.add_to_id(index == no_pool_index ? "2" : "1");
        if (index != no_pool_index) order.add_to_id(rows_[index].id());
      }
      order.end_row(mark, time_of(pair));
    }
    std::vector<column> columns =
        unpack(results_, wanted_, [](const result& each) -> const row_pair& { return each.rows; });
    results_.clear();
    return {std::move(columns), order.finish()};
  }

  void sweep() {
    rows_.sweep();
    std::erase_if(unused_keys_, [&](key_id key) {
      return !held_[key][left_side].empty() || !held_[key][right_side].empty();
    });
    keys_.erase(unused_keys_);
    unused_keys_.clear();
  }

  void save_row(join_side side, const joined_row& row, encoder& out) const {
    out.write_text(row.id());
    out.write(row.time);
    out.write(row.deadline);
    out.write(row.matches);
    out.write(row.has_null_key);
    byte_pool scratch;
    packers_[side].save(values_of(side, row, scratch), out);
  }

  const join_spec& spec_;
  /// Null for a look-up.
  const time_interval* interval_;
  bool has_fixed_table_;
  const column_mask& wanted_;
  per_side<bool> takes_back_;
  std::function<void(const std::string&)> warn_;
  schema both_;
  column_mask tested_;
  column_mask held_columns_;
  std::optional<evaluator> condition_;
  std::vector<row_packer> packers_;

  key_table keys_;
  std::vector<per_side<held_rows>> held_;
  row_pool<joined_row> rows_;
  std::vector<batch> kept_;
  std::size_t kept_bytes_ = 0;
  std::priority_queue<timer, std::vector<timer>, std::greater<>> timers_;
  /// Keys that may have no rows left.
  std::vector<key_id> unused_keys_;

  std::vector<probe> probes_;
  std::vector<row_pair> pairs_;
  std::vector<result> results_;
};

}  // namespace

std::unique_ptr<change_operator> make_changing_join(const operator_setup& setup) {
  return std::make_unique<changing_join>(setup, std::get<join_step>(setup.step().op));
}

}  // namespace cep
