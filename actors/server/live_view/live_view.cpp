#include "actors/server/live_view/live_view.hpp"

#include <algorithm>
#include <utility>

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "actors/connectors/http/url.hpp"
#include "actors/connectors/replay.hpp"
#include "actors/server/json_text.hpp"
#include "actors/server/live_view/browser_rules.hpp"
#include "actors/server/live_view/graph_json.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// One who has not asked for this long has gone, and none is awaited for longer at the end.
constexpr std::chrono::seconds viewer_timeout{3};
constexpr std::size_t max_viewers = 64;
constexpr double slowest_replay = 0.001;
constexpr double fastest_replay = 1e9;

std::string_view page_name(const http_request& request) {
  const std::string_view path = path_of(request.target);
  return path == "/" ? "index.html" : path.substr(path.empty() ? 0 : 1);
}

std::vector<std::shared_ptr<replay_dial>> dials_of(const wiring& actors) {
  std::vector<std::shared_ptr<replay_dial>> dials;
  for (const graph_stage& each : actors.stages().stages()) {
    auto dial = dial_of(each.plan);
    if (dial && dial->is_followed) dials.push_back(std::move(dial));
  }
  return dials;
}

void set_pace(const wiring& actors, std::string_view target) {
  const auto speed_text = query_value(target, "speed");
  const double speed = parse_double(speed_text.value_or("1")).value_or(0);
  if (!(speed >= slowest_replay && speed <= fastest_replay)) {
    throw user_error(
        fmt::format("'speed' has to be from {} to {:.0f}", slowest_replay, fastest_replay));
  }
  const auto paused = query_value(target, "paused");
  if (paused && paused != "true" && paused != "false") {
    throw user_error("'paused' has to be true or false, not " + in_quotes(*paused));
  }
  const auto dials = dials_of(actors);
  if (dials.empty()) throw user_error("no source on this host has a 'speed' to be replayed at");
  for (const auto& dial : dials) {
    if (speed_text) dial->speed = speed;
    if (paused) dial->paused = paused == "true";
  }
}

boost::json::value pace_as_json(const wiring& actors) {
  const auto dials = dials_of(actors);
  if (dials.empty()) return nullptr;
  return boost::json::object{{"speed", integer_if_whole(dials.front()->speed.load())},
                             {"paused", dials.front()->paused.load()}};
}

/// Of the rows that have been read, the share that is not waiting for a replay or on its way to
/// one.
double share_played(const run_status& status) {
  struct source_rows {
    double chunks_read = 0;
    double chunks_parsed = 0;
    double parsed = 0;
    double taken = 0;
    double sorted = 0;
    /// With several, not all rows reach the watermarker.
    std::size_t readers = 0;
    /// Since the run began, where the others count from the last reload.
    double ever_taken = 0;
    /// The most of any of its replays: the rows that it holds, less those that it has been given.
    std::optional<double> ahead;
  };
  std::map<std::string_view, source_rows> sources;
  for (std::size_t index = 0; index < status.states.size(); ++index) {
    const actor_status& actor = status.states[index];
    const stage_role role =
        status.actors->stage_of(static_cast<actor_id>(index)).plan.identity.role;
    if (role < stage_role::reader || role > stage_role::replay) continue;
    source_rows& rows = sources[owner_name(actor.name)];
    const auto in = static_cast<double>(actor.rows_in);
    const auto out = static_cast<double>(actor.rows_out);
    rows.ever_taken += static_cast<double>(actor.report.rows_read);
    if (role == stage_role::reader) {
      rows.chunks_read = out;
      ++rows.readers;
    } else if (role == stage_role::parser) {
      rows.chunks_parsed += in;
      rows.parsed += out;
    } else if (role == stage_role::watermarker) {
      rows.taken = in;
      rows.sorted = out;
    } else {
      const double ahead = static_cast<double>(actor.report.rows_held) - in;
      rows.ahead = std::max(rows.ahead.value_or(ahead), ahead);
    }
  }
  double read = 0;
  double waiting = 0;
  for (const auto& [name, rows] : sources) {
    const double unsorted =
        rows.readers > 1
            ? 0
            : rows.parsed * rows.chunks_read / std::max(rows.chunks_parsed, 1.0) - rows.taken;
    read += rows.ever_taken + unsorted;
    if (rows.ahead) waiting += unsorted + rows.sorted + *rows.ahead;
  }
  return read > 0 ? std::clamp(1 - waiting / read, 0.0, 1.0) : 0;
}

boost::json::value reload_as_json(const std::optional<reload_outcome>& last) {
  if (!last) return nullptr;
  const auto when = std::chrono::floor<std::chrono::milliseconds>(last->when.time_since_epoch());
  return boost::json::object{
      {"when", when.count()}, {"took_effect", last->took_effect}, {"text", last->text}};
}

}  // namespace

live_view::live_view(view_options options, std::string token)
    : options_(std::move(options)), token_(std::move(token)) {}

std::string live_view::address(std::uint16_t port) const {
  return fmt::format("http://127.0.0.1:{}/#token={}", port, token_);
}

bool live_view::claims(const http_request& request) const {
  const std::string_view path = path_of(request.target);
  if (path == "/status" || path == "/tap") return !check_token(request, token_);
  return path.starts_with("/view/") || options_.pages.contains(page_name(request));
}

std::optional<http_response> live_view::screen(const http_request& request) const {
  if (auto refusal = check_host(request)) return refusal;
  if (options_.pages.contains(page_name(request))) return std::nullopt;
  return check_token(request, token_);
}

std::optional<http_response> live_view::answer(const http_request& request) {
  const auto page = options_.pages.find(page_name(request));
  if (page != options_.pages.end() && (request.method == "GET" || request.method == "HEAD")) {
    return response_for_browser(page->first, std::string(page->second));
  }
  auto json = json_for(request);
  if (!json) return std::nullopt;
  return response_for_browser(".json", *std::move(json));
}

std::optional<std::string> live_view::json_for(const http_request& request) {
  const std::string& target = request.target;
  const std::string call = request.method + " " + std::string(path_of(target));
  live_topology& live = *options_.live;
  if (call == "GET /view/graph") {
    return graph_as_json(*live.running().actors(), *live.written(), *options_.types);
  }
  if (call == "POST /view/replay") {
    set_pace(*live.running().actors(), target);
  } else if (call != "GET /view/run" && call != "POST /view/leave") {
    if (!call.starts_with("GET /view/") || !options_.answer) return std::nullopt;
    return options_.answer(path_of(target), target);
  }
  if (const auto viewer = query_value(target, "viewer")) {
    note_viewer(*viewer, call != "POST /view/leave");
  }
  return run_as_json();
}

std::string live_view::run_as_json() {
  live_topology& live = *options_.live;
  const auto written = live.written();
  auto progress = live.running().progress();
  const boost::json::value pace = pace_as_json(*live.running().actors());
  boost::json::value loss;
  // The status costs a message to every actor, so it is taken only where it can matter.
  if ((progress && !pace.is_null()) || !written->nodes.empty()) {
    const run_status status = live.running().status();
    if (progress) *progress *= share_played(status);
    if (status.loss) loss = *status.loss;
  }
  boost::json::object shown{{"topology", written->files.empty() ? "" : written->files.back()},
                            {"progress", nullptr},
                            {"replay", pace},
                            {"loss", loss},
                            {"reload", reload_as_json(live.last_reload())},
                            {"end", nullptr}};
  if (progress) shown["progress"] = rounded(*progress, 4);
  if (const std::lock_guard lock(mutex_); end_) {
    shown["end"] =
        boost::json::object{{"succeeded", end_->succeeded},
                            {"stopped", end_->was_stopped},
                            {"lines", boost::json::array(end_->lines.begin(), end_->lines.end())}};
  }
  return json_text(std::move(shown));
}

void live_view::note_viewer(const std::string& id, bool stays) {
  const auto now = clock::now();
  const std::lock_guard lock(mutex_);
  std::erase_if(viewers_, [&](const auto& each) {
    return each.first == id || each.second < now - viewer_timeout;
  });
  if (stays && viewers_.size() < max_viewers) viewers_[id] = now;
  viewer_left_.notify_all();
}

void live_view::show_end(bool succeeded, bool was_stopped, const std::vector<std::string>& lines) {
  const auto now = clock::now();
  std::unique_lock lock(mutex_);
  end_ = {succeeded, was_stopped, lines};
  std::erase_if(viewers_, [&](const auto& each) { return each.second < now - viewer_timeout; });
  viewer_left_.wait_until(lock, now + viewer_timeout, [this] { return viewers_.empty(); });
}

}  // namespace cep
