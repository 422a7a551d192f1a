#include "libcep/plan/bind/proctime.hpp"

#include <algorithm>
#include <filesystem>

#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/script_names.hpp"

namespace cep {
namespace {

/// Carries the source's column up through the projections that leave it out.
std::optional<located_columns> with_arrival(const logical_plan& plan, const node_ptr& rows) {
  if (const auto* scan = rows->as<scan_op>()) {
    const std::string& name = plan.find_stream(scan->stream)->arrival_time;
    const auto index = name.empty() ? std::nullopt : find_column(rows->columns, name);
    return index ? std::optional(located_columns{rows, {*index}}) : std::nullopt;
  }
  if (rows->as<view_op>() != nullptr) return with_arrival(plan, rows->inputs[0]);
  const auto below =
      rows->as<project_op>() != nullptr ? with_arrival(plan, rows->inputs[0]) : std::nullopt;
  if (!below) return std::nullopt;
  plan_node step = *rows;
  step.inputs = {below->node};
  std::get<project_op>(step.op).columns.push_back(
      make_column(below->node->columns, below->indexes[0]));
  step.columns.push_back(below->node->columns[below->indexes[0]]);
  return located_columns{make_node(std::move(step)), {rows->columns.size()}};
}

}  // namespace

bool is_proctime(const sql::expression& written) {
  return written.function == "proctime" && written.arguments.empty();
}

bool stands_for_proctime(const sql::script& script, const sql::expression& written) {
  if (written.kind != sql::expression_kind::name) return is_proctime(written);
  const std::string& name = written.path.back().text;
  for (const sql::statement& each : script.statements) {
    const auto* table = std::get_if<sql::create_table>(&each);
    const auto is_it = [&](const sql::column_definition& defined) {
      return defined.computed && is_proctime(*defined.computed) &&
             same_name(defined.name.text, name);
    };
    if (table != nullptr && std::ranges::any_of(table->columns, is_it)) return true;
  }
  return any_select(script, [&](const sql::select& select) {
    return std::ranges::any_of(select.items, [&](const sql::named_expression& item) {
      return item.name && is_proctime(item.value) && same_name(item.name->text, name);
    });
  });
}

proctime_use proctime_use_in(const sql::script& script) {
  if (!any_expression(script, is_proctime)) return proctime_use::none;
  const auto is_it = [&](const sql::expression& time) { return stands_for_proctime(script, time); };
  const auto leads = [&](const std::vector<sql::sort_key>& order) {
    return !order.empty() && !order[0].descending && is_it(order[0].key);
  };
  const auto in_call = [&](const sql::expression& call) {
    const bool is_window = call.function == "tumble" || call.function == "hop" ||
                           call.function == "session" || call.function == "cumulate";
    return (call.over && leads(call.over->order_by)) ||
           (is_window && !call.arguments.empty() && is_it(call.arguments[0]));
  };
  const auto in_from = [&](const sql::select& select) {
    return any_table(select.from.get(), [&](const sql::table& table) {
      const auto* window = std::get_if<sql::window_table>(&table.form);
      const auto* match = std::get_if<sql::match_table>(&table.form);
      return (window != nullptr && window->time && is_it(*window->time)) ||
             (match != nullptr && leads(match->order_by));
    });
  };
  return any_expression(script, in_call) || any_select(script, in_from) ? proctime_use::as_time
                                                                        : proctime_use::as_value;
}

bool is_pipe(const std::string& path) {
  std::error_code unknown;
  return std::filesystem::is_fifo(path == "-" ? "/dev/stdin" : path, unknown);
}

node_ptr without_proctime(const node_ptr& rows, const location& where) {
  std::vector<expression> columns = all_columns(*rows);
  std::vector<std::string> names = column_names(rows->columns);
  if (std::erase(names, proctime_column) == 0) return rows;
  std::erase_if(columns, [](const expression& each) { return each.name() == proctime_column; });
  return make_projection({rows, std::move(columns)}, names, where);
}

located_columns with_proctime(const logical_plan& plan, const node_ptr& rows,
                              const std::function<void(const diagnostic&)>& warn,
                              const location& where) {
  if (auto arrival = with_arrival(plan, rows)) return *std::move(arrival);
  if (!rows->facts.finite) {
    warn({"these rows carry no time of arrival, so PROCTIME() is " +
              std::string(rows->facts.timed ? "their event time" : "NULL"),
          where, "give their source an 'arrival_time', and call it before any window or join"});
  }
  if (!rows->facts.timed) return {rows};
  for (std::size_t i = 0; i < rows->columns.size(); ++i) {
    const field& each = rows->columns[i];
    if (each.type == data_type::timestamp && each.time == time_attribute{}) return {rows, {i}};
  }
  return {make_rowtime(rows), {rows->columns.size()}};
}

}  // namespace cep
