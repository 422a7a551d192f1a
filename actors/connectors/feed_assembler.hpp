// From what many connections send, in pieces and by turns, to chunks of whole records for a parse
// stage. It has no thread, socket or clock.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "actors/connectors/feed_queue.hpp"
#include "libcep/data/batch.hpp"
#include "libcep/formats/csv/csv_record.hpp"
#include "libcep/formats/type_evidence.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

class feed_assembler {
 public:
  feed_assembler(std::shared_ptr<const read_options> options,
                 std::function<void(const diagnostic&)> warn);

  /// Settles the form from the whole lines among these events, unless they show no row yet. The
  /// events are still to be added. Where the columns are declared there is no need to call it.
  /// Throws user_error if the text does not match the settings.
  bool learn(std::span<const feed_event> events);
  /// In place of learn, takes a form that was found before. `sample` begins with its preamble.
  void settle(inferred_schema form, std::string_view sample);
  const inferred_schema& form() const { return form_; }
  /// What stood above the first rows.
  const std::string& preamble() const { return preamble_text_; }

  /// Takes bytes, a message, a note, or the end of one connection or of all. The chunks that come
  /// of it carry the event's time.
  void add(const feed_event& event);

  std::size_t waiting_bytes() const { return text_.size(); }
  /// A row for each chunk since the last call: see chunk_schema.
  batch take();

  /// The form, and where each connection stands. No chunk may be waiting.
  void save(encoder& out) const;
  void load(decoder& in);

 private:
  /// One arrangement of the columns. A connection that begins with a header may have its own.
  struct arrangement {
    std::string encoded;
    std::optional<csv_splitter> splitter;
    /// With its line end; empty if there is none.
    std::string header;
  };

  struct connection {
    /// What follows its last whole record.
    std::string partial;
    /// Null until its first row.
    arrangement* arranged = nullptr;
    bool skips_long_line = false;
  };

  struct chunk {
    std::size_t end = 0;
    std::string note;
    const arrangement* arranged = nullptr;
    timestamp time;
    /// Whether more records may be added to it.
    bool is_open = false;
  };

  bool settle_as_declared(std::string_view lines);
  arrangement arrange(const text_layout& layout, std::string_view header) const;
  arrangement* arrangement_for(std::string_view header);
  std::optional<text_layout> layout_under(std::string_view header,
                                          const inferred_schema& form) const;

  void add_bytes(connection& from, std::string_view bytes);
  void add_message(std::string_view text);
  void cut_off(connection& from);
  std::size_t take_records(connection& from, std::string_view lines, bool are_last);
  std::size_t take_preamble(connection& from, std::string_view lines);
  void add_records(std::string_view records, const arrangement& arranged);
  void reject(std::string_view line, const std::string& reason);
  void reject_long_line(std::string_view line);
  void add_chunk(std::string_view text, std::string note, const arrangement& arranged);

  std::shared_ptr<const read_options> options_;
  std::function<void(const diagnostic&)> warn_;
  std::size_t max_line_bytes_;

  bool is_settled_ = false;
  inferred_schema form_;
  std::string preamble_text_;
  /// The lines that stood above the first rows, which other connections may repeat.
  std::set<std::string, std::less<>> preamble_;
  arrangement usual_;
  std::map<std::string, arrangement, std::less<>> by_header_;

  std::map<std::uint64_t, connection> connections_;
  timestamp now_ = start_of_time;
  buffer<char> text_;
  std::vector<chunk> chunks_;
};

}  // namespace cep
