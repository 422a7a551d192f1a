#include "libcep/operators/changes/running_counts.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "libcep/data/row_key.hpp"

namespace cep {
namespace {

constexpr std::int64_t incomplete_count = std::numeric_limits<std::int64_t>::min();
constexpr std::size_t most_sharers = std::numeric_limits<std::uint64_t>::digits;

bool counts_distinct(const aggregate_call& call) {
  return call.function.description == "count distinct";
}

column column_of_counts(const shared_span<std::int64_t>& counts, bool may_be_incomplete) {
  buffer<std::uint64_t> validity(may_be_incomplete ? (counts.size() + 63) / 64 : 0, 0);
  for (std::size_t i = 0; may_be_incomplete && i < counts.size(); ++i)
    validity[i / 64] |= std::uint64_t{counts[i] >= 0} << (i % 64);
  return {data_type::bigint, counts, validity.share()};
}

}  // namespace

bool running_counts::takes(const aggregate_call& call, const schema& input) {
  return call.function.description == "count" ||
         (counts_distinct(call) && !has_offsets(input[call.arguments[0]].type));
}

running_counts::running_counts(const std::vector<aggregate_call>& calls, column_ids ids)
    : ids_(std::move(ids)) {
  for (const aggregate_call& call : calls) {
    counter& added = counters_.emplace_back(counter{call});
    if (!counts_distinct(call)) continue;
    const auto has_room = [&](const shared_values& each) {
      return each.argument == call.arguments[0] && each.counters.size() < most_sharers;
    };
    const auto place = static_cast<std::size_t>(std::ranges::find_if(shared_values_, has_room) -
                                                shared_values_.begin());
    if (place == shared_values_.size()) shared_values_.push_back({call.arguments[0]});
    added.values = place;
    added.bit = std::uint64_t{1} << shared_values_[place].counters.size();
    shared_values_[place].counters.push_back(counters_.size() - 1);
  }
}

void running_counts::grow(std::size_t slot_limit) {
  if (slot_limit <= slot_limit_) return;
  slot_limit_ = slot_limit;
  counts_.resize(slot_limit * counters_.size());
  for (shared_values& each : shared_values_) each.by_slot.resize(slot_limit);
}

std::vector<column> running_counts::run(const batch& rows, std::size_t slot_limit) {
  grow(slot_limit);
  increments_.resize(counters_.size() * steps_.size());
  for (std::size_t i = 0; i < counters_.size(); ++i) test_rows(i, rows);
  for (shared_values& each : shared_values_) {
    if (!rows.empty()) leave_out_repeats(each, rows.column_at(each.argument));
  }
  std::vector<column> columns;
  columns.reserve(counters_.size());
  for (buffer<std::int64_t>& results : count())
    columns.push_back(column_of_counts(results.share().slice(1, results_),
                                       counters_[columns.size()].has_missed_rows));
  steps_.clear();
  results_ = 0;
  return columns;
}

void running_counts::test_rows(std::size_t index, const batch& rows) {
  const counter& each = counters_[index];
  const std::span<const step> steps = steps_;
  const std::span<std::uint8_t> increments = increments_of(index);
  const std::optional<std::size_t> filter = rows.empty() ? std::nullopt : each.call.filter;
  const std::uint8_t* const truths = filter ? rows.column_at(*filter).booleans().data() : nullptr;
  for (std::size_t i = 0; i < steps.size(); ++i)
    increments[i] = steps[i].row == no_row ? 0 : truths == nullptr ? 1 : truths[steps[i].row];
  if (rows.empty()) return;

  const auto refuse_nulls = [&](const column& values) {
    if (!values.may_have_nulls()) return;
    const std::uint64_t* const valid = values.validity().data();
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (const row_index row = steps[i].row; row != no_row)
        increments[i] &= static_cast<std::uint8_t>(valid[row / 64] >> (row % 64));
    }
  };
  if (filter) refuse_nulls(rows.column_at(*filter));
  for (const std::size_t argument : each.call.arguments) refuse_nulls(rows.column_at(argument));
}

std::uint64_t running_counts::add_value(seen_values& seen, std::int64_t word, std::uint64_t bits) {
  if (seen.is_full()) {
    table_bytes_ -= seen.memory_bytes();
    seen.grow();
    table_bytes_ += seen.memory_bytes();
  }
  return seen.add(word, bits);
}

void running_counts::leave_out_repeats(shared_values& shared, const column& values) {
  const std::span<const step> steps = steps_;
  // First the counters that a row counts for, and then those to which its value is new.
  buffer<std::uint64_t> masks(steps.size(), 0);
  for (std::size_t place = 0; place < shared.counters.size(); ++place) {
    const std::uint8_t* const increments = increments_of(shared.counters[place]).data();
    for (std::size_t i = 0; i < steps.size(); ++i)
      masks[i] |= std::uint64_t{increments[i]} << place;
  }
  with_key_words(values, [&](auto word_at) {
    // A table is fetched twice so far ahead, and then its entry, so that the misses overlap.
    constexpr std::size_t ahead = 16;
    seen_values* const tables = shared.by_slot.data();
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (i + 2 * ahead < steps.size()) {
        __builtin_prefetch(tables + steps[i + 2 * ahead].slot);
        if (const step& soon = steps[i + ahead]; soon.row != no_row)
          tables[soon.slot].prefetch(word_at(soon.row));
      }
      if (masks[i] != 0)
        masks[i] = add_value(tables[steps[i].slot], word_at(steps[i].row), masks[i]);
    }
  });
  const std::uint64_t* const fresh = masks.data();
  for (std::size_t place = 0; place < shared.counters.size(); ++place) {
    std::uint8_t* const increments = increments_of(shared.counters[place]).data();
    for (std::size_t i = 0; i < steps.size(); ++i) increments[i] = fresh[i] >> place & 1U;
  }
}

/// Gives each counter's results by their numbers.
std::vector<buffer<std::int64_t>> running_counts::count() {
  const std::size_t width = counters_.size();
  std::vector<buffer<std::int64_t>> results;
  while (results.size() < width) results.emplace_back(results_ + std::size_t{1});
  // A block of steps is taken slot by slot, and then its results are written counter by counter.
  constexpr std::size_t block = 64;
  const std::span<const step> steps = steps_;
  buffer<std::int64_t> befores(block * width);
  for (std::size_t first = 0; width > 0 && first < steps.size(); first += block) {
    const std::size_t size = std::min(block, steps.size() - first);
    for (std::size_t i = 0; i < size; ++i) {
      const std::size_t soon = steps[std::min(first + i + 16, steps.size() - 1)].slot * width;
      __builtin_prefetch(&counts_[soon]);
      __builtin_prefetch(&counts_[soon + width - 1]);
      std::int64_t* const counts = &counts_[steps[first + i].slot * width];
      const std::uint8_t* increment = &increments_[first + i];
      for (std::size_t j = 0; j < width; ++j, increment += steps.size()) {
        befores[i * width + j] = counts[j];
        counts[j] += *increment;
      }
    }
    for (std::size_t j = 0; j < width; ++j) {
      const std::uint8_t* const increments = &increments_of(j)[first];
      std::int64_t* const to = results[j].data();
      for (std::size_t i = 0; i < size; ++i) {
        const std::int64_t before = befores[i * width + j];
        to[steps[first + i].before] = before;
        to[steps[first + i].after] = before + increments[i];
      }
    }
  }
  return results;
}

void running_counts::clear(slot_id slot) {
  std::fill_n(counts_.data() + slot * counters_.size(), counters_.size(), 0);
  for (shared_values& each : shared_values_)
    table_bytes_ -= std::exchange(each.by_slot[slot], {}).memory_bytes();
}

void running_counts::load_ids(decoder& in) {
  const std::optional<column_ids> saved = read_ids(in);
  decoder::expect(saved.has_value());
  saved_places_ = find_ids(ids_, saved.value());
  saved_count_ = saved.value().size();
}

void running_counts::save(slot_id slot, encoder& out) const {
  const std::int64_t* counted = counts_.data() + slot * counters_.size();
  for (const counter& each : counters_) {
    out.write(*counted++);
    out.write_array<std::int64_t>(
        each.values ? shared_values_[*each.values].by_slot[slot].with_bit(each.bit)
                    : std::vector<std::int64_t>());
  }
}

void running_counts::load(slot_id slot, decoder& in) {
  decoder::expect(saved_places_.size() == counters_.size());
  grow(slot + std::size_t{1});
  std::vector<std::pair<std::int64_t, std::vector<std::int64_t>>> saved(saved_count_);
  for (auto& [counted, words] : saved) {
    counted = in.read<std::int64_t>();
    words = in.read_array<std::int64_t>();
  }
  for (std::size_t i = 0; i < counters_.size(); ++i) {
    counter& each = counters_[i];
    const std::optional<std::size_t> place = saved_places_[i];
    const std::int64_t counted = place ? saved[*place].first : incomplete_count;
    counts_[slot * counters_.size() + i] = counted;
    each.has_missed_rows = each.has_missed_rows || counted < 0;
    if (!place || !each.values) continue;
    for (const std::int64_t word : saved[*place].second)
      add_value(shared_values_[*each.values].by_slot[slot], word, each.bit);
  }
}

std::size_t running_counts::memory_bytes() const {
  return slot_limit_ * (counters_.size() * sizeof(std::int64_t) +
                        shared_values_.size() * sizeof(seen_values)) +
         table_bytes_;
}

}  // namespace cep
