#include "libcep/migration/catch_up.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/regrouped_rules.hpp"
#include "libcep/migration/source_backlog.hpp"

namespace cep {
namespace {

/// The ties of the rows, which are their numbers in their source, and how far their times go.
seen_rows listed(const std::vector<batch>& parts) {
  seen_rows all;
  for (const batch& rows : parts) {
    for (const row_index row : rows.rows()) all.ties.push_back(rows.position_at(row).tie);
    all.until = std::max(all.until, rows.times()[rows.rows().back()]);
  }
  std::ranges::sort(all.ties);
  return all;
}

seen_rows together(const std::vector<const seen_rows*>& parts) {
  seen_rows all;
  for (const seen_rows* each : parts) {
    all.ties.insert(all.ties.end(), each->ties.begin(), each->ties.end());
    all.until = std::max(all.until, each->until);
  }
  std::ranges::sort(all.ties);
  return all;
}

std::vector<batch> without(const std::vector<batch>& parts, const seen_rows& left_out) {
  std::vector<batch> rest;
  for (const batch& rows : parts) {
    buffer<row_index> kept;
    for (const row_index row : rows.rows()) {
      if (!std::ranges::binary_search(left_out.ties, rows.position_at(row).tie))
        kept.push_back(row);
    }
    if (!kept.empty()) rest.push_back(rows.select(kept.share()));
  }
  return rest;
}

class switcher {
 public:
  switcher(const graph_change& change, const order_switches& switches, const snapshot& old,
           const row_mapper& map, migrated_state& into)
      : change_(change),
        after_(change.after()),
        map_(map),
        into_(into),
        rules_(change, switches, old, into.saved) {
    for (const stage_id id : change.before().running()) {
      for (const seen_rows& seen : saved_of(old, change.before().at(id).name).seen) {
        left_out_.at_edges[{id, seen.input}] = &seen;
      }
    }
    rules_.list_left_out(left_out_);
    for (const stage_id id : sources_to_rearrange(change, switches))
      backlogs_.try_emplace(id, change, id, old);
  }

  void run() && {
    for (const order_switch& each : find_order_switches(change_, left_out_).found) mend(each);
    for (const auto& each : backlogs_) each.second.store(into_);
    std::move(rules_).store(into_.saved);
  }

 private:
  void mend(const order_switch& change) {
    const source_path& path = change.path;
    const seen_rows seen = together(change.had_seen);
    if (change.was_by_time == path.from.is_by_time) return leave_out(change, seen);
    forget_time(path.edges.back().reader);
    source_backlog& backlog = backlogs_.at(path.from.watermarker);
    if (!backlog.was_flowing(change.was_by_time)) return;
    const std::vector<batch> due = without(backlog.rows(change.was_by_time), seen);
    const std::vector<batch>& coming = backlog.rows(path.from.is_by_time);
    leave_out(change, listed(without(coming, listed(due))));
    const edge first = path.edges.front();
    supply(change, backlog.converted(without(due, listed(coming)), path.from.is_by_time,
                                     after_.at(first.reader).reads[first.input]));
  }

  /// Stages that were fed in order of arrival, or will be, need no time, and theirs may go back.
  void forget_time(stage_id id) {
    if (!timeless_.insert(id).second) return;
    if (const auto state = into_.saved.find(after_.at(id).name); state != into_.saved.end()) {
      state->second.time = start_of_time;
    }
    for (const edge next : after_.readers_of(id)) forget_time(next.reader);
  }

  /// Whether each stage before the path's last has this role, or is stateless.
  bool passes_only(const source_path& path, stage_role role) const {
    return std::ranges::all_of(std::span(path.edges).first(path.edges.size() - 1), [&](edge each) {
      return after_.at(each.reader).role() == stage_role::stateless ||
             after_.at(each.reader).role() == role;
    });
  }

  void leave_out(const order_switch& change, seen_rows seen) {
    const source_path& path = change.path;
    if (seen.ties.empty()) return;
    // Behind a union or an operator, a row no longer has its number.
    if (!passes_only(path, stage_role::stateless)) return warn(path, "see again", seen.ties.size());
    const edge last = path.edges.back();
    seen.input = last.input;
    if (change.rules.empty()) {
      into_.saved[after_.at(last.reader).name].seen.push_back(std::move(seen));
    } else {
      rules_.catch_up_of(last.reader, change.rules).seen = std::move(seen);
    }
  }

  void supply(const order_switch& change, batch missed) {
    const source_path& path = change.path;
    if (missed.empty()) return;
    if (!passes_only(path, stage_role::union_all)) return warn(path, "miss", missed.size());
    // They are overdue, and at the start of time they need not wait for the source's next row.
    if (!path.from.is_by_time) {
      missed = missed.with_order({buffer<timestamp>(missed.size(), start_of_time).share()});
    }
    std::vector<batch> rows{std::move(missed)};
    for (std::size_t i = 1; i < path.edges.size(); ++i) {
      rows = map_(path.edges[i - 1], rows).outputs.at(after_.stream_into(path.edges[i]).output);
    }
    const edge last = path.edges.back();
    if (change.rules.empty()) return add_waiting_rows(after_, last, std::move(rows), into_.saved);
    std::vector<batch>& theirs = rules_.catch_up_of(last.reader, change.rules).missed;
    theirs.insert(theirs.end(), rows.begin(), rows.end());
  }

  void warn(const source_path& path, std::string_view outcome, std::size_t rows) {
    into_.warnings.push_back(
        fmt::format("{} may {} up to {} of {}, which it now reads {} through a step that it shares",
                    in_quotes(after_.at(path.edges.back().reader).owner), outcome,
                    counted(rows, "row"), in_quotes(after_.at(path.from.watermarker).owner),
                    path.from.is_by_time ? "by event time" : "in order of arrival"));
  }

  const graph_change& change_;
  const traced_graph& after_;
  const row_mapper& map_;
  migrated_state& into_;
  regrouped_rules rules_;
  rows_left_out left_out_;
  std::map<stage_id, source_backlog> backlogs_;
  std::set<stage_id> timeless_;
};

}  // namespace

void catch_up(const graph_change& change, const snapshot& old, const row_mapper& map,
              migrated_state& into) {
  switcher(change, find_order_switches(change), old, map, into).run();
}

}  // namespace cep
