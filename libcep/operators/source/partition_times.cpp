#include "libcep/operators/source/partition_times.hpp"

#include <algorithm>
#include <utility>

namespace cep {

void partition_times::turn_to(std::size_t partition) {
  current_ = partition;
  expect(partition, start_of_time);
}

void partition_times::set_idle(std::size_t partition) {
  update(partition, {highest_of(partition), 0});
}

void partition_times::expect(std::size_t partition, timestamp time) {
  update(partition, {std::max(highest_of(partition), time), 1});
}

void partition_times::forget(std::size_t partition) {
  update(partition, {start_of_time, 0});
  const auto is_blank = [](const progress& each) { return each.highest == start_of_time; };
  // Rows that come after the last partition, as a feed's do after its history, belong to none.
  if (awaited_.empty() && std::ranges::all_of(partitions_, is_blank)) *this = {};
}

void partition_times::advance_to(timestamp time) {
  if (empty() || time <= partitions_[current_].highest) return;
  update(current_, {time, partitions_[current_].is_awaited});
}

std::optional<timestamp> partition_times::limit_from(timestamp time) const {
  if (empty()) return end_of_time;
  const progress& own = partitions_[current_];
  if (own.is_awaited == 0 || own.highest > time) return std::nullopt;
  const auto other = std::next(awaited_.begin(), *awaited_.begin() == own.highest ? 1 : 0);
  return other == awaited_.end() ? end_of_time : *other;
}

void partition_times::update(std::size_t partition, progress now) {
  if (partition >= partitions_.size()) partitions_.resize(partition + 1);
  const progress before = std::exchange(partitions_[partition], now);
  if (before.is_awaited == 0) {
    if (now.is_awaited != 0) awaited_.insert(now.highest);
    return;
  }
  auto node = awaited_.extract(awaited_.find(before.highest));
  node.value() = now.highest;
  if (now.is_awaited != 0) awaited_.insert(std::move(node));
}

void partition_times::save(encoder& out) const {
  out.write_array<progress>(partitions_);
  out.write(current_);
}

void partition_times::load(decoder& in) {
  partitions_ = in.read_array<progress>();
  current_ = in.read<std::uint64_t>();
  decoder::expect(empty() || current_ < partitions_.size());
  awaited_.clear();
  for (const progress& each : partitions_) {
    if (each.is_awaited != 0) awaited_.insert(each.highest);
  }
}

}  // namespace cep
