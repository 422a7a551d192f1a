#include "libcep/plan/bind/match_terms.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "libcep/data/schema.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

using recognition::match_term;
using recognition::navigation;
using recognition::term_form;

bool is_call(const sql::expression& written, std::string_view one, std::string_view other) {
  return written.kind == sql::expression_kind::call &&
         (written.function == one || written.function == other);
}

/// Checks a call that is neither a scalar function's nor an aggregate's.
void check_call(const sql::expression& call, std::size_t least, std::size_t most,
                bool takes_semantics = false) {
  const std::string name = in_quotes(call.function);
  if (call.arguments.size() < least || call.arguments.size() > most) {
    throw user_error(most == 0 ? name + " takes no arguments"
                               : fmt::format("{} takes {} or {} arguments", name, least, most),
                     call.where);
  }
  if (call.distinct || call.filter || call.ignore_nulls) {
    throw user_error(
        name + " takes no DISTINCT, FILTER, IGNORE NULLS or RESPECT NULLS in a pattern",
        call.where);
  }
  if (call.semantics != sql::match_semantics::unstated && !takes_semantics) {
    throw user_error("RUNNING and FINAL are for aggregates, FIRST and LAST, and not for " + name,
                     call.where);
  }
}

std::string name_by(const navigation& way, std::string text) {
  const auto wrap = [&](const char* function, std::int64_t offset, std::int64_t usual) {
    text =
        fmt::format("{}({}{})", function, text, offset == usual ? "" : fmt::format(", {}", offset));
  };
  if (way.from_first || way.skipped > 0 || way.final) {
    wrap(way.from_first ? "FIRST" : "LAST", way.skipped, 0);
  }
  if (way.final) text = "FINAL " + text;
  if (way.shift != 0) wrap(way.shift < 0 ? "PREV" : "NEXT", std::abs(way.shift), 1);
  return text;
}

bool same_term(const match_term& one, const match_term& other) {
  return one.kind == other.kind && one.way == other.way && one.column == other.column &&
         one.call.name == other.call.name && one.operands == other.operands;
}

}  // namespace

match_terms::match_terms(recognition::pattern_spec& spec, const catalog& functions,
                         const scope& names)
    : spec_(spec),
      functions_(functions),
      names_(names),
      all_{"", recognition::variable_set(spec.variables.size(), true)} {
  for (std::size_t i = 0; i < spec.variables.size(); ++i) {
    sets_.push_back({spec.variables[i], recognition::variable_set(spec.variables.size())});
    sets_.back().members[i] = true;
  }
}

void match_terms::add_subset(const sql::pattern_subset& subset) {
  if (find(subset.name.text) != nullptr) {
    throw user_error(in_quotes(subset.name.text) + " is already a pattern variable or a subset",
                     subset.name.where);
  }
  recognition::variable_set members(spec_.variables.size());
  for (const sql::identifier& member : subset.members) members[resolve_variable(member)] = true;
  sets_.push_back({subset.name.text, std::move(members)});
}

const named_variables* match_terms::find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      sets_, [&](const named_variables& each) { return same_name(each.name, name); });
  return found == sets_.end() ? nullptr : &*found;
}

const named_variables& match_terms::resolve(const sql::identifier& name) const {
  if (const named_variables* found = find(name.text)) return *found;
  std::vector<std::string> known;
  known.reserve(sets_.size());
  for (const named_variables& each : sets_) known.push_back(each.name);
  throw user_error(in_quotes(name.text) + " is not a variable of the PATTERN", name.where,
                   suggest(name.text, known));
}

std::size_t match_terms::resolve_variable(const sql::identifier& name) const {
  const auto index = static_cast<std::size_t>(&resolve(name) - sets_.data());
  if (index < spec_.variables.size()) return index;
  throw user_error(in_quotes(name.text) + " is a subset, and only a variable can stand here",
                   name.where);
}

expression match_terms::bind_condition(const sql::expression& written, std::size_t variable) {
  defined_ = variable;
  return binder().bind_condition(written);
}

expression match_terms::bind_measure(const sql::expression& written) {
  defined_.reset();
  return binder().bind(written);
}

expression match_terms::add(match_term term) {
  auto known = std::ranges::find_if(spec_.terms,
                                    [&](const match_term& each) { return same_term(each, term); });
  if (known == spec_.terms.end()) known = spec_.terms.insert(known, std::move(term));
  return make_column(static_cast<std::size_t>(known - spec_.terms.begin()), known->type,
                     known->name);
}

expression_binder match_terms::binder() {
  return {functions_, names_, defined_ ? "DEFINE" : "MEASURES",
          [this](const sql::expression& written) { return bind_special(written); }};
}

std::optional<expression> match_terms::bind_special(const sql::expression& written) {
  if (written.kind == sql::expression_kind::name) return bind_name(written);
  if (written.kind != sql::expression_kind::call || written.over) return std::nullopt;
  if (written.function == "classifier") return bind_classifier(written);
  if (is_call(written, "match_number", "match_rowtime")) return bind_match_fact(written);
  if (is_call(written, "prev", "next") || is_call(written, "first", "last")) {
    return bind_navigation(written);
  }
  if (functions_.is_aggregate(written.function)) return bind_aggregate(written);
  return std::nullopt;
}

match_term match_terms::refer(const named_variables& variables, const std::string& name,
                              const location& where) {
  if (enclosing_.variables != nullptr && enclosing_.variables->members != variables.members) {
    throw user_error(
        fmt::format("the columns in {} must all have the same pattern variable, or all have none",
                    in_quotes(enclosing_.call->function)),
        where);
  }
  if (enclosing_.call != nullptr) enclosing_.variables = &variables;
  navigation way = enclosing_.way.value_or(navigation());
  // The last row of a variable is the row in hand while that row is being tried for it.
  const bool is_aggregated = enclosing_.call != nullptr && !enclosing_.way;
  const bool is_in_hand = is_aggregated || (defined_ && variables.members[*defined_] &&
                                            !way.from_first && way.skipped == 0);
  const named_variables& meant = is_in_hand ? all_ : variables;
  way.variables = meant.members;
  return {.name = name_by(way, meant.name.empty() ? name : meant.name + "." + name), .way = way};
}

expression match_terms::bind_name(const sql::expression& written) {
  const std::string text = sql::dotted(written.path);
  const std::size_t dot = text.find('.');
  const named_variables* variables = &all_;
  std::vector<sql::identifier> path = written.path;
  if (dot != std::string::npos) {
    const sql::identifier prefix{text.substr(0, dot), path.front().where};
    const std::vector<sql::identifier> rest{{text.substr(dot + 1), path.back().where}};
    const bool is_prefixed = find(prefix.text) != nullptr;
    const bool has_rest =
        is_prefixed ? names_.look_up(rest).has_value() : names_.find(rest) != nullptr;
    if ((is_prefixed && has_rest) || ((is_prefixed || has_rest) && !names_.look_up(path))) {
      variables = &resolve(prefix);
      path = rest;
    }
  }
  return substitute(names_.resolve(path).value,
                    [&](const expression& part) -> std::optional<expression> {
                      if (!part.as_column()) return std::nullopt;
                      match_term term = refer(*variables, part.name(), written.where);
                      term.type = part.type();
                      term.column = *part.as_column();
                      return add(std::move(term));
                    });
}

expression match_terms::bind_classifier(const sql::expression& call) {
  check_call(call, 0, 1);
  const named_variables* variables = &all_;
  for (const sql::expression& argument : call.arguments) {
    if (argument.kind != sql::expression_kind::name) {
      throw user_error("CLASSIFIER takes the name of a pattern variable or a subset",
                       argument.where);
    }
    variables = &resolve({sql::dotted(argument.path), argument.where});
  }
  match_term term = refer(*variables, "CLASSIFIER()", call.where);
  term.kind = term_form::classifier;
  term.type = data_type::varchar;
  navigation& way = term.way;
  // A partial match then has far less to remember.
  if (defined_ && way.shift < 0 && way.is_current())
    way.skipped = static_cast<std::uint32_t>(-std::exchange(way.shift, 0));
  return add(std::move(term));
}

expression match_terms::bind_match_fact(const sql::expression& call) {
  check_call(call, 0, 0);
  if (call.function == "match_number") return add({"MATCH_NUMBER()", term_form::match_number});
  if (defined_) {
    throw user_error(in_quotes(call.function) + " can be used in MEASURES, but not in DEFINE",
                     call.where, "make it a measure, and filter the matches with WHERE");
  }
  return add({"MATCH_ROWTIME()", term_form::match_time, data_type::timestamp});
}

void match_terms::enter(const sql::expression& call, std::optional<navigation> way) {
  if (enclosing_.call != nullptr) {
    throw user_error(fmt::format("{} cannot be used inside {}", in_quotes(call.function),
                                 in_quotes(enclosing_.call->function)),
                     call.where, "only FIRST or LAST can be nested, directly in PREV or NEXT");
  }
  enclosing_ = {&call, std::move(way)};
}

bool match_terms::is_final(const sql::expression& call) const {
  if (call.semantics != sql::match_semantics::final) return false;
  if (defined_) throw user_error("FINAL can be used in MEASURES, but not in DEFINE", call.where);
  return spec_.rows != recognition::match_output::one_row;
}

std::uint32_t match_terms::offset_of(const sql::expression& call, std::uint32_t otherwise) const {
  if (call.arguments.size() < 2) return otherwise;
  const sql::expression& written = call.arguments[1];
  const std::string what = "the offset of " + in_quotes(call.function);
  const std::int64_t offset =
      count_of(expression_binder{functions_, names_, what}.bind(written), what, written.where);
  if (offset > INT32_MAX) {
    throw user_error(fmt::format("{} is over {}", what, INT32_MAX), written.where);
  }
  return static_cast<std::uint32_t>(offset);
}

expression match_terms::bind_navigation(const sql::expression& call) {
  navigation way;
  const sql::expression* argument = &call;
  if (is_call(*argument, "prev", "next")) {
    check_call(*argument, 1, 2);
    way.shift = std::int64_t{offset_of(*argument, 1)} * (argument->function == "prev" ? -1 : 1);
    argument = &argument->arguments.front();
  }
  if (is_call(*argument, "first", "last") && !argument->over) {
    check_call(*argument, 1, 2, true);
    way.from_first = argument->function == "first";
    way.skipped = offset_of(*argument, 0);
    way.final = is_final(*argument);
    argument = &argument->arguments.front();
  }
  enter(call, way);
  expression result = binder().bind(*argument);
  if (enclosing_.variables == nullptr) {
    throw user_error(in_quotes(call.function) + " needs a column or CLASSIFIER() to read",
                     call.where);
  }
  if (!result.as_column()) {
    // Where there is no such row, even COALESCE(A.x, 0) is NULL.
    match_term found = refer(*enclosing_.variables, "*", call.where);
    found.kind = term_form::found;
    found.type = data_type::boolean;
    result = make_case({add(std::move(found)), result}, call.where);
  }
  enclosing_ = {};
  return result;
}

expression match_terms::bind_aggregate(const sql::expression& call) {
  enter(call, std::nullopt);
  sql::expression plain = call;
  plain.semantics = sql::match_semantics::unstated;
  if (call.function == "count" && plain.arguments.size() == 1) {
    sql::expression& counted = plain.arguments.front();
    if (counted.kind == sql::expression_kind::star && !counted.path.empty()) {
      enclosing_.variables = &resolve({sql::dotted(counted.path), counted.where});
      counted.path.clear();
    }
  }
  const planned_aggregate planned = binder().bind_aggregate(plain);
  const named_variables* named = std::exchange(enclosing_, {}).variables;
  const named_variables& variables = named == nullptr ? all_ : *named;

  std::vector<std::size_t> places(planned.operands.size());
  std::iota(places.begin(), places.end(), 0);
  auto next = places.cbegin();
  return add({.name = planned.name + (variables.name.empty() ? "" : " of " + variables.name),
              .kind = term_form::aggregate,
              .type = planned.function.result,
              .way = {.variables = variables.members, .final = is_final(call)},
              .call = planned.over_columns(next),
              .operands = planned.operands});
}

}  // namespace cep
