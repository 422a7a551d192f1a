#include "tests/sql/planned_sources.hpp"

#include <vector>

#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"
#include "tests/support/simulation.hpp"

namespace cep::test {

graph graph_of_sources() {
  std::vector<timed_row> e;
  std::vector<timed_row> f;
  for (std::int64_t i = 0; i < 40; ++i) {
    const timestamp time{std::chrono::seconds(i)};
    e.push_back({time, {i, i % 3, i % 2, i % 5, i, i % 7 == 6 ? value() : value(100 * i)}});
    f.push_back({time, {i, i % 3, -i, 7 * i}});
  }
  const field time{"t", data_type::bigint, time_attribute{time_unit::s}};
  graph stages;
  add_rows(stages, "e", {time, {"k"}, {"side"}, {"code"}, {"v"}, {"w"}}, e);
  add_rows(stages, "f", {time, {"k"}, {"x"}, {"y"}}, f);
  const stream_id table = add_rows(stages, "table_rows", {{"k"}, {"name", data_type::varchar}}, {});
  stages.name_stream("names", {.id = table, .timed = false});
  return stages;
}

graph graph_of_query(const std::string& script, std::uint32_t instances) {
  graph stages = graph_of_sources();
  const planned_query query =
      add_query(stages, sql::parse(script), {.name = "q", .instances = instances});
  add_collector(stages, "out", {query.result.id});
  return stages;
}

}  // namespace cep::test
