#include "libcep/migration/warnings.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/migration/order_switch.hpp"
#include "libcep/migration/rule_changes.hpp"
#include "libcep/operators/source/instances/instance_stages.hpp"
#include "libcep/operators/source/watermarker_state.hpp"

namespace cep {
namespace {

using label_set = std::set<std::string>;

label_set new_parts(const stage_spec& old, const stage_spec& next, state_part::kind kind) {
  label_set labels;
  for (const state_part& part : next.identity.parts) {
    const auto& had = old.identity.parts;
    if (part.is != kind || std::ranges::find(had, part.id, &state_part::id) != had.end()) continue;
    labels.insert(part.label);
  }
  return labels;
}

/// "'a' is", or "'a', 'b' are".
std::string as_subject(const label_set& labels) {
  const auto quote = [](std::string* out, const std::string& label) { *out += in_quotes(label); };
  return absl::StrJoin(labels, ", ", quote) + (labels.size() == 1 ? " is" : " are");
}

bool is_diverting(const stage_spec& spec) {
  return spec.role() == stage_role::stateful && spec.outputs.size() > diverted_output &&
         spec.outputs[diverted_output].name == diverted_output_name &&
         !spec.wanted[diverted_output].empty();
}

class warner {
 public:
  explicit warner(const graph_change& change)
      : change_(change), before_(change.before()), after_(change.after()) {
    for (const stage_id id : after_.running()) owners_.insert(after_.at(id).owner);
  }

  std::vector<std::string> warn() && {
    for (const stage_change& each : change_.plan()) {
      if (!each.before || only_counts_matches(before_.at(*each.before))) continue;
      if (each.keeps_state()) {
        warn_of_kept(*each.before, *each.after);
      } else {
        warn_of_lost(*each.before, each.after);
      }
    }
    const auto is_edit = [](const stage_change& each) {
      return each.kind != change_kind::kept && each.kind != change_kind::moved;
    };
    if (std::ranges::none_of(change_.plan(), is_edit)) return std::move(lines_);
    const order_switches switches = find_order_switches(change_);
    if (switches.is_too_tangled) {
      lines_.emplace_back(
          "the queries have too many paths to follow, so one that begins or ceases to use event "
          "time may miss rows that wait for the watermark, or see them again");
    }
    warn_of_diverted_rows();
    for (std::string& line : rule_warnings(change_, switches.moves))
      lines_.push_back(std::move(line));
    return std::move(lines_);
  }

 private:
  void warn_of_kept(stage_id old, stage_id next) {
    const stage_spec& spec = after_.at(next);
    if (spec.role() == stage_role::sink &&
        !new_parts(before_.at(old), spec, state_part::kind::heading).empty()) {
      lines_.push_back("the columns or the format of " + in_quotes(spec.name) +
                       " change, so its later lines differ from the earlier ones");
    }
    if (!accumulates(spec) || spec.role() == stage_role::table_join) return;
    const label_set aggregates = new_parts(before_.at(old), spec, state_part::kind::aggregate);
    if (!aggregates.empty()) {
      lines_.push_back(
          fmt::format("{} new to {}, and so NULL in the windows and groups that are open{}",
                      as_subject(aggregates), in_quotes(spec.name),
                      is_filtered(next) ? "; a condition on NULL leaves those out" : ""));
    }
    if (const label_set columns = newly_held(old, next); !columns.empty()) {
      lines_.push_back(fmt::format("{} NULL in the rows that {} already holds", as_subject(columns),
                                   in_quotes(spec.name)));
    }
    if (before_.selection(old) != after_.selection(next)) {
      lines_.push_back(in_quotes(spec.name) +
                       " now gets other rows, and keeps what it has made of the earlier ones");
    }
  }

  void warn_of_lost(stage_id old, std::optional<stage_id> next) {
    const stage_spec& spec = before_.at(old);
    // A table is read again, and whoever removes a whole query expects no more of it.
    if (!accumulates(spec) || spec.role() == stage_role::table_join ||
        !owners_.contains(spec.owner))
      return;
    if (!fill_tables_) fill_tables_ = stages_that_fill_tables(before_);
    if (fill_tables_->contains(old)) return;
    if (!next) return lines_.push_back("what " + in_quotes(spec.name) + " holds is not written");
    const char* reason = "it is not certain which of the old stages it is, or which side is which";
    if (!have_same_definition(spec, after_.at(*next))) {
      reason = "its definition has changed";
    } else if (before_.lineage(old) != after_.lineage(*next)) {
      reason = "its rows come from other sources, or through other joins";
    }
    lines_.push_back(fmt::format("{} starts afresh, and what it held is not written: {}",
                                 in_quotes(after_.at(*next).name), reason));
  }

  /// Rows that a source's instances have aggregated are gone, and each has got to another time.
  void warn_of_diverted_rows() {
    std::set<std::string_view> diverting;
    for (const stage_id id : before_.running()) {
      const stage_spec& old = before_.at(id);
      if (is_diverting(old)) diverting.insert(old.owner);
    }
    for (const stage_id id : after_.running()) {
      const stage_spec& source = after_.at(id);
      if (source.role() != stage_role::watermarker || !diverting.contains(source.owner)) continue;
      for (const std::string_view reader : new_readers_of(id)) {
        lines_.push_back(fmt::format(
            "{} is new to {}, whose instances have each read up to another time, so it may get "
            "only some of the rows before the latest of those",
            in_quotes(reader), in_quotes(source.owner)));
      }
    }
  }

  /// The owners of the first stages with state, and the sinks, that begin to get the source's rows.
  std::set<std::string_view> new_readers_of(stage_id watermarker) const {
    std::set<std::string_view> owners;
    std::vector<edge> unseen = after_.of({watermarker, sorted_rows}).readers;
    for (const edge each : after_.of({watermarker, arrived_rows}).readers) unseen.push_back(each);
    for (std::set<stage_id> seen; !unseen.empty();) {
      const stage_id id = unseen.back().reader;
      unseen.pop_back();
      if (!seen.insert(id).second) continue;
      if (is_stateless(after_.at(id))) {
        for (const edge each : after_.readers_of(id)) unseen.push_back(each);
      } else if (!change_.of_new(id).keeps_state()) {
        owners.insert(after_.at(id).owner);
      }
    }
    return owners;
  }

  /// Whether its query goes on to filter its rows.
  bool is_filtered(stage_id id) const {
    std::vector<stage_id> unseen{id};
    for (std::set<stage_id> seen; !unseen.empty();) {
      const stage_id from = unseen.back();
      unseen.pop_back();
      for (const edge each : after_.of({from}).readers) {
        const stage_spec& reader = after_.at(each.reader);
        if (!reader.identity.conditions.empty()) return true;
        if (is_stateless(reader) && seen.insert(each.reader).second) unseen.push_back(each.reader);
      }
    }
    return false;
  }

  label_set newly_held(stage_id old, stage_id next) const {
    const stage_spec& spec = after_.at(next);
    const label_set redefined = new_parts(before_.at(old), spec, state_part::kind::held_column);
    const auto holds = [&](const std::string& name) {
      return std::ranges::any_of(spec.identity.parts, [&](const state_part& part) {
        return part.is == state_part::kind::held_column && part.label == name;
      });
    };
    label_set labels;
    for (std::uint32_t input = 0; input < spec.inputs.size(); ++input) {
      const schema& columns = after_.columns(spec.inputs[input]);
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const std::string& name = columns[i].name;
        if (!spec.reads[input][i] || !holds(name)) continue;
        if (redefined.contains(name) || was_unread({old, input}, name)) labels.insert(name);
      }
    }
    return labels;
  }

  bool was_unread(edge at, const std::string& name) const {
    const auto index = find_column(before_.columns(before_.stream_into(at)), name);
    return index && !before_.at(at.reader).reads[at.input][*index];
  }

  const graph_change& change_;
  const traced_graph& before_;
  const traced_graph& after_;
  std::set<std::string_view> owners_;
  std::optional<std::set<stage_id>> fill_tables_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> warnings_of(const graph_change& change) { return warner(change).warn(); }

}  // namespace cep
