#include "apps/soccer/summary.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <system_error>

#include <cep/document.hpp>
#include <fmt/core.h>
#include <simdjson.h>

#include "apps/soccer/match.hpp"

namespace cep::soccer {
namespace {

struct player_figures {
  std::array<double, band_count> metres{};
  std::int64_t tracked_millis = 0;
  std::int64_t possession_millis = 0;
  std::int64_t hits = 0;
  std::int64_t shots = 0;
};

struct shot_figures {
  std::int64_t ts = 0;
  std::int64_t player_id = 0;
  double kmh = 0;
};

/// The last word of the results on each subject.
struct figures {
  std::map<std::int64_t, player_figures> players;
  std::map<std::string, double, std::less<>> team_percent;
  /// By id.
  std::map<std::int64_t, shot_figures> shots;
  std::int64_t first_ts = INT64_MAX;
  std::int64_t last_ts = 0;
  std::uint64_t unreadable_lines = 0;
};

void take_running_total(const simdjson::dom::object& record, player_figures& player) {
  player.tracked_millis = 0;
  for (std::size_t band = 0; band < band_count; ++band) {
    const std::string name(band_names[band]);
    player.metres[band] = record[name + "_distance"];
    player.tracked_millis += std::clamp<std::int64_t>(record[name + "_time"], 0, INT32_MAX);
  }
}

/// Throws simdjson_error if a field is missing or has another type.
void take_record(const simdjson::dom::object& record, figures& found) {
  const std::string_view query = record["query"];
  const bool windowed = query == "running_total" || query == "team_possession";
  if (windowed ? std::string_view(record["win"]) != "all"
               : query != "possession" && query != "shot") {
    return;
  }
  const std::int64_t ts = std::max<std::int64_t>(record["ts"], 0);
  found.first_ts = std::min(found.first_ts, ts);
  found.last_ts = std::max(found.last_ts, ts);
  if (query == "team_possession") {
    found.team_percent[std::string(std::string_view(record["team_id"]))] = record["time_percent"];
    return;
  }
  const std::int64_t player_id = record["player_id"];
  player_figures& player = found.players[player_id];
  if (query == "running_total") {
    take_running_total(record, player);
  } else if (query == "possession") {
    player.possession_millis = record["time"];
    player.hits = record["hits"];
  } else {
    const shot_figures shot{ts, player_id, double(record["v"]) * 3.6e-6};
    if (found.shots.emplace(std::int64_t(record["shot_id"]), shot).second) ++player.shots;
  }
}

/// Most lines are heat maps and sliding windows. As the sink writes them, they need no parsing.
bool is_of_no_interest(std::string_view line) {
  constexpr std::string_view total = R"({"query":"running_total","win":")";
  return line.starts_with(R"({"query":"heatmap")") ||
         (line.starts_with(total) && !line.substr(total.size()).starts_with("all"));
}

/// The lines of a file, or of standard input.
class line_reader {
 public:
  explicit line_reader(const std::string& path)
      : path_(path), file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb")) {
    if (file_ == nullptr) fail();
  }
  ~line_reader() {
    std::free(line_);
    if (file_ != stdin) std::fclose(file_);
  }
  line_reader(const line_reader&) = delete;
  line_reader& operator=(const line_reader&) = delete;

  std::optional<std::string_view> next() {
    const auto length = getline(&line_, &capacity_, file_);
    if (length >= 0) return std::string_view(line_, static_cast<std::size_t>(length));
    if (std::ferror(file_) != 0) fail();
    return std::nullopt;
  }

 private:
  [[noreturn]] void fail() const {
    throw user_error("cannot read '" + printable(path_) +
                     "': " + std::generic_category().message(errno));
  }

  std::string path_;
  std::FILE* file_;
  char* line_ = nullptr;
  std::size_t capacity_ = 0;
};

figures read_figures(const std::string& path) {
  figures found;
  simdjson::dom::parser parser;
  line_reader lines(path);
  bool any_result = false;
  while (const auto line = lines.next()) {
    if (line->find_first_not_of(" \r\n") == std::string_view::npos) continue;
    try {
      if (!is_of_no_interest(*line)) {
        const simdjson::dom::object record = parser.parse(line->data(), line->size());
        // A sink may take other streams too.
        if (record["query"].is_string()) take_record(record, found);
      }
      any_result = true;
    } catch (const simdjson::simdjson_error&) {
      if (++found.unreadable_lines == 100 && !any_result) break;
    }
  }
  if (found.unreadable_lines > 0 && !any_result) {
    throw user_error("'" + printable(path) + "' does not hold results", {},
                     "give the uncompressed JSON Lines that the soccer pipeline wrote");
  }
  return found;
}

std::string minutes_and_seconds(std::int64_t millis) {
  const std::int64_t rounded = (millis / 500 + 1) / 2;
  return fmt::format("{}:{:02}", rounded / 60, rounded % 60);
}

class report_writer {
 public:
  /// `game` has no halves and no players if there is no match file.
  report_writer(figures found, match game) : found_(std::move(found)), game_(std::move(game)) {
    for (const auto& each : found_.players) {
      name_width_ = std::max(name_width_, count_characters(name_of(each.first)));
    }
  }

  std::string write() {
    if (found_.players.empty()) {
      text_ = "No results: the input had no player's rows inside a half.\n";
    } else {
      text_ = fmt::format("Match summary at {}{}\n", clock_at(found_.last_ts),
                          game_.halves.empty() ? " after the first result" : " on the match clock");
      write_possession();
      for (std::size_t side = 0; side <= no_side; ++side) write_players(side);
      write_shots();
    }
    if (found_.unreadable_lines > 0) {
      text_ += fmt::format("\nLines that could not be read: {}\n", found_.unreadable_lines);
    }
    return std::move(text_);
  }

 private:
  static constexpr std::size_t no_side = team_ids.size();

  player listed(std::int64_t id) const {
    for (const player& each : game_.players) {
      if (each.id == id) return each;
    }
    return {id, no_side, ""};
  }

  std::string name_of(std::int64_t id) const {
    const std::string name = listed(id).name;
    return name.empty() ? fmt::format("Player {}", id) : fmt::format("{} {}", id, printable(name));
  }

  std::string team_name(std::size_t side) const {
    if (side == no_side) return game_.players.empty() ? "Players" : "Not in the match file";
    const std::string& name = game_.team_names[side];
    return name.empty() ? "Team " + std::string(team_ids[side]) : printable(name);
  }

  std::string padded(const std::string& name) const {
    return name + std::string(name_width_ - count_characters(name), ' ');
  }

  std::string clock_at(std::int64_t ts) const {
    std::int64_t picos = game_.halves.empty() ? ts - found_.first_ts : 0;
    for (const half& each : game_.halves) {
      picos += std::clamp(ts, each.start_ts, each.end_ts) - each.start_ts;
    }
    return minutes_and_seconds(picos / 1'000'000'000);
  }

  void write_possession() {
    const auto percent = [&](std::size_t side) {
      const auto known = found_.team_percent.find(team_ids[side]);
      return known == found_.team_percent.end() ? 0 : known->second;
    };
    if (found_.team_percent.empty()) return;
    text_ += percent(0) + percent(1) == 0
                 ? "Possession: nobody has had the ball\n"
                 : fmt::format("Possession: {} {:.1f}%, {} {:.1f}%\n", team_name(0), percent(0),
                               team_name(1), percent(1));
  }

  void write_players(std::size_t side) {
    std::string rows;
    for (const auto& [id, player] : found_.players) {
      if (listed(id).side == side) rows += row_of(id, player);
    }
    if (rows.empty()) return;
    text_ += fmt::format("\n{}, metres run\n  {}  {:>6}", team_name(side), padded(""), "total");
    for (const std::string_view band : band_names) text_ += fmt::format(" {:>6}", band);
    text_ += "  tracked on ball  hits shots\n" + rows;
  }

  std::string row_of(std::int64_t id, const player_figures& player) const {
    const double total = std::accumulate(player.metres.begin(), player.metres.end(), 0.0);
    std::string row = fmt::format("  {}  {:>6.0f}", padded(name_of(id)), total);
    for (std::size_t band = 0; band < band_count; ++band) {
      const std::size_t width = std::max<std::size_t>(6, band_names[band].size());
      row += fmt::format(" {:>{}.0f}", player.metres[band], width);
    }
    return row +
           fmt::format("  {:>7} {:>7} {:>5} {:>5}\n", minutes_and_seconds(player.tracked_millis),
                       minutes_and_seconds(player.possession_millis), player.hits, player.shots);
  }

  void write_shots() {
    text_ += fmt::format("\nShots on goal: {}\n", found_.shots.size());
    for (const auto& [id, shot] : found_.shots) {
      const std::size_t side = listed(shot.player_id).side;
      text_ += fmt::format("  {:>6}  {}  {:>3.0f} km/h{}\n", clock_at(shot.ts),
                           padded(name_of(shot.player_id)), shot.kmh,
                           side == no_side ? "" : "  " + team_name(side));
    }
  }

  figures found_;
  match game_;
  std::size_t name_width_ = 0;
  std::string text_;
};

}  // namespace

std::string summarise(const std::string& results, const std::optional<std::string>& match_file) {
  match game = match_file ? read_match(*match_file) : match{};
  return report_writer(read_figures(results), std::move(game)).write();
}

}  // namespace cep::soccer
