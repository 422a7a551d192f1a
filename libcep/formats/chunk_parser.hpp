// Turns a chunk of whole records into columns. Every byte of the chunk belongs to exactly one row,
// blank and broken lines included, so that a later stage can number the lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/formats/cell_column.hpp"
#include "libcep/formats/control_record.hpp"

namespace cep {

struct parsed_chunk {
  /// Absent where not wanted.
  std::vector<column> columns;
  /// Each row's text, line end included. It shares the chunk's memory.
  column raw;
  /// See encode_control.
  column controls;

  /// How much of the text the rows cover.
  std::size_t bytes() const { return raw.bytes().size(); }
};

/// What a parser is asked for. The options outlive the parser.
struct parse_request {
  schema columns;
  column_mask wanted;
  text_layout layout;
  const read_options* options = nullptr;
  /// Those of the wanted columns in which a value that does not fit is NULL, and rejects no row.
  column_mask spare;
};

class chunk_parser {
 public:
  explicit chunk_parser(const parse_request& request);
  virtual ~chunk_parser() = default;

  /// The text is not empty, and has buffer_padding bytes after it. If short lines in a wide table
  /// would take too much memory, only its first records are parsed.
  virtual parsed_chunk parse(const shared_span<char>& text);
  /// The whole text as one row that has this control record and no values.
  parsed_chunk set_aside(const shared_span<char>& text, const control_record& control);

 protected:
  /// Adds a row for each record, while it has room.
  virtual void parse_records(std::string_view text) = 0;

  /// The wanted columns, in the schema's order.
  std::span<cell_column> cells() { return cells_; }
  std::size_t rows() const { return ends_.size() - 1; }
  bool has_room() const { return rows() < max_rows_; }
  /// Adds rows, and gives the place for the offsets at which their texts end.
  std::uint32_t* add_rows(std::size_t count) { return ends_.extend(count); }
  void drop_last_rows(std::size_t count) { ends_.resize(ends_.size() - count); }
  /// Adds a row that has no values.
  void add_control_row(std::size_t end, const control_record& control);
  /// Of several on a row, the first counts.
  void add_control(std::size_t row, const control_record& control);
  /// For the row that is being added. Any other control record comes before it.
  void add_notice(std::string text) { notices_.emplace_back(rows(), std::move(text)); }
  /// Sets a cell, and rejects its row if the text does not fit.
  void set_cell(cell_column& cell, std::size_t row, std::string_view text, bool quoted) {
    if (!cell.set(row, text, quoted) && !cell.is_spare()) [[unlikely]] {
      reject_misfit(cell, row, text);
    }
  }

  void reject_misfit(const cell_column& cell, std::size_t row, std::string_view text);

 private:
  void start(std::size_t expected_rows);
  parsed_chunk finish(const shared_span<char>& text);
  column finish_controls();

  column_mask wanted_;
  std::vector<cell_column> cells_;
  std::size_t max_rows_;
  buffer<std::uint32_t> ends_;
  std::vector<std::pair<std::size_t, std::string>> controls_;
  std::vector<std::pair<std::size_t, std::string>> notices_;
  /// The offsets of a column of no control records, kept so that a clean chunk pays nothing for
  /// one.
  shared_span<std::uint32_t> zeros_;
  double rows_per_byte_ = 0;
};

}  // namespace cep
