// Measures how fast an HTTP listener takes simulated rows, with a feed log and without, in turn.
// Each sender keeps a connection, and posts a body of 1,000 rows as soon as its last one is
// acknowledged. The log is in the folder for temporary files, which $TMPDIR can put on another
// disk: cep_ingest [PAIRS]
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <future>
#include <iterator>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <fmt/core.h>

#include "bench/child_process.hpp"

namespace {

using namespace cep::bench;
using namespace std::chrono_literals;
namespace asio = boost::asio;
namespace fs = std::filesystem;
using tcp = asio::ip::tcp;
using steady = std::chrono::steady_clock;

constexpr int senders = 8;
constexpr int rows_in_body = 1000;
constexpr int bodies_of_sender = 1000;
constexpr std::int64_t all_bodies = std::int64_t{senders} * bodies_of_sender;

/// Row N of the body took N milliseconds.
std::string post_request() {
  std::string body;
  for (int row = 0; row < rows_in_body; ++row) {
    body += fmt::format(R"({{"user":"u{}","path":"/items/{}","status":200,"ms":{}}})"
                        "\n",
                        row * 7 % 1000, row * 31, row);
  }
  return fmt::format("POST / HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {}\r\n\r\n{}",
                     body.size(), body);
}

void write_topology(const fs::path& path, std::uint16_t port, bool has_log) {
  std::ofstream(path) << fmt::format(R"([sources.t]
type = "http"
listen = {}
format = "jsonl"
columns = ["user VARCHAR", "path VARCHAR", "status BIGINT", "ms BIGINT"]

[queries.slow]
sql = "SELECT ms FROM t WHERE ms = {} AND status = 200"

[sinks.out]
type = "file"
input = "slow"
path = "slow.csv"
{})",
                                     port, rows_in_body - 1,
                                     has_log ? "[checkpoints]\ndir = \"state\"\n" : "");
}

tcp::socket connect_when_listening(asio::io_context& io, const tcp::endpoint& listener) {
  for (const auto deadline = steady::now() + 10s; steady::now() < deadline;
       std::this_thread::sleep_for(5ms)) {
    tcp::socket link(io);
    boost::system::error_code refused;
    link.connect(listener, refused);
    if (!refused) return link;
  }
  throw std::runtime_error("the program does not listen");
}

/// False if the listener pushes back.
bool post(tcp::socket& link, const std::string& request) {
  asio::write(link, asio::buffer(request));
  std::string answer;
  const std::size_t head = asio::read_until(link, asio::dynamic_buffer(answer), "\r\n\r\n");
  constexpr std::string_view length = "Content-Length: ";
  const std::size_t whole = head + std::stoul(answer.substr(answer.find(length) + length.size()));
  asio::read(link, asio::dynamic_buffer(answer), asio::transfer_exactly(whole - answer.size()));
  if (answer.starts_with("HTTP/1.1 202")) return true;
  if (answer.starts_with("HTTP/1.1 503")) return false;
  throw std::runtime_error("it answered: " + answer);
}

void send_bodies(const tcp::endpoint& listener, const std::string& request) {
  asio::io_context io;
  tcp::socket link = connect_when_listening(io, listener);
  link.set_option(tcp::no_delay(true));
  for (int sent = 0; sent < bodies_of_sender;) {
    if (post(link, request)) {
      ++sent;
    } else {
      std::this_thread::sleep_for(1ms);
    }
  }
}

/// From the first POST until the last result is in the file.
double rows_a_second(const fs::path& folder, bool has_log) {
  asio::io_context io;
  const tcp::endpoint listener =
      tcp::acceptor(io, {asio::ip::address_v4::loopback(), 0}).local_endpoint();
  fs::remove_all(folder / "state");
  write_topology(folder / "ingest.toml", listener.port(), has_log);
  child program([&] { become(built_cep(), {"run", folder / "ingest.toml", "--control", "off"}); });
  connect_when_listening(io, listener);

  const std::string request = post_request();
  const auto start = steady::now();
  std::vector<std::future<void>> sending(senders);
  for (auto& each : sending) each = std::async(std::launch::async, send_bodies, listener, request);
  for (auto& each : sending) each.get();
  std::string expected = "ms\n";
  for (std::int64_t i = 0; i < all_bodies; ++i) expected += fmt::format("{}\n", rows_in_body - 1);
  while (fs::file_size(folder / "slow.csv") < expected.size() && steady::now() < start + 5min) {
    std::this_thread::sleep_for(1ms);
  }
  const std::chrono::duration<double> taken = steady::now() - start;

  ::kill(program.id(), SIGTERM);
  if (!program.wait()) throw std::runtime_error("the run failed");
  std::ifstream results(folder / "slow.csv");
  if (std::string(std::istreambuf_iterator<char>(results), {}) != expected) {
    throw std::runtime_error("the results are not one for each body");
  }
  return static_cast<double>(all_bodies * rows_in_body) / taken.count();
}

}  // namespace

int main(int count, char** words) {
  return in_scratch_folder([&](const fs::path& folder) {
    const int pairs = count > 1 ? std::stoi(words[1]) : 5;
    if (count > 2 || pairs < 1) throw std::runtime_error("usage: cep_ingest [PAIRS]");
    std::vector<double> ratios;
    for (int i = 0; i < pairs; ++i) {
      const double without = rows_a_second(folder, false);
      const double with = rows_a_second(folder, true);
      ratios.push_back(with / without);
      fmt::print("M rows a second: {:.2f} with the log, {:.2f} without\n", with / 1e6,
                 without / 1e6);
      std::fflush(stdout);
    }
    std::sort(ratios.begin(), ratios.end());
    fmt::print("median ratio {:.2f}, from {:.2f} to {:.2f}\n", ratios[ratios.size() / 2],
               ratios.front(), ratios.back());
  });
}
