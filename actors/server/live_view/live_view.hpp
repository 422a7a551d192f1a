// The part of the control server that browsers use. Pages need no token; the rest needs the view's:
//
//     GET /view/run?viewer=ID    progress, pace, a lost node, the last reload, the end
//     GET /view/graph            stages, streams and settings
//     GET /view/NAME             what the application answers
//     POST /view/replay?speed=N&paused=true|false
//     POST /view/leave?viewer=ID
//
// That token also opens /status and /tap, and nothing else.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/connectors/http/http_message.hpp"
#include "actors/coordinator/live_topology.hpp"

namespace cep {

struct view_options {
  std::shared_ptr<live_topology> live;
  /// Those that the topology was compiled with.
  const registry* types = nullptr;
  /// Contents by path, with "index.html" among them.
  std::map<std::string_view, std::string_view> pages;
  /// Gives the JSON for a request's target, or nothing if it has none. It must be quick.
  std::function<std::optional<std::string>(std::string_view path, std::string_view target)> answer;
};

class live_view {
 public:
  live_view(view_options options, std::string token);

  /// It holds the token, after a "#", so that a browser does not send it as part of a URL.
  std::string address(std::uint16_t port) const;

  /// Whether the request is a browser's business, which screen and not the control token guards.
  bool claims(const http_request& request) const;
  std::optional<http_response> screen(const http_request& request) const;
  /// Nothing for /status and /tap. Throws user_error for a wrong parameter.
  std::optional<http_response> answer(const http_request& request);

  /// Tells the browsers that watch how the run ended, and gives them a moment to take its last
  /// state.
  void show_end(bool succeeded, bool was_stopped, const std::vector<std::string>& lines);

 private:
  using clock = std::chrono::steady_clock;

  struct run_end {
    bool succeeded;
    bool was_stopped;
    std::vector<std::string> lines;
  };

  std::optional<std::string> json_for(const http_request& request);
  std::string run_as_json();
  void note_viewer(const std::string& id, bool stays);

  view_options options_;
  std::string token_;

  std::mutex mutex_;
  std::condition_variable viewer_left_;
  /// When each last asked.
  std::map<std::string, clock::time_point> viewers_;
  std::optional<run_end> end_;
};

}  // namespace cep
