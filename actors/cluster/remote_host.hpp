// A node as its coordinator drives it: each call is a frame, and most wait for the answer.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "actors/caf/mesh.hpp"
#include "actors/cluster/frames.hpp"
#include "actors/coordinator/taps.hpp"
#include "libcep/topology/cluster_plan.hpp"

namespace cep {

class remote_host final : public host, public std::enable_shared_from_this<remote_host> {
 public:
  remote_host(node_plan node, host_id id, std::shared_ptr<mesh> links);

  const node_plan& node() const { return node_; }

  /// Has the node dial another. Gives the reason if it cannot.
  std::optional<std::string> meet(const remote_host& other);
  /// Has the node plan one source, whose input it has, and gives the source's inferred schema;
  /// or, if there is a question, what shared_look::answer gives.
  std::string probe(const std::string& serialised_topology, const std::string& source,
                    const std::string& question);
  /// `bytes_shown` is how much of what it has sent for taps has been dealt with since the last
  /// call.
  void follow(tap_list& taps, std::uint64_t bytes_shown = 0);

  /// A frame from the node. Throws run_error if it is damaged.
  void receive(std::string frame, host_listener& listener, tap_list& taps);
  /// Whoever waits for it, now or later, gets link_error.
  void mark_lost();

  host_id id() const override { return id_; }
  void prepare(const generation_plan& plan) override;
  void make_sinks() override { call(node_frame::make_sinks); }
  void abandon() override;
  void stop_at_barrier(const reload_plan& changes) override;
  void send_state() override { call(node_frame::send_state); }
  void load(const reload_plan& changes, const snapshot& saved) override;
  void start() override { call(node_frame::start); }
  void give(order given) override;
  std::optional<host_status> status() override;
  std::pair<double, double> progress() const override { return {done_, total_}; }
  bool is_closing_sinks() const override { return is_closing_sinks_; }

 private:
  using body_writer = std::function<void(encoder&)>;

  /// The body of the answer. Throws what the node threw, or link_error; so too if time runs out.
  std::string call(node_frame kind, const body_writer& write = {},
                   std::optional<std::chrono::milliseconds> timeout = {});
  void notify(node_frame kind, const body_writer& write);
  saved_actor read_state(decoder& in);

  node_plan node_;
  host_id id_;
  std::shared_ptr<mesh> links_;
  /// The stages that have an actor there, in the generation that is prepared.
  std::set<std::string> stages_there_;
  std::atomic<double> done_ = 0;
  std::atomic<double> total_ = 0;
  std::atomic<bool> is_closing_sinks_ = false;

  std::mutex mutex_;
  std::condition_variable answered_;
  std::uint64_t requests_ = 0;
  /// For each request that is waited for: the whole frame, once it has come.
  std::map<std::uint64_t, std::optional<std::string>> answers_;
  bool is_lost_ = false;
};

}  // namespace cep
