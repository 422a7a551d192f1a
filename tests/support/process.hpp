// Runs the built `cep` program, with pipes to its standard streams. A wait that lasts a minute
// throws, so that a hang fails one test and not the whole suite.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace cep::test {

struct process_setup {
  std::vector<std::string> arguments;
  /// The working folder; empty for the test's own.
  std::filesystem::path folder;
  /// Files to use in place of the pipes. Output is appended.
  std::string input_file;
  std::string output_file;
  /// A built program that has the commands of `cep`.
  std::string program = "cep";
};

struct process_result {
  /// As a shell gives it: 128 + N for an end by signal N.
  int status = 0;
  std::string output;
  std::string errors;
};

class process {
 public:
  explicit process(const process_setup& setup);
  /// Kills the program if it is still running.
  ~process();

  process(const process&) = delete;
  process& operator=(const process&) = delete;

  /// Writes to its standard input until it has taken nothing for `timeout`; gives the count taken.
  std::size_t offer(std::string_view text, std::chrono::milliseconds timeout);
  /// The next line of its standard output, with its newline; empty at the end.
  std::string read_line();
  /// Waits for the text on its standard error, and gives what has come since the last call, up to
  /// the end of that text.
  std::string read_errors_through(std::string_view text);
  void close_output();
  void send_signal(int number) const;
  /// Waits until it has set its own handler for the signal.
  void await_handler(int number) const;
  /// As `ulimit -v` does, at so much above the address space that it has now.
  void limit_memory(std::size_t more_bytes) const;
  /// Every later write to a file fails, as on a full disk.
  void forbid_writing() const;

  /// Sends the last input and closes it, then waits for the end.
  process_result finish(std::string_view last_input = {});
  /// Waits for the end with its standard input left open, taking the output not yet read.
  process_result wait();

 private:
  bool read_some();

  int id_ = -1;
  int input_ = -1;
  int output_ = -1;
  int errors_ = -1;
  std::string unread_;
  std::size_t errors_read_ = 0;
};

process_result run_cep(const process_setup& setup, std::string_view input = {});

}  // namespace cep::test
