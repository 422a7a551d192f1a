// The pipeline as a whole: its records, its placements, its SQL form, and bad rows and settings.
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "actors/connectors/builtin_types.hpp"
#include "actors/coordinator/run.hpp"
#include "apps/soccer/extension.hpp"
#include "apps/soccer/simulator/simulator.hpp"
#include "libcep/topology/compile.hpp"
#include "libcep/topology/load.hpp"
#include "tests/soccer/scene.hpp"

namespace cep::soccer {
namespace {

/// Four players who change pace, drop out and take the ball from each other, over two halves that
/// are no whole number of seconds long.
void write_busy_game(scene& script, std::int64_t half_millis) {
  script.halves({0, half_millis}, {half_millis + 3000, 2 * half_millis + 3000});
  std::mt19937 random(7);
  const auto below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random()) % limit;
  };
  for (std::int64_t id = 1; id <= 4; ++id) {
    for (std::int64_t from = 900 * id - 1500; from < 2 * half_millis; from += below(5) * 300) {
      const std::int64_t to = from + 300 + below(3000);
      const sensor_point place{below(54'000), below(70'000) - 35'000};
      script.legs(id, {from, to, 290}, place, static_cast<double>(below(30)));
      if (below(3) == 0) script.kick(id, from, place);
      from = to;
    }
  }
}

TEST(pipeline, gives_exactly_the_documented_fields) {
  std::set<std::string> records;
  for (const schema& columns : scene().play_once().columns) {
    std::string names;
    for (const field& each : columns) names += each.name + " ";
    records.insert(names);
  }
  const std::string totals =
      "query win ts player_id standing_time standing_distance trot_time trot_distance low_time "
      "low_distance medium_time medium_distance high_time high_distance sprint_time "
      "sprint_distance ";
  EXPECT_EQ(records, (std::set<std::string>{
                         "query ts_start ts_stop player_id intensity distance speed ", totals,
                         "query ts player_id ball x y z ", "query ts player_id time hits ",
                         "query win ts team_id time time_percent ",
                         "query grid win ts player_id cell_times ",
                         "query shot_id ts player_id x y z v vx vy vz a ax ay az "}));
}

TEST(pipeline, gives_the_same_results_however_it_is_batched_spread_and_restored) {
  scene script;
  write_busy_game(script, 6300);
  const results whole = script.play_once();
  ASSERT_GT(whole.of("hit").size(), 3U);
  for (const std::size_t batch_rows : {1U, 2U, 17U}) {
    const results pieced =
        script.play_once({.seed = batch_rows,
                          .engine = {.batch_rows = batch_rows},
                          .restore_chance = 0.03 * static_cast<double>(batch_rows)});
    EXPECT_GE(pieced.restores, 3U);
    EXPECT_TRUE(pieced.rows == whole.rows) << batch_rows;
  }
  script.set("stages.tracker.input=enricher");
  script.set("stages.hit.input=enricher");
  script.set("stages.heatmap_8x13.input=reader");
  EXPECT_TRUE(script.play().rows == whole.rows);
}

TEST(pipeline, gives_the_same_totals_at_each_second_whatever_the_rate) {
  scene script;
  write_busy_game(script, 40'300);
  script.set(R"(sinks.results.input=["running_total", "possession.teams"])");
  const results slow = script.play_once();
  script.set("stages.tracker.rate_hz=5");
  script.set("stages.hit.rate_hz=2");
  results fast = script.play();
  const auto ts_of = [](const auto& row) { return std::get<std::int64_t>(row.values[2]); };
  std::set<std::int64_t> seconds;
  for (const test::collected_row& row : slow.rows) seconds.insert(ts_of(row));
  std::erase_if(fast.rows, [&](const auto& row) { return !seconds.contains(ts_of(row)); });
  for (const std::string query : {"running_total", "team_possession"}) {
    const auto expected = slow.of(query, {{"win", "1m"}});
    const auto found = fast.of(query, {{"win", "1m"}});
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t i = 0; i < found.size(); ++i)
      EXPECT_TRUE(found[i].fields == expected[i].fields);
  }
}

TEST(pipeline, gives_heat_map_changes_that_add_up_to_the_full_maps) {
  scene script;
  write_busy_game(script, 40'300);
  script.set(R"(sinks.results.input=["heatmap_8x13", "heatmap_16x25"])");
  script.set("stages.heatmap_16x25.grid=8x13");
  script.set("stages.heatmap_16x25.mode=full");
  script.set("defaults.soccer.rate_hz=2");
  // By the mode's stream, then by player.
  std::array<std::map<std::int64_t, std::map<std::int64_t, std::int64_t>>, 2> maps;
  std::size_t emptied = 0;
  for (const test::collected_row& row : script.play().rows) {
    if (row.values[2] != value("1m")) continue;
    const auto player_id = std::get<std::int64_t>(row.values[4]);
    auto& cells = maps[row.input][player_id];
    const bool full = row.input == 1;
    if (full) cells.clear();
    for (const auto [cell, millis] : std::get<std::vector<map_entry>>(row.values[5])) {
      ASSERT_NE(std::exchange(cells[cell], millis), millis);
      if (millis == 0) emptied += cells.erase(cell);
    }
    ASSERT_TRUE(!full || cells == maps[0][player_id]) << row;
  }
  EXPECT_GT(emptied, 10U);
}

/// The shipped topologies as users run them, with real threads and files.
class shipped : public testing::Test {
 protected:
  /// A thin sample of a short simulated match.
  shipped() {
    std::string kept;
    std::size_t count = 0;
    simulator::simulate({.minutes = 0.05}, [&](std::string_view lines) {
      while (!lines.empty()) {
        const std::string_view line = lines.substr(0, lines.find('\n') + 1);
        if (++count % 23 == 0) kept += line;
        lines.remove_prefix(line.size());
      }
      return true;
    });
    folder_.write("match.csv", kept);
  }

  std::string output_of(const std::string& name, std::vector<std::string> overrides) const {
    topology written = load_topology(test::source_path("config/soccer/" + name + ".toml"));
    overrides.push_back("sources.reader.path=" + folder_.file("match.csv"));
    overrides.push_back("sinks.results.path=" + folder_.file("results.jsonl"));
    for (const std::string& assignment : overrides) apply_override(written, assignment);
    registry types = builtin_types();
    register_stages(types);
    compiled_topology compiled =
        compile(written, types, {.cores = 2, .warn = [](const diagnostic&) {}});
    run running(std::move(compiled.actors), compiled.threads, compiled.options,
                [](const std::string&) {});
    EXPECT_EQ(running.wait().failures, std::vector<std::string>());
    return test::read_file(folder_.file("results.jsonl"));
  }

 private:
  test::scratch_folder folder_;
};

TEST_F(shipped, placements_write_the_same_bytes_with_any_batches_and_trackers) {
  const std::string expected = output_of("pipeline", {});
  expect_within(expected, {R"({"query":"hit","ts":)", R"({"query":"running","ts_start":)",
                           R"("grid":"64x100","win":"all","ts":10755295594424116,"player_id":16)"});
  const std::vector<std::array<std::string, 3>> cases = {{"single-thread", "3", "1"},
                                                         {"standard", "1", "100"},
                                                         {"paired", "16", "33"},
                                                         {"two-core", "5", "8192"},
                                                         {"four-core", "21", "500"}};
  for (const auto& [name, trackers, batch_rows] : cases) {
    EXPECT_TRUE(output_of(name, {"stages.tracker.instances=" + trackers,
                                 "engine.batch_rows=" + batch_rows}) == expected)
        << name;
  }
}

TEST_F(shipped, sql_writes_the_same_bytes_as_the_aggregators) {
  EXPECT_TRUE(output_of("sql", {}) == output_of("pipeline", {}));
}

TEST(sql_form, agrees_with_the_aggregators_as_the_windows_slide) {
  scene script;
  write_busy_game(script, 40'300);
  script.set(R"(sinks.results.input=["running_total", "possession", "possession.teams"])");
  const results expected = script.play_once();
  script.use_topology("sql.toml");
  script.set(R"(sinks.results.input=["running_total", "possession", "team_possession"])");
  const results found = script.play();
  ASSERT_EQ(found.rows.size(), expected.rows.size());
  for (std::size_t i = 0; i < found.rows.size(); ++i) ASSERT_EQ(found.rows[i], expected.rows[i]);
}

TEST(sql_form, agrees_with_the_aggregators_at_the_edge_of_each_longer_window) {
  scene script;
  script.legs(3, {0, 1'205'000, 900}, {}, 9);
  script.kick(3, 500);
  script.set(R"(sinks.results.input=["running_total", "possession.teams"])");
  const results expected = script.play_once();
  script.use_topology("sql.toml");
  script.set(R"(sinks.results.input=["running_total", "team_possession"])");
  EXPECT_TRUE(script.play_once().rows == expected.rows);
}

TEST(sql_form, is_refused_at_another_rate) {
  for (const std::string name : {"tracker", "hit"}) {
    scene script;
    script.use_topology("sql.toml");
    script.set("stages." + name + ".rate_hz=2");
    expect_within(refusal_of([&] { script.play_once(); }), {name + ".seconds", "rate_hz"});
  }
}

TEST(sql_form, ranks_each_minutes_fastest_sprinters) {
  scene script;
  script.use_topology("sprinters.toml");
  script.set(R"(sinks.results.input=["sprinters"])");
  for (std::int64_t id = 1; id <= 5; ++id) {
    script.legs(id, {1000, 4000}, {}, 20 + 3 * static_cast<double>(id));
  }
  script.legs(1, {70'000, 73'000}, {}, 25);
  script.legs(2, {70'000, 73'000}, {}, 24);
  script.sample(4, 121'000, {});
  EXPECT_EQ(script.play().show("sprinters", {"minute", "place", "player_id", "speed"}),
            "1 1 5 35.0; 1 2 4 32.0; 1 3 3 29.0; 2 1 1 25.0");
}

TEST(enricher, adds_player_team_limb_half_state_of_play_and_speed) {
  scene script;
  script.halves({0, 3000}, {4000, 9000});
  script.interruptions("1;Game Interruption Begin;00:00:05.100");
  script.set(R"(sinks.results.input=["enricher"])");
  script.sample(47, -1, {});
  script.sample(100, 0, {});
  script.sample(106, 1000, {});
  script.sample(12, 4000, {}, {0, -3, 4});
  EXPECT_EQ(script.play().show(
                "", {"sid", "player_id", "team", "limb", "half", "in_play", "ground_speed"}),
            "47 3 A left_leg null false 0; 100 2 B right_hand 1 true 0; "
            "106 0 null right_leg 1 false 0; 12 null null ball 2 true 3000000");
}

TEST(enricher, counts_unknown_sensors_and_incomplete_rows_and_goes_on) {
  scene script;
  script.legs(3, {0, 1901}, {}, 9);
  script.samples(-5, {0, 300}, {});
  for (std::int64_t id = 1000; id < 1100; ++id) script.sample(id, 500, {});
  script.add({47, ts_at(700), 0, 0, 0, missing, 0, 0, 0, 0, 0, 0, 0});
  script.add({missing, ts_at(700), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
  const results played = script.play();
  EXPECT_EQ(played.show("running", {"distance"}), "4.75");
  ASSERT_EQ(played.notes.size(), 22U);
  EXPECT_EQ(played.notes[0], "3 rows of unknown sensor -5 left out");
  EXPECT_EQ(played.notes[1], "1 row of unknown sensor 1000 left out");
  EXPECT_EQ(played.notes[20], "81 rows of other unknown sensors left out");
  EXPECT_EQ(played.notes[21], "2 rows with a missing value left out");
  ASSERT_EQ(played.warnings.size(), 3U);
  expect_within(played.warnings[0], {"unknown sensor -5", "match.toml"});
}

TEST(pipeline, keeps_its_results_in_range_whatever_the_sensors_say) {
  scene script;
  script.halves({0, 2000}, {3000, 5000});
  const std::array<std::int64_t, 7> extremes = {INT64_MIN, INT64_MAX, INT64_MAX / 2, -1,
                                                0,         900,       9000};
  const std::array<std::int64_t, 5> sensors = {4, 8, 47, 16, 63};
  std::mt19937 random(3);
  for (std::int64_t millis = -1; millis <= 5000; ++millis) {
    sensor_row row;
    for (std::int64_t& number : row) number = extremes[random() % extremes.size()];
    row[0] = sensors[random() % sensors.size()];
    row[1] = millis == -1 ? INT64_MIN : millis == 5000 ? INT64_MAX : ts_at(millis);
    script.add(row);
  }
  const results played = script.play();
  EXPECT_FALSE(played.of("hit").empty());
  const record total = played.of("running_total", {{"win", "all"}}).back();
  EXPECT_NEAR(static_cast<double>(total.integer("sprint_time")), 4000, 50);
  EXPECT_GT(total.real("sprint_distance"), 0);
  EXPECT_LT(total.real("sprint_distance"), 4 * 2148);
  for (const record& each : played.of("heatmap", {{"grid", "8x13"}})) {
    for (const map_entry& cell : std::get<std::vector<map_entry>>(each.at("cell_times"))) {
      EXPECT_TRUE(cell.key >= 0 && cell.key < 104 && cell.value > 0 && cell.value <= 4000);
    }
  }
}

TEST(pipeline, refuses_settings_and_inputs_that_do_not_suit) {
  const std::vector<std::array<std::string, 2>> cases = {
      {"stages.tracker.rate_hz=0", "from 1 to 50"},
      {"stages.hit.rate_hz=51", "from 1 to 50"},
      {"stages.heatmap_8x13.grid=8by13", "'8by13' is not a grid"},
      {"stages.heatmap_8x13.grid=8x257", "from 1 to 256"},
      {"stages.heatmap_8x13.mode=ful", "did you mean 'full'?"},
      {"stages.tracker.partition_by=sid", "player_id"},
      {"stages.tracker.input=reader", "no column 'ground_speed'"},
      {"stages.shot.input=hit", "takes two inputs"},
      {"stages.running_total.input=tracker", "no column 'ts'"},
      {"stages.heatmap_8x13.input=hit.ticks", "in picoseconds"},
      {"stages.hit.match=nowhere.toml", "nowhere.toml"}};
  for (const auto& [assignment, message] : cases) {
    scene script;
    script.set(assignment);
    expect_within(refusal_of([&] { script.play_once(); }), {message});
  }
}

}  // namespace
}  // namespace cep::soccer
