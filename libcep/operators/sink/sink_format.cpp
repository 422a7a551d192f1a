#include "libcep/operators/sink/sink_format.hpp"

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/sink/sink_stage.hpp"

namespace cep {

output_format choose_output_format(const format_list& formats, const stage_setup& sink,
                                   std::string_view name, std::string_view path) {
  if (sink.inputs.empty()) {
    throw user_error("the sink " + in_quotes(sink.name) + " has no input", sink.values.where());
  }
  output_format chosen =
      at_place(sink.values.where("path"), [&] { return find_output_format(formats, name, path); });
  check_output_settings(formats, chosen.format, sink.values);
  const location& where = sink.values.where();
  if (auto bound =
          at_place(where, [&] { return chosen.format.writer->bound_to(sink, !path.empty()); }))
    chosen.format.writer = std::move(bound);
  if (chosen.traits().has_header) require_same_columns(sink.inputs, chosen.format.name);
  chosen.request.values = sink.values;
  for (const stage_input& input : sink.inputs) chosen.request.inputs.push_back(input.columns);
  // A format refuses its settings when it makes a writer, and `cep check` makes no stage.
  at_place(where, [&] { chosen.make_writer(false); });
  return chosen;
}

std::vector<std::size_t> listed_columns(const settings& values, std::string_view setting,
                                        stage_input input) {
  std::vector<std::size_t> columns;
  if (!values.has(setting)) return columns;
  input.where = values.where(setting);
  for (const std::string& name : values.get<std::vector<std::string>>(setting)) {
    const auto found = find_column(input.columns, name);
    columns.push_back(input.require(name, found ? input.columns[*found].type : data_type::varchar));
  }
  if (columns.empty()) throw user_error(in_quotes(setting) + " names no column", input.where);
  return columns;
}

}  // namespace cep
