// The rules of hits, possession and shots, each against arithmetic.
#include <functional>

#include <gtest/gtest.h>

#include "tests/soccer/scene.hpp"

namespace cep::soccer {
namespace {

struct scripted_case {
  std::string name;
  std::function<void(scene&)> write;
  std::string expected;
};

void expect_each(const std::vector<scripted_case>& cases,
                 const std::function<std::string(const results&)>& observe) {
  for (const scripted_case& each : cases) {
    SCOPED_TRACE(each.name);
    scene script;
    each.write(script);
    EXPECT_EQ(observe(script.play()), each.expected);
  }
}

std::string hits_of(const results& played) {
  return played.show("hit", {"ts", "player_id", "ball"});
}

/// Play stops from 1 s to 2 s.
void interrupt(scene& script) {
  script.interruptions(
      "1;Game Interruption Begin;00:00:05.100\n2;Game Interruption End;00:00:06.100");
}

/// A sensor at `place` at kick-off, and a ball that accelerates at the default point.
std::function<void(scene&)> jolt_near(std::int64_t sid, sensor_point place,
                                      double acceleration = 55, std::int64_t millis = 10) {
  return [=](scene& script) {
    script.sample(sid, 0, place);
    script.sample(8, millis, {}, {}, acceleration);
  };
}

TEST(hits, take_a_jolted_ball_and_a_players_leg_within_a_metre) {
  const auto with_hands = [](scene& script) {
    script.edit_match("hands = false", "hands = true");
    jolt_near(97, {})(script);
  };
  const auto nearest = [](scene& script) {
    script.sample(47, 0, {20'500, 0});
    script.sample(49, 0, {20'000, 600});
    jolt_near(64, {20'000, -499})(script);
  };
  expect_each({{"at both limits", jolt_near(47, {20'600, 0, 800}), "10 3 8"},
               {"too gentle", jolt_near(47, {}, 54.999999), ""},
               {"too far in three dimensions", jolt_near(47, {20'600, 0, 801}), ""},
               {"a leg seen 1 s ago", jolt_near(16, {}, 55, 1000), "1000 3 8"},
               {"a leg seen longer ago", jolt_near(16, {}, 55, 1001), ""},
               {"the referee", jolt_near(105, {}), ""},
               {"a keeper's hand", jolt_near(97, {}), ""},
               {"a hand, by the setting", with_hands, "10 1 8"},
               {"the nearest leg", nearest, "10 4 8"}},
              hits_of);
}

TEST(hits, join_a_players_touches_and_keep_the_time_and_place_of_the_first) {
  scene script;
  script.kick(3, 0, {20'000, 5, -7});
  script.kick(3, 99, {20'100});
  script.kick(3, 198, {20'200});
  script.kick(4, 250, {25'000});
  script.kick(3, 298, {20'300});
  EXPECT_EQ(script.play().show("hit", {"ts", "player_id", "x", "y", "z"}),
            "0 3 20000 5 -7; 250 4 25000 0 0; 298 3 20300 0 0");
}

TEST(hits, are_of_the_active_ball_and_only_in_play) {
  const auto second_ball = [](const sensor_point& first_at_400, std::int64_t millis) {
    return [=](scene& script) {
      script.sample(4, 0, {40'000});
      script.samples(8, {100, 400}, {});
      script.sample(4, 400, first_at_400);
      script.legs(3, {millis, millis + 1}, {});
      script.sample(8, millis, {}, {}, 300);
    };
  };
  const auto interrupted = [](scene& script) {
    interrupt(script);
    for (const std::int64_t millis : {-500, 850, 1000, 1800, 2000}) script.kick(3, millis);
  };
  expect_each({{"beside the pitch", [](scene& script) { script.kick(3, 0, {-1}); }, ""},
               {"on the line", [](scene& script) { script.kick(3, 0, {0}); }, "0 3 4"},
               {"another rolls in", second_ball({40'000}, 1400), ""},
               {"the first has left", second_ball({52'484}, 500), "500 3 8"},
               {"the first is silent", second_ball({40'000}, 1401), "1401 3 8"},
               {"interrupted", interrupted, "850 3 4; 2000 3 4"}},
              hits_of);
}

TEST(possession, runs_from_a_hit_until_something_ends_it) {
  const auto after_hit = [](const std::function<void(scene&)>& write) {
    return [=](scene& script) {
      script.kick(3, 200);
      write(script);
      script.sample(105, 3500, {});
    };
  };
  const auto half_time = [](scene& script) { script.halves({0, 1700}, {2000, 9000}); };
  const auto out_and_in = [](scene& script) {
    script.sample(4, 600, {20'000, 33'966});
    script.sample(4, 700, {});
  };
  expect_each(
      {{"nothing", after_hit([](scene&) {}), "3300 1"},
       {"his own hit", after_hit([](scene& script) { script.kick(3, 900); }), "3300 2"},
       {"another's hit", after_hit([](scene& script) { script.kick(5, 1450); }), "1250 1"},
       {"a spare ball", after_hit([](scene& script) { script.sample(8, 500, {-50}); }), "3300 1"},
       {"the ball leaving", after_hit(out_and_in), "400 1"},
       {"an interruption", after_hit(interrupt), "800 1"},
       {"the end of the half", after_hit(half_time), "1500 1"}},
      [](const results& played) {
        return played.show("possession", {"time", "hits"}, {{"ts", "3500"}, {"player_id", "3"}});
      });
}

TEST(possession, gives_each_team_its_share_of_both_teams_time_in_each_window) {
  scene script;
  script.legs(3, {0, 1}, {});
  script.kick(3, 2000);
  script.kick(5, 12'000);
  script.kick(4, 32'000);
  script.sample(4, 42'000, {-10});
  script.sample(4, 110'000, {-10});
  const results played = script.play();
  const auto shares = [&](const std::string& win, const std::string& ts) {
    return played.show("team_possession", {"team_id", "time", "time_percent"},
                       {{"win", win}, {"ts", ts}});
  };
  EXPECT_EQ(shares("all", "2000"), "A 0 0.0; B 0 0.0");
  EXPECT_EQ(shares("1m", "3000"), "A 1000 100.0; B 0 0.0");
  EXPECT_EQ(shares("1m", "82000"), "A 10000 50.0; B 10000 50.0");
  EXPECT_EQ(shares("5m", "82000"), "A 30000 75.0; B 10000 25.0");
  EXPECT_EQ(shares("1m", "102000"), "A 0 0.0; B 0 0.0");
}

/// Each shot as "id player first..last".
std::string shots_of(const results& played) {
  std::map<std::int64_t, std::vector<record>> shots;
  for (const record& each : played.of("shot")) shots[each.integer("shot_id")].push_back(each);
  std::string text;
  for (const auto& [id, records] : shots) {
    text += (text.empty() ? "" : "; ") + std::to_string(id) + " " +
            std::to_string(records[0].integer("player_id")) + " " +
            std::to_string(records[0].millis()) + ".." + std::to_string(records.back().millis());
  }
  return text;
}

/// 20 m from the goal that team A attacks in the first half.
constexpr sensor_point edge = {26'000, 13'941, 0};

/// A hit, and one sample 1 m on that heads as given.
std::function<void(scene&)> aim(std::int64_t player_id, sensor_point from, velocity heading,
                                std::int64_t millis = 0) {
  return [=](scene& script) {
    script.kick(player_id, millis, {from.x, from.y - (heading.y > 0 ? 1000 : -1000), from.z});
    script.sample(4, millis + 50, from, heading);
  };
}

TEST(shots, reach_the_opponents_widened_goal_within_the_time) {
  // In the 1 s that it takes at 20 m/s, the ball falls 4,905 mm.
  const std::string shot = "1 3 50..50";
  constexpr sensor_point low_edge = {26'000, -13'968, 0};
  constexpr std::int64_t second_half = 2'400'000;
  expect_each(
      {{"under the floor", aim(3, edge, {0, 20}), shot},
       {"inside the left margin", aim(3, {21'579, edge.y}, {0, 20}), shot},
       {"wide on the left", aim(3, {21'578, edge.y}, {0, 20}), ""},
       {"inside the right margin", aim(3, edge, {4.89, 20}), shot},
       {"wide on the right", aim(3, edge, {4.91, 20}), ""},
       {"dipping under the margin", aim(3, edge, {0, 20, 7.83}), shot},
       {"over", aim(3, edge, {0, 20, 7.86}), ""},
       {"in 1.49 s", aim(3, edge, {0, 13.4}), shot},
       {"in 1.51 s", aim(3, edge, {0, 13.25}), ""},
       {"away from the goal", aim(3, edge, {0, -20}), ""},
       {"at his own goal", aim(4, edge, {0, 20}), ""},
       {"team B", aim(4, low_edge, {0, -20}), "1 4 50..50"},
       {"after changing ends", aim(3, low_edge, {0, -20}, second_half), "1 3 2400050..2400050"},
       {"at the end that he now defends", aim(3, edge, {0, 20}, second_half), ""}},
      shots_of);
}

TEST(shots, are_tested_from_one_metre_on_until_half_a_second_after_the_hit) {
  const auto turns_at = [](std::int64_t millis) {
    return [=](scene& script) {
      script.kick(3, 0, edge);
      script.fly({0, 200, 10}, edge, {10});
      script.sample(4, millis, {28'000, edge.y}, {0, 20});
    };
  };
  const auto slow = [](scene& script) {
    script.kick(3, 0, {26'000, 31'941});
    script.fly({0, 1001}, {26'000, 31'941}, {0, 1.25});
  };
  const auto lost = [](scene& script) {
    script.kick(3, 0, edge);
    script.sample(4, 1001, {28'000, edge.y}, {0, 20});
  };
  expect_each({{"turns in time", turns_at(500), "1 3 500..500"},
               {"turns too late", turns_at(501), ""},
               {"takes long to get away", slow, "1 3 800..1000"},
               {"is lost before it gets away", lost, ""}},
              shots_of);
}

TEST(shots, go_on_until_something_ends_them) {
  // The ball is 1 m away at 50 ms, and crosses the goal's plane after 1,000.
  const auto during = [](const std::function<void(scene&)>& write) {
    return [=](scene& script) {
      script.kick(3, 0, edge);
      script.fly({0, 1200, 10}, edge, {0, 20});
      write(script);
    };
  };
  const auto touched_by = [](std::int64_t player_id) {
    return [=](scene& script) {
      script.legs(player_id, {305, 306}, {26'000, 20'041});
      script.sample(4, 305, {26'000, 20'041}, {0, 20}, 300);
    };
  };
  const auto swerves = [](scene& script) { script.sample(4, 205, {26'000, 18'041}, {9, 20}); };
  const auto leaves = [](scene& script) { script.sample(4, 405, {-1, 22'041}, {44, 20}); };
  const auto whistle = [](scene& script) { script.halves({0, 500}, {600, 9000}); };
  expect_each({{"the goal", during([](scene&) {}), "1 3 50..1000"},
               {"one sample that fails", during(swerves), "1 3 50..200"},
               {"leaving the pitch", during(leaves), "1 3 50..400"},
               {"an opponent's hit", during(touched_by(4)), "1 3 50..300"},
               {"a team-mate's hit", during(touched_by(5)), "1 3 50..300; 2 5 360..1000"},
               {"his own hit", during(touched_by(3)), "1 3 50..1000"},
               {"an interruption", during(interrupt), "1 3 50..990"},
               {"the end of the half", during(whistle), "1 3 50..490"}},
              shots_of);
}

TEST(shots, have_a_record_for_each_sample_in_the_sensors_units) {
  scene script;
  script.kick(3, 0, edge);
  script.fly({0, 61, 10}, edge, {0, 24, 7});
  script.sample(8, 55, {-500});
  script.edit_match("bar_margin = 500", "bar_margin = 900");
  EXPECT_EQ(script.play().show("shot",
                               {"ts", "x", "y", "z", "v", "vx", "vy", "vz", "a", "ax", "ay", "az"}),
            "40 26000 14901 280 25000000 0 9600 2800 0 6000 -8000 1; "
            "50 26000 15141 350 25000000 0 9600 2800 0 6000 -8000 1; "
            "60 26000 15381 420 25000000 0 9600 2800 0 6000 -8000 1");
}

}  // namespace
}  // namespace cep::soccer
