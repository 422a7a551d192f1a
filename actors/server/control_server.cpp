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

constexpr duration early_status_wait = 250ms;
constexpr duration early_request_wait = 10s;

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
  explicit state(const control_options& options)
      : address_{getpid(), 0, options.token.empty() ? random_token() : options.token,
                 std::filesystem::absolute(options.topology_path).lexically_normal()},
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
    if (sampler_) sampler_->close();
    std::unique_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
    // They take the lock.
    std::list<std::future<void>> early = std::exchange(early_, {});
    lock.unlock();
    early.clear();
    lock.lock();
    taps_.clear();
    readings_.clear();
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    for (const auto& each : reloads_) each.wait_until(deadline);
  }

  state(const state&) = delete;
  state& operator=(const state&) = delete;

  void serve(run& running, reload_function reload, std::optional<view_options> view) {
    auto shown = view ? std::make_unique<live_view>(*std::move(view), random_token()) : nullptr;
    const std::lock_guard lock(mutex_);
    run_ = &running;
    reload_ = std::move(reload);
    sampler_ = std::make_unique<status_sampler>(running);
    view_ = std::move(shown);
    changed_.notify_all();
  }

  std::uint16_t port() const { return server_.port(); }
  live_view* view() { return view_.get(); }

 private:
  using reply_pointer = std::shared_ptr<http_reply>;

  std::optional<http_response> screen(const http_request& request) {
    if (auto refusal = check_origin(request)) return refusal;
    const std::lock_guard lock(mutex_);
    if (view_ && view_->claims(request)) return view_->screen(request);
    return check_token(request, address_.token);
  }

  void route(const http_request& request, const reply_pointer& reply) {
    const std::lock_guard lock(mutex_);
    if (closed_) throw run_error("the run has ended");
    if (run_ == nullptr) {
      forget_finished(early_);
      early_.push_back(std::async(std::launch::async, [this, request, reply] {
        guard(*reply, [&] { answer_early(request, reply); });
      }));
      return;
    }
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

  /// Most restores are short, so a request first waits for this one to end.
  void answer_early(const http_request& request, const reply_pointer& reply) {
    const bool is_status = request.method == "GET" && path_of(request.target) == "/status";
    std::unique_lock lock(mutex_);
    const bool is_over = changed_.wait_for(lock, is_status ? early_status_wait : early_request_wait,
                                           [this] { return run_ != nullptr || closed_; });
    lock.unlock();
    if (is_over) return route(request, reply);
    const duration elapsed = std::chrono::steady_clock::now() - began_;
    if (!is_status) {
      reply->send(text_response(503, "error: the run is still restoring a checkpoint\n"));
    } else if (query_value(request.target, "format") == "table") {
      reply->send(text_response(200, restore_as_table(elapsed, address_)));
    } else {
      reply->send(
          {200, {{"Content-Type", "application/json"}}, restore_as_json(elapsed, address_)});
    }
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
            status_as_metrics(sampler_->sample())};
  }

  http_response status(const std::string& format) {
    if (format == "table")
      return text_response(200, status_as_table(sampler_->measure(), address_));
    if (format == "jsonl") return text_response(200, status_as_json_lines(sampler_->measure()));
    if (format == "json") {
      return {200,
              {{"Content-Type", "application/json"}},
              status_as_json(sampler_->measure(), address_)};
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
    taps_.emplace_back(*run_, query_value(target, "stream").value_or(""), format,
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

  /// Its port is not set.
  run_address address_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();

  std::mutex mutex_;
  std::condition_variable changed_;
  // These are set by serve.
  run* run_ = nullptr;
  reload_function reload_;
  std::unique_ptr<status_sampler> sampler_;
  std::unique_ptr<live_view> view_;
  bool closed_ = false;
  /// Requests that came before that.
  std::list<std::future<void>> early_;
  std::list<std::future<void>> readings_;
  std::list<std::future<void>> reloads_;
  std::list<tap_session> taps_;

  /// After all that its handler uses.
  http_server server_;
  std::optional<run_file> file_;
};

control_server::control_server(const control_options& options)
    : state_(std::make_unique<state>(options)) {}

control_server::~control_server() = default;

void control_server::serve(run& running, reload_function reload, std::optional<view_options> view) {
  state_->serve(running, std::move(reload), std::move(view));
}

std::uint16_t control_server::port() const { return state_->port(); }

live_view* control_server::view() { return state_->view(); }

}  // namespace cep
