// A script's statements, and the results that it gives out.
#include "libcep/plan/bind/bind_script.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/bind_emit.hpp"
#include "libcep/plan/bind/bind_insert.hpp"
#include "libcep/plan/bind/binder.hpp"
#include "libcep/plan/bind/order_by.hpp"
#include "libcep/plan/bind/projection.hpp"
#include "libcep/plan/bind/table_options.hpp"
#include "libcep/plan/logical/updating.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"

namespace cep {
namespace {

/// A plan, and the name that others are to know its rows by.
struct named_result {
  sql::identifier name;
  node_ptr node;
  /// See plan_stream.
  node_ptr changed;
};

/// Sharing rows out costs about as much as a cheap aggregate does, and parsing needs threads too.
std::uint32_t instances_for(const query_setup& setup) {
  if (setup.instances > 0) return setup.instances;
  constexpr std::size_t most = 8;
  return static_cast<std::uint32_t>(std::min((setup.options.threads + 1) / 2, most));
}

/// A JSON object cannot hold a name twice, so the second `amount` becomes `amount_2`.
node_ptr with_unique_names(const node_ptr& node, const location& where) {
  std::vector<std::string> names = column_names(node->columns);
  std::set<std::string> taken(names.begin(), names.end());
  if (taken.size() == names.size()) return node;
  std::map<std::string, std::size_t> uses;
  for (std::string& name : names) {
    std::size_t& use = uses[name];
    if (++use == 1) continue;
    while (!taken.insert(name + "_" + std::to_string(use)).second) ++use;
    name += "_" + std::to_string(use);
  }
  return make_projection({node, all_columns(*node)}, names, where);
}

void warn_of_unread(const sql::script& script, const query_setup& setup) {
  const read_counts reads(script);
  const std::vector<const sql::create_table*> written = written_tables(script);
  for (const sql::statement& each : script.statements) {
    const auto* table = std::get_if<sql::create_table>(&each);
    if (table == nullptr || std::ranges::count(written, table) > 0 ||
        reads.of(table->name.text) > 0 ||
        reads.of(table->name.text + ".late") + reads.of(table->name.text + ".rejected") > 0) {
      continue;
    }
    setup.warn({"nothing reads the table " + in_quotes(table->name.text), table->name.where});
  }
}

class statement_binder {
 public:
  statement_binder(logical_plan& plan, const sql::script& script, const query_setup& setup)
      : names_(plan, setup, script), script_(script), setup_(setup) {
    for (const sql::create_table* table : written_tables(script)) insertions_.push_back({table});
  }

  /// Those with INTO, and then the last under the query's own name.
  std::vector<named_result> bind() && {
    for (const sql::statement& each : script_.statements) {
      if (const auto* table = std::get_if<sql::create_table>(&each)) {
        names_.declare(*table);
      } else if (const auto* view = std::get_if<sql::view>(&each)) {
        names_.declare(*view);
      } else {
        bind_query(std::get<sql::query_statement>(each));
      }
    }
    if (last_ == nullptr) throw user_error("there is no SELECT, and so no result", script_.where);
    for (const insertion& each : insertions_) finish(each);
    own_.name = {setup_.name, script_.where};
    results_.push_back(own_);
    return std::move(results_);
  }

 private:
  /// All that the script writes to one table.
  struct insertion {
    const sql::create_table* table = nullptr;
    std::vector<node_ptr> branches;
    /// The last that says EMIT CHANGES, or else the first.
    const sql::query_statement* statement = nullptr;
  };

  named_result give_out(const node_ptr& rows, const sql::query_statement& statement,
                        emit_mode unasked) const {
    const bool is_asked = statement.emit || setup_.emits_changes;
    const node_ptr node =
        bind_emit(names_, rows,
                  {is_asked ? emit_mode::changes : unasked,
                   statement.emit ? statement.emit->every : std::nullopt, statement.where});
    const bool has_op = node->columns.size() > rows->columns.size();
    return {{}, with_unique_names(node, statement.where), has_op ? rows : nullptr};
  }

  void bind_query(const sql::query_statement& statement) {
    if (last_ != nullptr && !last_->into) {
      setup_.warn({"only a script's last result is given out, and this one is not", last_->where,
                   "name it with INTO or CREATE VIEW, or join the two with UNION ALL"});
    }
    last_ = &statement;
    node_ptr rows = with_unique_names(names_.bind_query(statement.body), statement.where);
    for (insertion& each : insertions_) {
      if (!statement.into || !same_name(each.table->name.text, statement.into->text)) continue;
      each.branches.push_back(bind_insert(rows, *each.table, statement));
      if (statement.emit || each.statement == nullptr) each.statement = &statement;
      return;
    }
    if (!statement.into_columns.empty()) {
      throw user_error("only a table's columns can be listed", statement.into_columns[0].where,
                       "declare it with CREATE TABLE, or name the columns with AS");
    }
    if (statement.into && !statement.describes) rows = names_.declare_result(*statement.into, rows);
    own_ = give_out(rows, statement, emit_mode::final_rows);
    if (statement.describes) own_ = {.node = describe_columns(own_.node->columns)};
    if (!statement.into || same_name(statement.into->text, setup_.name)) return;
    own_.name = *statement.into;
    results_.push_back(own_);
  }

  void finish(const insertion& written) {
    const sql::identifier& name = written.table->name;
    const auto has_other_types = [&](const node_ptr& branch) {
      return !std::ranges::equal(branch->columns, written.branches[0]->columns, {}, &field::type,
                                 &field::type);
    };
    if (std::ranges::any_of(written.branches, has_other_types))
      throw user_error("the queries that write this table differ, so declare its columns",
                       name.where);
    const bool takes_changes =
        connector_of(*written.table, table_role::sink, setup_.warn).takes_changes;
    named_result result =
        give_out(written.branches.size() == 1 ? written.branches[0] : make_union(written.branches),
                 *written.statement, takes_changes ? emit_mode::updates : emit_mode::insertions);
    result.name = {written_stream(setup_.name, name.text), name.where};
    results_.push_back(result);
    if (last_->into && same_name(last_->into->text, name.text)) own_ = result;
  }

  binder names_;
  const sql::script& script_;
  const query_setup& setup_;
  std::vector<insertion> insertions_;
  std::vector<named_result> results_;
  const sql::query_statement* last_ = nullptr;
  named_result own_;
};

void warn_of_idle_ttl(const std::vector<named_result>& results, const sql::script& script,
                      const query_setup& setup) {
  const auto may_use_it = [](const plan_node& node) {
    return node.as<emit_op>() != nullptr || node.as<join_spec>() != nullptr;
  };
  const auto uses_it = [&](const named_result& each) {
    return find_step(each.node, may_use_it) != nullptr;
  };
  if ((!setup.state_ttl && !script.state_ttl) || std::ranges::any_of(results, uses_it)) return;
  setup.warn({"state_ttl has no effect on this query", script.where,
              "it bounds joins, and the keys of a query that emits changes"});
}

}  // namespace

decltype(stage_setup::bind_expression) expression_reader(const catalog* functions,
                                                         const engine_options& options) {
  return [functions, options](std::string_view text, const schema& columns, const location& where) {
    const scope names = scope_of(columns);
    return expression_binder{or_built_in(functions), names, "a computed column"}.bind(
        sql::parse_one_expression(text, where, options));
  };
}

plan_part bind_part(logical_plan& plan, const sql::script& script, const query_setup& setup) {
  query_setup complete = setup;
  complete.options.threads = std::max<std::size_t>(setup.options.threads, 1);
  if (!complete.warn) complete.warn = [](const diagnostic& /*unheard*/) {};
  const std::vector<named_result> results = statement_binder(plan, script, complete).bind();
  warn_of_idle_ttl(results, script, complete);
  warn_of_unread(script, complete);
  if (script.inexact_decimal) {
    complete.warn({"DECIMAL is a DOUBLE in this run, and so is not exact", *script.inexact_decimal,
                   "engine.exact_decimals is false, as it is by default in a run whose checkpoints "
                   "began with release 0.1"});
  }

  plan_part query{.name = setup.name, .instances = instances_for(complete)};
  if (setup.instances > 1) query.asks_for_instances = script.where;
  for (const auto& [name, node, changed] : results) {
    if (plan.find_stream(name.text) != nullptr || same_name(name.text, setup.name + ".rejected")) {
      throw user_error("there already is a stream " + in_quotes(name.text), name.where);
    }
    query.results.push_back({name.text, node, nullptr, changed});
  }
  return query;
}

void bind_script(logical_plan& plan, const sql::script& script, const query_setup& setup) {
  plan.add_query(bind_part(plan, script, setup));
}

}  // namespace cep
