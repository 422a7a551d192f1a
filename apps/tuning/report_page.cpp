#include <algorithm>
#include <functional>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "apps/tuning/report.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

constexpr std::string_view page_start = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>cep bench</title>
<style>
:root { color-scheme: light dark; --bar: #3b7dc4; --best: #2a9d6f; --bad: #d1493f; --rule: #8884 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 84em; margin: 2em auto; padding: 0 1em }
h1 { margin-bottom: 0 }
h2 { font-size: 1.05em; margin: 1.4em 0 .5em; overflow-wrap: anywhere }
p { margin: .3em 0; opacity: .8 }
.failure { color: var(--bad); font-weight: 600; opacity: 1 }
.wide { overflow-x: auto; margin: 1.2em 0 }
table { border-collapse: collapse; width: 100%; font-size: .9em }
th, td { padding: .35em .6em; border-bottom: 1px solid var(--rule); white-space: nowrap }
.l { text-align: left }
.r { text-align: right; font-variant-numeric: tabular-nums }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(32em, 100%), 1fr));
          gap: 0 3em }
.bars { display: grid; grid-template-columns: fit-content(45%) 1fr 4.5em; gap: .3em .7em;
        align-items: center; font-size: .9em; overflow-wrap: anywhere }
svg { width: 100%; height: 18px; overflow: visible }
rect { fill: var(--bar) }
rect.best { fill: var(--best) }
rect.bad { fill: var(--bad) }
line { stroke: currentColor; stroke-width: 2 }
</style>
<h1>cep bench</h1>
)";

std::string html_text(std::string_view text) {
  return absl::StrReplaceAll(
      printable(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

struct chart_bar {
  std::string label;
  double value = 0;
  std::string figure;
  /// A line is drawn over this range, unless it is empty.
  double least = 0;
  double most = 0;
  std::string_view style;
};

/// Bars start at zero, and the longest fills the width unless `scale` is larger.
std::string bar_chart(const std::string& title, const std::vector<chart_bar>& bars,
                      double scale = 1e-9) {
  for (const chart_bar& bar : bars) scale = std::max({scale, bar.value, bar.most});
  std::string html = fmt::format("<section><h2>{}</h2><div class=\"bars\">\n", html_text(title));
  for (const chart_bar& bar : bars) {
    html += fmt::format(R"(<span>{}</span><svg aria-hidden="true">)"
                        R"(<rect class="{}" width="{:.2f}%" height="18" rx="2"/>)",
                        html_text(bar.label), bar.style, 100 * bar.value / scale);
    if (bar.most > bar.least) {
      html += fmt::format(R"(<line x1="{:.2f}%" x2="{:.2f}%" y1="9" y2="9"/>)",
                          100 * bar.least / scale, 100 * bar.most / scale);
    }
    html += fmt::format("</svg><span class=\"r\">{}</span>\n", html_text(bar.figure));
  }
  return html + "</div></section>\n";
}

/// The name without the folders that all the names start with.
std::string label_of(const compared_placement& row, const comparison& found) {
  std::string_view shared = row.name;
  for (const compared_placement& other : found.placements) {
    while (!other.name.starts_with(shared)) shared.remove_suffix(1);
  }
  return row.name.substr(shared.rfind('/') + 1);
}

std::string speed_chart(const comparison& found) {
  std::vector<chart_bar> bars;
  for (const compared_placement& row : found.placements) {
    const sample_summary& speed = row.events_per_second;
    const bool leads = row.place == standing::fastest || row.place == standing::tie;
    const char* style = leads ? "best" : "";
    bars.push_back({label_of(row, found), speed.median, rate_text(speed.median), speed.least,
                    speed.most, row.hash_agrees ? style : "bad"});
  }
  return bar_chart("Events a second, with their range; green is fastest or tied", bars);
}

/// A figure of 0 was not measured.
std::string figure_chart(const comparison& found, const std::string& title,
                         const std::function<double(const compared_placement&)>& figure,
                         std::string (*show)(double)) {
  std::vector<chart_bar> bars;
  for (const compared_placement& row : found.placements) {
    const double value = figure(row);
    bars.push_back({label_of(row, found), value, value > 0 ? show(value) : "-"});
  }
  return bar_chart(title, bars);
}

std::string comparing_charts(const comparison& found) {
  using row = const compared_placement&;
  std::string html = speed_chart(found);
  html += figure_chart(
      found, "Speed against the same work on one thread", [](row each) { return each.speedup; },
      [](double ratio) { return fmt::format("{:.2f}x", ratio); });
  if (found.paced_rate > 0) {
    const std::string at = fmt::format(" at {} rows a second", found.paced_rate);
    html += figure_chart(
        found, "Median latency" + at, [&](row each) { return found.latency_shown(each).median; },
        nanos_text);
    html += figure_chart(
        found, "99th percentile of latency" + at,
        [&](row each) { return found.latency_shown(each).p99; }, nanos_text);
  }
  html += figure_chart(
      found, "CPU time", [](row each) { return each.typical.cpu_seconds * 1e9; }, nanos_text);
  return html + figure_chart(
                    found, "Peak memory",
                    [](row each) { return static_cast<double>(each.typical.peak_bytes); },
                    megabytes_text);
}

std::string thread_charts(const comparison& found) {
  std::string html;
  for (const compared_placement& row : found.placements) {
    if (row.typical.threads.size() < 2) continue;
    std::vector<chart_bar> bars;
    for (const thread_load& thread : row.typical.threads) {
      bars.push_back({thread.name, thread.busy, fmt::format("{:.0f}%", 100 * thread.busy)});
    }
    html += bar_chart("Busy time of each thread: " + label_of(row, found), bars, 1);
  }
  return html;
}

std::string html_table(const text_table& table) {
  std::string html = "<div class=\"wide\"><table>\n";
  for (const auto& row : table.rows) {
    const char* tag = &row == &table.rows.front() ? "th" : "td";
    html += "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) {
      html += fmt::format(R"(<{0} class="{1}">{2}</{0}>)", tag, table.sides[i], html_text(row[i]));
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string report_as_html(const comparison& found, const std::string& machine) {
  std::string html = fmt::format("{}<p>{}</p>\n", page_start, html_text(machine));
  for (const std::string& failure : found.failures) {
    html += fmt::format("<p class=\"failure\">Failed: {}</p>\n", html_text(failure));
  }
  html += html_table(report_table(found));
  for (const auto& note : report_notes(found)) html += fmt::format("<p>{}</p>\n", html_text(note));
  return html + fmt::format(
                    "<div class=\"charts\">\n{}</div>\n<div class=\"charts\">\n{}</div>\n"
                    "</html>\n",
                    comparing_charts(found), thread_charts(found));
}

}  // namespace cep
