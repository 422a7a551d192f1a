// Runs the cases of tests/golden/*.test, and the examples in the manual's pages on SQL.
#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "libcep/data/format_value.hpp"
#include "libcep/flow/wiring.hpp"
#include "libcep/plan/query.hpp"
#include "libcep/sql/parser.hpp"
#include "libcep/topology/table_settings.hpp"
#include "tests/golden/golden_source.hpp"
#include "tests/golden/over_hosts.hpp"
#include "tests/golden/random_types.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/simulation.hpp"

namespace cep::test {
namespace {

using line_list = std::vector<std::string>;

struct run_mode {
  std::string_view name;
  std::size_t batch_rows = 0;
  std::uint32_t instances = 1;
  /// Whether the sources read a line at each step, or all that they can.
  bool by_line = false;
  simulation_options simulation;
};

/// The first is the one that is compared with what is expected, and the others are compared with
/// it.
const std::array<run_mode, 5> run_modes{{
    {"line by line", 8192, 1, true, {.lockstep = true}},
    {"in one batch", 8192, 1, false, {.seed = 2}},
    {"in batches of 1, on 2 instances", 1, 2, false, {.seed = 3}},
    {"in batches of 3, on 3 instances", 3, 3, false, {.seed = 4, .serialise = true}},
    {"saved and loaded at each step", 2, 3, true, {.seed = 5, .restore_chance = 1}},
}};

std::string csv_cell(const value& item) {
  if (is_null(item)) return "";
  std::string text = format_value(item);
  if (!text.empty() && text.find_first_of(",\"\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted += letter == '"' ? "\"\"" : std::string(1, letter);
  return quoted + "\"";
}

std::string csv_line(const std::vector<value>& cells) {
  std::string line;
  for (const value& cell : cells) line += (&cell == cells.data() ? "" : ",") + csv_cell(cell);
  return line + "\n";
}

engine_options options_of(const golden_case& test, const run_mode& mode) {
  topology_table table;
  for (const auto& [key, text] : test.engine) {
    table.put({.key = key, .value = text, .spelling = text});
  }
  problem_list problems;
  const engine_options options = read_engine_options(
      table, {.batch_rows = mode.batch_rows, .threads = mode.instances}, problems);
  if (!problems.empty()) throw std::logic_error(user_error(problems).what());
  return options;
}

/// What one run of a case gives.
class golden_run {
 public:
  golden_run(const golden_case& test, run_mode mode) : test_(test), mode_(mode) {
    if (is_large()) {
      mode_.batch_rows += 1000;
      mode_.by_line = false;
      mode_.simulation.restore_chance /= 20;
    }
    mode_.simulation.engine = options_of(test, mode_);
    types_.add_source(golden_source_type(test, mode_.by_line));
    try {
      result_ =
          simulate([this](std::size_t restores) { return build(restores); }, mode_.simulation);
    } catch (const user_error& error) {
      texts_["error"] = error.what();
    }
    for (const std::string& each : result_.outcome.failures) texts_["failure"] += each + "\n";
    for (const std::string& each : result_.warnings) texts_["warning"] += each + "\n";
  }

  /// "error", "failure", "warning" or "plan".
  const std::string& text(const std::string& kind) { return texts_[kind]; }
  const line_list& stages() const { return stages_; }

  line_list rows(bool with_steps = false) {
    std::string text = (with_steps ? "step," : "") + header_;
    for (const collected_row& row : result_.rows["out"]) {
      text += (with_steps ? std::to_string(row.source_steps) + "," : "") + csv_line(row.values);
    }
    return lines_of(text);
  }

  line_list counts() const {
    line_list lines;
    for (const auto& [name, is_source, report] : result_.outcome.reports) {
      if (report.rows_late + report.rows_rejected == 0) continue;
      lines.push_back(fmt::format("{}: {} read, {} late, {} rejected", name, report.rows_read,
                                  report.rows_late, report.rows_rejected));
    }
    return lines;
  }

 private:
  bool is_large() const {
    return std::ranges::any_of(test_.inputs,
                               [](const auto& each) { return !each.second.data_path.empty(); });
  }

  void add_sources(const sql::script& script, const query_setup& setup, graph& stages) const {
    const source_type& type = types_.sources().at("file");
    for (const sql::identifier& read : names_in(script).reads) {
      const std::string name(owner_name(read.text));
      const auto input = test_.inputs.find(name);
      if (input == test_.inputs.end() || stages.find_stream(name) != nullptr) continue;
      settings values(type.accepts);
      values.set("path", input->second.file);
      for (const auto& [key, text] : input->second.settings) values.set(key, text);
      type.add({name, values, {}, setup.options, true, setup.warn}, stages);
    }
  }

  graph build(std::size_t restores) {
    const query_setup setup{
        .name = "query",
        .types = &types_,
        .options = mode_.simulation.engine,
        .instances = mode_.instances == 1
                         ? 0
                         : 1 + (mode_.instances - 1 + static_cast<std::uint32_t>(restores)) % 4,
        .warn = [this](const diagnostic& problem) { texts_["warning"] += render(problem) + "\n"; }};
    const sql::script script = sql::parse(test_.sql, {}, setup.options);
    graph stages;
    add_sources(script, setup, stages);
    const planned_query planned = add_query(stages, script, setup);
    const named_stream* read =
        test_.stream.empty() ? &planned.result : stages.find_stream(test_.stream);
    if (read == nullptr) throw std::logic_error("there is no stream " + test_.stream);
    add_collector(stages, "out", {read->arrival_order.value_or(read->id)});

    const std::vector<std::string> names = column_names(stages.columns(read->id));
    header_ = csv_line({names.begin(), names.end()});
    texts_["plan"] = planned.plan;
    if (restores == 0) list_stages(wiring(stages));
    return stages;
  }

  void list_stages(const wiring& actors) {
    for (const wired_actor& actor : actors.actors()) {
      const std::string& name = actors.stages().at(actor.stage).name;
      if (actor.instance == 0 && owner_name(name) == "query") stages_.push_back(name);
    }
  }

  const golden_case& test_;
  run_mode mode_;
  registry types_;
  simulation_result result_;
  std::string header_;
  std::map<std::string, std::string> texts_;
  line_list stages_;
};

/// As one text, so that a mismatch is shown line by line.
std::string shown(line_list lines, bool sorted = false) {
  if (sorted && !lines.empty()) std::sort(lines.begin() + 1, lines.end());
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  return text;
}

void check_texts(const golden_case& test, golden_run& run) {
  for (const std::string kind : {"error", "failure", "warning", "plan"}) {
    const auto wanted = test.expected.find(kind);
    const std::string& text = run.text(kind);
    if (wanted == test.expected.end()) {
      EXPECT_TRUE(text.empty() || kind == "warning" || kind == "plan") << kind << ": " << text;
      continue;
    }
    EXPECT_FALSE(text.empty()) << "there is no " << kind;
    for (const std::string& line : wanted->second) {
      EXPECT_NE(text.find(line), std::string::npos) << "no '" << line << "' in:\n" << text;
    }
  }
}

void check_rows(const golden_case& test, golden_run& run) {
  for (const auto& [kind, lines] : test.expected) {
    if (kind == "stages") {
      EXPECT_EQ(shown(run.stages()), shown(lines));
    } else if (kind.starts_with("rows")) {
      const bool sorted = kind == "rows in any order";
      EXPECT_EQ(shown(run.rows(kind == "rows by step"), sorted), shown(lines, sorted));
    }
  }
  if (!test.checks_counts) return;
  const auto counts = test.expected.find("counts");
  EXPECT_EQ(shown(run.counts()), counts == test.expected.end() ? "" : shown(counts->second));
}

/// False if a data set is missing.
bool load_data(golden_case& test) {
  for (auto& [name, input] : test.inputs) {
    if (input.data_path.empty()) continue;
    const auto path = data_path(input.data_path);
    if (!path) return false;
    input.text = read_file(*path);
  }
  return true;
}

void check_case(const golden_case& test) {
  SCOPED_TRACE(test.name);
  golden_run first(test, run_modes.front());
  check_texts(test, first);
  if (!first.text("error").empty()) return;
  const bool failed = !first.text("failure").empty();
  if (!failed) check_rows(test, first);
  for (const run_mode& mode : std::span(run_modes).subspan(1)) {
    SCOPED_TRACE(mode.name);
    golden_run other(test, mode);
    if (failed) {
      check_texts(test, other);
      continue;
    }
    EXPECT_EQ(other.text("error") + other.text("failure"), "");
    EXPECT_EQ(shown(other.rows()), shown(first.rows()));
    EXPECT_EQ(shown(other.counts()), shown(first.counts()));
  }
}

std::vector<std::string> golden_files() {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/golden"))) {
    if (entry.path().extension() != ".test") continue;
    files.push_back("tests/golden/" + entry.path().filename().string());
  }
  for (const std::string page : {"sql", "windows", "functions", "joins", "patterns", "types",
                                 "logs", "recipes", "changes", "flink"}) {
    const std::string file = "docs/" + page + ".md";
    if (std::filesystem::exists(source_path(file))) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

class cases : public testing::TestWithParam<std::string> {};

std::vector<golden_case> cases_in(const std::string& file) {
  const auto read = file.ends_with(".md") ? read_manual_page : read_test_file;
  return read(file, read_file(source_path(file)));
}

TEST_P(cases, give_the_same_bytes_over_two_and_three_processes) {
  std::vector<golden_case> tests = cases_in(GetParam());
  std::erase_if(tests, [](const golden_case& test) {
    // A script's own sinks are tried in tests/cli.
    return test.expected.contains("error") || test.expected.contains("failure") ||
           !written_tables(sql::parse(test.sql, {}, options_of(test, run_modes[0]))).empty();
  });
  if (tests.empty()) GTEST_SKIP() << "none of its cases gives rows";
  const node_set nodes({"second", "third"});
  std::size_t first_host = 0;
  for (golden_case& test : tests) {
    if (!load_data(test)) GTEST_SKIP() << "the public data sets are not here";
    check_over_hosts(test, nodes, first_host++);
  }
}

TEST_P(cases, give_the_expected_rows_on_every_placement) {
  std::vector<golden_case> tests = cases_in(GetParam());
  if (tests.empty()) GTEST_SKIP() << "it has no examples";
  for (golden_case& test : tests) {
    if (!load_data(test)) GTEST_SKIP() << "the public data sets are not here";
    check_case(test);
  }
}

TEST(random_types, agree_with_a_naive_reference_through_save_and_load) {
  for (std::uint64_t seed = 0; seed < 300 && !HasFailure(); ++seed)
    check_case(random_types_case(seed));
}

TEST(random_types, give_the_same_bytes_over_links) {
  const node_set nodes({"second", "third"});
  for (std::uint64_t seed = 0; seed < 12; ++seed)
    check_over_hosts(random_types_case(seed), nodes, seed);
}

std::string name_of(const testing::TestParamInfo<std::string>& info) {
  const std::string stem = std::filesystem::path(info.param).stem();
  return info.param.ends_with(".md") ? "manual_" + stem : stem;
}

INSTANTIATE_TEST_SUITE_P(sql, cases, testing::ValuesIn(golden_files()), name_of);

}  // namespace
}  // namespace cep::test
