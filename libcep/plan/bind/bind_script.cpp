// A script's statements, and the results that it gives out.
#include <algorithm>
#include <set>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/binder.hpp"
#include "libcep/plan/bind/projection.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"

namespace cep {
namespace {

/// A plan, and the name that others are to know its rows by.
struct named_result {
  sql::identifier name;
  node_ptr node;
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
  for (const sql::statement& each : script.statements) {
    const auto* table = std::get_if<sql::create_table>(&each);
    if (table == nullptr || reads.of(table->name.text) > 0 ||
        reads.of(table->name.text + ".late") + reads.of(table->name.text + ".rejected") > 0) {
      continue;
    }
    setup.warn({"nothing reads the table " + in_quotes(table->name.text), table->name.where});
  }
}

/// Those with INTO, and then the last under the query's own name.
std::vector<named_result> bind_statements(logical_plan& plan, const sql::script& script,
                                          const query_setup& setup) {
  binder statements(plan, setup, script);
  std::vector<named_result> results;
  const sql::query_statement* last = nullptr;
  node_ptr last_node;
  for (const sql::statement& each : script.statements) {
    if (const auto* table = std::get_if<sql::create_table>(&each)) {
      statements.declare(*table);
    } else if (const auto* view = std::get_if<sql::view>(&each)) {
      statements.declare(*view);
    } else {
      if (last != nullptr && !last->into) {
        setup.warn({"only a script's last result is given out, and this one is not", last->where,
                    "name it with INTO or CREATE VIEW, or join the two with UNION ALL"});
      }
      last = &std::get<sql::query_statement>(each);
      last_node = with_unique_names(statements.bind_query(last->body), last->where);
      if (last->describes) last_node = describe_columns(last_node->columns);
      if (!last->into) continue;
      last_node = statements.declare_result(*last->into, last_node);
      if (!same_name(last->into->text, setup.name)) results.push_back({*last->into, last_node});
    }
  }
  if (last == nullptr) throw user_error("there is no SELECT, and so no result", script.where);
  results.push_back({{setup.name, script.where}, last_node});
  return results;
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

void bind_script(logical_plan& plan, const sql::script& script, const query_setup& setup) {
  query_setup complete = setup;
  complete.options.threads = std::max<std::size_t>(setup.options.threads, 1);
  if (!complete.warn) complete.warn = [](const diagnostic& /*unheard*/) {};
  const std::vector<named_result> results = bind_statements(plan, script, complete);
  warn_of_unread(script, complete);
  if (script.inexact_decimal) {
    complete.warn({"DECIMAL is a DOUBLE in this run, and so is not exact", *script.inexact_decimal,
                   "engine.exact_decimals is false, as it is by default in a run whose checkpoints "
                   "began with release 0.1"});
  }

  plan_part query{.name = setup.name, .instances = instances_for(complete)};
  if (setup.instances > 1) query.asks_for_instances = script.where;
  for (const auto& [name, node] : results) {
    if (plan.find_stream(name.text) != nullptr || same_name(name.text, setup.name + ".rejected")) {
      throw user_error("there already is a stream " + in_quotes(name.text), name.where);
    }
    query.results.push_back({name.text, node});
  }
  plan.add_query(std::move(query));
}

}  // namespace cep
