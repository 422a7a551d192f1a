#include "libcep/operators/changes/live_keys.hpp"

#include <numeric>
#include <utility>

namespace cep {

std::optional<duration> ttl_of(const operator_setup& setup, const key_rules& keys) {
  if (keys.columns.empty() || keys.closing || setup.input().retracts) return std::nullopt;
  return setup.program.rules.state_ttl;
}

live_keys::live_keys(const schema& input, key_rules rules)
    : rules_(std::move(rules)), closing_(rules_.closing), table_(input, rules_.columns) {}

std::span<const key_id> live_keys::insert(const batch& rows) {
  const std::span<const key_id> keys = table_.insert(rows, rules_.columns);
  lives_.resize(table_.id_limit());
  return keys;
}

void live_keys::extend(key_id key, const batch& rows, row_index row, timestamp now) {
  key_life& life = lives_[key];
  const bool has_timer = life.due != start_of_time && life.due != end_of_time;
  if (life.due == start_of_time || has_expired(key, now)) life.born = now;
  life.due = rules_.idle ? saturating_add(now, *rules_.idle) : closing_.due(rows, row);
  if (!has_timer && life.due != end_of_time) timers_.emplace(life.due, key);
}

void live_keys::expire(timestamp now, const std::function<void(key_id)>& forget) {
  while (!timers_.empty() && timers_.top().first <= now) {
    const key_id key = timers_.top().second;
    timers_.pop();
    const timestamp due = lives_[key].due;
    if (due == start_of_time || due == end_of_time) continue;
    if (due > now) {
      timers_.emplace(due, key);
    } else {
      forget(key);
      erase(key);
    }
  }
}

void live_keys::erase(key_id key) {
  if (table_.contains(key)) table_.erase(key);
  lives_[key] = {};
}

buffer<partition_key> live_keys::partitions(std::span<const key_id> keys) const {
  std::vector<std::size_t> routing(rules_.routing_keys);
  std::iota(routing.begin(), routing.end(), 0);
  return partition_keys(
      {table_.columns(keys), {buffer<timestamp>(keys.size(), start_of_time).share()}}, routing);
}

void live_keys::save_key(key_id key, encoder& out) const {
  table_.save(key, out);
  out.write(lives_[key]);
}

void live_keys::save(step_writer& out,
                     const std::function<void(key_id, encoder&)>& save_state) const {
  const std::vector<key_id> keys = table_.ids();
  const buffer<partition_key> digests = partitions(keys);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    encoder& entry = out.keyed(0, digests[i]);
    save_key(keys[i], entry);
    save_state(keys[i], entry);
  }
}

key_id live_keys::load(decoder& in) {
  const key_id key = table_.load(in);
  decoder::expect(!table_.added().empty());
  lives_.resize(table_.id_limit());
  lives_[key] = in.read<key_life>();
  // An edit may have taken the state_ttl away.
  if (!rules_.idle && !rules_.closing) lives_[key].due = end_of_time;
  if (lives_[key].due != end_of_time) timers_.emplace(lives_[key].due, key);
  return key;
}

std::size_t live_keys::memory_bytes() const {
  return table_.memory_bytes() +
         counted_bytes(table_.size() * sizeof(key_life), lives_.memory_bytes()) +
         timers_.size() * sizeof(timer);
}

}  // namespace cep
