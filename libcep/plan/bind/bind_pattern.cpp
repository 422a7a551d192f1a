#include "libcep/plan/bind/bind_pattern.hpp"

#include <algorithm>

#include "libcep/data/schema.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/match_terms.hpp"
#include "libcep/plan/bind/order_by.hpp"
#include "libcep/plan/bind/projection.hpp"

namespace cep {
namespace {

using recognition::match_output;
using recognition::match_term;
using recognition::row_pattern;
using recognition::skip_rule;

match_output output_of(sql::rows_per_match rows) {
  switch (rows) {
    case sql::rows_per_match::one: return match_output::one_row;
    case sql::rows_per_match::all: return match_output::all_rows;
    case sql::rows_per_match::all_omit_empty: return match_output::omit_empty;
    case sql::rows_per_match::all_with_unmatched: break;
  }
  return match_output::with_unmatched;
}

class pattern_binder {
 public:
  pattern_binder(binder& script, const sql::match_table& match, const location& where,
                 const from_context& context)
      : script_(script), match_(match), rows_(script.bind_table(*match.input, context)) {
    spec_.where = where;
    spec_.rows = output_of(match.rows);
    spec_.show_timeouts = match.show_timeouts;
  }

  relation bind() {
    arrange_input();
    spec_.input = rows_.node->columns;
    spec_.pattern = convert(match_.steps);
    script_.check_width(spec_.variables.size() + match_.subsets.size(), match_.steps.where);
    match_terms terms(spec_, script_.functions(), rows_.names);
    for (const sql::pattern_subset& subset : match_.subsets) terms.add_subset(subset);
    bind_conditions(terms);
    bind_skip(terms);
    bind_output(terms);
    mark_times();

    const row_facts& facts = rows_.node->facts;
    const node_ptr node = make_node(match_op{std::move(spec_), script_.options()}, {rows_.node},
                                    facts.timed ? time_use::needed : time_use::unneeded,
                                    {.timed = facts.timed, .finite = facts.finite});
    return {node, scope_of(node->columns)};
  }

 private:
  /// Puts the rows in order, and gives them their keys as columns.
  void arrange_input() {
    const expression_binder values = script_.expressions(rows_.names, "ORDER BY");
    for (const sql::sort_key& each : match_.order_by) {
      order_.push_back({require_key(values.bind(each.key), each.key.where), each.descending,
                        each.nulls_first.value_or(false)});
    }
    if (match_.within) bind_within(*match_.within);
    if (match_.show_timeouts && !match_.within) {
      throw user_error("SHOW TIMEOUT MATCHES needs a time limit", spec_.where,
                       "add WITHIN INTERVAL '10' SECOND after the PATTERN");
    }
    if (!order_.empty()) {
      const location& where = match_.order_by.front().key.where;
      rows_.node = match_.within || follows_time(*rows_.node, order_)
                       ? make_time_order(rows_.node, order_, where)
                       : make_order_by(rows_.node, order_, std::nullopt, where);
    }
    for (const sql::expression& each : match_.partition_by) {
      keys_.push_back(
          require_key(script_.expressions(rows_.names, "PARTITION BY").bind(each), each.where));
    }
    const located_columns keyed = append(rows_.node, keys_, spec_.where);
    rows_.node = keyed.node;
    spec_.partition = keyed.indexes;
  }

  void bind_within(const sql::expression& written) {
    const field* time = nullptr;
    if (order_.empty()) {
      require_event_time(*rows_.node, "WITHIN", written.where);
    } else if (order_.front().descending) {
      throw user_error("WITHIN needs the rows in ascending order of time",
                       match_.order_by.front().key.where);
    } else {
      order_by_time(rows_.node, order_.front().key, "WITHIN", match_.order_by.front().key.where);
      time = &rows_.node->columns[*order_.front().key.as_column()];
    }
    spec_.within = length_of(script_.expressions(rows_.names, "WITHIN").bind(written), time,
                             "WITHIN", written.where);
    if (*spec_.within <= duration::zero()) {
      throw user_error("WITHIN must be longer than zero", written.where);
    }
  }

  row_pattern convert(const sql::pattern& written) {
    if (written.kind == sql::pattern_kind::partition_end && spec_.within) {
      throw user_error("$ cannot be used with WITHIN: a partition ends only when the input does",
                       written.where);
    }
    if (written.kind == sql::pattern_kind::exclusion &&
        spec_.rows == match_output::with_unmatched) {
      throw user_error("{- -} cannot be used with WITH UNMATCHED ROWS", written.where);
    }
    if (written.most && written.least > *written.most) {
      throw user_error("this quantifier's least count is above its greatest", written.where);
    }
    row_pattern pattern{written.kind, 0, {}, written.least, written.most, written.reluctant};
    for (const sql::pattern& part : written.parts) pattern.parts.push_back(convert(part));
    if (written.kind != sql::pattern_kind::variable) return pattern;
    const auto known = std::ranges::find_if(spec_.variables, [&](const std::string& name) {
      return same_name(name, written.variable);
    });
    pattern.variable = static_cast<std::size_t>(known - spec_.variables.begin());
    if (known == spec_.variables.end()) spec_.variables.push_back(written.variable);
    return pattern;
  }

  void bind_conditions(match_terms& terms) {
    std::vector<const sql::expression*> written(spec_.variables.size());
    for (const sql::named_expression& each : match_.define) {
      if (std::exchange(written[terms.resolve_variable(*each.name)], &each.value) != nullptr) {
        throw user_error(in_quotes(each.name->text) + " is defined twice", each.name->where,
                         "join the conditions with AND");
      }
    }
    // In the pattern's order, so that saved state does not depend on that of DEFINE.
    for (std::size_t i = 0; i < written.size(); ++i) {
      spec_.conditions.push_back(written[i] == nullptr ? make_constant(true)
                                                       : terms.bind_condition(*written[i], i));
    }
  }

  void bind_skip(const match_terms& terms) {
    if (match_.skip == sql::after_match::past_last_row) return;
    spec_.skip = skip_rule::to_next_row;
    if (match_.skip == sql::after_match::to_next_row) return;
    spec_.skip = skip_rule::to_variable;
    spec_.skip_target = {terms.resolve(match_.skip_target).members,
                         match_.skip == sql::after_match::to_first};
  }

  void add_output(const std::string& name, const expression& computed, const location& where) {
    if (std::ranges::any_of(spec_.output, [&](const field& each) { return each.name == name; })) {
      throw user_error("the pattern's result would have two columns named " + in_quotes(name),
                       where, "give the measure another name");
    }
    spec_.columns.push_back(computed);
    spec_.output.push_back({name, computed.type()});
  }

  void add_input_column(match_terms& terms, const std::string& name, const expression& source) {
    if (std::ranges::count(shown_, std::pair(name, source)) != 0) return;
    shown_.emplace_back(name, source);
    add_output(name,
               substitute(source,
                          [&](const expression& part) -> std::optional<expression> {
                            if (!part.as_column()) return std::nullopt;
                            return terms.add({.name = part.name(),
                                              .kind = match_term::form::own_column,
                                              .type = part.type(),
                                              .column = *part.as_column()});
                          }),
               spec_.where);
  }

  std::string name_of(const sql::expression& written, const expression& bound) const {
    return written.kind == sql::expression_kind::name ? rows_.names.resolve(written.path).name
                                                      : to_string(bound);
  }

  /// The keys and the measures; for ALL ROWS, the ORDER BY columns between them, and then the rest.
  void bind_output(match_terms& terms) {
    const bool all_rows = spec_.rows != match_output::one_row;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const std::string name = name_of(match_.partition_by[i], keys_[i]);
      if (all_rows) {
        add_input_column(terms, name, keys_[i]);
      } else {
        add_output(name, terms.add({name, match_term::form::key, keys_[i].type(), {}, i}),
                   match_.partition_by[i].where);
      }
    }
    for (std::size_t i = 0; all_rows && i < order_.size(); ++i) {
      const sql::expression& key = match_.order_by[i].key;
      if (key.kind != sql::expression_kind::name || rows_.names.resolve(key.path).hidden) continue;
      add_input_column(terms, name_of(key, order_[i].key), order_[i].key);
    }
    for (const sql::named_expression& each : match_.measures) add_measure(terms, each);
    for (const scope_column& each : rows_.names.columns) {
      if (all_rows && !each.hidden && !each.qualified_only)
        add_input_column(terms, each.name, each.value);
    }
    if (spec_.output.empty()) {
      throw user_error("this pattern's result has no columns", spec_.where,
                       "add MEASURES, such as MEASURES count(*) AS n");
    }
    script_.check_width(spec_.output.size(), spec_.where);
  }

  void add_measure(match_terms& terms, const sql::named_expression& written) {
    expression measure = terms.bind_measure(written.value);
    if (spec_.uses(match_term::form::match_time)) {
      require_event_time(*rows_.node, "MATCH_ROWTIME", written.value.where);
    }
    if (spec_.rows == match_output::with_unmatched) {
      measure = make_case(
          {terms.add({"matched", match_term::form::is_match, data_type::boolean}), measure});
    }
    add_output(written.name->text, measure, written.name->where);
  }

  /// A result is final at most WITHIN after its first row, which bounds the lag of its times.
  void mark_times() {
    const bool is_bounded = spec_.within && spec_.look_ahead() == 0;
    for (std::size_t i = 0; i < spec_.output.size(); ++i) {
      if (!spec_.columns[i].as_column()) continue;
      const match_term& term = spec_.terms[*spec_.columns[i].as_column()];
      if (term.kind == match_term::form::match_time) spec_.output[i].time = time_attribute();
      const bool is_stored =
          term.kind == match_term::form::column || term.kind == match_term::form::own_column;
      if (!is_bounded || !is_stored || term.way.shift != 0 || !spec_.input[term.column].time)
        continue;
      time_attribute time = *spec_.input[term.column].time;
      time.lag = saturating_add(timestamp(time.lag), *spec_.within).time_since_epoch();
      spec_.output[i].time = time;
    }
  }

  binder& script_;
  const sql::match_table& match_;
  relation rows_;
  std::vector<order_key> order_;
  std::vector<expression> keys_;
  /// The input's columns that the output has so far.
  std::vector<std::pair<std::string, expression>> shown_;
  recognition::pattern_spec spec_;
};

}  // namespace

relation bind_pattern(binder& script, const sql::match_table& match, const location& where,
                      const from_context& context) {
  return pattern_binder(script, match, where, context).bind();
}

}  // namespace cep
