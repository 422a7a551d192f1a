// MEASURES: notes which rows each result reads, then computes many results at once.
#pragma once

#include <cstdint>
#include <vector>

#include "libcep/operators/pattern/matcher.hpp"
#include "libcep/operators/rejected_rows.hpp"

namespace cep::recognition {

class measures {
 public:
  measures(const pattern_spec& spec, automaton& states, const key_table& keys);

  /// The store must not change until finish.
  void add(const decision& found, labelled_rows& part);
  /// The rows that have been noted: those to output, and those to aggregate.
  std::size_t size() const;
  batch finish(rejected_rows& rejected);

 private:
  /// Rows that a navigation has found, with their variables, or no_variable outside the match.
  /// Those are noted only if something shows them.
  struct located_rows {
    std::vector<row_ref> rows;
    std::vector<std::uint32_t> variables;
  };

  /// The rows of the match in hand that are mapped to some variables.
  struct mapped_rows {
    struct run {
      std::uint32_t first;
      std::uint32_t end;
      /// How many of the rows come before it.
      std::uint32_t earlier;
    };

    /// The place in the match of the one that has so many before it.
    std::uint32_t place_of(std::size_t index) const;

    std::vector<std::uint8_t> variables;
    buffer<run> runs;
    std::uint32_t count = 0;
  };

  struct locator {
    navigation way;
    std::size_t mapping = 0;
    located_rows found;
  };

  struct aggregation {
    std::size_t term = 0;
    std::size_t mapping = 0;
    aggregate_set states;
    std::vector<evaluator> operands;
    /// How many rows of the match in hand have been added.
    std::size_t added = 0;
    located_rows inputs;
    /// For each input, the first result that it counts towards.
    std::vector<row_index> first_results;
  };

  /// What a result is of.
  struct result_source {
    const decision* found;
    row_ref own_row;
  };

  std::size_t mapping_for(const variable_set& variables);
  void add_term(std::size_t index);
  void label(const decision& found, labelled_rows& part);
  /// For a result that sees the first `seen` rows of the match.
  void add_result(const decision& found, row_store& rows, std::uint32_t seen);
  std::size_t count_seen(std::size_t mapping, bool final, std::uint32_t seen) const;
  void note_row(located_rows& out, const decision& found, row_store& rows,
                std::int64_t place) const;

  column read(const match_term& term, const located_rows& found) const;
  column describe_results(const match_term& term, std::span<const row_index> results) const;
  column aggregate(aggregation& each, row_failures& failures);
  std::vector<column> compute_terms(row_failures& failures);

  const pattern_spec& spec_;
  automaton& states_;
  const key_table& keys_;
  column_mask used_terms_;
  projector columns_;
  std::vector<mapped_rows> mappings_;
  std::vector<locator> locators_;
  std::vector<std::size_t> locator_of_term_;
  std::vector<aggregation> aggregations_;
  bool shows_variables_;

  /// Of the match in hand.
  std::span<const label_run> labels_;
  std::uint32_t length_ = 0;
  std::vector<result_source> results_;
};

}  // namespace cep::recognition
