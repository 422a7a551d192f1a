// The last step of every source: it numbers the rows, decides which are late, sorts the others
// within the allowed delay, and accounts for all of them.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "libcep/flow/graph.hpp"

namespace cep {

/// The delay that sorts a whole input.
inline constexpr duration delay_all = duration::max();

struct time_rules {
  /// The index of the time column, which is a TIMESTAMP or a number; nothing if there is none.
  std::optional<std::size_t> column;
  /// What its numbers count.
  time_unit unit = time_unit::ns;
  /// If it was only guessed, it is not even read unless something depends on time.
  bool is_guess = false;
  duration delay{0};
  /// A row further than this beyond the highest time so far is rejected, until so many agree with
  /// it that the gap must be real.
  std::optional<duration> max_jump;
  /// How far time moves on with each idle tick.
  duration idle_step{0};
  /// A row further than this beyond its arrival is rejected.
  std::optional<duration> max_ahead;
  /// See late_filter.hpp.
  bool keeps_late = false;
};

struct completion_rules;

struct ordering_setup {
  /// The source's name.
  std::string name;
  /// What rejected rows and messages give as their file.
  std::string file;
  /// Rows in order of arrival. With `max_ahead` their own times are when they arrived; otherwise
  /// their positions mean nothing.
  stream_id input;
  /// Whether the input is a parse stage's, with its two extra columns. If not, a row's line is its
  /// number.
  bool is_parsed_text = false;
  time_rules time;
  bool finite = true;
  /// If set, it is given the rejected rows, whether or not anything reads NAME.rejected.
  std::function<void(const batch&, const stage_context&)> keep_rejected;
  /// Whether the parsed records are binary: each then counts as a line, and is shown in
  /// hexadecimal.
  bool is_binary = false;
  /// Null if the rows come whole. See row_completer.hpp.
  std::shared_ptr<const completion_rules> completion;
  /// See parsing_rules.
  bool may_merge = false;
  /// What users call the first so many columns.
  std::vector<std::string> names;
};

schema rejected_schema();

/// The streams that users know as NAME, NAME.late and NAME.rejected.
struct source_streams {
  named_stream rows;
  named_stream late;
  named_stream rejected;
  /// Set if `rows` has the late ones too.
  std::optional<std::size_t> kept_time_column;
};

/// Adds the stage NAME.order.
source_streams add_ordering(graph& stages, const ordering_setup& setup);

/// If late rows are kept, it adds the stage NAME.on_time, which drops them for all but windows.
void name_source_streams(graph& stages, const std::string& name, const source_streams& streams);

}  // namespace cep
