// A run that follows a file into one sink and takes checkpoints, for tests that kill and resume it.
#pragma once

#include <csignal>
#include <fstream>
#include <functional>
#include <string>

#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {

class followed_rows {
 public:
  /// The sink is `sent`. With the default interval, a run that is killed does all its rows again.
  explicit followed_rows(const std::string& sink, const std::string& every = "1h") {
    folder.write("rows.jsonl", "");
    write_topology(sink, every);
  }

  void write_topology(const std::string& sink, const std::string& every = "1h",
                      const std::string& select = "* FROM \"in\"") const {
    folder.write("feed.toml", declared_source("type = 'follow'\npath = 'rows.jsonl'") +
                                  "[checkpoints]\ndir = 'state'\nevery = '" + every + "'\n" +
                                  "[queries.q]\nsql = '''SELECT " + select +
                                  " '''\n[sinks.sent]\ninput = 'q'\n" + sink + "\n");
  }

  void add(const std::string& rows) const {
    std::ofstream(folder.file("rows.jsonl"), std::ios::app) << rows;
  }

  /// Runs until the condition holds, and then sends the signal.
  process_result run_until(const std::function<bool()>& holds, int signal = SIGKILL) const {
    process program(command);
    await_that(holds);
    program.await_handler(SIGTERM);
    program.send_signal(signal);
    return program.wait();
  }

  scratch_folder folder;
  process_setup command{{"run", "feed.toml"}, folder.path()};
};

/// The rows with these ids, each named "a".
inline std::string json_rows(int first, int end) {
  std::string rows;
  for (int id = first; id < end; ++id) rows += json_row(id, "a");
  return rows;
}

}  // namespace cep::test
