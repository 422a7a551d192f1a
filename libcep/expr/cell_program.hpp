// An expression made ready to run on arrays of cells, a chunk of rows at a time. Once it is warm it
// allocates nothing, so it also serves an operator that must decide one row before the next.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "libcep/expr/evaluator.hpp"
#include "libcep/expr/kernel.hpp"

namespace cep {

/// Gives a program the columns that it reads.
class cell_source {
 public:
  virtual ~cell_source() = default;
  virtual cells load(std::size_t column_index, std::span<const row_index> rows,
                     arena& memory) const = 0;
};

/// Some rows of a column, which ascend. Fixed-width values with no gaps are not copied.
cells load_cells(const column& source, std::span<const row_index> rows, arena& memory);

class cell_program {
 public:
  explicit cell_program(const expression& evaluated);

  /// The most rows for one call: few enough that every part's cells stay in the cache.
  std::size_t chunk_rows() const { return chunk_rows_; }

  /// A cell for each of the rows, which ascend. They last until the next call. Failures are
  /// appended in the order in which they happen, so that a row may have several.
  cells evaluate(const cell_source& source, std::span<const row_index> rows,
                 row_failures& failures);

  /// Writes the rows for which the expression is TRUE to `kept`, and gives their number.
  std::size_t select(const cell_source& source, std::span<const row_index> rows, row_index* kept,
                     row_failures& failures);

 private:
  struct step {
    expression source;
    expression_kind kind = expression_kind::constant;
    data_type type = data_type::bigint;
    std::vector<step> arguments;
    kernel run;
    /// For a call that the expression has more than once: its place in latest_.
    std::optional<std::size_t> repeats;
    /// A constant, repeated once and for all.
    buffer<char> repeated;
    buffer<std::uint8_t> repeated_nulls;
  };

  /// What a call gave when it last ran, if that was for the rows in hand.
  struct call_results {
    std::span<const row_index> rows;
    cells results;
  };

  struct undecided_rows;
  struct merged_cells;

  static step compile(const expression& source, std::size_t& steps);
  void find_repeats();
  void start(const cell_source& source, row_failures& failures);
  cells run(step& current, std::span<const row_index> rows);
  static cells run_constant(step& constant, std::size_t count);
  cells run_kernel(step& call, std::span<const row_index> rows);
  cells run_repeated(step& call, call_results& latest, std::span<const row_index> rows);
  cells run_logical(step& logical, std::span<const row_index> rows);
  cells run_case(step& choice, std::span<const row_index> rows);
  cells run_coalesce(step& choice, std::span<const row_index> rows);

  step root_;
  std::vector<call_results> latest_;
  std::size_t chunk_rows_ = 0;
  arena memory_;
  const cell_source* source_ = nullptr;
  row_failures* failures_ = nullptr;
};

}  // namespace cep
