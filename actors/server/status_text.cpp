#include "actors/server/status_text.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <utility>

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "actors/server/json_text.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/text_table.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

std::string activity_word(activity doing) {
  constexpr std::array words = {"working", "idle", "blocked", "waiting", "paused", "finished"};
  static_assert(words.size() == static_cast<std::size_t>(activity::finished) + 1);
  return words.at(static_cast<std::size_t>(doing));
}

/// Exact below 100,000, and otherwise to three digits, with k, M, G or T.
std::string compact(std::uint64_t count) {
  if (count < 100'000) return std::to_string(count);
  auto scaled = static_cast<double>(count) / 1000;
  std::string_view prefixes = "kMGTPE";
  while (scaled >= 999.5) {
    scaled /= 1000;
    prefixes.remove_prefix(1);
  }
  return fmt::format("{:.3g}{}", scaled, prefixes.front());
}

std::vector<std::string> cells_of(const actor_overview& actor) {
  const actor_status& now = actor.now;
  const auto to_the_millisecond = [](timestamp time) {
    return format_value(value(timestamp(std::chrono::floor<std::chrono::milliseconds>(time))));
  };
  return {now.name,
          now.node.empty() ? now.thread : now.thread + "@" + now.node,
          activity_word(now.doing),
          fmt::format("{:.0f}%", actor.busy_share * 100),
          compact(static_cast<std::uint64_t>(actor.rows_a_second)),
          compact(now.rows_in),
          compact(now.rows_out),
          compact(now.queued_rows),
          compact(now.state_bytes) + "B",
          compact(now.report.rows_late),
          compact(now.report.rows_rejected),
          actor.watermark ? to_the_millisecond(*actor.watermark) : "-",
          compact(now.report.rows_dropped)};
}

boost::json::value time_or_null(const std::optional<timestamp>& time) {
  if (!time) return nullptr;
  return boost::json::string(format_value(value(*time)));
}

boost::json::value name_or_null(const std::string& name) {
  if (name.empty()) return nullptr;
  return boost::json::string(name);
}

boost::json::object actor_as_json(const actor_overview& actor) {
  const actor_status& now = actor.now;
  boost::json::object shown{{"actor", now.name},
                            {"thread", now.thread},
                            {"node", name_or_null(now.node)},
                            {"doing", activity_word(now.doing)},
                            {"busy", rounded(actor.busy_share, 4)},
                            {"rows_per_second", rounded(actor.rows_a_second, 1)},
                            {"rows_in", now.rows_in},
                            {"rows_out", now.rows_out},
                            {"queued_rows", now.queued_rows},
                            {"queued_bytes", now.queued_bytes},
                            {"state_bytes", now.state_bytes},
                            {"late", now.report.rows_late},
                            {"rejected", now.report.rows_rejected},
                            {"watermark", time_or_null(actor.watermark)},
                            {"slowest_input", name_or_null(now.slowest_input)},
                            {"dropped", now.report.rows_dropped}};
  for (const auto& [rule, rows] : now.matches) {
    boost::json::value& matches = shown["matches"];
    (matches.is_object() ? matches.get_object() : matches.emplace_object())[rule] = rows;
  }
  return shown;
}

boost::json::object holder_as_json(const time_holder& holder) {
  return {{"input", holder.source},
          {"state", to_string(holder.state)},
          {"watermark", time_or_null(holder.watermark)},
          {"sinks", boost::json::array(holder.sinks.begin(), holder.sinks.end())},
          {"explanation", describe(holder)}};
}

/// The format has escapes for a backslash, a quote and a line feed; `printable` leaves no line feed
/// and no broken UTF-8.
std::string label(std::string_view key, std::string_view name) {
  std::string text = std::string(key) + "=\"";
  for (const char character : printable(name)) {
    if (character == '\\' || character == '"') text += '\\';
    text += character;
  }
  return text + '"';
}

std::string metric_heading(std::string_view name, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                     name.ends_with("_total") ? "counter" : "gauge");
}

std::string metric_seconds(duration length) {
  return fmt::format("{}", std::chrono::duration<double>(length).count());
}

std::string actor_metrics(const run_status& status) {
  const auto watermarks = watermarks_of(status);
  const auto& all = status.states;
  std::string text;
  const auto add = [&](std::string_view name, std::string_view help,
                       const std::function<std::string(std::size_t)>& figure_of) {
    text += metric_heading(name, help);
    for (std::size_t i = 0; i < all.size(); ++i) {
      const std::string figure = figure_of(i);
      if (figure.empty()) continue;
      const std::string node = all[i].node.empty() ? "" : "," + label("node", all[i].node);
      text += fmt::format("{}{{{},{}{}}} {}\n", name, label("actor", all[i].name),
                          label("thread", all[i].thread), node, figure);
    }
  };
  const auto count = [&](auto member) {
    return [&all, member](std::size_t i) { return std::to_string(all[i].*member); };
  };
  add("cep_actor_rows_in_total", "Rows taken since the last reload.",
      count(&actor_status::rows_in));
  add("cep_actor_rows_out_total", "Rows emitted since the last reload.",
      count(&actor_status::rows_out));
  add("cep_actor_busy_seconds_total", "Time spent working since the last reload.",
      [&](std::size_t i) { return metric_seconds(all[i].busy); });
  add("cep_actor_queued_rows", "Rows that wait at the inputs.", count(&actor_status::queued_rows));
  add("cep_actor_queued_bytes", "Size of those rows.", count(&actor_status::queued_bytes));
  add("cep_actor_state_bytes", "Size of the state.", count(&actor_status::state_bytes));
  add("cep_actor_watermark_seconds", "Event time reached, since 1970.", [&](std::size_t i) {
    const auto& time = watermarks[i];
    return time ? metric_seconds(time->time_since_epoch()) : "";
  });
  return text;
}

/// By query and rule.
using match_counts = std::map<std::pair<std::string_view, std::string_view>, std::uint64_t>;

/// A rule runs twice if its set is read both by event time and in order of arrival.
void add_matches(const actor_status& actor, match_counts& counts) {
  for (const auto& [rule, rows] : actor.matches) {
    std::uint64_t& most = counts[{owner_name(actor.name), rule}];
    most = std::max(most, rows);
  }
}

std::string rule_metrics(const run_status& status) {
  match_counts counts;
  for (const actor_status& each : status.states) add_matches(each, counts);
  if (counts.empty()) return {};
  std::string text = metric_heading("cep_rule_matches_total", "Rows that a rule has given.");
  for (const auto& [names, rows] : counts) {
    text += fmt::format("cep_rule_matches_total{{{},{}}} {}\n", label("name", names.first),
                        label("rule", names.second), rows);
  }
  return text;
}

/// Those with the most matches.
std::string rule_table(const overview& seen) {
  constexpr std::size_t most_shown = 10;
  match_counts counts;
  for (const actor_overview& each : seen.actors) add_matches(each.now, counts);
  if (counts.empty()) return {};
  std::vector<const match_counts::value_type*> ranked;
  ranked.reserve(counts.size());
  for (const auto& each : counts) ranked.push_back(&each);
  std::ranges::stable_sort(ranked, std::greater(), [](const auto* each) { return each->second; });
  ranked.resize(std::min(ranked.size(), most_shown));
  text_table table{{{"QUERY", "RULE", "MATCHES"}}, "llr"};
  for (const auto* each : ranked) {
    table.rows.push_back(
        {std::string(each->first.first), std::string(each->first.second), compact(each->second)});
  }
  std::string text = "\n" + lay_out(table);
  if (counts.size() == ranked.size()) return text;
  return text + fmt::format("and {}, which the JSON and the metrics list\n",
                            counted(counts.size() - ranked.size(), "more rule"));
}

/// By source or query, since those counts pass from one actor to another at a reload.
std::string owner_metrics(const run_status& status) {
  run_result sums;
  for (const actor_status& each : status.states) sums.add(each.name, false, each.report);
  std::string text;
  const auto add = [&](std::string_view name, std::string_view help, auto member) {
    text += metric_heading(name, help);
    for (const owner_report& owner : sums.reports) {
      text += fmt::format("{}{{{}}} {}\n", name, label("name", owner.name), owner.report.*member);
    }
  };
  add("cep_rows_read_total", "Rows read from outside.", &stage_report::rows_read);
  add("cep_rows_late_total", "Rows left out as late.", &stage_report::rows_late);
  add("cep_rows_rejected_total", "Rows that could not be read or used.",
      &stage_report::rows_rejected);
  add("cep_rows_dropped_total", "Rows that are lost for good.", &stage_report::rows_dropped);
  return text;
}

}  // namespace

std::string status_as_table(const overview& seen, const run_address& address) {
  std::string text = fmt::format("{}, process {}, {}\n", printable(address.topology), address.pid,
                                 counted(seen.reloads, "reload"));
  for (const time_holder& holder : seen.time_holders) text += describe(holder) + "\n";
  text_table table{{{"ACTOR", "THREAD", "DOING", "BUSY", "ROWS/S", "IN", "OUT", "QUEUE", "STATE",
                     "LATE", "REJECTED", "WATERMARK", "DROPPED"}},
                   "lllrrrrrrrrlr"};
  for (const actor_overview& actor : seen.actors) table.rows.push_back(cells_of(actor));
  return text + seen.slowest.explanation + "\n\n" + lay_out(table) + rule_table(seen);
}

std::string status_as_json_lines(const overview& seen) {
  std::string text;
  for (const actor_overview& actor : seen.actors) text += json_text(actor_as_json(actor)) + "\n";
  return text;
}

std::string status_as_json(const overview& seen, const run_address& address) {
  boost::json::array holders;
  for (const time_holder& holder : seen.time_holders) holders.push_back(holder_as_json(holder));
  boost::json::array actors;
  for (const actor_overview& actor : seen.actors) actors.push_back(actor_as_json(actor));
  const boost::json::object slowest{{"actor", name_or_null(seen.slowest.actor)},
                                    {"explanation", seen.slowest.explanation}};
  boost::json::object status{
      {"topology", address.topology}, {"pid", address.pid},
      {"reloads", seen.reloads},      {"loss", name_or_null(seen.loss.value_or(""))},
      {"time", std::move(holders)},   {"bottleneck", slowest},
      {"actors", std::move(actors)}};
  return json_text(std::move(status)) + "\n";
}

std::string restore_as_table(duration elapsed, const run_address& address) {
  return fmt::format("{}, process {}\nrestoring a checkpoint, for {} s so far\n",
                     printable(address.topology), address.pid,
                     std::chrono::floor<std::chrono::seconds>(elapsed).count());
}

std::string restore_as_json(duration elapsed, const run_address& address) {
  boost::json::object status{
      {"topology", address.topology},
      {"pid", address.pid},
      {"restoring_seconds", rounded(std::chrono::duration<double>(elapsed).count(), 1)},
      {"actors", boost::json::array()}};
  return json_text(std::move(status)) + "\n";
}

std::string status_as_metrics(const run_status& status) {
  return actor_metrics(status) + owner_metrics(status) + rule_metrics(status) +
         metric_heading("cep_reloads_total", "Reloads that took effect.") +
         fmt::format("cep_reloads_total {}\n", status.reloads);
}

}  // namespace cep
