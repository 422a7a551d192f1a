// Gathers the start of a source's input, and says when that is enough to infer a schema from. It
// never waits: whoever owns it knows how to wait for the bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "libcep/formats/source_framer.hpp"

namespace cep {

class schema_sampler {
 public:
  schema_sampler(std::shared_ptr<const read_options> options, split_count splits);

  /// The next bytes of a split, cut anywhere.
  void add_bytes(std::uint64_t split_id, std::string_view bytes);
  /// Whole records.
  void add_message(std::string_view message);
  /// Whether a lone split has come to a line that is too long.
  bool has_long_line() const;

  bool is_full() const;
  /// Gives the schema once the sample is full or the input has ended, or, if `hurried`, as soon as
  /// there is a row. It may instead make room for more. Throws user_error if the input does not
  /// match what was declared, and run_error if it is empty or cannot be read.
  std::optional<inferred_schema> conclude(bool hurried, split_end end = {});

  /// Of a lone split, these are all the bytes that were added.
  std::string_view bytes() const { return {sample_.data(), sample_.size()}; }
  buffer<char> release() { return std::move(sample_); }

 private:
  void append(std::string_view bytes);
  std::size_t take_records(std::string_view bytes);
  std::string_view sampled_part(split_end end) const;
  bool make_room(const inferred_schema& inferred);
  bool looks_further_for_values(const inferred_schema& inferred);
  inferred_schema with_late_values(std::string_view sample) const;
  [[noreturn]] void refuse(const inferred_schema& inferred, split_end end) const;

  std::shared_ptr<const read_options> options_;
  split_count splits_;
  const format_reader* binary_;
  std::size_t wanted_rows_;
  std::size_t wanted_lines_ = SIZE_MAX;
  std::size_t wanted_bytes_;

  buffer<char> sample_;
  std::size_t lines_ = 0;
  /// The size of the last line, while it has no end.
  std::size_t open_bytes_ = 0;

  /// With many splits: what follows the last whole record of each, and the first line of all.
  std::map<std::uint64_t, std::string> partials_;
  std::string first_line_;
  std::unique_ptr<framer> binary_records_;
  /// What the usual sample showed, while a larger one is taken for the columns that it left empty.
  std::optional<inferred_schema> first_inferred_;
};

}  // namespace cep
