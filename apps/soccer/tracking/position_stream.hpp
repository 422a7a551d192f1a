// Frames as a stream that SQL can read too: a row for each player, and then one for the ball, which
// ends the frame. A ball's row with no `period` ends the period.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <cep/stage.hpp>

#include "apps/soccer/tracking/frame.hpp"

namespace cep::soccer {

const schema& position_columns();

/// Each player_place::id indexes `squad`.
void add_position_rows(batch_builder& rows, const frame& seen,
                       const std::vector<squad_member>& squad);
void add_end_of_period(batch_builder& rows, timestamp time);

/// Appends the number with no more decimals than `scale` has zeros, or NULL if it is unmeasured.
void append_measure(column_builder& values, double number, double scale);

/// Where an input has the columns of positions.
class position_input {
 public:
  /// Throws user_error if it lacks one.
  explicit position_input(const stage_input& input);

  const column& of(const batch& rows, std::size_t which) const {
    return rows.column_at(indexes_[which]);
  }
  column_mask mask() const;

 private:
  std::vector<std::size_t> indexes_;
};

/// A stage that is given the frames of its input of positions. Each player_place::id is a
/// `player_id`.
class frame_stage : public stage {
 public:
  void on_batch(std::size_t input, const batch& rows, emitter& out) final;
  void on_end(timestamp last, emitter& out) override;
  void save(state_writer& out) const final;
  void load(decoder& entry) final;
  position frontier(std::size_t output, position input) const final;

 protected:
  /// The positions are the input of that number.
  frame_stage(position_input columns, std::size_t input)
      : columns_(std::move(columns)), input_(input) {}

  /// The latest frame's, or the end of its period.
  timestamp now() const { return now_; }
  const std::string& label_of(std::size_t id) const { return labels_.at(id); }

  /// While a period is open, no row that is still to come is earlier.
  virtual timestamp held_since() const { return now_; }
  virtual void on_frame(frame seen) = 0;
  virtual void on_period_end() = 0;
  virtual void on_other_rows(std::size_t /*input*/, const batch& /*rows*/) {}
  virtual void flush(emitter& /*out*/) {}
  virtual void save_own(encoder& out) const = 0;
  virtual void load_own(decoder& in) = 0;

 private:
  void read_rows(const batch& rows);
  void end_period();

  position_input columns_;
  std::size_t input_;
  frame open_;
  /// By id.
  std::vector<std::string> labels_;
  timestamp now_ = start_of_time;
  std::int64_t period_ = 0;
};

}  // namespace cep::soccer
