// The rows that a feed sink has encoded and not yet delivered. A payload is a view of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cep/connector.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

/// What a row's own values say of where it goes.
struct row_address {
  /// Empty for the sink's own topic.
  std::string topic;
  std::optional<std::string> key;
  /// Whether the key is to go. The row is then the last that it had.
  bool is_deletion = false;
};

/// What rows have in common until a reload changes it.
struct row_form {
  format_type format;
  std::string header;
  /// Drawn at random when a sink is new, and kept for as long as its rows' numbers go on.
  std::uint64_t series = 0;
  /// Whether an earlier process may have delivered some of these rows.
  bool is_resumed = false;
};

struct queued_rows {
  std::shared_ptr<const row_form> form;
  /// A sink numbers its rows from 1.
  std::uint64_t first_number = 1;
  std::string text;
  /// Where each row ends in the text. No row is empty.
  std::vector<std::size_t> ends;
  /// One for each row, or none.
  std::vector<row_address> addresses;
  /// So many of the first rows have been delivered or set aside.
  std::size_t done = 0;
  /// The rows before this number were done with by the last checkpoint, so no run repeats them.
  std::uint64_t settled = 0;

  std::size_t start_of(std::size_t row) const { return row == 0 ? 0 : ends[row - 1]; }
  std::size_t rows_left() const { return ends.size() - done; }
  payload rest() const;
  void add_row(std::string_view row);
  /// Counts as done the whole rows in the next so many bytes, and says how many those are.
  std::size_t pass_bytes(std::size_t count);
};

/// Of the first row of a payload.
std::uint64_t number_of(const payload& rows);
const row_address& address_of(const payload& rows);

/// Only the rows that are left.
void write_queued_rows(encoder& out, const queued_rows& rows);
/// Throws user_error if their format is not among these.
queued_rows read_queued_rows(decoder& in, const format_list& formats);

}  // namespace cep
