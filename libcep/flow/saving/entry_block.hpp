// The blocks of a state log. A block holds *records*: each has a number, and replaces all that
// earlier blocks said under that number with some entries, or with none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/flow/snapshot.hpp"

namespace cep {

using record_id = std::uint32_t;

/// What a block says of one entry.
struct entry_head {
  static constexpr std::uint64_t erased = ~std::uint64_t{0};

  record_id record = 0;
  partition_key key{};
  std::uint64_t size = 0;
};

class block_writer {
 public:
  /// Starts an entry. Those of one record are added one after another, and to the same block.
  encoder& add(record_id record, partition_key key);
  /// The same for an entry that is complete.
  void add(record_id record, partition_key key, std::string_view entry);
  void erase(record_id record);

  std::size_t size() const { return entries_.bytes().size() + heads_.size() * sizeof(entry_head); }
  /// It is then empty again.
  std::string finish();

 private:
  void end_entry();

  encoder entries_;
  std::vector<entry_head> heads_;
  /// How many bytes the heads account for.
  std::size_t ended_ = 0;
};

/// A block as it is sent and stored. An empty one, which ends a log, stays empty.
std::string compress_block(std::string_view block);

/// Gives `load` those of the log's latest entries that this instance owns. Throws run_error if a
/// block is damaged.
void load_log(const state_log& log, std::uint32_t instance, std::uint32_t instances,
              const std::function<void(std::string_view)>& load);

}  // namespace cep
