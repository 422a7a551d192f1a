// A topology with a folder of rules, run by the `cep` program.
#pragma once

#include <csignal>
#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace cep::test {

using lines = std::vector<std::string>;

inline lines split_lines(const std::string& text) {
  std::istringstream in(text);
  lines all;
  for (std::string line; std::getline(in, line);) all.push_back(line);
  return all;
}

class rule_folder : public scratch_folder {
 public:
  rule_folder() { std::filesystem::create_directory(file("rules")); }

  void put(const std::string& name, const std::string& sql) const {
    write("rules/" + name + ".sql", sql);
  }
  void remove(const std::string& name) const {
    std::filesystem::remove(file("rules/" + name + ".sql"));
  }

  /// `cep COMMAND run.toml MORE...`
  process_setup setup(const std::string& command, lines more = {}) const {
    more.insert(more.begin(), {command, file("run.toml")});
    return {.arguments = std::move(more), .folder = path()};
  }

  lines lines_of(const std::string& name) const { return split_lines(read_file(file(name))); }
};

/// Gives the report.
inline std::string reload(process& running) {
  running.await_handler(SIGHUP);
  running.send_signal(SIGHUP);
  running.read_errors_through("reloaded");
  return running.read_errors_through("switched after row");
}

}  // namespace cep::test
