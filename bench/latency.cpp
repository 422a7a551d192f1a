// Measures latency from socket to socket: of a filter, in turn with a bare Asio relay, and of the
// soccer pipeline in each shipped placement. A row is timed from when it was due, so a stall that
// blocks the sender counts in full. Run it on a quiet machine: cep_latency [SECONDS_EACH [filter]]
#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "bench/child_process.hpp"

namespace {

using namespace cep::bench;
namespace asio = boost::asio;
namespace fs = std::filesystem;
using namespace std::chrono_literals;
using asio::ip::tcp;
using std::chrono::nanoseconds;
using steady = std::chrono::steady_clock;
using executor = asio::io_context::executor_type;
using stream = asio::basic_stream_socket<tcp, executor>;
using listener = asio::basic_socket_acceptor<tcp, executor>;

constexpr std::int64_t rows_per_second = 15'000;
constexpr int pairs = 3;
/// Results of rows that were due before this are left out: they wait for connections to be made.
constexpr nanoseconds warm_up = 300ms;
/// A simulated match begins so long before its first half, and has no results until then.
constexpr nanoseconds before_kick_off = 2s;
constexpr auto longest_wait = 20s;

tcp::endpoint loopback(std::uint16_t port) { return {asio::ip::address_v4::loopback(), port}; }

struct workload {
  std::vector<std::string> lines;
  std::vector<nanoseconds> due;
  /// The index of the row that a line of output is timed from, if it is timed.
  std::function<std::optional<std::size_t>(std::string_view)> cause_of;
};

struct latency {
  double median_us = 0;
  double p99_us = 0;
};

/// Runs in a child process: it listens on the first port, and sends to the second.
using subject = std::function<void(std::uint16_t, std::uint16_t)>;

void become_cep(std::vector<std::string> words) { become(built_cep(), std::move(words)); }

subject cep_running(const fs::path& topology) {
  return [topology](std::uint16_t in, std::uint16_t out) {
    become_cep({"run", topology, "--set", fmt::format("sources.reader.listen={}", in), "--set",
                fmt::format("sinks.results.connect={}", out)});
  };
}

void relay(std::uint16_t in, std::uint16_t out) {
  asio::io_context io(1);
  stream from = listener(io, loopback(in)).accept();
  stream to(io);
  to.connect(loopback(out));
  to.set_option(tcp::no_delay(true));
  std::vector<char> block(std::size_t{64} << 10U);
  std::function<void()> pass_on = [&] {
    from.async_read_some(asio::buffer(block), [&](boost::system::error_code end, std::size_t size) {
      if (end) return;
      asio::write(to, asio::buffer(block, size));
      pass_on();
    });
  };
  pass_on();
  io.run();
}

stream connect_soon(asio::io_context& io, std::uint16_t port) {
  for (const auto deadline = steady::now() + longest_wait; steady::now() < deadline;) {
    stream socket(io);
    boost::system::error_code refused;
    socket.connect(loopback(port), refused);
    if (!refused) return socket;
    ::usleep(10'000);
  }
  throw std::runtime_error("the program under test does not listen");
}

/// Sends each row when it is due and times what comes back, on one thread that sleeps in between.
class driver {
 public:
  driver(const workload& work, stream sender, listener& results)
      : work_(work), sender_(std::move(sender)), results_(results) {
    sender_.set_option(tcp::no_delay(true));
    sender_.non_blocking(true);
  }

  latency run() {
    const nanoseconds end = work_.due.back() + 200ms;
    // Late results are waited for: to leave them out would hide the worst.
    while (elapsed() < end || !unsent_.empty() || elapsed() < last_result_ + 200ms) {
      if (elapsed() > end + longest_wait) throw std::runtime_error("it cannot keep up");
      send_due_rows();
      receive(next_ < work_.due.size() ? work_.due[next_] - elapsed() : 1ms);
    }
    if (micros_.empty()) throw std::runtime_error("no result came back");
    std::sort(micros_.begin(), micros_.end());
    return {micros_[micros_.size() / 2], micros_[micros_.size() * 99 / 100]};
  }

 private:
  nanoseconds elapsed() const { return steady::now() - start_; }

  void send_due_rows() {
    for (const auto now = elapsed(); next_ < work_.due.size() && work_.due[next_] <= now;) {
      unsent_ += work_.lines[next_++];
    }
    boost::system::error_code error;
    if (!unsent_.empty()) unsent_.erase(0, sender_.write_some(asio::buffer(unsent_), error));
    if (error && error != asio::error::would_block) throw boost::system::system_error(error);
  }

  void receive(nanoseconds timeout) {
    pollfd ready{receiver_ ? receiver_->native_handle() : results_.native_handle(), POLLIN, 0};
    const timespec limit{0, std::clamp<nanoseconds>(timeout, 0s, 1ms).count()};
    if (::ppoll(&ready, 1, &limit, nullptr) != 1) return;
    if (!receiver_) return void(receiver_.emplace(results_.accept()));
    received_.append(block_.data(), receiver_->read_some(asio::buffer(block_)));
    last_result_ = elapsed();
    std::size_t start = 0;
    for (std::size_t end = 0; (end = received_.find('\n', start)) != std::string::npos;) {
      const auto cause = work_.cause_of(std::string_view(received_).substr(start, end - start));
      start = end + 1;
      if (!cause || work_.due.at(*cause) < warm_up) continue;
      micros_.push_back(static_cast<double>((last_result_ - work_.due[*cause]).count()) / 1e3);
    }
    received_.erase(0, start);
  }

  const workload& work_;
  stream sender_;
  listener& results_;
  std::optional<stream> receiver_;
  steady::time_point start_ = steady::now();
  nanoseconds last_result_{0};
  std::size_t next_ = 0;
  std::string unsent_;
  std::string received_;
  std::array<char, std::size_t{64} << 10U> block_{};
  std::vector<double> micros_;
};

latency measure(const subject& tested, const workload& work) {
  asio::io_context io(1);
  listener results(io, loopback(0));
  const std::uint16_t in = listener(io, loopback(0)).local_endpoint().port();
  const child program([&] { tested(in, results.local_endpoint().port()); });
  stream sender = connect_soon(io, in);
  // Only the driver's own sleeps are made exact. The program under test keeps the usual slack.
  ::prctl(PR_SET_TIMERSLACK, 1);
  const latency found = driver(work, std::move(sender), results).run();
  ::prctl(PR_SET_TIMERSLACK, 0);
  return found;
}

std::optional<std::int64_t> leading_number(std::string_view text) {
  std::int64_t number = 0;
  const bool is_one = std::from_chars(text.begin(), text.end(), number).ec == std::errc();
  return is_one ? std::optional(number) : std::nullopt;
}

/// Sensor rows that begin with their own index. The even ones pass the filter, and are timed.
workload filter_workload(nanoseconds length) {
  workload work;
  for (std::int64_t i = 0; nanoseconds(1s) * i / rows_per_second < length; ++i) {
    work.due.push_back(nanoseconds(1s) * i / rows_per_second);
    work.lines.push_back(
        fmt::format("{},{},26679,-1407,{},{},4527190,-7412,5980,3049,-1206,9815,-1487\n", i,
                    10'753'295'594'424'116 + 1000 * work.due.back().count(), i % 900,
                    i % 2 == 0 ? 6'000'000 : 400'000));
  }
  work.cause_of = [](std::string_view line) {
    const auto index = leading_number(line);
    return index && *index % 2 == 0 ? std::optional<std::size_t>(*index) : std::nullopt;
  };
  return work;
}

/// The start of a simulated match at its own pace. A periodic result is timed from the first row
/// at or after its `ts`, before which it cannot be known.
workload soccer_workload(const fs::path& folder, nanoseconds length) {
  const fs::path match = folder / "match.csv";
  child([&] {
    become_cep({"soccer", "simulate", "--minutes", "1", "--seed", "1", "--out", match});
  }).wait();
  workload work;
  std::vector<std::int64_t> picos;
  std::ifstream rows(match);
  for (std::string line; (work.due.empty() || work.due.back() < length) && getline(rows, line);) {
    picos.push_back(leading_number(std::string_view(line).substr(line.find(',') + 1)).value());
    work.due.emplace_back((picos.back() - picos.front()) / 1000);
    work.lines.push_back(line + '\n');
  }
  if (picos.empty()) throw std::runtime_error("no match was simulated");
  work.cause_of = [picos](std::string_view line) -> std::optional<std::size_t> {
    constexpr std::string_view key = R"("ts":)";
    if (line.find(R"("win":)") == std::string_view::npos) return std::nullopt;
    const std::int64_t time = leading_number(line.substr(line.find(key) + key.size())).value();
    return std::lower_bound(picos.begin(), picos.end(), time) - picos.begin();
  };
  return work;
}

/// Turns the one file source or sink of a topology into a socket.
void use_tcp(const fs::path& topology) {
  std::ostringstream whole;
  whole << std::ifstream(topology).rdbuf();
  std::string text = whole.str();
  constexpr std::string_view old = "type = \"file\"\npath = ";
  const std::size_t at = text.find(old);
  if (at == std::string::npos) throw std::runtime_error("no file in " + topology.string());
  std::ofstream(topology) << text.replace(at, old.size(), "type = \"tcp\"\n# path = ");
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void report(const std::string& name, latency found) {
  fmt::print("{:<28}{:>12.1f}{:>12.1f}\n", name, found.median_us, found.p99_us);
  std::fflush(stdout);
}

void compare_filter(nanoseconds length) {
  const workload work = filter_workload(length);
  std::vector<double> medians;
  std::vector<double> tails;
  for (int pair = 0; pair < pairs; ++pair) {
    const latency bare = measure(relay, work);
    report("relay", bare);
    const latency ours = measure(cep_running(CEP_SOURCE_DIR "/bench/latency.toml"), work);
    report("filter", ours);
    medians.push_back(ours.median_us / bare.median_us);
    tails.push_back(ours.p99_us / bare.p99_us);
  }
  fmt::print("{:<28}{:>11.2f}x{:>11.2f}x\n", "filter / relay", median(medians), median(tails));
  std::fflush(stdout);
}

void time_soccer(const fs::path& folder, nanoseconds length) {
  fs::copy(CEP_SOURCE_DIR "/config/soccer", folder);
  use_tcp(folder / "detection.toml");
  use_tcp(folder / "pipeline.toml");
  const workload work = soccer_workload(folder, before_kick_off + 2 * length);
  for (const std::string name :
       {"pipeline", "single-thread", "two-core", "four-core", "standard", "paired"}) {
    report("soccer, " + name, measure(cep_running(folder / (name + ".toml")), work));
  }
}

}  // namespace

int main(int count, char** words) {
  const std::int64_t seconds = count > 1 ? leading_number(words[1]).value_or(0) : 3;
  const bool only_filter = count == 3 && std::string_view(words[2]) == "filter";
  if (count > (only_filter ? 3 : 2) || seconds < 1 || seconds > 25) {
    fmt::print(stderr, "usage: cep_latency [SECONDS_EACH [filter]], with 1 to 25 seconds\n");
    return 2;
  }
  return in_scratch_folder([&](const fs::path& folder) {
    fmt::print("{:<28}{:>12}{:>12}\n", "microseconds", "median", "99th");
    compare_filter(std::chrono::seconds(seconds));
    if (!only_filter) time_soccer(folder, std::chrono::seconds(seconds));
  });
}
