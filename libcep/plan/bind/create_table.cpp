#include "libcep/plan/bind/create_table.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/bind_expression.hpp"
#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/proctime.hpp"
#include "libcep/plan/bind/projection.hpp"
#include "libcep/plan/bind/table_options.hpp"
#include "libcep/sql/token_cursor.hpp"

namespace cep {
namespace {

// Options

const source_type& type_of_source(const sql::identifier& name, const query_setup& setup) {
  std::vector<std::string> known;
  if (setup.types != nullptr) {
    for (const auto& [each, type] : setup.types->sources()) {
      if (each == name.text) return type;
      known.push_back(each);
    }
  }
  throw user_error("there is no type of source " + in_quotes(name.text), name.where,
                   suggest(name.text, known));
}

void apply_options(const table_connector& connector, const source_type& type,
                   const query_setup& setup, settings& values) {
  for (const table_setting& each : connector.settings) {
    const auto spec = std::ranges::find(type.accepts, each.key, &setting_spec::name);
    const bool known = spec != type.accepts.end();
    const bool is_resolved = known && spec->type == setting_type::path && setup.resolve_path;
    values.set(each.key,
               is_resolved ? setup.resolve_path(std::get<std::string>(each.value), each.value_place)
                           : each.value,
               known ? each.value_place : each.key_place);
  }
}

/// Has a live source record when its rows arrive, and perhaps go by that.
void provide_proctime(const source_type& type, proctime_use use, settings& values) {
  const bool is_live =
      type.name == "file"
          ? values.has("path") && is_pipe(values.get<std::string>("path"))
          : std::ranges::count(type.accepts, "arrival_time", &setting_spec::name) > 0;
  if (use == proctime_use::none || !is_live) return;
  if (!values.has("arrival_time")) values.set("arrival_time", std::string(proctime_column));
  if (use != proctime_use::as_time) return;
  values.set("time", values.get<std::string>("arrival_time"));
  values.set("delay", duration::zero());
}

// Columns

const sql::column_definition* find_definition(const sql::create_table& table,
                                              const std::string& name) {
  const auto found = std::ranges::find_if(table.columns, [&](const sql::column_definition& each) {
    return same_name(each.name.text, name);
  });
  return found == table.columns.end() ? nullptr : &*found;
}

// The watermark

/// A `time` setting: "COLUMN" or "COLUMN:UNIT".
struct time_setting {
  std::string column;
  std::optional<time_unit> unit;

  static time_setting parse(const std::string& text) {
    const std::size_t colon = text.rfind(':');
    const auto unit = parse_time_unit(std::string_view(text).substr(colon + 1));
    if (colon == std::string::npos || !unit) return {text};
    return {text.substr(0, colon), unit};
  }

  std::string text() const { return unit ? column + ":" + std::string(to_string(*unit)) : column; }
};

/// A column of numbers with its unit, if the computed time is only that, as Flink's tables have it.
std::optional<time_setting> counted_time(const sql::create_table& table,
                                         const sql::expression& computed) {
  const auto& arguments = computed.arguments;
  const sql::expression* number = arguments.empty() ? &computed : arguments.data();
  std::int64_t digits = -1;
  if (computed.function == "to_timestamp" && arguments.size() == 1) {
    digits = 0;
    if (number->function == "from_unixtime" && number->arguments.size() == 1) {
      number = number->arguments.data();
    }
  } else if (computed.function == "to_timestamp_ltz" && arguments.size() == 2) {
    if (const auto* given = std::get_if<std::int64_t>(&arguments[1].constant)) digits = *given;
  }
  if (number->kind != sql::expression_kind::name || digits < 0 || digits > 9 || digits % 3 != 0)
    return std::nullopt;
  const auto* read = find_definition(table, sql::dotted(number->path));
  if (read != nullptr && (read->computed || read->type == data_type::varchar)) return std::nullopt;
  return time_setting{sql::dotted(number->path), static_cast<time_unit>(digits / 3)};
}

/// The column that WATERMARK FOR or `time` names, if it is computed.
const sql::column_definition* computed_time(const sql::create_table& table,
                                            const settings& values) {
  const auto* named = std::get_if<std::string>(values.find("time"));
  if (!table.time && named == nullptr) return nullptr;
  const auto* defined = find_definition(
      table, table.time ? table.time->column.text : time_setting::parse(*named).column);
  return defined != nullptr && defined->computed ? defined : nullptr;
}

/// The source decides lateness, so it computes the time itself, and what that is computed from.
std::set<const sql::column_definition*> computed_by_source(const sql::create_table& table,
                                                           const settings& values) {
  const sql::column_definition* time = computed_time(table, values);
  if (time == nullptr || (table.time && counted_time(table, time->computed.value()))) return {};
  std::set<const sql::column_definition*> needed{time};
  for (auto each = table.columns.rbegin(); each != table.columns.rend(); ++each) {
    if (!needed.contains(&*each)) continue;
    sql::any_part(each->computed.value(), [&](const sql::expression& part) {
      const auto* used = part.kind == sql::expression_kind::name
                             ? find_definition(table, sql::dotted(part.path))
                             : nullptr;
      if (used != nullptr && used->computed) needed.insert(used);
      return false;
    });
  }
  return needed;
}

void add_to_list(settings& values, const std::string& key, std::vector<std::string> items,
                 const location& where) {
  if (items.empty()) return;
  if (const auto* given = std::get_if<std::vector<std::string>>(values.find(key))) {
    items.insert(items.end(), given->begin(), given->end());
  }
  values.set(key, std::move(items), where);
}

/// A program's own type of source knows only the plain types.
void declare_columns(const sql::create_table& table, settings& values) {
  const bool takes_any_type =
      std::ranges::count(values.specs(), "parsers", &setting_spec::name) > 0;
  std::vector<std::string> declarations;
  std::vector<std::string> metadata;
  std::set<std::string> names;
  for (const sql::column_definition& each : table.columns) {
    if (!names.insert(each.name.text).second) {
      throw user_error("there are two columns " + in_quotes(each.name.text), each.name.where);
    }
    if (each.metadata) {
      metadata.push_back(sql::to_lower(each.metadata->text) + " AS " + quoted_name(each.name.text));
    } else if (!each.computed) {
      declarations.push_back(
          quoted_name(each.name.text) + " " +
          std::string(to_string(takes_any_type ? each.type : plain_type(each.type))));
    }
  }
  if (!declarations.empty() && values.was_set("columns")) {
    throw user_error("this table already lists its columns", values.where("columns"));
  }
  if (table.columns.empty()) return;
  add_to_list(values, "columns", std::move(declarations), table.columns.front().name.where);
  add_to_list(values, "metadata", std::move(metadata), table.columns.front().name.where);
}

void declare_computed(const sql::create_table& table, settings& values) {
  std::vector<std::string> declarations;
  for (const sql::column_definition* each : computed_by_source(table, values)) {
    declarations.push_back(quoted_name(each->name.text) + " AS " + each->computed_text);
  }
  add_to_list(values, values.has("columns") ? "columns" : "types", std::move(declarations),
              table.name.where);
}

time_setting watermark_column(const sql::create_table& table, const settings& values) {
  const sql::identifier& name = table.time->column;
  const sql::column_definition* defined = computed_time(table, values);
  time_setting time =
      (defined != nullptr ? counted_time(table, defined->computed.value()) : std::nullopt)
          .value_or(time_setting{name.text});
  if (values.was_set("delay")) {
    throw user_error("the WATERMARK already gives the delay", values.where("delay"));
  }
  if (!values.was_set("time")) return time;
  time_setting given = time_setting::parse(values.get<std::string>("time"));
  if (!same_name(given.column, time.column) || (time.unit && given.unit != time.unit)) {
    throw user_error("the WATERMARK names another time", values.where("time"));
  }
  return given;
}

duration watermark_delay(const sql::watermark& mark, const time_setting& time,
                         const catalog& functions) {
  const sql::expression& bound = mark.bound;
  const bool delayed = bound.function == "-" && bound.arguments.size() == 2;
  const sql::expression& base = delayed ? bound.arguments[0] : bound;
  if (base.kind == sql::expression_kind::name &&
      same_name(sql::dotted(base.path), mark.column.text)) {
    if (!delayed) return duration::zero();
    const scope no_names;
    const field numbers{"", data_type::bigint, time_attribute{time.unit.value_or(time_unit::ns)}};
    const duration delay =
        length_of(expression_binder{functions, no_names, "WATERMARK"}.bind(bound.arguments[1]),
                  time.unit ? &numbers : nullptr, "a watermark's delay", bound.arguments[1].where);
    if (delay >= duration::zero()) return delay;
  }
  const std::string column = printable(mark.column.text);
  throw user_error("a watermark is its column, less a delay", bound.where,
                   "write WATERMARK FOR " + column + " AS " + column + " - INTERVAL '5' SECOND");
}

settings settings_for(const sql::create_table& table, const table_connector& connector,
                      const source_type& type, const query_setup& setup, const catalog& functions) {
  settings values(type.accepts, table.name.where);
  apply_options(connector, type, setup, values);
  declare_columns(table, values);
  if (table.time) {
    const time_setting time = watermark_column(table, values);
    values.set("delay", watermark_delay(*table.time, time, functions), table.time->bound.where);
    values.set("time", time.text(), table.time->column.where);
  }
  if (setup.adjust_table) setup.adjust_table(table.name.text, values);
  declare_computed(table, values);
  if (auto problems = values.missing(); !problems.empty()) throw user_error(std::move(problems));
  return values;
}

bool goes_by_watermark(const settings& values) {
  return !values.has("arrival_time") || *values.find("arrival_time") != *values.find("time");
}

/// The columns in the order of their declarations. If none of those is read from the records, they
/// follow those that are inferred.
node_ptr add_computed_columns(node_ptr rows, const sql::create_table& table, const settings& values,
                              const catalog& functions, const logical_plan& plan) {
  const auto is_added = [](const sql::column_definition& each) {
    return each.computed || each.metadata;
  };
  if (std::ranges::none_of(table.columns, is_added)) return rows;
  const auto by_source = computed_by_source(table, values);
  scope known = scope_of(rows->columns);
  std::vector<expression> shown;
  std::vector<std::string> names;
  for (std::size_t i = 0; std::ranges::all_of(table.columns, is_added) && i < rows->columns.size();
       ++i) {
    const auto* defined = find_definition(table, rows->columns[i].name);
    if (defined != nullptr && (defined->metadata || by_source.contains(defined))) continue;
    shown.push_back(make_column(rows->columns, i));
    names.push_back(rows->columns[i].name);
  }
  for (const sql::column_definition& each : table.columns) {
    names.push_back(each.name.text);
    if (!each.computed || by_source.contains(&each)) {
      const expression read = known.resolve({each.name}).value;
      shown.push_back(each.metadata ? make_cast(read, each.type, each.name.where) : read);
      continue;
    }
    if (is_proctime(*each.computed)) {
      const auto [node, indexes] = with_proctime(
          plan, rows, [](const diagnostic&) {}, each.name.where);
      rows = node;
      shown.push_back(indexes.empty() ? make_null(data_type::timestamp)
                                      : make_column(rows->columns, indexes[0]));
    } else if (table.time && &each == computed_time(table, values) && goes_by_watermark(values)) {
      rows = make_rowtime(rows);
      shown.push_back(all_columns(*rows).back());
    } else {
      shown.push_back(
          expression_binder{functions, known, "a computed column"}.bind(*each.computed));
    }
    if (known.find({each.name}) == nullptr)
      known.columns.push_back({"", each.name.text, shown.back()});
  }
  return make_projection({rows, std::move(shown)}, names, table.name.where);
}

}  // namespace

node_ptr add_table(logical_plan& plan, const sql::create_table& table, const query_setup& setup,
                   const catalog& functions, proctime_use proctime) {
  const std::string& name = table.name.text;
  if (plan.find_stream(name) != nullptr || same_name(name, setup.name)) {
    throw user_error("there already is a source or query " + in_quotes(name), table.name.where,
                     "give the table another name");
  }
  if (name.find('.') != std::string::npos) {
    throw user_error("a table's name cannot hold a dot", table.name.where);
  }
  const table_connector connector = connector_of(table, table_role::source, setup.warn);
  const source_type& type = type_of_source(connector.type, setup);
  settings values = settings_for(table, connector, type, setup, functions);
  provide_proctime(type, proctime, values);
  graph stages;
  type.add({.name = name,
            .values = values,
            .options = setup.options,
            .will_run = setup.will_run,
            .warn = setup.warn,
            .bind_expression = expression_reader(&functions, setup.options)},
           stages);
  plan.add_source(name, std::move(stages), values);
  const plan_stream* stream = plan.find_stream(name);
  CEP_ASSERT(stream != nullptr);
  return add_computed_columns(without_proctime(make_scan(*stream, name), table.name.where), table,
                              values, functions, plan);
}

}  // namespace cep
