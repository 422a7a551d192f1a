#include "libcep/flow/saving/compared_entries.hpp"

#include <utility>

#include <xxhash.h>

namespace cep {

record_id compared_entries::id_of(partition_key key) {
  const auto [known, is_new] = ids_.try_emplace(key, static_cast<record_id>(records_.size()));
  if (!is_new) return known->second;
  if (free_.empty()) {
    records_.emplace_back();
  } else {
    known->second = free_.back();
    free_.pop_back();
  }
  records_[known->second].key = key;
  return known->second;
}

void compared_entries::replace(std::vector<state_entry> entries) {
  CEP_ASSERT(entries.size() < no_entry);
  stop_writing();
  entries_ = std::move(entries);
  next_.resize(entries_.size());
  std::vector<record> before = records_;
  for (record& each : records_) each = {.key = each.key};
  for (auto index = static_cast<entry_index>(entries_.size()); index-- > 0;) {
    const std::string& bytes = entries_[index].bytes;
    const partition_key key = entries_[index].key.value_or(partition_key{});
    record& own = records_[id_of(keeps_order_ ? partition_key{} : key)];
    own.hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(),
                                    own.hash + static_cast<std::uint32_t>(key));
    next_[index] = std::exchange(own.first, index);
  }
  before.resize(records_.size());
  std::vector<record_id> changed;
  for (record_id id = 0; id < records_.size(); ++id) {
    const bool existed = before[id].first != no_entry;
    if (existed != has_record(id) || before[id].hash != records_[id].hash) changed.push_back(id);
    if (!existed || has_record(id)) continue;
    ids_.erase(records_[id].key);
    free_.push_back(id);
  }
  before_change(changed);
}

void compared_entries::write_records(std::span<const record_id> ids, block_writer& out) const {
  for (const record_id id : ids) {
    for (entry_index index = records_[id].first; index != no_entry; index = next_[index]) {
      out.add(id, entries_[index].key.value_or(partition_key{}), entries_[index].bytes);
    }
  }
}

void compared_entries::release() {
  if (is_writing()) return;
  std::vector<state_entry>().swap(entries_);
  std::vector<entry_index>().swap(next_);
}

void compared_entries::clear() { *this = compared_entries(keeps_order_); }

}  // namespace cep
