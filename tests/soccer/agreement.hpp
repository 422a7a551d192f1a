// The precision and recall of reported events, against those that happened.
#pragma once

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

namespace cep::test {

struct player_event {
  double seconds = 0;
  /// Empty if a label does not say.
  std::string player;
};

struct agreement {
  /// In seconds.
  double tolerance = 0;
  double happened = 0;
  double reported = 0;
  double agreed = 0;

  /// Each report can stand for one event only: the same player's, at nearly the same time.
  void add(const std::vector<player_event>& events, std::vector<player_event> reports) {
    happened += static_cast<double>(events.size());
    reported += static_cast<double>(reports.size());
    for (const player_event& event : events) {
      const auto match = std::ranges::find_if(reports, [&](const player_event& each) {
        return (event.player.empty() || each.player == event.player) &&
               std::abs(each.seconds - event.seconds) <= tolerance;
      });
      if (match == reports.end()) continue;
      ++agreed;
      reports.erase(match);
    }
  }

  void expect(const char* what, double precision, double recall) const {
    std::cout << what << ": " << happened << " happened, " << reported << " reported, " << agreed
              << " agree\n";
    EXPECT_GE(happened * (1 - recall), 0.99) << "too few " << what << " to tell that from 100%";
    EXPECT_GE(agreed / reported, precision) << "the precision of " << what;
    EXPECT_GE(agreed / happened, recall) << "the recall of " << what;
  }
};

}  // namespace cep::test
