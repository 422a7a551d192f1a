// Every clause is first bound over the rows of FROM, with a stand-in column for each aggregate and
// each call with OVER. As the steps that compute those are added, the clauses that are still to
// come are rewritten to read the new step's columns.
#include "libcep/plan/bind/bind_select.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/bind_over.hpp"
#include "libcep/plan/bind/bind_subquery.hpp"
#include "libcep/plan/bind/bind_window.hpp"
#include "libcep/plan/bind/proctime.hpp"
#include "libcep/plan/bind/projection.hpp"

namespace cep {
namespace {

/// The indexes of the stand-ins, far above any real column's.
constexpr std::size_t first_aggregate = std::size_t{1} << 40U;
constexpr std::size_t first_grouping = std::size_t{3} << 39U;
constexpr std::size_t first_over = std::size_t{1} << 41U;

bool has_stand_in(const expression& bound) {
  const std::vector<std::size_t> used = columns_used(bound);
  return !used.empty() && used.back() >= first_aggregate;
}

/// What an expression may hold in one clause.
struct clause_rules {
  std::string_view name;
  bool aggregates = false;
  bool over = false;
  /// Whether it may name an item of SELECT by its alias.
  bool aliases = false;
};

struct grouping_call {
  std::vector<expression> keys;
  location where;
};

class select_binder {
 public:
  select_binder(binder& script, const sql::select& select, relation from,
                const sql::query* ordering)
      : script_(script), select_(select), ordering_(ordering), from_(std::move(from)) {}

  node_ptr run() {
    if (any_expression(select_, is_proctime) && !script_.functions().scalars.contains("proctime"))
      proctime_ = script_.add_proctime(from_, select_.where);
    subqueries_ = bind_subqueries(script_, select_, from_);
    if (select_.condition) {
      const expression condition =
          values({.name = "WHERE", .aliases = true}).bind_condition(*select_.condition);
      from_.node = make_filter(from_.node, condition, select_.condition->where);
    }
    bind_group_window();
    bind_items();
    bind_keys();
    bind_later_clauses();
    node_ = from_.node;
    if (is_grouped()) group();
    if (having_) node_ = make_filter(node_, *having_, select_.having->where);
    if (!overs_.empty()) compute_overs();
    if (qualify_) node_ = make_filter(node_, *qualify_, select_.qualify->where);
    if (select_.distinct) drop_duplicates();
    return finish();
  }

 private:
  // Expressions

  expression_binder values(clause_rules rules) {
    return {script_.functions(), from_.names, rules.name,
            [this, rules](const sql::expression& part) { return resolve(part, rules); }};
  }

  std::optional<expression> resolve(const sql::expression& part, clause_rules rules) {
    if (part.kind == sql::expression_kind::name) return resolve_name(part, rules);
    if (part.kind != sql::expression_kind::call) return std::nullopt;
    if (const auto test = subqueries_.find(part.subquery.get()); test != subqueries_.end())
      return test->second;
    if (is_proctime(part)) return proctime_;
    if (part.semantics != sql::match_semantics::unstated) return std::nullopt;
    if (part.over) return rules.over ? std::optional(add_over(part)) : std::nullopt;
    if (rules.aggregates && script_.functions().is_aggregate(part.function)) {
      return add_aggregate(part);
    }
    if (rules.aggregates && part.function == "grouping" &&
        !script_.functions().scalars.contains(part.function))
      return add_grouping(part);
    return group_window_bound(part);
  }

  /// A column comes before an alias, unless grouping has put the column out of reach, as in
  /// SELECT sum(v) AS v ... HAVING v > 1.
  expression resolve_name(const sql::expression& name, clause_rules rules) {
    const sql::named_expression* item = rules.aliases ? find_alias(name) : nullptr;
    if (item != nullptr) {
      // To release 0.1 the alias `price` comes before a column bid.price. It had no short names.
      const auto shortened =
          has_short_name(item->value) ? from_.names.look_up(name.path) : std::nullopt;
      const scope_column* column = shortened ? &*shortened : from_.names.find(name.path);
      const bool out_of_reach = rules.aggregates && keys_known_ && is_grouped();
      if (column == nullptr || (out_of_reach && !is_key(column->value))) {
        return bind_again(*item, rules);
      }
    }
    expression found = from_.names.resolve(name.path).value;
    if (rules.aggregates) note_use(found, name.where);
    return found;
  }

  bool has_short_name(const sql::expression& written) const {
    if (written.kind == sql::expression_kind::name)
      return from_.names.find(written.path) == nullptr;
    return std::ranges::any_of(written.arguments,
                               [&](const sql::expression& each) { return has_short_name(each); });
  }

  /// Once for each clause, however often the alias is used there.
  expression bind_again(const sql::named_expression& item, clause_rules rules) {
    const std::pair use(&item, rules.name);
    rules.aliases = false;
    if (!alias_uses_.contains(use)) alias_uses_.emplace(use, values(rules).bind(item.value));
    return alias_uses_.at(use);
  }

  const sql::named_expression* find_alias(const sql::expression& name) const {
    const std::string written = sql::dotted(name.path);
    const auto found = std::ranges::find_if(select_.items, [&](const sql::named_expression& item) {
      return item.name && same_name(item.name->text, written);
    });
    return found == select_.items.end() ? nullptr : &*found;
  }

  void note_use(const expression& used, const location& where) {
    for (const std::size_t index : columns_used(used)) first_uses_.emplace(index, where);
  }

  expression add_aggregate(const sql::expression& call) {
    planned_aggregate added = values({"the argument of an aggregate"}).bind_aggregate(call);
    const auto same = std::ranges::find_if(aggregates_, [&](const planned_aggregate& known) {
      return known.name == added.name && known.operands == added.operands;
    });
    const auto index = static_cast<std::size_t>(same - aggregates_.begin());
    if (same == aggregates_.end()) aggregates_.push_back(std::move(added));
    script_.check_width(aggregates_.size(), call.where);
    return make_column(first_aggregate + index, aggregates_[index].function.result,
                       aggregates_[index].name);
  }

  expression add_grouping(const sql::expression& call) {
    constexpr std::size_t most_bits = 63;
    if (call.arguments.empty() || call.arguments.size() > most_bits)
      throw user_error("GROUPING takes from 1 to 63 keys", call.where);
    grouping_call& added = groupings_.emplace_back(grouping_call{.where = call.where});
    std::string name = "grouping(";
    for (const sql::expression& each : call.arguments) {
      added.keys.push_back(values({.name = "GROUPING", .aliases = true}).bind(each));
      name += (added.keys.size() > 1 ? ", " : "") + to_string(added.keys.back());
    }
    return make_column(first_grouping + groupings_.size() - 1, data_type::bigint, name + ")");
  }

  /// A bit for each key that the row's set lacks.
  expression grouping_bits(const grouping_call& call, const located_columns& groups) const {
    if (!std::ranges::all_of(call.keys, [&](const expression& each) { return is_key(each); })) {
      throw user_error("GROUPING takes only keys of GROUP BY", call.where);
    }
    std::vector<expression> branches;
    for (std::int64_t number = 0; const std::vector<expression>& set : sets_) {
      std::int64_t bits = 0;
      for (const expression& key : call.keys)
        bits = 2 * bits + (std::ranges::count(set, key) == 0 ? 1 : 0);
      branches.push_back(make_call("=", {make_column(groups.node->columns, groups.indexes.back()),
                                         make_constant(number++)}));
      branches.push_back(make_constant(bits));
    }
    return sets_.empty() ? make_constant(std::int64_t{0}) : make_case(std::move(branches));
  }

  expression add_over(const sql::expression& call) {
    // An item that is named again by its alias is still one call.
    const auto [known, is_new] = over_indexes_.emplace(&call, overs_.size());
    if (is_new) {
      overs_.push_back(
          bind_over(values({"another OVER", true, false, true}), call, select_.windows));
      script_.check_width(overs_.size(), call.where);
    }
    const over_call& bound = overs_[known->second];
    return make_column(first_over + known->second, bound.type, bound.function.name);
  }

  // GROUP BY TUMBLE(...)

  void bind_group_window() {
    for (const sql::expression& key : select_.group_by) {
      auto window = as_group_window(key);
      if (window && proctime_ && is_proctime(window->time.value()))
        throw user_error("a window takes PROCTIME() by a name", key.where,
                         "select it in a view, or declare it in the table");
      if (!window) continue;
      if (group_window_ != nullptr) throw user_error("GROUP BY takes one window", key.where);
      group_window_ = &key;
      for (const sql::expression& other : select_.group_by) {
        const bool partitions = window->kind == sql::window_kind::session && &other != &key;
        if (partitions) window->partition_by.push_back(other);
      }
      from_ = bind_window(script_, std::move(from_), *window, key.where);
    }
  }

  expression window_bound(std::size_t which) const {
    return make_column(from_.node->columns, from_.window->first + which);
  }

  /// TUMBLE_START(time, size) and its kin.
  std::optional<expression> group_window_bound(const sql::expression& call) {
    if (group_window_ == nullptr) return std::nullopt;
    std::size_t which = 0;
    for (const char* suffix : {"_start", "_end", "_rowtime"}) {
      if (call.function == group_window_->function + suffix) break;
      ++which;
    }
    if (which == window_bound_count) return std::nullopt;
    const expression_binder plain = values({"a window"});
    const auto same = [&](const sql::expression& one, const sql::expression& other) {
      return plain.bind(one) == plain.bind(other);
    };
    if (!std::ranges::equal(call.arguments, group_window_->arguments, same)) {
      throw user_error("these arguments differ from those of the window in GROUP BY", call.where);
    }
    return window_bound(which);
  }

  // Clauses

  void bind_items() {
    const expression_binder item_values = values({"SELECT", true, true});
    for (const auto& [written, alias] : select_.items) {
      if (written.kind == sql::expression_kind::star) {
        for (scope_column& each : from_.names.expand(written)) {
          note_use(each.value, written.where);
          items_.push_back(each.value);
          names_.push_back(std::move(each.name));
        }
      } else {
        items_.push_back(item_values.bind(written));
        names_.push_back(alias ? alias->text : default_name(written, items_.back()));
      }
      script_.check_width(items_.size(), written.where);
    }
  }

  std::string default_name(const sql::expression& written, const expression& bound) const {
    if (written.kind == sql::expression_kind::name) return from_.names.resolve(written.path).name;
    if (written.subquery) return written.function;
    if (is_proctime(written)) return "proctime()";
    return bound.as_column() ? bound.name() : to_string(bound);
  }

  /// The item that `2` stands for in GROUP BY 2 or ORDER BY 2.
  std::optional<expression> item_by_number(const sql::expression& written) const {
    const auto* number = std::get_if<std::int64_t>(&written.constant);
    if (number == nullptr) return std::nullopt;
    if (*number < 1 || *number > std::ssize(items_)) {
      throw user_error(
          fmt::format("there is no column {}: the SELECT has {}", *number, items_.size()),
          written.where);
    }
    return items_[static_cast<std::size_t>(*number - 1)];
  }

  std::optional<expression> item_by_name(const sql::expression& written) const {
    if (written.kind != sql::expression_kind::name || written.path.size() > 1) return std::nullopt;
    scope outputs;
    for (std::size_t i = 0; i < items_.size(); ++i) {
      if (same_name(names_[i], written.path[0].text))
        outputs.columns.push_back({"", names_[i], items_[i]});
    }
    const scope_column* found = outputs.find(written.path);
    return found == nullptr ? std::nullopt : std::optional(found->value);
  }

  bool is_key(const expression& candidate) const {
    return std::ranges::find(keys_, candidate) != keys_.end();
  }

  bool is_grouped() const {
    return !keys_.empty() || !aggregates_.empty() || select_.having.has_value() ||
           !select_.grouping_sets.empty() || !groupings_.empty();
  }

  void add_key(const expression& key, const location& where) {
    if (has_stand_in(key))
      throw user_error("an aggregate or OVER cannot be used in GROUP BY", where);
    if (!is_key(key)) keys_.push_back(require_key(key, where));
    script_.check_width(keys_.size(), where);
  }

  void bind_keys() {
    std::vector<expression> written;
    for (const sql::expression& key : select_.group_by) {
      const auto known = &key == group_window_ ? window_bound(1) : item_by_number(key);
      written.push_back(known ? *known : values({.name = "GROUP BY", .aliases = true}).bind(key));
      add_key(written.back(), key.where);
    }
    for (const std::vector<std::size_t>& places : select_.grouping_sets) {
      std::vector<expression>& set = sets_.emplace_back();
      for (const std::size_t place : places) {
        if (std::ranges::count(set, written[place]) == 0) set.push_back(written[place]);
      }
      add_implied_bounds(from_, set);
    }
    for (const expression& item : items_) {
      if (select_.group_by_all && !has_stand_in(item)) add_key(item, select_.where);
    }
    add_implied_bounds(from_, keys_);
    keys_known_ = true;
  }

  void bind_later_clauses() {
    if (select_.having)
      having_ = values({"HAVING", true, false, true}).bind_condition(*select_.having);
    if (select_.qualify) {
      qualify_ = values({"QUALIFY", true, true, true}).bind_condition(*select_.qualify);
    }
    if (ordering_ == nullptr) return;
    for (const auto& [written, descending, nulls_first] : ordering_->order_by) {
      auto key = item_by_number(written);
      if (!key) key = item_by_name(written);
      if (!key) key = values({"ORDER BY", true, true, true}).bind(written);
      order_.push_back({require_key(*key, written.where), descending, nulls_first.value_or(false)});
      script_.check_width(order_.size(), written.where);
    }
  }

  // Steps

  /// Replaces parts of the clauses that have not been planned yet.
  void rewrite(const std::function<std::optional<expression>(const expression&)>& replace) {
    const auto change = [&](const expression& whole) { return substitute(whole, replace); };
    for (expression& each : items_) each = change(each);
    for (order_key& each : order_) each.key = change(each.key);
    for (over_call& each : overs_) each.rewrite(change);
    if (having_) having_ = change(*having_);
    if (qualify_) qualify_ = change(*qualify_);
  }

  /// The column that holds `part`, if it is one of the `values` that the step has columns for.
  static std::optional<expression> column_for(const expression& part,
                                              const std::vector<expression>& values,
                                              const located_columns& step) {
    const auto found = std::ranges::find(values, part);
    if (found == values.end() || part.as_constant() != nullptr) return std::nullopt;
    return make_column(step.node->columns,
                       step.indexes[static_cast<std::size_t>(found - values.begin())]);
  }

  void group() {
    const located_columns groups =
        sets_.empty() ? make_groups(node_, keys_, aggregates_, select_.where)
                      : make_grouping_sets(node_, keys_, sets_, aggregates_, select_.where);
    node_ = groups.node;
    rewrite([&](const expression& part) -> std::optional<expression> {
      if (auto key = column_for(part, keys_, groups)) return key;
      const auto index = part.as_column();
      if (!index || *index >= first_over) return std::nullopt;
      if (*index >= first_grouping)
        return grouping_bits(groupings_[*index - first_grouping], groups);
      if (*index >= first_aggregate) {
        return make_column(node_->columns, groups.indexes[keys_.size() + *index - first_aggregate]);
      }
      throw user_error(in_quotes(part.name()) + " is neither in GROUP BY nor in an aggregate",
                       first_uses_.contains(*index) ? first_uses_.at(*index) : select_.where,
                       "add it to GROUP BY, or pick one value with first(), min() or arg_max()");
    });
  }

  void compute_overs() {
    const located_columns results = make_over(script_, node_, std::exchange(overs_, {}));
    node_ = results.node;
    rewrite([&](const expression& part) -> std::optional<expression> {
      const auto index = part.as_column();
      if (!index || *index < first_over) return std::nullopt;
      return make_column(node_->columns, results.indexes[*index - first_over]);
    });
  }

  void drop_duplicates() {
    having_.reset();
    qualify_.reset();
    std::vector<expression> keys;
    for (const expression& item : items_) {
      if (std::ranges::find(keys, item) == keys.end())
        keys.push_back(require_key(item, select_.where));
    }
    const located_columns distinct = make_distinct(node_, keys, select_.where);
    node_ = distinct.node;
    rewrite([&](const expression& part) -> std::optional<expression> {
      if (auto key = column_for(part, keys, distinct)) return key;
      if (!part.as_column()) return std::nullopt;
      throw user_error("after SELECT DISTINCT, ORDER BY can use only what is selected, and not " +
                           in_quotes(part.name()),
                       ordering_->order_by.front().key.where);
    });
  }

  /// The items are computed before the sort, so that LIMIT counts only rows that did not fail.
  void sort() {
    std::vector<expression> needed = items_;
    for (const order_key& each : order_) needed.push_back(each.key);
    const located_columns rows = compute({node_, needed}, select_.where);
    auto next = rows.indexes.begin();
    for (expression& each : items_) each = make_column(rows.node->columns, *next++);
    for (order_key& each : order_) each.key = make_column(rows.node->columns, *next++);
    const auto keep =
        ordering_->limit ? std::optional(*ordering_->limit + ordering_->offset) : std::nullopt;
    node_ = make_order_by(rows.node, order_, keep, ordering_->order_by.front().key.where);
  }

  node_ptr finish() {
    if (!order_.empty()) sort();
    node_ = make_projection({node_, items_}, names_, select_.where);
    return ordering_ == nullptr ? node_ : make_limit(node_, ordering_->limit, ordering_->offset);
  }

  binder& script_;
  const sql::select& select_;
  const sql::query* ordering_;
  relation from_;
  std::optional<expression> proctime_;
  subquery_values subqueries_;
  const sql::expression* group_window_ = nullptr;

  std::vector<expression> items_;
  std::vector<std::string> names_;
  std::map<std::pair<const sql::named_expression*, std::string_view>, expression> alias_uses_;
  std::vector<expression> keys_;
  bool keys_known_ = false;
  /// Empty for a plain GROUP BY.
  std::vector<std::vector<expression>> sets_;
  std::vector<grouping_call> groupings_;
  std::vector<planned_aggregate> aggregates_;
  std::optional<expression> having_;
  std::vector<over_call> overs_;
  std::map<const sql::expression*, std::size_t> over_indexes_;
  std::optional<expression> qualify_;
  std::vector<order_key> order_;
  /// Where each column of FROM is first used outside an aggregate.
  std::map<std::size_t, location> first_uses_;

  node_ptr node_;
};

}  // namespace

node_ptr bind_select(binder& script, const sql::select& select, relation from,
                     const sql::query* ordering) {
  return select_binder(script, select, std::move(from), ordering).run();
}

}  // namespace cep
