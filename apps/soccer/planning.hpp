// What the plans of the soccer stages share: their common settings, and finding their columns.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <cep/stage.hpp>

#include "apps/soccer/match.hpp"

namespace cep::soccer {

stage_type enricher_type();
stage_type tracker_type();
stage_type running_totals_type();
stage_type ball_contact_type();
stage_type possession_type();
stage_type shots_type();
stage_type heat_map_type();
stage_type positions_type();
stage_type play_type();
stage_type movement_type();
stage_type load_type();

setting_spec match_setting();
setting_spec rate_setting();

/// Each throws user_error if its setting does not suit.
std::shared_ptr<const match> match_of(const stage_setup& setup);
std::int64_t rate_of(const stage_setup& setup);

/// The stage_plan::definition of a stage that keeps state by player and by the match clock. No
/// threshold is part of it.
std::string players_and_halves(const match& game);

/// Throws user_error unless the stage has this many inputs, which `expected` describes.
void require_inputs(const stage_setup& setup, std::size_t count, const std::string& expected);
/// The one input, checked to be timed by a `ts` in picoseconds, as the halves are.
const stage_input& sensor_input(const stage_setup& setup);

/// The `ts` of a row that stands for a sensor's sample.
field sample_ts();
/// The `ts` of a tick's row. The one at the end of the input is up to a tick behind its event time.
field tick_ts();

/// Adds `ticks`, and at one tick a second its twin `seconds`. SQL that counts rows to follow the
/// match clock reads the twin, and so is refused at any other rate.
void add_tick_outputs(stage_plan& plan, const output_plan& ticks, std::int64_t rate_hz);
/// Emits on those outputs, which are the last of the stage's `outputs` and start at `first`.
void emit_ticks(const batch& rows, std::size_t first, std::size_t outputs, emitter& out);

column_mask mask_of(std::span<const std::size_t> columns);

/// The rows that have no NULL in these columns.
batch without_nulls(const batch& rows, std::span<const std::size_t> columns);

/// The BIGINT columns that a stage reads of one input.
template <std::size_t Count>
class integer_columns {
 public:
  /// Throws user_error if one is missing.
  integer_columns(const stage_input& input, const std::array<std::string_view, Count>& names) {
    for (std::size_t i = 0; i < Count; ++i) {
      indexes_[i] = input.require(names[i], data_type::bigint);
    }
  }

  const std::array<std::size_t, Count>& indexes() const { return indexes_; }
  column_mask mask() const { return mask_of(indexes_); }
  /// The rows that have a value in each of them.
  batch complete(const batch& rows) const { return without_nulls(rows, indexes_); }

  /// Each one's values, by row_index.
  std::array<const std::int64_t*, Count> of(const batch& rows) const {
    std::array<const std::int64_t*, Count> values{};
    for (std::size_t i = 0; i < Count; ++i) {
      values[i] = rows.column_at(indexes_[i]).integers().data();
    }
    return values;
  }

 private:
  std::array<std::size_t, Count> indexes_{};
};

inline constexpr std::array<std::string_view, 13> sample_column_names = {
    "sid", "ts", "x", "y", "z", "v", "a", "vx", "vy", "vz", "ax", "ay", "az"};
using sample_columns = integer_columns<sample_column_names.size()>;

/// Whole milliseconds, as results give them.
constexpr std::int64_t to_millis(std::int64_t nanos) { return nanos / 1'000'000; }

}  // namespace cep::soccer
