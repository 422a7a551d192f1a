#include "libcep/migration/stale_tables.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace cep {
namespace {

class stale_table_finder {
 public:
  stale_table_finder(const traced_graph& before, const traced_graph& after, const stage_pairs& kept)
      : before_(before), after_(after), kept_(kept), readers_(after.specs().size()) {
    for (const stage_id id : after.running()) {
      std::set<stage_id>& own = readers_[index_of(id)];
      if (after.at(id).inputs.empty()) own.insert(id);
      for (const stream_id input : after.at(id).inputs) {
        own.insert(readers_behind(input.stage).begin(), readers_behind(input.stage).end());
      }
    }
    for (const stage_id id : after.running_backwards()) note_uses(id);
  }

  std::set<stage_id> find() && {
    for (const stage_id join : joins_) {
      const auto old = kept_.find(join);
      if (old == kept_.end() || !has_same_table(old->second, join)) stale_.insert(join);
    }
    // Reading a file again for one join would give another its rows twice.
    for (std::size_t known = 0; std::exchange(known, stale_.size()) != stale_.size();) {
      for (const stage_id join : joins_) {
        if (stale_.contains(join) || has_stale_reader(table_of(join))) read_again(join);
      }
    }
    for (const stage_id id : after_.running()) {
      if (has_stale_reader(id) && !used_otherwise_.contains(id)) stale_.insert(id);
    }
    return std::move(stale_);
  }

 private:
  const std::set<stage_id>& readers_behind(stage_id id) const { return readers_[index_of(id)]; }
  stage_id table_of(stage_id join) const { return after_.at(join).inputs.front().stage; }

  /// The stages that read it have been noted before it.
  void note_uses(stage_id id) {
    const stage_spec& spec = after_.at(id);
    const bool is_join = spec.role() == stage_role::table_join && has_finite_table(id);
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

  /// Whether the table comes from sources that end, and that the other side does not read.
  bool has_finite_table(stage_id join) const {
    const auto& others = readers_behind(after_.at(join).inputs.back().stage);
    return std::ranges::all_of(readers_behind(table_of(join)), [&](stage_id reader) {
      return after_.at(reader).can.is_finite && !others.contains(reader);
    });
  }

  /// A join holds the columns that it read itself, whatever else was filled.
  bool has_same_table(stage_id old, stage_id join) const {
    const auto is_held = [](bool was_read, bool is_read) { return was_read || !is_read; };
    return before_.into({old, 0}).logic == after_.into({join, 0}).logic &&
           std::ranges::equal(before_.at(old).reads.front(), after_.at(join).reads.front(),
                              is_held);
  }

  bool has_stale_reader(stage_id id) const {
    return std::ranges::any_of(readers_behind(id),
                               [&](stage_id reader) { return stale_.contains(reader); });
  }

  void read_again(stage_id join) {
    stale_.insert(join);
    for (const stage_id reader : readers_behind(table_of(join))) {
      if (after_.at(reader).can.can_restart && !used_otherwise_.contains(reader)) {
        stale_.insert(reader);
      }
    }
  }

  const traced_graph& before_;
  const traced_graph& after_;
  const stage_pairs& kept_;
  /// For each stage, the first stages of the sources that its rows come from.
  std::vector<std::set<stage_id>> readers_;
  std::vector<stage_id> joins_;
  /// Sinks, users' stages, and the stages whose rows reach one by another way than a join's table.
  std::set<stage_id> used_otherwise_;
  std::set<stage_id> stale_;
};

}  // namespace

std::set<stage_id> stages_with_stale_tables(const traced_graph& before, const traced_graph& after,
                                            const stage_pairs& kept) {
  return stale_table_finder(before, after, kept).find();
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
