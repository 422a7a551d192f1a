#include "libcep/migration/order_switch.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "libcep/operators/rules/rule_parts.hpp"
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
  /// The names of the rules that run along it.
  std::set<std::string_view> rules;
};

/// Follows every path of one graph, depth first, so that paths that begin alike are neighbours.
class path_finder {
 public:
  path_finder(const traced_graph& graph, std::function<bool(stage_id)> keeps_state)
      : graph_(graph), keeps_state_(std::move(keeps_state)) {}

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
  void follow(stream_id stream, const traced_path& so_far) {
    for (const edge next : graph_.of(stream).readers) {
      steps_ += so_far.edges.size() + 1;
      if (steps_ > most_path_steps) return;
      const stage_spec& reader = graph_.at(next.reader);
      traced_path path = so_far;
      path.edges.push_back(next);
      if (keeps_state_(next.reader) && (reader.has_state() || reader.role() == stage_role::sink)) {
        found_.push_back(std::move(path));
        continue;
      }
      path.owner = reader.owner;
      path.conditions.insert(reader.identity.conditions.begin(), reader.identity.conditions.end());
      for (const state_part& part : reader.identity.parts) {
        if (part.is == rule_sets::logic_part) path.rules.insert(part.label);
      }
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
  std::vector<traced_path> found_;
  std::size_t steps_ = 0;
};

/// The paths of both graphs from one source to one input of an operator, or to one sink.
struct parallel_paths {
  std::vector<const traced_path*> old;
  std::vector<std::size_t> next;
};

/// Of the old paths, the one that a new path is most likely an edit of.
const traced_path* likeliest(std::vector<const traced_path*> old, const traced_path& next) {
  // A rule goes by its name, so one is never an edit of another.
  std::erase_if(old, [&](const traced_path* each) {
    const auto is_shared = [&](std::string_view rule) { return next.rules.contains(rule); };
    return !next.rules.empty() && !each->rules.empty() &&
           std::ranges::none_of(each->rules, is_shared);
  });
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
  switch_finder(const graph_change& change, const std::set<edge>& leaving_out,
                std::vector<traced_path> old_paths, std::vector<traced_path> new_paths)
      : change_(change),
        leaving_out_(leaving_out),
        old_paths_(std::move(old_paths)),
        paths_(std::move(new_paths)),
        pasts_(paths_.size()) {}

  std::vector<order_switch> find() && {
    std::map<std::pair<stage_id, edge>, parallel_paths> groups;
    for (const traced_path& path : old_paths_) {
      const edge last{*change_.of_old(path.edges.back().reader).after, path.edges.back().input};
      groups[{*change_.of_old(path.from.watermarker).after, end_of(last)}].old.push_back(&path);
    }
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      groups[{paths_[i].from.watermarker, end_of(paths_[i].edges.back())}].next.push_back(i);
    }
    for (const auto& each : groups) find_pasts(each.second);
    place_each(0, paths_.size(), 0);
    return std::move(found_);
  }

 private:
  /// What the readers at the end of a path have had of its source.
  struct past {
    bool was_by_time = false;
    std::optional<edge> had_seen;

    friend bool operator==(const past&, const past&) = default;
  };

  /// The order of a sink's inputs means nothing.
  edge end_of(edge last) const {
    return change_.after().at(last.reader).role() == stage_role::sink ? edge{last.reader} : last;
  }

  past past_of(const traced_path& old) const {
    const auto seen =
        std::ranges::find_if(old.edges, [&](edge each) { return leaving_out_.contains(each); });
    return {old.from.is_by_time, seen == old.edges.end() ? std::nullopt : std::optional(*seen)};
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
      const auto same = unedited.lower_bound(key_of(paths_[i]));
      if (same == unedited.end() || same->first != key_of(paths_[i])) {
        edited.push_back(i);
        continue;
      }
      pasts_[i] = past_of(*same->second);
      unedited.erase(same);
    }
    std::vector<const traced_path*> rest;
    rest.reserve(unedited.size());
    for (const auto& each : unedited) rest.push_back(each.second);
    for (const std::size_t i : edited) {
      if (const traced_path* old = likeliest(rest, paths_[i])) pasts_[i] = past_of(*old);
    }
  }

  /// For paths that share their first `depth` edges: takes together those that share one more.
  void place_each(std::size_t first, std::size_t end, std::size_t depth) {
    while (first < end) {
      std::size_t next = first + 1;
      while (next < end && paths_[next].edges[depth] == paths_[first].edges[depth]) ++next;
      place(first, next, depth);
      first = next;
    }
  }

  /// The nearer to the source, the fewer stages there are for missed rows to be taken through.
  void place(std::size_t first, std::size_t end, std::size_t depth) {
    std::optional<past> common;
    for (const auto& each : std::span(pasts_).subspan(first, end - first)) {
      if (each && common && each != common) return place_each(first, end, depth + 1);
      if (each) common = each;
    }
    source_path path = static_cast<const source_path&>(paths_[first]);
    if (!common || common == past{path.from.is_by_time}) return;
    path.edges.resize(depth + 1);
    found_.push_back({std::move(path), common->was_by_time, common->had_seen});
  }

  const graph_change& change_;
  const std::set<edge>& leaving_out_;
  std::vector<traced_path> old_paths_;
  std::vector<traced_path> paths_;
  std::vector<std::optional<past>> pasts_;
  std::vector<order_switch> found_;
};

}  // namespace

order_switches find_order_switches(const graph_change& change, const std::set<edge>& leaving_out) {
  auto old_paths = path_finder(change.before(), [&](stage_id id) {
                     return change.of_old(id).keeps_state();
                   }).find();
  auto new_paths = path_finder(change.after(), [&](stage_id id) {
                     return change.of_new(id).keeps_state();
                   }).find();
  if (!old_paths || !new_paths) return {.is_too_tangled = true};
  return {switch_finder(change, leaving_out, *std::move(old_paths), *std::move(new_paths)).find()};
}

std::set<stage_id> sources_to_rearrange(const graph_change& change) {
  std::set<stage_id> sources;
  for (const order_switch& each : find_order_switches(change).found) {
    sources.insert(each.path.from.watermarker);
  }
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
