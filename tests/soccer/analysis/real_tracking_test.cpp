// Holds the analysis to the providers' labels on public samples of real play, which are small.
#include <iostream>
#include <random>
#include <sstream>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <simdjson.h>

#include "apps/soccer/play/expected_goals.hpp"
#include "tests/cli/expectations.hpp"
#include "tests/soccer/agreement.hpp"
#include "tests/soccer/analysis/analysed.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

/// A CSV file that quotes nothing.
struct plain_table {
  strings names;
  std::vector<strings> rows;

  explicit plain_table(const std::string& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      std::erase(line, '\r');
      strings& cells = names.empty() ? names : rows.emplace_back();
      std::istringstream parts(line + ',');
      for (std::string cell; std::getline(parts, cell, ',');) cells.push_back(cell);
    }
  }

  std::size_t index_of(const std::string& name) const {
    return static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  }

  /// With an error of so many metres in each x and y.
  std::string with_noise(double metres) const {
    std::mt19937 random(1);
    std::normal_distribution<double> error(0, 1);
    std::string text = fmt::format("{}\n", fmt::join(names, ","));
    for (strings cells : rows) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (!names[i].ends_with('x') && !names[i].ends_with('y')) continue;
        cells[i] = fmt::format("{:.2f}", std::stod(cells[i]) + metres * error(random));
      }
      text += fmt::format("{}\n", fmt::join(cells, ","));
    }
    return text;
  }
};

class real_tracking : public testing::Test {
 protected:
  void SetUp() override {
    if (!data_path("tracking/wide.csv")) GTEST_SKIP() << "no tracking data";
  }

  static std::string path_of(const std::string& name) {
    return data_path("tracking/" + name).value_or(name);
  }
  static plain_table table_of(const std::string& name) {
    return plain_table(read_file(path_of(name)));
  }

  static std::vector<player_event> passes_in(const analysed& found, double before = 1e9) {
    std::vector<player_event> passes;
    for (const soccer_result& each : found.of("pass")) {
      if (each.seconds() < before) passes.push_back({each.seconds(), each.text("player")});
    }
    return passes;
  }

  static void expect_wide_targets(double noise) {
    const plain_table frames = table_of("wide.csv");
    const analysed found = analyse_rows(frames.with_noise(noise), {"--pitch=104.9x67.8"});
    std::vector<player_event> labels;
    for (const strings& event : table_of("wide-events.csv").rows) {
      if (event[2] == "pass") labels.push_back({std::stod(event[0]), event[1]});
    }
    agreement passes{1.5};
    passes.add(labels, passes_in(found));
    passes.expect("passes", 0.75, 0.85);
    EXPECT_GE(share_with_agreed_possession(frames, found), 0.87);
    expect_wide_distances(frames, found);
  }

  /// Of the frames in which the ball is alive.
  static double share_with_agreed_possession(const plain_table& frames, const analysed& found) {
    const auto phases = found.of("phase");
    auto next = phases.begin();
    std::string team;
    double alive = 0;
    double agreed = 0;
    for (const strings& row : frames.rows) {
      for (; next != phases.end() && next->seconds() < std::stod(row[0]) / 25 + 0.001; ++next) {
        team = next->text("team_id");
      }
      if (row.at(frames.index_of("ball_status")) != "alive") continue;
      ++alive;
      if (team == (row.at(frames.index_of("team_possession")) == "home" ? "A" : "B")) ++agreed;
    }
    std::cout << "possession: " << agreed << " of " << alive << " frames agree\n";
    return agreed / alive;
  }

  /// Against the sum of the steps between the frames as they were given.
  static void expect_wide_distances(const plain_table& frames, const analysed& found) {
    const auto distances = found.load("distance");
    EXPECT_EQ(distances.size(), 22U);
    double worst = 0;
    for (const auto& [player, metres] : distances) {
      double steps = 0;
      for (std::size_t row = 1, x = frames.index_of(player + "_x"); row < frames.rows.size();
           ++row) {
        const auto step = [&](std::size_t axis) {
          return std::stod(frames.rows[row][axis]) - std::stod(frames.rows[row - 1][axis]);
        };
        steps += std::hypot(step(x), step(x + 1));
      }
      worst = std::max(worst, std::abs(metres / steps - 1));
    }
    std::cout << "distances: at worst " << worst * 100 << "% out\n";
    EXPECT_LE(worst, 0.03);
  }
};

TEST_F(real_tracking, wide_has_the_labelled_passes_and_possession) { expect_wide_targets(0); }

TEST_F(real_tracking, wide_has_them_with_noise_too) { expect_wide_targets(0.05); }

TEST_F(real_tracking, epts_has_the_labelled_passes) {
  constexpr double end_of_labels = 2060 / 25.0;
  std::vector<player_event> labels;
  simdjson::dom::parser parser;
  for (const auto event : simdjson::dom::array(parser.load(path_of("epts-events.json"))["data"])) {
    const std::string_view type = event["type"]["name"];
    const double seconds = event["start"]["time"];
    if ((type == "PASS" || type == "BALL LOST" || type == "BALL OUT") && seconds < end_of_labels) {
      labels.push_back({seconds, std::string(std::string_view(event["from"]["id"]))});
    }
  }
  ASSERT_EQ(labels.size(), 26U);
  const analysed found = analyse_file({path_of("epts.txt"), "--metadata", path_of("epts.xml")});
  agreement passes{0.2};
  passes.add(labels, passes_in(found, end_of_labels));
  passes.expect("passes", 0.9, 0.85);
}

TEST_F(real_tracking, each_clip_of_a_goal_has_one_attempt_which_scores) {
  for (const auto& [name, seconds] :
       std::map<std::string, double>{{"goal1.csv", 9.4}, {"goal2.csv", 8.1}, {"goal3.csv", 6.3}}) {
    for (const double noise : {0.0, 0.05}) {
      const analysed found = analyse_rows(table_of(name).with_noise(noise));
      ASSERT_EQ(found.show("attempt", {"team_id", "outcome", "own_goal"}), "A goal false") << name;
      EXPECT_NEAR(found.of("attempt")[0].seconds(), seconds, 0.2) << name;
    }
  }
}

TEST_F(real_tracking, tracab_has_its_periods_and_both_teams) {
  const analysed found = analyse_file({path_of("tracab.dat"), "--metadata", path_of("tracab.xml")});
  expect_end(found, 0, {"19 rows read, 0 late, 0 rejected", "12 rows outside the periods"});
  EXPECT_EQ(found.show("period", {"period", "ended"}), "1 false; 1 true; 2 false; 2 true");
  expect_pieces(found.show("player", {"team_id", "shirt", "name"}), {"A 1 Player One", "B 9 "});
}

TEST_F(real_tracking, expected_goals_predict_a_league_that_they_were_not_fitted_on) {
  std::array<std::vector<double>, 2> chances;  // Of the misses, and of the goals.
  double squares = 0;
  for (const strings& shot : table_of("shots.csv").rows) {
    if (shot[0] != "England" || shot[1] != "open_play") continue;
    const double chance = soccer::expected_goals(
        {(100 - std::stod(shot[3])) * 1.05, (std::stod(shot[4]) - 50) * 0.68},
        shot[2] == "foot" ? soccer::shot_kind::foot : soccer::shot_kind::header);
    chances.at(std::stoul(shot[7])).push_back(chance);
    squares += std::pow(chance - std::stod(shot[7]), 2);
  }
  auto& [misses, goals] = chances;
  std::ranges::sort(misses);
  double pairs = 0;
  for (const double chance : goals) {
    const auto [below, above] = std::equal_range(misses.begin(), misses.end(), chance);
    pairs += static_cast<double>((below - misses.begin()) + (above - misses.begin())) / 2;
  }
  EXPECT_GE(pairs / static_cast<double>(misses.size() * goals.size()), 0.7775) << "the AUC";
  EXPECT_LE(squares / static_cast<double>(misses.size() + goals.size()), 0.0841)
      << "the Brier score";
}

}  // namespace
}  // namespace cep::test
