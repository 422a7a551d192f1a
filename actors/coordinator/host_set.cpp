#include "actors/coordinator/host_set.hpp"

#include <algorithm>
#include <utility>

namespace cep {

host_set::host_set(std::shared_ptr<host> own, node_pool* nodes,
                   const std::set<std::string>& names) {
  if (nodes == nullptr && !names.empty()) throw user_error("this run cannot use nodes");
  hosts_.emplace("", std::move(own));
  for (const std::string& name : names) hosts_.emplace(name, nodes->host_of(name));
}

std::optional<std::string> host_set::name_of(host_id id) const {
  for (const auto& [name, each] : hosts_) {
    if (each->id() == id) return name;
  }
  return std::nullopt;
}

host_set host_set::with_only(const std::set<std::string>& names) const {
  host_set fewer = *this;
  std::erase_if(fewer.hosts_, [&](const auto& each) {
    return !each.first.empty() && !names.contains(each.first) && !each.second->is_closing_sinks();
  });
  return fewer;
}

void host_set::prepare(generation_plan plan) const {
  for (const auto& [name, each] : hosts_) plan.hosts.emplace(name, each->id());
  try {
    for (const auto& each : hosts_) each.second->prepare(plan);
    for (const auto& each : hosts_) each.second->make_sinks();
  } catch (...) {
    abandon();
    throw;
  }
}

void host_set::abandon() const {
  for (const auto& each : hosts_) each.second->abandon();
}

void host_set::stop_at_barrier(const reload_plan& changes) const {
  for (const auto& each : hosts_) each.second->stop_at_barrier(changes);
}

void host_set::load(const reload_plan& changes, const snapshot& saved) const {
  for (const auto& each : hosts_) each.second->send_state();
  for (const auto& each : hosts_) each.second->load(changes, saved);
}

void host_set::start() const {
  for (const auto& each : hosts_) each.second->start();
}

void host_set::give(order given) const {
  for (const auto& each : hosts_) each.second->give(given);
}

std::vector<host_status> host_set::status() const {
  std::vector<host_status> answers;
  for (const auto& each : hosts_) {
    if (auto answer = each.second->status()) answers.push_back(*std::move(answer));
  }
  return answers;
}

std::optional<double> host_set::progress() const {
  double done = 0;
  double total = 0;
  for (const auto& each : hosts_) {
    const auto amounts = each.second->progress();
    done += amounts.first;
    total += amounts.second;
  }
  return total == 0 ? std::nullopt : std::optional(std::min(done / total, 1.0));
}

std::set<std::string> host_set::closing_sinks() const {
  std::set<std::string> names;
  for (const auto& [name, each] : hosts_) {
    if (each->is_closing_sinks()) names.insert(name);
  }
  return names;
}

}  // namespace cep
