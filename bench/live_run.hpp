// A `cep run` with a large GROUP BY and a second query whose rows are timed, fed through a pipe. A
// row is timed from when it was due.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include "bench/child_process.hpp"

namespace cep::bench {

using namespace std::chrono_literals;
namespace fs = std::filesystem;
using steady = std::chrono::steady_clock;
using millis = std::chrono::duration<double, std::milli>;

/// In each tick, one row is timed and some groups change.
constexpr auto tick = 1ms;
constexpr auto settling_time = 1s;
constexpr auto longest_silence = 120s;

/// A row's `v` says what it is for. The first row of each key passes the first filter alone.
constexpr int timed_value = 0;
constexpr int first_value = 1;
constexpr int update_value = 2;

/// Updates are scattered over the keys.
inline std::int64_t updated_key(std::int64_t update, std::int64_t keys) {
  return update * 1'000'003 % keys;
}

struct filters {
  std::string_view timed = "v = 0";
  std::string_view totals = "v > 0";
};

inline void write_topology(const fs::path& path, const filters& where, std::string_view more = {}) {
  std::ofstream(path) << fmt::format(R"([sources.t]
type = "file"
path = "-"
format = "csv"
header = false
columns = ["k BIGINT", "v BIGINT"]

[queries.timed]
sql = "SELECT k FROM t WHERE {}"

[queries.totals]
sql = "SELECT k, count(*) AS n, sum(v) AS total FROM t WHERE {} GROUP BY k"

[sinks.timed_out]
type = "file"
input = "timed"
path = "-"
format = "csv"

[sinks.totals_out]
type = "file"
input = "totals"
path = "totals.csv"
{})",
                                     where.timed, where.totals, more);
}

inline std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  return problem == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

class pipe_ends {
 public:
  pipe_ends() {
    if (::pipe2(ends_.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  }
  ~pipe_ends() {
    close_reader();
    close_writer();
  }
  pipe_ends(const pipe_ends&) = delete;
  pipe_ends& operator=(const pipe_ends&) = delete;

  int reader() const { return ends_[0]; }
  int writer() const { return ends_[1]; }
  void close_reader() { close(ends_[0]); }
  void close_writer() { close(ends_[1]); }

  /// Appends what has come, and closes the reader at the end.
  void read_into(std::string& text) {
    std::array<char, 16384> block;
    const ssize_t size = ::read(reader(), block.data(), block.size());
    if (size <= 0) return close_reader();
    text.append(block.data(), static_cast<std::size_t>(size));
  }

 private:
  static void close(int& end) {
    if (end >= 0) ::close(std::exchange(end, -1));
  }

  std::array<int, 2> ends_{};
};

/// The worst over a stretch of ticks.
struct stretch {
  millis longest_wait{0};
  double resident_mb = 0;
};

/// `cep run`, with pipes to its standard streams, on one thread that never blocks on a write.
class live_run {
 public:
  live_run(const fs::path& program, const fs::path& topology, std::int64_t keys)
      : keys_(keys), process_([&] {
          ::dup2(input_.reader(), STDIN_FILENO);
          ::dup2(output_.writer(), STDOUT_FILENO);
          ::dup2(errors_.writer(), STDERR_FILENO);
          become(program, {"run", topology, "--control", "off"});
        }) {
    input_.close_reader();
    output_.close_writer();
    errors_.close_writer();
    ::fcntl(input_.writer(), F_SETFL, O_NONBLOCK);
  }

  pid_t id() const { return process_.id(); }
  std::int64_t updates() const { return updates_; }

  /// A line of /proc/PID/status, such as "VmHWM:".
  double memory_mb(std::string_view name) const {
    std::ifstream status(fmt::format("/proc/{}/status", process_.id()));
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with(name)) return std::stod(line.substr(name.size())) / 1024;
    }
    throw std::runtime_error("the program has ended:\n" + messages_);
  }

  void send_first_rows(std::int64_t count) {
    for (std::int64_t key = 0; key < count; ++key) {
      unsent_ += fmt::format("{},{}\n", key, first_value);
      while (unsent_.size() > 32768) exchange();
    }
    while (!unsent_.empty()) exchange();
  }

  /// At full speed, until there have been so many.
  void send_updates(std::int64_t total) {
    while (updates_ < total) {
      add_update();
      while (unsent_.size() > 32768) exchange();
    }
  }

  /// Sends ticks until `is_done` has held for the settling time, and awaits their results.
  template <class Condition>
  stretch tick_until(const Condition& is_done, std::int64_t updates_in_tick = 1) {
    worst_ = {};
    const auto start = steady::now();
    auto end = start + settling_time;
    for (auto next = start; next < end; exchange()) {
      for (; next <= steady::now(); next += tick) {
        for (std::int64_t i = 0; i < updates_in_tick; ++i) add_update();
        unsent_ += fmt::format("{},{}\n", due_.size(), timed_value);
        due_.push_back(next);
      }
      worst_.resident_mb = std::max(worst_.resident_mb, memory_mb("VmRSS:"));
      if (!is_done()) end = next + settling_time;
      if (next > start + longest_silence) throw std::runtime_error("waited in vain");
    }
    while (answered_ < due_.size()) exchange();
    return worst_;
  }

  stretch reload() {
    ::kill(process_.id(), SIGHUP);
    return tick_until([this] {
      if (messages_.find("not reloaded") != std::string::npos) throw std::runtime_error(messages_);
      return messages_.find("reloaded") != std::string::npos;
    });
  }

  void await_message(std::string_view words) {
    while (messages_.find(words) == std::string::npos) exchange();
  }

  void finish() {
    input_.close_writer();
    while (errors_.reader() >= 0) exchange();
    if (!process_.wait()) throw std::runtime_error("the run failed:\n" + messages_);
  }

 private:
  void add_update() {
    unsent_ += fmt::format("{},{}\n", updated_key(updates_++, keys_), update_value);
  }

  /// Waits for a tick at most.
  void exchange() {
    if (errors_.reader() < 0) throw std::runtime_error("the program has ended:\n" + messages_);
    std::array<pollfd, 3> ready{{{unsent_.empty() ? -1 : input_.writer(), POLLOUT, 0},
                                 {output_.reader(), POLLIN, 0},
                                 {errors_.reader(), POLLIN, 0}}};
    if (::poll(ready.data(), ready.size(), 1) > 0) last_event_ = steady::now();
    if (steady::now() > last_event_ + longest_silence) throw std::runtime_error("it has stalled");
    if (ready[0].revents != 0) {
      const ssize_t taken = ::write(input_.writer(), unsent_.data(), unsent_.size());
      if (taken > 0) unsent_.erase(0, static_cast<std::size_t>(taken));
    }
    if (ready[1].revents != 0) take_results();
    if (ready[2].revents != 0) errors_.read_into(messages_);
  }

  void take_results() {
    output_.read_into(results_);
    const auto now = steady::now();
    std::size_t start = 0;
    for (std::size_t end = 0; (end = results_.find('\n', start)) != std::string::npos;) {
      const std::string_view line = std::string_view(results_).substr(start, end - start);
      start = end + 1;
      if (line == "k") continue;
      if (line != std::to_string(answered_)) {
        throw std::runtime_error(fmt::format("expected row {}, and got '{}'", answered_, line));
      }
      worst_.longest_wait = std::max<millis>(worst_.longest_wait, now - due_.at(answered_++));
    }
    results_.erase(0, start);
  }

  std::int64_t keys_;
  std::int64_t updates_ = 0;
  pipe_ends input_;
  pipe_ends output_;
  pipe_ends errors_;
  child process_;
  std::string unsent_;
  std::string results_;
  std::string messages_;
  steady::time_point last_event_ = steady::now();
  /// By the number of the tick.
  std::vector<steady::time_point> due_;
  std::size_t answered_ = 0;
  stretch worst_;
};

/// Each key has its first row, and its share of the updates. Key 0 may have had a second first row.
inline void check_totals(const fs::path& path, std::int64_t keys, std::int64_t updates,
                         bool has_second) {
  std::ifstream totals(path);
  std::vector<bool> seen(static_cast<std::size_t>(keys));
  std::vector<std::int64_t> shares(seen.size());
  for (std::int64_t i = 0; i < updates; ++i)
    ++shares[static_cast<std::size_t>(updated_key(i, keys))];
  std::string line;
  std::getline(totals, line);
  while (std::getline(totals, line)) {
    const std::int64_t key = whole_number(line.substr(0, line.find(','))).value_or(-1);
    if (key < 0 || key >= keys) throw std::runtime_error("expected a key, and got " + line);
    const std::int64_t firsts = key == 0 && has_second ? 2 : 1;
    const std::int64_t share = shares[static_cast<std::size_t>(key)];
    const std::string expected =
        fmt::format("{},{},{}", key, firsts + share, firsts * first_value + share * update_value);
    if (line != expected || seen[static_cast<std::size_t>(key)]) {
      throw std::runtime_error(fmt::format("expected {} once, and got {}", expected, line));
    }
    seen[static_cast<std::size_t>(key)] = true;
  }
  if (const auto missing = std::count(seen.begin(), seen.end(), false); missing > 0) {
    throw std::runtime_error(fmt::format("{} keys have no total", missing));
  }
}

}  // namespace cep::bench
