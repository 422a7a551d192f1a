#include "actors/connectors/file/file_sink.hpp"

#include <filesystem>
#include <functional>
#include <utility>

#include "actors/connectors/file/writer_thread.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/file_ending.hpp"

namespace cep {
namespace {

/// What the settings and the file's name ask for.
struct file_request {
  std::string path;
  location where;
  std::string format;
  csv_style style;
  compressor compress = nullptr;
  std::vector<schema> inputs;
};

file_request read_request(const stage_setup& setup) {
  const settings& values = setup.values;
  file_request request{values.get<std::string>("path"), values.where("path")};
  const std::filesystem::path name = request.path;
  std::error_code unknown;
  if (!name.has_filename() || (name != "-" && std::filesystem::is_directory(name, unknown))) {
    throw user_error("the path " + in_quotes(request.path) + " does not name a file", request.where,
                     "give a file's name, or \"-\" for standard output");
  }
  const file_ending ending = ending_of(request.path);
  request.compress = ending.compress;
  request.format = values.has("format") ? values.get<std::string>("format") : ending.format;
  request.style = {ending.separator, values.get<bool>("guard_formulas")};
  if (request.style.guard_formulas && request.format != "csv") {
    throw user_error("'guard_formulas' applies to CSV, and this sink's format is " + request.format,
                     values.where("guard_formulas"), "set format = \"csv\", or leave it out");
  }
  for (const stage_input& input : setup.inputs) request.inputs.push_back(input.columns);
  return request;
}

std::unique_ptr<row_writer> make_writer(const file_request& request, bool on_terminal) {
  if (request.format == "jsonl") return make_json_lines_writer(request.inputs);
  if (request.format == "csv") return make_csv_writer(request.inputs.front(), request.style);
  return make_table_writer(request.inputs.front(), on_terminal);
}

std::unique_ptr<byte_output> open_output(const file_request& request,
                                         const stage_context& context) {
  output_file file(request.path, request.where);
  if (file.awaits_reader()) context.warn("waiting for a program to read the pipe " + file.name());
  if (context.appends && request.format != "jsonl") {
    context.warn("an earlier sink wrote to " + file.name() + ", which now gets a second header");
  }
  return make_writer_thread(std::move(file), request.compress, request.where, context);
}

stage_plan plan_file_sink(const stage_setup& setup) {
  if (setup.inputs.empty()) {
    throw user_error("the sink " + in_quotes(setup.name) + " has no input", setup.values.where());
  }
  const file_request request = read_request(setup);
  if (request.format != "jsonl") require_same_columns(setup.inputs, request.format);
  stage_plan plan = plan_sink({output_name(request.path), std::bind_front(open_output, request),
                               std::bind_front(make_writer, request)});
  plan.description = "writes " + request.format + " to " +
                     (request.path == "-" ? "standard output" : printable(request.path));
  plan.files_written = {request.path};
  return plan;
}

}  // namespace

stage_type file_sink_type() {
  return {
      .name = "file",
      .description = "Writes rows to a file, a named pipe or standard output.",
      .accepts = {{.name = "path",
                   .type = setting_type::path,
                   .description = "The file to write, or \"-\" for standard output. A name that "
                                  "ends in .gz or .zst is compressed.",
                   .required = true},
                  {.name = "format",
                   .description = "By default csv for a .csv or .tsv name, and otherwise jsonl.",
                   .choices = {"jsonl", "csv", "table"}},
                  {.name = "guard_formulas",
                   .type = setting_type::boolean,
                   .description = "Puts an apostrophe before CSV text that a spreadsheet would run "
                                  "as a formula.",
                   .fallback = false}},
      .plan = plan_file_sink};
}

}  // namespace cep
