// Finds what has changed in the state of a stage that only has stage::save, by comparing each save
// with the hashes of the one before.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "libcep/flow/saving/change_tracker.hpp"

namespace cep {

class compared_entries final : public change_tracker {
 public:
  /// The entries of a key are one record. If all have to load in order, they are all one.
  explicit compared_entries(bool keeps_order) : keeps_order_(keeps_order) {}

  /// Before each begin.
  void replace(std::vector<state_entry> entries);
  /// Lets go of the entries, unless some are still to be written.
  void release();
  /// As if it were new.
  void clear();

 private:
  using entry_index = std::uint32_t;
  static constexpr entry_index no_entry = std::numeric_limits<entry_index>::max();

  struct record {
    std::uint64_t hash = 0;
    partition_key key{};
    /// no_entry if the number is free.
    entry_index first = no_entry;
  };

  std::size_t record_limit() const override { return records_.size(); }
  std::size_t record_count() const override { return ids_.size(); }
  bool has_record(record_id id) const override {
    return id < records_.size() && records_[id].first != no_entry;
  }
  void write_records(std::span<const record_id> ids, block_writer& out) const override;
  record_id id_of(partition_key key);

  bool keeps_order_;
  absl::flat_hash_map<partition_key, record_id> ids_;
  std::vector<record> records_;
  std::vector<record_id> free_;
  std::vector<state_entry> entries_;
  /// By entry: the next of its record.
  std::vector<entry_index> next_;
};

}  // namespace cep
