// Turns a source of many splits, whose bytes come in pieces and by turns, into chunks. Their few
// records at a time are gathered in one buffer.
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

#include "libcep/data/batch.hpp"
#include "libcep/formats/source_framer.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

class chunk_assembler {
 public:
  chunk_assembler(std::shared_ptr<const read_options> options,
                  std::function<void(const diagnostic&)> warn, bool has_metadata = false)
      : limit_(record_limit(*options)),
        has_metadata_(has_metadata),
        framer_(std::move(options), split_count::many, std::move(warn)) {}

  /// See source_framer::settle.
  void settle(inferred_schema inferred, std::string_view sample) {
    framer_.settle(std::move(inferred), sample);
  }

  /// The chunks that are made from now on carry this time.
  void set_time(timestamp now) { now_ = now; }
  /// The next bytes of a split, cut anywhere.
  void add_bytes(std::uint64_t split_id, std::string_view bytes);
  /// Whole records, which are a split of their own.
  void add_message(std::string_view message, std::string_view metadata = {});
  /// A chunk that was cut elsewhere, with its layout and its control record encoded.
  void add_cut(std::string_view text, std::string_view layout, std::string_view control);
  void add_control(const control_record& control);
  /// What follows the split's last whole record was cut off.
  void close(std::uint64_t split_id);
  void close_all();
  /// The split has been silent, or all have: see framer::ends_records_at_silence.
  void note_silence(std::optional<std::uint64_t> split_id = std::nullopt);

  /// Whether take would give a row.
  bool has_chunks() const { return !chunks_.empty(); }
  std::size_t waiting_bytes() const { return text_.size(); }
  /// A row for each chunk since the last call: see chunk_schema.
  batch take();

  /// The schema, and where each split stands. No chunk may be waiting.
  void save(encoder& out) const;
  void load(decoder& in);

 private:
  struct open_split {
    split state;
    /// What follows its last whole record.
    std::string partial;
  };

  struct chunk {
    std::size_t end = 0;
    /// Encoded.
    std::string control;
    const std::string* layout = nullptr;
    timestamp time;
    bool is_open = false;
    std::string metadata;
  };

  bool unfold(open_split& from, bool is_last);
  std::size_t frame(split& from, std::string_view bytes, split_end end);
  void add_chunk(std::string_view text, const piece& cut);

  std::size_t limit_;
  bool has_metadata_;
  source_framer framer_;
  std::map<std::uint64_t, open_split> splits_;
  std::string scratch_;
  /// Those of add_cut.
  std::set<std::string> cut_layouts_;
  /// That of the message which is being added.
  std::string_view metadata_;
  timestamp now_ = start_of_time;
  buffer<char> text_;
  std::vector<chunk> chunks_;
};

}  // namespace cep
