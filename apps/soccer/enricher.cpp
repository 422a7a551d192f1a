// Says whose each sensor row is, and picks out the rows that each kind of analysis needs.
#include <algorithm>
#include <cmath>
#include <map>

#include <cep/document.hpp>
#include <cep/stage.hpp>
#include <fmt/core.h>

#include "apps/soccer/planning.hpp"

namespace cep::soccer {
namespace {

enum enricher_output : std::uint8_t { known_output, legs_output, contact_output };
enum added_column : std::uint8_t {
  player_column,
  team_column,
  limb_column,
  half_column,
  play_column,
  speed_column
};

const schema added_columns = {
    {"player_id", data_type::bigint}, {"team", data_type::varchar},
    {"limb", data_type::varchar},     {"half", data_type::bigint},
    {"in_play", data_type::boolean},  {"ground_speed", data_type::bigint}};

constexpr std::size_t unknown_ids_listed = 20;
constexpr std::size_t unknown_ids_warned = 3;

/// Each flag is 0 or 1, and is added to a count so that sorting the rows takes no branch.
struct sensor_route {
  std::int32_t player_id = 0;
  std::uint8_t known = 0;
  std::uint8_t leg = 0;
  std::uint8_t contact = 0;
  std::uint8_t worn = 0;
};

sensor_route route_of(const match& game, const sensor& each) {
  const bool ball = each.kind == sensor_kind::ball;
  const auto flag = [](bool set) { return static_cast<std::uint8_t>(set); };
  return {static_cast<std::int32_t>(each.player_id), 1, flag(each.kind == sensor_kind::leg),
          flag(ball || game.touches(each)), flag(!ball)};
}

/// Empty for NULL.
struct labels {
  std::string_view team;
  std::string_view limb;
};

labels labels_of(const match& game, const sensor& each) {
  if (each.kind == sensor_kind::ball) return {"", "ball"};
  const std::string_view leg = each.right ? "right_leg" : "left_leg";
  if (each.kind == sensor_kind::referee) return {"", leg};
  const std::string_view hand = each.right ? "right_hand" : "left_hand";
  return {team_ids[game.players[game.player_index(each.player_id)].side],
          each.kind == sensor_kind::leg ? leg : hand};
}

std::int64_t ground_speed(std::int64_t v, std::int64_t vx, std::int64_t vy) {
  const auto x = static_cast<double>(vx);
  const auto y = static_cast<double>(vy);
  const double share = std::min(std::sqrt(x * x + y * y), direction_length);
  const auto speed = static_cast<double>(std::clamp<std::int64_t>(v, 0, max_speed));
  return nearest(speed * share * (1 / direction_length));
}

/// Where the enricher's input has what it reads itself.
struct enricher_inputs {
  explicit enricher_inputs(const stage_input& input)
      : all(input, sample_column_names),
        velocity(input, {"v", "vx", "vy"}),
        sid(all.indexes()[0]),
        width(input.columns.size()) {}

  sample_columns all;
  integer_columns<3> velocity;
  std::size_t sid;
  /// The number of the input's columns.
  std::size_t width;
};

bool is_wanted(const column_mask& mask, std::size_t index) { return !mask.empty() && mask[index]; }

/// Which of the first `count` columns any output wants.
column_mask wanted_anywhere(const std::vector<column_mask>& wanted, std::size_t count) {
  column_mask any(count);
  for (const column_mask& mask : wanted) {
    for (std::size_t i = 0; i < count; ++i) any[i] = any[i] || is_wanted(mask, i);
  }
  return any;
}

column_mask columns_read(const enricher_inputs& inputs, const std::vector<column_mask>& wanted) {
  column_mask read = wanted_anywhere(wanted, inputs.width + added_columns.size());
  read[inputs.sid] = true;
  if (read[inputs.width + speed_column]) {
    for (const std::size_t index : inputs.velocity.indexes()) read[index] = true;
  }
  read.resize(inputs.width);
  return read;
}

template <class Value>
auto values_for(std::span<const row_index> rows, Value value_of) {
  buffer<decltype(value_of(0))> values(rows.size());
  std::transform(rows.begin(), rows.end(), values.begin(), value_of);
  return values.share();
}

class enricher final : public stage {
 public:
  enricher(std::shared_ptr<const match> game, const enricher_inputs& inputs,
           const stage_context& context)
      : game_(std::move(game)),
        routes_(*game_, {}, [&](const sensor& each) { return route_of(*game_, each); }),
        labels_(*game_, {}, [&](const sensor& each) { return labels_of(*game_, each); }),
        inputs_(inputs),
        wanted_(context.wanted),
        filled_(wanted_anywhere({wanted_[known_output], wanted_[contact_output]},
                                inputs.width + added_columns.size())),
        warn_(context.warn) {
    const column_mask read = columns_read(inputs, wanted_);
    for (const std::size_t index : inputs.all.indexes()) {
      if (read[index]) checked_.push_back(index);
    }
  }

  void on_batch(std::size_t /*input*/, const batch& given, emitter& out) override {
    batch rows = without_nulls(given, checked_);
    incomplete_rows_ += given.size() - rows.size();
    if (rows.empty()) return;
    // New columns are as long as the stored ones, which a small part of them should not pay for.
    if (rows.size() * 4 < rows.stored_rows()) rows = rows.compact();
    sorted_rows sorted = sort_out(rows);
    if (sorted.known < rows.size()) rows = drop_unknown(rows);
    if (!wanted_[legs_output].empty()) out.emit(legs_output, copy_of_legs(rows, sorted.legs));
    std::vector<column> columns = rows.columns();
    add_columns(rows, all_rows(rows.stored_rows()), filled_, columns);
    rows = rows.with_columns(std::move(columns));
    if (!wanted_[known_output].empty()) out.emit(known_output, rows);
    if (!wanted_[contact_output].empty()) {
      out.emit(contact_output, rows.select(sorted.contact.share()));
    }
  }

  void save(state_writer& out) const override {
    encoder& entry = out.shared();
    entry.write(incomplete_rows_);
    entry.write(unlisted_rows_);
    entry.write_count(unknown_rows_.size());
    for (const auto& [id, count] : unknown_rows_) {
      entry.write(id);
      entry.write(count);
    }
  }

  void load(decoder& entry) override {
    incomplete_rows_ = entry.read<std::uint64_t>();
    unlisted_rows_ = entry.read<std::uint64_t>();
    for (std::size_t left = entry.read_count(); left > 0; --left) {
      const auto id = entry.read<std::int64_t>();
      unknown_rows_[id] = entry.read<std::uint64_t>();
    }
  }

  std::size_t state_bytes() const override { return 48 * unknown_rows_.size(); }

  stage_report report() const override {
    stage_report result;
    const auto note = [&](std::uint64_t count, const std::string& what) {
      if (count > 0) result.notes.push_back(counted(count, "row") + " " + what + " left out");
    };
    for (const auto& [id, count] : unknown_rows_) {
      note(count, fmt::format("of unknown sensor {}", id));
    }
    note(unlisted_rows_, "of other unknown sensors");
    note(incomplete_rows_, "with a missing value");
    return result;
  }

 private:
  struct sorted_rows {
    buffer<row_index> legs;
    buffer<row_index> contact;
    std::size_t known = 0;
  };

  sorted_rows sort_out(const batch& rows) const {
    const auto sids = rows.column_at(inputs_.sid).integers();
    const auto routes = routes_.by_id();
    buffer<row_index> legs(rows.size());
    buffer<row_index> contact(rows.size());
    row_index* next_leg = legs.data();
    row_index* next_contact = contact.data();
    std::size_t known = 0;
    for (const row_index row : std::span(rows.rows())) {
      const sensor_route& way = routes[sids[row]];
      *next_leg = row;
      next_leg += way.leg;
      *next_contact = row;
      next_contact += way.contact;
      known += way.known;
    }
    legs.resize(static_cast<std::size_t>(next_leg - legs.data()));
    contact.resize(static_cast<std::size_t>(next_contact - contact.data()));
    return {std::move(legs), std::move(contact), known};
  }

  batch drop_unknown(const batch& rows) {
    const auto sids = rows.column_at(inputs_.sid).integers();
    buffer<row_index> known;
    for (const row_index row : rows.rows()) {
      if (routes_.by_id()[sids[row]].known != 0) {
        known.push_back(row);
      } else {
        count_unknown(sids[row]);
      }
    }
    return rows.select(known.share());
  }

  void count_unknown(std::int64_t id) {
    if (unknown_rows_.size() == unknown_ids_listed && !unknown_rows_.contains(id)) {
      ++unlisted_rows_;
    } else if (++unknown_rows_[id] == 1 && unknown_rows_.size() <= unknown_ids_warned) {
      warn_(fmt::format("unknown sensor {}: it is not in {}, so its rows are left out", id,
                        printable(game_->files[0])));
    }
  }

  /// Many stages read the legs, and often on another core. So they get a copy without the gaps.
  batch copy_of_legs(const batch& rows, std::span<const row_index> legs) const {
    if (legs.empty()) return {};
    const column_mask& wanted = wanted_[legs_output];
    std::vector<column> columns(inputs_.width);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (wanted[i]) columns[i] = take(rows.column_at(i), legs);
    }
    add_columns(rows, legs, wanted, columns);
    const row_order& order = rows.order();
    const auto times = order.times.data();
    const auto ties = order.ties.data();
    return {std::move(columns),
            {values_for(legs, [=](row_index row) { return times[row]; }),
             values_for(order.ties.empty() ? legs.first(0) : legs,
                        [=](row_index row) { return ties[row]; }),
             take(order.tie_keys, legs)}};
  }

  /// Appends the added columns, with a value for each of the picked rows in those that are wanted.
  void add_columns(const batch& rows, std::span<const row_index> picked, const column_mask& wanted,
                   std::vector<column>& columns) const {
    const auto sids = rows.column_at(inputs_.sid).integers();
    columns.resize(inputs_.width + added_columns.size());
    const auto fill = [&](added_column which, auto make) {
      if (wanted[inputs_.width + which]) columns[inputs_.width + which] = make();
    };
    fill(player_column, [&] { return player_ids(sids, picked); });
    fill(team_column, [&] { return label_column(sids, picked, &labels::team); });
    fill(limb_column, [&] { return label_column(sids, picked, &labels::limb); });
    fill(half_column, [&] { return half_numbers(rows.times(), picked); });
    fill(play_column, [&] { return play_flags(rows.times(), picked); });
    fill(speed_column, [&] { return speeds(rows, picked); });
  }

  column speeds(const batch& rows, std::span<const row_index> picked) const {
    const auto speed = [of = inputs_.velocity.of(rows)](row_index row) {
      return ground_speed(of[0][row], of[1][row], of[2][row]);
    };
    return {data_type::bigint, values_for(picked, speed)};
  }

  /// A ball has no player.
  column player_ids(std::span<const std::int64_t> sids, std::span<const row_index> picked) const {
    const auto routes = routes_.by_id();
    std::size_t worn = 0;
    const auto ids = values_for(picked, [&](row_index row) -> std::int64_t {
      worn += routes[sids[row]].worn;
      return routes[sids[row]].player_id;
    });
    if (worn == picked.size()) return {data_type::bigint, ids};
    buffer<std::uint64_t> words((picked.size() + 63) / 64, 0);
    for (std::size_t i = 0; i < picked.size(); ++i) {
      words[i / 64] |= std::uint64_t{routes[sids[picked[i]]].worn} << (i % 64);
    }
    return {data_type::bigint, ids, words.share()};
  }

  column label_column(std::span<const std::int64_t> sids, std::span<const row_index> picked,
                      std::string_view labels::*which) const {
    column_builder texts(data_type::varchar);
    for (const row_index row : picked) {
      const std::string_view text = labels_.by_id()[sids[row]].*which;
      text.empty() ? texts.append_null() : texts.append(text);
    }
    return texts.finish();
  }

  column half_numbers(std::span<const timestamp> times, std::span<const row_index> picked) const {
    column_builder numbers(data_type::bigint);
    for (const row_index row : picked) {
      const half* current = game_->half_at(times[row]);
      current == nullptr ? numbers.append_null()
                         : numbers.append(current - game_->halves.data() + 1);
    }
    return numbers.finish();
  }

  column play_flags(std::span<const timestamp> times, std::span<const row_index> picked) const {
    column_builder flags(data_type::boolean);
    for (const row_index row : picked) flags.append(game_->play_stops(times[row]) > times[row]);
    return flags.finish();
  }

  std::shared_ptr<const match> game_;
  sensor_table<sensor_route> routes_;
  sensor_table<labels> labels_;
  enricher_inputs inputs_;
  std::vector<column_mask> wanted_;
  /// What is wanted of the outputs that share the input's columns.
  column_mask filled_;
  /// The sensor's columns that anything reads, in which a NULL makes a row useless.
  std::vector<std::size_t> checked_;
  std::function<void(const std::string&)> warn_;

  std::map<std::int64_t, std::uint64_t> unknown_rows_;
  std::uint64_t unlisted_rows_ = 0;
  std::uint64_t incomplete_rows_ = 0;
};

schema enriched_columns(const stage_input& input) {
  schema columns = input.columns;
  for (const field& added : added_columns) {
    if (find_column(input.columns, added.name)) {
      throw user_error(in_quotes(input.name) + " already has a column " + in_quotes(added.name),
                       input.where, "the enricher reads plain sensor rows");
    }
    columns.push_back(added);
  }
  return columns;
}

stage_plan plan_enricher(const stage_setup& setup) {
  const auto game = match_of(setup);
  const stage_input& input = sensor_input(setup);
  const enricher_inputs inputs(input);
  const schema enriched = enriched_columns(input);
  return {
      .outputs = {{"rows", enriched, tie_source::inherited},
                  {"legs", enriched, tie_source::inherited},
                  {"contact", enriched, tie_source::inherited}},
      .make =
          [=](const stage_context& context) {
            return std::make_unique<enricher>(game, inputs, context);
          },
      .reads = [=](std::size_t,
                   const std::vector<column_mask>& wanted) { return columns_read(inputs, wanted); },
      .description = "add each row's player, team, limb, half, state of play and ground speed",
      .cost = 6,
      .files_read = game->files};
}

}  // namespace

stage_type enricher_type() {
  return {"soccer.enricher",
          "Adds player, team, limb, half, state of play and ground speed to sensor rows.",
          {match_setting()},
          plan_enricher};
}

}  // namespace cep::soccer
