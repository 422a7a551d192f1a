// JSON Lines as a registered format.

#include "libcep/formats/builtin_formats.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/format.hpp"
#include "libcep/formats/jsonl/json_lines.hpp"

namespace cep {
namespace {

class jsonl_format_reader final : public format_reader {
 public:
  jsonl_format_reader()
      : format_reader({.aliases = {"json"},
                       .no_columns = "has no JSON object with a value in it",
                       .row_cost = 30,
                       .column_cost = 6,
                       .finds_columns_by_name = true,
                       .unfolds = &json_unfolding}) {}

  void check(const settings& /*values*/) const override { allowed_instructions(); }

  int likeness(std::string_view text, const read_options& /*options*/) const override {
    for (int lines = 0; lines < 10 && !text.empty(); ++lines) {
      std::string_view line = first_line(text);
      text.remove_prefix(line.size());
      line = trimmed(without_leading_nuls(line));
      if (line.starts_with('[')) line = trimmed(line.substr(1));
      if (line == "{" || (line.starts_with('{') && trimmed(line.substr(1)).starts_with('"'))) {
        return 3;
      }
    }
    return 0;
  }

  void infer(std::string_view sample, std::size_t line, const read_options& options,
             inferred_schema& inferred) const override {
    infer_json(sample, line, options, inferred);
  }

  std::unique_ptr<chunk_parser> make_parser(const parse_request& request) const override {
    return make_json_parser(request, allowed_instructions());
  }
};

class jsonl_format_writer final : public format_writer {
 public:
  jsonl_format_writer() : format_writer({.media_type = "application/x-ndjson"}) {}

  std::unique_ptr<row_writer> make_writer(const write_request& request,
                                          bool /*on_terminal*/) const override {
    return make_json_lines_writer(request.inputs);
  }
};

}  // namespace

format_type jsonl_format() {
  return {"jsonl",
          "JSON Lines",
          {".jsonl", ".ndjson", ".json"},
          std::make_shared<jsonl_format_reader>(),
          std::make_shared<jsonl_format_writer>()};
}

}  // namespace cep
