#include "actors/connectors/file/file_sink.hpp"

#include <filesystem>
#include <functional>
#include <utility>

#include "actors/connectors/file/writer_thread.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "actors/connectors/series/series_sink.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/columnar/columnar_format.hpp"
#include "libcep/operators/sink/sink_format.hpp"

namespace cep {
namespace {

/// What the settings and the file's name ask for.
struct file_request {
  std::string path;
  location where;
  bool has_header = false;
  bool has_one_header = false;
};

std::unique_ptr<byte_output> open_output(const file_request& request,
                                         const stage_context& context) {
  if (context.appends && request.has_one_header) {
    throw user_error(output_name(request.path) +
                         " has been begun with another schema or sink, and "
                         "its format allows no second header",
                     request.where,
                     "give the sink another path, or set 'roll_every' or 'roll_bytes'");
  }
  output_file file(request.path, request.where);
  if (file.awaits_reader()) context.warn("waiting for a program to read the pipe " + file.name());
  if (context.appends && request.has_header) {
    context.warn("an earlier sink wrote to " + file.name() + ", which now gets a second header");
  }
  return make_writer_thread(std::move(file), compressor_for(request.path), request.where, context);
}

stage_plan plan_file_sink(const format_list& formats, const stage_setup& setup) {
  const auto& path = setup.values.get<std::string>("path");
  const location& where = setup.values.where("path");
  std::error_code unknown;
  if (!std::filesystem::path(path).has_filename() ||
      (path != "-" && std::filesystem::is_directory(path, unknown))) {
    throw user_error("the path " + in_quotes(path) + " does not name a file", where,
                     "give a file's name, or \"-\" for standard output");
  }
  output_format chosen =
      choose_output_format(formats, setup, text_or_empty(setup.values, "format"), path);
  const bool is_staged = is_columnar(chosen.format.name);
  if (!is_staged && setup.values.has("compression")) {
    throw user_error("'compression' applies to Parquet and Arrow, and this sink's format is " +
                         chosen.format.name,
                     setup.values.where("compression"), "end the file's name with .gz or .zst");
  }
  if (is_staged || asks_for_series(setup.values)) return plan_series_sink(setup, chosen);
  // A writer's state is dropped when a run resumes on what cannot be cut back.
  chosen.request.may_hold_rows =
      !setup.options.checkpointed ||
      (path != "-" && !std::filesystem::is_other(std::filesystem::status(path, unknown)));
  const file_request request{path, where, chosen.traits().has_header,
                             chosen.traits().has_one_header};
  stage_plan plan = plan_sink({output_name(path), std::bind_front(open_output, request),
                               std::bind_front(&output_format::make_writer, chosen)});
  // With another header it is another sink, which cannot go on in this file.
  if (request.has_one_header) plan.definition += chosen.make_writer(false)->form();
  plan.description =
      "writes " + chosen.format.name + " to " + (path == "-" ? "standard output" : printable(path));
  plan.files_written = {path};
  return plan;
}

}  // namespace

stage_type file_sink_type(const format_list& formats) {
  stage_type type{.name = "file",
                  .description = "Writes rows to a file, a named pipe or standard output.",
                  .accepts = {{.name = "path",
                               .type = setting_type::path,
                               .description = "The file to write, or \"-\" for standard output. A "
                                              "name that ends in .gz or .zst is compressed.",
                               .required = true},
                              {.name = "compression",
                               .description = "The codec within a Parquet or Arrow file."}},
                  .plan = std::bind_front(plan_file_sink, formats),
                  .takes_any_type = true};
  for (const setting_spec& spec : series_settings()) type.accepts.push_back(spec);
  add_writing_settings(formats, type.accepts);
  return type;
}

}  // namespace cep
