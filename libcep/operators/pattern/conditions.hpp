// DEFINE. Whatever depends only on a row and its neighbours is tested for a whole batch at once,
// and kept as one of the row's flags. The rest is evaluated for each thread that passes that test.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libcep/operators/pattern/match_memory.hpp"

namespace cep::recognition {

/// A row that a condition failed on.
struct condition_fault {
  std::string reason;
  std::string raw;
};

/// All that a thread with a key_wait can tell of a row.
struct row_traits {
  /// A hash of the key column.
  std::uint64_t key = 0;
  /// A bit for each test.
  std::uint16_t passed = 0;
};

/// Some threads do the same with any row whose key is not `key`, and that of `tests` passes just
/// `passed`.
struct key_wait {
  std::uint64_t key = 0;
  std::uint16_t tests = 0;
  std::uint16_t passed = 0;

  bool covers(const std::optional<row_traits>& row) const {
    return row && row->key != key && (row->passed & tests) == passed;
  }
};

class conditions {
 public:
  conditions(const pattern_spec& spec, const program& steps);

  row_format& format() { return format_; }

  /// How many of a row's flags are tests.
  std::size_t test_count() const { return tests_.size(); }
  /// The variable's flag; nothing if every row passes.
  std::optional<std::size_t> test_of(std::uint32_t variable) const { return flag_of_[variable]; }
  /// Whether the flags are all that there is to know.
  bool are_all_tests() const;

  /// What MATCH_NUMBER() is from now on.
  void set_match_number(std::int64_t number) { memory_.set_match_number(number); }

  /// Sets the flags of rows whose neighbours have arrived. Unless `input` is empty, it has
  /// just those rows, and is quicker to read them from.
  void test_rows(std::span<const row_place> rows, const batch& input = {});

  /// The thread's memory if it can take the row. A condition that fails is not true, and adds to
  /// `faults` unless the row is already there.
  cell_view take_row(const thread& runner, row_place row);

  /// Whether a condition equates a column with an earlier row's. The first such is the key column.
  bool has_key() const { return key_column_.has_value(); }
  /// Nothing if the row's key is NULL, or if a condition has failed on it.
  std::optional<row_traits> traits_of(row_ref row) const;
  /// The wait of a list of threads that covers this row, if it has one.
  std::optional<key_wait> wait_of(std::string_view threads, row_ref row) const;

  std::vector<condition_fault> faults;

 private:
  struct split_conditions;

  /// What decides whether a variable takes a row whose key is not the one that it remembers.
  struct key_use {
    enum class outcome : std::uint8_t { unknown, never, by_test };

    outcome takes = outcome::unknown;
    /// The term that it compares the key with, if any.
    std::optional<std::size_t> remembered;
  };

  conditions(const pattern_spec& spec, const program& steps, split_conditions parts);
  key_use find_key_use(std::uint32_t variable, const std::vector<expression>& about_match);
  column gather(const match_term& term, std::span<const row_place> rows);

  const pattern_spec& spec_;
  const program& steps_;
  std::vector<evaluator> tests_;
  column_mask tested_terms_;
  /// For each variable.
  std::vector<std::optional<std::size_t>> flag_of_;
  std::vector<std::uint8_t> depends_on_match_;
  std::vector<cell_program> whole_;

  row_format format_;
  match_memory memory_;
  std::optional<std::size_t> key_column_;
  std::vector<key_use> key_uses_;
  row_failures failures_;
  buffer<row_ref> tested_;
  buffer<row_ref> neighbours_;
};

}  // namespace cep::recognition
