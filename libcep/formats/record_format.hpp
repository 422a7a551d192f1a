// Makes a format of three functions on single records: frame, decode and encode. Types are then
// inferred, and values checked and converted, as they are for JSON Lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/value.hpp"
#include "libcep/flow/registry.hpp"

namespace cep {

enum class record_framing : std::uint8_t {
  /// Text, with a record on each line. The engine converts the character set, skips blank lines,
  /// and takes off and adds line ends.
  lines,
  /// Binary, and record_codec::frame finds where each record ends.
  own,
  /// Binary, with one record in each message or request. In a file or on a TCP connection, the
  /// engine puts each record's length before it, as a Protocol Buffers varint.
  message,
};

/// Takes the values of one record. A column that is not set is NULL.
class record_fields {
 public:
  virtual ~record_fields() = default;

  /// The source's `columns`, for a format whose records do not name them; empty if it has none.
  virtual const schema& declared() const = 0;
  /// A value of another type than its column's, such as text for a TIMESTAMP, is read as a cell of
  /// CSV would be. One that does not fit rejects the row. A name that is no column is ignored.
  virtual void set(std::string_view name, value item) = 0;
};

/// One thread uses it at a time. Records are shared out among several, so what it makes of a record
/// must depend on that record and the settings alone.
class record_codec {
 public:
  virtual ~record_codec() = default;

  /// For record_framing::own: the size of the record that the bytes begin with, or 0 if they do not
  /// show it yet. It may be more than they hold. If it throws, nothing after that point is read.
  virtual std::size_t frame(std::string_view bytes);
  /// If it throws, the row is rejected with the exception's message.
  virtual void decode(std::string_view record, record_fields& out);
  /// Appends one record. If it throws, the run fails.
  virtual void encode(const schema& columns, std::span<const value> row, std::string& out);
};

struct record_format {
  std::string name;
  /// The endings of the file names that choose it, in lower case: ".log".
  std::vector<std::string> endings;
  record_framing framing = record_framing::lines;
  /// Its own settings, which every source and sink then takes.
  std::vector<setting_spec> accepts;
  /// Throws user_error if the settings do not suit.
  std::function<std::unique_ptr<record_codec>(const settings&)> make;
  bool can_read = true;
  bool can_write = true;
  /// For HTTP; by default that of plain text, or of bytes.
  std::string media_type;
};

/// For registry::add_format.
format_type make_format(const record_format& described);

}  // namespace cep
