// Names and types the columns of the table that was found in a sample of CSV.

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/csv/csv_table.hpp"
#include "libcep/formats/inference.hpp"

namespace cep {
namespace {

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

/// The schema's names, each with the field that holds it.
std::vector<std::pair<std::string, std::uint32_t>> locate_columns(const csv_table& table,
                                                                  const read_options& options,
                                                                  inferred_schema& inferred) {
  const schema fields = name_fields(table);
  const schema& columns = options.declares_all ? options.declared : fields;
  bool by_name = options.declares_all && !table.header.empty();
  if (by_name && fields.size() == columns.size() &&
      std::none_of(columns.begin(), columns.end(),
                   [&](const field& each) { return find_column(fields, each.name); })) {
    by_name = false;
    inferred.warnings.push_back({fmt::format(
        "the header of {} has none of the declared names, so the columns are taken in order",
        in_quotes(options.file))});
  }
  std::vector<std::pair<std::string, std::uint32_t>> located;
  for (const field& each : columns) {
    const auto index = by_name ? find_column(fields, each.name) : located.size();
    if (!index) refuse_unknown_column(each.name, fields, options);
    located.emplace_back(each.name, *index);
  }
  return located;
}

void note_preamble(const csv_table& table, std::string_view text, std::size_t line,
                   const read_options& options, inferred_schema& inferred) {
  text_layout& layout = inferred.layout;
  const std::string_view above = text.substr(0, table.header_offset);
  layout.skipped_lines = count_filled_lines(above) - count_filled_lines(table.strays);
  if (!table.strays.empty()) {
    layout.strays_begin =
        inferred.preamble_bytes + static_cast<std::size_t>(table.strays.data() - text.data());
    layout.strays_end = layout.strays_begin + table.strays.size();
  }
  if (!table.has_doubtful_header) return;
  inferred.warnings.push_back(
      {fmt::format("{}:{}: this line is taken for the header, although it could be a row",
                   printable(options.file), line + count_line_ends(above)),
       {},
       "set the source's 'header' to true or false"});
}

/// Whether it is on several lines, each of which could be a record if quotes were mere text.
bool may_be_several_records(const csv_record& record, const csv_dialect& dialect) {
  std::size_t lines = 0;
  std::size_t fitting = 0;
  for_each_line(record.text, [&](std::string_view line) {
    ++lines;
    fitting += std::ranges::count(line, dialect.separator) + 1 == dialect.fields ? 1U : 0U;
  });
  return lines > 1 && fitting == lines && dialect.fields > 1;
}

}  // namespace

void infer_csv(std::string_view text, std::size_t line, const read_options& options,
               inferred_schema& inferred) {
  const csv_table table = find_csv_table(text, options);
  if (table.dialect.fields == 0) return;
  const auto located = locate_columns(table, options, inferred);
  std::vector<type_evidence> columns;
  columns.reserve(located.size());
  for (const auto& each : located) columns.emplace_back(each.first, options);

  note_preamble(table, text, line, options, inferred);
  inferred.preamble_bytes += table.body_offset;
  line += count_line_ends(text.substr(0, table.body_offset));
  text.remove_prefix(table.body_offset);
  csv_splitter splitter(table.dialect, options.limits);
  bool may_doubt_quotes = !csv_settings_of(options.values).quote;
  while (!text.empty()) {
    const csv_record& record = splitter.split(text);
    if (!splitter.is_blank(record) && !splitter.problem(record)) {
      ++inferred.rows;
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
    if (!is_one_line && may_doubt_quotes && may_be_several_records(record, table.dialect)) {
      may_doubt_quotes = false;
      inferred.warnings.push_back(
          {fmt::format("{}:{}: quotes make one row of lines that could each be a row",
                       printable(options.file), line),
           {},
           R"(set the source's 'quote' to "none", or to '"')"});
    }
    line += is_one_line ? 1 : count_line_ends(record.text);
    text.remove_prefix(record.text.size());
  }

  const bool favours_comma = table.dialect.separator == ';';
  const column_context context{
      favours_comma,
      favours_comma && std::any_of(columns.begin(), columns.end(),
                                   [](const auto& each) { return each.has_decimal_commas(); })};
  csv_dialect dialect = table.dialect;
  dialect.spans_lines.assign(dialect.fields, 1);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].conclude(located[i].second, context, inferred);
    dialect.spans_lines[located[i].second] =
        plain_type(inferred.columns[i].type) == data_type::varchar ? 1 : 0;
  }
  inferred.layout.details = encode_dialect(dialect);
}

}  // namespace cep
