// Turns rows into bytes, and makes the writers of the built-in formats.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "libcep/data/batch.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

/// Each call appends whole records to `out`. The bytes do not depend on how rows are cut into
/// batches, except for a table on a terminal.
class row_writer {
 public:
  virtual ~row_writer() = default;

  /// The same for two writers if one can go on with the other's text.
  virtual std::string form() const = 0;

  /// What comes before the first row, and after the last.
  virtual void begin(buffer<char>& /*out*/) {}
  virtual void end(buffer<char>& /*out*/) {}

  /// The rows of each input, in the order of `runs`.
  virtual void write(std::span<const batch> inputs, std::span<const row_run> runs,
                     buffer<char>& out) = 0;

  /// What earlier rows have settled about later ones.
  virtual void save(encoder& /*out*/) const {}
  virtual void load(decoder& /*in*/) {}
};

/// The columns' names, as a part of a row_writer::form.
std::string form_of(const schema& columns);

/// One object for each row, valid JSON whatever the values. Each input has its own keys.
std::unique_ptr<row_writer> make_json_lines_writer(const std::vector<schema>& inputs);

struct csv_style {
  char separator = ',';
  /// Puts an apostrophe before text that a spreadsheet would run as a formula.
  bool guard_formulas = false;
};

/// A header, then RFC 4180 records that end in a line feed. All inputs have these columns.
std::unique_ptr<row_writer> make_csv_writer(const schema& columns, csv_style style = {});

/// Aligned columns, which widen as wider values come. On a terminal they are fitted to the rows at
/// hand and the heading is repeated when they widen; elsewhere they start out roomy.
std::unique_ptr<row_writer> make_table_writer(const schema& columns, bool on_terminal);

}  // namespace cep
