#include "libcep/migration/order_switch.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "libcep/operators/source/watermarker_state.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// Each view that is read twice doubles the paths through it.
constexpr std::size_t most_path_steps = 2'000'000;

struct traced_path : source_path {
  /// A hash of the logic along it, and its conditions.
  std::uint64_t logic = 0;
  hash_set conditions;
  /// The query that it leaves last.
  std::string_view owner;
};

/// Rules of one stage that have had the same rows.
struct rule_cohort {
  rule_names rules;
  const seen_rows* had_seen = nullptr;
};

/// Follows every path of one graph, depth first, so that paths that begin alike are neighbours.
class path_finder {
 public:
  path_finder(const traced_graph& graph, std::function<bool(stage_id)> keeps_state,
              std::function<bool(stage_id)> runs_rules)
      : graph_(graph), keeps_state_(std::move(keeps_state)), runs_rules_(std::move(runs_rules)) {}

  /// Nothing if there are too many.
  std::optional<std::vector<traced_path>> find() && {
    for (const stage_id id : graph_.running()) {
      if (graph_.at(id).role() != stage_role::watermarker || !keeps_state_(id)) continue;
      for (const bool is_by_time : {true, false}) {
        const auto replay = graph_.replay_of({id, is_by_time});
        const stream_id unpaced{id, is_by_time ? sorted_rows : arrived_rows};
        traced_path start;
        start.from = {id, is_by_time};
        follow(replay ? stream_id{*replay} : unpaced, start);
      }
    }
    return steps_ > most_path_steps ? std::nullopt : std::optional(std::move(found_));
  }

 private:
  bool ends_path(edge at) const {
    const stage_spec& reader = graph_.at(at.reader);
    if (reader.role() == stage_role::table_join && at.input > 0) return false;
    return runs_rules_(at.reader) ||
           (keeps_state_(at.reader) && (reader.has_state() || reader.role() == stage_role::sink));
  }

  void follow(stream_id stream, const traced_path& so_far) {
    for (const edge next : graph_.of(stream).readers) {
      steps_ += so_far.edges.size() + 1;
      if (steps_ > most_path_steps) return;
      const stage_spec& reader = graph_.at(next.reader);
      traced_path path = so_far;
      path.edges.push_back(next);
      if (ends_path(next)) {
        found_.push_back(std::move(path));
        continue;
      }
      path.owner = reader.owner;
      path.conditions.insert(reader.identity.conditions.begin(), reader.identity.conditions.end());
      // The logic of a union depends on its other branches.
      const std::uint64_t own = reader.role() == stage_role::union_all ? 0 : reader.identity.logic;
      for (std::uint32_t output = 0; output < reader.outputs.size(); ++output) {
        path.logic = stable_hash(so_far.logic, own, output);
        follow({next.reader, output}, path);
      }
    }
  }

  const traced_graph& graph_;
  std::function<bool(stage_id)> keeps_state_;
  std::function<bool(stage_id)> runs_rules_;
  std::vector<traced_path> found_;
  std::size_t steps_ = 0;
};

/// The paths of both graphs from one source to one input of an operator, or to one sink.
struct parallel_paths {
  std::vector<const traced_path*> old;
  std::vector<std::size_t> next;
};

/// Of the old paths, the one that a new path is most likely an edit of.
const traced_path* likeliest(const std::vector<const traced_path*>& old, const traced_path& next) {
  const auto best = std::ranges::max_element(old, {}, [&](const traced_path* each) {
    const auto shared = std::ranges::count_if(each->conditions, [&](std::uint64_t condition) {
      return next.conditions.contains(condition);
    });
    return std::tuple(each->owner == next.owner, each->conditions == next.conditions, shared,
                      each->logic == next.logic, each->from.is_by_time == next.from.is_by_time);
  });
  return best == old.end() ? nullptr : *best;
}

class switch_finder {
 public:
  switch_finder(const graph_change& change, const rule_origins& origins,
                const rows_left_out& left_out, std::vector<traced_path> old_paths)
      : change_(change), origins_(origins), left_out_(left_out), old_paths_(std::move(old_paths)) {}

  order_switches find(const std::vector<traced_path>& new_paths) && {
    for (const traced_path& path : old_paths_) {
      const stage_id source = *change_.of_old(path.from.watermarker).after;
      const edge last = path.edges.back();
      if (origins_.before.contains(last.reader)) {
        old_rule_paths_[{source, last.reader}].push_back(&path);
      } else {
        groups_[{source, end_of({*change_.of_old(last.reader).after, last.input})}].old.push_back(
            &path);
      }
    }
    for (const traced_path& path : new_paths) add(path);
    for (const auto& each : groups_) find_pasts(each.second);
    for (const auto& each : rule_groups_) find_pasts(each.second);
    note_moves();
    place_each(0, readers_.size(), 0);
    return std::move(result_);
  }

 private:
  /// What the readers at the end of a path have had of its source.
  struct past {
    bool was_by_time = false;
    std::vector<const seen_rows*> had_seen;

    friend bool operator==(const past&, const past&) = default;
  };

  /// What a new path leads to. A stage of rules counts once for each cohort.
  struct path_reader {
    const traced_path* path = nullptr;
    rule_cohort cohort;
    std::optional<past> had;
  };

  /// The order of a sink's inputs means nothing.
  edge end_of(edge last) const {
    return change_.after().at(last.reader).role() == stage_role::sink ? edge{last.reader} : last;
  }

  void add(const traced_path& path) {
    const stage_id source = path.from.watermarker;
    const auto of_rules = origins_.after.find(path.edges.back().reader);
    if (of_rules == origins_.after.end()) {
      groups_[{source, end_of(path.edges.back())}].next.push_back(readers_.size());
      return readers_.push_back({&path});
    }
    for (const rule_origin& origin : of_rules->second) {
      const auto old = old_rule_paths_.find({source, origin.before});
      if (old == old_rule_paths_.end()) continue;
      followed_.emplace(origin.before, of_rules->first);
      for (rule_cohort& cohort : cohorts_in(origin)) {
        parallel_paths& group = rule_groups_[{source, of_rules->first, cohort.rules.front()}];
        group.old = old->second;
        group.next.push_back(readers_.size());
        readers_.push_back({&path, std::move(cohort)});
      }
    }
  }

  std::vector<rule_cohort> cohorts_in(const rule_origin& origin) const {
    std::vector<rule_cohort> cohorts;
    for (const std::string_view rule : origin.rules) {
      const auto found = left_out_.for_rules.find({origin.before, rule});
      const seen_rows* seen = found == left_out_.for_rules.end() ? nullptr : found->second;
      auto own = std::ranges::find(cohorts, seen, &rule_cohort::had_seen);
      if (own == cohorts.end()) own = cohorts.insert(own, {{}, seen});
      own->rules.push_back(rule);
    }
    return cohorts;
  }

  void set_past(path_reader& reader, const traced_path& old) {
    past& had = reader.had.emplace(past{old.from.is_by_time});
    for (const edge each : old.edges) {
      const auto seen = left_out_.at_edges.find(each);
      if (seen != left_out_.at_edges.end()) had.had_seen.push_back(seen->second);
    }
    if (reader.cohort.had_seen != nullptr) had.had_seen.push_back(reader.cohort.had_seen);
    if (!reader.cohort.rules.empty() && had.was_by_time != reader.path->from.is_by_time)
      result_.regrouped.insert(old.edges.back().reader);
  }

  void note_moves() {
    for (const auto& [id, origins] : origins_.after) {
      for (const auto& [before, rules, has_moved] : origins) {
        if (!has_moved) continue;
        result_.moves.push_back({before, id, rules, followed_.contains({before, id})});
        result_.regrouped.insert(before);
        if (change_.of_new(id).keeps_state()) result_.regrouped.insert(*change_.of_new(id).before);
      }
    }
  }

  /// Whether the path ends at a stage of rules whose saved state is made anew.
  bool leads_to_regrouped(const path_reader& reader) const {
    const stage_change& own = change_.of_new(reader.path->edges.back().reader);
    return !reader.cohort.rules.empty() &&
           (!own.keeps_state() || result_.regrouped.contains(*own.before));
  }

  /// A new path with no past is one that was added, and may begin with any row.
  void find_pasts(const parallel_paths& group) {
    const auto key_of = [](const traced_path& path) {
      return std::tuple(path.owner, path.logic, path.from.is_by_time);
    };
    std::multimap<std::tuple<std::string_view, std::uint64_t, bool>, const traced_path*> unedited;
    for (const traced_path* old : group.old) unedited.emplace(key_of(*old), old);
    std::vector<std::size_t> edited;
    for (const std::size_t i : group.next) {
      const auto key = key_of(*readers_[i].path);
      const auto same = unedited.lower_bound(key);
      if (same == unedited.end() || same->first != key) {
        edited.push_back(i);
        continue;
      }
      set_past(readers_[i], *same->second);
      unedited.erase(same);
    }
    std::vector<const traced_path*> rest;
    rest.reserve(unedited.size());
    for (const auto& each : unedited) rest.push_back(each.second);
    for (const std::size_t i : edited) {
      if (const traced_path* old = likeliest(rest, *readers_[i].path)) set_past(readers_[i], *old);
    }
  }

  /// For paths that share their first `depth` edges: takes together those that share one more.
  void place_each(std::size_t first, std::size_t end, std::size_t depth) {
    while (first < end) {
      std::size_t next = first + 1;
      const edge shared = readers_[first].path->edges[depth];
      while (next < end && readers_[next].path->edges[depth] == shared) ++next;
      place(first, next, depth);
      first = next;
    }
  }

  /// The nearer to the source, the fewer stages there are for missed rows to be taken through.
  void place(std::size_t first, std::size_t end, std::size_t depth) {
    const auto readers = std::span(readers_).subspan(first, end - first);
    const traced_path& path = *readers.front().path;
    if (depth + 1 == path.edges.size() && leads_to_regrouped(readers.front())) {
      for (const path_reader& each : readers) note_switch(path, depth, each.had, each.cohort.rules);
      return;
    }
    std::optional<past> common;
    for (const path_reader& each : readers) {
      if (each.had && common && each.had != common) return place_each(first, end, depth + 1);
      if (each.had) common = each.had;
    }
    note_switch(path, depth, common, {});
  }

  void note_switch(const source_path& path, std::size_t depth, const std::optional<past>& had,
                   const rule_names& rules) {
    if (!had || had == past{path.from.is_by_time}) return;
    result_.found.push_back({path, had->was_by_time, had->had_seen, rules});
    result_.found.back().path.edges.resize(depth + 1);
  }

  const graph_change& change_;
  const rule_origins& origins_;
  const rows_left_out& left_out_;
  std::vector<traced_path> old_paths_;
  /// By the source's watermarker in the new graph, and the old stage.
  std::map<std::pair<stage_id, stage_id>, std::vector<const traced_path*>> old_rule_paths_;
  std::vector<path_reader> readers_;
  /// By the watermarker and the end; for rules, that is a stage and the first of a cohort.
  std::map<std::pair<stage_id, edge>, parallel_paths> groups_;
  std::map<std::tuple<stage_id, stage_id, std::string_view>, parallel_paths> rule_groups_;
  /// Stages of rules, old and new, that have paths from one source.
  std::set<std::pair<stage_id, stage_id>> followed_;
  order_switches result_;
};

}  // namespace

order_switches find_order_switches(const graph_change& change, const rows_left_out& left_out) {
  const rule_origins origins = trace_rules(change);
  auto old_paths =
      path_finder(
          change.before(), [&](stage_id id) { return change.of_old(id).keeps_state(); },
          [&](stage_id id) { return origins.before.contains(id); })
          .find();
  const auto new_paths =
      path_finder(
          change.after(), [&](stage_id id) { return change.of_new(id).keeps_state(); },
          [&](stage_id id) { return origins.after.contains(id); })
          .find();
  if (!old_paths || !new_paths) return {.is_too_tangled = true};
  return switch_finder(change, origins, left_out, *std::move(old_paths)).find(*new_paths);
}

std::set<stage_id> sources_to_rearrange(const graph_change& change,
                                        const order_switches& switches) {
  std::set<stage_id> sources;
  for (const order_switch& each : switches.found) sources.insert(each.path.from.watermarker);
  for (const stage_id id : change.after().running()) {
    const stage_spec& next = change.after().at(id);
    if (next.role() != stage_role::watermarker || !change.of_new(id).keeps_state()) continue;
    const stage_spec& old = change.before().at(*change.of_new(id).before);
    if (old.outputs[sorted_rows].columns != next.outputs[sorted_rows].columns) sources.insert(id);
    for (const watermarker_output output : {sorted_rows, arrived_rows}) {
      if (old.wanted[output].empty() != next.wanted[output].empty()) sources.insert(id);
    }
  }
  return sources;
}

}  // namespace cep
