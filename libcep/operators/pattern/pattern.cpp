#include "libcep/operators/pattern/pattern.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/aggregate/aggregate_set.hpp"
#include "libcep/operators/pattern/pattern_stage.hpp"
#include "libcep/operators/pattern/row_store.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/operators/rejected_rows.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep::recognition {
namespace {

/// PREV(price) for the second row of a match reads its first, and needs nothing kept for it.
std::size_t look_behind(const pattern_spec& spec, const program& steps) {
  const std::vector<std::size_t> earliest = earliest_places(steps, spec.variables.size());
  std::int64_t furthest = 0;
  const auto reach = [&](const navigation& way, std::size_t variable) {
    furthest = std::max(furthest, -way.shift - static_cast<std::int64_t>(earliest[variable]));
  };
  const auto visit = [&](const expression& reader, std::optional<std::size_t> defined) {
    for (const std::size_t index : columns_used(reader)) {
      const navigation& way = spec.terms[index].way;
      for (std::size_t i = 0; way.shift < 0 && i < way.variables.size(); ++i) {
        if (defined && way.is_current() ? i == *defined : way.variables[i]) reach(way, i);
      }
    }
  };
  for (std::size_t i = 0; i < spec.conditions.size(); ++i) visit(spec.conditions[i], i);
  for (const expression& each : spec.columns) visit(each, std::nullopt);
  return static_cast<std::size_t>(furthest);
}

std::string quantifier_text(const row_pattern& repeated) {
  const std::uint64_t least = repeated.least;
  std::string text =
      fmt::format("{{{},{}}}", least, repeated.most ? std::to_string(*repeated.most) : "");
  if (repeated.most == least) text = fmt::format("{{{}}}", least);
  if (!repeated.most && least < 2) text = least == 0 ? "*" : "+";
  if (repeated.most == 1U && least == 0) text = "?";
  return repeated.reluctant ? text + "?" : text;
}

std::string pattern_text(const row_pattern& pattern, const pattern_spec& spec) {
  std::string parts;
  for (const row_pattern& part : pattern.parts) {
    const bool bracketed =
        part.kind == pattern_kind::sequence || part.kind == pattern_kind::alternation ||
        (part.kind == pattern_kind::repetition && pattern.kind == pattern_kind::repetition);
    if (&part != pattern.parts.data()) {
      parts += pattern.kind == pattern_kind::sequence      ? " "
               : pattern.kind == pattern_kind::alternation ? " | "
                                                           : ", ";
    }
    parts += bracketed ? "(" + pattern_text(part, spec) + ")" : pattern_text(part, spec);
  }
  switch (pattern.kind) {
    case pattern_kind::variable: return spec.variables[pattern.variable];
    case pattern_kind::permutation: return "PERMUTE(" + parts + ")";
    case pattern_kind::exclusion: return "{- " + parts + " -}";
    case pattern_kind::repetition: return parts + quantifier_text(pattern);
    case pattern_kind::partition_start: return "^";
    case pattern_kind::partition_end: return "$";
    default: return parts;
  }
}

std::string describe(const pattern_spec& spec) {
  std::string text = "match (" + pattern_text(spec.pattern, spec) + ")" +
                     describe_keys(spec.input, spec.partition);
  if (spec.within) text += " within " + to_string(*spec.within);
  for (std::size_t i = 0; i < spec.variables.size(); ++i) {
    if (conjuncts(spec.conditions[i]).empty()) continue;
    text += fmt::format("; {} as {}", spec.variables[i], to_string(spec.conditions[i]));
  }
  return text;
}

std::string describe_columns(const pattern_spec& spec) {
  std::string text;
  for (const expression& each : spec.columns)
    text += (text.empty() ? "; gives " : ", ") + to_string(each);
  return text;
}

std::string describe_variables(const variable_set& variables) {
  std::string flags;
  for (const bool member : variables) flags += member ? '1' : '0';
  return flags;
}

/// What `identify` hashes, in words.
std::string define(const compiled_pattern& pattern) {
  const pattern_spec& spec = pattern.spec;
  std::string text =
      fmt::format("{}; skip {} {} {}; unmatched {}; numbered {}; rows {} {}", describe(spec),
                  static_cast<int>(spec.skip), describe_variables(spec.skip_target.variables),
                  spec.skip_target.from_first, spec.rows == match_output::with_unmatched,
                  spec.uses(term_form::match_number), pattern.look_behind, spec.look_ahead());
  for (const std::vector<std::size_t>& columns :
       {spec.partition, row_format::stored_columns(spec)}) {
    for (const std::size_t i : columns) {
      text += fmt::format("; {} {}", spec.input[i].name, to_string(spec.input[i].type));
    }
  }
  for (const expression& condition : spec.conditions) {
    for (const std::size_t i : columns_used(condition)) {
      text += "; " + describe_variables(spec.terms[i].way.variables);
    }
  }
  return text;
}

std::uint64_t hash_steps(const row_pattern& pattern) {
  std::vector<std::uint64_t> parts;
  parts.reserve(pattern.parts.size());
  for (const row_pattern& part : pattern.parts) parts.push_back(hash_steps(part));
  return stable_hash(pattern.kind, pattern.variable, parts, pattern.least, pattern.most,
                     pattern.reluctant);
}

std::uint64_t hash_way(const navigation& way) {
  return stable_hash(way.variables, way.from_first, way.skipped, way.shift, way.final);
}

/// The measures count only by what they need to have kept.
stage_identity identify(const compiled_pattern& pattern, const column_ids& ids) {
  const pattern_spec& spec = pattern.spec;
  column_ids stored = pattern.stored_ids;
  std::ranges::sort(stored);
  stage_identity identity{
      .role = stage_role::stateful,
      .state =
          stable_hash(hash_matching(spec, ids), stored, spec.rows == match_output::with_unmatched,
                      spec.uses(term_form::match_number), pattern.look_behind, spec.look_ahead())};
  add_held_columns(spec.input, ids, mask_of(spec.input, row_format::stored_columns(spec)),
                   identity);
  return identity;
}

}  // namespace

bool navigation::is_current() const {
  return !from_first && skipped == 0 && !final && std::ranges::count(variables, false) == 0;
}

bool pattern_spec::uses(term_form kind) const {
  return std::ranges::count(terms, kind, &match_term::kind) != 0;
}

std::size_t pattern_spec::look_ahead() const {
  column_mask in_conditions(terms.size());
  for (const expression& each : conditions) mark_columns(each, in_conditions);
  std::int64_t furthest = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    // To a condition, the variable of a row that is still to come is NULL whatever that row is.
    if (terms[i].kind == term_form::classifier && in_conditions[i]) continue;
    furthest = std::max(furthest, terms[i].way.shift);
  }
  return static_cast<std::size_t>(furthest);
}

bool pattern_spec::conditions_use(term_form kind) const {
  column_mask read(terms.size());
  for (const expression& each : conditions) mark_columns(each, read);
  // An aggregate's operands read terms that were added before it.
  for (std::size_t i = terms.size(); i-- > 0;) {
    if (!read[i]) continue;
    if (terms[i].kind == kind) return true;
    for (const expression& each : terms[i].operands) mark_columns(each, read);
  }
  return false;
}

column_ids term_ids(const pattern_spec& spec, const column_ids& ids) {
  column_ids terms;
  terms.reserve(spec.terms.size());
  for (const match_term& term : spec.terms) {
    std::uint64_t subject = 0;
    if (term.kind == term_form::column || term.kind == term_form::own_column) {
      subject = ids[term.column];
    } else if (term.kind == term_form::key) {
      subject = ids[spec.partition[term.column]];
    } else if (term.kind == term_form::aggregate) {
      // The operands read terms that were added before this one.
      column_ids operands;
      for (const expression& each : term.operands) operands.push_back(hash_over(each, terms));
      subject = aggregate_id(term.call, operands);
    }
    const bool passes_on = term.kind == term_form::own_column || term.kind == term_form::key;
    terms.push_back(passes_on ? subject
                              : stable_hash("term", term.kind, hash_way(term.way), subject));
  }
  return terms;
}

std::uint64_t hash_matching(const pattern_spec& spec, const column_ids& ids) {
  const column_ids terms = term_ids(spec, ids);
  std::vector<std::uint64_t> meanings;
  meanings.reserve(spec.conditions.size());
  for (const expression& each : spec.conditions) meanings.push_back(hash_over(each, terms));
  // The terms' places count too, since a partial match remembers their values in that order.
  return stable_hash("match", hash_steps(spec.pattern), spec.conditions, meanings,
                     pick_ids(ids, spec.partition), spec.within, spec.skip,
                     hash_way(spec.skip_target));
}

stage_plan plan_pattern(pattern_spec spec, const engine_options& options, column_ids ids) {
  ids = or_source_ids(std::move(ids), spec.input);
  program steps = compile(spec, options.max_pattern_size);
  const std::size_t behind = look_behind(spec, steps);
  const bool outlives =
      behind > 0 || spec.uses(term_form::match_number) ||
      std::ranges::count(steps, instruction::op::at_start, &instruction::kind) > 0;

  const tie_source ties = spec.partition.empty() ? tie_source::none : tie_source::own;
  stage_plan plan = keyed_plan(spec.output, ties, spec.partition);
  plan.outputs.push_back(rejected_output(ties));
  column_mask read = mask_of(spec.input, row_format::stored_columns(spec));
  mark(spec.partition, read);
  plan.reads = [read](std::size_t, const std::vector<column_mask>&) { return read; };
  plan.description = printable(describe(spec) + describe_columns(spec), 400);
  plan.cost = 70;
  column_ids stored = pick_ids(ids, row_format::stored_columns(spec));
  const auto pattern = std::make_shared<const compiled_pattern>(
      compiled_pattern{std::move(spec), std::move(steps), behind, outlives, std::move(stored)});
  plan.definition = define(*pattern);
  plan.identity = identify(*pattern, ids);
  plan.make = [pattern](const stage_context& context) {
    return make_pattern_stage(pattern, context);
  };
  return plan;
}

}  // namespace cep::recognition
