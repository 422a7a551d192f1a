#include <map>

#include <cep/document.hpp>
#include <fmt/core.h>

#include "apps/soccer/report/charts.hpp"
#include "apps/soccer/report/report.hpp"

namespace cep {

/// The style sheet of this folder, which the build puts in the program.
std::map<std::string_view, std::string_view> embedded_report_style();

}  // namespace cep

namespace cep::soccer {
namespace {

template <class... Values>
std::string table_cells(const Values&... values) {
  return (fmt::format("<td>{}</td>", values) + ...);
}

class page_writer {
 public:
  explicit page_writer(const match_figures& found)
      : found_(found), teams_{found.team(0), found.team(1)} {}

  std::string write(std::string_view title) && {
    page_ = fmt::format(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>{} {}–{} {}</title>\n<style>\n{}</style>\n</head>\n<body>\n",
        team_name(0), teams_[0].goals, teams_[1].goals, team_name(1),
        embedded_report_style().at("report.css"));
    if (found_.periods.empty()) {
      page_ += "<p>No results: the input had no player's rows inside a half.</p>\n";
    } else {
      write_score(title);
      write_teams();
      write_shots();
      write_passes();
      write_territory();
      write_load();
      write_notes();
    }
    return page_ + "</body>\n</html>\n";
  }

 private:
  std::string team_name(std::size_t side) const { return escaped(teams_[side].name); }
  std::string clock_at(std::int64_t ts) const { return minutes_and_seconds(found_.clock_at(ts)); }
  std::string shooter(const shot_report& shot) const {
    return escaped(found_.player_of(shot.player_id).full_name());
  }

  void open_section(std::string_view heading, std::string_view help, bool is_whole = true) {
    page_ += fmt::format("<section{}>\n<h2>{}</h2>\n<p>{}</p>\n",
                         is_whole ? " class=\"whole\"" : "", heading, help);
  }

  /// Ends the section with something for each team, under its name.
  template <class Content>
  void close_with_teams(std::string_view layout, const Content& content) {
    page_ += fmt::format("<div class=\"{}\">\n", layout);
    for (std::size_t side = 0; side < no_side; ++side) {
      page_ += fmt::format("<div class=\"side-{} whole\">\n<h3>{}</h3>\n{}\n</div>\n", side,
                           team_name(side), content(side));
    }
    page_ += "</div>\n</section>\n";
  }

  void write_score(std::string_view title) {
    page_ += fmt::format(
        "<header>\n<p>{}, to {} on the match clock</p>\n<h1 id=\"score\"><span class=\"side-0\">{}"
        "</span> <b>{}–{}</b> <span class=\"side-1\">{}</span></h1>\n<div class=\"scorers\">",
        escaped(title), clock_at(found_.last_ts), team_name(0), teams_[0].goals, teams_[1].goals,
        team_name(1));
    for (std::size_t side = 0; side < no_side; ++side) {
      page_ += fmt::format("<div class=\"side-{}\">", side);
      for (const shot_report& shot : found_.attempts) {
        if (shot.side != side || !shot.is_goal()) continue;
        page_ += fmt::format("<div>{}{}, {}</div>", shooter(shot),
                             shot.is_own_goal ? " (own goal)" : "", clock_at(shot.ts));
      }
      page_ += "</div>";
    }
    page_ += "</div>\n</header>\n";
  }

  void write_teams() {
    const auto row = [&](std::string_view what, const auto& figure) {
      page_ +=
          fmt::format("<tr><td>{}</td><th>{}</th><td>{}</td></tr>\n", figure(0), what, figure(1));
    };
    page_ += "<table id=\"teams\">\n";
    row("Expected goals", [&](std::size_t side) { return xg_text(teams_[side].xg); });
    row("Shots", [&](std::size_t side) { return teams_[side].shots; });
    if (const auto percent = found_.possession_percent) {
      row("Possession", [&](std::size_t side) { return percent_text((*percent)[side]) + "%"; });
    }
    row("Passes completed", [&](std::size_t side) { return passes_text(teams_[side].passes); });
    row("Turnovers", [&](std::size_t side) { return teams_[side].turnovers; });
    page_ += "</table>\n";
    open_section("Timeline",
                 fmt::format("Expected goals so far: {} solid, and {} dashed. A dot is a goal.",
                             team_name(0), team_name(1)));
    page_ += timeline_chart(found_) + "\n</section>\n";
  }

  void write_shots() {
    open_section(
        "Shots",
        fmt::format("{} attack to the right. A larger mark is a better chance: solid for a "
                    "goal, shaded if it was stopped, and hollow if it missed.",
                    team_name(0)),
        false);
    page_ += "<figure class=\"map\">" + shot_map(found_) + "</figure>\n";
    if (found_.attempts.empty()) {
      page_ += "<p>There were no shots.</p>\n</section>\n";
      return;
    }
    page_ +=
        R"(<div class="scrolls"><table id="shots"><thead><tr><th>Time</th><th class="words">Team</th>)"
        R"(<th class="words">Player</th><th>km/h</th><th>xG</th><th>Outcome</th></tr></thead>)";
    for (const shot_report& shot : found_.attempts) {
      page_ += fmt::format(
          "\n<tr class=\"side-{} {}\"><td>{}</td><td class=\"words team\">{}</td>"
          "<td class=\"words\">{}</td>{}</tr>",
          shot.side, escaped(shot.outcome), clock_at(shot.ts), team_name(shot.side), shooter(shot),
          table_cells(whole_number(shot.kmh), xg_text(shot.xg), escaped(shot.outcome_in_words())));
    }
    page_ += "\n</table></div>\n</section>\n";
  }

  void write_passes() {
    open_section("Pass network",
                 "Each team attacks to the right. A player stands where, on average, he passed and "
                 "received; a thicker line is more completed passes.");
    close_with_teams("pair", [&](std::size_t side) {
      std::string rows;
      for (const player_report* his : found_.squad(side)) {
        rows += fmt::format("\n<tr><th>{}</th>{}</tr>", escaped(his->full_name()),
                            table_cells(passes_text(his->passes), his->turnovers,
                                        minutes_and_seconds(his->possession_millis)));
      }
      return pass_network(found_, side) +
             R"(<table class="passes"><thead><tr><th>Player</th><th>Passes</th><th>Lost</th>)"
             "<th>On the ball</th></tr></thead>" +
             rows + "</table>";
    });
  }

  void write_territory() {
    open_section("Heat maps",
                 "Where each team and player spent the time, attacking to the right in every "
                 "period. Each map has its own scale.");
    close_with_teams("pair", [&](std::size_t side) {
      std::map<std::int64_t, std::int64_t> team;
      std::string players;
      for (const player_report* his : found_.squad(side)) {
        for (const auto& [cell, millis] : his->territory) team[cell] += millis;
        players += fmt::format("\n<figure>{}<figcaption>{}</figcaption></figure>",
                               territory_map(found_.pitch, his->territory, his->full_name()),
                               escaped(his->full_name()));
      }
      return territory_map(found_.pitch, team, teams_[side].name) + "<div class=\"small\">" +
             players + "</div>";
    });
  }

  void write_load() {
    open_section("Load",
                 "Distances are metres. Fast is high-speed running and sprinting, and top is the "
                 "highest speed in km/h. An acceleration gains 2 m/s within a second.",
                 false);
    close_with_teams("wide", [&](std::size_t side) {
      std::string groups = R"(<th rowspan="2">Player</th><th rowspan="2">Time</th>)"
                           R"(<th rowspan="2">Distance</th>)";
      std::string names;
      for (const auto& [number, period] : found_.periods) {
        groups += fmt::format(R"(<th class="group" colspan="5">{}</th>)", period_name(number));
        names += R"(<th class="group">Distance</th><th>Fast</th><th>Top</th><th>Sprints</th>)"
                 "<th>Accel.</th>";
      }
      std::string rows;
      for (const player_report* his : found_.squad(side)) rows += load_row(*his);
      return fmt::format("<table class=\"load\"><thead><tr>{}</tr><tr>{}</tr></thead>{}</table>",
                         groups, names, rows);
    });
  }

  std::string load_row(const player_report& his) const {
    std::string row =
        fmt::format("\n<tr><th>{}</th>{}", escaped(his.full_name()),
                    table_cells(minutes_and_seconds(his.tracked_millis), whole_metres(his.metres)));
    for (const auto& [number, period] : found_.periods) {
      const auto played = his.load.find(number);
      if (played == his.load.end()) {
        row += R"(<td class="group">–</td><td colspan="4"></td>)";
        continue;
      }
      const load_figures& load = played->second;
      row += fmt::format(R"(<td class="group">{}</td>)", whole_number(load.metres)) +
             table_cells(whole_number(load.fast_metres), fmt::format("{:.1f}", load.top_kmh),
                         load.sprints, load.accelerations);
    }
    return row + "</tr>";
  }

  void write_notes() {
    open_section(
        "About these figures",
        fmt::format(
            "They were worked out from positions alone, and nobody has checked them: some passes "
            "and shots will be missing or wrong. Left out of the tracking: {}. Expected goals come "
            "from a shot's distance and angle, by a model fitted on Wyscout's public data "
            "(Pappalardo et al., 2019, CC BY 4.0).",
            counted(static_cast<std::uint64_t>(found_.jumps), "impossible jump")));
    page_ += "</section>\n";
  }

  const match_figures& found_;
  std::array<team_report, 2> teams_;
  std::string page_;
};

}  // namespace

std::string html_report(const match_figures& figures, std::string_view title) {
  return page_writer(figures).write(title);
}

}  // namespace cep::soccer
