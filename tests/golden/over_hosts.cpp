#include "tests/golden/over_hosts.hpp"

#include <array>
#include <utility>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "actors/connectors/builtin_types.hpp"
#include "actors/coordinator/live_topology.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"
#include "libcep/topology/load.hpp"

namespace cep::test {
namespace {

void put_setting(topology_table& table, const std::string& key, const std::string& text,
                 const std::string& folder = {}) {
  table.put({.key = key, .value = text, .spelling = text, .folder = folder});
}

topology topology_of(const golden_case& test, const scratch_folder& folder) {
  topology made;
  for (const auto& [key, text] : test.engine) put_setting(made.engine, key, text);
  for (const auto& each : test.inputs) folder.write(each.second.file, each.second.text);
  problem_list problems;
  const engine_options limits = read_engine_options(made.engine, {}, problems);
  for (const sql::identifier& read : names_in(sql::parse(test.sql, {}, limits)).reads) {
    const auto input = test.inputs.find(std::string(owner_name(read.text)));
    if (input == test.inputs.end()) continue;
    topology_table& source = table_named(made.sources, input->first, {});
    put_setting(source, "type", "file");
    put_setting(source, "path", input->second.file, folder.path());
    for (const auto& [key, text] : input->second.settings) put_setting(source, key, text);
  }
  put_setting(table_named(made.queries, "query", {}), "sql", test.sql, folder.path());
  topology_table& sink = table_named(made.sinks, "written", {});
  put_setting(sink, "type", "file");
  put_setting(sink, "input", test.stream.empty() ? "query" : test.stream);
  put_setting(sink, "path", folder.file("written.csv"));
  return made;
}

std::string outcome_of(const topology& written, const registry& types,
                       const scratch_folder& folder) {
  live_topology live([&] { return written; }, types, {}, [](const std::string&) {});
  const run_result result = live.wait();
  EXPECT_EQ(result.failures, std::vector<std::string>());
  std::string text = read_file(folder.file("written.csv"));
  EXPECT_FALSE(text.empty());
  std::filesystem::remove(folder.file("written.csv"));
  // A LIMIT stops the sources at a moment that the data does not fix.
  if (written.queries[0].find("sql")->spelling.find("LIMIT") != std::string::npos) return text;
  for (const auto& [name, is_source, report] : result.reports) {
    text += fmt::format("{} {} {} {}\n", name, report.rows_read, report.rows_late,
                        report.rows_rejected);
  }
  return text;
}

}  // namespace

void check_over_hosts(const golden_case& test, const node_set& nodes, std::size_t first_host) {
  SCOPED_TRACE(test.name);
  static const registry types = builtin_types();
  const scratch_folder folder;
  const topology alone = topology_of(test, folder);
  const std::string expected = outcome_of(alone, types, folder);
  for (const std::size_t hosts : {2U, 3U}) {
    topology spread = load_topology(folder.write("nodes.toml", nodes.tables()), alone);
    put_setting(spread.engine, "threads", std::to_string(hosts + 1));
    std::vector<std::vector<std::string>> dealt(hosts);
    std::size_t turn = first_host;
    const compiled_topology compiled = compile(spread, types);
    for (const wired_actor& each : compiled.actors.actors())
      dealt[turn++ % hosts].push_back(each.name);
    for (std::size_t i = 0; i < hosts; ++i) {
      if (dealt[i].empty()) continue;
      topology_table& thread = table_named(spread.threads, "on_" + std::to_string(i), {});
      put_setting(thread, "node", std::array{"", "second", "third"}.at(i));
      thread.put({.key = "actors", .value = dealt[i]});
    }
    EXPECT_EQ(outcome_of(spread, types, folder), expected) << "over " << hosts << " processes";
  }
}

}  // namespace cep::test
