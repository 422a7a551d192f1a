#include <csignal>
#include <cstdlib>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <unistd.h>

#include "actors/cluster/argument_vector.hpp"
#include "actors/cluster/local_nodes.hpp"
#include "actors/cluster/node_server.hpp"
#include "apps/cli/commands.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/hosts/host_commands.hpp"
#include "apps/cli/signals.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/cluster_plan.hpp"

namespace cep::cli {
namespace {

/// As a node's address in a topology, except that port 0 is any that is free.
peer_address listening_address(std::string text) {
  const location where = start_of_text("--listen", text);
  const bool is_any_port = text == "0" || text.ends_with(":0");
  if (is_any_port) text.back() = '1';
  settings values({{"--listen"}});
  values.set("--listen", text, where);
  peer_address address = address_of(values, "--listen", usual_node_port);
  if (is_any_port) address.port = 0;
  return address;
}

/// Runs the command again in this process. If that fails, a service manager may restart it.
[[noreturn]] void start_afresh(const command& given, const peer_address& address) {
  std::vector<std::string> words{
      "cep",      "node",         "--cert",       given.hosts.cert,
      "--listen", address.text(), "--log-format", given.log_format.value_or("text")};
  const std::vector<char*> arguments = argument_vector(words);
  closefrom(STDERR_FILENO + 1);
  execv(own_program, arguments.data());
  std::_Exit(1);
}

}  // namespace

cluster_options cluster_options_of(const command& given) {
  return given.local_nodes ? cluster_options{own_program} : cluster_options();
}

void serve_node(const command& given) {
  const host_flags& flags = given.hosts;
  peer_address address = listening_address(flags.listen);
  const credentials own = read_credentials(flags.cert);
  if (own.holder() == coordinator_name) {
    throw user_error(in_quotes(flags.cert) + " is the coordinator's certificate", {},
                     "give the file that is named for this node");
  }
  if (flags.is_child) {
    // A service manager signals all of a run's processes, and the run needs its nodes to drain.
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_IGN);
  } else {
    catch_stop_signals();
    mark_run_started();
  }
  const node_server::logger log = flags.is_child ? [](const std::string&) {} : print_message;
  node_server server(own, address, program_types(), &program_functions(), log);
  address.port = server.port();
  if (flags.is_child && !report_to_parent(address.port)) return;
  log(fmt::format("the node {} listens on {}", in_quotes(own.holder()), address.text()));
  if (server.serve(stop_was_requested) == node_end::stopped) return;
  if (flags.is_child || stop_was_requested()) std::_Exit(1);
  log("the run is over, but something of it does not end; starting afresh");
  start_afresh(given, address);
}

}  // namespace cep::cli
