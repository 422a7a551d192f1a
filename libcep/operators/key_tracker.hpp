// Saves the keys of a key_table incrementally. Each is a record, whose one entry is as
// key_table::save_each would write it.
#pragma once

#include <functional>
#include <utility>

#include "libcep/flow/saving/change_tracker.hpp"
#include "libcep/operators/key_table.hpp"

namespace cep {

class key_tracker final : public change_tracker {
 public:
  using state_saver = std::function<void(key_id, encoder&)>;

  key_tracker(const key_table& keys, state_saver save_state)
      : keys_(keys), save_state_(std::move(save_state)) {}

  /// For stage::save.
  void save_all(state_writer& out) const { keys_.save_each(out, save_state_); }

 private:
  std::size_t record_limit() const override { return keys_.id_limit(); }
  std::size_t record_count() const override { return keys_.size(); }
  bool has_record(record_id id) const override {
    return id < keys_.id_limit() && keys_.contains(id);
  }

  void write_records(std::span<const record_id> ids, block_writer& out) const override {
    const buffer<partition_key> digests = keys_.partitions(ids);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      encoder& entry = out.add(ids[i], digests[i]);
      keys_.save(ids[i], entry);
      save_state_(ids[i], entry);
    }
  }

  const key_table& keys_;
  state_saver save_state_;
};

}  // namespace cep
