#include "apps/soccer/tracking/position_stream.hpp"

#include <utility>

#include "apps/soccer/fields.hpp"
#include "apps/soccer/planning.hpp"

namespace cep::soccer {
namespace {

enum position_column : std::uint8_t {
  ts_at,
  period_at,
  id_at,
  label_at,
  team_at,
  x_at,
  y_at,
  z_at,
  speed_at,
  in_play_at,
  attacks_at
};

constexpr std::int64_t highest_player_id = 65'535;

template <class Value>
void append_times(column_builder& values, Value item, std::size_t count) {
  while (count-- > 0) values.append(item);
}

/// Ends so many rows, with what all those of a frame have alike.
void add_shared_values(batch_builder& rows, const frame& seen, std::size_t count) {
  append_times(rows.column_at(ts_at), in_picos(seen.time), count);
  append_times(rows.column_at(period_at), seen.period, count);
  append_times(rows.column_at(attacks_at), seen.home_attacks, count);
  column_builder& in_play = rows.column_at(in_play_at);
  while (count-- > 0) {
    seen.status == ball_status::unknown ? in_play.append_null()
                                        : in_play.append(seen.status == ball_status::alive);
    rows.end_row({seen.time});
  }
}

}  // namespace

const schema& position_columns() {
  static const schema columns = {sample_ts(),
                                 {"period"},
                                 {"player_id"},
                                 {"player", data_type::varchar},
                                 {"team_id", data_type::varchar},
                                 {"x", data_type::real},
                                 {"y", data_type::real},
                                 {"z", data_type::real},
                                 {"speed", data_type::real},
                                 {"in_play", data_type::boolean},
                                 {"home_attacks"}};
  return columns;
}

void append_measure(column_builder& values, double number, double scale) {
  std::isfinite(number) ? values.append(rounded_to(number, scale)) : values.append_null();
}

void add_position_rows(batch_builder& rows, const frame& seen,
                       const std::vector<squad_member>& squad) {
  for (const player_place& each : seen.players) {
    const squad_member& who = squad[each.id];
    rows.column_at(id_at).append(who.id);
    rows.column_at(label_at).append(std::string_view(who.label));
    rows.column_at(team_at).append(team_ids[who.side]);
    rows.column_at(x_at).append(each.at.x);
    rows.column_at(y_at).append(each.at.y);
    rows.column_at(z_at).append(0.0);
    column_builder& speed = rows.column_at(speed_at);
    std::isnan(each.speed) ? speed.append_null()
                           : speed.append(each.speed * kmh_per_metre_a_second);
  }
  const ball_place ball = seen.ball.value_or(ball_place{{unmeasured, unmeasured}});
  rows.column_at(label_at).append(std::string_view("ball"));
  for (const auto absent : {id_at, team_at, speed_at}) rows.column_at(absent).append_null();
  append_measure(rows.column_at(x_at), ball.at.x, 1e3);
  append_measure(rows.column_at(y_at), ball.at.y, 1e3);
  append_measure(rows.column_at(z_at), ball.height, 1e3);
  add_shared_values(rows, seen, seen.players.size() + 1);
}

void add_end_of_period(batch_builder& rows, timestamp time) {
  rows.column_at(ts_at).append(in_picos(time));
  rows.column_at(label_at).append(std::string_view("ball"));
  for (std::size_t index = period_at; index <= attacks_at; ++index) {
    if (index != label_at) rows.column_at(index).append_null();
  }
  rows.end_row({time});
}

position_input::position_input(const stage_input& input) {
  for (const field& each : position_columns()) {
    indexes_.push_back(input.require(each.name, each.type));
  }
}

column_mask position_input::mask() const { return mask_of(indexes_); }

void frame_stage::on_batch(std::size_t input, const batch& rows, emitter& out) {
  input == input_ ? read_rows(rows) : on_other_rows(input, rows);
  flush(out);
}

void frame_stage::read_rows(const batch& rows) {
  const auto column_of = [&](position_column which) -> const column& {
    return columns_.of(rows, which);
  };
  const auto measures_of = [&](position_column which) {
    const column& values = column_of(which);
    return [&values, has_nulls = values.may_have_nulls(), numbers = values.reals()](row_index row) {
      return has_nulls && values.is_null(row) ? unmeasured : numbers[row];
    };
  };
  const auto x = measures_of(x_at);
  const auto y = measures_of(y_at);
  const auto z = measures_of(z_at);
  const auto kmh = measures_of(speed_at);
  const column& ids = column_of(id_at);
  const auto id_values = ids.integers();
  const column& teams = column_of(team_at);
  const column& periods = column_of(period_at);
  const column& in_play = column_of(in_play_at);
  for (const row_index row : rows.rows()) {
    const point at{x(row), y(row)};
    const bool is_seen = std::isfinite(at.x + at.y);
    if (!ids.is_null(row)) {
      if (!is_seen || !extent{0, highest_player_id}.contains(id_values[row])) continue;
      const auto id = static_cast<std::size_t>(id_values[row]);
      if (id >= labels_.size()) labels_.resize(id + 1);
      if (labels_[id].empty()) labels_[id] = column_of(label_at).text(row);
      const std::size_t side = teams.text(row).starts_with(team_ids[0][0]) ? 0 : 1;
      player_place& his = open_.players.emplace_back();
      std::tie(his.id, his.side, his.at) = std::tie(id, side, at);
      his.speed = kmh(row) / kmh_per_metre_a_second;
      continue;
    }
    const std::int64_t period = periods.is_null(row) ? 0 : periods.integers()[row];
    now_ = rows.times()[row];
    if (period != period_) end_period();
    period_ = period;
    frame seen = std::exchange(open_, {});
    if (period == 0) continue;
    open_.players.reserve(seen.players.size());
    seen.time = now_;
    seen.period = period;
    seen.home_attacks = column_of(attacks_at).integers()[row] < 0 ? -1 : 1;
    if (!in_play.is_null(row)) {
      seen.status = in_play.booleans()[row] != 0 ? ball_status::alive : ball_status::dead;
    }
    if (is_seen) seen.ball = {at, z(row)};
    on_frame(std::move(seen));
  }
}

void frame_stage::end_period() {
  if (std::exchange(period_, 0) != 0) on_period_end();
}

void frame_stage::on_end(timestamp /*last*/, emitter& out) {
  end_period();
  flush(out);
}

position frame_stage::frontier(std::size_t /*output*/, position input) const {
  return period_ == 0 ? input : position{held_since()};
}

void frame_stage::save(state_writer& out) const {
  encoder& entry = out.shared();
  save_state(entry, std::tie(open_, labels_, now_, period_));
  save_own(entry);
}

void frame_stage::load(decoder& entry) {
  auto state = std::tie(open_, labels_, now_, period_);
  load_state(entry, state);
  load_own(entry);
}

}  // namespace cep::soccer
