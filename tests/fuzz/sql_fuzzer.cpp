// Parses and plans any text as SQL. Only user_error may be thrown. It opens no files: its sources
// are only schemas, and nothing is run.
#include <cstddef>
#include <cstdint>

#include "libcep/flow/wiring.hpp"
#include "libcep/operators/source/text_settings.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"

namespace cep {
namespace {

void add_source(graph& stages, const std::string& name, const field& time, bool finite) {
  const schema columns{time,
                       {"k", data_type::varchar},
                       {"v", data_type::bigint},
                       {"x", data_type::real},
                       {"ok", data_type::boolean},
                       {"a.b", data_type::interval},
                       {"m", data_type::map}};
  const stage_id id = stages.add({name, {}, {.outputs = {{"rows", columns}, {"all", columns}}}});
  stages.name_stream(name, {{id, 0}, time.time.has_value(), finite, stream_id{id, 1}});
}

registry make_types() {
  std::vector<setting_spec> accepts = text_setting_specs();
  accepts.push_back({"path", setting_type::path});
  registry types;
  types.add_source(
      {"file", "", accepts, [](const stage_setup& setup, graph& stages) {
         add_source(stages, setup.name, {"t", data_type::timestamp, time_attribute{}}, true);
       }});
  return types;
}

void plan(std::string_view text) {
  static const registry types = make_types();
  graph stages;
  add_source(stages, "e", {"t", data_type::bigint, time_attribute{time_unit::s}}, true);
  add_source(stages, "f", {"t", data_type::timestamp, time_attribute{}}, false);
  add_source(stages, "u", {"t", data_type::bigint}, true);
  const sql::script script = sql::parse(text);
  names_in(script);
  const planned_query planned =
      add_query(stages, script, {.name = "query", .types = &types, .instances = 2});
  stages.add({"out.sink", {planned.result.id}, {}});
  const wiring actors(std::move(stages));
}

}  // namespace
}  // namespace cep

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    cep::plan({reinterpret_cast<const char*>(data), size});
  } catch (const cep::user_error&) {
    // The text was refused, which is a right answer.
  }
  return 0;
}
