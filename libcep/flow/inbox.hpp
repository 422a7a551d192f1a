// The receiving end of one actor's channels: merges their rows, returns their credits, lines up
// their barriers, and pauses sources that run ahead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "libcep/flow/actor_status.hpp"
#include "libcep/flow/merge.hpp"
#include "libcep/flow/message.hpp"
#include "libcep/flow/snapshot.hpp"

namespace cep {

class inbox {
 public:
  /// Takes this instance's share of the rows that were waiting when its stage was saved.
  inbox(const wiring& actors, actor_id self, const engine_options& options, transport& post,
        const saved_stage& saved);

  void receive(delivery arrived);

  /// Takes the next rows that are ready, if any, and returns their credit. See merge::take.
  bool take(merged_rows& out, bool in_order);

  /// No row that is still to be taken lies below this.
  position frontier() const;

  /// To be called when take() gives nothing and the actor could have used it. A merge that withheld
  /// credit now would deadlock a diamond-shaped graph, so the credit of buffered rows is returned,
  /// and the buffers are kept short by pausing the sources that are ahead. Throws run_error past
  /// engine_options::max_buffer_bytes.
  void starve();

  /// The barrier that has arrived on every channel that is still open.
  std::optional<barrier_id> aligned_barrier() const;
  /// Lets in what arrived behind that barrier.
  void pass_barrier();
  enum class release_extent : std::uint8_t {
    /// The rows of the time that the slowest input has come to, which wait only to settle a tie.
    current_time,
    all,
  };
  /// At an aligned barrier: releases rows that wait, as if nothing were to follow.
  void release(release_extent extent);
  bool released() const { return released_; }
  void save(saved_stage& out) const;

  /// Whether every channel has ended or halted.
  bool closed() const { return open_channels_ == 0; }
  bool halted() const { return halted_; }
  timestamp last() const { return end_.last; }

  /// Tells the producers that nothing more is wanted, and drops whatever still arrives.
  void cancel();

  std::size_t waiting_bytes() const { return merge_.waiting_bytes(); }
  /// See saved_stage::time.
  std::uint64_t rows_behind() const { return rows_behind_; }
  /// Fills in what concerns the inputs.
  void describe(actor_status& status) const;

 private:
  struct link {
    channel_id id{};
    std::size_t lane = 0;
    bool open = true;
    /// Batches that have arrived and whose credit has not gone back.
    std::size_t uncredited = 0;
    /// The highest that has arrived.
    position frontier;
    std::optional<barrier_id> barrier;
    std::deque<stream_signal> behind_barrier;
  };

  lane_rules rules_for(std::uint32_t input) const;
  void restore(const waiting_rows& saved);
  void accept(link& from, stream_signal signal);
  void accept_rows(link& from, rows_signal arrived);
  void return_credit(link& from, std::size_t batches);
  void pace_sources(std::size_t awaited_lane);
  void vote(std::map<actor_id, pace> votes);
  const std::vector<actor_id>& sources_of(std::size_t lane) const;

  const wiring& actors_;
  actor_id self_;
  const graph_stage& stage_;
  const engine_options& options_;
  transport& post_;
  merge merge_;
  std::vector<link> links_;
  std::size_t open_channels_ = 0;
  bool halted_ = false;
  bool cancelled_ = false;
  bool released_ = false;
  timestamp floor_;
  std::uint64_t rows_behind_;
  std::uint64_t rows_taken_ = 0;
  end_signal end_;
  std::map<actor_id, pace> votes_;
};

}  // namespace cep
