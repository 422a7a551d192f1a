#include "libcep/migration/waiting_rows.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libcep/data/column_parts.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

class collecting_emitter final : public emitter {
 public:
  collecting_emitter(const stage_plan& plan, mapped_rows& into) : plan_(plan), into_(into) {}

  void emit(std::size_t output, batch rows) override {
    if (rows.empty()) return;
    // As an outbox does. With ties, they would come after later rows of their time, which have
    // none.
    if (plan_.outputs.at(output).ties == tie_source::none)
      rows = rows.with_order({rows.order().times});
    into_.outputs.at(output).push_back(std::move(rows));
  }
  std::size_t budget() const override { return SIZE_MAX; }

 private:
  const stage_plan& plan_;
  mapped_rows& into_;
};

mapped_rows map_rows(const wiring& actors, edge into, const std::vector<batch>& rows) {
  const graph_stage& described = actors.stages().at(into.reader);
  const auto made =
      described.plan.make({.name = described.name, .wanted = actors.wanted(into.reader)});
  auto* const interleaved = dynamic_cast<interleaved_stage*>(made.get());
  mapped_rows mapped{std::vector<std::vector<batch>>(described.plan.outputs.size())};
  collecting_emitter out(described.plan, mapped);
  for (const batch& each : rows) {
    if (interleaved == nullptr) {
      made->on_batch(into.input, each, out);
      continue;
    }
    std::vector<batch> inputs(described.inputs.size());
    inputs[into.input] = each;
    const row_run all{into.input, static_cast<std::uint32_t>(each.size())};
    interleaved->on_batches(inputs, {&all, 1}, out);
  }
  mapped.rejected = made->report().rows_rejected;
  return mapped;
}

void forward(const wiring& actors, const traced_graph& graph, edge at,
             const std::vector<batch>& rows, forwarded_rows& into) {
  if (rows.empty()) return;
  if (!is_stateless(graph.at(at.reader))) return into.arrivals.push_back({at, rows});
  const mapped_rows mapped = map_rows(actors, at, rows);
  into.rejected += mapped.rejected;
  for (std::uint32_t output = 0; output < mapped.outputs.size(); ++output) {
    for (const edge next : graph.of({at.reader, output}).readers) {
      forward(actors, graph, next, mapped.outputs[output], into);
    }
  }
}

template <class Tie>
batch with_ties(const batch& rows, const Tie& tie_of) {
  buffer<std::uint64_t> ties(rows.stored_rows(), 0);
  for (const row_index row : rows.rows()) ties[row] = tie_of(row);
  return rows.with_order({rows.order().times, ties.share()});
}

std::uint64_t first_tie_of(std::uint32_t input) { return std::uint64_t{input} << tie_input_shift; }

class rehomer {
 public:
  rehomer(const graph_change& change, migrated_state& into)
      : change_(change), before_(change.before()), after_(change.after()), into_(into) {}

  /// Rows that have been numbered keep their numbers, so the count goes with them.
  void keep_waiting(stage_id id, const saved_stage& old) {
    for (const waiting_rows& waiting : old.waiting) {
      const edge was{id, waiting.input};
      const auto is = change_.successor_of(was);
      if (!is) {
        if (!is_table(was)) drop(id, waiting.batches);
        continue;
      }
      saved_stage& state = into_.saved[after_.at(is->reader).name];
      state.waiting.push_back({is->input, reshaped(waiting.batches, was, *is)});
      if (after_.at(is->reader).spread == distribution::single) continue;
      state.numbered.resize(after_.at(is->reader).inputs.size());
      state.numbered[is->input] = old.numbered.at(was.input);
      if (is->input == was.input) continue;
      for (batch& rows : state.waiting.back().batches) {
        rows = with_ties(rows, [&](row_index row) {
          return rows.position_at(row).tie - first_tie_of(was.input) + first_tie_of(is->input);
        });
      }
    }
  }

  void take_forwarded(stage_id origin, const forwarded_rows& forwarded) {
    for (const auto& [was, batches] : forwarded.arrivals) {
      if (const auto is = change_.successor_of(was)) {
        add_waiting_rows(after_, *is, reshaped(batches, was, *is), into_.saved);
      } else if (!is_table(was)) {
        drop(origin, batches);
      }
    }
    if (forwarded.rejected == 0) return;
    into_.warnings.push_back(fmt::format(
        "{} rejected {} of those that were waiting for {}", in_quotes(before_.at(origin).owner),
        counted(forwarded.rejected, "row"), in_quotes(before_.at(origin).name)));
  }

  void report() const {
    for (const stage_id id : with_gaps_) {
      into_.warnings.push_back("columns that are new to " + in_quotes(after_.at(id).name) +
                               " are NULL in the rows that were waiting for it");
    }
    for (const auto& [id, rows] : dropped_) {
      into_.dropped[before_.at(id).name] += rows;
      into_.warnings.push_back(
          fmt::format("{} rows that were waiting for {} have no place in the changed topology",
                      rows, in_quotes(before_.at(id).name)));
    }
  }

 private:
  /// Its rows are read again, if anything still needs them.
  bool is_table(edge was) const {
    return before_.at(was.reader).role() == stage_role::table_join && was.input == 0;
  }

  void drop(stage_id id, const std::vector<batch>& batches) {
    for (const batch& rows : batches) dropped_[id] += rows.size();
  }

  /// The same rows with the columns of the new edge. Those go by name, unless only names differ.
  std::vector<batch> reshaped(std::vector<batch> batches, edge was, edge is) {
    const schema& from = before_.columns(before_.stream_into(was));
    const schema& to = after_.columns(after_.stream_into(is));
    const bool is_alike =
        before_.into(was).logic == after_.into(is).logic && from.size() == to.size();
    for (batch& rows : batches) {
      std::vector<column> columns(to.size());
      for (std::size_t i = 0; i < to.size(); ++i) {
        const bool is_in_place = i < from.size() && (is_alike || from[i].name == to[i].name);
        const auto old = is_in_place ? i : find_column(from, to[i].name);
        if (old && from[*old].type == to[i].type) columns[i] = rows.column_at(*old);
      }
      rows = rows.with_columns(std::move(columns));
      if (fill_with_nulls(rows, to, after_.at(is.reader).reads[is.input]))
        with_gaps_.insert(is.reader);
    }
    return batches;
  }

  const graph_change& change_;
  const traced_graph& before_;
  const traced_graph& after_;
  migrated_state& into_;
  std::set<stage_id> with_gaps_;
  std::map<stage_id, std::size_t> dropped_;
};

}  // namespace

row_mapper mapper_of(const wiring& actors) {
  return
      [&actors](edge into, const std::vector<batch>& rows) { return map_rows(actors, into, rows); };
}

forwarded_by_stage forward_waiting_rows(const wiring& actors, const snapshot& saved) {
  const auto has_none = [](const auto& each) { return each.second.waiting.empty(); };
  if (std::ranges::all_of(saved, has_none)) return {};
  const traced_graph graph(specs_of(actors));
  forwarded_by_stage all;
  for (const stage_id id : graph.running()) {
    if (!is_stateless(graph.at(id))) continue;
    for (const waiting_rows& waiting : saved_of(saved, graph.at(id).name).waiting) {
      forward(actors, graph, {id, waiting.input}, waiting.batches, all[id]);
    }
  }
  return all;
}

void rehome_waiting_rows(const graph_change& change, const snapshot& old,
                         const forwarded_by_stage& forwarded, migrated_state& into) {
  rehomer rows(change, into);
  std::vector<stage_id> passed_over;
  for (const stage_id id : change.before().running()) {
    const saved_stage& state = saved_of(old, change.before().at(id).name);
    const auto has_place = [&](const waiting_rows& waiting) {
      return change.successor_of({id, waiting.input}).has_value();
    };
    if (forwarded.contains(id) && !std::ranges::all_of(state.waiting, has_place)) {
      passed_over.push_back(id);
    } else {
      rows.keep_waiting(id, state);
    }
  }
  for (const stage_id id : passed_over) rows.take_forwarded(id, forwarded.at(id));
  rows.report();
}

void add_waiting_rows(const traced_graph& graph, edge at, std::vector<batch> rows, snapshot& into) {
  if (rows.empty()) return;
  const stage_spec& reader = graph.at(at.reader);
  saved_stage& state = into[reader.name];
  if (reader.spread != distribution::single) {
    state.numbered.resize(reader.inputs.size());
    std::uint64_t& numbered = state.numbered[at.input];
    for (batch& each : rows) {
      each = with_ties(each, [&](row_index) { return first_tie_of(at.input) + numbered++; });
    }
  }
  state.waiting.push_back({at.input, std::move(rows)});
}

bool fill_with_nulls(batch& rows, const schema& columns, const column_mask& needed) {
  std::vector<column> filled = rows.columns();
  bool had_gaps = false;
  for (std::size_t i = 0; i < std::min(columns.size(), needed.size()); ++i) {
    if (filled.at(i).present() || !needed[i]) continue;
    filled[i] = null_column(columns[i].type, rows.stored_rows());
    had_gaps = true;
  }
  if (had_gaps) rows = rows.with_columns(std::move(filled));
  return had_gaps;
}

}  // namespace cep
