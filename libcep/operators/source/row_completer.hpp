// Adds to parsed rows what a parser cannot know, since it sees chunks in any order: their file and
// line, what the order of rows tells of their times, and the columns that are computed from those.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libcep/expr/evaluator.hpp"
#include "libcep/formats/text_layout.hpp"
#include "libcep/operators/source/file_places.hpp"

namespace cep {

struct added_column {
  enum class origin : std::uint8_t { file, line, computed, time_in_text };

  field described;
  origin from = origin::computed;
  /// Over the columns before it.
  expression formula;
};

struct completion_rules {
  std::shared_ptr<const read_options> options;
  /// How many columns are read from the records, and how many the rows come with.
  std::size_t from_records = 0;
  std::size_t given = 0;
  std::vector<added_column> added;
  /// See file_turn. If there is none and no `year`, each row's own time is when it arrived.
  timestamp year_bound = start_of_time;
  /// See parsing_rules.
  bool fills_spares = false;

  /// Adds those that the flagged columns are computed from.
  void mark_inputs(column_mask& wanted) const;
};

class row_completer {
 public:
  /// A row is rejected if one of the `wanted` columns cannot be had.
  row_completer(std::shared_ptr<const completion_rules> rules, column_mask wanted,
                std::function<void(const std::string&)> notify);

  /// The rows are a parse stage's, from one file, and all that their batch stores. The new columns
  /// go before the last two.
  batch complete(const batch& rows, file_place& place);

 private:
  column compute(std::size_t index, const batch& rows, file_place& place);
  column read_times(std::size_t index, const column& texts);
  column settle_times(std::size_t index, const column& times, const batch& rows, file_place& place);
  std::optional<timestamp> with_year(timestamp yearless, timestamp arrival, time_sequence& sequence,
                                     const file_turn& file);
  void reject(std::size_t index, std::size_t row, std::string reason);
  column amended(const column& controls);

  std::shared_ptr<const completion_rules> rules_;
  column_mask wanted_;
  std::function<void(const std::string&)> notify_;
  /// For times in computed text.
  read_options log_options_;
  std::vector<std::optional<evaluator>> evaluators_;
  bool has_told_of_year_ = false;
  /// These are of the current batch, by row: the column_bit of each repeated hour, and any fault.
  std::map<std::size_t, std::uint64_t> repeated_;
  std::map<std::size_t, std::string> faults_;
};

/// The line ends in a row's raw text; a binary record counts as one line.
std::size_t lines_in(std::string_view raw, bool is_binary);

}  // namespace cep
