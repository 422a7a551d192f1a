#include "apps/cli/control_commands.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <future>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/http/http_client.hpp"
#include "actors/connectors/http/url.hpp"
#include "actors/server/run_file.hpp"
#include "actors/server/tap_session.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/reloader.hpp"
#include "apps/cli/screen.hpp"
#include "apps/cli/signals.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t shortest_token = 16;
constexpr std::chrono::milliseconds status_timeout = 15s;
constexpr std::chrono::milliseconds glance_interval = 50ms;
constexpr std::chrono::milliseconds top_interval = 1s;

std::uint16_t port_of(const std::string& text) {
  std::uint16_t port = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, port).ptr == end && port != 0) return port;
  throw user_error("--control cannot be " + in_quotes(text), {},
                   "give a port from 1 to 65535, or off");
}

std::string chosen_token() {
  const char* variable = std::getenv("CEP_CONTROL_TOKEN");
  std::string token = variable == nullptr ? "" : variable;
  const bool is_plain =
      std::all_of(token.begin(), token.end(), [](char c) { return c > ' ' && c <= '~'; });
  if (token.empty() || (token.size() >= shortest_token && is_plain)) return token;
  throw user_error(
      fmt::format("CEP_CONTROL_TOKEN must have at least {} characters, all ASCII and none a space",
                  shortest_token));
}

/// The requests of one command to one run.
class run_client {
 public:
  run_client(const command& given, std::optional<std::chrono::milliseconds> timeout)
      : address_(choose_run(given.subject)), http_({.timeout = timeout}) {}

  /// Nothing if the user leaves first: by a signal, by closing the output, or as `leaves` says.
  std::optional<http_response> send(const std::string& method, const std::string& target,
                                    const std::function<bool()>& leaves,
                                    const http_client::body_handler& on_body = {}) {
    const http_request request{method, fmt::format("http://127.0.0.1:{}{}", address_.port, target),
                               bearer_headers(address_.token)};
    auto answer = std::async(std::launch::async, [&] { return http_.send(request, on_body); });
    while (answer.wait_for(glance_interval) != std::future_status::ready) {
      if (!leaves()) continue;
      http_.cancel();
      return std::nullopt;
    }
    try {
      return answer.get();
    } catch (const http_error& error) {
      throw run_error(fmt::format("process {} did not answer: {}", address_.pid, error.what()));
    }
  }

  bool run_has_ended() const {
    const auto runs = find_runs();
    return std::none_of(runs.begin(), runs.end(), [&](const run_address& each) {
      return each.pid == address_.pid && each.port == address_.port;
    });
  }

 private:
  run_address address_;
  http_client http_;
};

/// Prints the body, as a result or as an error.
exit_status conclude(const std::optional<http_response>& answer) {
  if (!answer) return exit_status::done;
  if (answer->status == 200) {
    print_result(answer->body);
    return exit_status::done;
  }
  print_error(answer->body.substr(0, answer->body.find_last_not_of('\n') + 1));
  return answer->status == 422 ? exit_status::wrong_command : exit_status::failed;
}

bool stays() { return false; }

bool user_has_left() { return stop_was_requested() || output_is_closed(); }

/// For the commands that last until the user ends them, for which that is no failure.
void end_calmly_at_signals() {
  catch_stop_signals();
  mark_run_started();
}

exit_status request_reload(const command& given) {
  const auto answer =
      run_client(given, std::nullopt)
          .send("POST", given.control.dry_run ? "/reload?dry_run=true" : "/reload", stays);
  const exit_status status = conclude(answer);
  if (given.control.dry_run || status == exit_status::wrong_command) {
    print_message("not reloaded: the run goes on as it was");
  }
  return status;
}

exit_status show_status(const command& given) {
  const std::string format = percent_encoded(given.format.value_or("table"));
  return conclude(run_client(given, status_timeout).send("GET", "/status?format=" + format, stays));
}

/// The answer that ended it, if one did.
std::optional<http_response> redraw_until_left(run_client& client) {
  screen display;
  const auto leaves = [&] { return user_has_left() || display.quit_was_pressed(); };
  for (;;) {
    auto answer = client.send("GET", "/status?format=table", leaves);
    if (!answer || answer->status != 200) return answer;
    display.show(answer->body);
    for (auto waited = 0ms; waited < top_interval; waited += glance_interval) {
      if (leaves()) return std::nullopt;
      std::this_thread::sleep_for(glance_interval);
    }
  }
}

exit_status show_top(const command& given) {
  run_client client(given, status_timeout);
  end_calmly_at_signals();
  try {
    const auto refusal = redraw_until_left(client);
    if (!refusal || !client.run_has_ended()) return conclude(refusal);
  } catch (const run_error&) {
    if (!client.run_has_ended()) throw;
  }
  print_message("the run has ended");
  return exit_status::done;
}

exit_status show_tap(const command& given) {
  run_client client(given, std::nullopt);
  end_calmly_at_signals();
  const std::string target =
      "/tap?stream=" + percent_encoded(given.control.stream) +
      "&format=" + percent_encoded(given.format.value_or(output_is_terminal() ? "table" : "jsonl"));
  std::string received;
  bool has_begun = false;
  const auto print_frames = [&](std::string_view piece) {
    has_begun = true;
    take_tap_frames(received.append(piece), [](frame_kind kind, std::string_view text) {
      kind == frame_kind::notice ? print_message(std::string(text)) : print_result(text);
    });
    return !user_has_left();
  };
  try {
    return conclude(client.send("GET", target, user_has_left, print_frames));
  } catch (const run_error&) {
    if (!has_begun || !client.run_has_ended()) throw;
  }
  print_warning({"the run ended before the tap had taken its last rows"});
  return exit_status::done;
}

}  // namespace

std::optional<control_options> control_options_of(const command& given) {
  const auto& port = given.control.port;
  if (given.ui && port == "off")
    throw user_error("--ui needs the server that --control off leaves out");
  if (given.what != action::run || port == "off") return std::nullopt;
  return control_options{.topology_path = given.subject.value_or(""),
                         .port = port ? port_of(*port) : std::uint16_t{0},
                         .token = chosen_token()};
}

std::unique_ptr<control_server> start_control(const control_options& options, bool is_needed) {
  try {
    return std::make_unique<control_server>(options);
  } catch (const std::runtime_error& error) {
    if (is_needed) throw run_error(std::string("no live view: ") + error.what());
    print_warning({std::string("no control server: ") + error.what(),
                   {},
                   "the run goes on, out of reach of cep reload, status, top and tap"});
    return nullptr;
  }
}

void serve_run(control_server& server, const std::shared_ptr<live_topology>& live,
               std::optional<view_options> view) {
  const auto reload = [live](reload_mode mode) {
    return mode == reload_mode::apply ? reload_and_tell(*live) : live->reload(mode);
  };
  server.serve(live->running(), reload, std::move(view));
}

exit_status control_run(const command& given) {
  if (given.what == action::reload) return request_reload(given);
  if (given.what == action::status) return show_status(given);
  return given.what == action::top ? show_top(given) : show_tap(given);
}

}  // namespace cep::cli
