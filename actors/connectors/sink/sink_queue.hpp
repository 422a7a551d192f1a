// A feed sink's undelivered rows, and the thread that offers them to its client until they are
// taken.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "actors/connectors/file/delivery_meter.hpp"
#include "actors/connectors/sink/queued_rows.hpp"
#include "libcep/operators/sink/sink_stage.hpp"

namespace cep {

struct sending_rules {
  sink_client_plan peer;
  duration timeout{0};
  std::size_t max_backlog_bytes = 0;
  bool skips_refused = false;
  /// Differs if any setting does.
  std::size_t digest = 0;
};

/// A row that was set aside.
struct refusal {
  std::uint64_t number = 0;
  std::string reason;
  std::string message;
};

/// For the actor's thread. It calls stage_context::wake when its state changes on its own, and when
/// a row is refused.
class sink_queue {
 public:
  sink_queue(sending_rules rules, const stage_context& context);
  ~sink_queue();
  sink_queue(const sink_queue&) = delete;
  sink_queue& operator=(const sink_queue&) = delete;

  /// It is busy and sends nothing more until the release, or for ten seconds.
  void hold();
  void release();
  bool is_held() const { return is_held_; }
  void start();
  /// After a reload. What the old peer does not take soon goes to the new one, so that mending a
  /// wrong address loses no row.
  void redirect(const sending_rules& rules);

  /// In any state.
  void add(queued_rows& rows);
  void close();
  /// The run is to end, so a peer that is not there is soon given up.
  void hurry();
  /// Stops sending, and gives the number of rows that are left.
  std::uint64_t abandon();

  /// A checkpoint waits for a peer that is taking rows, so that a stop repeats none. Otherwise it
  /// holds the rows itself, and then this says so.
  bool save(encoder& entry, state_writer& out);
  void load(decoder& entry, const format_list& formats);
  /// Whether the peer fell silent while the latest checkpoint waited, which was then not taken.
  bool has_dropped_checkpoint() const { return progress_->has_dropped_checkpoint; }

  output_state state() const { return state_; }
  const std::string& failure() const { return failure_; }
  const std::string& peer_name() const { return rules_.peer.name; }
  std::uint64_t rows_left() const;
  /// The rows that are left, if a checkpoint would hold them.
  std::uint64_t backlog_rows() const;
  /// The rows that are left, if it has failed and no checkpoint brings them back.
  std::uint64_t lost_rows() const;
  bool has_refusals() const { return has_refusals_; }
  std::vector<refusal> take_refusals();

 private:
  using steady = std::chrono::steady_clock;

  /// Shared with the checkpoints that wait, which may outlive the queue.
  struct progress {
    delivery_meter rows;
    /// From when the peer fails until the queue is empty again.
    std::atomic<bool> is_behind = false;
    std::atomic<bool> has_dropped_checkpoint = false;

    void await_or_drop_checkpoint(std::uint64_t count);
  };

  template <class Step>
  void change(const Step& step);
  back_off make_link();
  bool saves_backlog() const;
  void enqueue(const queued_rows& rows);
  bool update_state();

  output_state outcome_of_sending(const std::stop_token& stop);
  queued_rows* next_rows(const std::stop_token& stop);
  void send(queued_rows& next, const std::stop_token& stop);
  void note_progress(queued_rows& sent, std::size_t bytes, const char* refused_for = nullptr);
  void end_sender();
  void start_watching();
  bool await_silence(const std::stop_token& stop);

  sending_rules rules_;
  bool is_checkpointed_;
  std::function<void()> wake_;
  std::function<void(const std::string&)> warn_;
  back_off link_;
  std::unique_ptr<sink_client> client_;
  std::shared_ptr<progress> progress_ = std::make_shared<progress>();

  std::atomic<output_state> state_ = output_state::ready;
  /// Set before the state becomes `failed`.
  std::string failure_;
  std::atomic<bool> has_refusals_ = false;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<queued_rows> queue_;
  std::size_t queued_bytes_ = 0;
  std::uint64_t queued_row_count_ = 0;
  std::uint64_t rows_ever_queued_ = 0;
  std::vector<refusal> refusals_;
  std::atomic<bool> is_held_ = false;
  bool is_closing_ = false;
  steady::time_point last_progress_;
  std::stop_source give_up_;
  std::atomic<bool> is_redirecting_ = false;

  /// Last, so that they end before the rest is destroyed.
  std::jthread sender_;
  std::jthread watcher_;
};

}  // namespace cep
