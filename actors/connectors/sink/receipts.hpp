// What a peer has said of rows that were sent together, and which it may answer in any order. By
// this a client sends no row twice for the sake of its neighbour.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "actors/connectors/sink/feed_sink.hpp"

namespace cep {

struct receipt {
  bool is_answered = false;
  /// Empty if the row was taken.
  std::string refusal;
};

class receipts {
 public:
  /// The receipt to fill in for a row, which stays in place until it is collected or forgotten.
  /// Null if the row has one already.
  receipt* open(std::uint64_t number) {
    const auto [found, is_new] = by_number_.try_emplace(number);
    return is_new ? &found->second : nullptr;
  }

  /// Those rows are to be sent again.
  void forget_unanswered() {
    std::erase_if(by_number_, [](const auto& each) { return !each.second.is_answered; });
  }

  /// What sink_client::deliver returns, or throws.
  std::size_t collect(payload rows) {
    std::size_t bytes = 0;
    while (!rows.text.empty()) {
      const auto found = by_number_.find(number_of(rows));
      if (found == by_number_.end() || !found->second.is_answered) break;
      if (!found->second.refusal.empty()) {
        if (bytes > 0) break;
        throw refused_row(by_number_.extract(found).mapped().refusal);
      }
      by_number_.erase(found);
      bytes += rows.take_row().size();
    }
    return bytes;
  }

 private:
  std::map<std::uint64_t, receipt> by_number_;
};

}  // namespace cep
