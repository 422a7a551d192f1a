// How far each partition of a source has come, so that the watermark can wait for the slowest.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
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
  /// It is waited for, and its next row has this time.
  void expect(std::size_t partition, timestamp time);
  /// Its number may be given to another.
  void forget(std::size_t partition);
  /// Takes the time of a row of the current partition.
  void advance_to(timestamp time);

  /// The lowest of the highest times of those that are waited for, if any is.
  std::optional<timestamp> slowest() const {
    return awaited_.empty() ? std::nullopt : std::optional(*awaited_.begin());
  }

  /// If the current one is waited for, and has not got beyond `time`: the slowest of the others, or
  /// end_of_time.
  std::optional<timestamp> limit_from(timestamp time) const;

  void save(encoder& out) const;
  void load(decoder& in);

 private:
  struct progress {
    timestamp highest = start_of_time;
    std::uint64_t is_awaited = 0;
  };

  timestamp highest_of(std::size_t partition) const {
    return partition < partitions_.size() ? partitions_[partition].highest : start_of_time;
  }
  void update(std::size_t partition, progress now);

  std::vector<progress> partitions_;
  std::uint64_t current_ = 0;
  /// The highest time of each that is waited for.
  std::multiset<timestamp> awaited_;
};

}  // namespace cep
