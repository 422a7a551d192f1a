#include "apps/soccer/report/charts.hpp"

#include <algorithm>

#include <absl/strings/str_replace.h>
#include <cep/document.hpp>
#include <fmt/core.h>

#include "apps/soccer/load/territory.hpp"

namespace cep::soccer {
namespace {

constexpr std::size_t heat_levels = 6;

/// A picture whose units are metres. SVG's y runs down, so `content` has it reversed.
std::string on_pitch(pitch_size pitch, std::string_view label, const std::string& below,
                     const std::string& above) {
  const double x = pitch.length / 2;
  const double y = pitch.width / 2;
  std::string lines =
      fmt::format("M{:.2f} {:.2f}H{:.2f}V{:.2f}H{:.2f}ZM0 {:.2f}V{:.2f}", -x, -y, x, y, -x, -y, y);
  for (const double end : {-1.0, 1.0}) {
    for (const double depth : {16.5, 5.5, -1.5}) {
      const double side = half_goal_width + std::max(depth, 0.0);
      lines += fmt::format("M{:.2f} {:.2f}h{}V{:.2f}h{}", end * x, -side, -end * depth, side,
                           end * depth);
    }
  }
  return fmt::format(
      R"(<svg class="pitch" role="img" aria-label="{}" viewBox="{:.2f} {:.2f} {:.2f} {:.2f}">{})"
      R"(<g class="lines"><path d="{}"/><circle r="9.15"/></g>{}</svg>)",
      escaped(label), -x - 2.5, -y - 2.5, 2 * x + 5, 2 * y + 5, below, lines, above);
}

std::string shot_title(const match_figures& figures, const shot_report& shot) {
  return fmt::format("<title>{} {}: {}, xG {}</title>",
                     minutes_and_seconds(figures.clock_at(shot.ts)),
                     escaped(figures.player_of(shot.player_id).full_name()),
                     escaped(shot.outcome_in_words()), xg_text(shot.xg));
}

/// Lays the periods side by side, each as wide as it is long.
class timeline {
 public:
  explicit timeline(const match_figures& figures) : figures_(figures) {
    for (const auto& [number, period] : figures.periods) seconds_ += length_of(period);
    const double most = std::max({figures.team(0).xg, figures.team(1).xg, 0.4});
    step_ = most <= 1 ? 0.2 : most <= 3 ? 0.5 : std::ceil(most / 6);
    top_ = std::ceil(most / step_) * step_;
  }

  std::string draw() const {
    std::string svg = R"(<svg class="timeline" role="img" viewBox="0 0 720 190" )"
                      R"(aria-label="Expected goals through the match, and the goals">)";
    for (int line = 0; line <= static_cast<int>(std::lround(top_ / step_)); ++line) {
      svg += fmt::format(R"(<path class="grid" d="M{0} {1:.1f}H{2}"/>)"
                         R"(<text x="{3}" y="{4:.1f}" text-anchor="end">{5:.1f}</text>)",
                         left, y_of(line * step_), right, left - 6, y_of(line * step_) + 3,
                         line * step_);
    }
    for (const auto& [number, period] : figures_.periods) svg += axis_of(number, period);
    return svg + team_line(1) + team_line(0) + "</svg>";
  }

 private:
  static constexpr double left = 34;
  static constexpr double right = 706;
  static constexpr double top = 22;
  static constexpr double bottom = 166;
  static constexpr double picos = 1e12;

  double length_of(const period_figures& period) const {
    const auto end = static_cast<double>(period.end.value_or(figures_.last_ts));
    return std::max((end - static_cast<double>(period.start)) / picos, 0.001);
  }

  double x_of(double ts) const {
    double played = 0;
    for (const auto& [number, period] : figures_.periods) {
      played +=
          std::clamp((ts - static_cast<double>(period.start)) / picos, 0.0, length_of(period));
    }
    return left + (right - left) * played / seconds_;
  }

  double y_of(double xg) const { return bottom - (bottom - top) * xg / top_; }

  std::string axis_of(std::int64_t number, const period_figures& period) const {
    const auto start = static_cast<double>(period.start);
    std::string svg =
        fmt::format(R"(<path class="axis" d="M{0:.1f} 6V{1}"/><text x="{2:.1f}" y="14">{3}</text>)",
                    x_of(start), bottom, x_of(start) + 5, period_name(number));
    std::int64_t every = 2;
    for (const std::int64_t longer : {5, 15, 30, 60, 120, 300, 600, 900}) {
      if (seconds_ / static_cast<double>(every) > 10) every = longer;
    }
    every = std::max(every, static_cast<std::int64_t>(seconds_ / 20));
    // The last stretch has no label, which would run into the next period's first.
    const double last = length_of(period) - seconds_ / 25;
    for (std::int64_t second = 0; static_cast<double>(second) < last; second += every) {
      svg += fmt::format(R"(<text x="{:.1f}" y="182" text-anchor="middle">{}</text>)",
                         x_of(start + static_cast<double>(second) * picos),
                         minutes_and_seconds(figures_.clock_at(period.start) + second * 1000));
    }
    return svg;
  }

  std::string team_line(std::size_t side) const {
    std::string path = fmt::format("M{} {}", left, bottom);
    std::string goals;
    double xg = 0;
    for (const shot_report& shot : figures_.attempts) {
      if (shot.side != side) continue;
      xg += shot.xg;
      const double x = x_of(static_cast<double>(shot.ts));
      path += fmt::format("H{:.1f}V{:.1f}", x, y_of(xg));
      if (!shot.is_goal()) continue;
      goals += fmt::format(R"(<circle class="goal" cx="{:.1f}" cy="{:.1f}" r="5">{}</circle>)", x,
                           y_of(xg), shot_title(figures_, shot));
    }
    return fmt::format(R"(<g class="side-{}"><path class="total" d="{}H{}"/>{}</g>)", side, path,
                       right, goals);
  }

  const match_figures& figures_;
  double seconds_ = 0;
  /// In expected goals: between the lines of the grid, and at the highest.
  double step_ = 0;
  double top_ = 0;
};

point mean_pass_place(const player_report& his) {
  return his.pass_places * (1 / static_cast<double>(his.pass_place_count));
}

}  // namespace

std::string escaped(std::string_view text) {
  return absl::StrReplaceAll(printable(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string period_name(std::int64_t number) {
  if (number == 1 || number == 2) return number == 1 ? "1st half" : "2nd half";
  return fmt::format("Period {}", number);
}

std::string timeline_chart(const match_figures& figures) { return timeline(figures).draw(); }

std::string shot_map(const match_figures& figures) {
  std::vector<shot_report> shots = figures.attempts;
  std::erase_if(shots, [](const shot_report& each) { return each.is_own_goal; });
  // Goals lie on top, and small marks on large ones.
  std::ranges::stable_sort(
      shots, {}, [](const shot_report& each) { return std::pair(each.is_goal(), -each.xg); });
  std::string marks;
  for (const shot_report& shot : shots) {
    const point at = shot.from * static_cast<double>(shot.side == 0 ? shot.attacks : -shot.attacks);
    marks += fmt::format(
        R"(<circle class="shot side-{} {}" cx="{:.1f}" cy="{:.1f}" r="{:.2f}">{}</circle>)",
        shot.side, escaped(shot.outcome), at.x, -at.y, 0.5 + 2.6 * std::sqrt(shot.xg),
        shot_title(figures, shot));
  }
  return on_pitch(figures.pitch, "Where the shots were taken", "", marks);
}

std::string pass_network(const match_figures& figures, std::size_t side) {
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> pairs;
  std::int64_t most_between = 1;
  std::int64_t most_involved = 1;
  const auto squad = figures.squad(side);
  for (const player_report* his : squad) {
    most_involved = std::max(most_involved, his->pass_place_count);
    for (const auto& [receiver, count] : his->passes_to) {
      most_between = std::max(most_between, pairs[std::minmax(his->who.id, receiver)] += count);
    }
  }
  std::string marks;
  for (const auto& [ids, count] : pairs) {
    const double share = static_cast<double>(count) / static_cast<double>(most_between);
    if (share < 0.1) continue;
    const point from = mean_pass_place(figures.player_of(ids.first));
    const point to = mean_pass_place(figures.player_of(ids.second));
    marks +=
        fmt::format(R"(<path class="link" d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke-width="{:.2f}" )"
                    R"(opacity="{:.2f}"><title>{}</title></path>)",
                    from.x, -from.y, to.x, -to.y, 0.2 + 1.5 * share, 0.25 + 0.5 * share,
                    fmt::format("Passes: {}", count));
  }
  for (const player_report* his : squad) {
    if (his->pass_place_count == 0) continue;
    const point at = mean_pass_place(*his);
    const double share =
        static_cast<double>(his->pass_place_count) / static_cast<double>(most_involved);
    marks += fmt::format(R"(<g class="node"><title>{0}</title><circle cx="{1:.1f}" cy="{2:.1f}" )"
                         R"(r="{3:.1f}"/><text x="{1:.1f}" y="{2:.1f}">{4}</text></g>)",
                         escaped(his->full_name()), at.x, -at.y, 2.2 + 1.2 * share,
                         escaped(his->badge()));
  }
  return on_pitch(figures.pitch, "Passes between the players of " + figures.team(side).name, "",
                  marks);
}

std::string territory_map(pitch_size pitch, const std::map<std::int64_t, std::int64_t>& millis,
                          std::string_view label) {
  std::int64_t most = 1;
  for (const auto& [cell, time] : millis) most = std::max(most, time);
  std::array<std::string, heat_levels + 1> paths;
  constexpr auto along = static_cast<std::int64_t>(territory_along);
  for (const auto& [cell, time] : millis) {
    // By the square root, or one spot where a player waited would leave the rest blank.
    const double share = std::sqrt(static_cast<double>(time) / static_cast<double>(most));
    paths.at(static_cast<std::size_t>(std::lround(share * heat_levels))) +=
        fmt::format("M{} {}h1v1h-1z", cell % along, cell / along);
  }
  std::string cells = fmt::format(
      R"svg(<g class="heat" transform="translate({:.2f} {:.2f}) scale({:.3f} {:.3f})">)svg",
      -pitch.length / 2, pitch.width / 2, pitch.length / territory_along,
      -pitch.width / territory_across);
  for (std::size_t level = 1; level <= heat_levels; ++level) {
    cells += fmt::format(R"(<path opacity="{:.2f}" d="{}"/>)",
                         0.9 * static_cast<double>(level) / heat_levels, paths[level]);
  }
  return on_pitch(pitch, label, cells + "</g>", "");
}

}  // namespace cep::soccer
