#include "actors/server/overview.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/sink_role.hpp"

namespace cep {
namespace {

/// A thread that works for more of the time than this has no room to speak of.
constexpr double saturated_share = 0.8;

double in_seconds(duration length) { return std::chrono::duration<double>(length).count(); }

actor_id id_at(std::size_t index) { return static_cast<actor_id>(index); }

/// A replay takes its rows long before it lets them go.
std::uint64_t rows_handled(const actor_status& before, const actor_status& now, stage_role role) {
  if (role == stage_role::replay) return now.rows_out - before.rows_out;
  return std::max(now.rows_in, now.rows_out) - std::max(before.rows_in, before.rows_out);
}

class surveyor {
 public:
  surveyor(const run_status& earlier, const run_status& later)
      : wired_(*later.actors), before_(earlier.states), now_(later.states) {
    const auto watermarks = watermarks_of(later);
    for (std::size_t i = 0; i < now_.size(); ++i) {
      const double span = std::max(in_seconds(now_[i].age - before_[i].age), 1e-9);
      const stage_role role = wired_.stage_of(id_at(i)).plan.identity.role;
      const auto rows = static_cast<double>(rows_handled(before_[i], now_[i], role));
      const double share = in_seconds(now_[i].busy - before_[i].busy) / span;
      result_.actors.push_back({now_[i], std::clamp(share, 0.0, 1.0), rows / span, watermarks[i]});
      indexes_.emplace(now_[i].name, i);
      owned_[owner_name(now_[i].name)].push_back(i);
    }
    result_.reloads = later.reloads;
  }

  overview finish() && {
    for (std::size_t i = 0; i < now_.size(); ++i) {
      if (is_an_end(i) && now_[i].doing != activity::finished) trace(i);
    }
    result_.slowest = find_bottleneck();
    return std::move(result_);
  }

 private:
  const std::vector<std::size_t>& parts_of(std::size_t actor) const {
    return owned_.at(owner_name(now_[actor].name));
  }

  /// Follows the slowest inputs from a sink to a source.
  void trace(std::size_t sink) {
    std::size_t source = sink;
    while (!now_[source].slowest_input.empty()) source = indexes_.at(now_[source].slowest_input);
    if (!wired_.at(id_at(source)).incoming.empty() || source == sink) return;
    if (now_[source].doing == activity::finished && parts_are_finished(source)) return;

    time_holder& holder = holder_for(source);
    holder.sinks.emplace_back(now_[sink].name);
    for (const actor_id other : wired_.sources_of(wired_.at(id_at(sink)).stage)) {
      const timestamp time = watermark_of_source(index_of(other)).value_or(start_of_time);
      if (time > std::max(holder.leader_watermark, holder.watermark.value_or(start_of_time))) {
        holder.leader = owner_name(now_[index_of(other)].name);
        holder.leader_watermark = time;
        if (holder.state == input_state::flowing) holder.state = input_state::behind;
      }
    }
  }

  bool parts_are_finished(std::size_t source) const {
    const auto& parts = parts_of(source);
    return std::all_of(parts.begin(), parts.end(),
                       [&](std::size_t part) { return now_[part].doing == activity::finished; });
  }

  time_holder& holder_for(std::size_t source) {
    const std::string name(owner_name(now_[source].name));
    for (time_holder& each : result_.time_holders) {
      if (each.source == name) return each;
    }
    result_.time_holders.push_back({name, state_of(source), watermark_of_source(source)});
    return result_.time_holders.back();
  }

  std::optional<timestamp> watermark_of_source(std::size_t source) const {
    return result_.actors[parts_of(source).back()].watermark;
  }

  /// A replay applies back-pressure by design, and may be caught at any activity.
  bool is_pacing(std::size_t part) const {
    const actor_status& actor = now_[part];
    return wired_.stage_of(id_at(part)).plan.identity.role == stage_role::replay &&
           (actor.doing == activity::awaiting_outside || actor.rows_out > before_[part].rows_out);
  }

  input_state state_of(std::size_t source) const {
    bool has_read = false;
    bool is_blocked = false;
    for (const std::size_t part : parts_of(source)) {
      if (is_pacing(part)) return input_state::paced;
      has_read = has_read || now_[part].report.rows_read > before_[part].report.rows_read;
      is_blocked = is_blocked || now_[part].doing == activity::awaiting_output;
    }
    if (has_read) return input_state::flowing;
    if (is_blocked) return input_state::blocked;
    if (now_[source].doing == activity::paused) return input_state::paused;
    return now_[source].doing == activity::awaiting_outside ? input_state::silent
                                                            : input_state::flowing;
  }

  bool is_an_end(std::size_t i) const {
    return wired_.at(id_at(i)).outgoing.empty() || is_sink(wired_.stage_of(id_at(i)).plan);
  }

  bottleneck find_bottleneck() const {
    for (std::size_t i = 0; i < now_.size(); ++i) {
      if (is_an_end(i) && now_[i].doing == activity::awaiting_outside &&
          before_[i].doing == activity::awaiting_outside) {
        return {now_[i].name, "The bottleneck is " + in_quotes(now_[i].name) +
                                  ": its destination is not keeping up."};
      }
    }
    for (std::size_t i = 0; i < now_.size(); ++i) {
      // An actor that has not answered shows as working, with the figures that it last gave.
      if (now_[i].doing == activity::working && now_[i].busy == before_[i].busy) {
        return {"", "The bottleneck is on thread " + in_quotes(now_[i].thread) +
                        ", which is too busy to answer."};
      }
    }
    return busiest_actor();
  }

  bottleneck busiest_actor() const {
    std::map<std::string_view, double> load;
    for (const actor_overview& each : result_.actors) load[each.now.thread] += each.busy_share;
    const auto busiest = std::max_element(result_.actors.begin(), result_.actors.end(),
                                          [&](const auto& a, const auto& b) {
                                            return std::pair(load[a.now.thread], a.busy_share) <
                                                   std::pair(load[b.now.thread], b.busy_share);
                                          });
    if (busiest == result_.actors.end()) return {};
    const double share = std::min(load[busiest->now.thread], 1.0);
    if (share < saturated_share) {
      return {"", fmt::format("No actor is a bottleneck: the busiest thread is {:.0f}% busy.",
                              share * 100)};
    }
    return {
        busiest->now.name,
        fmt::format("The bottleneck is {}: it takes {:.0f}% of thread {}, which is {:.0f}% busy.",
                    in_quotes(busiest->now.name), busiest->busy_share * 100,
                    in_quotes(busiest->now.thread), share * 100)};
  }

  const wiring& wired_;
  const std::vector<actor_status>& before_;
  const std::vector<actor_status>& now_;
  std::map<std::string_view, std::size_t> indexes_;
  std::map<std::string_view, std::vector<std::size_t>> owned_;
  overview result_;
};

struct state_words {
  std::string_view name;
  std::string_view meaning;
};

state_words words_for(input_state state) {
  constexpr std::array<state_words, 6> words = {{
      {"silent", "is silent"},
      {"paused", "is paused, since it ran ahead of another input"},
      {"blocked", "is blocked, since the actors that read it take no more"},
      {"paced", "is replayed at a set speed"},
      {"behind", "is behind"},
      {"flowing", "is flowing"},
  }};
  return words.at(static_cast<std::size_t>(state));
}

std::string in_text(timestamp time) { return format_value(value(time)); }

}  // namespace

std::string_view to_string(input_state state) { return words_for(state).name; }

std::vector<std::optional<timestamp>> watermarks_of(const run_status& status) {
  std::set<std::string_view> sources;
  std::vector<std::optional<timestamp>> watermarks;
  for (std::size_t i = 0; i < status.states.size(); ++i) {
    const actor_status& actor = status.states[i];
    if (status.actors->at(id_at(i)).incoming.empty()) sources.insert(owner_name(actor.name));
    const timestamp time =
        sources.contains(owner_name(actor.name)) ? actor.output_time : actor.input_time;
    const bool is_known =
        time != start_of_time && time != end_of_time && actor.doing != activity::finished;
    watermarks.push_back(is_known ? std::optional(time) : std::nullopt);
  }
  return watermarks;
}

overview survey(const run_status& earlier, const run_status& later) {
  overview seen = surveyor(earlier, later).finish();
  if (later.loss) {
    seen.loss = later.loss;
    seen.time_holders.clear();
    seen.slowest = {"", "The run has " + *later.loss + ", and waits to go back to a checkpoint."};
  }
  return seen;
}

std::string describe(const time_holder& holder) {
  constexpr std::size_t most_named = 3;
  std::string sinks;
  for (std::size_t i = 0; i < std::min(holder.sinks.size(), most_named); ++i) {
    sinks += (i == 0 ? "" : ", ") + in_quotes(holder.sinks[i]);
  }
  if (holder.sinks.size() > most_named) {
    sinks += fmt::format(" and {} more", holder.sinks.size() - most_named);
  }
  const bool holds_back =
      holder.state != input_state::flowing && holder.state != input_state::paced;
  std::string text = fmt::format(
      "Input {} {} for {}: it {}, {}", in_quotes(holder.source),
      holds_back ? "holds time back" : "sets the time", sinks, words_for(holder.state).meaning,
      holder.watermark ? "at " + in_text(*holder.watermark) : "with no watermark");
  if (!holder.leader.empty()) {
    text += ", while " + in_quotes(holder.leader) + " is at " + in_text(holder.leader_watermark);
  }
  return text + ".";
}

}  // namespace cep
