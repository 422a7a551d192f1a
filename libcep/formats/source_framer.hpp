// Cuts the bytes of a source's splits into whole records, which can then be parsed in any order. A
// *split* is a file, a connection or a partition: a run of bytes that is read from start to end.
// The framer only says where the cuts are, so its owner is free not to copy the bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/formats/format.hpp"

namespace cep {

/// A chunk travels as a row with these columns of bytes: its records; a control record, if the
/// whole of it is to be set aside; and its encoded layout. Only a source with metadata has the
/// last.
enum chunk_column : std::uint8_t { chunk_text, chunk_control, chunk_layout, chunk_metadata };
schema chunk_schema();

enum class split_count : std::uint8_t {
  /// A file. Its rows begin where they did in its sample, and a record that is too long ends it.
  one,
  /// A feed. Each split may begin with a header of its own, and none can end the others.
  many,
};

/// Whether more bytes may follow, and if not, why.
struct split_end {
  bool is_last = false;
  /// Why the split was cut off; empty if its last line is whole even without a line end.
  std::string_view fault;
};

/// One arrangement of the columns. A split that begins with a header may have its own.
struct arrangement {
  /// Encoded.
  std::string layout;
  std::unique_ptr<framer> records;
  /// With its line end; empty if there is none.
  std::string header;
};

/// Where a split stands. Its watermark is kept downstream, in partition_times.
struct split {
  /// The bytes that have been framed.
  std::uint64_t offset = 0;
  /// Null until its first row.
  const arrangement* arranged = nullptr;
  /// It is within a record that has been rejected, and whose end has not come.
  bool is_skipping = false;
  /// Why a lone split can be read no further.
  std::string failure;
};

/// The next so many bytes of a split.
struct piece {
  std::size_t size = 0;
  /// Null for bytes that go nowhere: a byte-order mark, or the rest of a rejected record.
  const arrangement* arranged = nullptr;
  /// Unless it is whole records.
  std::optional<control_record> control;
  /// Whether other records may be put after it in a chunk. They must not close its open quote.
  bool is_open = false;
};

/// The most bytes in one record, and what is said of a longer one.
std::size_t record_limit(const read_options& options);
std::string long_record_message(const read_options& options);

/// A message as it would stand in a file. `binary` is null for text. The result may lie in
/// `scratch`.
std::string_view message_as_records(std::string_view message, const format_reader* binary,
                                    const unfolding* folds, std::string& scratch);

class source_framer {
 public:
  source_framer(std::shared_ptr<const read_options> options, split_count splits,
                std::function<void(const diagnostic&)> warn = {});

  /// Without this, the columns must be declared, and the first rows settle the layout. `sample`
  /// begins with the preamble; a lone split needs none.
  void settle(inferred_schema inferred, std::string_view sample = {});
  bool is_settled() const { return is_settled_; }
  const inferred_schema& inferred() const { return inferred_; }
  /// What stood above the first rows.
  const std::string& preamble() const { return preamble_text_; }
  /// Null for text.
  const format_reader* binary() const { return binary_; }

  /// See unfolding_for.
  const unfolding* unfolding_at(std::string_view start) const;

  /// That of a split with no header of its own.
  const arrangement& usual() const { return usual_; }
  /// Null if the line is no header.
  const arrangement* arrangement_under(std::string_view header);

  /// Binary headers seldom repeat, so this drops the arrangements of all but these.
  void keep_arrangements(const std::set<const arrangement*>& in_use);
  bool has_arrangements() const { return !by_header_.empty(); }

  /// Cuts as much of the split's next bytes as it can be sure of: all of them, if they are the
  /// last. The pieces follow each other from the start of the bytes, and last until the next call.
  const std::vector<piece>& frame(split& from, std::string_view bytes, split_end end);

 private:
  arrangement arrange(const text_layout& layout, std::string_view header) const;
  bool settle_as_declared(std::string_view lines);

  void frame_preamble(std::string_view bytes, std::uint64_t offset);
  void frame_binary(split& from, std::string_view bytes, split_end end);
  std::size_t take_binary_header(split& from, std::string_view bytes);
  void frame_text(split& from, std::string_view bytes, split_end end);
  std::size_t size_before_long_line(std::string_view text) const;
  std::size_t take_lines(split& from, std::string_view lines, bool are_last);
  std::size_t take_preamble(split& from, std::string_view lines);
  void add_records(std::string_view records, const arrangement& arranged);
  void set_aside(std::size_t size, control_record control);
  void reject(std::string_view bytes, std::string_view reason);
  std::size_t reject_endless(split& from, std::string_view bytes, const std::string& reason);

  std::shared_ptr<const read_options> options_;
  split_count splits_;
  std::function<void(const diagnostic&)> warn_;
  std::size_t limit_;
  const format_reader* binary_;

  bool is_settled_ = false;
  const unfolding* unfolds_ = nullptr;
  inferred_schema inferred_;
  std::string preamble_text_;
  /// The lines that stood above the first rows, which other splits may repeat.
  std::set<std::string, std::less<>> preamble_lines_;
  arrangement usual_;
  std::map<std::string, arrangement, std::less<>> by_header_;
  std::vector<piece> pieces_;
};

}  // namespace cep
