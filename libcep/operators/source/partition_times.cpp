#include "libcep/operators/source/partition_times.hpp"

#include <algorithm>
#include <utility>

namespace cep {

void partition_times::turn_to(std::size_t partition) {
  current_ = partition;
  set_awaited(partition, true);
}

void partition_times::set_idle(std::size_t partition) { set_awaited(partition, false); }

void partition_times::set_awaited(std::size_t partition, bool is_awaited) {
  if (partition >= partitions_.size()) partitions_.resize(partition + 1);
  partitions_[partition].is_awaited = is_awaited ? 1 : 0;
  find_slowest();
}

void partition_times::advance_to(timestamp time) {
  if (empty() || time <= partitions_[current_].highest) return;
  if (std::exchange(partitions_[current_].highest, time) == slowest_) find_slowest();
}

void partition_times::find_slowest() {
  slowest_.reset();
  for (const progress& each : partitions_) {
    if (each.is_awaited != 0) slowest_ = std::min(each.highest, slowest_.value_or(end_of_time));
  }
}

void partition_times::save(encoder& out) const {
  out.write_array<progress>(partitions_);
  out.write(current_);
}

void partition_times::load(decoder& in) {
  partitions_ = in.read_array<progress>();
  current_ = in.read<std::uint64_t>();
  decoder::expect(empty() || current_ < partitions_.size());
  find_slowest();
}

}  // namespace cep
