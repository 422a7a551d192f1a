// How often each value of any type occurs, in the order of the values.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/container/btree_map.h>

#include "libcep/state/encoding.hpp"

namespace cep {

class value_counts {
 public:
  /// Gives how often it occurs now.
  std::int64_t count(std::string_view key, std::int64_t times) {
    auto entry = counts_.find(absl::string_view(key.data(), key.size()));
    if (entry == counts_.end()) {
      entry = counts_.emplace(key, 0).first;
      bytes_ += key.size() + entry_bytes;
    }
    if (const std::int64_t now = entry->second += times; now != 0) return now;
    bytes_ -= key.size() + entry_bytes;
    counts_.erase(entry);
    return 0;
  }

  auto begin() const { return counts_.begin(); }
  auto end() const { return counts_.end(); }
  std::size_t heap_bytes() const { return bytes_; }

  void save(encoder& out) const {
    write_list(out, counts_, [](encoder& to, const auto& each) {
      to.write_text(each.first);
      to.write(each.second);
    });
  }

  /// Gives each saved value and its count to `add`.
  template <class Add>
  static void load(decoder& in, const Add& add) {
    for (std::size_t left = in.read_count(); left > 0; --left) {
      const std::string_view key = in.read_text();
      add(key, in.read<std::int64_t>());
    }
  }

 private:
  static constexpr std::size_t entry_bytes = 48;

  absl::btree_map<std::string, std::int64_t> counts_;
  std::size_t bytes_ = 0;
};

}  // namespace cep
