// Tells which of many filters each row of a batch can pass, at a cost that follows the number of
// those and not of all. Each filter is filed under the one clause that seems to pass fewest rows.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libcep/expr/evaluator.hpp"
#include "libcep/operators/rules/subject_index.hpp"

namespace cep::rule_sets {

/// Immutable. A filter is known by its place in the list that this was made from.
class predicate_index {
 public:
  /// The clauses must outlive it.
  explicit predicate_index(std::span<const std::vector<test_clause>* const> filters);

  /// Those that have no clause, and so need every row.
  const std::vector<std::uint32_t>& unindexed() const { return unindexed_; }
  /// Whether the filter is given only rows that pass all its clauses.
  bool is_strict_with(std::uint32_t filter) const { return is_strict_[filter]; }
  /// Flags the columns that it looks at.
  void mark_tested(column_mask& columns) const;
  /// "900 by user, 100 by ms".
  std::string describe() const;

 private:
  friend class index_reader;

  struct subject {
    expression tested;
    subject_index index;
  };

  /// A test that needs nothing computed. A range is here in full, since most are.
  struct column_check {
    std::size_t column;
    std::int64_t lowest;
    std::int64_t highest;
    const row_test* other;

    bool passes(const batch& rows, row_index row) const;
  };

  void add_checks(const std::vector<test_clause>& clauses, const test_clause* filed_under);

  std::deque<subject> subjects_;
  std::vector<std::uint32_t> unindexed_;
  /// Those of each filter's other clauses, and where they begin.
  std::vector<column_check> checks_;
  std::vector<std::uint32_t> first_checks_{0};
  std::vector<bool> is_strict_;
};

struct filter_rows {
  std::uint32_t filter = 0;
  shared_span<row_index> rows;
};

/// Converts the deferred columns of the rows that any filter has. It gives those rows, and changes
/// the filters' indexes to suit.
batch convert_selected(const batch& rows, std::span<filter_rows> selected);

/// Holds the working memory for one user of an index.
class index_reader {
 public:
  explicit index_reader(const predicate_index& index);

  /// Each indexed filter that some of the rows may pass, with those rows.
  std::vector<filter_rows> select(const batch& rows);

 private:
  void find_hits(const batch& rows);
  void check_hits(const batch& rows);

  const predicate_index& index_;
  /// For each subject that is no plain column.
  std::vector<std::optional<evaluator>> computed_;
  buffer<filter_hit> hits_;
  /// By filter; zeros between calls.
  std::vector<std::uint32_t> counts_;
};

}  // namespace cep::rule_sets
