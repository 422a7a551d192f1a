// Reloads the soccer pipeline in the middle of a short simulated match.
#include <algorithm>
#include <string>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "apps/soccer/simulator/simulator.hpp"
#include "tests/reload/fed_run.hpp"

namespace cep::test {
namespace {

/// The match in four parts.
const std::vector<std::string>& quarters() {
  static const auto parts = [] {
    std::string all;
    soccer::simulator::simulate({.minutes = 0.2}, [&](std::string_view text) {
      all += text;
      return true;
    });
    std::vector<std::string> made;
    for (std::size_t part = 1, from = 0; part <= 4; ++part) {
      const std::size_t end = all.find('\n', all.size() * part / 4 - 1) + 1;
      made.push_back(all.substr(from, end - from));
      from = end;
    }
    return made;
  }();
  return parts;
}

std::string on_feed(const std::string& placement, const std::string& more = "") {
  return fmt::format(
      "extends = '{}'\n[sources.reader]\npath = 'feed.pipe'\n[sinks.results]\npath = 'out.jsonl'\n"
      "[defaults.soccer]\nmatch = 'match.toml'\n{}",
      source_path("config/soccer/" + placement).string(), more);
}

void write_match_file(const fed_run& fed, const std::string& from = "",
                      const std::string& to = "") {
  std::string text = read_file(source_path("config/soccer/match.toml"));
  fed.folder().write("match.toml", text.replace(text.find(from), from.size(), to));
}

const std::vector<std::string>& undisturbed() {
  static const auto lines = [] {
    fed_run calm;
    write_match_file(calm);
    calm.start(on_feed("single-thread.toml"));
    for (const std::string& part : quarters()) calm.feed(part);
    calm.finish();
    return calm.lines_of("out.jsonl");
  }();
  return lines;
}

std::vector<std::string> with_text(std::vector<std::string> lines, const std::string& text) {
  std::erase_if(lines, [&](const auto& line) { return line.find(text) == std::string::npos; });
  return lines;
}

TEST(soccer_reload, moving_between_placements_gives_the_bytes_of_an_undisturbed_run) {
  fed_run fed;
  write_match_file(fed);
  fed.start(on_feed("single-thread.toml"));
  fed.feed(quarters()[0]);
  EXPECT_EQ(
      changes_of(fed.reload_while_feeding(on_feed("four-core.toml"), quarters()[1]), "tracker"),
      "moved");
  fed.reload_while_feeding(on_feed("pipeline.toml", "[stages.tracker]\ninstances = 3"),
                           quarters()[2]);
  fed.reload_while_feeding(on_feed("two-core.toml"), quarters()[3]);
  fed.finish();
  EXPECT_GT(undisturbed().size(), 1000U);
  EXPECT_TRUE(fed.lines_of("out.jsonl") == undisturbed());
}

TEST(soccer_reload, a_changed_threshold_keeps_the_totals) {
  fed_run fed;
  write_match_file(fed);
  fed.start(on_feed("single-thread.toml"));
  for (std::size_t part = 0; part < 3; ++part) fed.feed(quarters()[part]);
  // No ball accelerates like this, so the hits stop at the switch.
  write_match_file(fed, "acceleration_ms2 = 55", "acceleration_ms2 = 2000");
  EXPECT_EQ(changes_of(fed.reload(on_feed("single-thread.toml")), ""), "kept");
  fed.feed(quarters()[3]);
  fed.finish();

  const auto lines = fed.lines_of("out.jsonl");
  const auto hits = with_text(lines, R"("query":"hit")");
  EXPECT_GT(hits.size(), 0U);
  EXPECT_LT(hits.size(), with_text(undisturbed(), R"("query":"hit")").size());
  const auto totals = with_text(lines, R"("query":"possession")");
  ASSERT_FALSE(totals.empty());
  const std::string last_tick = totals.back().substr(0, totals.back().find("player_id"));
  std::size_t hits_counted = 0;
  for (const std::string& line : with_text(totals, last_tick)) {
    hits_counted += std::stoul(line.substr(line.rfind(':') + 1));
  }
  EXPECT_EQ(hits_counted, hits.size());
  EXPECT_TRUE(with_text(lines, "running_total") == with_text(undisturbed(), "running_total"));
}

TEST(soccer_reload, another_grid_resets_that_heat_map_alone) {
  fed_run fed;
  write_match_file(fed);
  fed.start(on_feed("single-thread.toml"));
  fed.feed(quarters()[0]);
  const reload_report report = fed.reload_while_feeding(
      on_feed("single-thread.toml", "[stages.heatmap_64x100]\ngrid = '2x2'"), quarters()[1]);
  fed.finish();
  EXPECT_EQ(changes_of(report, "heatmap_64x100"), "reset");
  EXPECT_EQ(changes_of(report, "heatmap_8x13"), "kept");
}

}  // namespace
}  // namespace cep::test
