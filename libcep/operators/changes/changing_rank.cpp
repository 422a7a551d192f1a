// Top N, the last row of each key, and LIMIT. A partition holds the rows that are within the bound
// in order. If rows can be retracted it holds the others too, since they may move up.

#include <algorithm>
#include <utility>

#include <absl/container/btree_map.h>
#include <absl/container/inlined_vector.h>

#include "libcep/data/raw_value.hpp"
#include "libcep/operators/changes/live_keys.hpp"
#include "libcep/operators/changes/row_packer.hpp"
#include "libcep/operators/changes/row_pool.hpp"

namespace cep {
namespace {

struct ranked_row {
  /// The keys of ORDER BY, the row's place, and its packed values.
  std::string_view bytes;
  std::uint32_t order_size = 0;
  std::uint32_t key_size = 0;
  /// The rank under which it is in the result, or 1 where ranks are not followed; 0 if it is not.
  std::int64_t shown_as = 0;
  /// The clock when it came.
  timestamp arrived;

  std::string_view order() const { return {bytes.data(), order_size}; }
  std::string_view key() const { return {bytes.data(), key_size}; }
  timestamp time() const {
    return from_nanos(from_ordered_bytes(from_raw<std::uint64_t>(key().substr(order_size))));
  }
  std::string_view id() const { return key().substr(order_size + sizeof(timestamp)); }
  packed_row values() const { return bytes.data() + key_size; }
};

key_rules key_rules_of(const operator_setup& setup, const top_n_spec& ranks) {
  key_rules keys{ranks.partition, ranks.partition.size(), ranks.closing};
  keys.idle = ttl_of(setup, keys);
  return keys;
}

class changing_rank final : public change_operator {
 public:
  changing_rank(const operator_setup& setup, const rank_step& step)
      : spec_(step.ranks),
        offset_(step.offset),
        max_rank_(spec_.max_rank.value_or(UINT64_MAX)),
        takes_back_(setup.input().retracts),
        reserve_ttl_(takes_back_ ? setup.program.rules.state_ttl : std::nullopt),
        wanted_(setup.use().columns),
        gives_rank_(!spec_.name.empty() && wanted_.back()),
        tells_ranks_apart_(gives_rank_ || setup.use().order),
        follows_ranks_(tells_ranks_apart_ || offset_ > 0 || spec_.kind != rank_kind::row_number),
        has_one_place_(max_rank_ == 1 && spec_.kind == rank_kind::row_number),
        warn_(setup.warn),
        packer_(spec_.input, setup.input().ids, wanted_),
        keys_(spec_.input, key_rules_of(setup, spec_)) {}

  batch apply(std::span<const batch> inputs, change_round& round) override {
    const batch& rows = inputs[0];
    if (rows.empty()) return {};
    const std::span<const key_id> ids = keys_.insert(rows);
    partitions_.resize(keys_.id_limit());
    const column orders = encode_keys(rows.columns(), rows.rows(), spec_.order);
    packer_.fetch(rows);
    make_sort_keys(rows, orders);
    cause current = round.first;
    has_lone_rows_ = std::ranges::adjacent_find(rows.rows(), {}, [&](row_index row) {
                       return cause_of(rows, row);
                     }) == rows.rows().end();
    const bool replaces = has_lone_rows_ && has_one_place_ && !takes_back_ && offset_ == 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      keys_.fetch_ahead(ids, i, partitions_);
      const row_index row = rows.rows()[i];
      if (const cause by = cause_of(rows, row); by != current) {
        if (!replaces) settle(current, round.clock[current]);
        current = by;
      }
      const timestamp now = round.clock[current];
      if (keys_.has_expired(ids[i], now)) drop(partitions_[ids[i]]);
      keys_.renew(ids[i], rows, row, now);
      key_in_hand_ = {sort_keys_.data() + key_ends_[i], key_ends_[i + 1] - key_ends_[i]};
      const auto hold = [&] {
        // Field by field: a copy of a whole row would wait for the stores that pack has just made.
        const pool_index index = rows_.add_blank();
        ranked_row& held = rows_[index];
        held.order_size = static_cast<std::uint32_t>(orders.text(i).size());
        held.key_size = static_cast<std::uint32_t>(key_in_hand_.size());
        held.arrived = now;
        held.bytes = packer_.pack_fetched(key_in_hand_, rows, row, rows_.bytes());
        return index;
      };
      if (replaces) {
        replace(ids[i], current, hold);
      } else {
        is_retraction(rows, row) ? erase(ids[i], current) : insert(ids[i], hold);
      }
    }
    settle(current, round.clock[current]);
    batch changes = finish();
    for (const key_id key : emptied_) {
      if (partitions_[key].top.empty()) keys_.erase(key);
    }
    emptied_.clear();
    return changes;
  }

  /// Ids that have both the rank and the row's own id change whenever a row moves.
  bool gave_net_changes() const override {
    return has_lone_rows_ && spec_.kind == rank_kind::row_number && tells_ranks_apart_ &&
           !has_one_place_;
  }

  timestamp advance(std::span<const timestamp> frontiers, timestamp clock) override {
    keys_.expire(keys_.ends_by_idling() ? clock : frontiers[0],
                 [this](key_id key) { drop(partitions_[key]); });
    if (reserve_ttl_ && rows_.size() > sweep_at_) drop_expired_reserves(clock);
    rows_.sweep();
    return spec_.closing ? keys_.closing().earliest_result(frontiers[0]) : start_of_time;
  }

  batch contents(std::span<const batch> /*inputs*/, change_round& round) override {
    for (const key_id key : keys_.ids()) {
      for (const pool_index index : partitions_[key].top) {
        if (rows_[index].shown_as > 0) note(key, index, round.first, change_sign::insertion);
      }
    }
    return finish();
  }

  void save(step_writer& out) override {
    packer_.save_layout(out.layout(0));
    keys_.save(out, [&](key_id key, encoder& entry) {
      const partition& held = partitions_[key];
      for (std::size_t i = 0; i < held.top.size(); ++i) {
        const ranked_row& row = rows_[held.top[i]];
        save_row(row, true, follows_ranks_ ? row.shown_as : static_cast<std::int64_t>(i + 1),
                 entry);
      }
      if (!held.reserve) return;
      for (const auto& each : *held.reserve) save_row(rows_[each.second], false, 0, entry);
    });
  }

  void load_layout(std::size_t /*input*/, decoder& in) override { packer_.load_layout(in, warn_); }

  void load(std::size_t /*input*/, decoder& in) override {
    const key_id key = keys_.load(in);
    partitions_.resize(keys_.id_limit());
    while (!in.at_end()) {
      const bool is_on_top = in.read<bool>();
      const std::string_view sorted_by = in.read_text();
      ranked_row row{{},
                     in.read<std::uint32_t>(),
                     static_cast<std::uint32_t>(sorted_by.size()),
                     in.read<std::int64_t>(),
                     in.read<timestamp>()};
      decoder::expect(row.order_size + sizeof(timestamp) <= row.key_size);
      row.bytes = packer_.load(sorted_by, in, rows_.bytes());
      const pool_index index = rows_.add(row);
      is_on_top ? partitions_[key].top.push_back(index) : reserve(partitions_[key], index);
    }
  }

  std::size_t state_bytes() const override {
    constexpr std::size_t index_bytes = 32;
    return keys_.memory_bytes() + keys_.size() * sizeof(partition) + rows_.memory_bytes() +
           (takes_back_ ? rows_.size() * index_bytes : 0);
  }

 private:
  using sorted_rows = absl::btree_map<std::string_view, pool_index, std::less<>>;

  /// In place of a rank, until the changes of the input row in hand are settled.
  static constexpr std::int64_t entering = -1;

  static constexpr std::size_t untouched = SIZE_MAX;

  struct partition {
    using is_relocatable = void;

    absl::InlinedVector<pool_index, 4> top;
    /// All of these follow those on top. There are some only while the top is full.
    std::unique_ptr<sorted_rows> reserve;
    /// The first place on top that the input row in hand has changed, if any.
    std::size_t first_changed = untouched;
  };

  struct result {
    std::uint64_t mark;
    key_life life;
    /// In result_keys_.
    std::uint32_t key_place;
    pool_index row;
    std::int64_t rank;
  };

  void make_sort_keys(const batch& rows, const column& orders) {
    sort_keys_.clear();
    key_ends_.resize(rows.size() + 1);
    key_ends_[0] = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      append_words(sort_keys_, orders.text(i));
      append_place(sort_keys_, rows, rows.rows()[i]);
      key_ends_[i + 1] = sort_keys_.size();
    }
  }

  bool comes_first(pool_index held) const {
    return compare_words(rows_[held].key(), key_in_hand_) < 0;
  }

  pool_index* place_on_top(partition& held) {
    const auto is_before = [&](pool_index each) { return comes_first(each); };
    if (!follows_ranks_) return std::ranges::partition_point(held.top, is_before);
    // Each row that this passes is about to be read for its new rank.
    return std::find_if(held.top.rbegin(), held.top.rend(), is_before).base();
  }

  /// As insert and settle, where only the first row is kept. `hold` stores the row in hand.
  template <class Hold>
  void replace(key_id key, cause by, const Hold& hold) {
    auto& top = partitions_[key].top;
    if (!top.empty()) {
      if (comes_first(top[0])) return;
      hide(key, top[0], by);
      rows_.remove(top[0]);
      top.pop_back();
    }
    rows_[top.emplace_back(hold())].shown_as = 1;
    note(key, top[0], by, change_sign::insertion);
  }

  template <class Hold>
  void insert(key_id key, const Hold& hold) {
    partition& held = partitions_[key];
    const bool is_beyond =
        takes_back_
            ? held.reserve && !held.reserve->empty() && held.reserve->begin()->first < key_in_hand_
            : spec_.kind == rank_kind::row_number && held.top.size() >= max_rank_ &&
                  (held.top.empty() || comes_first(held.top.back()));
    if (held.top.empty()) emptied_.push_back(key);
    if (is_beyond && !takes_back_) return;
    const pool_index* const place = is_beyond ? held.top.end() : place_on_top(held);
    const pool_index index = hold();
    if (is_beyond) return reserve(held, index);
    touch(key, held.top.insert(place, index));
    enter(key, index);
  }

  /// The row may have expired.
  void erase(key_id key, cause by) {
    partition& held = partitions_[key];
    emptied_.push_back(key);
    if (auto* const place = place_on_top(held);
        place != held.top.end() && rows_[*place].key() == key_in_hand_) {
      hide(key, *place, by);
      rows_.remove(*place);
      touch(key, held.top.erase(place));
    } else if (held.reserve) {
      if (const auto found = held.reserve->extract(key_in_hand_)) rows_.remove(found.mapped());
    }
  }

  void reserve(partition& held, pool_index index) {
    if (!held.reserve) held.reserve = std::make_unique<sorted_rows>();
    held.reserve->emplace(rows_[index].key(), index);
  }

  void enter(key_id key, pool_index index) {
    if (follows_ranks_) return;
    rows_[index].shown_as = entering;
    entered_.emplace_back(key, index);
  }

  void touch(key_id key, const pool_index* place) {
    partition& held = partitions_[key];
    if (held.first_changed == untouched) touched_.push_back(key);
    held.first_changed =
        std::min(held.first_changed, static_cast<std::size_t>(place - held.top.data()));
  }

  void settle(cause by, timestamp now) {
    for (const key_id key : touched_) {
      unmoved_ = std::exchange(partitions_[key].first_changed, untouched);
      fit_top(key, now);
      if (follows_ranks_) hide_moved(key, by);
      for (const pool_index index : pushed_out_) hide(key, index, by);
      if (follows_ranks_) show_top(key, by);
    }
    touched_.clear();
    for (const auto& [key, index] : entered_) {
      if (rows_[index].shown_as != entering) continue;
      rows_[index].shown_as = 1;
      note(key, index, by, change_sign::insertion);
    }
    entered_.clear();
  }

  /// The rank of a row that follows so many on top, which are the unmoved ones and those of ranks_.
  std::uint64_t rank_after(std::size_t before, const partition& held, pool_index index) const {
    if (before == 0 || spec_.kind == rank_kind::row_number) return before + 1;
    // Only rows that are numbered have an offset, so this one is shown.
    const ranked_row& previous = rows_[held.top[before - 1]];
    const auto its_rank =
        ranks_.empty() ? static_cast<std::uint64_t>(previous.shown_as) : ranks_.back();
    if (previous.order() == rows_[index].order()) return its_rank;
    return (spec_.kind == rank_kind::rank ? before : its_rank) + 1;
  }

  bool has_expired(pool_index index, timestamp now) const {
    return reserve_ttl_ && saturating_add(rows_[index].arrived, *reserve_ttl_) <= now;
  }

  /// Moves rows between the top and the reserve until the top is just full, and fills ranks_ and
  /// pushed_out_.
  void fit_top(key_id key, timestamp now) {
    partition& held = partitions_[key];
    ranks_.clear();
    for (std::size_t i = unmoved_; follows_ranks_ && i < held.top.size(); ++i) {
      const std::uint64_t rank = rank_after(i, held, held.top[i]);
      if (rank > max_rank_) break;
      ranks_.push_back(rank);
    }
    const std::size_t kept =
        follows_ranks_ ? unmoved_ + ranks_.size() : std::min(held.top.size(), max_rank_);
    pushed_out_.assign(held.top.begin() + kept, held.top.end());
    held.top.resize(kept);
    for (const pool_index index : pushed_out_)
      takes_back_ ? reserve(held, index) : rows_.remove(index);
    while (held.reserve && !held.reserve->empty()) {
      const pool_index next = held.reserve->begin()->second;
      const std::uint64_t rank = rank_after(held.top.size(), held, next);
      if (rank > max_rank_) break;
      held.reserve->erase(held.reserve->begin());
      if (has_expired(next, now)) {
        rows_.remove(next);
      } else {
        held.top.push_back(next);
        ranks_.push_back(rank);
        enter(key, next);
      }
    }
  }

  std::int64_t shown_at(std::size_t place) const {
    const std::uint64_t rank = ranks_[place - unmoved_];
    return static_cast<std::int64_t>(rank > offset_ ? rank : 0);
  }

  void hide_moved(key_id key, cause by) {
    const auto& top = partitions_[key].top;
    for (std::size_t i = unmoved_; i < top.size(); ++i) {
      const bool has_moved = tells_ranks_apart_ && rows_[top[i]].shown_as != shown_at(i);
      if (has_moved || shown_at(i) == 0) hide(key, top[i], by);
    }
  }

  void show_top(key_id key, cause by) {
    const auto& top = partitions_[key].top;
    for (std::size_t i = unmoved_; i < top.size(); ++i) {
      const bool is_new = std::exchange(rows_[top[i]].shown_as, shown_at(i)) == 0;
      if (is_new && shown_at(i) > 0) note(key, top[i], by, change_sign::insertion);
    }
  }

  void hide(key_id key, pool_index index, cause by) {
    if (rows_[index].shown_as > 0) note(key, index, by, change_sign::retraction);
    rows_[index].shown_as = 0;
  }

  void note(key_id key, pool_index index, cause by, change_sign sign) {
    *results_.extend(1) = {change_mark(by, sign), keys_.life(key), list_key(result_keys_, key),
                           index, rows_[index].shown_as};
  }

  void drop(partition& held) {
    for (const pool_index index : held.top) rows_.remove(index);
    if (held.reserve) {
      for (const auto& each : *held.reserve) rows_.remove(each.second);
    }
    held.top.clear();
    held.reserve.reset();
  }

  void drop_expired_reserves(timestamp clock) {
    for (partition& held : partitions_) {
      if (!held.reserve) continue;
      absl::erase_if(*held.reserve, [&](const auto& each) {
        if (has_expired(each.second, clock)) rows_.remove(each.second);
        return has_expired(each.second, clock);
      });
    }
    rows_.sweep();
    sweep_at_ = 2 * rows_.size();
  }

  batch finish() {
    if (results_.empty()) return {};
    const column partitions = keys_.encoded(result_keys_);
    buffer<packed_row> values(results_.size());
    buffer<std::int64_t> ranks(results_.size());
    change_order order(results_.size());
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const result& each = results_[i];
      const ranked_row& row = rows_[each.row];
      order.add_to_id(partitions.text(each.key_place));
      if (keys_.ends_by_idling()) order.add_to_id(to_nanos(each.life.born));
      if (tells_ranks_apart_) order.add_to_id(each.rank);
      if (!has_one_place_) order.add_to_id(row.id());
      order.end_row(each.mark, time_of(each));
      values[i] = row.values();
      ranks[i] = each.rank;
    }
    std::vector<column> columns = packer_.unpack(values, wanted_);
    if (!spec_.name.empty())
      columns.push_back(gives_rank_ ? column(data_type::bigint, ranks.share()) : column());
    result_keys_.clear();
    results_.clear();
    return {std::move(columns), order.finish()};
  }

  /// LIMIT alone leaves rows their times.
  timestamp time_of(const result& each) const {
    if (spec_.closing) return keys_.closing().result_time(each.life.due);
    return spec_.order.empty() && spec_.name.empty() ? rows_[each.row].time() : end_of_input;
  }

  void save_row(const ranked_row& row, bool is_on_top, std::int64_t rank, encoder& out) const {
    out.write(is_on_top);
    out.write_text(row.key());
    out.write(row.order_size);
    out.write(rank);
    out.write(row.arrived);
    packer_.save(row.values(), out);
  }

  const top_n_spec& spec_;
  std::uint64_t offset_;
  std::uint64_t max_rank_;
  bool takes_back_;
  /// A row that is not on top is forgotten so long after it came.
  std::optional<duration> reserve_ttl_;
  const column_mask& wanted_;
  bool gives_rank_;
  /// Whether a row that moves to another rank counts as another row.
  bool tells_ranks_apart_;
  /// If not, a change costs only the rows that enter and leave the top.
  bool follows_ranks_;
  /// If so, a row that takes another's place counts as an update of it.
  bool has_one_place_;
  std::function<void(const std::string&)> warn_;

  row_packer packer_;
  live_keys keys_;
  large_array<partition> partitions_;
  row_pool<ranked_row> rows_;
  std::size_t sweep_at_ = 0;

  /// Whether no two rows of the last input had the same cause.
  bool has_lone_rows_ = false;
  /// What ranked_row::key would be for each of those rows, and for the one in hand.
  buffer<char> sort_keys_;
  buffer<std::size_t> key_ends_;
  std::string_view key_in_hand_;
  /// Of the partition that is being settled: how many rows on top keep their ranks, and the ranks
  /// of the others.
  std::size_t unmoved_ = 0;
  std::vector<std::uint64_t> ranks_;
  std::vector<pool_index> pushed_out_;
  std::vector<std::pair<key_id, pool_index>> entered_;
  std::vector<key_id> touched_;
  std::vector<key_id> emptied_;
  buffer<key_id> result_keys_;
  buffer<result> results_;
};

}  // namespace

bool holds_rows(const rank_step& step, const column_mask& used) {
  return step.ranks.max_rank || step.offset > 0 || (!step.ranks.name.empty() && used.back());
}

std::unique_ptr<change_operator> make_changing_rank(const operator_setup& setup) {
  return std::make_unique<changing_rank>(setup, std::get<rank_step>(setup.step().op));
}

}  // namespace cep
