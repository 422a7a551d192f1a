// The stored form of a feed log: segments, each a head and then groups of events. A group is what
// one sync wrote. docs/recovery.md describes the bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/time.hpp"

namespace cep {

/// The values are stored in checkpoints and in feed logs.
enum class feed_event_kind : std::uint8_t {
  bytes,
  closed,
  message,
  turn,
  offset,
  warning,
  /// The reader has ended. Any text says why the run fails.
  finished,
  idle,
  /// The feed has been silent for its idle timeout.
  tick,
  /// A feed that cannot be read again was opened anew, so every split before this has ended.
  reopened,
  /// The text is what was inferred of the feed, and the split a hash of the settings for that.
  inferred,
  /// The text is the state of a chunk_assembler, in place of all the events before.
  assembled,
  /// The text says which rows are lost, and the split how many, or 0 if that is not known.
  dropped,
  /// Packed: a message's metadata, and then the message.
  tagged_message,
  /// Packed: the layout, the control record and the text of a chunk that a pipe's reader has cut.
  chunk,
  /// The split has been silent for long enough to end a record.
  silence,
};

struct feed_event {
  feed_event_kind kind = feed_event_kind::bytes;
  std::uint64_t split = 0;
  std::string text;
  timestamp arrived = start_of_time;
  /// Unless it is empty, where the split goes on after this event.
  std::string offset;

  friend bool operator==(const feed_event&, const feed_event&) = default;
};

/// These tell of one process and not of the feed, so no log holds them.
inline bool is_notice(const feed_event& event) {
  return event.kind == feed_event_kind::warning || event.kind == feed_event_kind::finished;
}

/// Whether it brings rows.
inline bool is_data(const feed_event& event) {
  return event.kind == feed_event_kind::bytes || event.kind == feed_event_kind::message ||
         event.kind == feed_event_kind::tagged_message || event.kind == feed_event_kind::chunk;
}

/// An event whose text is several texts, to be taken apart by a decoder.
feed_event pack_event(feed_event_kind kind, std::initializer_list<std::string_view> parts);

/// Where a group begins.
struct log_position {
  /// Random, and the same throughout one log.
  std::uint64_t log = 0;
  /// The size of all the groups before it.
  std::uint64_t bytes = 0;

  friend bool operator==(const log_position&, const log_position&) = default;
};

struct segment_head {
  log_position first;
  /// A hash of the input that the events' offsets refer to; 0 if it cannot be read again.
  std::uint64_t input = 0;
};

inline constexpr std::size_t segment_head_bytes = 47;
/// The start of a group, which gives its size.
inline constexpr std::size_t group_head_bytes = 24;

std::string encode_segment_head(const segment_head& head);
/// Throws run_error if it is damaged or of a newer version.
segment_head decode_segment_head(std::string_view segment);

std::string encode_group(log_position at, std::span<const feed_event> events);
std::uint64_t size_as_group(std::span<const feed_event> events);
/// A reader passes over it, whatever its text.
feed_event padding_event();
/// The size of the whole group that begins so; nothing if it is not the one that belongs there.
std::optional<std::uint64_t> group_size(std::string_view start, log_position at);
/// Throws run_error unless the bytes are exactly that group, undamaged.
std::vector<feed_event> decode_group(std::string_view group, log_position at);

/// Of the groups of a log's last segment, the size of those before a torn one. A group is written
/// only once the one before is on the disk, so a flaw that another follows is not a torn write, and
/// throws run_error.
std::size_t size_of_whole_groups(std::string_view groups, log_position first);

}  // namespace cep
