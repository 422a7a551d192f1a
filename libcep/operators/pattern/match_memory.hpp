// What a thread remembers of the rows that it has taken: just what the conditions can ask, such as
// A.price or count(B.*), and by value. Threads with equal memories can therefore be merged.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libcep/expr/cell_program.hpp"
#include "libcep/operators/aggregate/aggregate_set.hpp"
#include "libcep/operators/pattern/program.hpp"
#include "libcep/operators/pattern/row_store.hpp"

namespace cep::recognition {

/// Such a term may ask for the variable of any row of the match.
inline bool is_shifted_classifier(const match_term& term) {
  return term.kind == term_form::classifier && term.way.shift != 0;
}

/// A memory is bytes: a part for each term that is remembered, or nothing while all are empty. As a
/// cell_source, this gives the terms' values for the thread and the row in hand.
class match_memory final : public cell_source {
 public:
  match_memory(const pattern_spec& spec, const program& steps, const row_format& format);

  void set_match_number(std::int64_t number) { match_number_ = number; }

  /// Puts in hand a thread that takes a row as `variable`. An operand of an aggregate may add to
  /// `failures`.
  void take_row(std::string_view before, std::uint32_t variable, row_place row,
                row_failures& failures);
  /// Its memory, less what no instruction after `at` can ask for. It lasts until the next call.
  std::string_view forget_after(address at);

  /// Whether taking a row as the variable changes a memory, and whether that can fail.
  bool remembers(std::uint32_t variable) const { return is_remembered_[variable] != 0; }
  bool may_fail(std::uint32_t variable) const;
  /// The value in a memory of a term that a condition has of an earlier row.
  cell_view recall(std::string_view memory, std::size_t term_index) const;

  cells load(std::size_t term_index, std::span<const row_index> rows, arena& memory) const override;

 private:
  /// Aggregates with a state of a few bytes are kept up here. The rest go through their own save
  /// and load, which costs far more.
  enum class method : std::uint8_t { navigate, labels, count, sum, mean, least, greatest, general };

  struct tracker {
    const match_term* term = nullptr;
    method kind = method::navigate;
    /// Those whose rows change its part.
    variable_set variables;
    address last_use = 0;
    /// Counts from this one up are all the same to the conditions.
    std::int64_t count_cap = INT64_MAX;
    std::vector<cell_program> operands;
    std::optional<aggregate_set> general;
    /// An aggregate's part starts with its result. This is the part for no rows.
    std::string initial;
  };

  static method method_for(const match_term& term);
  void add_tracker(std::size_t term_index, const program& steps);
  cell_view of_row(const match_term& term) const;
  cell_view value_of(std::size_t term_index) const;
  void navigate(const tracker& tracked, std::string_view part);
  void add_label(const tracker& tracked, std::string_view part);
  void aggregate(tracker& tracked, std::string_view part, row_failures& failures);
  void accumulate(const tracker& tracked, std::string_view part);
  void aggregate_generally(tracker& tracked, std::string_view state);

  const pattern_spec& spec_;
  const row_format& format_;
  std::vector<tracker> trackers_;
  std::vector<std::size_t> tracker_of_term_;
  /// For each variable, whether taking a row changes any part.
  std::vector<std::uint8_t> is_remembered_;
  address first_forgetting_ = UINT32_MAX;

  row_place row_{};
  std::uint32_t variable_ = 0;
  std::int64_t match_number_ = 0;
  std::string_view current_;
  std::string taken_;
  std::string reduced_;
  std::string part_;
  std::vector<cell_view> operands_;
};

/// The one row that a cell_program is run on.
inline constexpr row_index only_row[] = {0};

}  // namespace cep::recognition
