// A feed that has been opened: its reader, the queue that the reader fills, and any feed log.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "actors/connectors/event_queue.hpp"
#include "actors/connectors/log/feed_log.hpp"

namespace cep {

/// It is sampled or resumed, or neither, and then started. One thread uses it at a time.
class open_feed {
 public:
  /// Takes what the reader needs, such as a port, or throws user_error.
  open_feed(feed_plan plan, std::optional<feed_log_rules> logging);
  ~open_feed();
  open_feed(const open_feed&) = delete;
  open_feed& operator=(const open_feed&) = delete;

  const feed_plan& plan() const { return plan_; }
  /// Null in a run without checkpoints. It is opened by resume, or else by the first use.
  feed_log* log();

  /// Begins to read ahead of the run.
  void start_sampling();
  /// Waits for events for take_sample. False if the time ran out first.
  bool wait_for_sample(duration timeout);
  /// All but the warnings come again once it is started.
  std::vector<feed_event> take_sample();

  void resume(feed_offsets offsets, const std::optional<log_cursor>& cursor);
  /// `wake` is called, from any thread, when has_events comes to hold.
  void start(std::function<void()> wake);

  bool has_events() const;
  /// Whether it has given all that its log held when that was opened.
  bool is_recovered() const {
    return has_started_ && next_ == taken_.size() && (!log_ || log_->is_recovered());
  }
  /// Null if none has come. It lasts until the next call.
  feed_event* next();
  /// Just past the last event of next.
  std::optional<log_cursor> cursor();
  void tick_if_silent_for(duration silence) { queue_.tick_if_silent_for(silence); }
  /// What came before these will not be asked for again.
  void commit(feed_offsets offsets, const std::optional<log_cursor>& cursor);

  /// Has the reader end, and one of this plan go on where it left off. It does not wait for that.
  void reopen(const feed_plan& successor);

  /// Asks the reader to end. Its last event says that it has.
  void stop();
  bool is_stopped() const { return is_stopped_; }
  /// After a stop, waits until the log has all that was received, or throws run_error.
  void finish_log_if_stopped();

 private:
  /// Whether its sender has no copy of what it has sent, and so is not to wait for the run.
  bool is_only_copy() const { return !plan_.is_replayable && !plan_.resends_unacknowledged; }
  void start_reader();
  void read(feed_offsets from, const std::stop_token& stop);
  std::stop_source begin_turn();
  bool open_successor(feed_offsets& from);

  feed_plan plan_;
  std::optional<feed_log_rules> logging_;
  event_queue queue_;
  std::optional<feed_log> log_;
  std::unique_ptr<feed_reader> reader_;
  feed_offsets resumed_;

  std::mutex succession_mutex_;
  /// Ends the present reader.
  std::stop_source turn_;
  decltype(feed_plan::open) open_successor_;

  /// Out of the queue for a sample, and not in the log.
  std::vector<feed_event> sampled_;
  std::vector<feed_event> taken_;
  std::size_t next_ = 0;
  bool has_started_ = false;
  bool has_started_reader_ = false;
  bool is_stopped_ = false;
  std::jthread thread_;
};

}  // namespace cep
