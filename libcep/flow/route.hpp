// The sending end of one stream on its way to one stage: shares the rows among that stage's
// instances, and holds whatever has no credit yet.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "libcep/flow/message.hpp"
#include "libcep/flow/snapshot.hpp"

namespace cep {

class route {
 public:
  /// `channels` has one for each instance of the reading stage, in order.
  route(const wiring& actors, const std::vector<channel_id>& channels,
        const engine_options& options, const snapshot& saved);

  std::uint32_t output() const { return output_; }
  /// Adds what it keeps for its reader, if there is anything.
  void save(std::vector<numbered_input>& out) const;

  void add_rows(const batch& rows);
  void advance(position frontier);
  /// Sends a barrier, an end or a halt to every instance, behind the rows.
  void add_signal(const stream_signal& signal);

  /// Posts what the credits allow.
  void flush(transport& post);
  /// Whether anything was left after the last flush.
  bool backed_up() const;

  void add_credit(std::uint32_t instance, std::uint32_t batches);
  void cancel(std::uint32_t instance);
  bool cancelled() const;

 private:
  /// Signals that are not sent yet. Frontiers among them coalesce.
  class backlog {
   public:
    void add(stream_signal signal);
    void advance(position frontier);
    std::deque<stream_signal> signals;

   private:
    position frontier_;
  };

  struct link {
    channel_id id{};
    actor_id to{};
    std::size_t credits = 0;
    bool cancelled = false;
    backlog unsent;
  };

  template <class Action>
  void for_each_backlog(Action action);
  batch without_seen(const batch& rows) const;
  batch number(const batch& rows);
  void add_in_pieces(backlog& to, const batch& rows) const;
  void partition(const batch& rows);
  link* least_busy();
  void deal(transport& post);
  static void send(link& to, transport& post);

  const graph_stage* reader_;
  std::uint32_t output_;
  std::uint32_t input_;
  std::size_t batch_rows_;
  std::vector<link> links_;
  /// The rows that have been numbered, for a reader that is not `single`.
  std::uint64_t numbered_ = 0;
  seen_rows seen_;
  /// See engine_options::credits.
  std::size_t most_credits_;
  /// An end or a halt has been added.
  bool has_ended_ = false;
  /// For a reader that takes `any` batch: what has not been given to an instance yet.
  backlog undealt_;
  std::size_t last_dealt_ = 0;
};

}  // namespace cep
