// The keys of a grouping or a ranking, and when each is forgotten.
#pragma once

#include <functional>
#include <queue>

#include "libcep/operators/changes/change_operator.hpp"
#include "libcep/operators/closing_key.hpp"
#include "libcep/operators/key_table.hpp"

namespace cep {

struct key_life {
  /// When its first row came. With the key, it tells one life from the next.
  timestamp born = start_of_time;
  /// When it ends; start_of_time if it has not begun.
  timestamp due = start_of_time;
};

struct key_rules {
  std::vector<std::size_t> columns;
  /// See group_step.
  std::size_t routing_keys = 0;
  std::optional<closing_key> closing;
  /// A life ends so long after its last row, and a later row begins another.
  std::optional<duration> idle;
};

/// The state_ttl, if it applies to these keys. Those of rows that can be retracted have to stay.
std::optional<duration> ttl_of(const operator_setup& setup, const key_rules& keys);

/// Lists the key unless it is the last in the list, as it is for most results. Gives its place.
inline std::uint32_t list_key(buffer<key_id>& keys, key_id key) {
  if (keys.empty() || keys.back() != key) keys.push_back(key);
  return static_cast<std::uint32_t>(keys.size() - 1);
}

class live_keys {
 public:
  live_keys(const schema& input, key_rules rules);

  std::span<const key_id> insert(const batch& rows);
  std::size_t size() const { return table_.size(); }
  std::size_t id_limit() const { return table_.id_limit(); }
  std::vector<key_id> ids() const { return table_.ids(); }
  bool contains(key_id key) const { return key < id_limit() && table_.contains(key); }
  /// By the last insert.
  std::span<const key_id> added() const { return table_.added(); }
  const key_life& life(key_id key) const { return lives_[key]; }

  /// Starts to bring a key that comes soon after `place` into the cache, with the caller's state.
  template <class States>
  void fetch_ahead(std::span<const key_id> keys, std::size_t place, const States& states) const {
    const key_id soon = keys[std::min(place + 16, keys.size() - 1)];
    __builtin_prefetch(&lives_[soon]);
    __builtin_prefetch(&states[soon]);
  }

  /// Whether the key's life has ended unnoticed.
  bool has_expired(key_id key, timestamp now) const {
    return rules_.idle && lives_[key].due != start_of_time && lives_[key].due <= now;
  }
  /// Notes a row of the key.
  void renew(key_id key, const batch& rows, row_index row, timestamp now) {
    if (rules_.idle || lives_[key].due == start_of_time) extend(key, rows, row, now);
  }
  /// Erases each key whose life has ended by then, after giving it to `forget`.
  void expire(timestamp now, const std::function<void(key_id)>& forget);
  /// It may have been erased already.
  void erase(key_id key);

  bool ends_by_idling() const { return rules_.idle.has_value(); }
  const closing_rule& closing() const { return closing_; }

  std::vector<column> columns(std::span<const key_id> keys) const { return table_.columns(keys); }
  /// What the ids of the keys' rows begin with, before the time of birth if lives end by idling.
  column encoded(std::span<const key_id> keys) const { return table_.encoded(keys); }

  void save(step_writer& out, const std::function<void(key_id, encoder&)>& save_state) const;
  /// The parts of that: what the entries are filed under, and what one begins with.
  buffer<partition_key> partitions(std::span<const key_id> keys) const;
  void save_key(key_id key, encoder& out) const;
  key_id load(decoder& in);
  std::size_t memory_bytes() const;

 private:
  using timer = std::pair<timestamp, key_id>;

  void extend(key_id key, const batch& rows, row_index row, timestamp now);

  key_rules rules_;
  closing_rule closing_;
  key_table table_;
  large_array<key_life> lives_;
  /// One or more for each life that can end. One that is early is set again when it fires.
  std::priority_queue<timer, large_array<timer>, std::greater<>> timers_;
};

}  // namespace cep
