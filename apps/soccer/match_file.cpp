// Reads a match from TOML, and reports all of its mistakes at once.
#include <cmath>
#include <set>

#include <cep/document.hpp>
#include <fmt/core.h>
#include <toml++/toml.h>

#include "apps/soccer/interruptions.hpp"
#include "apps/soccer/match.hpp"

namespace cep::soccer {
namespace {

// These limits are far above any match, and keep every sum and product of the rules in range.
constexpr std::int64_t max_length = 1'000'000'000;
constexpr std::int64_t max_id = 65'535;
constexpr std::int64_t max_ts = 9'000'000'000'000'000'000;
constexpr std::chrono::hours max_playing_time{240};
constexpr std::chrono::hours max_threshold{1};

/// What the values of one file share.
struct file_state {
  location place_of(const toml::source_region& region) const {
    return {file, region.begin.line, region.begin.column};
  }

  toml::table parse() const {
    try {
      return toml::parse(file->text);
    } catch (const toml::parse_error& error) {
      throw toml_syntax_error(error.description(), place_of(error.source()));
    }
  }

  std::shared_ptr<const document> file;
  std::vector<diagnostic> problems;
};

/// A value of the file. One that is missing or wrong is reported once, and then reads as zero.
class entry {
 public:
  entry(file_state& state, const toml::node* node, std::string name)
      : state_(&state), node_(node), name_(std::move(name)) {}

  explicit operator bool() const { return node_ != nullptr; }
  location where() const { return state_->place_of(node_->source()); }

  void refuse(const std::string& why, const std::string& hint = {}) const {
    if (node_ != nullptr) state_->problems.push_back({in_quotes(name_) + " " + why, where(), hint});
  }

  /// The value as a table, which has the `required` keys and may have the `optional` ones.
  entry table(std::vector<std::string> required, std::vector<std::string> optional = {}) const {
    const toml::table* keys = node_ == nullptr ? nullptr : node_->as_table();
    if (keys == nullptr) {
      refuse("has to be a table");
      return {*state_, nullptr, name_};
    }
    optional.insert(optional.begin(), required.begin(), required.end());
    for (const auto& [key, item] : *keys) {
      if (std::find(optional.begin(), optional.end(), key.str()) != optional.end()) continue;
      const std::string hint = suggest(key.str(), optional);
      state_->problems.push_back(
          {"unknown key " + in_quotes(key.str()), state_->place_of(key.source()), hint});
      // A misspelt key is one mistake, not two.
      std::erase_if(required,
                    [&](const std::string& name) { return hint == suggest(name, {name}); });
    }
    for (const std::string& name : required) {
      if (!keys->contains(name)) refuse("needs " + in_quotes(name));
    }
    return *this;
  }

  /// A member of what table() gave.
  entry operator[](std::string_view key) const {
    return {*state_, node_ == nullptr ? nullptr : node_->as_table()->get(key), std::string(key)};
  }

  std::vector<entry> list() const {
    std::vector<entry> items;
    const toml::array* array = node_ == nullptr ? nullptr : node_->as_array();
    if (array == nullptr || array->empty()) {
      refuse("has to be a list that is not empty");
      return items;
    }
    for (const toml::node& item : *array) items.emplace_back(*state_, &item, name_);
    return items;
  }

  std::array<entry, 2> pair() const {
    const std::vector<entry> items = list();
    if (items.size() == 2) return {items[0], items[1]};
    if (!items.empty()) refuse("has to be a list of two numbers");
    return {entry(*state_, nullptr, name_), entry(*state_, nullptr, name_)};
  }

  /// Nothing if the value is missing or wrong.
  template <class T>
  std::optional<T> within(T low, T high) const {
    const auto given = node_ != nullptr && node_->is_number() ? node_->value<T>() : std::nullopt;
    if (given && *given >= low && *given <= high) return given;
    refuse(fmt::format("has to be a {} from {} to {}",
                       std::is_integral_v<T> ? "whole number" : "number", low, high));
    return std::nullopt;
  }

  double number(double low, double high) const { return within(low, high).value_or(0); }

  bool flag() const {
    if (node_ != nullptr && node_->is_boolean()) return node_->value_or(false);
    refuse("has to be true or false");
    return false;
  }

  std::string text() const {
    if (node_ != nullptr && node_->is_string()) return node_->as_string()->get();
    refuse("has to be text in quotes");
    return {};
  }

  /// With `any_sign`, it may be zero or start with a minus.
  duration length_of_time(bool any_sign = false) const {
    std::string_view given = node_ == nullptr ? "" : node_->value_or(std::string_view());
    const bool negative = any_sign && given.starts_with('-');
    if (negative) given.remove_prefix(1);
    const auto length = parse_duration(given);
    if (length && *length <= max_threshold && (any_sign || *length > duration::zero())) {
      return negative ? -*length : *length;
    }
    refuse(
        any_sign ? "has to be a duration from -1h to 1h" : "has to be a duration above 0, up to 1h",
        R"(write it in quotes, as "100ms" or "1.5s")");
    return {};
  }

 private:
  file_state* state_;
  const toml::node* node_;
  std::string name_;
};

template <class T>
std::array<T, 2> read_range(const entry& range) {
  const auto ends = range.pair();
  const auto low = ends[0].within<T>(-max_length, max_length);
  const auto high = ends[1].within<T>(-max_length, max_length);
  if (low && high && *low >= *high) range.refuse("has to go from a lower number to a higher one");
  return {low.value_or(0), high.value_or(0)};
}

extent read_extent(const entry& range) {
  const auto ends = read_range<std::int64_t>(range);
  return {ends[0], ends[1]};
}

goal read_goal(const entry& given) {
  const entry table = given.table({"y", "x", "height"});
  return {table["y"].number(-max_length, max_length), read_range<double>(table["x"]),
          table["height"].number(0, max_length)};
}

running_rules read_running(const entry& given) {
  const entry table = given.table({"bands_kmh", "average_over", "shortest_spell"});
  running_rules rules{.average_over = table["average_over"].length_of_time(),
                      .shortest_spell = table["shortest_spell"].length_of_time()};
  const entry bands = table["bands_kmh"].table({band_names.begin(), band_names.end() - 1});
  double below = -1;
  for (std::size_t band = 0; band < rules.band_tops.size(); ++band) {
    const entry top = bands[band_names[band]];
    const auto kmh = top.within<double>(0, 1000);
    if (!kmh) continue;
    if (*kmh <= below) top.refuse("has to be faster than the band before it");
    below = *kmh;
    // To the sensors' resolution, so that a speed which is exactly the top is in the band.
    rules.band_tops[band] = std::round(*kmh / 3.6 * 1e6);
  }
  return rules;
}

hit_rules read_hits(const entry& given) {
  const entry table = given.table({"acceleration_ms2", "reach", "same_hit_within", "hands"});
  return {std::llround(table["acceleration_ms2"].number(0, 1e6) * 1e6),
          table["reach"].number(0, max_length), table["same_hit_within"].length_of_time(),
          table["hands"].flag()};
}

shot_rules read_shots(const entry& given) {
  const entry table =
      given.table({"distance", "flight", "test_for", "post_margin", "bar_margin", "gravity_ms2"});
  return {table["distance"].number(0, max_length),   table["flight"].length_of_time(),
          table["test_for"].length_of_time(),        table["post_margin"].number(0, max_length),
          table["bar_margin"].number(0, max_length), table["gravity_ms2"].number(0, 1000) * 1e3};
}

class match_reader {
 public:
  explicit match_reader(std::shared_ptr<const document> file) : state_{std::move(file), {}} {}

  match read() {
    const toml::table parsed = state_.parse();
    const entry root =
        entry(state_, &parsed, "the match file")
            .table({"pitch", "goals", "halves", "sensors", "teams", "running", "hits", "shots"});
    game_.files = {state_.file->name};
    read_pitch(root);
    for (const entry& each : root["halves"].list()) read_half(each);
    read_roster(root);
    game_.running = read_running(root["running"]);
    game_.hits = read_hits(root["hits"]);
    game_.shots = read_shots(root["shots"]);
    if (!state_.problems.empty()) throw user_error(std::move(state_.problems));
    return std::move(game_);
  }

 private:
  void read_pitch(const entry& root) {
    const entry pitch = root["pitch"].table({"x", "y"});
    game_.x = read_extent(pitch["x"]);
    game_.y = read_extent(pitch["y"]);
    const entry goals = root["goals"].table({"low", "high"});
    const std::size_t problems = state_.problems.size();
    game_.goals = {read_goal(goals["low"]), read_goal(goals["high"])};
    if (state_.problems.size() == problems && game_.goals[0].y >= game_.goals[1].y) {
      goals["high"].refuse("has to be at a higher y than the goal 'low'");
    }
  }

  void read_half(const entry& given) {
    const entry table =
        given.table({"start", "end", "team_a_defends"}, {"interruptions", "clock_ahead"});
    const std::string end_defended = table["team_a_defends"].text();
    if (end_defended != "low" && end_defended != "high") {
      table["team_a_defends"].refuse("has to name a goal", suggest(end_defended, {"low", "high"}));
    }
    const auto start = table["start"].within<std::int64_t>(0, max_ts);
    const auto end = table["end"].within<std::int64_t>(0, max_ts);
    if (!start || !end) return;
    const period time{from_nanos(*start / 1000), from_nanos(*end / 1000)};
    if (!game_.halves.empty() && time.start < game_.halves.back().time.end) {
      return table["start"].refuse("is before the end of the previous half");
    }
    if (time.end <= time.start) return table["end"].refuse("has to be after 'start'");
    playing_time_ += time.end - time.start;
    if (playing_time_ > max_playing_time) {
      return table["end"].refuse("makes the match longer than 240 hours", "times are picoseconds");
    }
    game_.halves.push_back({*start, *end, time, end_defended == "low" ? 0U : 1U});
    read_play(table, time);
  }

  void read_play(const entry& table, period time) {
    const duration clock_ahead = table["clock_ahead"].length_of_time(true);
    const entry named = table["interruptions"];
    if (!named) return game_.play.push_back(time);
    try {
      const auto path = resolve_path(named.text(), folder_of(state_.file->name), named.where());
      game_.files.push_back(path);
      const auto play = periods_of_play(read_document(path, named.where()), time, clock_ahead);
      game_.play.insert(game_.play.end(), play.begin(), play.end());
    } catch (const user_error& error) {
      state_.problems.push_back(error.problems().front());
    }
  }

  void read_roster(const entry& root) {
    const entry sensors = root["sensors"].table({"balls", "silence"}, {"referee"});
    game_.silence = sensors["silence"].length_of_time();
    for (const entry& ball : sensors["balls"].list()) add_sensor(ball, {});
    add_pair(sensors["referee"], sensor_kind::referee, 0);
    const entry teams = root["teams"].table({team_ids.begin(), team_ids.end()});
    for (std::size_t side = 0; side < team_ids.size(); ++side) {
      const entry team = teams[team_ids[side]].table({"players"}, {"name"});
      game_.team_names[side] = team["name"].text();
      for (const entry& each : team["players"].list()) read_player(each, side);
    }
    std::sort(game_.players.begin(), game_.players.end(),
              [](const player& left, const player& right) { return left.id < right.id; });
  }

  void read_player(const entry& given, std::size_t side) {
    const entry table = given.table({"id", "legs"}, {"name", "hands"});
    const std::int64_t id = table["id"].within<std::int64_t>(1, max_id).value_or(0);
    if (id != 0 && !player_ids_.insert(id).second) {
      table["id"].refuse(fmt::format("is {}, which another player has", id));
    }
    game_.players.push_back({id, side, table["name"].text()});
    add_pair(table["legs"], sensor_kind::leg, id);
    add_pair(table["hands"], sensor_kind::hand, id);
  }

  void add_pair(const entry& given, sensor_kind kind, std::int64_t player_id) {
    const auto ids = given.pair();
    add_sensor(ids[0], {0, kind, false, player_id});
    add_sensor(ids[1], {0, kind, true, player_id});
  }

  void add_sensor(const entry& given, sensor added) {
    const auto id = given.within<std::int64_t>(0, max_id);
    if (!id) return;
    if (!sensor_ids_.insert(*id).second) {
      given.refuse(fmt::format("has sensor {}, which is already in use", *id));
    }
    added.id = *id;
    game_.sensors.push_back(added);
  }

  file_state state_;
  match game_;
  duration playing_time_{};
  std::set<std::int64_t> player_ids_;
  std::set<std::int64_t> sensor_ids_;
};

}  // namespace

match read_match(const std::string& path, const location& named_at) {
  return match_reader(read_document(path, named_at)).read();
}

}  // namespace cep::soccer
