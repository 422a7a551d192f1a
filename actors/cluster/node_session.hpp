// A node's part in one run: it does what the coordinator asks, and passes on what its actors say.
#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "actors/caf/local_host.hpp"
#include "actors/caf/mesh.hpp"
#include "actors/cluster/frames.hpp"
#include "actors/cluster/greeting.hpp"
#include "actors/cluster/node_compiler.hpp"

namespace cep {

/// What outlives a node's sessions.
struct node_fixtures {
  std::string name;
  const registry& types;
  const catalog* functions;
  tls_proxy& entrance;
  /// Where relative paths start, unless this machine has the coordinator's working folder.
  std::filesystem::path home;
  /// Has tend() called soon. Any thread may call it.
  std::function<void()> wake;
};

class node_session final : private host_listener {
 public:
  node_session(const node_fixtures& node, const greeting& invitation);
  /// Ends the run's actors here. It waits for whatever they are doing.
  ~node_session() override;
  node_session(const node_session&) = delete;
  node_session& operator=(const node_session&) = delete;

  const greeting& invitation() const { return invitation_; }
  void accept(host_id peer, std::unique_ptr<host_link> link);

  /// Call it a few times a second. False once the coordinator has gone.
  bool tend();

 private:
  /// What the coordinator is still to call of an actor's saved state.
  struct settlers {
    std::vector<std::function<void()>> to_settle;
    std::vector<state_log> logs;
  };

  void on_warning(const std::string& line) override;
  void on_stop_wanted() override { send(start_frame(node_frame::stop_wanted)); }
  void on_failure(const std::string& message, bool is_fault) override;
  void on_saved(generation_id generation, actor_id actor, saved_actor state) override;
  void on_finished(generation_id generation, actor_id actor, saved_actor state) override;
  void on_sinks_closed() override;
  void on_link_lost(host_id near, host_id far) override;

  void send(encoder frame) { links_->send(host_id::coordinator, frame.finish()); }
  void send_state(node_frame kind, generation_id generation, actor_id actor, saved_actor state);
  void send_tapped(const std::string& stream_name, const schema& columns, const batch& rows);

  void on_frame(host_id from, std::string frame);
  void on_lost(host_id peer);
  void obey(node_frame kind, decoder& in);
  void follow_taps(decoder& in);
  void answer(const std::string& frame);
  void perform(node_frame kind, decoder& in, encoder& out);
  void take_step(node_frame kind, decoder& in, encoder& out);
  void meet(decoder& in);
  void prepare(decoder& in);
  settlers settlers_of(std::uint64_t key);
  void settle(std::uint64_t key);
  void read_block(decoder& in, encoder& out);
  void enter_folder(decoder& in) const;

  const node_fixtures& node_;
  greeting invitation_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::atomic<bool> is_over_ = false;
  std::pair<double, double> progress_;

  tap_list taps_;
  /// Used on the mesh's thread.
  std::map<std::string, tap_handle> tapped_;
  std::atomic<std::uint64_t> unshown_tap_bytes_ = 0;
  std::atomic<bool> has_dropped_tap_rows_ = false;

  std::mutex mutex_;
  std::map<std::uint64_t, settlers> to_settle_;
  std::uint64_t settle_keys_ = 0;
  std::list<std::future<void>> requests_;
  std::mutex telling_of_sinks_;

  std::shared_ptr<mesh> links_;
  /// Held for a step of a generation, or a probe.
  std::mutex stepping_;
  node_compiler compiler_;
  std::unique_ptr<local_host> host_;
};

}  // namespace cep
