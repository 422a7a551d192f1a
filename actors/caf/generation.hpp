// The actors of one graph that are on this host, on their threads. A run has a new generation after
// each reload and each recovery.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/caf/block_requests.hpp"
#include "actors/caf/mesh.hpp"
#include "actors/caf/moving_state.hpp"
#include "actors/caf/stage_actor.hpp"
#include "actors/caf/stage_kit.hpp"
#include "actors/coordinator/taps.hpp"

namespace cep {

/// What a generation needs from its host.
struct generation_services {
  host_id self;
  std::shared_ptr<caf::actor_system> system;
  /// Null if the run has no nodes. Otherwise `system` is its own.
  std::shared_ptr<mesh> links;
  tap_list& taps;
  host_listener& listener;
  /// Takes the place of the listener's on_finished, if it is set.
  std::function<void()> on_finished;
};

class generation {
 public:
  generation(generation_services services, generation_plan plan);
  ~generation();
  generation(const generation&) = delete;
  generation& operator=(const generation&) = delete;

  const generation_plan& plan() const { return plan_; }
  const wiring& actors() const { return actors_; }
  bool is_here(actor_id id) const { return members_[index_of(id)].home == services_.self; }

  /// Loads the stages, one kit for each actor, spawns the actors, and offers them to the other
  /// hosts.
  void load(std::vector<stage_kit> kits, const snapshot& saved);
  /// Waits for the other hosts' actors, and starts the threads.
  void start();

  // After start, any thread may call the next group.

  void give(order given);
  bool ended() const;
  /// An actor that does not answer within that time is given as it last answered, and as working.
  host_status status(std::chrono::milliseconds timeout);
  std::pair<double, double> progress() const;
  void stop_at_barrier(const reload_plan& changes, const moving_state& moving);
  /// After that barrier: what was saved of the stages that `moving` moves.
  entries_by_actor take_kept_entries();

  /// Ends the actors wherever they have got to, and gives back their stages.
  std::vector<stage_kit> dismiss();

 private:
  /// One actor's link to the others and to the run. Of an actor on another host, only `home`,
  /// `first_of_thread` and the seat's handle are used.
  struct member final : runner_host {
    member(generation& whole, actor_id self) : owner(whole), id(self) {}

    void post(actor_id to, flow_message message) override;
    void on_emitted(std::size_t output, const batch& rows) override;
    std::optional<std::size_t> least_logged_bytes() const override;
    void on_saved(barrier_id barrier, saved_actor state) override;
    void on_failed(const std::string& reason) override;
    std::string explain(const std::exception& thrown) const override { return reason_of(thrown); }
    void on_finished(saved_actor state) override;
    void fail(const std::string& reason, bool is_fault);
    /// The first actor of a thread does these two for all of them.
    void send_packet(actor_id to, std::uint64_t number, std::string bytes) const;
    void open_packet(actor_id from, std::uint64_t number, std::string_view bytes);

    generation& owner;
    actor_id id;
    host_id home{};
    actor_id first_of_thread{};
    std::shared_ptr<stage_line> line;
    actor_seat seat;
    /// CAF drops what it cannot deliver without a word, so packets are counted at both ends.
    std::map<actor_id, std::uint64_t> packets_opened;
    /// Whether the entries that it saves next stay on this host.
    bool keeps_entries = false;
    // These are guarded by the generation's mutex.
    actor_status status;
    std::uint64_t answered = 0;
  };

  void spawn_group(const thread_plan& thread);
  std::set<host_id> other_hosts() const;
  void ask_all(const std::function<void(runner&)>& task);
  template <class Change>
  void announce(Change change);

  generation_services services_;
  generation_plan plan_;
  const wiring& actors_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t unfinished_ = 0;
  bool halted_ = false;
  std::uint64_t questions_ = 0;
  entries_by_actor kept_entries_;

  std::shared_ptr<block_requests> block_requests_ = std::make_shared<block_requests>();

  std::deque<member> members_;
  /// Those of them that are on this host.
  std::vector<member*> own_;
  std::deque<packet_outbox> packet_outboxes_;
  std::deque<thread_group> groups_;
};

}  // namespace cep
