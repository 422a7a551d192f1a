// Reads the program's arguments into a plain value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cep {
struct command_spec;
}

namespace cep::cli {

enum class action : std::uint8_t {
  print,
  run,
  query,
  check,
  explain,
  bench,
  tune,
  reload,
  status,
  top,
  node,
  certs,
  tap,
  /// A command of an extension.
  added
};

/// Flags that change a topology, whether it comes from a file or from SQL.
struct override_flags {
  std::optional<std::string> threads;
  std::optional<std::string> batch_rows;
  bool strict = false;
  /// The arguments of --set.
  std::vector<std::string> assignments;
};

/// Flags that say what SQL reads.
struct query_flags {
  std::optional<std::string> file;
  std::vector<std::string> from;
  std::vector<std::string> time;
  std::vector<std::string> delay;
  std::optional<std::string> emit;
  std::optional<std::string> state_ttl;
};

/// Flags of the control server, and of the commands that talk to it.
struct control_flags {
  /// A number, or "off".
  std::optional<std::string> port;
  bool dry_run = false;
  std::string stream;
};

/// Flags of `bench` and `tune`.
struct measuring_flags {
  std::vector<std::string> topologies;
  /// The file of --html or --out.
  std::optional<std::string> out;
  std::optional<std::string> runs;
  std::optional<std::string> rate;
  std::optional<std::string> goal;
  std::optional<std::string> budget;
  std::optional<std::string> cores;
  std::optional<std::string> hosts;
  bool mixed = false;
};

/// Flags of `cep node` and `cep certs`.
struct host_flags {
  std::string listen = "7400";
  std::string cert;
  /// It was started by --local-nodes.
  bool is_child = false;
  /// Nodes' names, and topologies that name some.
  std::vector<std::string> names;
  std::string folder = "certs";
};

struct command {
  action what = action::print;
  /// The topology's path, the SQL or a process id; for `print`, the text.
  std::optional<std::string> subject;
  std::optional<std::string> format;
  std::optional<std::string> sinks_to;
  std::optional<std::string> replay;
  bool watch = false;
  bool ui = false;
  bool local_nodes = false;
  std::optional<std::string> log_format;
  control_flags control;
  measuring_flags measuring;
  host_flags hosts;
  override_flags overrides;
  query_flags query;
  const command_spec* added = nullptr;
};

/// `arguments` leaves out the program's name. The commands of program_extensions() are known too.
/// Throws user_error.
command parse_command_line(std::vector<std::string> arguments);

}  // namespace cep::cli
