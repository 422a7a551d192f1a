#include <algorithm>

#include <cep/document.hpp>
#include <fmt/core.h>

#include "apps/soccer/report/report.hpp"

namespace cep::soccer {
namespace {

class text_writer {
 public:
  explicit text_writer(const match_figures& found)
      : found_(found), teams_{found.team(0), found.team(1)}, shots_(found.attempts) {
    for (const auto& [id, his] : found_.players) {
      if (his.has_played) name_width_ = std::max(name_width_, count_characters(name_of(his)));
    }
    if (found_.is_analysed()) return;
    for (const auto& [id, shot] : found_.sensed_shots) {
      shots_.push_back(shot);
      shots_.back().side = found_.player_of(shot.player_id).who.side;
    }
  }

  std::string write() && {
    if (name_width_ == 0) return "No results: the input had no player's rows inside a half.\n";
    text_ = fmt::format("Match summary at {}{}\n", clock_at(found_.last_ts),
                        found_.periods.empty() ? " after the first result" : " on the match clock");
    write_teams("Score", [](const team_report& team) { return std::to_string(team.goals); });
    write_possession();
    write_teams("Expected goals", [](const team_report& team) { return xg_text(team.xg); });
    write_teams("Passes completed",
                [](const team_report& team) { return passes_text(team.passes); });
    write_teams("Turnovers",
                [](const team_report& team) { return std::to_string(team.turnovers); });
    for (std::size_t side = 0; side <= no_side; ++side) write_players(side);
    write_shots();
    return std::move(text_);
  }

 private:
  static std::string name_of(const player_report& his) { return printable(his.full_name()); }

  std::string team_name(std::size_t side) const {
    if (side != no_side) return printable(teams_[side].name);
    return found_.periods.empty() ? "Players" : "Not in the match file";
  }

  std::string padded(const std::string& name) const {
    return name + std::string(name_width_ - count_characters(name), ' ');
  }

  std::string clock_at(std::int64_t ts) const { return minutes_and_seconds(found_.clock_at(ts)); }

  void write_teams(std::string_view what, std::string (*figure)(const team_report&)) {
    if (!found_.is_analysed()) return;
    text_ += fmt::format("{}: {} {}, {} {}\n", what, team_name(0), figure(teams_[0]), team_name(1),
                         figure(teams_[1]));
  }

  void write_possession() {
    if (!found_.possession_percent) return;
    const auto [home, away] = *found_.possession_percent;
    text_ += home + away == 0 ? "Possession: nobody has had the ball\n"
                              : fmt::format("Possession: {} {}%, {} {}%\n", team_name(0),
                                            percent_text(home), team_name(1), percent_text(away));
  }

  void write_players(std::size_t side) {
    const auto squad = found_.squad(side);
    if (squad.empty()) return;
    text_ += fmt::format("\n{}, metres run\n  {}  {:>6}", team_name(side), padded(""), "total");
    for (const std::string_view band : band_names) text_ += fmt::format(" {:>6}", band);
    text_ += "  tracked on ball  hits shots\n";
    for (const player_report* his : squad) write_player(*his);
  }

  void write_player(const player_report& his) {
    text_ += fmt::format("  {}  {:>6}", padded(name_of(his)), whole_metres(his.metres));
    for (std::size_t band = 0; band < band_count; ++band) {
      const std::size_t width = std::max<std::size_t>(6, band_names[band].size());
      text_ += fmt::format(" {:>{}}", whole_number(his.metres[band]), width);
    }
    const auto shots = std::ranges::count_if(shots_, [&](const shot_report& each) {
      return each.player_id == his.who.id && !each.is_own_goal;
    });
    text_ += fmt::format("  {:>7} {:>7} {:>5} {:>5}\n", minutes_and_seconds(his.tracked_millis),
                         minutes_and_seconds(his.possession_millis), his.hits, shots);
  }

  void write_shots() {
    text_ += found_.is_analysed() ? fmt::format("\nShots: {}\n", teams_[0].shots + teams_[1].shots)
                                  : fmt::format("\nShots on goal: {}\n", shots_.size());
    for (const shot_report& shot : shots_) {
      text_ +=
          fmt::format("  {:>6}  {}  {:>3} km/h", clock_at(shot.ts),
                      padded(name_of(found_.player_of(shot.player_id))), whole_number(shot.kmh));
      if (found_.is_analysed()) {
        text_ +=
            fmt::format("  xG {}  {:<8}", xg_text(shot.xg), printable(shot.outcome_in_words()));
      }
      text_ += (shot.side == no_side ? "" : "  " + team_name(shot.side)) + "\n";
    }
  }

  const match_figures& found_;
  std::array<team_report, 2> teams_;
  std::vector<shot_report> shots_;
  std::size_t name_width_ = 0;
  std::string text_;
};

}  // namespace

std::string text_report(const match_figures& figures) { return text_writer(figures).write(); }

}  // namespace cep::soccer
