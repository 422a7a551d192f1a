// Turns a source of one split, such as a file, into chunks. The bytes are read into a buffer that
// the chunk then shares, and are never copied. It never waits: whoever owns it knows how to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libcep/data/batch.hpp"
#include "libcep/formats/byte_source.hpp"
#include "libcep/formats/schema_sampler.hpp"
#include "libcep/formats/source_framer.hpp"

namespace cep {

class chunk_reader {
 public:
  /// The source may be compressed, and text may be in any encoding that the options allow.
  chunk_reader(std::unique_ptr<byte_source> source, std::shared_ptr<const read_options> options);

  /// Reads what there is, and then does as schema_sampler::conclude.
  std::optional<inferred_schema> sample(bool hurried);

  /// Whether the sample has shown the whole input to be white space.
  bool is_blank() const;

  /// Starts to cut chunks, leaving out those within the first `offset` decoded bytes.
  void start(const inferred_schema& inferred, std::uint64_t offset);
  /// Takes it on trust that the bytes before the offset have this digest, so that it may seek.
  void assume_digest(std::uint64_t digest);
  /// Passes what there is of those bytes, and says whether that was all of them. next does too.
  bool skip_to_offset();
  /// The next chunk, as a batch of one row; nothing if there is no whole record for now, or if it
  /// has ended.
  std::optional<batch> next();
  /// A chunk that has no text.
  batch control_alone(const control_record& control) const { return make_chunk({}, control); }
  /// The size of the first record of a chunk's text.
  std::size_t first_record(std::string_view records) const {
    return framer_.usual().records->first_record(records);
  }

  /// See framer::ends_records_at_silence.
  void note_silence() { was_silent_ = true; }

  /// Reads no more. The whole records that it has read are still to be had.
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
  bool frame_more();
  void end_at_fault();
  bool is_drained() const { return (source_ended_ || stopped_) && sample_.empty(); }
  std::string_view text() const { return {current_->data(), filled_}; }
  void count_as_read(std::size_t size);
  shared_span<char> cut(std::size_t size);
  batch make_chunk(const shared_span<char>& text,
                   const std::optional<control_record>& control) const;
  std::shared_ptr<buffer<char>> free_buffer();

  std::shared_ptr<const read_options> options_;
  std::unique_ptr<byte_source> source_;
  bool source_ended_ = false;
  bool stopped_ = false;
  bool was_silent_ = false;
  std::string failure_;

  schema_sampler sampler_;
  /// Once it has started: what the sampler read, and how much of that has gone into chunks.
  buffer<char> sample_;
  std::size_t sample_taken_ = 0;

  source_framer framer_;
  split split_;
  /// What the current buffer begins with. They lie in the framer.
  std::span<const piece> pieces_;

  std::size_t chunk_bytes_;
  column layout_;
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
