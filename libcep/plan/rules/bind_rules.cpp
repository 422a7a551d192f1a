#include "libcep/plan/rules/bind_rules.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/bind_script.hpp"
#include "libcep/plan/bind/order_by.hpp"
#include "libcep/plan/catalog.hpp"
#include "libcep/plan/logical/operator_stage.hpp"
#include "libcep/plan/rules/nest_rule.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep::rule_sets {
namespace {

using planned_ptr = std::shared_ptr<const planned_rule>;

constexpr const char* name_of_rule_column = "rule";

location start_of(const planned_rule& planned) { return {planned.text, 1, 1}; }

/// The columns of a set: those of its rules, by name, in the order in which they first appear.
class set_columns {
 public:
  explicit set_columns(bool has_changes) : name_column_(has_changes ? 1 : 0) {
    if (has_changes) add(op_field(), nullptr);
    add({name_of_rule_column, data_type::varchar}, nullptr);
  }

  /// Gives the place of each of the rule's columns. Throws user_error.
  std::vector<std::uint32_t> take_in(const planned_rule& planned) {
    ++rules_;
    std::vector<std::uint32_t> places;
    places.reserve(planned.columns.size());
    for (const field& own : planned.columns) {
      if (same_name(own.name, name_of_rule_column)) {
        throw user_error(
            "the column 'rule' has the name of the file, so a rule cannot give one too",
            start_of(planned), "give it another name with AS");
      }
      if (!places_.contains(own.name)) add(own, &planned);
      merge(own, planned, places.emplace_back(places_.at(own.name)));
    }
    return places;
  }

  std::size_t name_column() const { return name_column_; }

  schema finish() const {
    schema all;
    all.reserve(columns_.size());
    for (const known_column& each : columns_) {
      all.push_back(each.merged);
      if (each.uses < rules_) all.back().time.reset();
    }
    return all;
  }

 private:
  struct known_column {
    field merged;
    const planned_rule* first = nullptr;
    std::size_t uses = 0;
  };

  void add(const field& column, const planned_rule* first) {
    places_.emplace(column.name, static_cast<std::uint32_t>(columns_.size()));
    columns_.push_back({{column.name, column.type, column.time}, first});
  }

  /// To widen a type would change what the other rules give.
  void merge(const field& own, const planned_rule& planned, std::uint32_t place) {
    auto& [merged, first, uses] = columns_[place];
    if (own.type != merged.type) {
      throw user_error(
          fmt::format("the column {} is {} here, but {} in {}", in_quotes(own.name),
                      to_string(own.type), to_string(merged.type),
                      first == nullptr ? "changes" : "the rule " + in_quotes(first->name)),
          start_of(planned), "give it another name with AS, or the same type with CAST");
    }
    ++uses;
    if (merged.time && own.time && merged.time->unit == own.time->unit) {
      merged.time->lag = std::max(merged.time->lag, own.time->lag);
    } else {
      merged.time.reset();
    }
  }

  std::size_t name_column_;
  std::vector<known_column> columns_;
  std::map<std::string, std::uint32_t> places_;
  std::size_t rules_ = 0;
};

/// Binds some rules of one set, or finds that they have been bound. A rule has no table of its own,
/// so the plan is only read, and several of these may work at once.
class rule_planner {
 public:
  rule_planner(logical_plan& plan, const query_setup& setup) : plan_(plan), setup_(setup) {
    for (const plan_part& part : plan.parts) {
      for (const plan_result& each : part.results) {
        const plan_stream* stream = plan.find_stream(each.name);
        if (stream != nullptr && stream->is_query_result)
          origins_.name_stream(each.name, each.node);
      }
    }
  }

  /// Throws user_error.
  planned_ptr plan(rule_file& file, std::vector<diagnostic>& warnings) {
    setup_.warn = [&warnings](const diagnostic& warning) { warnings.push_back(warning); };
    const std::uint64_t context = context_of(file);
    if (file.earlier && context != 0 && file.earlier->context == context) return file.earlier;
    const sql::script script =
        file.script ? std::move(*file.script) : parse_rule(file.text, setup_.options);
    const plan_part bound = bind_part(plan_, script, setup_);
    instances_ = bound.instances;
    const node_ptr& result = bound.results.back().node;
    auto planned = std::make_shared<planned_rule>();
    planned->name = file.name;
    planned->file = file.text->name;
    planned->logic = stable_hash(result->hash, column_names(result->columns));
    planned->text = file.text;
    planned->reads = std::move(file.reads);
    planned->options = setup_.options;
    planned->columns = result->columns;
    planned->is_timed = result->facts.timed;
    planned->gives_changes = bound.results.back().changed != nullptr;
    nest_rule(result, origins_, setup_.functions == nullptr ? nullptr : &setup_.functions->scalars,
              *planned);
    // Any other has stages of its own, and those are planned each time.
    if (planned->input->as<scan_op>() != nullptr) planned->context = context;
    return planned;
  }

  /// 1 unless it has bound a rule.
  std::uint32_t instances() const { return instances_; }

 private:
  /// 0 if the rule's plan may hold another query's, and so cannot be used again.
  std::uint64_t context_of(const rule_file& file) {
    std::uint64_t context = stable_hash(reinterpret_cast<std::uintptr_t>(setup_.functions),
                                        setup_.emits_changes, setup_.state_ttl);
    for (const sql::identifier& name : file.reads) {
      const auto [known, is_new] = streams_.try_emplace(name.text);
      if (is_new) known->second = hash_stream(plan_.find_stream(name.text));
      if (known->second == 0) return 0;
      context = stable_hash(context, known->second);
    }
    return context;
  }

  std::uint64_t hash_stream(const plan_stream* stream) {
    if (stream == nullptr || stream->changed) return 0;
    const row_facts& facts = stream->facts;
    std::uint64_t hash =
        stable_hash(stream->name, stream->arrival_time, stream->is_query_result, facts.timed,
                    facts.finite, facts.has_arrival_order, facts.closing_lags,
                    origins_.ids_of(make_scan(*stream, stream->name)));
    for (const field& each : stream->columns) {
      const time_attribute time = each.time.value_or(time_attribute());
      hash = stable_hash(hash, each.name, each.type, each.untyped, each.time.has_value(), time.unit,
                         time.lag);
    }
    return hash;
  }

  logical_plan& plan_;
  query_setup setup_;
  provenance origins_;
  std::map<std::string, std::uint64_t> streams_;
  std::uint32_t instances_ = 1;
};

/// Rows of equal time follow the order of the groups. Those that need no time come first, so that
/// their rows do not wait for it.
struct group_key {
  bool waits_for_time = false;
  /// The name of a rule that has stages of its own, or else of a stream.
  bool is_one_rule = false;
  std::string name;
  time_use time = time_use::as_its_reader;

  friend auto operator<=>(const group_key&, const group_key&) = default;
};

group_key group_of(const planned_rule& planned) {
  const auto* scan = planned.input->as<scan_op>();
  const row_facts& facts = planned.input->facts;
  return {planned.time == time_use::needed || (facts.timed && !facts.has_arrival_order),
          scan == nullptr, scan == nullptr ? planned.name : scan->stream, planned.time};
}

struct bound_group {
  node_ptr input;
  bool is_timed = true;
  std::vector<group_member> members;
};

node_ptr node_for(const group_key& key, bound_group group, const schema& columns,
                  std::size_t name_column) {
  const row_facts facts{group.is_timed, group.input->facts.finite};
  stage_plan rules =
      plan_rules({group.input->columns, columns, name_column, std::move(group.members),
                  stable_hash("rules", key.is_one_rule, key.name, key.time)});
  return make_node({registered_op{std::move(rules)}, {group.input}, key.time, facts, columns});
}

/// For the groups of one stream. In both orders its rows have their numbers as ties, so a result
/// need not wait for time to pass it, as it would behind an earlier input of a plain union.
node_ptr merge_by_row(const std::vector<node_ptr>& groups) {
  if (groups.size() == 1) return groups.front();
  plan_node merged = *make_union(groups);
  stage_plan planned = stage_for(merged).plan;
  planned.outputs[0].ties = tie_source::own;
  planned.identity.logic = stable_hash("merge by row", groups.size());
  merged.op = registered_op{std::move(planned)};
  return make_node(std::move(merged));
}

node_ptr result_of(const std::vector<planned_ptr>& rules, const query_setup& setup,
                   const location& where) {
  set_columns columns(std::ranges::any_of(rules, &planned_rule::gives_changes));
  std::map<group_key, bound_group> groups;
  std::vector<diagnostic> problems;
  for (const planned_ptr& each : rules) {
    bound_group& group = groups[group_of(*each)];
    if (!group.input) group.input = each->input;
    group.is_timed = group.is_timed && each->is_timed;
    try {
      group.members.push_back({each, columns.take_in(*each)});
    } catch (const user_error& error) {
      problems.push_back(error.problems().front());
    }
  }
  refuse_rules(std::move(problems), where);
  const schema all = columns.finish();
  if (all.size() > setup.options.max_columns) {
    throw user_error(fmt::format("these rules have {} different columns", all.size()), where,
                     "the limit is engine.max_columns");
  }
  if (groups.empty())
    return make_node({.op = values_op{}, .facts = {.timed = false}, .columns = all});
  std::vector<std::vector<node_ptr>> by_input;
  std::map<std::pair<bool, std::string>, std::size_t> places;
  for (auto& [key, group] : groups) {
    const auto [place, is_new] = places.try_emplace({key.is_one_rule, key.name}, by_input.size());
    if (is_new) by_input.emplace_back();
    by_input[place->second].push_back(node_for(key, std::move(group), all, columns.name_column()));
  }
  std::vector<node_ptr> nodes(by_input.size());
  std::ranges::transform(by_input, nodes.begin(), merge_by_row);
  if (nodes.size() > 1) return make_union(nodes);
  // A part whose last node is a planned stage would be taken for a [stages] table.
  const plan_node& only = *nodes.front();
  return make_node({view_op{setup.name}, nodes, time_use::as_its_reader, only.facts, only.columns});
}

}  // namespace

void bind_rules(logical_plan& plan, rule_files& rules, const query_setup& setup,
                rule_compiler& compiler) {
  std::vector<planned_ptr> planned(rules.files.size());
  std::vector<std::vector<diagnostic>> warnings(planned.size());
  std::vector<std::vector<diagnostic>> mistakes(planned.size());
  std::atomic<std::uint32_t> instances = 1;
  compiler.in_stretches(planned.size(), [&](std::size_t first, std::size_t end) {
    rule_planner planner(plan, setup);
    for (std::size_t i = first; i < end; ++i) {
      rule_file& file = rules.files[i];
      try {
        planned[i] = at_place({file.text, 1, 1}, [&] { return planner.plan(file, warnings[i]); });
      } catch (const user_error& error) {
        mistakes[i] = error.problems();
      }
    }
    if (planner.instances() > 1) instances = planner.instances();
  });
  // Rules are often made from one template, and would all give the same warning.
  std::set<std::string> warned;
  for (const diagnostic& each : in_turn(warnings)) {
    if (setup.warn && warned.insert(each.message).second) setup.warn(each);
  }
  refuse_rules(in_turn(mistakes), rules.where);
  plan_part query{setup.name, {{setup.name, result_of(planned, setup, rules.where)}}, instances};
  if (setup.instances > 1) query.asks_for_instances = rules.where;
  plan.add_query(std::move(query));
  compiler.remember(planned);
}

}  // namespace cep::rule_sets
