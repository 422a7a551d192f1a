// A model of a run's hosts and their actors. It knows the rules of barriers and endings, and
// nothing of rows but how many the one source has read. A breach of the rules of `host` throws.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "actors/coordinator/protocol.hpp"

namespace cep::test {

inline void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

/// The things that could happen next.
using possibilities = std::vector<std::function<void()>>;

/// Each saved state has one note, which says where it was taken: this, or "ended", or "halted".
std::string barrier_mark(barrier_id barrier);

class simulated_hosts {
 public:
  static constexpr std::uint64_t input_rows = 12;

  explicit simulated_hosts(std::function<void(run_event)> tell) : tell_(std::move(tell)) {}

  void list(possibilities& next);

  // The steps, which throw link_error if they need what has been lost.
  void prepare(const commands::prepare_generation& step);
  void abandon() { prepared_.reset(); }
  void stop_at_barrier();
  void load(const commands::load_generation& step);
  void start();
  void cut_short();
  void give(order given);

  // What befalls them.
  void fail_actor(std::size_t choice);
  void kill(const std::string& node);
  void cut_link();
  void disconnect();
  void revive(const std::string& node) { dead_.erase(node); }

  /// Whether sinks' destinations take nothing, and whether they then hold barriers back too.
  bool is_stalled = false;
  bool stalls_barriers = false;

  std::uint64_t rows_read() const { return rows_read_; }
  generation_id generation() const { return generation_; }
  const std::set<std::string>& dead_nodes() const { return dead_; }
  bool uses(const std::string& node) const { return members_.contains(node); }
  bool has_actors() const { return !actors_.empty(); }
  bool has_finished() const;
  bool has_closing_sinks() const { return !closing_.empty(); }
  bool has_dropped_rows() const { return has_dropped_rows_; }
  /// Whether the sinks can never deliver what they took before the last barrier.
  bool cannot_settle() const;

 private:
  struct actor {
    std::string host;
    stage_id stage{};
    std::vector<std::size_t> upstream;
    bool is_sink = false;
    std::optional<barrier_id> passed;
    bool stops_at_barrier = false;
    bool is_parked = false;
    bool is_stopped = false;
    bool is_frozen = false;
    bool is_halted = false;
    bool is_abandoned = false;
    /// In the state that it loaded.
    bool had_finished = false;
    bool is_finished = false;
  };

  /// A sink that a reload has removed. It is listed until the coordinator has heard of its end.
  struct closing_sink {
    std::string host;
    bool is_done = false;
  };

  bool can_talk(const std::string& first, const std::string& second) const;
  void require_members() const;
  void list_work(std::size_t id, possibilities& next);
  saved_actor state_of(const actor& saver, std::string mark) const;
  void pass(std::size_t id, barrier_id barrier);
  void finish(std::size_t id);
  void obey(const std::string& host, order given);
  void obey_all();
  void deliver_report(const std::string& host);
  void close(closing_sink& sink);
  events::sinks_closing closing_hosts() const;
  bool has_passed_barrier() const;

  std::function<void(run_event)> tell_;
  std::set<std::string> members_;
  std::set<std::string> dead_;
  bool is_link_cut_ = false;
  bool is_disconnected_ = false;
  /// Each host's messages keep their order, and nothing else does.
  std::map<std::string, std::deque<order>> orders_;
  std::map<std::string, std::deque<run_event>> reports_;

  std::optional<generation_plan> prepared_;
  generation_id generation_{};
  std::vector<actor> actors_;
  bool is_started_ = false;
  std::optional<barrier_id> barrier_;
  std::vector<closing_sink> closing_;
  std::uint64_t rows_read_ = 0;
  bool has_dropped_rows_ = false;
};

}  // namespace cep::test
