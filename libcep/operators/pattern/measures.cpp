#include "libcep/operators/pattern/measures.hpp"

#include <algorithm>

namespace cep::recognition {
namespace {

constexpr std::uint32_t no_variable = UINT32_MAX;
/// Steps are taken in order, so one slot serves all matches.
constexpr slot_id only_slot = 0;

bool navigates(const match_term& term) {
  return term.kind == term_form::column || term.kind == term_form::classifier ||
         term.kind == term_form::found;
}

schema fields_of(const pattern_spec& spec) {
  schema fields;
  for (const match_term& term : spec.terms) fields.push_back({term.name, term.type});
  return fields;
}

}  // namespace

measures::measures(const pattern_spec& spec, automaton& states, const key_table& keys)
    : spec_(spec),
      states_(states),
      keys_(keys),
      used_terms_(spec.terms.size()),
      columns_(spec.columns, column_mask(spec.columns.size(), true)),
      locator_of_term_(spec.terms.size()),
      shows_variables_(spec.uses(term_form::classifier)) {
  for (const expression& each : spec.columns) mark_columns(each, used_terms_);
  for (std::size_t i = 0; i < used_terms_.size(); ++i) {
    if (used_terms_[i]) add_term(i);
  }
}

std::size_t measures::mapping_for(const variable_set& variables) {
  const std::vector<std::uint8_t> flags(variables.begin(), variables.end());
  const auto known = std::ranges::find(mappings_, flags, &mapped_rows::variables);
  if (known != mappings_.end()) return static_cast<std::size_t>(known - mappings_.begin());
  mappings_.push_back({flags});
  return mappings_.size() - 1;
}

void measures::add_term(std::size_t index) {
  const match_term& term = spec_.terms[index];
  if (term.kind == term_form::aggregate) {
    aggregations_.push_back({index, mapping_for(term.way.variables), aggregate_set({term.call})});
    aggregations_.back().states.allocate();
    for (const expression& each : term.operands) aggregations_.back().operands.emplace_back(each);
  } else if (navigates(term)) {
    const auto known = std::ranges::find(locators_, term.way, &locator::way);
    locator_of_term_[index] = static_cast<std::size_t>(known - locators_.begin());
    if (known == locators_.end()) locators_.push_back({term.way, mapping_for(term.way.variables)});
  }
}

std::size_t measures::size() const {
  std::size_t rows = results_.size();
  for (const aggregation& each : aggregations_) rows = std::max(rows, each.inputs.rows.size());
  return rows;
}

void measures::label(const decision& found, labelled_rows& part) {
  states_.defined().set_match_number(found.number);
  length_ = found.length;
  labels_ = {};
  if (length_ > 0) labels_ = states_.label(part, found.start, length_, ending_of(found));
  const instruction* steps = states_.steps().data();
  for (mapped_rows& mapping : mappings_) {
    mapping.runs.clear();
    mapping.count = 0;
    for (const auto [first, end, taken_at] : labels_) {
      if (mapping.variables[steps[taken_at].variable] == 0) continue;
      mapping.runs.push_back({first, end, mapping.count});
      mapping.count += end - first;
    }
  }
}

void measures::add(const decision& found, labelled_rows& part) {
  if (found.length == 0 && spec_.rows == match_output::omit_empty) return;
  label(found, part);
  if (spec_.rows == match_output::one_row || found.length == 0) {
    add_result(found, part.rows, found.length);
  } else {
    for (const auto [first, end, taken_at] : labels_) {
      if (states_.steps()[taken_at].excluded) continue;
      for (std::uint32_t i = first; i < end; ++i) add_result(found, part.rows, i + 1);
    }
  }
  for (aggregation& each : aggregations_) {
    each.states.note(aggregate_op::clear, only_slot);
    each.added = 0;
  }
}

inline std::uint32_t measures::mapped_rows::place_of(std::size_t index) const {
  const run& holder = *std::prev(std::partition_point(
      runs.begin() + 1, runs.end(), [&](const run& each) { return each.earlier <= index; }));
  return holder.first + static_cast<std::uint32_t>(index) - holder.earlier;
}

inline std::size_t measures::count_seen(std::size_t mapping, bool final, std::uint32_t seen) const {
  const mapped_rows& mapped = mappings_[mapping];
  if (final || seen == length_) return mapped.count;
  const auto* next = std::partition_point(mapped.runs.begin(), mapped.runs.end(),
                                          [&](const auto& each) { return each.end <= seen; });
  if (next == mapped.runs.end()) return mapped.count;
  return next->earlier + seen - std::min(seen, next->first);
}

inline void measures::note_row(located_rows& out, const decision& found, row_store& rows,
                               std::int64_t place) const {
  out.rows.push_back(rows.shifted(found.start, place));
  if (!shows_variables_) return;
  const auto run = std::ranges::partition_point(
      labels_, [&](const label_run& each) { return each.end <= static_cast<std::size_t>(place); });
  out.variables.push_back(run == labels_.end() ? no_variable
                                               : states_.steps()[run->taken_at].variable);
}

void measures::add_result(const decision& found, row_store& rows, std::uint32_t seen) {
  constexpr std::int64_t nowhere = INT64_MIN;
  for (locator& each : locators_) {
    const navigation& way = each.way;
    const std::size_t count = count_seen(each.mapping, way.final, seen);
    const std::size_t index = way.from_first ? way.skipped : count - 1 - way.skipped;
    note_row(each.found, found, rows,
             index < count ? mappings_[each.mapping].place_of(index) + way.shift : nowhere);
  }
  for (aggregation& each : aggregations_) {
    const std::size_t count = count_seen(each.mapping, spec_.terms[each.term].way.final, seen);
    for (; each.added < count; ++each.added) {
      each.states.note(aggregate_op::add, only_slot,
                       static_cast<row_index>(each.inputs.rows.size()));
      note_row(each.inputs, found, rows, mappings_[each.mapping].place_of(each.added));
      each.first_results.push_back(static_cast<row_index>(results_.size()));
    }
    each.states.note(aggregate_op::result, only_slot);
  }
  results_.push_back({&found, rows.at(found.start + std::max(seen, 1U) - 1)});
}

column measures::read(const match_term& term, const located_rows& found) const {
  if (term.kind == term_form::column) return states_.format().gather(found.rows, term.column);
  if (term.kind == term_form::found) return gather_presence(found.rows);
  column_builder names(data_type::varchar);
  for (const std::uint32_t variable : found.variables) {
    append_cell(names,
                variable == no_variable ? cell_view() : cell_view(spec_.variables[variable]));
  }
  return names.finish();
}

column measures::describe_results(const match_term& term,
                                  std::span<const row_index> results) const {
  column_builder facts(term.type);
  for (const row_index result : results) {
    const decision& found = *results_[result].found;
    if (term.kind == term_form::match_time) {
      facts.append(found.place.time);
    } else if (found.kind == decision::form::timeout ||
               found.kind == decision::form::unmatched_row) {
      facts.append_null();
    } else {
      term.kind == term_form::is_match ? facts.append(true) : facts.append(found.number);
    }
  }
  return facts.finish();
}

column measures::aggregate(aggregation& each, row_failures& failures) {
  std::vector<column> terms(spec_.terms.size());
  for (const expression& operand : spec_.terms[each.term].operands) {
    for (const std::size_t i : columns_used(operand)) {
      const match_term& term = spec_.terms[i];
      terms[i] =
          navigates(term) ? read(term, each.inputs) : describe_results(term, each.first_results);
    }
  }
  const batch inputs = batch_of(std::move(terms), each.inputs.rows.size());
  row_failures failed_inputs;
  std::vector<column> operands;
  for (evaluator& operand : each.operands)
    operands.push_back(operand.evaluate(inputs, failed_inputs));
  each.states.run(inputs.with_columns(std::move(operands)));

  row_index next = 0;
  for (const row_failure& failed : failed_inputs) {
    const row_index first = each.first_results[failed.row];
    for (next = std::max(next, first);
         next < results_.size() && results_[next].found == results_[first].found; ++next) {
      failures.push_back({next, failed.reason});
    }
  }
  each.inputs = {};
  each.first_results.clear();
  return each.states.take_results()[0];
}

std::vector<column> measures::compute_terms(row_failures& failures) {
  std::vector<row_ref> own_rows;
  std::vector<key_id> ids;
  for (const result_source& result : results_) {
    spec_.rows == match_output::one_row ? ids.push_back(result.found->key)
                                        : own_rows.push_back(result.own_row);
  }
  const std::vector<column> keys = keys_.columns(ids);
  std::vector<column> terms(spec_.terms.size());
  for (aggregation& each : aggregations_) terms[each.term] = aggregate(each, failures);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const match_term& term = spec_.terms[i];
    if (!used_terms_[i] || term.kind == term_form::aggregate) continue;
    if (navigates(term)) {
      terms[i] = read(term, locators_[locator_of_term_[i]].found);
    } else if (term.kind == term_form::own_column) {
      terms[i] = states_.format().gather(own_rows, term.column);
    } else {
      terms[i] = term.kind == term_form::key ? keys[term.column]
                                             : describe_results(term, all_rows(results_.size()));
    }
  }
  return terms;
}

batch measures::finish(rejected_rows& rejected) {
  if (results_.empty()) return {};
  buffer<timestamp> times(results_.size());
  buffer<std::uint64_t> ties(results_.size());
  for (std::size_t i = 0; i < results_.size(); ++i) {
    times[i] = results_[i].found->place.time;
    ties[i] = results_[i].found->place.tie;
  }
  row_failures failures;
  const batch terms(compute_terms(failures), {times.share(), ties.share()});
  keep_first_of_each_row(failures);
  batch output = columns_.project(terms, failures);
  for (const row_failure& failure : failures) {
    rejected.add(terms.position_at(failure.row), failure.reason,
                 describe_row(terms, failure.row, fields_of(spec_), used_terms_));
  }
  results_.clear();
  for (locator& each : locators_) {
    each.found.rows.clear();
    each.found.variables.clear();
  }
  return output;
}

}  // namespace cep::recognition
