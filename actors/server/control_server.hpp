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
  /// It must own what it uses: a reload that waits for a silent source outlives the server.
  std::function<reload_report(reload_mode)> reload;
  std::optional<view_options> view;
};

class control_server {
 public:
  /// Listens, and announces the run in a run_file. Throws std::runtime_error if it cannot.
  control_server(run& running, control_options options);
  ~control_server();

  control_server(const control_server&) = delete;
  control_server& operator=(const control_server&) = delete;

  std::uint16_t port() const;
  /// Null unless the options asked for one.
  live_view* view();

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace cep
