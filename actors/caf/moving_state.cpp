#include "actors/caf/moving_state.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "libcep/flow/snapshot_encoding.hpp"

namespace cep {
namespace {

/// The coordinator may rearrange the rows that a source holds, and the state of a set of rules.
bool moves_directly(const stage_change& change, const stage_identity& of) {
  return change.keeps_state() && change.transfer == state_transfer::encoded &&
         of.role != stage_role::watermarker && of.role != stage_role::replay &&
         std::ranges::count(of.parts, state_part::kind::rule, &state_part::is) == 0;
}

}  // namespace

moving_state::moving_state(const generation_plan& next, const reload_plan& changes, host_id self,
                           mesh* links)
    : self_(self), links_(links) {
  const wiring& actors = *next.graph.actors;
  std::map<stage_id, std::vector<host_id>> homes;
  for (const thread_plan& thread : next.graph.threads) {
    for (const actor_id id : thread.actors) {
      std::vector<host_id>& of_stage = homes[actors.at(id).stage];
      of_stage.resize(actors.stage_of(id).instances);
      of_stage[actors.at(id).instance] = next.hosts.at(thread.node);
    }
  }
  for (const stage_change& change : changes) {
    if (!change.before || !change.after) continue;
    const graph_stage& of = actors.stages().at(*change.after);
    if (moves_directly(change, of.plan.identity))
      successors_[*change.before] = {of.name, homes[*change.after]};
  }
  if (successors_.empty()) return;
  for (const auto& each : next.hosts) shares_[each.second];
}

void moving_state::add(const wiring& before, entries_by_actor entries) {
  for (auto& [id, saved] : entries) {
    const auto& [name, homes] = successors_.at(before.at(id).stage);
    std::vector<std::vector<state_entry>*> by_instance;
    for (const host_id home : homes) by_instance.push_back(&shares_.at(home)[name].entries);
    const std::set by_host(by_instance.begin(), by_instance.end());
    const auto instances = static_cast<std::uint32_t>(homes.size());
    for (state_entry& entry : std::exchange(saved, {})) {
      if (entry.key) {
        by_instance[owner_of(*entry.key, instances)]->push_back(std::move(entry));
      } else if (before.at(id).instance == 0) {
        for (std::vector<state_entry>* share : by_host) share->push_back(entry);
      }
    }
  }
}

void moving_state::send() {
  for (auto& [host, share] : shares_) {
    if (host == self_) continue;
    encoder out;
    write_snapshot(out, std::exchange(share, {}));
    links_->offer_state(host, out.finish());
  }
}

snapshot moving_state::gather(snapshot saved) {
  for (auto& [host, share] : shares_) {
    if (host != self_) {
      const std::string bytes = links_->await_state(host);
      decoder in(bytes);
      share = read_snapshot(in);
    }
    for (auto& [name, part] : std::exchange(share, {})) {
      // A stage that had finished may start afresh.
      const auto kept = saved.find(name);
      if (kept != saved.end())
        std::ranges::move(part.entries, std::back_inserter(kept->second.entries));
    }
  }
  return saved;
}

}  // namespace cep
