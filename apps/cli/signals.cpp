#include "apps/cli/signals.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <new>
#include <optional>
#include <string_view>

#include <poll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "actors/coordinator/memory_watch.hpp"

namespace cep::cli {
namespace {

/// `timeout` signals a program and then its process group, so one request can arrive twice.
constexpr std::int64_t echo_millis = 50;

constexpr std::int64_t never = -1;

std::atomic<std::int64_t> first_signal_millis{never};
std::atomic<bool> run_started{false};
std::atomic<bool> reload_requested{false};

constexpr int unsettled = -1;
constexpr unsigned seconds_after_lack_of_memory = 5;
/// The first second after a signal is on top of this.
constexpr itimerval rest_of_time_after_stop{.it_value = {.tv_sec = 8, .tv_usec = 600'000}};

std::atomic<bool> is_time_limited{false};
std::atomic<bool> is_last_alarm{false};
std::atomic<int> settled_status{unsettled};

enum class memory_state : std::uint8_t { enough, being_noted, exhausted };

std::atomic<memory_state> memory{memory_state::enough};
/// It names the stages as they were when memory first ran out.
std::optional<out_of_memory> first_lack;
std::terminate_handler usual_terminate = nullptr;

static_assert(std::atomic<std::int64_t>::is_always_lock_free, "signal handlers cannot take locks");

void on_stop_signal(int number) {
  const std::int64_t now = std::chrono::duration_cast<std::chrono::milliseconds>(
                               std::chrono::steady_clock::now().time_since_epoch())
                               .count();
  std::int64_t first = never;
  if (first_signal_millis.compare_exchange_strong(first, now)) {
    alarm(1);
  } else if (now - first > echo_millis) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

/// Standard error may be the very pipe that has stalled.
[[noreturn]] void end_with(int status, std::initializer_list<std::string_view> message) {
  for (const std::string_view part : message) {
    pollfd errors{STDERR_FILENO, POLLOUT, 0};
    if (poll(&errors, 1, 100) <= 0 || write(STDERR_FILENO, part.data(), part.size()) < 0) break;
  }
  _exit(status);
}

[[noreturn]] void end_for_lack_of_memory() {
  end_with(1,
           {"error: ",
            memory == memory_state::exhausted ? first_lack->what() : out_of_memory().what(), "\n"});
}

void on_alarm(int /*number*/) {
  end_if_memory_ran_out();
  if (!run_started) end_with(0, {"stopped by a signal before the run began\n"});
  if (!is_time_limited) return;
  if (!is_last_alarm.exchange(true)) {
    setitimer(ITIMER_REAL, &rest_of_time_after_stop, nullptr);
  } else if (settled_status != unsettled) {
    _exit(settled_status);
  } else {
    end_with(1, {"error: the run did not end within 10 s of the signal, and was cut off; rows may "
                 "be missing from its results\n"});
  }
}

[[noreturn]] void on_failed_allocation() {
  if (auto before = memory_state::enough;
      memory.compare_exchange_strong(before, memory_state::being_noted)) {
    first_lack.emplace();
    memory = memory_state::exhausted;
    alarm(seconds_after_lack_of_memory);
  }
  throw memory == memory_state::exhausted ? *first_lack : out_of_memory();
}

/// C libraries, and threads that cannot be started, do not go through the new-handler.
void end_if_memory_is_short() {
  constexpr std::size_t probe_bytes = std::size_t{64} << 20U;
  if (memory != memory_state::enough || mmap(nullptr, probe_bytes, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) {
    end_for_lack_of_memory();
  }
}

void handle(int number, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

}  // namespace

void catch_stop_signals() {
  handle(SIGALRM, on_alarm);
  handle(SIGINT, on_stop_signal);
  handle(SIGTERM, on_stop_signal);
}

void mark_run_started() { run_started = true; }

void limit_time_after_stop() { is_time_limited = true; }

void settle_exit_status(int status) { settled_status = status; }

void catch_lack_of_memory() {
  handle(SIGALRM, on_alarm);
  handle(SIGABRT, [](int number) {
    end_if_memory_is_short();
    std::signal(number, SIG_DFL);
    std::raise(number);
  });
  std::set_new_handler(on_failed_allocation);
  usual_terminate = std::set_terminate([] {
    end_if_memory_is_short();
    usual_terminate();
  });
}

void end_if_memory_ran_out() {
  if (memory != memory_state::enough) end_for_lack_of_memory();
}

bool stop_was_requested() { return first_signal_millis != never; }

void catch_reload_signal() {
  handle(SIGHUP, [](int /*number*/) { reload_requested = true; });
}

bool take_reload_request() { return reload_requested.exchange(false); }

}  // namespace cep::cli
