#include "libcep/migration/stale_tables.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "libcep/operators/join/join.hpp"

namespace cep {
namespace {

class stale_table_finder {
 public:
  stale_table_finder(const wiring& before, const wiring& after,
                     const std::map<stage_id, stage_id>& predecessors)
      : before_(before), after_(after), predecessors_(predecessors) {
    for (const wired_actor& each : after.actors()) running_.insert(each.stage);
    std::for_each(running_.rbegin(), running_.rend(), [this](stage_id id) { note_uses(id); });
  }

  std::set<stage_id> find() && {
    for (const stage_id join : joins_) {
      const auto old = predecessors_.find(join);
      if (old == predecessors_.end() || !has_same_table(old->second, join)) stale_.insert(join);
    }
    // Reading a file again for one join would give another its rows twice.
    for (std::size_t known = 0; std::exchange(known, stale_.size()) != stale_.size();) {
      for (const stage_id join : joins_) {
        if (stale_.contains(join) || has_stale_source(table_of(join).stage)) read_again(join);
      }
    }
    for (const stage_id id : running_) {
      if (has_stale_source(id) && !used_otherwise_.contains(id)) stale_.insert(id);
    }
    return std::move(stale_);
  }

 private:
  const graph_stage& at(stage_id id) const { return after_.stages().at(id); }
  stream_id table_of(stage_id join) const { return at(join).inputs.front(); }

  /// Its readers have been noted before it.
  void note_uses(stage_id id) {
    const bool is_join =
        at(id).plan.identity.role == stage_role::table_join && has_finite_table(id);
    if (is_join) joins_.push_back(id);
    if (at(id).plan.outputs.empty() || at(id).name == owner_name(at(id).name)) {
      if (!at(id).inputs.empty()) used_otherwise_.insert(id);
    }
    if (!used_otherwise_.contains(id)) return;
    for (std::size_t i = is_join ? 1 : 0; i < at(id).inputs.size(); ++i) {
      used_otherwise_.insert(at(id).inputs[i].stage);
    }
  }

  /// Whether the table comes from sources that end, and that the other side does not read.
  bool has_finite_table(stage_id join) const {
    const auto& others = after_.sources_of(at(join).inputs.back().stage);
    const auto& sources = after_.sources_of(table_of(join).stage);
    return std::all_of(sources.begin(), sources.end(), [&](actor_id source) {
      const named_stream* stream = after_.stages().find_stream(after_.stage_of(source).name);
      return stream != nullptr && stream->finite &&
             !std::binary_search(others.begin(), others.end(), source);
    });
  }

  bool has_same_table(stage_id old_join, stage_id join) {
    const stream_id was = before_.stages().at(old_join).inputs.front();
    return rows_still_suit(before_, was, after_, table_of(join)) &&
           is_made_alike(was, table_of(join));
  }

  bool is_made_alike(stream_id was, stream_id is) {
    if (!compared_.emplace(was, is).second) return !different_.contains({was, is});
    const graph_stage& old = before_.stages().at(was.stage);
    const graph_stage& next = at(is.stage);
    const bool alike =
        was.output == is.output && owner_name(old.name) == owner_name(next.name) &&
        old.plan.description == next.plan.description &&
        std::equal(old.inputs.begin(), old.inputs.end(), next.inputs.begin(), next.inputs.end(),
                   [&](stream_id left, stream_id right) { return is_made_alike(left, right); });
    if (!alike) different_.emplace(was, is);
    return alike;
  }

  bool has_stale_source(stage_id id) const {
    const auto& sources = after_.sources_of(id);
    return std::any_of(sources.begin(), sources.end(),
                       [&](actor_id source) { return stale_.contains(after_.at(source).stage); });
  }

  void read_again(stage_id join) {
    stale_.insert(join);
    for (const actor_id source : after_.sources_of(table_of(join).stage)) {
      const auto& files = after_.stage_of(source).plan.files_read;
      const bool is_file = files.size() == 1 && files[0] != "-" && files[0] != "/dev/stdin";
      const stage_id id = after_.at(source).stage;
      if (is_file && !used_otherwise_.contains(id)) stale_.insert(id);
    }
  }

  const wiring& before_;
  const wiring& after_;
  const std::map<stage_id, stage_id>& predecessors_;
  std::set<stage_id> running_;
  std::vector<stage_id> joins_;
  /// Sinks, users' stages, and the stages whose rows reach one by another way than a join's table.
  std::set<stage_id> used_otherwise_;
  std::set<std::pair<stream_id, stream_id>> compared_;
  std::set<std::pair<stream_id, stream_id>> different_;
  std::set<stage_id> stale_;
};

}  // namespace

std::set<stage_id> stages_with_stale_tables(const wiring& before, const wiring& after,
                                            const std::map<stage_id, stage_id>& predecessors) {
  return stale_table_finder(before, after, predecessors).find();
}

bool rows_still_suit(const wiring& before, stream_id was, const wiring& after, stream_id is) {
  if (before.stages().columns(was) != after.stages().columns(is)) return false;
  const column_mask& filled = before.wanted(was.stage)[was.output];
  const column_mask& needed = after.wanted(is.stage)[is.output];
  return std::equal(filled.begin(), filled.end(), needed.begin(), needed.end(),
                    [](bool is_filled, bool is_needed) { return is_filled || !is_needed; });
}

}  // namespace cep
