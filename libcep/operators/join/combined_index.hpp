// An inverted index from all of a row's keys together to event ids: a hash table whose buckets
// chain through the rows, newest first. A chain ends at the first row that has expired, so expiry
// frees the entries without touching them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "libcep/operators/join/event_store.hpp"
#include "libcep/operators/join/join.hpp"

namespace cep {

/// A row that has looked for its keys, and a row of the other side that has them.
struct found_pair {
  event_id probe;
  event_id match;
};

class combined_index {
 public:
  combined_index(const join_spec& spec, per_side<event_store>& stores);

  /// Prepares for rows that have just been stored, from `first` on.
  void admit(join_side side, event_id first, const batch& rows);

  /// Lets the row be found. Rows are inserted oldest first; none before `oldest` is alive.
  void insert(join_side side, event_id id, event_id oldest) {
    table& own = tables_[side];
    if (static_cast<event_id>(id - oldest) > own.heads.size() / 2) [[unlikely]] {
      resize(side, oldest, id);
    }
    __builtin_prefetch(&own.head_of(hash_of(own.records->record(id + 2 * rows_ahead))));
    link_in(own, id, oldest);
  }

  /// Calls `visit` with each row of the other side, among those inserted in [oldest, end), that has
  /// this row's keys: newest first, until it answers false.
  template <class Visit>
  void probe(join_side side, event_id id, event_id oldest, event_id end, Visit visit) {
    table& other = tables_[opposite(side)];
    const std::uint64_t* const own = tables_[side].records->record(id);
    const std::uint32_t hash = hash_of(own);
    prefetch_for(side, id, oldest, end);
    for (event_id at = other.head_of(hash); is_within(at, oldest, end);) {
      const std::uint64_t* const found = other.records->record(at);
      if (hash_of(found) == hash && same_keys(side, own, found) && !visit(at)) return;
      end = at;
      at = older_of(found);
    }
  }

  /// As `insert` for each row that can match.
  void insert_all(join_side side, id_range rows, event_id oldest);
  /// As `probe` for each row that can match, with the chains followed side by side so that no step
  /// waits for the one before it. `found` is replaced, and has each probe's matches newest first.
  /// Gives the number of steps; once that is over `most_steps`, it gives up.
  std::size_t probe_all(join_side side, id_range probes, id_range inserted, std::size_t most_steps,
                        buffer<found_pair>& found);

  /// Forgets the rows before `oldest`; those before `inserted_end` have been inserted.
  void drop_before(join_side side, event_id oldest, event_id inserted_end);
  std::size_t memory_bytes() const;

 private:
  static constexpr event_id rows_ahead = 8;

  using key_pair = per_side<const stored_column*>;

  struct table {
    record_ring* records = nullptr;
    /// The last word of a record that a probe reads.
    std::size_t last_key_slot = 0;
    /// The newest row in each bucket. An id so old that it has wrapped round to a live row leads
    /// only to rows of another bucket, which have other hashes.
    std::vector<event_id> heads;
    unsigned shift = 0;

    event_id& head_of(std::uint32_t hash) { return heads[hash >> shift]; }
  };

  /// Where a probe has got to in its chain.
  struct chain_cursor {
    event_id probe;
    std::uint32_t hash;
    event_id at;
  };

  /// A record's first word has the hash of its keys, and below that the previous row in its bucket,
  /// or its own id if there is none.
  static std::uint32_t hash_of(const std::uint64_t* record) {
    return static_cast<std::uint32_t>(*record >> 32U);
  }
  static event_id older_of(const std::uint64_t* record) { return static_cast<event_id>(*record); }

  static bool is_within(event_id id, event_id oldest, event_id end) {
    return id_range{oldest, end}.contains(id);
  }

  static void link_in(table& own, event_id id, event_id oldest) {
    std::uint64_t* const record = own.records->record(id);
    link_in(record, own.head_of(hash_of(record)), id, oldest);
  }

  static void link_in(std::uint64_t* record, event_id& head, event_id id, event_id oldest) {
    *record = std::uint64_t{hash_of(record)} << 32U | (is_within(head, oldest, id) ? head : id);
    head = id;
  }

  /// A probe reads a bucket and then its rows, each found by the one before. So each is fetched for
  /// a probe that is some rows nearer. Unless this is inlined, GCC finds that it has no effect and
  /// drops the call.
  [[gnu::always_inline]] void prefetch_for(join_side side, event_id id, event_id oldest,
                                           event_id end) {
    const auto own = tables_[side].records->reader();
    table& other = tables_[opposite(side)];
    const auto record = other.records->reader();
    // Where a chain ends, this stays with a row that is in the cache.
    const auto live = [=](event_id at) {
      return record(oldest + std::min<event_id>(at - oldest, end - oldest));
    };
    constexpr event_id depth = std::tuple_size_v<decltype(coming_)>;
    __builtin_prefetch(&other.head_of(hash_of(own(id + (depth + 1) * rows_ahead))));
    event_id at = other.head_of(hash_of(own(id + depth * rows_ahead)));
    for (auto& fetched : coming_) {
      __builtin_prefetch(live(at));
      __builtin_prefetch(live(at) + other.last_key_slot);
      at = older_of(live(std::exchange(fetched[side][id % rows_ahead], at)));
    }
  }

  bool same_keys(join_side side, const std::uint64_t* own, const std::uint64_t* other) const {
    for (const key_pair& key : keys_) {
      if (!key[side]->equals(own, *key[opposite(side)], other)) return false;
    }
    return true;
  }

  void resize(join_side side, event_id oldest, event_id inserted_end);
  void start_chains(join_side side, id_range probes, id_range inserted);
  void step_chains(const table& other, event_id oldest, buffer<found_pair>& found);

  const per_side<event_store>& stores_;
  std::vector<key_pair> keys_;
  per_side<table> tables_;
  /// For the first few places in a chain, the rows that each side has last asked for.
  std::array<per_side<std::array<event_id, rows_ahead>>, 3> coming_{};
  buffer<std::uint64_t> hashes_;
  buffer<chain_cursor> cursors_;
};

}  // namespace cep
