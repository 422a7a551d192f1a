// Lets the user of a running topology look inside it and reload it, over HTTP on loopback:
//
//     GET /status?format=table|jsonl|json     GET /tap?stream=NAME&format=table|csv|jsonl&limit=N
//     GET /metrics                            POST /reload, POST /reload?dry_run=true
//
// Each request needs "Authorization: Bearer TOKEN". A user's mistake is answered with 422.
// live_view.hpp has what it adds for browsers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "actors/coordinator/live_topology.hpp"
#include "actors/server/live_view/live_view.hpp"

namespace cep {

struct control_options {
  std::string topology_path;
  /// 0 takes any free port.
  std::uint16_t port = 0;
  /// Empty for a random one.
  std::string token;
};

/// It must own what it uses: a reload that waits for a silent source outlives the server.
using reload_function = std::function<reload_report(reload_mode)>;

class control_server {
 public:
  /// Listens, and announces the run in a run_file. Throws std::runtime_error if it cannot.
  /// Until `serve`, it says that the run is restoring a checkpoint.
  explicit control_server(const control_options& options);
  ~control_server();

  control_server(const control_server&) = delete;
  control_server& operator=(const control_server&) = delete;

  /// Once. The run has to outlive the server.
  void serve(run& running, reload_function reload, std::optional<view_options> view);

  std::uint16_t port() const;
  /// Null unless `serve` was given one.
  live_view* view();

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace cep
