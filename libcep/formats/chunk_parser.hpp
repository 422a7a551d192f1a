// Turns a chunk of whole records into columns. Every byte of the chunk belongs to exactly one row,
// blank and broken lines included, so that a later stage can number the lines. Records that are
// packed in blocks are unpacked first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/formats/cell_column.hpp"
#include "libcep/formats/control_record.hpp"

namespace cep {

/// A column that has been validated, and not converted.
struct validated_column {
  std::size_t index = 0;
  validity_bitmap validity;
};

struct parsed_chunk {
  /// Absent where not wanted, or deferred.
  std::vector<column> columns;
  /// Each row's text, line end included. It shares the chunk's memory.
  column raw;
  /// See encode_control.
  column controls;
  /// Set where `raw` is not the text itself.
  std::optional<std::size_t> covered;
  std::vector<validated_column> deferred;

  /// How much of the text the rows cover.
  std::size_t bytes() const { return covered.value_or(raw.bytes().size()); }
};

/// For whatever waits on a peer. Any thread may call the functions.
struct waiting_rules {
  /// It may be null.
  std::function<void(const std::string&)> warn;
  /// From then on, an attempt that fails is the last.
  std::stop_token give_up;
  /// For a wait on another thread: it has ended.
  std::function<void()> wake;
};

/// What a parser is asked for. The options outlive the parser.
struct parse_request {
  schema columns;
  column_mask wanted;
  text_layout layout;
  const read_options* options = nullptr;
  /// Those of the wanted columns in which a value that does not fit is NULL, and rejects no row.
  column_mask spare;
  /// False for text whose rows are known to fit in memory: see chunk_parser::parse.
  bool limits_rows = true;
};

class chunk_parser {
 public:
  explicit chunk_parser(const parse_request& request);
  virtual ~chunk_parser() = default;

  /// Says whether it can parse the text without waiting for a peer. If not, ask again once it has
  /// ceased waiting. Throws run_error if the wait was given up.
  virtual bool prepare(std::string_view /*text*/, const waiting_rules& /*waiting*/) { return true; }
  virtual bool is_waiting() const { return false; }

  /// From now on, it may just validate these columns. An empty mask flags none.
  void defer(const column_mask& columns);

  /// The text is not empty, and has buffer_padding bytes after it. If short lines in a wide table
  /// would take too much memory, only its first records are parsed.
  virtual parsed_chunk parse(const shared_span<char>& text);
  /// The whole text as one row that has this control record and no values.
  parsed_chunk set_aside(const shared_span<char>& text, const control_record& control);

 protected:
  /// Adds a row for each record, while it has room.
  virtual void parse_records(std::string_view text) = 0;

  /// Whether the text of any well-formed rows, put together, parses to those same rows.
  virtual bool can_defer() const { return false; }

  /// The wanted columns, in the schema's order.
  std::span<cell_column> cells() { return cells_; }
  std::size_t rows() const { return ends_.size() - 1; }
  bool has_room() const { return rows() < max_rows_; }
  /// Adds rows, and gives the place for the offsets at which their texts end.
  std::uint32_t* add_rows(std::size_t count) { return ends_.extend(count); }
  /// The rows' offsets are in `records`, which it has unpacked from so many bytes of the text.
  void set_unpacked(shared_span<char> records, std::size_t covered) {
    unpacked_.emplace(std::move(records), covered);
  }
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
  std::optional<std::pair<shared_span<char>, std::size_t>> unpacked_;
  double rows_per_byte_ = 0;
};

}  // namespace cep
