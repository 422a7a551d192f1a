// Tracab's and FIFA EPTS's lines, which the source has cut into their outermost fields.
#include <utility>

#include <fmt/core.h>

#include "apps/soccer/tracking/frame_reader.hpp"

namespace cep::soccer {
namespace {

constexpr double metres_per_centimetre = 0.01;

class provider_reader : public row_reader {
 public:
  provider_reader(std::shared_ptr<const tracking_metadata> facts, double rate_hz)
      : facts_(std::move(facts)), rate_hz_(rate_hz) {}

 protected:
  const tracking_metadata& facts() const { return *facts_; }

  static std::string_view field_at(const batch& rows, std::size_t index, row_index row) {
    const column& values = rows.column_at(index);
    return values.is_null(row) ? std::string_view() : values.text(row);
  }

  static std::int64_t frame_number(std::string_view text) {
    if (const auto number = parse_bigint(text)) return *number;
    throw bad_row(in_quotes(text) + " is not the number of a frame");
  }

  static double number_in(std::string_view text) {
    if (const auto number = parse_double(text)) return *number;
    throw bad_row(text.empty() ? "a value is missing" : in_quotes(text) + " is not a number");
  }

  frame empty_frame(std::int64_t number) const {
    frame seen{.time = time_of_seconds(static_cast<double>(number) / rate_hz_),
               .period = facts_->periods.empty() ? unnamed_period : between_periods};
    for (const auto& [period, frames] : facts_->periods) {
      if (frames.first <= number && number <= frames.last) seen.period = period;
    }
    seen.players.reserve(facts_->players.size());
    return seen;
  }

 private:
  std::shared_ptr<const tracking_metadata> facts_;
  double rate_hz_;
};

/// frame:team,target,shirt,x,y,speed;...:x,y,z,speed,owner,status;
class tracab_reader final : public provider_reader {
 public:
  using provider_reader::provider_reader;

 private:
  void read_row(const batch& rows, row_index row, frame_intake& out) override {
    frame seen = empty_frame(frame_number(field_at(rows, 0, row)));
    read_ball(field_at(rows, 2, row), seen);
    for (std::string_view targets = field_at(rows, 1, row); !targets.empty();) {
      std::string_view target = next_part(targets, ';');
      const std::string_view team = next_part(target, ',');
      // The other numbers are those of officials and of unused targets.
      if (team != "0" && team != "1") continue;
      const std::size_t side = team == "1" ? 0 : 1;
      next_part(target, ',');
      const std::string_view shirt = next_part(target, ',');
      const point at = next_place(target);
      if (shirt == "-1" || !std::isfinite(at.x + at.y)) continue;
      seen.players.push_back({out.enrol(side, label_of_shirt(side, shirt)), side, at});
    }
    out.take(std::move(seen), 1);
  }

  /// Tracab writes whole centimetres, which are quicker to read as such.
  static double next_metres(std::string_view& values) {
    const std::string_view text = next_part(values, ',');
    const auto whole = parse_bigint(text);
    return (whole ? static_cast<double>(*whole) : number_in(text)) * metres_per_centimetre;
  }

  static point next_place(std::string_view& values) {
    const double x = next_metres(values);
    return {x, next_metres(values)};
  }

  static void read_ball(std::string_view field, frame& seen) {
    std::string_view values = next_part(field, ';');
    const point at = next_place(values);
    const double height = next_metres(values);
    if (std::isfinite(at.x + at.y)) seen.ball = {at, height};
    next_part(values, ',');
    next_part(values, ',');
    const std::string_view status = next_part(values, ',');
    if (status != "Alive" && status != "Dead") {
      throw bad_row("the ball's status has to be Alive or Dead, not " + in_quotes(status));
    }
    seen.status = status == "Alive" ? ball_status::alive : ball_status::dead;
  }
};

class epts_reader final : public provider_reader {
 public:
  using provider_reader::provider_reader;

 private:
  using content = epts_register::content;

  void read_row(const batch& rows, row_index row, frame_intake& out) override {
    const std::int64_t number = number_of(rows, row);
    // A layout holds until the next begins, since files go on beyond the last one's `endFrame`.
    auto layout = facts().layouts.upper_bound(number);
    if (layout != facts().layouts.begin()) --layout;
    places_.assign(facts().players.size() + 1, {{unmeasured, unmeasured}});
    for (std::size_t index = 0; index < facts().field_count(); ++index) {
      read_register(layout->second.parts[index], field_at(rows, index, row));
    }

    frame seen = empty_frame(number);
    const auto is_seen = [](point at) { return std::isfinite(at.x + at.y); };
    if (is_seen(places_.back().at)) seen.ball = places_.back();
    for (std::size_t index = 0; index < facts().players.size(); ++index) {
      const squad_member& who = facts().players[index];
      const point at = places_[index].at;
      if (is_seen(at)) seen.players.push_back({out.enrol(who.side, who.label), who.side, at});
    }
    out.take(std::move(seen), 1);
  }

  std::int64_t number_of(const batch& rows, row_index row) const {
    const auto& parts = facts().layouts.begin()->second.parts;
    const auto found = std::ranges::find(parts, content::frame_number, &epts_register::holds);
    const auto index = found == parts.end() ? 0 : found - parts.begin();
    return frame_number(field_at(rows, static_cast<std::size_t>(index), row));
  }

  void read_register(const epts_register& part, std::string_view text) {
    if (part.holds == content::parts) {
      for (const epts_register& each : part.parts) {
        read_register(each, next_part(text, part.separator));
      }
      if (!text.empty()) throw bad_row("it has more values than the metadata lists");
    } else if (part.holds >= content::x && !text.empty()) {
      ball_place& place = places_[part.player.value_or(places_.size() - 1)];
      double& axis = part.holds == content::x   ? place.at.x
                     : part.holds == content::y ? place.at.y
                                                : place.height;
      axis = number_in(text) * part.scale + part.offset;
    }
  }

  /// Those of the metadata's players, and then the ball's.
  std::vector<ball_place> places_;
};

}  // namespace

reader_plan plan_provider_reader(const stage_input& input, const venue& place, double rate_hz) {
  const auto facts = place.metadata;
  const std::size_t count = facts->field_count();
  column_mask columns(input.columns.size());
  for (std::size_t index = 0; index < count; ++index) {
    if (index >= columns.size() || input.columns[index].type != data_type::varchar) {
      throw user_error(in_quotes(input.name) + " does not have the fields that the metadata lists",
                       input.where,
                       fmt::format("read it as CSV with separator = \"{}\", header = false and {} "
                                   "VARCHAR columns",
                                   facts->separator(), count));
    }
    columns[index] = true;
  }
  if (facts->layouts.empty()) {
    return {"Tracab", [=] { return std::make_unique<tracab_reader>(facts, rate_hz); }, columns};
  }
  return {"EPTS", [=] { return std::make_unique<epts_reader>(facts, rate_hz); }, columns};
}

}  // namespace cep::soccer
