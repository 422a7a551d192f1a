#include "libcep/migration/matching.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// Hashes of ever less about a stage. Two stages pair up by the first that they alone share.
using likeness = std::array<std::uint64_t, 7>;

/// For each stage, a hash of what its owner goes on to do with its rows. The branches of a union
/// count by their place, or else the union is where the hash ends.
std::vector<std::uint64_t> downstream_logic(const traced_graph& graph, bool through_unions) {
  std::vector<std::uint64_t> hashes(graph.specs().size());
  for (const stage_id id : graph.running_backwards()) {
    hash_set uses;
    for (const auto [reader, input] : graph.readers_of(id)) {
      const stage_spec& next = graph.at(reader);
      if (next.owner != graph.at(id).owner) continue;
      if (!through_unions && next.role() == stage_role::union_all) continue;
      uses.insert(stable_hash(next.identity.logic, input, hashes[index_of(reader)]));
    }
    hashes[index_of(id)] = stable_hash(uses);
  }
  return hashes;
}

std::map<stage_id, likeness> likenesses_in(const traced_graph& graph) {
  const std::vector<std::uint64_t> whole_use = downstream_logic(graph, true);
  const std::vector<std::uint64_t> branch_use = downstream_logic(graph, false);
  std::map<stage_id, likeness> all;
  for (const stage_id id : graph.running()) {
    const stage_spec& spec = graph.at(id);
    const std::uint64_t rows = graph.upstream(id, &stream_lineage::logic_in_any_order);
    const std::uint64_t own = stable_hash(spec.identity.logic, rows);
    const std::uint64_t exact = stable_hash(own, graph.upstream(id, &stream_lineage::logic));
    const std::uint64_t in_place = stable_hash(exact, whole_use[index_of(id)]);
    const std::string_view name = spec.name;
    all[id] = {stable_hash(in_place, name),
               in_place,
               stable_hash(exact, branch_use[index_of(id)]),
               exact,
               own,
               spec.has_state() ? rows : spec.identity.logic,
               spec.has_state() ? stable_hash(graph.selection(id)) : stable_hash(name)};
  }
  return all;
}

hash_set without(const hash_set& all, const hash_set& left_out) {
  hash_set rest;
  std::ranges::set_difference(all, left_out, std::inserter(rest, rest.end()));
  return rest;
}

/// For each of the stages, the conditions upstream of it and of none of the others.
std::map<stage_id, hash_set> distinctive_conditions(const traced_graph& graph,
                                                    const std::vector<stage_id>& stages) {
  std::map<stage_id, hash_set> conditions;
  std::map<std::uint64_t, std::size_t> uses;
  for (const stage_id id : stages) {
    for (const std::uint64_t each : conditions[id] = graph.selection(id)) ++uses[each];
  }
  for (auto& each : conditions) {
    std::erase_if(each.second, [&](std::uint64_t condition) { return uses[condition] > 1; });
  }
  return conditions;
}

/// How many stages of each owner have each condition.
using condition_counts = std::map<std::pair<std::string_view, std::uint64_t>, std::size_t>;

condition_counts count_conditions(const traced_graph& graph) {
  condition_counts counts;
  for (const stage_id id : graph.running()) {
    const stage_spec& spec = graph.at(id);
    for (const std::uint64_t each : spec.identity.conditions) ++counts[{spec.owner, each}];
  }
  return counts;
}

/// Whether the owner has one of these conditions on one side of an edit, and as often on the other.
bool any_stays(const hash_set& conditions, std::string_view owner, const condition_counts& one,
               const condition_counts& other) {
  return std::ranges::any_of(conditions, [&](std::uint64_t each) {
    const auto here = one.find({owner, each});
    const auto there = other.find({owner, each});
    return here != one.end() && there != other.end() && there->second >= here->second;
  });
}

/// The stages of both graphs that could have each other's state.
struct candidates {
  std::vector<stage_id> old;
  std::vector<stage_id> next;
};

class matcher {
 public:
  matcher(const traced_graph& before, const traced_graph& after)
      : before_(before),
        after_(after),
        old_likeness_(likenesses_in(before)),
        new_likeness_(likenesses_in(after)),
        old_counts_(count_conditions(before)),
        new_counts_(count_conditions(after)) {}

  stage_matches match() && {
    for (const auto& each : grouped_by(state_key)) match_within(each.second);
    pair_in_order(found_.kept, file_key);
    pair_in_order(found_.replaced, [](const traced_graph& graph, stage_id id) {
      return stable_hash(graph.at(id).name);
    });
    pair_in_order(found_.replaced, [](const traced_graph& graph, stage_id id) {
      const stage_spec& spec = graph.at(id);
      const std::string_view owner = spec.owner;
      return accumulates(spec) ? stable_hash(owner, spec.state_identity()) : 0;
    });
    return std::move(found_);
  }

 private:
  static std::uint64_t state_key(const traced_graph& graph, stage_id id) {
    const stage_spec& spec = graph.at(id);
    return stable_hash(spec.owner, spec.role(), spec.state_identity(), spec.spread,
                       spec.can.holds_open, spec.has_state() ? graph.lineage(id) : 0);
  }

  /// Otherwise two sinks would write one file until the old one had finished.
  static std::uint64_t file_key(const traced_graph& graph, stage_id id) {
    const stage_spec& spec = graph.at(id);
    if (!spec.can.holds_open || spec.files_written.empty()) return 0;
    return stable_hash(spec.state_identity(), spec.files_written.front());
  }

  bool is_paired(stage_id next) const {
    return found_.kept.contains(next) || found_.replaced.contains(next);
  }

  /// The stages that have no partner yet, by a key. Those whose key is 0 are left out.
  template <class Key>
  std::map<std::uint64_t, candidates> grouped_by(const Key& key_of) const {
    std::map<std::uint64_t, candidates> groups;
    for (const stage_id id : before_.running()) {
      if (!taken_.contains(id)) groups[key_of(before_, id)].old.push_back(id);
    }
    for (const stage_id id : after_.running()) {
      if (!is_paired(id)) groups[key_of(after_, id)].next.push_back(id);
    }
    groups.erase(0);
    return groups;
  }

  template <class Key>
  void pair_in_order(stage_pairs& pairs, const Key& key_of) {
    for (const auto& each : grouped_by(key_of)) {
      const auto& [old, next] = each.second;
      for (std::size_t i = 0; i < std::min(old.size(), next.size()); ++i) {
        pairs[next[i]] = old[i];
        taken_.insert(old[i]);
      }
    }
  }

  void match_within(const candidates& group) {
    if (group.old.empty() || group.next.empty()) return;
    const bool has_state = before_.at(group.old.front()).has_state();
    if (has_state && group.old.size() == 1 && group.next.size() == 1) {
      return keep(group.old.front(), group.next.front());
    }
    for (std::size_t level = 0; level < likeness().size(); ++level) match_alike(group, level);
    if (has_state) match_by_conditions(group);
  }

  void match_alike(const candidates& group, std::size_t level) {
    std::map<std::uint64_t, candidates> alike;
    for (const stage_id id : group.old) {
      if (!taken_.contains(id)) alike[old_likeness_.at(id)[level]].old.push_back(id);
    }
    for (const stage_id id : group.next) {
      if (!is_paired(id)) alike[new_likeness_.at(id)[level]].next.push_back(id);
    }
    for (const auto& each : alike) {
      const auto& [old, next] = each.second;
      if (old.size() == 1 && next.size() == 1) keep(old.front(), next.front());
    }
  }

  /// A branch whose filter has been edited is still known by a condition that no other has.
  void match_by_conditions(const candidates& group) {
    std::map<std::uint64_t, stage_id> holders;
    for (const auto& [id, conditions] : distinctive_conditions(before_, group.old)) {
      for (const std::uint64_t each : conditions) holders[each] = id;
    }
    std::map<stage_id, std::set<stage_id>> claims;
    std::map<stage_id, std::set<stage_id>> claimants;
    for (const auto& [id, conditions] : distinctive_conditions(after_, group.next)) {
      for (const std::uint64_t each : conditions) {
        const auto holder = holders.find(each);
        if (holder == holders.end()) continue;
        claims[id].insert(holder->second);
        claimants[holder->second].insert(id);
      }
    }
    for (const auto& [id, claimed] : claims) {
      const stage_id old = *claimed.begin();
      const bool is_sure = claimed.size() == 1 && claimants.at(old).size() == 1;
      if (is_sure && !taken_.contains(old) && !is_paired(id)) keep(old, id);
    }
  }

  void keep(stage_id old, stage_id next) {
    const bool is_crossed = accumulates(after_.at(next)) &&
                            (may_have_crossed(old, next) || may_be_another_branch(old, next));
    (is_crossed ? found_.replaced : found_.kept)[next] = old;
    taken_.insert(old);
  }

  /// A condition that was edited is gone, or new. One that the stage has lost to another part of
  /// its query, or gained from one, suggests that the two are not the same branch.
  bool may_be_another_branch(stage_id old, stage_id next) const {
    const std::string_view owner = after_.at(next).owner;
    const hash_set had = before_.selection(old);
    const hash_set has = after_.selection(next);
    return any_stays(without(had, has), owner, old_counts_, new_counts_) ||
           any_stays(without(has, had), owner, new_counts_, old_counts_);
  }

  /// Lineage cannot tell two inputs of the same origins apart, as in a stream joined to itself. One
  /// of them must then still have the conditions that set it off from the other.
  bool may_have_crossed(stage_id old, stage_id next) const {
    const auto inputs = static_cast<std::uint32_t>(after_.at(next).inputs.size());
    if (before_.at(old).inputs.size() != inputs) return true;
    const auto has_stayed = [&](std::uint32_t side, std::uint32_t other) {
      return without(before_.into({old, side}).selection, before_.into({old, other}).selection) ==
             without(after_.into({next, side}).selection, after_.into({next, other}).selection);
    };
    for (std::uint32_t i = 0; i < inputs; ++i) {
      for (std::uint32_t j = 0; j < i; ++j) {
        const bool are_alike = after_.into({next, i}).origins == after_.into({next, j}).origins;
        if (are_alike && !has_stayed(i, j) && !has_stayed(j, i)) return true;
      }
    }
    return false;
  }

  const traced_graph& before_;
  const traced_graph& after_;
  std::map<stage_id, likeness> old_likeness_;
  std::map<stage_id, likeness> new_likeness_;
  condition_counts old_counts_;
  condition_counts new_counts_;
  stage_matches found_;
  /// The old stages that have a partner.
  std::set<stage_id> taken_;
};

}  // namespace

stage_matches match_stages(const traced_graph& before, const traced_graph& after) {
  return matcher(before, after).match();
}

bool have_same_definition(const stage_spec& old, const stage_spec& next) {
  return old.role() == next.role() && old.state_identity() == next.state_identity();
}

}  // namespace cep
