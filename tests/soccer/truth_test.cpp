// Holds the shipped pipeline's results against what truly happened in simulated matches.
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
#include "apps/soccer/simulator/simulator.hpp"
#include "libcep/topology/compile.hpp"
#include "libcep/topology/load.hpp"
#include "tests/support/paths.hpp"

namespace cep::soccer {
namespace {

using simulator::truth;

/// A flying ball can count as touched from when it is a metre away, which takes it this long.
constexpr std::int64_t tolerance_ps = 200'000'000'000;

void run_pipeline(const std::string& rows_path, const std::string& results_path) {
  topology written = load_topology(test::source_path("config/soccer/pipeline.toml"));
  apply_override(written, "sources.reader.path=" + rows_path);
  apply_override(written, "sinks.results.path=" + results_path);
  registry types = builtin_types();
  register_stages(types);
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

truth::kick kick_of(const std::string& record) {
  return {std::stoll(from_field(record, "ts")), std::stoi(from_field(record, "player_id"))};
}

double distance_of(const std::string& record) {
  double metres = 0;
  for (const std::string band : {"standing", "trot", "low", "medium", "high", "sprint"}) {
    metres += std::stod(from_field(record, band + "_distance"));
  }
  return metres;
}

/// What the pipeline says happened. A shot is known by its first record.
truth read_results(const std::string& path) {
  truth found;
  std::int64_t last_shot_id = -1;
  std::ifstream results{path};
  for (std::string record; std::getline(results, record);) {
    if (record.starts_with(R"({"query":"hit")")) {
      found.hits.push_back(kick_of(record));
    } else if (record.starts_with(R"({"query":"shot")")) {
      const std::int64_t shot_id = std::stoll(from_field(record, "shot_id"));
      if (shot_id != last_shot_id) found.shots.push_back(kick_of(record));
      last_shot_id = shot_id;
    } else if (record.starts_with(R"({"query":"running_total","win":"all")")) {
      found.distance_m.at(static_cast<std::size_t>(kick_of(record).player_id)) =
          distance_of(record);
    }
  }
  return found;
}

struct score {
  double happened = 0;
  double reported = 0;
  double agreed = 0;

  /// Each report can stand for one event only: the same player's, at nearly the same time.
  void add(const std::vector<truth::kick>& events, std::vector<truth::kick> reports) {
    happened += static_cast<double>(events.size());
    reported += static_cast<double>(reports.size());
    for (const truth::kick& event : events) {
      const auto match = std::find_if(reports.begin(), reports.end(), [&](const truth::kick& each) {
        return each.player_id == event.player_id && std::abs(each.ts - event.ts) <= tolerance_ps;
      });
      if (match == reports.end()) continue;
      ++agreed;
      reports.erase(match);
    }
  }

  void expect_95_percent(const char* what) const {
    std::cout << what << ": " << happened << " happened, " << reported << " reported, " << agreed
              << " agree\n";
    EXPECT_GE(happened, 20) << "too few " << what << " to tell 95% from 100%";
    EXPECT_GE(agreed / reported, 0.95) << "the precision of " << what;
    EXPECT_GE(agreed / happened, 0.95) << "the recall of " << what;
  }
};

void expect_agreement(double minutes, const std::vector<std::uint64_t>& seeds) {
  score hits;
  score shots;
  double worst_error = 0;
  for (const std::uint64_t seed : seeds) {
    const test::scratch_folder folder;
    const truth happened = simulator::write_match({minutes, seed}, folder.file("match.csv"));
    run_pipeline(folder.file("match.csv"), folder.file("results.jsonl"));
    const truth reported = read_results(folder.file("results.jsonl"));
    hits.add(happened.hits, reported.hits);
    shots.add(happened.shots, reported.shots);
    for (std::size_t id = 1; id < happened.distance_m.size(); ++id) {
      const double error = std::abs(reported.distance_m.at(id) / happened.distance_m.at(id) - 1);
      EXPECT_LE(error, 0.03) << "the distance of player " << id << " with seed " << seed;
      worst_error = std::max(worst_error, error);
    }
  }
  hits.expect_95_percent("hits");
  shots.expect_95_percent("shots");
  std::cout << "distances: at worst " << worst_error * 100 << "% out\n";
}

TEST(soccer_truth, is_found_in_three_matches) {
  // A whole match takes half a minute, and 4.4 GB of temporary space.
  const char* minutes = std::getenv("CEP_TEST_MINUTES");
  expect_agreement(minutes != nullptr ? std::stod(minutes) : 4, {1, 2, 3});
}

}  // namespace
}  // namespace cep::soccer
