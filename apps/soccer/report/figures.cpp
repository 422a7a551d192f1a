#include "apps/soccer/report/figures.hpp"

#include <algorithm>
#include <numeric>

#include <cep/document.hpp>
#include <fmt/core.h>

namespace cep::soccer {
namespace {

constexpr std::int64_t picos_per_milli = 1'000'000'000;
/// Beyond any match, yet safe to add up.
constexpr std::int64_t largest_count = INT32_MAX;

std::int64_t count_in(const result_record& record, std::string_view name) {
  return std::clamp<std::int64_t>(record.integer(name), 0, largest_count);
}

std::size_t side_in(const result_record& record) {
  return record.text("team_id") == team_ids[0] ? 0 : 1;
}

point place_in(const result_record& record, const std::string& prefix = "") {
  return {record.real(prefix + "x"), record.real(prefix + "y")};
}

player_report& player_in(const result_record& record, match_figures& found,
                         std::string_view name = "player_id") {
  const std::int64_t id = record.integer(name);
  player_report& his = found.players[id];
  his.who.id = id;
  his.has_played = true;
  return his;
}

std::int64_t note_time(const result_record& record, match_figures& found) {
  const std::int64_t ts = std::max<std::int64_t>(record.integer("ts"), 0);
  found.first_ts = std::min(found.first_ts, ts);
  found.last_ts = std::max(found.last_ts, ts);
  return ts;
}

void take_running_total(const result_record& record, match_figures& found) {
  static const auto names = [] {
    std::vector<std::array<std::string, 2>> all;
    all.reserve(band_count);
    for (const std::string_view band : band_names) {
      all.push_back({std::string(band) + "_distance", std::string(band) + "_time"});
    }
    return all;
  }();
  if (record.text("win") != "all") return;
  note_time(record, found);
  player_report& his = player_in(record, found);
  his.tracked_millis = 0;
  for (std::size_t band = 0; band < band_count; ++band) {
    his.metres[band] = record.real(names[band][0]);
    his.tracked_millis += count_in(record, names[band][1]);
  }
}

void take_team_possession(const result_record& record, match_figures& found) {
  if (record.text("win") != "all") return;
  note_time(record, found);
  auto percent = found.possession_percent.value_or(std::array<double, 2>{});
  percent[side_in(record)] = record.real("time_percent");
  found.possession_percent = percent;
}

void take_possession(const result_record& record, match_figures& found) {
  note_time(record, found);
  player_report& his = player_in(record, found);
  his.possession_millis = record.integer("time");
  his.hits = record.integer("hits");
}

void take_shot(const result_record& record, match_figures& found) {
  const shot_report shot{note_time(record, found), player_in(record, found).who.id,
                         kmh_of_sensor(record.integer("v"))};
  found.sensed_shots.emplace(record.integer("shot_id"), shot);
}

void take_match(const result_record& record, match_figures& found) {
  found.form = record.text("form");
  found.pitch = {record.real("length"), record.real("width")};
  for (std::size_t side = 0; side < no_side; ++side) {
    const std::string_view name = record.text(side == 0 ? "home" : "away");
    if (found.team_names[side].empty()) found.team_names[side] = name;
  }
}

void take_period(const result_record& record, match_figures& found) {
  period_figures& period = found.periods[record.integer("period")];
  period = {record.integer("ts_start"), std::nullopt,
            std::min(count_in(record, "clock"), largest_count / 2) * picos_per_milli};
  if (record.flag("ended")) period.end = record.integer("ts");
}

void take_player(const result_record& record, match_figures& found) {
  squad_member& who = player_in(record, found).who;
  who = {who.id, side_in(record), std::string(record.text("player")),
         who.name.empty() ? std::string(record.text("name")) : who.name,
         std::string(record.text("shirt"))};
}

void take_pass(const result_record& record, match_figures& found) {
  player_report& passer = player_in(record, found);
  ++passer.passes.tried;
  if (!record.flag("completed")) return;
  player_report& receiver = player_in(record, found, "receiver_id");
  ++passer.passes.completed;
  ++passer.passes_to[receiver.who.id];
  const auto attacks = static_cast<double>(record.integer("attacks"));
  for (const auto& [his, prefix] : {std::pair(&passer, ""), std::pair(&receiver, "end_")}) {
    his->pass_places = his->pass_places + place_in(record, prefix) * attacks;
    ++his->pass_place_count;
  }
}

void take_attempt(const result_record& record, match_figures& found) {
  found.attempts.push_back(
      {record.integer("ts"), player_in(record, found).who.id, record.real("speed"), side_in(record),
       record.integer("attacks"), place_in(record), place_in(record, "end_"),
       std::string(record.text("outcome")), record.real("xg"), record.flag("own_goal")});
}

void take_load(const result_record& record, match_figures& found) {
  player_in(record, found)
      .load[record.integer("period")]
      .add({count_in(record, "time"), record.real("distance"), record.real("high_speed_distance"),
            record.real("top_speed"), count_in(record, "sprints"),
            count_in(record, "accelerations")});
}

void take_territory(const result_record& record, match_figures& found) {
  player_report& his = player_in(record, found);
  for (const auto [cell, millis] : record.cells("cell_times")) {
    his.territory[cell] += std::clamp<std::int64_t>(millis, 0, largest_count);
  }
}

void take_turnover(const result_record& record, match_figures& found) {
  ++player_in(record, found).turnovers;
}

void take_score(const result_record& record, match_figures& found) {
  found.score = {record.integer("home"), record.integer("away")};
}

void take_jump(const result_record& /*record*/, match_figures& found) { ++found.jumps; }

}  // namespace

void load_figures::add(const load_figures& more) {
  millis += more.millis;
  metres += more.metres;
  fast_metres += more.fast_metres;
  top_kmh = std::max(top_kmh, more.top_kmh);
  sprints += more.sprints;
  accelerations += more.accelerations;
}

std::string player_report::name() const {
  if (!who.name.empty()) return who.name;
  if (who.label.empty()) return fmt::format("Player {}", who.id);
  return who.label == who.shirt ? "Player " + who.label : who.label;
}

std::string player_report::full_name() const {
  return who.name.empty() || who.shirt.empty() ? name() : who.shirt + " " + who.name;
}

std::string player_report::badge() const {
  if (!who.shirt.empty()) return who.shirt;
  const std::string whole = name();
  const std::string word = whole.substr(whole.find_last_of(" _") + 1);
  // Providers' ids differ at their ends.
  if (word.size() > 2 && parse_bigint(word.substr(word.size() - 2)))
    return word.substr(word.size() - 2);
  std::size_t length = 0;
  for (int taken = 0; taken < 2 && length < word.size(); ++taken) {
    length += character_length(std::string_view(word).substr(length));
  }
  return word.substr(0, length);
}

void match_figures::describe(const match& game) {
  team_names = game.team_names;
  for (const player& each : game.players) {
    const std::string number = std::to_string(each.id);
    players[each.id].who = {each.id, each.side, number, each.name, number};
  }
  std::int64_t clock = 0;
  for (const half& each : game.halves) {
    periods[std::ssize(periods) + 1] = {each.start_ts, each.end_ts, clock};
    clock += each.end_ts - each.start_ts;
  }
}

void match_figures::take(const result_record& record) {
  static const std::map<std::string_view, void (*)(const result_record&, match_figures&)> kinds = {
      {"running_total", take_running_total},
      {"team_possession", take_team_possession},
      {"possession", take_possession},
      {"shot", take_shot},
      {"match", take_match},
      {"period", take_period},
      {"player", take_player},
      {"pass", take_pass},
      {"attempt", take_attempt},
      {"load", take_load},
      {"territory", take_territory},
      {"turnover", take_turnover},
      {"score", take_score},
      {"jump", take_jump}};
  if (const auto kind = kinds.find(record.text("query")); kind != kinds.end()) {
    kind->second(record, *this);
  }
}

team_report match_figures::team(std::size_t side) const {
  team_report team{team_names.at(side), score.at(side)};
  if (team.name.empty()) {
    const bool is_optical = is_analysed() && form != "sensors";
    team.name = !is_optical ? "Team " + std::string(team_ids[side]) : side == 0 ? "Home" : "Away";
  }
  for (const shot_report& each : attempts) {
    if (each.side != side || each.is_own_goal) continue;
    ++team.shots;
    team.xg += each.xg;
  }
  for (const player_report* his : squad(side)) {
    team.passes.tried += his->passes.tried;
    team.passes.completed += his->passes.completed;
    team.turnovers += his->turnovers;
  }
  return team;
}

std::vector<const player_report*> match_figures::squad(std::size_t side) const {
  std::vector<const player_report*> members;
  for (const auto& [id, his] : players) {
    if (his.has_played && his.who.side == side) members.push_back(&his);
  }
  std::ranges::stable_sort(members, {}, &player_report::shirt_number);
  return members;
}

std::int64_t match_figures::clock_at(std::int64_t ts) const {
  if (periods.empty()) return (ts - first_ts) / picos_per_milli;
  const period_figures* current = &periods.begin()->second;
  for (const auto& [number, each] : periods) {
    if (each.start <= ts) current = &each;
  }
  const std::int64_t until = std::max(std::min(ts, current->end.value_or(ts)), current->start);
  return (current->clock + (until - current->start)) / picos_per_milli;
}

std::int64_t whole_seconds(std::int64_t millis) { return (millis / 500 + 1) / 2; }

std::int64_t whole_number(double number) { return std::llrint(number); }

std::int64_t whole_metres(const std::array<double, band_count>& by_band) {
  return whole_number(std::accumulate(by_band.begin(), by_band.end(), 0.0));
}

std::string minutes_and_seconds(std::int64_t millis) {
  return fmt::format("{}:{:02}", whole_seconds(millis) / 60, whole_seconds(millis) % 60);
}

std::string percent_text(double percent) { return fmt::format("{:.1f}", percent); }

std::string xg_text(double xg) { return fmt::format("{:.2f}", xg); }

std::string passes_text(const pass_figures& passes) {
  return fmt::format("{} of {}", passes.completed, passes.tried);
}

}  // namespace cep::soccer
