// DISTINCT keeps how often each value occurs, so that a sliding window can take its oldest pane
// away at the cost of that pane alone.
#include <string>

#include <absl/container/flat_hash_map.h>

#include "libcep/data/row_key.hpp"
#include "libcep/operators/aggregate/builtin.hpp"
#include "libcep/operators/aggregate/exact_sum.hpp"
#include "libcep/operators/aggregate/integer_sum.hpp"
#include "libcep/operators/aggregate/state_array.hpp"

namespace cep {
namespace {

struct tally {
  std::int64_t count = 0;

  void add(const auto& /*item*/) { ++count; }
  void subtract(const auto& /*item*/) { --count; }
  std::int64_t total() const { return count; }
};

/// Feeds `Summary` each value once. Its answer must not depend on their order, a hash table's.
template <class T, class Summary, auto Result>
class distinct {
  static constexpr bool is_text = std::is_same_v<T, std::string_view>;
  using stored = std::conditional_t<is_text, std::string, std::int64_t>;

 public:
  void add(T item) {
    if constexpr (is_text) {
      count(absl::string_view(item.data(), item.size()), 1);
    } else if constexpr (std::is_same_v<T, double>) {
      count(to_key_word(item), 1);
    } else {
      count(std::int64_t{item}, 1);
    }
  }
  void prefetch_place(std::int64_t item) const requires std::is_same_v<T, std::int64_t> {
    counts_.prefetch(item);
  }
  void merge(const distinct& later) {
    for (const auto& [key, times] : later.counts_) count(key, times);
  }
  void remove(const distinct& oldest) {
    for (const auto& [key, times] : oldest.counts_) count(key, -times);
  }
  auto result() const { return (summary_.*Result)(); }

  void save(encoder& out) const {
    out.write_count(counts_.size());
    for (const auto& [key, times] : counts_) {
      out.write(times);
      if constexpr (is_text) {
        out.write_text(key);
      } else {
        out.write(key);
      }
    }
  }
  void load(decoder& in) {
    for (std::size_t left = in.read_count(); left > 0; --left) {
      const auto times = in.read<std::int64_t>();
      if constexpr (is_text) {
        count(std::string(in.read_text()), times);
      } else {
        count(in.read<std::int64_t>(), times);
      }
    }
  }

  std::size_t heap_bytes() const {
    return counts_.capacity() * (sizeof(stored) + sizeof(std::int64_t) + 1) + text_bytes_;
  }

 private:
  template <class Key>
  void count(const Key& key, std::int64_t times) {
    const auto [entry, is_new] = counts_.try_emplace(key, 0);
    if (is_new) {
      summary_.add(value_of(entry->first));
      if constexpr (is_text) text_bytes_ += key.size();
    }
    entry->second += times;
    if (entry->second != 0) return;
    summary_.subtract(value_of(entry->first));
    if constexpr (is_text) text_bytes_ -= key.size();
    counts_.erase(entry);
  }

  static T value_of(const stored& key) {
    if constexpr (std::is_same_v<T, double>) {
      return from_key_word(key);
    } else {
      return static_cast<T>(key);
    }
  }

  absl::flat_hash_map<stored, std::int64_t> counts_;
  std::size_t text_bytes_ = 0;
  Summary summary_;
};

template <class T>
bound_aggregate count_of() {
  return in_any_order(aggregate_of<distinct<T, tally, &tally::total>>(data_type::bigint));
}

template <class T, class Sum>
bound_aggregate sum_of(data_type argument, bool mean) {
  return in_any_order(mean ? aggregate_of<distinct<T, Sum, &Sum::mean>>(data_type::real)
                           : aggregate_of<distinct<T, Sum, &Sum::total>>(argument));
}

}  // namespace

bound_aggregate count_distinct(data_type argument) {
  if (holds_bytes(argument)) return count_of<std::string_view>();
  if (argument == data_type::real) return count_of<double>();
  return argument == data_type::boolean ? count_of<bool>() : count_of<std::int64_t>();
}

bound_aggregate sum_distinct(data_type argument, bool mean) {
  return argument == data_type::real ? sum_of<double, exact_sum>(argument, mean)
                                     : sum_of<std::int64_t, integer_sum>(argument, mean);
}

}  // namespace cep
