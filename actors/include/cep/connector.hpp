// How a program adds a source or a sink of its own. A connector only moves bytes. It gets every
// registered format, event time, back-pressure, retries, reload and checkpoints from the engine.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/flow/registry.hpp"

namespace cep {

/// Sleeps, and says whether it did so without being asked to stop.
bool pause_for(duration length, const std::stop_token& stop);

/// Paces the attempts to reach a peer, and tells the user once when it is lost and once when it is
/// back.
class back_off {
 public:
  back_off(std::string peer, std::function<void(const std::string&)> warn)
      : peer_(std::move(peer)), warn_(std::move(warn)) {}

  void failed(const std::string& cause);
  void succeeded();
  /// Waits twice as long as the last time, up to a few seconds. False if it was asked to stop.
  bool pause(const std::stop_token& stop);
  /// Shows the user a line about the peer.
  void warn(const std::string& line) const { warn_(line); }

  /// Why the latest attempt failed; empty if it did not.
  const std::string& cause() const { return cause_; }

 private:
  static constexpr duration shortest = std::chrono::milliseconds(50);
  static constexpr duration longest = std::chrono::seconds(5);

  std::string peer_;
  std::function<void(const std::string&)> warn_;
  std::string cause_;
  duration next_ = shortest;
};

// Sources

/// For each split, the reader's own record of where it goes on.
using feed_offsets = std::map<std::uint64_t, std::string>;

/// Takes what a reader receives. A *split* is a connection, a file or a partition, and the reader
/// numbers them. Any thread may call any member.
class feed_queue {
 public:
  virtual ~feed_queue() = default;

  /// The next bytes of a split, cut anywhere. It waits while the queue is full, which pushes back
  /// on the sender. An offset that is not empty says where the split goes on after them.
  virtual void add_bytes(std::uint64_t split, std::string_view bytes, std::string offset = {}) = 0;
  /// The same for whole records, of which the last needs no line end.
  virtual void add_message(std::string message, std::uint64_t split = 0,
                           std::string offset = {}) = 0;
  /// For a sender that cannot be made to wait. False, with nothing added, if the queue is full.
  virtual bool offer_message(std::string message) = 0;
  /// False if the queue is still full after so long.
  virtual bool wait_for_room(duration timeout) = 0;
  /// Calls `acknowledge` once, perhaps on another thread, and it must not block. With true, the
  /// sender may be told that all which has been added so far is kept: in a run with checkpoints, it
  /// is on the disk. With false it never will be, and the run is ending.
  virtual void when_kept(std::function<void(bool is_kept)> acknowledge) = 0;
  /// What follows the split's last whole record was cut off, and is rejected.
  virtual void close_split(std::uint64_t split) = 0;
  virtual void warn(const std::string& line) = 0;
  /// Counts rows that the feed will never give: 0 if their number is not known. The line is a
  /// warning, or fails a strict run; it may be empty if an earlier one has said it all.
  virtual void note_dropped(std::uint64_t rows, const std::string& line) = 0;

  virtual void add_offset(std::uint64_t split, std::string offset) = 0;
  /// The offsets that have been committed since the last call, as by a checkpoint.
  virtual feed_offsets take_committed() = 0;

  /// With feed_plan::has_partitions, whose splits are numbered from 0: the rows that follow are
  /// this split's, and the watermark waits for it from now on.
  virtual void turn_to(std::uint64_t split) = 0;
  /// It is not waited for until its next turn.
  virtual void set_idle(std::uint64_t split) = 0;
};

class feed_reader {
 public:
  virtual ~feed_reader() = default;

  /// Before run, has a replayable feed go on from the offsets that it gave in an earlier run.
  virtual void resume_from(const feed_offsets& /*offsets*/) {}
  /// Reads, on a thread of its own, until it is asked to stop or the feed ends. If it throws, the
  /// run fails.
  virtual void run(const std::stop_token& stop) = 0;
};

struct feed_plan {
  /// Names the feed in messages, so it holds no secret: "tcp://127.0.0.1:9000".
  std::string name;
  /// Takes what the reader needs, such as a port, or throws user_error. The queue outlives it.
  std::function<std::unique_ptr<feed_reader>(feed_queue&)> open;
  /// Whether its rows stay where they are after they have been read.
  bool is_replayable = false;
  /// Whether each split has a watermark of its own, so that rows wait for the slowest.
  bool has_partitions = false;
  /// Set if it is a file, which may be opened even by a topology that will not run.
  std::string file;
  /// Whether the peer sends a later run what this one has not acknowledged. Nothing then counts as
  /// kept until the run has started.
  bool resends_unacknowledged = false;
  /// Whether a replayable feed tells its peer what feed_queue::take_committed gives. A run without
  /// checkpoints then commits offsets too, once its sinks have delivered the rows before them.
  bool commits_offsets = false;
  /// The columns of the setting `metadata`, which only the built-in connectors can fill.
  schema metadata;
};

/// For registry::add_source. `accepts` has the connector's own settings. `plan` checks them, and
/// opens nothing.
source_connector feed_source_type(std::string name, std::string description,
                                  std::vector<setting_spec> accepts,
                                  std::function<feed_plan(const stage_setup&)> plan);

// Sinks

struct queued_rows;

/// Whole rows in the sink's format, as they would stand in a file.
struct payload {
  /// What a file has above its rows, such as the header of CSV.
  std::string_view header;
  std::string_view text;
  /// The engine's record of the rows, and the first one's place in it. Null if the text is all one
  /// row.
  const queued_rows* whole = nullptr;
  std::size_t index = 0;

  /// Each takes rows off the text. This gives the first as it stands there.
  std::string_view take_row();
  /// The first as a message of its own, with no line end.
  std::string_view take_message();
  /// The header, and as many rows as one message can hold.
  std::string take_body();
  /// "text/csv".
  std::string media_type() const;
};

/// A failure that may pass. Any other exception from a sink client fails the run at once.
class peer_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// It connects when it is first asked to deliver, and again after a peer_error. No two of its calls
/// overlap. Those that take a token run on the sink's own thread, and return soon after a stop.
class sink_client {
 public:
  virtual ~sink_client() = default;

  /// Says how many bytes of whole rows it delivered. The others are offered again.
  virtual std::size_t deliver(payload rows, const std::stop_token& stop) = 0;
  /// The same on the actor's thread, for a sink client that can do it without waiting or failing.
  virtual std::size_t deliver_at_once(payload /*rows*/) { return 0; }
  /// Follows the last row. It says whether all of them have arrived.
  virtual bool finish(const std::stop_token& /*stop*/) { return true; }
};

struct sink_client_plan {
  /// Names the peer in messages, so it holds no secret.
  std::string name;
  /// May throw user_error. A sink client whose library retries by itself tells `link` of its
  /// troubles.
  std::function<std::unique_ptr<sink_client>(back_off& link)> open;
};

/// For registry::add_sink. `accepts` has the connector's own settings. `plan` checks them, and
/// opens nothing.
sink_connector feed_sink_type(std::string name, std::string description,
                              std::vector<setting_spec> accepts,
                              std::function<sink_client_plan(const stage_setup&)> plan);

}  // namespace cep
