#include "libcep/plan/bind/create_table.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <absl/strings/str_replace.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/plan/bind/bind_expression.hpp"
#include "libcep/plan/bind/event_time.hpp"
#include "libcep/plan/bind/projection.hpp"
#include "libcep/sql/token_cursor.hpp"

namespace cep {
namespace {

// Options

/// Flink's options that say, with this value, what a source does anyway.
constexpr auto standing_options = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"csv.ignore-parse-errors", "true"},
    {"json.ignore-parse-errors", "true"},
    {"json.fail-on-missing-field", "false"},
    {"json.timestamp-format.standard", "sql"},
    {"json.timestamp-format.standard", "iso-8601"},
    {"csv.disable-quote-character", "false"},
    {"csv.null-literal", ""},
});

constexpr auto option_synonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"csv.field-delimiter", "separator"},
    {"delimiter", "separator"},
    {"csv.ignore-first-line", "header"},
    {"csv.quote-character", "quote"},
    {"csv.escape-character", "escape"},
});

bool names_the_type(const sql::table_option& option) {
  return same_name(option.key.text, "connector") || same_name(option.key.text, "type");
}

const source_type& type_of_source(const sql::create_table& table, const query_setup& setup) {
  const auto chosen = std::ranges::find_if(table.options, names_the_type);
  sql::identifier name =
      chosen == table.options.end() ? sql::identifier{"file", table.name.where} : chosen->value;
  if (name.text == "filesystem") name.text = "file";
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

/// The setting that the option stands for; nothing if it asks for what is done anyway.
std::optional<std::string> setting_for(const sql::table_option& option) {
  const std::string key = sql::to_lower(option.key.text);
  std::optional<std::string_view> standing;
  for (const auto& [name, held] : standing_options) {
    if (name == key && same_name(held, option.value.text)) return std::nullopt;
    if (name == key) standing = held;
  }
  if (standing) {
    throw user_error(
        in_quotes(key) + " can only be " + in_quotes(*standing), option.value.where,
        key.ends_with("errors") ? "to fail at a bad row, use --strict or engine.strict" : "");
  }
  for (const auto& [name, setting] : option_synonyms) {
    if (name == key) return std::string(setting);
  }
  return absl::StrReplaceAll(key, {{"-", "_"}});
}

std::string path_in(const sql::identifier& written, const query_setup& setup) {
  constexpr std::string_view scheme = "file://";
  std::string path = written.text.substr(written.text.starts_with(scheme) ? scheme.size() : 0);
  if (!setup.resolve_path) return path;
  return setup.resolve_path(std::move(path), written.where);
}

void apply_options(const sql::create_table& table, const source_type& type,
                   const query_setup& setup, settings& values) {
  std::set<std::string> given;
  for (const sql::table_option& option : table.options) {
    const auto name = names_the_type(option) ? "type" : setting_for(option);
    if (!name) continue;
    if (!given.insert(*name).second) {
      throw user_error(in_quotes(option.key.text) + " is given twice", option.key.where);
    }
    if (names_the_type(option)) continue;
    const auto spec = std::ranges::find(type.accepts, *name, &setting_spec::name);
    const bool known = spec != type.accepts.end();
    const bool is_path = known && spec->type == setting_type::path;
    values.set(*name, is_path ? path_in(option.value, setup) : option.value.text,
               known ? option.value.where : option.key.where);
  }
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

settings settings_for(const sql::create_table& table, const source_type& type,
                      const query_setup& setup, const catalog& functions) {
  settings values(type.accepts, table.name.where);
  apply_options(table, type, setup, values);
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

/// The columns in the order of their declarations. If none of those is read from the records, they
/// follow those that are inferred.
node_ptr add_computed_columns(node_ptr rows, const sql::create_table& table, const settings& values,
                              const catalog& functions) {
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
    if (table.time && &each == computed_time(table, values)) {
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
                   const catalog& functions) {
  const std::string& name = table.name.text;
  if (plan.find_stream(name) != nullptr || same_name(name, setup.name)) {
    throw user_error("there already is a source or query " + in_quotes(name), table.name.where,
                     "give the table another name");
  }
  if (name.find('.') != std::string::npos) {
    throw user_error("a table's name cannot hold a dot", table.name.where);
  }
  const source_type& type = type_of_source(table, setup);
  const settings values = settings_for(table, type, setup, functions);
  graph stages;
  type.add({.name = name,
            .values = values,
            .options = setup.options,
            .will_run = setup.will_run,
            .warn = setup.warn,
            .bind_expression = expression_reader(&functions, setup.options)},
           stages);
  plan.add_source(name, std::move(stages));
  const plan_stream* stream = plan.find_stream(name);
  CEP_ASSERT(stream != nullptr);
  return add_computed_columns(make_scan(*stream, name), table, values, functions);
}

}  // namespace cep
