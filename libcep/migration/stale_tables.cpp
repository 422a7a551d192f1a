#include "libcep/migration/stale_tables.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace cep {
namespace {

/// As a join does that gives the rows of its table which nothing has matched.
bool remembers_matches(const stage_spec& join) {
  return std::ranges::count(join.identity.parts, state_part::kind::aggregate, &state_part::is) > 0;
}

/// Which sources of a graph fill the tables of its joins, and what else reads them.
class table_uses {
 public:
  explicit table_uses(const traced_graph& graph)
      : graph_(graph), readers_(graph.specs().size()), streams_(graph.specs().size()) {
    for (const stage_id id : graph.running()) note_readers(id);
    for (const stage_id id : graph.running_backwards()) note_uses(id);
  }

  /// Those whose tables come from sources that end, and that the other side does not read.
  const std::vector<stage_id>& joins() const { return joins_; }
  stage_id table_of(stage_id join) const { return graph_.at(join).inputs.front().stage; }
  stage_id stream_of(stage_id join) const { return graph_.at(join).inputs.back().stage; }
  /// The first stages of the sources that its rows come from.
  const std::set<stage_id>& readers_behind(stage_id id) const { return readers_[index_of(id)]; }
  /// The same, without the tables that its rows were only looked up in.
  const std::set<stage_id>& streams_behind(stage_id id) const { return streams_[index_of(id)]; }
  /// Whether it is a sink or a user's stage, or its rows reach one by another way than a table.
  bool is_used_otherwise(stage_id id) const { return used_otherwise_.contains(id); }
  bool can_read_again(stage_id reader) const {
    return graph_.at(reader).can.can_restart && !is_used_otherwise(reader);
  }

 private:
  void note_readers(stage_id id) {
    const stage_spec& spec = graph_.at(id);
    std::set<stage_id>& readers = readers_[index_of(id)];
    std::set<stage_id>& streams = streams_[index_of(id)];
    if (spec.inputs.empty()) readers = streams = {id};
    for (const stream_id input : spec.inputs) {
      readers.insert(readers_behind(input.stage).begin(), readers_behind(input.stage).end());
      streams.insert(streams_behind(input.stage).begin(), streams_behind(input.stage).end());
    }
    if (has_finite_table(id) && !remembers_matches(spec)) streams = streams_behind(stream_of(id));
  }

  /// The stages that read it have been noted before it.
  void note_uses(stage_id id) {
    const stage_spec& spec = graph_.at(id);
    const bool is_join = has_finite_table(id);
    if (is_join) joins_.push_back(id);
    if (spec.role() == stage_role::sink ||
        (spec.role() == stage_role::custom && spec.has_state())) {
      used_otherwise_.insert(id);
    }
    if (!used_otherwise_.contains(id)) return;
    for (std::size_t i = is_join ? 1 : 0; i < spec.inputs.size(); ++i) {
      used_otherwise_.insert(spec.inputs[i].stage);
    }
  }

  bool has_finite_table(stage_id join) const {
    if (graph_.at(join).role() != stage_role::table_join) return false;
    const auto& others = streams_behind(stream_of(join));
    return std::ranges::all_of(readers_behind(table_of(join)), [&](stage_id reader) {
      return graph_.at(reader).can.is_finite && !others.contains(reader);
    });
  }

  const traced_graph& graph_;
  std::vector<std::set<stage_id>> readers_;
  std::vector<std::set<stage_id>> streams_;
  std::vector<stage_id> joins_;
  std::set<stage_id> used_otherwise_;
};

class stale_table_finder {
 public:
  stale_table_finder(const traced_graph& before, const traced_graph& after, const stage_pairs& kept,
                     const table_edits& edits)
      : before_(before), after_(after), kept_(kept), edits_(edits), uses_(after) {}

  std::set<stage_id> find() && {
    for (const stage_id join : uses_.joins()) {
      const auto old = kept_.find(join);
      if (old == kept_.end() || !has_same_table(old->second, join) || needs_edit(join))
        stale_.insert(join);
    }
    // Reading a file again for one join would give another its rows twice.
    for (std::size_t known = 0; std::exchange(known, stale_.size()) != stale_.size();) {
      for (const stage_id join : uses_.joins()) {
        if (stale_.contains(join) || (has_stale_reader(uses_.table_of(join)) && !is_spent(join)))
          read_again(join);
      }
    }
    for (const stage_id id : after_.running()) {
      if (has_stale_reader(id) && !uses_.is_used_otherwise(id)) stale_.insert(id);
    }
    return std::move(stale_);
  }

 private:
  /// A join holds the columns that it read itself, whatever else was filled.
  bool has_same_table(stage_id old, stage_id join) const {
    const auto is_held = [](bool was_read, bool is_read) { return was_read || !is_read; };
    return before_.into({old, 0}).logic == after_.into({join, 0}).logic &&
           std::ranges::equal(before_.at(old).reads.front(), after_.at(join).reads.front(),
                              is_held);
  }

  /// Of a join that is kept. One that only fills another's table runs again with that.
  bool is_spent(stage_id join) const {
    return !edits_.sources.empty() && uses_.is_used_otherwise(join) &&
           edits_.finished.contains(before_.at(kept_.at(join)).name);
  }

  bool needs_edit(stage_id join) const {
    const auto is_edited = [&](stage_id reader) {
      return edits_.sources.contains(after_.at(reader).name);
    };
    return uses_.is_used_otherwise(join) && !is_spent(join) &&
           std::ranges::any_of(uses_.readers_behind(uses_.table_of(join)), is_edited);
  }

  bool has_stale_reader(stage_id id) const {
    return std::ranges::any_of(uses_.readers_behind(id),
                               [&](stage_id reader) { return stale_.contains(reader); });
  }

  void read_again(stage_id join) {
    stale_.insert(join);
    for (const stage_id reader : uses_.readers_behind(uses_.table_of(join))) {
      if (uses_.can_read_again(reader)) stale_.insert(reader);
    }
  }

  const traced_graph& before_;
  const traced_graph& after_;
  const stage_pairs& kept_;
  const table_edits& edits_;
  table_uses uses_;
  std::set<stage_id> stale_;
};

}  // namespace

std::vector<replaceable_table> replaceable_tables(const traced_graph& graph) {
  const table_uses uses(graph);
  // The sources of one join's table are read again together, or not at all.
  std::set<stage_id> fixed;
  const auto is_fixed = [&](stage_id reader) {
    return fixed.contains(reader) || !uses.can_read_again(reader);
  };
  for (std::size_t known = SIZE_MAX; std::exchange(known, fixed.size()) != fixed.size();) {
    for (const stage_id join : uses.joins()) {
      const std::set<stage_id>& readers = uses.readers_behind(uses.table_of(join));
      if ((uses.is_used_otherwise(join) && remembers_matches(graph.at(join))) ||
          std::ranges::any_of(readers, is_fixed)) {
        fixed.insert(readers.begin(), readers.end());
      }
    }
  }
  std::map<stage_id, replaceable_table> found;
  for (const stage_id join : uses.joins()) {
    if (!uses.is_used_otherwise(join)) continue;
    const std::set<stage_id>& streams = uses.streams_behind(uses.stream_of(join));
    for (const stage_id reader : uses.readers_behind(uses.table_of(join))) {
      if (is_fixed(reader)) continue;
      replaceable_table& table = found.try_emplace(reader, replaceable_table{reader}).first->second;
      table.loaders.insert(uses.table_of(join));
      table.stream_readers.insert(streams.begin(), streams.end());
    }
  }
  std::vector<replaceable_table> tables;
  tables.reserve(found.size());
  for (auto& each : found) tables.push_back(std::move(each.second));
  return tables;
}

std::set<stage_id> stages_that_fill_tables(const traced_graph& graph) {
  const table_uses uses(graph);
  std::set<stage_id> found;
  if (uses.joins().empty()) return found;
  for (const stage_id id : graph.running()) {
    if (!uses.is_used_otherwise(id)) found.insert(id);
  }
  return found;
}

std::set<stage_id> stages_with_stale_tables(const traced_graph& before, const traced_graph& after,
                                            const stage_pairs& kept, const table_edits& edits) {
  return stale_table_finder(before, after, kept, edits).find();
}

bool rows_still_suit(const traced_graph& before, edge was, const traced_graph& after, edge is) {
  const stream_id old = before.stream_into(was);
  if (before.columns(old) != after.columns(after.stream_into(is))) return false;
  const column_mask& filled = before.at(old.stage).wanted[old.output];
  const column_mask& needed = after.at(is.reader).reads[is.input];
  return std::equal(needed.begin(), needed.end(), filled.begin(),
                    [](bool is_needed, bool is_filled) { return is_filled || !is_needed; });
}

}  // namespace cep
