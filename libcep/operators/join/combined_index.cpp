#include "libcep/operators/join/combined_index.hpp"

#include <algorithm>
#include <bit>

namespace cep {
namespace {

constexpr std::size_t fewest_buckets = 64;
/// How far a loop over many rows looks ahead, which is further than one that does more for each.
constexpr event_id far_ahead = 64;

}  // namespace

combined_index::combined_index(const join_spec& spec, per_side<event_store>& stores)
    : stores_(stores) {
  for (std::size_t key = 0; key < spec.keys[left_side].size(); ++key) {
    keys_.push_back({&stores[left_side].column_at(spec.keys[left_side][key]),
                     &stores[right_side].column_at(spec.keys[right_side][key])});
  }
  for (const join_side side : both_sides) {
    table& own = tables_[side];
    own.records = &stores[side].records();
    for (const key_pair& key : keys_)
      own.last_key_slot = std::max(own.last_key_slot, key[side]->slot());
    resize(side, first_event_id, first_event_id);
  }
}

void combined_index::admit(join_side side, event_id first, const batch& rows) {
  hashes_.resize(rows.size());
  std::fill(hashes_.begin(), hashes_.end(), 0);
  for (const key_pair& key : keys_) key[side]->mix_into(first, hashes_);
  tables_[side].records->fill_last(rows.size(), 0,
                                   [hashes = hashes_.data()](std::size_t i) { return hashes[i]; });
}

void combined_index::resize(join_side side, event_id oldest, event_id inserted_end) {
  const std::size_t rows = static_cast<event_id>(inserted_end - oldest);
  const std::size_t buckets = std::bit_ceil(std::max(fewest_buckets, 3 * rows));
  table& own = tables_[side];
  own.heads = std::vector<event_id>(buckets, oldest - 1);
  own.shift = static_cast<unsigned>(32 - std::countr_zero(buckets));
  for (event_id id = oldest; id != inserted_end; ++id) {
    if ((stores_[side].flags(id) & unmatchable) == 0) link_in(own, id, oldest);
  }
}

void combined_index::insert_all(join_side side, id_range rows, event_id oldest) {
  table& own = tables_[side];
  if (id_range{oldest, rows.end}.size() > own.heads.size() / 2)
    return resize(side, oldest, rows.end);
  const auto record = own.records->writer();
  const auto flags = stores_[side].flags_reader();
  event_id* const heads = own.heads.data();
  const unsigned shift = own.shift;
  for (event_id id = rows.begin; id != rows.end; ++id) {
    __builtin_prefetch(heads + (hash_of(record(id + far_ahead)) >> shift));
    if ((*flags(id) & unmatchable) == 0)
      link_in(record(id), heads[hash_of(record(id)) >> shift], id, oldest);
  }
}

void combined_index::start_chains(join_side side, id_range probes, id_range inserted) {
  const table& other = tables_[opposite(side)];
  const auto own = tables_[side].records->reader();
  const auto flags = stores_[side].flags_reader();
  const event_id* const heads = other.heads.data();
  const unsigned shift = other.shift;
  cursors_.resize(probes.size());
  chain_cursor* next = cursors_.data();
  for (event_id id = probes.begin; id != probes.end; ++id) {
    __builtin_prefetch(heads + (hash_of(own(id + far_ahead)) >> shift));
    const std::uint32_t hash = hash_of(own(id));
    const event_id at = heads[hash >> shift];
    *next = {id, hash, at};
    next += static_cast<unsigned>(is_within(at, inserted.begin, inserted.end)) &
            static_cast<unsigned>((*flags(id) & unmatchable) == 0);
  }
  cursors_.resize(static_cast<std::size_t>(next - cursors_.data()));
}

void combined_index::step_chains(const table& other, event_id oldest, buffer<found_pair>& found) {
  const auto record = other.records->reader();
  const std::size_t last_slot = other.records->width() - 1;
  const std::span<chain_cursor> cursors = cursors_;
  const auto fetch = [&](std::size_t i) __attribute__((always_inline)) {
    __builtin_prefetch(record(cursors[i].at));
    __builtin_prefetch(record(cursors[i].at) + last_slot);
  };
  const std::size_t ahead = std::min<std::size_t>(far_ahead / 2, cursors.size());
  for (std::size_t i = 0; i < ahead; ++i) fetch(i);
  found_pair* pair = found.extend(cursors.size());
  chain_cursor* kept = cursors.data();
  for (std::size_t i = 0; i < cursors.size(); ++i) {
    fetch(std::min(i + ahead, cursors.size() - 1));
    const auto [probe, hash, at] = cursors[i];
    const std::uint64_t link = *record(at);
    *pair = {probe, at};
    pair += hash_of(&link) == hash ? 1 : 0;
    *kept = {probe, hash, older_of(&link)};
    kept += is_within(older_of(&link), oldest, at) ? 1 : 0;
  }
  found.resize(static_cast<std::size_t>(pair - found.data()));
  cursors_.resize(static_cast<std::size_t>(kept - cursors.data()));
}

std::size_t combined_index::probe_all(join_side side, id_range probes, id_range inserted,
                                      std::size_t most_steps, buffer<found_pair>& found) {
  const table& other = tables_[opposite(side)];
  found.clear();
  start_chains(side, probes, inserted);
  std::size_t steps = 0;
  while (!cursors_.empty()) {
    steps += cursors_.size();
    if (steps > most_steps) return steps;
    step_chains(other, inserted.begin, found);
  }
  const auto own = tables_[side].records->reader();
  const auto record = other.records->reader();
  for (const key_pair& key : keys_) {
    const found_pair* const end = std::remove_if(found.begin(), found.end(), [&](found_pair pair) {
      return !key[side]->equals(own(pair.probe), *key[opposite(side)], record(pair.match));
    });
    found.resize(static_cast<std::size_t>(end - found.data()));
  }
  return steps;
}

void combined_index::drop_before(join_side side, event_id oldest, event_id inserted_end) {
  const table& own = tables_[side];
  const std::size_t rows = static_cast<event_id>(inserted_end - oldest);
  if (own.heads.size() > 64 * std::max(rows, fewest_buckets)) resize(side, oldest, inserted_end);
}

std::size_t combined_index::memory_bytes() const {
  return (tables_[left_side].heads.size() + tables_[right_side].heads.size()) * sizeof(event_id);
}

}  // namespace cep
