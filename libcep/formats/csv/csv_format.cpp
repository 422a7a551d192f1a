// CSV as a registered format.

#include <algorithm>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/builtin_formats.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/csv/csv_parser.hpp"
#include "libcep/formats/csv/csv_table.hpp"
#include "libcep/formats/format.hpp"

namespace cep {
namespace {

class csv_framer final : public framer {
 public:
  csv_framer(const csv_dialect& dialect, const read_options& options)
      : records_(dialect, options.limits),
        headers_(dialect.marks(), options.limits),
        may_have_header_(csv_settings_of(options.values).header.value_or(true)) {}

  std::size_t whole_records(std::string_view lines) override {
    return records_.whole_records(lines);
  }

  std::size_t first_record(std::string_view records) override {
    return records_.split(records).text.size();
  }

  std::optional<text_layout> layout_under(std::string_view line,
                                          const inferred_schema& inferred) override {
    if (!may_have_header_ || inferred.columns.empty()) return std::nullopt;
    const auto& names = headers_.split(line).fields;
    std::vector<std::uint32_t> fields;
    for (const field& each : inferred.columns) {
      const auto found = std::find_if(names.begin(), names.end(), [&](std::string_view name) {
        return same_name(trimmed(headers_.cell(name).text), each.name);
      });
      if (found == names.end()) return std::nullopt;
      fields.push_back(static_cast<std::uint32_t>(found - names.begin()));
    }
    text_layout layout = inferred.layout;
    csv_dialect dialect = headers_.dialect();
    dialect.fields = static_cast<std::uint32_t>(names.size());
    dialect.spans_lines.assign(names.size(), 1);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      layout.columns[i].field = fields[i];
      dialect.spans_lines[fields[i]] =
          plain_type(inferred.columns[i].type) == data_type::varchar ? 1 : 0;
    }
    layout.details = encode_dialect(dialect);
    return layout;
  }

 private:
  csv_splitter records_;
  csv_splitter headers_;
  bool may_have_header_;
};

class csv_format_reader final : public format_reader {
 public:
  csv_format_reader()
      : format_reader(
            {.has_header = true,
             .accepts = {{"header", setting_type::boolean, "Whether a CSV input has a header."},
                         {"separator", setting_type::text,
                          "The character between a CSV input's fields, or \"tab\"."},
                         {"quote", setting_type::text,
                          "The character that encloses a CSV input's fields, or \"none\"."},
                         {"escape", setting_type::text,
                          "The character that makes the next one plain text in a CSV input, or "
                          "\"none\"."}}}) {}

  void check(const settings& values) const override {
    csv_settings_of(values);
    allowed_instructions();
  }

  /// Any text is at least a table of one column.
  int likeness(std::string_view /*text*/, const read_options& /*options*/) const override {
    return 1;
  }

  void infer(std::string_view sample, std::size_t line, const read_options& options,
             inferred_schema& inferred) const override {
    inferred.layout.details = encode_dialect({});
    infer_csv(sample, line, options, inferred);
  }

  std::unique_ptr<framer> make_framer(const text_layout& layout,
                                      const read_options& options) const override {
    return std::make_unique<csv_framer>(dialect_of(layout), options);
  }

  std::unique_ptr<chunk_parser> make_parser(const parse_request& request) const override {
    return make_csv_parser(request, allowed_instructions());
  }
};

/// What the writer wrote is well-formed, so a record ends at the first line end outside quotes.
class written_csv_framer final : public framer {
 public:
  std::size_t first_record(std::string_view records) override {
    std::size_t end = 0;
    std::ptrdiff_t quotes = 0;
    do {
      const std::string_view line = first_line(records.substr(end));
      quotes += std::count(line.begin(), line.end(), '"');
      end += line.size();
    } while (quotes % 2 != 0 && end < records.size());
    return end;
  }
};

class csv_format_writer final : public format_writer {
 public:
  csv_format_writer()
      : format_writer(
            {.media_type = "text/csv",
             .has_header = true,
             .accepts = {
                 {"guard_formulas", setting_type::boolean,
                  "Puts an apostrophe before CSV text that a spreadsheet would run as a formula.",
                  false}}}) {}

  std::unique_ptr<row_writer> make_writer(const write_request& request,
                                          bool /*on_terminal*/) const override {
    return make_csv_writer(request.inputs.front(), {request.ending == ".tsv" ? '\t' : ',',
                                                    request.values.get<bool>("guard_formulas")});
  }

  std::unique_ptr<framer> make_framer(const write_request& /*request*/) const override {
    return std::make_unique<written_csv_framer>();
  }
};

}  // namespace

format_type csv_format() {
  return {"csv",
          "CSV",
          {".csv", ".tsv"},
          std::make_shared<csv_format_reader>(),
          std::make_shared<csv_format_writer>()};
}

}  // namespace cep
