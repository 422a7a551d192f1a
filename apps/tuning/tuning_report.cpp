#include "apps/tuning/tuning_report.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "apps/tuning/report.hpp"
#include "libcep/diagnostics/text_table.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

constexpr double least_quiet_share = 0.8;

std::string describe_hardware(const hardware& machine) {
  std::string cores = counted(machine.cores, "core");
  if (machine.hosts.size() == 1) return cores;
  if (machine.share_cores) return fmt::format("{} processes on {}", machine.hosts.size(), cores);
  return fmt::format("{} hosts of {}", machine.hosts.size(), cores);
}

std::size_t hosts_used(const candidate& each) {
  std::set<std::string> hosts{""};
  for (const thread_seat& thread : each.placed.threads) hosts.insert(thread.node);
  return hosts.size();
}

/// "2 threads of 9+4 actors", or less for many threads.
std::string describe_threads(const assignment& placed) {
  constexpr std::size_t most_listed = 4;
  std::string text = counted(placed.threads.size(), "thread");
  if (placed.threads.size() < 2 || placed.threads.size() > most_listed) return text;
  for (std::uint32_t thread = 0; thread < placed.threads.size(); ++thread) {
    text += fmt::format("{}{}", thread == 0 ? " of " : "+",
                        std::count(placed.thread_of.begin(), placed.thread_of.end(), thread));
  }
  return text + " actors";
}

std::string describe_candidate(const candidate& each) {
  std::string text = describe_threads(each.placed);
  if (hosts_used(each) > 1) text += " on " + counted(hosts_used(each), "host");
  if (!each.tried) return "as given: " + text;
  if (each.tried->threads.front().core) text += ", pinned";
  if (each.tried->threads.front().seat.spins) text += ", spinning";
  for (const instance_count& count : each.tried->counts) {
    if (count.count == 1) continue;
    text += fmt::format(", {}{} x{}", count.owner, count.of_parsers ? ".parse" : "", count.count);
  }
  constexpr std::size_t longest = 70;
  return printable(text, longest);
}

class tuning_summary {
 public:
  tuning_summary(const tuning_outcome& found, const tuning_request& request)
      : found_(found),
        request_(request),
        given_(found.candidates.front()),
        winner_(found.candidates[found.winner]) {}

  text_table table() const {
    text_table made{{{"", "placement", "batch", "credits"}}, "llrrrrrrr"};
    auto& heading = made.rows.front();
    if (request_.stand_in) heading.emplace_back("predicted there");
    heading.insert(heading.end(), {request_.stand_in ? "predicted here" : "predicted", "measured",
                                   "runs", "error"});
    for (const candidate* each : shown()) {
      std::vector<std::string> row{
          each == &winner_ ? "*" : "", describe_candidate(*each),
          std::to_string(each->costs.batch_rows),
          std::to_string(each->tried ? each->tried->credits : each->costs.credits)};
      if (request_.stand_in) row.push_back(figure(each->predicted.nanos));
      row.push_back(figure(each->expected_here));
      if (!each->measured.empty()) {
        row.insert(row.end(),
                   {figure(summarise(each->measured).median), std::to_string(each->measured.size()),
                    fmt::format("{:+.0f}%", 100 * error_of(*each))});
      }
      made.rows.push_back(std::move(row));
    }
    return made;
  }

  std::vector<std::string> conclusions() const {
    const std::string goal =
        wants_speed() ? "throughput, in events a second"
                      : fmt::format("median latency at {} rows a second", request_.aim.rate);
    std::vector<std::string> lines{
        fmt::format("Goal: {}, on {}.", goal, describe_hardware(request_.target)),
        request_.stand_in ? predicted_verdict() : measured_verdict()};
    if (hosts_used(winner_) < request_.target.hosts.size()) {
      lines.push_back(fmt::format("It uses {}: no placement on more was found to be faster.",
                                  counted(hosts_used(winner_), "host")));
    }
    if (given_.costs.own_share < least_quiet_share) {
      lines.emplace_back("Other programs were using this machine, which blurs every figure.");
    }
    std::vector<double> errors;
    for (const candidate& each : found_.candidates) {
      if (!each.measured.empty()) errors.push_back(std::abs(error_of(each)));
    }
    if (errors.empty()) {
      lines.emplace_back("There was no time to check a prediction or the output with a real run.");
      return lines;
    }
    const sample_summary off = summarise(errors);
    lines.push_back(
        fmt::format("Prediction error over {} run here, on {}: median {:.0f}%, worst {:.0f}%.",
                    counted(off.count, "placement"),
                    describe_hardware(request_.stand_in.value_or(request_.target)),
                    100 * off.median, 100 * off.most));
    const std::string output = found_.output_bytes == 0 ? "no output, so none could be compared"
                                                        : "the output hash " + found_.output_hash;
    lines.push_back(
        fmt::format("Every run on the sample of {} events gave {}.", given_.costs.events, output));
    if (wants_speed() && given_.expected_here * static_cast<double>(given_.costs.events) < 3e7) {
      lines.emplace_back("Runs on so small a sample are mostly noise: give more input or time.");
    }
    return lines;
  }

  std::vector<std::string> thread_remarks() const {
    std::vector<std::string> remarks;
    if (!winner_.tried) return remarks;
    for (const double load : winner_.predicted.loads) {
      const double busy =
          wants_speed() ? load / winner_.predicted.nanos : load * request_.aim.rate / 1e9;
      remarks.push_back(fmt::format("Predicted: {} for each event, busy {:.0f}% of the time.",
                                    nanos_text(load), 100 * std::min(busy, 1.0)));
    }
    return remarks;
  }

 private:
  bool wants_speed() const { return request_.aim.goal == tuning_goal::throughput; }

  std::string figure(double nanos) const {
    return wants_speed() ? rate_text(1e9 / nanos) : nanos_text(nanos);
  }

  /// How far the predicted figure is above the measured one, as a share of that.
  double error_of(const candidate& each) const {
    const double ratio = each.expected_here / summarise(each.measured).median;
    return (wants_speed() ? 1 / ratio : ratio) - 1;
  }

  /// The finalists first.
  std::vector<const candidate*> shown() const {
    std::vector<const candidate*> rows;
    for (const candidate& each : found_.candidates) {
      if (each.is_finalist || !each.measured.empty() || &each == &given_) rows.push_back(&each);
    }
    const auto rank = [&](const candidate* each) {
      return std::tuple(each != &winner_, !each->is_finalist, summarise(each->measured).median);
    };
    std::stable_sort(rows.begin(), rows.end(),
                     [&](const auto* left, const auto* right) { return rank(left) < rank(right); });
    return rows;
  }

  std::string predicted_verdict() const {
    const std::string start = "PREDICTED, not measured: " + figure(winner_.predicted.nanos);
    if (!winner_.tried) return start + " for the topology as given, which nothing else beats.";
    return fmt::format("{}, against {} as given and {} on one thread.", start,
                       figure(given_.predicted.nanos), figure(on_one_thread(given_)));
  }

  double on_one_thread(const candidate& each) const {
    const assignment together{{{}}, std::vector<std::uint32_t>(each.costs.actors.size())};
    return predict(each.costs, together, request_.target, request_.aim).nanos;
  }

  std::string measured_verdict() const {
    if (given_.measured.empty()) return "The topology stays as given: nothing could be compared.";
    const sample_summary before = summarise(given_.measured);
    const sample_summary after = summarise(winner_.measured);
    if (!winner_.tried) {
      return fmt::format("Measured: {} for the topology as given, which nothing else beat.",
                         figure(before.median));
    }
    return fmt::format("Measured: {}, against {} as given: {:.2f} times as fast{}.",
                       figure(after.median), figure(before.median), before.median / after.median,
                       is_tie(before, after) ? ", a tie within the noise" : "");
  }

  const tuning_outcome& found_;
  const tuning_request& request_;
  const candidate& given_;
  const candidate& winner_;
};

}  // namespace

std::string describe_tuning(const tuning_outcome& found, const tuning_request& request) {
  const tuning_summary summary(found, request);
  std::string text = lay_out(summary.table()) + "\n";
  for (const std::string& line : summary.conclusions()) text += line + "\n";
  return text;
}

layout_comments comment_on_tuning(const tuning_outcome& found, const tuning_request& request) {
  const tuning_summary summary(found, request);
  layout_comments comments{summary.conclusions(), summary.thread_remarks()};
  comments.heading.insert(
      comments.heading.begin(),
      {"Written by `cep tune`. It says where the work runs, and keeps what --set gave.", ""});
  const candidate& best = found.candidates[found.winner];
  for (std::size_t i = 0; i < best.costs.actors.size(); ++i) {
    const actor_cost& actor = best.costs.actors[i];
    const std::string& node = best.placed.threads[best.placed.thread_of[i]].node;
    if (actor.reader != actor.name || node.empty()) continue;
    comments.heading.push_back(fmt::format("The node {} needs the files of {}.", node, actor.name));
  }
  return comments;
}

}  // namespace cep
