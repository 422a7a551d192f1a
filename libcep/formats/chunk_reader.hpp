// From an input's bytes to chunks of whole records, which can then be parsed in any order. It never
// waits: whoever owns it knows how to wait for the bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libcep/data/batch.hpp"
#include "libcep/formats/byte_source.hpp"
#include "libcep/formats/csv/csv_record.hpp"
#include "libcep/formats/type_evidence.hpp"

namespace cep {

/// A chunk travels as a batch of one row with these VARCHAR columns: its text; a note, if the whole
/// of it is to be set aside; and the input's encoded layout.
enum chunk_column : std::uint8_t { chunk_text, chunk_note, chunk_layout };
schema chunk_schema();

class chunk_reader {
 public:
  /// The source may be compressed, and in any encoding that the options allow.
  chunk_reader(std::unique_ptr<byte_source> source, std::shared_ptr<const read_options> options);

  /// Reads what there is, and gives the input's form once the sample is full or the input has
  /// ended, or, if `impatient`, as soon as there is a row. Throws user_error if the input does not
  /// match what was declared, and run_error if it is empty or cannot be read.
  std::optional<inferred_schema> sample(bool hurried);

  /// Starts to cut chunks, leaving out those within the first `offset` decoded bytes.
  void start(const inferred_schema& form, std::uint64_t offset);
  /// Takes it on trust that the bytes before the offset have this digest, so that it may seek.
  void assume_digest(std::uint64_t digest);
  /// Passes what there is of those bytes, and says whether that was all of them. next does too.
  bool skip_to_offset();
  /// The next chunk; nothing if there is no whole record for now, or if it has ended.
  std::optional<batch> next();
  /// A chunk that has no text, only this note.
  batch note_alone(const std::string& note) const { return make_chunk({}, note); }

  /// Reads no more. The whole lines that it has read are still to be had.
  void stop() { stopped_ = true; }
  bool ended() const { return is_drained() && filled_ == 0; }
  /// The decoded bytes before the next chunk.
  std::uint64_t offset() const { return offset_; }
  /// Their extend_digest, in a run that takes checkpoints.
  std::uint64_t digest() const { return digest_; }
  /// What ended the input before its end, if anything did.
  const std::string& failure() const { return failure_; }

 private:
  std::size_t read_source(std::span<char> into);
  bool grow_sample();
  bool fill(std::size_t target);
  void refuse_long_line();
  bool is_drained() const { return (source_ended_ || stopped_) && sample_.empty(); }
  std::string_view text() const { return {current_->data(), filled_}; }
  std::optional<batch> last_chunk();
  batch cut(std::size_t size, const std::string& note = {});
  batch make_chunk(const shared_span<char>& text, const std::string& note) const;
  std::shared_ptr<buffer<char>> free_buffer();

  std::shared_ptr<const read_options> options_;
  std::unique_ptr<byte_source> source_;
  bool source_ended_ = false;
  bool stopped_ = false;
  std::string failure_;

  /// What was read to infer the form, and how much of it has gone into chunks since.
  buffer<char> sample_;
  std::size_t sample_taken_ = 0;
  std::size_t sample_lines_ = 0;
  std::size_t wanted_rows_;
  std::size_t wanted_lines_;

  std::size_t chunk_bytes_;
  column layout_;
  std::optional<csv_splitter> splitter_;
  std::uint64_t preamble_bytes_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t to_skip_ = 0;
  std::uint64_t digest_ = 0;
  bool may_seek_ = false;
  std::shared_ptr<buffer<char>> current_;
  std::size_t filled_ = 0;
  /// Buffers are used again once every chunk in them is gone, which spares their page faults.
  std::vector<std::shared_ptr<buffer<char>>> pool_;
};

}  // namespace cep
