// Turns the rows of each form of input into frames.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <cep/stage.hpp>

#include "apps/soccer/tracking/venue.hpp"

namespace cep::soccer {

/// The frame::period of a reader's frame whose input names none, and of one between periods.
inline constexpr std::int64_t unnamed_period = 0;
inline constexpr std::int64_t between_periods = -1;

/// Takes what a reader finds.
class frame_intake {
 public:
  virtual ~frame_intake() = default;

  /// Gives the player_place::id of a player, who is entered if he is new.
  virtual std::size_t enrol(std::size_t side, std::string_view label) = 0;
  /// A frame with the input's own time and period, which was made of so many rows.
  virtual void take(frame seen, std::size_t rows) = 0;
  /// Counts a row that cannot be used.
  virtual void reject(const std::string& reason) = 0;
};

/// Thrown by a row_reader for a row that is to be rejected.
class bad_row : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Holds no state but what it saves.
class frame_reader {
 public:
  virtual ~frame_reader() = default;

  /// Throws run_error if the input cannot be analysed.
  virtual void read(const batch& rows, frame_intake& out) = 0;
  virtual void finish(frame_intake& /*out*/) {}
  virtual void save(encoder& /*out*/) const {}
  virtual void load(decoder& /*in*/) {}
};

/// A reader that takes one row at a time.
class row_reader : public frame_reader {
 public:
  void read(const batch& rows, frame_intake& out) final {
    for (const row_index row : rows.rows()) {
      try {
        read_row(rows, row, out);
      } catch (const bad_row& fault) {
        out.reject(fault.what());
      }
    }
  }

 private:
  virtual void read_row(const batch& rows, row_index row, frame_intake& out) = 0;
};

struct reader_plan {
  /// Its name, such as "wide".
  std::string form;
  std::function<std::unique_ptr<frame_reader>()> make;
  column_mask columns;
};

/// Whether these columns are meant as the long or the wide form, even if some are missing.
bool is_tracking_table(const schema& columns);

/// Each throws user_error if the input lacks a column.
reader_plan plan_table_reader(const stage_input& input, std::optional<double> rate_hz);
reader_plan plan_provider_reader(const stage_input& input, const venue& place, double rate_hz);
reader_plan plan_sensor_reader(const stage_input& input, const venue& place, bool needs_speeds);

/// Throws bad_row if it is out of range.
timestamp time_of_seconds(double seconds);

/// Takes from a text what is before its next separator, or all of it.
inline std::string_view next_part(std::string_view& text, char separator) {
  std::size_t length = 0;
  while (length < text.size() && text[length] != separator) ++length;
  const std::string_view part = text.substr(0, length);
  text.remove_prefix(std::min(length + 1, text.size()));
  return part;
}

}  // namespace cep::soccer
