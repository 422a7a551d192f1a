// The coordinator's side of a run over several hosts: it compiles a topology together with the
// nodes that it names, and keeps the connections to them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "actors/cluster/local_nodes.hpp"
#include "actors/coordinator/run.hpp"
#include "libcep/topology/compile.hpp"
#include "libcep/topology/source_memory.hpp"

namespace cep {

class remote_host;

struct cluster_options {
  /// If set, the nodes are processes of this program, started here, whatever their addresses.
  std::optional<std::string> local_program;
};

/// A run that has already finished needs none of its nodes.
enum class node_need : std::uint8_t { all, none };

struct cluster_compile {
  compiled_topology compiled;
  /// For the run. It is empty for as long as no topology has used a node.
  node_setup nodes;
};

/// Make it with std::make_shared. It opens nothing until a topology uses a node.
class cluster final : public node_pool, public std::enable_shared_from_this<cluster> {
 public:
  explicit cluster(cluster_options options, run::warning_handler warn = {});
  ~cluster() override;

  /// As ::compile through `sources`, for a topology that will run. A source that is placed on a
  /// node is looked at there, unless `recalled` knows it. The nodes are connected when it returns;
  /// it throws run_error, naming them, if some do not come. One call at a time.
  cluster_compile compile(const topology& written, const registry& types, source_memory& sources,
                          const compile_options& options,
                          const source_memory::informant& recalled = {},
                          node_need need = node_need::all);

  void report_to(host_listener* listener, tap_list* taps) override;
  void follow_taps() override;
  std::optional<std::string> admit(const cluster_plan& plan, const node_plan& node) override;
  std::shared_ptr<host> host_of(const std::string& node) override;
  std::shared_ptr<mesh> links() override;
  void keep_only(const std::set<std::string>& nodes) override;
  void disconnect() override;

 private:
  using host_list = std::map<std::string, std::shared_ptr<remote_host>>;

  void refuse_changes(const cluster_plan& plan);
  void gather(const cluster_plan& plan);
  std::shared_ptr<mesh> open(const cluster_plan& plan);
  std::optional<std::string> join(const cluster_plan& plan, node_plan node);
  std::shared_ptr<remote_host> find(const std::string& node);
  host_list connected();
  void let_go(host_id id);
  void on_message(host_id from, std::string frame);
  void on_lost(host_id id);

  cluster_options options_;
  run::warning_handler warn_;

  /// Held while a node is admitted, and guards the next group.
  std::mutex admitting_;
  std::optional<local_nodes> local_;
  std::unique_ptr<tls_proxy> tls_proxy_;
  /// As it was when the TLS proxy was made.
  cluster_plan first_plan_;
  /// Those of earlier compiles. A source that runs is not planned again, except on a new node.
  std::map<std::string, std::string> documents_;
  std::uint64_t run_number_ = 0;
  std::uint32_t hosts_admitted_ = 0;

  std::mutex mutex_;
  std::shared_ptr<mesh> links_;
  host_list hosts_;

  std::mutex reporting_;
  /// These stand in before the run begins and after it ends.
  std::unique_ptr<host_listener> idle_listener_;
  tap_list no_taps_;
  host_listener* listener_;
  tap_list* taps_ = &no_taps_;
};

}  // namespace cep
