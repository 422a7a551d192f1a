// The other parties in the tests of feeds. All are on the loopback address, and no wait is endless.
#pragma once

#include <csignal>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace cep::test {

/// A port that nothing listens on, and that the system will not hand out by itself.
std::string free_port();

class peer_socket {
 public:
  /// Tries until something listens.
  static peer_socket connected_to(const std::string& port);
  static peer_socket listening_on(const std::string& port);
  ~peer_socket() { close(); }
  peer_socket(const peer_socket&) = delete;
  peer_socket& operator=(const peer_socket&) = delete;

  peer_socket accept() const;
  void send(std::string_view text) const;
  /// Sends until the other side has taken nothing for a while, and says how much it took.
  std::size_t send_until_full(std::string_view text) const;
  /// With its line end; empty once the other side has closed.
  std::string read_line();
  void close();

 private:
  explicit peer_socket(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
  std::string unread_;
};

/// Stands before a Kafka broker, and names itself in the broker's answers. It can go down and come
/// back, since it never lets go of its port.
class kafka_relay {
 public:
  class writes;

  explicit kafka_relay(std::string broker_port);
  ~kafka_relay();
  kafka_relay(const kafka_relay&) = delete;
  kafka_relay& operator=(const kafka_relay&) = delete;

  const std::string& port() const { return port_; }
  /// While it is down, its connections are broken and new ones are refused.
  void set_up(bool is_up);

 private:
  void serve() const;

  std::string broker_port_;
  std::unique_ptr<writes> writes_;
  std::string port_ = free_port();
  int listener_;
  std::thread server_;
};

/// Another program, which is ended when this is destroyed.
class peer_program {
 public:
  explicit peer_program(std::vector<std::string> words, int end_signal = SIGKILL);
  ~peer_program();
  peer_program(const peer_program&) = delete;
  peer_program& operator=(const peer_program&) = delete;

 private:
  int id_ = -1;
  int end_signal_;
};

/// Writes NAME.crt, which is self-signed for localhost, and NAME.key.
void write_certificate(const std::string& name);

/// Says whether it ended with status 0.
bool run_in_shell(const std::string& command);
std::string output_of_shell(const std::string& command);

/// Where a program is installed; empty if it is not.
std::string installed(const std::string& name);

/// `cep run` on a topology, in a folder of its own.
struct feed_run {
  explicit feed_run(const std::string& topology)
      : program({{"run", folder.write("feed.toml", topology)}}) {}

  /// Sends SIGINT, and waits for the end.
  process_result stop();

  scratch_folder folder;
  process program;
};

/// The source `in` with these settings and two declared columns, `id` and `name`.
std::string declared_source(const std::string& settings);
/// The sink `out` with these settings, which reads standard input as such a source.
std::string sink_of_stdin(const std::string& settings);
/// A command that copies the source `in` to out.jsonl, with checkpoints in `state`.
process_setup checkpointed(const scratch_folder& folder, const std::string& source);
/// Copies a folder of tests/feeds/format1, and gives the command that resumes it. Where its
/// topology and its checkpoint name the port `stored`, they get `port`, of as many digits.
process_setup resumed_from_format1(const scratch_folder& folder, const std::string& name,
                                   const std::string& stored = {}, const std::string& port = {});
/// A row of those folders' sources, as it is printed.
std::string stored_row(int time, const std::string& name);
/// Writes a stream to standard output as JSON Lines.
std::string printed(const std::string& stream);
/// A row of declared_source, as it is printed.
std::string json_row(int id, const std::string& name);

/// Whether the text has the part. Either way, a failed expectation shows the text.
testing::AssertionResult has(const std::string& text, const std::string& part);

/// Whether the program says that the type was not built.
bool is_unbuilt(const std::string& source_settings);

}  // namespace cep::test
