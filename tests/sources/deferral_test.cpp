// Columns that are converted only for the rows that a filter lets through.
#include <csignal>
#include <filesystem>
#include <map>
#include <random>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "actors/connectors/file/file_source.hpp"
#include "libcep/data/deferred.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/simulation.hpp"

namespace cep::test {
namespace {

/// A line of the input, and the line of CSV that its values make; none if it is rejected.
struct logged_row {
  std::uint64_t level;
  std::string written;
  std::string shown;
};

std::vector<logged_row> made_up_log(std::size_t count) {
  using forms = std::vector<std::pair<std::string, std::string>>;
  const forms wholes = {{"-5", "-5"},   {"", ""},   {" 12 ", "12"},
                        {"\"8\"", "8"}, {"x", "!"}, {"9223372036854775808", "!"}};
  const forms reals = {{"-0.25", "-0.25"}, {"NA", ""}, {"1e2", "100.0"}, {"1.2.3", "!"}};
  const forms texts = {{"", ""},
                       {"\"\"", "\"\""},
                       {"\"a,\"\"b\"", "\"a,\"\"b\""},
                       {"\"two\nlines\"", "\"two\nlines\""},
                       {"caf\xE9", "café"},
                       {"one,too many", "!"}};
  std::mt19937_64 random(1);
  std::vector<logged_row> rows;
  for (std::size_t i = 0; i < count; ++i) {
    const auto usually = [&](const std::string& plain, const forms& odd) {
      return random() % 20 == 0 ? odd[random() % odd.size()] : std::pair(plain, plain);
    };
    const std::uint64_t level = random() % 100;
    const auto whole = usually(std::to_string(i * 7919), wholes);
    const auto real = usually(std::to_string(i) + ".5", reals);
    const auto text = usually("page " + std::to_string(i), texts);
    const std::string shown =
        fmt::format("{},{},{},{},{}\n", i, level, whole.second, real.second, text.second);
    rows.push_back({level,
                    fmt::format("{},{},{},{},{}\n", i, level, whole.first, real.first, text.first),
                    shown.find('!') == std::string::npos ? shown : ""});
  }
  return rows;
}

std::string as_written(std::span<const logged_row> rows) {
  std::string text;
  for (const logged_row& row : rows) text += row.written;
  return text;
}

std::string shown_at(std::uint64_t level, std::span<const logged_row> rows) {
  std::string text;
  for (const logged_row& row : rows) text += row.level == level ? row.shown : "";
  return text;
}

class deferred_columns : public testing::Test {
 protected:
  void write_topology(const std::string& condition, const std::string& more = "") const {
    write_topology_with(more + "\nqueries.picked.sql = 'SELECT * FROM log WHERE " + condition +
                        "'");
  }

  void write_topology_with(const std::string& queries) const {
    folder.write("t.toml", queries + R"(
engine.batch_rows = 512
sources.log.type = "file"
sources.log.path = "log.csv"
sources.log.format = "csv"
sources.log.header = false
sources.log.time = "t:s"
sources.log.columns = ["t BIGINT", "level BIGINT", "size BIGINT", "share DOUBLE", "page VARCHAR"]
sinks.out = { type = "file", input = "picked", path = "out.csv", format = "csv" }
)");
  }

  std::string result() const { return read_file(folder.file("out.csv")); }

  const std::string header = "t,level,size,share,page\n";
  const std::vector<logged_row> rows = made_up_log(12'000);
  scratch_folder folder;
  const std::string path = folder.write("log.csv", as_written(rows));
};

TEST_F(deferred_columns, give_the_same_rows_and_rejections_wherever_the_stages_are) {
  const auto on_node = [](const std::string& actors) {
    return "nodes.other.address = '1'\nthreads.far = { node = 'other', actors = [" + actors + "] }";
  };
  const std::string counted = fmt::format("12000 rows read, 0 late, {} rejected",
                                          std::ranges::count(rows, "", &logged_row::shown));
  for (const std::string& more :
       {std::string(), std::string("sources.log.parsers = 3"), on_node("'picked*'"),
        on_node("'log.parse.*'"), std::string("sources.log.delay = '5s'"),
        std::string("sources.log.time_zone = 'Europe/Paris'"),
        std::string("queries.n.sql = '''SELECT count(*) FROM TUMBLE(log, t, INTERVAL '1' HOUR)"
                    " GROUP BY window_start'''\n"
                    "sinks.counts = { type = 'file', input = 'n', path = 'n.csv' }")}) {
    SCOPED_TRACE(more);
    write_topology("level = 7", more);
    const process_result ran = run_cep({{"run", "t.toml", "--local-nodes"}, folder.path()});
    EXPECT_NE(ran.errors.find(counted), std::string::npos) << ran.errors;
    EXPECT_EQ(result(), header + shown_at(7, rows));
  }
}

TEST_F(deferred_columns, are_shown_in_a_row_on_which_the_filter_fails) {
  folder.write("log.csv", "0,50,1,1.5,first\n" + as_written(std::span(rows).subspan(1)));
  write_topology("level = 7 + t / (t + 0) - 1",
                 "sinks.bad = { type = 'file', input = 'picked.rejected', path = 'bad.csv' }");
  run_cep({{"run", "t.toml"}, folder.path()});
  EXPECT_EQ(result(), header + shown_at(7, std::span(rows).subspan(1)));
  EXPECT_NE(read_file(folder.file("bad.csv")).find("first"), std::string::npos);
}

TEST_F(deferred_columns, are_converted_for_the_rows_that_the_index_of_a_rule_set_finds) {
  std::filesystem::create_directory(folder.file("rules"));
  const std::map<std::string, std::uint64_t> levels = {{"a", 7}, {"b", 7}, {"c", 9}, {"d", 50}};
  for (const auto& [name, level] : levels) {
    folder.write("rules/" + name + ".sql", fmt::format("SELECT * FROM log WHERE level = {}{}",
                                                       level, name == "b" ? " AND t % 1 = 0" : ""));
  }
  std::string expected = "rule," + header;
  for (const logged_row& row : rows) {
    for (const auto& [name, level] : levels)
      expected += row.level == level && !row.shown.empty() ? name + "," + row.shown : "";
  }
  write_topology_with("queries.picked.files = 'rules/*.sql'");
  run_cep({{"run", "t.toml"}, folder.path()});
  EXPECT_EQ(result(), expected);
}

TEST_F(deferred_columns, lose_nothing_when_a_reload_changes_the_filter) {
  write_topology("level = 7");
  process cep({{"run", "t.toml", "--set", "sources.log.path=-"}, folder.path()});
  const std::span<const logged_row> all = rows;
  cep.offer(as_written(all.first(6'000)), std::chrono::seconds(60));
  write_topology("level = 8 AND coalesce(length(page) + size, 0) <> -1");
  cep.send_signal(SIGHUP);
  cep.read_errors_through("switched after row ");
  const std::size_t switched = std::stoul(cep.read_errors_through(" of log"));
  cep.finish(as_written(all.subspan(6'000)));
  EXPECT_EQ(result(),
            header + shown_at(7, all.first(switched)) + shown_at(8, all.subspan(switched)));
}

TEST(deferral, converts_every_row_of_a_table_so_wide_that_its_chunks_are_cut) {
  const scratch_folder folder;
  std::string header = "id";
  std::string first;
  for (int i = 0; i < 2'000; ++i) {
    header += fmt::format(",c{}", i);
    first += ",1";
  }
  std::string text = header + "\n";
  std::string expected = text;
  for (int id = 0; id < 1'500; ++id) {
    const std::string line = std::to_string(id) + (id == 0 ? first : std::string(2'000, ','));
    // These two shift the parser's tiles, so that it would cut the rows that pass in another place.
    const std::size_t spaces = id == 2 ? 230'000 : id == 3 ? 100'000 : 0;
    text += std::string(spaces, ' ') + line + "\n";
    if (id != 3) expected += line + "\n";
  }
  folder.write("wide.csv", text);
  const process_result ran = run_cep({{"query", "SELECT * FROM 'wide.csv' WHERE id <> 3",
                                       "--format", "csv", "--set", "engine.batch_rows=65536"},
                                      folder.path()});
  EXPECT_EQ(ran.status, 0) << ran.errors;
  EXPECT_TRUE(ran.output == expected);
}

/// Stands for a filter that lets all of its rows through, or none.
class deferral_counter final : public stage {
 public:
  deferral_counter(bool converts, std::size_t& deferred_rows)
      : converts_(converts), deferred_rows_(deferred_rows) {}

  void on_batch(std::size_t /*input*/, const batch& given, emitter& /*out*/) override {
    if (has_deferred(given)) deferred_rows_ += given.size();
    if (converts_) convert_deferred(given);
  }

 private:
  bool converts_;
  std::size_t& deferred_rows_;
};

TEST(deferral, goes_on_while_few_rows_are_converted_and_stops_when_many_are) {
  constexpr std::size_t count = 40'000;
  const scratch_folder folder;
  std::string text = "level,page\n";
  for (std::size_t i = 0; i < count; ++i)
    text += fmt::format("{},the page numbered {}\n", i % 9, i);
  const engine_options engine{.batch_rows = 512, .threads = 1};
  const source_type type = file_source_type();
  stage_setup setup{"in", settings(type.accepts), {}, engine, true, [](const diagnostic&) {}};
  setup.values.set("path", folder.write("in.csv", text));
  for (const bool converts : {false, true}) {
    graph stages;
    type.add(setup, stages);
    std::size_t deferred_rows = 0;
    stage_plan plan{.make = [&](const stage_context&) {
      return std::make_unique<deferral_counter>(converts, deferred_rows);
    }};
    plan.reads_eagerly = [](std::size_t, const std::vector<column_mask>&) {
      return column_mask{true, false};
    };
    stages.add({"counter", {stages.find_stream("in")->id}, plan});
    const simulation_result ran = simulate(stages, {.engine = engine, .lockstep = true});
    EXPECT_EQ(ran.outcome.failures, std::vector<std::string>());
    EXPECT_GT(deferred_rows, converts ? 0 : count * 3 / 4);
    EXPECT_LE(deferred_rows, converts ? count / 10 : count);
  }
}

}  // namespace
}  // namespace cep::test
