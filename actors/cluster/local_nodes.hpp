// Nodes as child processes on this machine, with certificates that exist only in memory. The kernel
// ends them when this process ends, however it does.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "actors/cluster/tls_proxy.hpp"

namespace cep {

/// The file of the program that is running, even if it has since been replaced on disk.
inline constexpr const char* own_program = "/proc/self/exe";

/// The flag of `cep node` that such a child is started with.
inline constexpr const char* child_node_flag = "--child";

/// In the child: ties its life to its parent's, and tells the parent its port. False if the parent
/// has gone already.
bool report_to_parent(std::uint16_t port);

class local_nodes {
 public:
  /// `program` is one that has the command `node`.
  explicit local_nodes(std::string program);
  ~local_nodes();

  credentials coordinator() const;

  /// Starts a node of that name, in place of any that there was. Throws dial_error.
  peer_address restart(const std::string& name);
  void end(const std::string& name);

 private:
  class child;

  std::string program_;
  std::string authority_;
  std::map<std::string, std::unique_ptr<child>> children_;
};

}  // namespace cep
