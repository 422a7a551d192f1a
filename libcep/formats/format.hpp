// What a format does: infer a schema, frame bytes into records, decode them, and encode rows. Each
// format has a folder of its own, and no other code knows which one it is dealing with.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/flow/registry.hpp"
#include "libcep/formats/chunk_parser.hpp"
#include "libcep/formats/row_writer.hpp"
#include "libcep/formats/type_evidence.hpp"

namespace cep {

/// Finds where the records of one layout end. This one takes each line for a record.
class framer {
 public:
  virtual ~framer() = default;

  /// How many of the bytes are sure to be whole records, whatever follows. A text format is given
  /// whole lines. A binary one throws run_error if the very first record cannot be delimited.
  virtual std::size_t whole_records(std::string_view bytes) { return bytes.size(); }
  /// The size of the first of these whole records.
  virtual std::size_t first_record(std::string_view records);
  /// Whether a record that may have more lines is taken as whole when a feed has been silent.
  virtual bool ends_records_at_silence() const { return false; }

  /// Whether its parser is given what there is of a binary record that was cut off.
  virtual bool reads_cut_records() const { return false; }

  /// The size of the header that a binary split begins with: 0 if it has none, and nothing if the
  /// bytes do not show that yet. Throws run_error if it is damaged.
  virtual std::optional<std::size_t> header_size(std::string_view /*bytes*/) { return 0; }
  /// The layout of the rows below this line, if it is a header that names all the columns.
  virtual std::optional<text_layout> layout_under(std::string_view /*line*/,
                                                  const inferred_schema& /*inferred*/) {
    return std::nullopt;
  }
};

/// For a format whose records may be laid out freely: puts each on one line, before they are
/// framed.
struct unfolding {
  /// Whether an input that begins so is in the format, if nothing names that.
  bool (*is_format)(std::string_view start);
  /// Whether this line is anything but one whole record.
  bool (*is_folded)(std::string_view line);
  /// Appends whole lines, and says how much of the text they stand for. The text begins where a
  /// record may.
  std::size_t (*unfold)(std::string_view text, bool is_last, std::string& out);
};

struct reader_traits {
  /// Its bytes reach it as they are, with no change of character set or line ends.
  bool is_binary = false;
  /// Whether the last line above the rows is a header, which a feed may repeat among them.
  bool has_header = false;
  std::vector<std::string> aliases;
  /// Its own settings, which are in read_options::values.
  std::vector<setting_spec> accepts;
  /// Follows the name of an input in which it found no column.
  std::string no_columns = "has no row that can be read";
  /// The nanoseconds to parse a row, and each of its columns.
  double row_cost = 10;
  double column_cost = 2;
  /// Whether a column's layout does not depend on the others, so that an open source can gain some.
  bool finds_columns_by_name = false;
  /// See read_options.
  bool reads_log_times = false;
  /// Its columns, if they are always the same. A feed need not be sampled then.
  schema fixed_columns;
  /// Null if every record is on lines of its own.
  const unfolding* unfolds = nullptr;
};

/// Any thread may call any member. The options outlive what is made with them.
class format_reader {
 public:
  explicit format_reader(reader_traits given) : traits(std::move(given)) {}
  virtual ~format_reader() = default;

  /// Throws user_error for a setting of its own that makes no sense. It is called before the format
  /// of an input is known.
  virtual void check(const settings& /*values*/) const {}
  /// For a format that reads a schema or reaches a peer: the reader that serves this one source in
  /// its place. Throws user_error.
  virtual std::shared_ptr<const format_reader> bound_to(const stage_setup& /*source*/) const {
    return nullptr;
  }
  /// Text that has no `format` and no known ending is read by the format that answers highest.
  virtual int likeness(std::string_view /*text*/, const read_options& /*options*/) const {
    return 0;
  }
  /// Adds the columns, their layout, the number of rows and the size of what stands above them. The
  /// sample begins at this line, and has buffer_padding bytes after it. Its last record may be cut
  /// off. Throws user_error if it does not match what was declared. A feed is not sampled if a
  /// binary format finds its columns with no sample at all.
  virtual void infer(std::string_view sample, std::size_t line, const read_options& options,
                     inferred_schema& inferred) const = 0;
  /// A binary format also frames a feed's sample, with a layout that is still blank.
  virtual std::unique_ptr<framer> make_framer(const text_layout& /*layout*/,
                                              const read_options& /*options*/) const {
    return std::make_unique<framer>();
  }
  virtual std::unique_ptr<chunk_parser> make_parser(const parse_request& request) const = 0;
  /// A binary message as it would stand in a file. The result may lie in `scratch`.
  virtual std::string_view as_records(std::string_view message, std::string& /*scratch*/) const {
    return message;
  }

  const reader_traits traits;
};

struct writer_traits {
  std::string media_type = "text/plain; charset=utf-8";
  /// Whether it names the columns above the rows, so that all inputs need the same ones.
  bool has_header = false;
  /// Whether a message can hold no more than one row.
  bool is_one_per_message = false;
  /// Its own settings.
  std::vector<setting_spec> accepts;
  /// Whether a file is spoilt by a second header, so that its columns can never change.
  bool has_one_header = false;
};

/// What a sink asks of its format.
struct write_request {
  std::vector<schema> inputs;
  settings values;
  /// The file's ending, if it is one of the format's.
  std::string ending;
  /// Whether the writer may hold rows back until row_writer::end, provided that it saves them.
  bool may_hold_rows = false;
};

/// Any thread may call any member.
class format_writer {
 public:
  explicit format_writer(writer_traits given) : traits(std::move(given)) {}
  virtual ~format_writer() = default;

  /// As format_reader::bound_to.
  virtual std::shared_ptr<const format_writer> bound_to(const stage_setup& /*sink*/,
                                                        bool /*is_file*/) const {
    return nullptr;
  }
  /// Throws user_error if the request does not suit.
  virtual std::unique_ptr<row_writer> make_writer(const write_request& request,
                                                  bool on_terminal) const = 0;
  /// Finds the rows in what its writer wrote, for sinks that send or count them one by one.
  virtual std::unique_ptr<framer> make_framer(const write_request& /*request*/) const {
    return std::make_unique<framer>();
  }
  /// One row as a message of its own: for text, without its line end.
  virtual std::string_view as_message(std::string_view record) const {
    return record.substr(0, record.size() - (record.ends_with('\n') ? 1 : 0));
  }

  const writer_traits traits;
};

}  // namespace cep
