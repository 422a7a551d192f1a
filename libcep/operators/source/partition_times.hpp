// How far each partition of a source has come, so that the watermark can wait for the slowest.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libcep/state/encoding.hpp"

namespace cep {

class partition_times {
 public:
  /// Whether the source has no partitions.
  bool empty() const { return partitions_.empty(); }

  /// The rows that follow are from this partition, which is waited for from now on.
  void turn_to(std::size_t partition);
  /// It is not waited for until its next turn.
  void set_idle(std::size_t partition);
  /// Takes the time of a row of the current partition.
  void advance_to(timestamp time);

  /// The lowest of the highest times of those that are waited for, if any is.
  std::optional<timestamp> slowest() const { return slowest_; }

  void save(encoder& out) const;
  void load(decoder& in);

 private:
  struct progress {
    timestamp highest = start_of_time;
    std::uint64_t is_awaited = 0;
  };

  void set_awaited(std::size_t partition, bool is_awaited);
  void find_slowest();

  std::vector<progress> partitions_;
  std::uint64_t current_ = 0;
  std::optional<timestamp> slowest_;
};

}  // namespace cep
