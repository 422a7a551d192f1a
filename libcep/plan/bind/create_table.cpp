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
    {"csv.quote-character", "\""},
    {"csv.disable-quote-character", "false"},
    {"csv.null-literal", ""},
});

constexpr auto option_synonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"csv.field-delimiter", "separator"},
    {"delimiter", "separator"},
    {"csv.ignore-first-line", "header"},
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

void declare_columns(const sql::create_table& table, settings& values) {
  std::vector<std::string> declarations;
  std::set<std::string> names;
  for (const sql::column_definition& each : table.columns) {
    if (!names.insert(each.name.text).second) {
      throw user_error("there are two columns " + in_quotes(each.name.text), each.name.where);
    }
    if (each.computed) continue;
    declarations.push_back('"' + absl::StrReplaceAll(each.name.text, {{"\"", "\"\""}}) + "\" " +
                           std::string(to_string(each.type)));
  }
  if (declarations.empty()) return;
  if (values.was_set("columns")) {
    throw user_error("this table already lists its columns", values.where("columns"));
  }
  values.set("columns", std::move(declarations), table.columns.front().name.where);
}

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

/// What a computed time column is made from, in the forms that Flink's tables use.
time_setting source_of_time(const sql::expression& computed) {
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
  if (number->kind != sql::expression_kind::name || digits < 0 || digits > 9 || digits % 3 != 0) {
    throw user_error("a source decides lateness before it computes this column", computed.where,
                     "declare the column that is read as a TIMESTAMP, or compute this one with "
                     "TO_TIMESTAMP_LTZ(column, 3)");
  }
  return {sql::dotted(number->path), static_cast<time_unit>(digits / 3)};
}

const sql::expression* computed_time(const sql::create_table& table) {
  const auto* defined = table.time ? find_definition(table, table.time->column.text) : nullptr;
  return defined != nullptr && defined->computed ? &*defined->computed : nullptr;
}

time_setting watermark_column(const sql::create_table& table, const settings& values) {
  const sql::identifier& name = table.time->column;
  const sql::expression* computed = computed_time(table);
  time_setting time = computed != nullptr ? source_of_time(*computed) : time_setting{name.text};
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
  if (auto problems = values.missing(); !problems.empty()) throw user_error(std::move(problems));
  return values;
}

/// The columns in the order of their declarations. If only computed ones are declared, they follow
/// those that are inferred.
node_ptr add_computed_columns(node_ptr rows, const sql::create_table& table,
                              const catalog& functions) {
  const auto is_computed = [](const sql::column_definition& each) {
    return each.computed.has_value();
  };
  if (std::ranges::none_of(table.columns, is_computed)) return rows;
  const scope read = scope_of(rows->columns);
  std::vector<expression> values;
  std::vector<std::string> names;
  if (std::ranges::all_of(table.columns, is_computed)) {
    values = all_columns(*rows);
    names = column_names(rows->columns);
  }
  for (const sql::column_definition& each : table.columns) {
    names.push_back(each.name.text);
    if (!each.computed) {
      values.push_back(read.resolve({each.name}).value);
    } else if (&*each.computed == computed_time(table)) {
      rows = make_rowtime(rows);
      values.push_back(all_columns(*rows).back());
    } else {
      values.push_back(
          expression_binder{functions, read, "a computed column"}.bind(*each.computed));
    }
  }
  return make_projection({rows, std::move(values)}, names, table.name.where);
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
  graph stages;
  type.add({.name = name,
            .values = settings_for(table, type, setup, functions),
            .options = setup.options,
            .will_run = setup.will_run,
            .warn = setup.warn},
           stages);
  plan.add_source(name, std::move(stages));
  const plan_stream* stream = plan.find_stream(name);
  CEP_ASSERT(stream != nullptr);
  return add_computed_columns(make_scan(*stream, name), table, functions);
}

}  // namespace cep
