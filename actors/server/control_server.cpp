#include "actors/server/control_server.hpp"

#include <array>
#include <chrono>
#include <condition_variable>
#include <future>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "actors/connectors/http/http_server.hpp"
#include "actors/connectors/http/url.hpp"
#include "actors/server/live_view/browser_rules.hpp"
#include "actors/server/run_file.hpp"
#include "actors/server/status_text.hpp"
#include "actors/server/tap_session.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_taps = 8;
constexpr std::size_t max_waiting_reloads = 4;

/// Rates are measured between two samples that are this far apart.
constexpr duration shortest_window = 250ms;
constexpr duration longest_window = 3s;

/// From the kernel: OpenSSL's generator takes milliseconds to start.
std::string random_token() {
  std::array<std::uint64_t, 2> bits{};
  if (getentropy(bits.data(), sizeof bits) != 0) throw run_error("cannot make a random token");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

/// Runs `work`, and answers with what it throws.
void guard(http_reply& reply, const std::function<void()>& work) {
  try {
    work();
  } catch (const user_error& error) {
    reply.send(text_response(422, error.what() + std::string("\n")));
  } catch (const std::exception& error) {
    reply.send(text_response(500, std::string("error: ") + error.what() + "\n"));
  }
}

/// Takes samples of a run's status, one caller at a time.
class status_sampler {
 public:
  explicit status_sampler(const run& running) : run_(running) {}

  run_status sample() {
    const std::lock_guard one_at_a_time(sampling_);
    check_open(0s);
    return run_.status();
  }

  /// It measures from the last call if that was recent, as it is for `cep top`.
  overview measure() {
    const std::lock_guard one_at_a_time(measuring_);
    run_status later = sample();
    while (!spans_window(later)) {
      earlier_ = std::move(later);
      check_open(shortest_window);
      later = sample();
    }
    overview seen = survey(earlier_, later);
    earlier_ = std::move(later);
    return seen;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    closing_.notify_all();
  }

 private:
  bool spans_window(const run_status& later) const {
    if (earlier_.actors != later.actors) return false;
    if (later.states.empty()) return true;
    const duration window = later.states.front().age - earlier_.states.front().age;
    return window >= shortest_window && window <= longest_window;
  }

  void check_open(duration after) {
    std::unique_lock lock(mutex_);
    if (closing_.wait_for(lock, after, [this] { return closed_; })) {
      throw run_error("the run has ended");
    }
  }

  const run& run_;
  std::mutex sampling_;
  std::mutex measuring_;
  run_status earlier_;
  std::mutex mutex_;
  std::condition_variable closing_;
  bool closed_ = false;
};

void forget_finished(std::list<std::future<void>>& jobs) {
  jobs.remove_if([](const auto& job) { return job.wait_for(0s) == std::future_status::ready; });
}

}  // namespace

class control_server::state {
 public:
  state(run& running, control_options options)
      : run_(running),
        reload_(std::move(options.reload)),
        sampler_(running),
        address_{getpid(), 0, options.token.empty() ? random_token() : options.token,
                 std::filesystem::absolute(options.topology_path).lexically_normal()},
        view_(options.view ? std::make_unique<live_view>(*std::move(options.view), random_token())
                           : nullptr),
        server_({.port = options.port,
                 .max_body_bytes = 1024,
                 .max_connections = 32,
                 .timeout = 5s,
                 .screen = [this](const auto& each) { return screen(each); }},
                [this](const http_request& request, const std::shared_ptr<http_reply>& reply) {
                  guard(*reply, [&] { route(request, reply); });
                }) {
    run_address announced = address_;
    announced.port = server_.port();
    file_.emplace(announced);
  }

  ~state() {
    file_.reset();
    sampler_.close();
    const std::lock_guard lock(mutex_);
    closed_ = true;
    taps_.clear();
    readings_.clear();
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    for (const auto& each : reloads_) each.wait_until(deadline);
  }

  state(const state&) = delete;
  state& operator=(const state&) = delete;

  std::uint16_t port() const { return server_.port(); }
  live_view* view() { return view_.get(); }

 private:
  using reply_pointer = std::shared_ptr<http_reply>;

  std::optional<http_response> screen(const http_request& request) const {
    if (auto refusal = check_origin(request)) return refusal;
    if (view_ && view_->claims(request)) return view_->screen(request);
    return check_token(request, address_.token);
  }

  void route(const http_request& request, const reply_pointer& reply) {
    const std::lock_guard lock(mutex_);
    if (closed_) throw run_error("the run has ended");
    if (const auto answer = view_ ? view_->answer(request) : std::nullopt)
      return reply->send(*answer);
    const std::string& target = request.target;
    const std::string call = request.method + " " + std::string(path_of(target));
    const std::string format = query_value(target, "format").value_or("json");
    if (call == "GET /metrics") return answer_later(reply, [this] { return metrics(); });
    if (call == "GET /status")
      return answer_later(reply, [this, format] { return status(format); });
    if (call == "GET /tap") return tap(target, format, reply);
    if (call == "POST /reload") {
      return reload(query_value(target, "dry_run") ? reload_mode::dry_run : reload_mode::apply,
                    reply);
    }
    reply->send(text_response(404, "error: there is no " + in_quotes(call) + "\n"));
  }

  /// Each holds a connection until it has answered, so there are no more of these than of those.
  void answer_later(const reply_pointer& reply, const std::function<http_response()>& answer) {
    forget_finished(readings_);
    readings_.push_back(std::async(
        std::launch::async, [reply, answer] { guard(*reply, [&] { reply->send(answer()); }); }));
  }

  http_response metrics() {
    return {200,
            {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
            status_as_metrics(sampler_.sample())};
  }

  http_response status(const std::string& format) {
    if (format == "table") return text_response(200, status_as_table(sampler_.measure(), address_));
    if (format == "jsonl") return text_response(200, status_as_json_lines(sampler_.measure()));
    if (format == "json") {
      return {200,
              {{"Content-Type", "application/json"}},
              status_as_json(sampler_.measure(), address_)};
    }
    throw user_error("the format cannot be " + in_quotes(format), {},
                     suggest(format, {"table", "jsonl", "json"}));
  }

  void tap(const std::string& target, const std::string& format, const reply_pointer& reply) {
    taps_.remove_if([](const tap_session& each) { return each.ended(); });
    if (taps_.size() >= max_taps) {
      throw run_error(fmt::format("a run takes {} taps at a time; end one first", max_taps));
    }
    const auto text = query_value(target, "limit");
    const std::int64_t limit = text ? parse_bigint(*text).value_or(0) : INT64_MAX;
    if (limit < 1) throw user_error("'limit' has to be a number of rows, from 1");
    taps_.emplace_back(run_, query_value(target, "stream").value_or(""), format,
                       static_cast<std::uint64_t>(limit), reply);
  }

  void reload(reload_mode mode, const reply_pointer& reply) {
    forget_finished(reloads_);
    if (reloads_.size() >= max_waiting_reloads) {
      throw run_error("earlier reloads have not ended; a new source may be silent");
    }
    std::promise<void> answered;
    reloads_.push_back(answered.get_future());
    std::thread([reload = reload_, mode, reply, answered = std::move(answered)]() mutable {
      guard(*reply, [&] {
        std::string text;
        for (const std::string& line : describe(reload(mode))) text += line + "\n";
        reply->send(text_response(200, text));
      });
      // What it owns must not be left for this thread to destroy while the program exits.
      reload = nullptr;
      answered.set_value();
    }).detach();
  }

  run& run_;
  std::function<reload_report(reload_mode)> reload_;
  status_sampler sampler_;
  /// Its port is not set.
  run_address address_;
  std::unique_ptr<live_view> view_;

  std::mutex mutex_;
  bool closed_ = false;
  std::list<std::future<void>> readings_;
  std::list<std::future<void>> reloads_;
  std::list<tap_session> taps_;

  /// After all that its handler uses.
  http_server server_;
  std::optional<run_file> file_;
};

control_server::control_server(run& running, control_options options)
    : state_(std::make_unique<state>(running, std::move(options))) {}

control_server::~control_server() = default;

std::uint16_t control_server::port() const { return state_->port(); }

live_view* control_server::view() { return state_->view(); }

}  // namespace cep
