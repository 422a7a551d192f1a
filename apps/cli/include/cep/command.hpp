// A command that an extension adds to the program. Its help, its part of the man page and its
// completion are made from its spec.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cep {

struct argument_spec {
  /// "--out" for a flag, or "RESULTS" for a positional argument.
  std::string name;
  /// What a flag takes: "N", "FILE", or choices such as "text|json". Empty if it takes nothing.
  std::string kind;
  /// Empty for an argument that help, the man page and completion leave out.
  std::string description;
  /// Called with the value, before the command runs, if the argument is given. It throws user_error
  /// for a wrong one.
  std::function<void(const std::string&)> take;
  bool required = false;
};

/// A topology file that a command runs.
struct topology_run {
  std::string path;
  /// By their keys, as for --set. The user's own flags win over these.
  std::map<std::string, std::string> settings;
};

/// What the program does for a command while it runs.
class command_context {
 public:
  virtual ~command_context() = default;

  /// Writes to standard output. A closed pipe is no failure; any other throws run_error.
  virtual void print_result(std::string_view text) = 0;
  /// Writes one line to standard error, in the program's log format.
  virtual void print_message(const std::string& line) = 0;
  /// Gives a function that shows a share from 0 to 1 on a terminal, until it is destroyed.
  /// `shares_output`: the work writes to standard output, which may be the same screen.
  virtual std::function<void(double)> progress_bar(bool shares_output) = 0;

  // The rest is for a command that has `runs_topology`.

  /// Whether SIGINT or SIGTERM has come.
  virtual bool stop_was_requested() const = 0;
  /// Whether the user gave --ui.
  virtual bool shows_view() const = 0;
  /// The path that a sink of the run will write, unless that is standard output or compressed.
  /// Throws user_error if the topology cannot be read.
  virtual std::optional<std::string> plain_file_of(const topology_run& planned,
                                                   std::string_view sink) const = 0;
  /// Does as `cep run` would with the user's flags, and gives its exit status.
  virtual int run(const topology_run& planned) = 0;
};

struct command_spec {
  /// "report"; or "soccer simulate", below a command "soccer" that was added before it.
  std::string name;
  std::string description;
  /// The end of its help. Indented lines are examples.
  std::string examples;
  std::vector<argument_spec> arguments;
  /// Gives the exit status. A user_error from it is status 2, and any other exception 1. A command
  /// that only holds others has none.
  std::function<int(command_context&)> run;
  /// It also takes the flags of `cep run`, and a first SIGINT or SIGTERM only asks it to stop.
  bool runs_topology = false;
};

}  // namespace cep
