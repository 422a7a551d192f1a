// Holds the shipped analysis's results against what truly happened in simulated matches.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "actors/connectors/builtin_types.hpp"
#include "actors/coordinator/run.hpp"
#include "apps/soccer/extension.hpp"
#include "apps/soccer/report/report.hpp"
#include "apps/soccer/simulator/simulator.hpp"
#include "libcep/topology/compile.hpp"
#include "libcep/topology/load.hpp"
#include "tests/soccer/agreement.hpp"
#include "tests/support/paths.hpp"

namespace cep::soccer {
namespace {

using simulator::truth;
using test::agreement;
using test::player_event;

/// A flying ball can count as touched from when it is a metre away, which takes it this long.
constexpr double tolerance_s = 0.2;
/// The longest that a shot takes to go in.
constexpr double flight_s = 4;

void run_analysis(bool is_optical, const std::string& rows_path, const std::string& results_path) {
  const std::string name = is_optical ? "optical.toml" : "sensors.toml";
  topology written = load_topology(test::source_path("config/soccer/analysis/" + name));
  apply_override(written, "sources.reader.path=" + rows_path);
  apply_override(written, "sinks.results.path=" + results_path);
  if (is_optical) apply_override(written, "defaults.soccer.pitch=67.9x52.5");
  registry types = builtin_types();
  register_stages(types);
  types.add_sink(report_type(std::make_shared<latest<report_state>>()));
  compiled_topology compiled = compile(written, types, {.cores = available_cores()});
  run running{std::move(compiled.actors), compiled.threads, compiled.options};
  EXPECT_EQ(running.wait().failures, std::vector<std::string>{});
}

/// The rest of a JSON record, from the value of this field on.
std::string from_field(const std::string& record, const std::string& name) {
  const std::string key = '"' + name + "\":";
  const std::size_t start = record.find(key);
  if (start == std::string::npos) throw std::runtime_error{"no " + key + " in " + record};
  return record.substr(start + key.size());
}

player_event event_at(std::int64_t ts, const std::string& player) {
  return {static_cast<double>(ts) / 1e12, player};
}

/// The player is known by his `player_id`, which both kinds of simulated input give in order.
player_event event_of(const std::string& record) {
  return event_at(std::stoll(from_field(record, "ts")),
                  std::to_string(std::stoi(from_field(record, "player_id"))));
}

template <class Kicks>
std::vector<player_event> events_of(const Kicks& kicks) {
  std::vector<player_event> events;
  events.reserve(kicks.size());
  for (const auto& each : kicks)
    events.push_back(event_at(each.ts, std::to_string(each.player_id)));
  return events;
}

double distance_of(const std::string& record) {
  double metres = 0;
  for (const std::string band : {"standing", "trot", "low", "medium", "high", "sprint"}) {
    metres += std::stod(from_field(record, band + "_distance"));
  }
  return metres;
}

struct reported_match {
  std::vector<player_event> hits;
  std::vector<player_event> shots;
  std::vector<player_event> completed_passes;
  std::vector<player_event> attempts;
  std::vector<player_event> goals;
  /// Both teams' together, in the last `score`.
  std::size_t score = 0;
  std::array<double, simulator::player_count> distance_m{};
};

/// A shot is known by its first record.
reported_match read_results(const std::string& path) {
  reported_match found;
  std::int64_t last_shot_id = -1;
  std::ifstream results{path};
  for (std::string record; std::getline(results, record);) {
    if (record.starts_with(R"({"query":"hit")")) {
      found.hits.push_back(event_of(record));
    } else if (record.starts_with(R"({"query":"shot")")) {
      const std::int64_t shot_id = std::stoll(from_field(record, "shot_id"));
      if (shot_id != last_shot_id) found.shots.push_back(event_of(record));
      last_shot_id = shot_id;
    } else if (record.starts_with(R"({"query":"pass")")) {
      if (from_field(record, "completed")[0] == 't')
        found.completed_passes.push_back(event_of(record));
    } else if (record.starts_with(R"({"query":"attempt")")) {
      found.attempts.push_back(event_of(record));
      if (from_field(record, "outcome").starts_with(R"("goal")"))
        found.goals.push_back(event_of(record));
    } else if (record.starts_with(R"({"query":"score")")) {
      found.score = std::stoul(from_field(record, "home")) + std::stoul(from_field(record, "away"));
    } else if (record.starts_with(R"({"query":"running_total","win":"all")")) {
      found.distance_m.at(std::stoul(event_of(record).player)) = distance_of(record);
    }
  }
  return found;
}

struct comparison {
  agreement hits{tolerance_s};
  agreement shots{tolerance_s};
  agreement passes{tolerance_s};
  agreement attempts{tolerance_s};
  agreement goals{flight_s};
  double worst_distance_error = 0;

  void add(const truth& happened, const reported_match& reported) {
    hits.add(events_of(happened.hits), reported.hits);
    shots.add(events_of(happened.shots), reported.shots);
    passes.add(events_of(happened.passes), reported.completed_passes);
    attempts.add(events_of(happened.shots), reported.attempts);
    std::vector<player_event> scored;
    for (const truth::ball_out& out : happened.balls_out) {
      if (out.next == simulator::restart::kick_off) scored.push_back(event_at(out.ts, ""));
    }
    goals.add(scored, reported.goals);
    EXPECT_EQ(reported.score, scored.size());
    for (std::size_t id = 1; id < happened.distance_m.size(); ++id) {
      const double error = std::abs(reported.distance_m.at(id) / happened.distance_m.at(id) - 1);
      worst_distance_error = std::max(worst_distance_error, error);
    }
  }
};

/// Checks what holds for both kinds of input.
comparison compare_three_matches(std::optional<double> optical_noise) {
  // A whole match of sensors takes half a minute, and 4.4 GB of temporary space.
  const char* minutes = std::getenv("CEP_TEST_MINUTES");
  comparison all;
  for (const std::uint64_t seed : {1U, 2U, 3U}) {
    const test::scratch_folder folder;
    const truth happened =
        simulator::write_match({minutes != nullptr ? std::stod(minutes) : 4, seed, optical_noise},
                               folder.file("match.csv"));
    run_analysis(optical_noise.has_value(), folder.file("match.csv"), folder.file("results.jsonl"));
    all.add(happened, read_results(folder.file("results.jsonl")));
  }
  all.passes.expect("completed passes", 0.9, 0.9);
  all.attempts.expect("attempts", 0.85, 0.9);
  std::cout << "goals: " << all.goals.happened << "\ndistances: at worst "
            << all.worst_distance_error * 100 << "% out\n";
  EXPECT_GE(all.goals.happened, 3);
  EXPECT_EQ(all.goals.agreed, all.goals.happened);
  EXPECT_EQ(all.goals.reported, all.goals.happened);
  EXPECT_LE(all.worst_distance_error, 0.03);
  return all;
}

TEST(soccer_truth, is_found_in_three_matches_of_sensors) {
  const comparison all = compare_three_matches(std::nullopt);
  all.hits.expect("hits", 0.95, 0.95);
  all.shots.expect("shots", 0.95, 0.95);
}

TEST(soccer_truth, is_found_in_three_matches_of_noisy_positions) { compare_three_matches(0.05); }

}  // namespace
}  // namespace cep::soccer
