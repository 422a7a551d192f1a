#include "actors/cluster/cluster.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include <fmt/core.h>

#include "actors/cluster/greeting.hpp"
#include "actors/cluster/remote_host.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/source/instances/source_instances.hpp"
#include "libcep/topology/serialised_topology.hpp"
#include "libcep/topology/wrapped_types.hpp"

namespace cep {
namespace {

class warning_listener final : public host_listener {
 public:
  explicit warning_listener(run::warning_handler warn) : warn_(std::move(warn)) {}

  void on_warning(const std::string& line) override { warn_(line); }
  void on_stop_wanted() override {}
  void on_failure(const std::string& /*message*/, bool /*is_fault*/) override {}
  void on_saved(generation_id /*generation*/, actor_id /*actor*/, saved_actor /*state*/) override {}
  void on_finished(generation_id /*generation*/, actor_id /*actor*/,
                   saved_actor /*state*/) override {}
  void on_sinks_closed() override {}
  void on_link_lost(host_id /*near*/, host_id /*far*/) override {}

 private:
  run::warning_handler warn_;
};

credentials coordinator_credentials(const cluster_plan& plan) {
  try {
    credentials own = read_credentials(plan.cert, plan.cert_where);
    if (own.holder() == coordinator_name) return own;
    throw user_error(fmt::format("{} is the certificate of the node {}, which cannot start a run",
                                 in_quotes(plan.cert), in_quotes(own.holder())),
                     plan.cert_where);
  } catch (const user_error& error) {
    throw user_error(
        error.problems().front().message,
        plan.cert_where.file ? plan.cert_where : plan.nodes.front().where,
        "nodes need the coordinator's certificate: make it with `cep certs`, and name "
        "it in cluster.cert\n  or try the topology on this machine with --local-nodes");
  }
}

/// Gives a node's answer about a source's input.
using node_asker = std::function<std::string(const std::string& node, const std::string& source,
                                             const std::string& question)>;

/// The same types, whose sources ask the host of each instance about its part of the input.
registry asking_instances(const registry& types, const topology& written, const node_asker& ask) {
  return with_sources_planned_by(
      types, [&written, ask](const source_type& type, stage_setup setup, graph& stages) {
        if (instance_count_of(setup.values) == 1) return type.add(setup, stages);
        setup.learn = [&, learn = setup.learn](const std::function<std::string()>& look) {
          const auto* shared = look.target<shared_look>();
          CEP_ASSERT(shared != nullptr);
          return learn([&] {
            return shared->gather([&](std::uint32_t instance, const std::string& question) {
              const std::string node = node_of(written, instance_name(setup.name, instance));
              return node.empty() ? shared->answer(question) : ask(node, setup.name, question);
            });
          });
        };
        type.add(setup, stages);
      });
}

}  // namespace

cluster::cluster(cluster_options options, run::warning_handler warn)
    : options_(std::move(options)),
      warn_(warn ? std::move(warn) : log_warning),
      idle_listener_(std::make_unique<warning_listener>(warn_)),
      listener_(idle_listener_.get()) {}

cluster::~cluster() { cluster::disconnect(); }

cluster_compile cluster::compile(const topology& written, const registry& types,
                                 source_memory& sources, const compile_options& options,
                                 const source_memory::informant& recalled, node_need need) {
  serialised_topology plan{.cores = options.cores};
  const auto as_far_as_known = [&] {
    plan.written = written;
    plan.inferred = sources.inferred();
    return encode_serialised_topology(plan);
  };
  const node_asker ask = [&](const std::string& node, const std::string& source,
                             const std::string& question) {
    problem_list problems;
    const cluster_plan nodes = read_cluster(written, problems);
    if (!problems.empty()) throw user_error(std::move(problems));
    gather(nodes);
    return find(node)->probe(as_far_as_known(), source, question);
  };
  const auto ask_its_node = [&](const stage_setup& source) -> std::optional<std::string> {
    if (auto known = recalled ? recalled(source) : std::nullopt) return known;
    const std::string node = node_of(written, source.name);
    return node.empty() ? std::nullopt : std::optional(ask(node, source.name, {}));
  };
  const document_copier copier(plan.documents);
  const registry asking = asking_instances(for_host(types, written, {}), written, ask);
  cluster_compile whole{cep::compile(written, sources.remembering(asking, ask_its_node), options)};
  plan.documents.texts.insert(documents_.begin(), documents_.end());
  documents_ = plan.documents.texts;
  if (need == node_need::none) return whole;
  gather(whole.compiled.cluster);
  if (const std::lock_guard lock(admitting_); !tls_proxy_) return whole;
  whole.nodes = {shared_from_this(), whole.compiled.cluster, as_far_as_known()};
  return whole;
}

void cluster::refuse_changes(const cluster_plan& plan) {
  const auto refuse = [](const std::string& what, const location& where) {
    throw user_error("the nodes are connected, so a reload cannot change " + what, where,
                     "restart the run");
  };
  const std::lock_guard lock(admitting_);
  if (!tls_proxy_ || plan.nodes.empty()) return;
  if (plan.timeout != first_plan_.timeout) refuse("cluster.timeout", {});
  if (local_) return;
  if (plan.cert != first_plan_.cert) refuse("cluster.cert", plan.cert_where);
  const host_list hosts = connected();
  for (const node_plan& node : plan.nodes) {
    const auto known = hosts.find(node.name);
    if (known == hosts.end() || known->second->node().address == node.address) continue;
    refuse("the address of " + in_quotes(node.name), node.where);
  }
}

void cluster::gather(const cluster_plan& plan) {
  refuse_changes(plan);
  std::set<std::string> all;
  for (const node_plan& node : plan.nodes) all.insert(node.name);
  std::string problems;
  for (const auto& [node, reason] :
       await_nodes(*this, plan, all, warn_,
                   [&](const auto&, duration waited) { return waited >= plan.wait; })) {
    problems += fmt::format("cannot reach {}: {}\n  ", describe(node), reason);
  }
  if (problems.empty()) return;
  throw run_error(problems +
                  fmt::format("start `cep node` there; cluster.wait is {}", to_string(plan.wait)));
}

std::optional<std::string> cluster::admit(const cluster_plan& plan, const node_plan& node) {
  const std::lock_guard one_at_a_time(admitting_);
  if (connected().contains(node.name)) return std::nullopt;
  try {
    return join(plan, node);
  } catch (const dial_error& error) {
    if (error.may_pass()) return error.what();
    throw run_error(fmt::format("cannot use {}: {}", describe(node), error.what()));
  }
}

std::shared_ptr<mesh> cluster::open(const cluster_plan& plan) {
  if (!tls_proxy_) {
    if (options_.local_program) local_.emplace(*options_.local_program);
    tls_proxy_ =
        std::make_unique<tls_proxy>(local_ ? local_->coordinator() : coordinator_credentials(plan));
    first_plan_ = plan;
  }
  const std::lock_guard lock(mutex_);
  if (!links_) {
    std::random_device random;
    run_number_ = std::uint64_t{random()} << 32U | random();
    links_ = std::make_shared<mesh>(host_id::coordinator, plan.timeout,
                                    mesh::handlers{std::bind_front(&cluster::on_message, this),
                                                   std::bind_front(&cluster::on_lost, this)});
  }
  return links_;
}

/// The mesh is whole before any actor's handle is shared.
std::optional<std::string> cluster::join(const cluster_plan& plan, node_plan node) {
  const std::shared_ptr<mesh> links = open(plan);
  if (local_) node.address = local_->restart(node.name);
  const host_id id{++hosts_admitted_};
  auto link = greet(*tls_proxy_, node.address, node.name,
                    {run_number_, host_id::coordinator, id, plan.timeout});
  const host_list others = connected();
  const auto joining = std::make_shared<remote_host>(std::move(node), id, links);
  {
    const std::lock_guard lock(mutex_);
    hosts_.emplace(joining->node().name, joining);
  }
  std::optional<std::string> reason;
  if (!links->connect(id, std::move(link))) reason = "it fell silent";
  for (const auto& other : others) {
    if (!reason) reason = joining->meet(*other.second);
  }
  if (reason) let_go(id);
  return reason;
}

cluster::host_list cluster::connected() {
  const std::lock_guard lock(mutex_);
  return hosts_;
}

std::shared_ptr<remote_host> cluster::find(const std::string& node) {
  const std::lock_guard lock(mutex_);
  const auto found = hosts_.find(node);
  if (found == hosts_.end()) throw link_error(loss_of(node));
  return found->second;
}

std::shared_ptr<host> cluster::host_of(const std::string& node) { return find(node); }

std::shared_ptr<mesh> cluster::links() {
  const std::lock_guard lock(mutex_);
  return links_;
}

void cluster::let_go(host_id id) {
  const std::lock_guard lock(mutex_);
  std::erase_if(hosts_, [&](const auto& each) {
    if (each.second->id() != id) return false;
    each.second->mark_lost();
    links_->drop(id);
    return true;
  });
}

void cluster::keep_only(const std::set<std::string>& nodes) {
  const std::lock_guard one_at_a_time(admitting_);
  for (const auto& [name, each] : connected()) {
    if (nodes.contains(name) || each->is_closing_sinks()) continue;
    let_go(each->id());
    if (local_) local_->end(name);
  }
}

void cluster::disconnect() {
  // A node that is being admitted may be waiting for one of these.
  for (const auto& each : connected()) each.second->mark_lost();
  const std::lock_guard one_at_a_time(admitting_);
  const std::shared_ptr<mesh> old = links();
  if (!old) return;
  old->close();
  for (const auto& each : connected()) let_go(each.second->id());
  const std::lock_guard lock(mutex_);
  links_.reset();
}

void cluster::report_to(host_listener* listener, tap_list* taps) {
  const std::lock_guard lock(reporting_);
  listener_ = listener != nullptr ? listener : idle_listener_.get();
  taps_ = taps != nullptr ? taps : &no_taps_;
}

void cluster::follow_taps() {
  const std::lock_guard lock(reporting_);
  for (const auto& each : connected()) each.second->follow(*taps_);
}

void cluster::on_message(host_id from, std::string frame) {
  const host_list hosts = connected();
  const auto sender = std::find_if(hosts.begin(), hosts.end(),
                                   [&](const auto& each) { return each.second->id() == from; });
  if (sender == hosts.end()) return;
  const std::lock_guard lock(reporting_);
  try {
    sender->second->receive(std::move(frame), *listener_, *taps_);
  } catch (const std::exception& problem) {
    listener_->on_failure(fmt::format("the node {} sent something that cannot be used: {}",
                                      in_quotes(sender->first), problem.what()),
                          true);
  }
}

void cluster::on_lost(host_id id) {
  {
    const std::lock_guard lock(reporting_);
    listener_->on_link_lost(host_id::coordinator, id);
  }
  let_go(id);
}

}  // namespace cep
