// What the analysis finds in scripted play: shots, passes, possession, ends and load.
#include <random>
#include <sstream>

#include <gtest/gtest.h>

#include "tests/cli/expectations.hpp"
#include "tests/soccer/analysis/analysed.hpp"
#include "tests/soccer/analysis/clip.hpp"

namespace cep::test {
namespace {

std::string attempts_in(const clip& play, bool has_heights = true) {
  return analyse_rows(play.long_form(has_heights))
      .show("attempt", {"player", "team_id", "outcome"});
}

TEST(attempts, have_the_expected_goals_of_their_distance_and_angle) {
  const double log_odds = -1.1332 - 0.1056 * 12 + 1.6637 * 2 * std::atan(3.66 / 12);
  EXPECT_NEAR(analyse_rows(pass_and_goal().long_form()).of("attempt").at(0).number("xg"),
              1 / (1 + std::exp(-log_odds)), 1e-4);
}

TEST(attempts, are_stopped_by_the_keeper_or_miss_wide_or_high) {
  EXPECT_EQ(attempts_in(pass_and_shot({{4.6, 50.6, -2.8}, {9, 50.6, -2.8}})), "home_9 A stopped");
  EXPECT_EQ(attempts_in(pass_and_shot({{4.8, 56.5, 7}, {6, 56.5, 7}})), "home_9 A missed");
  EXPECT_EQ(attempts_in(pass_and_shot({{4.8, 56.5, 0, 4}, {6, 56.5, 0}})), "home_9 A missed");
}

TEST(attempts, count_once_for_the_shooter_if_the_keeper_only_deflects_them) {
  EXPECT_EQ(attempts_in(pass_and_shot({{4.6, 50.6, -2.8}, {5.2, 54, 1}, {6, 54, 1}})),
            "home_9 A goal");
}

TEST(attempts, include_an_own_goal_which_has_no_expected_goals) {
  const clip play{
      4,
      {{"away_4", {{0, 40, 0}}}, {"ball", {{0, 40.5, 0}, {1, 40.5, 0}, {2, 54, 2}, {4, 54, 2}}}}};
  const analysed found = analyse_rows(play.with_keepers().long_form());
  EXPECT_EQ(found.show("attempt", {"player", "team_id", "outcome", "own_goal", "xg"}),
            "away_4 A goal true 0");
}

TEST(attempts, are_found_if_every_third_frame_lacks_the_ball) {
  std::istringstream lines(pass_and_goal().long_form());
  std::string rows;
  int balls = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("ball") == std::string::npos || ++balls % 3 != 0) rows += line + '\n';
  }
  EXPECT_EQ(analyse_rows(rows).show("attempt", {"ts", "player", "outcome"}), "4.0 home_9 goal");
}

TEST(attempts, score_in_a_clip_that_ends_on_the_goal_line) {
  EXPECT_EQ(attempts_in(pass_and_shot({{4.6, 52.4, 0}})), "home_9 A goal");
}

// Without heights, a ball over the bar looks like a goal. A height of 0 throughout is no height.
TEST(attempts, are_told_by_the_restart_if_there_are_no_heights) {
  const clip goal_kick =
      pass_and_shot({{4.8, 56.5, 0}, {6, 56.5, 0}, {10, 50.5, -3}, {13, 50.5, -3}, {15, 20, -20}});
  const clip kick_off =
      pass_and_shot({{4.7, 53.5, 0}, {8, 53.5, 0}, {13, 0, 0}, {16, 0, 0}, {17, 10, 10}},
                    {{"away_9", {{0, 0.5, -0.2}}}});
  for (const bool has_zeros : {false, true}) {
    EXPECT_EQ(attempts_in(goal_kick, has_zeros), "home_9 A missed");
    EXPECT_EQ(attempts_in(kick_off, has_zeros), "home_9 A goal");
  }
}

TEST(attempts, are_told_by_the_restart_if_the_frames_of_a_dead_ball_are_left_out) {
  const auto alive_only = [](double x, double y) {
    // The frames break off as the ball reaches the line, and go on at 40 s.
    const clip play =
        pass_and_shot({{4.6, 52.4, 0}, {40, x, y}, {41, x - 10, y}}, {{"away_9", {{0, 0.5, 0}}}});
    std::string rows = play.wide_form();
    const std::size_t first_dead = rows.find("\n116,");
    return analyse_rows(rows.erase(first_dead, rows.find("\n1000,") - first_dead));
  };
  EXPECT_EQ(alive_only(0, 0).show("attempt", {"player", "outcome"}), "home_9 goal");
  const analysed goal_kick = alive_only(50.5, -3);
  EXPECT_EQ(goal_kick.show("attempt", {"player", "outcome"}), "home_9 missed");
  EXPECT_EQ(goal_kick.show("pass", {"ts", "player", "kind"}),
            "1.0 home_7 open_play; 40.0 away_1 goal_kick");
}

TEST(passes, include_a_header_and_one_that_is_lost_makes_a_turnover) {
  const clip play{7,
                  {{"home_7", {{0, 0, 10}}},
                   {"home_8", {{0, 15, 10}}},
                   {"away_4", {{0, 15, -5}}},
                   {"ball",
                    {{0, 0.5, 10},
                     {1, 0.5, 10},
                     {2, 8, 10, 5},
                     {3, 15, 10, 2.1},
                     {5, 15, -4.6},
                     {7, 15, -4.6}}}}};
  const analysed found = analyse_rows(play.with_keepers().long_form());
  EXPECT_EQ(found.show("pass", {"ts", "player", "receiver", "completed"}),
            "1.0 home_7 home_8 true; 3.0 home_8 null false");
  EXPECT_EQ(found.show("turnover", {"player", "team_id", "winner"}), "home_8 A away_4");
}

double seconds_on_the_ball(const analysed& found) {
  std::map<std::string, double> millis;
  for (const soccer_result& each : found.of("possession"))
    millis[each.text("player_id")] = each.number("time");
  double sum = 0;
  for (const auto& [id, time] : millis) sum += time;
  return sum / 1000;
}

TEST(ball_possession, stops_while_the_ball_is_called_dead_or_is_out) {
  clip held = clip{20, {{"home_7", {{0, 0, 0}}}, {"ball", {{0, 0.5, 0}}}}}.with_keepers();
  EXPECT_NEAR(seconds_on_the_ball(analyse_rows(held.wide_form())), 20, 0.5);
  held.dead = {5, 17};
  EXPECT_NEAR(seconds_on_the_ball(analyse_rows(held.wide_form())), 8, 0.5);
  // It crosses the touchline at 7 s.
  held.objects["ball"] = {{0, 0.5, 0}, {5, 0.5, 0}, {7.2, 0.5, 37.4}, {20, 0.5, 37.4}};
  EXPECT_NEAR(seconds_on_the_ball(analyse_rows(held.long_form())), 7, 0.5);
}

/// The teams walk to their other ends from 10 to 30 s, and home then scores towards low x. home_7
/// is replaced by home_12 at the break, and they walk at 1 and at 2 m/s.
clip two_halves() {
  return {36,
          {{"home_1", {{0, -47, 1}, {10, -47, 1}, {30, 47, -1}, {36, 47, -1}}},
           {"away_1", {{0, 47, 9}, {10, 47, 9}, {30, -47, -9}, {36, -47, -9}}},
           {"home_9", {{0, -0.4, 0}, {10, -0.4, 0}, {30, 0.4, 0}, {36, 0.4, 0}}},
           {"home_7", {{0, -20, 0}, {10, -20, 10}}},
           {"home_12", {{30, 20, 0}, {36, 20, 12}}},
           {"ball", {{0, 0, 0}, {32, 0, 0}, {34, -54, 0}, {36, -54, 0}}}}};
}

TEST(ends, change_with_the_period_and_so_do_the_load_and_the_heat_maps) {
  // The second half's clock starts again, and the break belongs to no period.
  const analysed found = analyse_rows(two_halves().wide_form("period,time", [](int frame) {
    if (frame >= 750) return fmt::format("2,{:.2f}", (frame - 750) / 25.0);
    return fmt::format("{},{:.2f}", frame <= 250 ? "1" : "", frame / 25.0);
  }));
  expect_end(found, 0, {"499 rows outside the periods"});
  EXPECT_EQ(found.show("period", {"period", "clock", "ended", "home_attacks"}),
            "1 0 false 1; 1 0 true 1; 2 2700000 false -1; 2 2700000 true -1");
  EXPECT_EQ(found.show("attempt", {"period", "team_id", "outcome", "own_goal"}), "2 A goal false");
  expect_pieces(found.show("load", {"period", "player", "time", "distance"}),
                {"1 home_7 10000 10;", "2 home_12 6000 12"});
  // In both halves he stands in column 1 of 21 and row 7 of 14.
  expect_pieces(found.show("territory", {"period", "player", "cell_times"}),
                {R"(1 home_1 {"148":10000})", R"(2 home_1 {"148":6000})"});
}

TEST(ends, change_at_a_kick_off_if_the_input_does_not_say_when) {
  const clip play = two_halves();
  const std::string going_on =
      play.tracab_metadata(R"(<period iId="1" iStartFrame="1" iEndFrame="0"/>)");
  for (const analysed& found :
       {analyse_rows(play.long_form()), analyse_rows(play.tracab(), {}, going_on)}) {
    EXPECT_EQ(found.show("attempt", {"period", "team_id", "outcome", "own_goal"}),
              "2 A goal false");
  }
}

TEST(ends, are_told_by_the_keeper_in_a_clip_of_few_players) {
  clip play = pass_and_shot({{4.7, 54.5, 0}}, {{"away_9", {{0, -5, 0}}}});
  play.objects.erase("home_1");
  EXPECT_EQ(attempts_in(play), "home_9 A goal");
}

TEST(ends, can_be_given_for_the_first_period) {
  EXPECT_EQ(analyse_rows(pass_and_goal().long_form(), {"--home-attacks=left"})
                .show("score", {"home", "away"}),
            "0 1");
}

TEST(player_load, counts_a_sprint_and_its_acceleration) {
  // 2 m/s for 5 s, 8 m/s for 4 s, and 2 m/s for 5 s.
  const clip play{
      14, {{"ball", {{0, 0, 0}}}, {"home_7", {{0, -30, 9}, {5, -20, 9}, {9, 12, 9}, {14, 22, 9}}}}};
  const analysed found = analyse_rows(play.with_keepers().long_form());
  EXPECT_NEAR(found.load("distance")["home_7"], 52, 0.1);
  EXPECT_NEAR(found.load("high_speed_distance")["home_7"], 32, 1);
  EXPECT_NEAR(found.load("top_speed")["home_7"], 28.8, 0.1);
  for (const char* count : {"sprints", "accelerations", "decelerations"}) {
    EXPECT_EQ(found.load(count)["home_7"], 1) << count;
    EXPECT_EQ(found.load(count)["home_1"], 0) << count;
  }
}

TEST(player_load, is_within_three_percent_with_noise_for_a_walk_and_for_tight_turns) {
  std::mt19937 random(1);
  std::normal_distribution<double> error(0, 0.05);
  for (const int rate_hz : {10, 25}) {
    clip play{60, {{"ball", {{0, 0, 0}}}}, rate_hz};
    for (int frame = 0; frame <= 60 * rate_hz; ++frame) {
      const double now = static_cast<double>(frame) / rate_hz;
      const auto add = [&](const char* name, double x, double y) {
        play.objects[name].push_back({now, x + error(random), y + error(random)});
      };
      add("home_7", 0.7 * now - 30, 9);
      add("away_7", 20 + std::cos(3 * now), std::sin(3 * now));
    }
    auto metres = analyse_rows(play.long_form()).load("distance");
    EXPECT_NEAR(metres["home_7"] / 42, 1, 0.03) << rate_hz;
    EXPECT_NEAR(metres["away_7"] / 180, 1, 0.03) << rate_hz;
  }
}

TEST(player_load, leaves_out_and_counts_a_swap_of_identities) {
  const auto swapped = [](double own, double other) {
    return std::vector<waypoint>{{0, own, 0},   {4, own, 4},       {4.04, other, 4.04},
                                 {6, other, 6}, {6.04, own, 6.04}, {10, own, 10}};
  };
  const clip play =
      pass_and_shot({{10, 40.5, 0}}, {{"home_1", swapped(-50, 30)}, {"away_9", swapped(30, -50)}});
  const analysed found = analyse_rows(play.long_form());
  expect_end(found, 0, {"4 impossible jumps of players left out"});
  EXPECT_EQ(found.show("jump", {"ts", "distance"}), "4.0 80; 4.0 80; 6.0 80; 6.0 80");
  EXPECT_NEAR(found.load("top_speed")["home_1"], 3.6, 0.01);
  EXPECT_NEAR(found.load("distance")["home_1"], 8, 0.1);
}

}  // namespace
}  // namespace cep::test
