#include "libcep/formats/inference.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/csv/csv_record.hpp"
#include "libcep/formats/csv/csv_table.hpp"
#include "libcep/formats/jsonl/json_lines.hpp"

namespace cep {
namespace {

std::optional<text_format> format_by_name(std::string_view file) {
  const std::string lower = absl::AsciiStrToLower(std::string(file));
  std::string_view name = lower;
  if (name.ends_with(".gz") || name.ends_with(".zst")) name = name.substr(0, name.rfind('.'));
  if (name.ends_with(".csv") || name.ends_with(".tsv")) return text_format::csv;
  if (name.ends_with(".jsonl") || name.ends_with(".ndjson") || name.ends_with(".json")) {
    return text_format::json_lines;
  }
  return std::nullopt;
}

text_format format_by_content(std::string_view text) {
  for (int lines = 0; lines < 10 && !text.empty(); ++lines) {
    std::string_view line = first_line(text);
    text.remove_prefix(line.size());
    line = trimmed(line);
    if (line.starts_with('[')) line = trimmed(line.substr(1));
    if (line == "{" || (line.starts_with('{') && trimmed(line.substr(1)).starts_with('"'))) {
      return text_format::json_lines;
    }
  }
  return text_format::csv;
}

/// Whether the sample's bytes above 127 are mostly UTF-8, so that the others are faults.
bool shows_utf8(std::string_view sample) {
  unsigned char all_bits = 0;
  for (const char byte : sample) all_bits |= static_cast<unsigned char>(byte);
  std::ptrdiff_t balance = 0;
  for (std::size_t at = 0; all_bits >= 0x80 && at < sample.size(); ++at) {
    if (static_cast<unsigned char>(sample[at]) < 0x80) continue;
    const std::size_t length = character_length(sample.substr(at));
    balance += length == 0 ? -1 : 1;
    at += length == 0 ? 0 : length - 1;
  }
  return balance > 0;
}

/// A name for each field in use: the header's, made unique, or else column1, column2 ...
schema name_fields(const csv_table& table) {
  schema named;
  std::map<std::string, std::size_t> uses;
  for (std::size_t i = 0; i < table.dialect.fields - table.dialect.spare_fields; ++i) {
    const bool has_name = i < table.header.size() && !table.header[i].empty();
    const std::string base = has_name ? table.header[i] : fmt::format("column{}", i + 1);
    std::string name = base;
    while (++uses[name] > 1)
      name = fmt::format("{}_{}", base, name == base ? uses[base] : ++uses[base]);
    named.push_back({name});
  }
  return named;
}

[[noreturn]] void refuse_unknown(const std::string& name, const schema& present,
                                 const read_options& options) {
  throw user_error(fmt::format("{} has no column {}", in_quotes(options.file), in_quotes(name)),
                   options.declared_at, suggest(name, column_names(present)));
}

/// The schema's names, each with the field that holds it.
std::vector<std::pair<std::string, std::uint32_t>> locate_columns(const csv_table& table,
                                                                  const read_options& options,
                                                                  inferred_schema& form) {
  const schema fields = name_fields(table);
  const schema& columns = options.declares_all ? options.declared : fields;
  bool by_name = options.declares_all && !table.header.empty();
  if (by_name && fields.size() == columns.size() &&
      std::none_of(columns.begin(), columns.end(),
                   [&](const field& each) { return find_column(fields, each.name); })) {
    by_name = false;
    form.warnings.push_back({fmt::format(
        "the header of {} has none of the declared names, so the columns are taken in order",
        in_quotes(options.file))});
  }
  std::vector<std::pair<std::string, std::uint32_t>> located;
  for (const field& each : columns) {
    const auto index = by_name ? find_column(fields, each.name) : located.size();
    if (!index) refuse_unknown(each.name, fields, options);
    located.emplace_back(each.name, *index);
  }
  return located;
}

void infer_csv(std::string_view text, std::size_t line, const read_options& options,
               inferred_schema& form) {
  const csv_table table = find_csv_table(text, options);
  if (table.dialect.fields == 0) return;
  const auto located = locate_columns(table, options, form);
  std::vector<type_evidence> columns;
  columns.reserve(located.size());
  for (const auto& each : located) columns.emplace_back(each.first, options);

  form.preamble_bytes += table.body_offset;
  line += count_line_ends(text.substr(0, table.body_offset));
  text.remove_prefix(table.body_offset);
  csv_splitter splitter(table.dialect, options.limits);
  while (!text.empty()) {
    const csv_record& record = splitter.split(text);
    if (!splitter.is_blank(record) && !splitter.problem(record)) {
      ++form.rows;
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const std::string_view field = record.fields[located[i].second];
        if (field.end() == text.end()) {
          columns[i].add_unless_cut_off(splitter.cell(field).text, line);
        } else {
          columns[i].add(splitter.cell(field).text, line);
        }
      }
    }
    const bool is_one_line = first_line(record.text).size() == record.text.size();
    line += is_one_line ? 1 : count_line_ends(record.text);
    text.remove_prefix(record.text.size());
  }

  const bool favours_comma = table.dialect.separator == ';';
  const column_context context{
      favours_comma,
      favours_comma && std::any_of(columns.begin(), columns.end(),
                                   [](const auto& each) { return each.has_decimal_commas(); })};
  csv_dialect& dialect = form.layout.dialect = table.dialect;
  dialect.spans_lines.assign(dialect.fields, 1);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].conclude(located[i].second, context, form);
    dialect.spans_lines[located[i].second] = form.columns[i].type == data_type::varchar ? 1 : 0;
  }
}

void check_settings_apply(text_format format, const read_options& options) {
  if (format == text_format::json_lines && (options.header || options.separator)) {
    throw user_error(fmt::format("{} is JSON Lines, which has no {}", in_quotes(options.file),
                                 options.header ? "'header'" : "'separator'"),
                     {}, "remove the setting, or set 'format' to \"csv\"");
  }
}

}  // namespace

inferred_schema infer_schema(std::string_view sample, const read_options& options) {
  inferred_schema form;
  std::size_t line = 1;
  for (; line <= options.skip_lines && form.preamble_bytes < sample.size(); ++line) {
    form.preamble_bytes += first_line(sample.substr(form.preamble_bytes)).size();
  }
  const std::string_view text = sample.substr(form.preamble_bytes);
  const auto told = options.format ? options.format : format_by_name(options.file);
  form.layout.format = told ? *told : format_by_content(text);
  form.layout.repairs_text = options.encoding == text_encoding::automatic && !shows_utf8(text);
  check_settings_apply(form.layout.format, options);
  (form.layout.format == text_format::csv ? infer_csv : infer_json)(text, line, options, form);
  for (const field& each : options.declared) {
    if (!form.columns.empty() && !find_column(form.columns, each.name)) {
      refuse_unknown(each.name, form.columns, options);
    }
  }
  if (form.rows == 0 && !options.declares_all) {
    for (field& each : form.columns) each.untyped = !find_column(options.declared, each.name);
  }
  return form;
}

}  // namespace cep
