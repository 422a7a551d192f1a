// File sinks that roll and partition.
#include <map>

#include <gtest/gtest.h>

#include "tests/feeds/followed_rows.hpp"

namespace cep::test {
namespace {

using file_texts = std::map<std::string, std::string>;

file_texts files_under(const std::filesystem::path& folder) {
  file_texts found;
  if (!std::filesystem::exists(folder)) return found;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) found[entry.path().lexically_relative(folder)] = read_file(entry);
  }
  return found;
}

/// The id is the event time, in seconds.
process_result write_series(const scratch_folder& folder, const std::string& rows,
                            const std::string& sink, const std::string& time = "time = 'id:s'") {
  folder.write("rows.jsonl", rows);
  folder.write("t.toml", declared_source("type = 'file'\npath = 'rows.jsonl'\n" + time) +
                             "[sinks.out]\ntype = 'file'\ninput = 'in'\n" + sink);
  return run_cep({{"run", "t.toml"}, folder.path()});
}

TEST(file_series, is_cut_by_time_size_and_partition_with_a_header_in_each_file) {
  const scratch_folder folder;
  const std::string rows = json_row(-1, "a") + json_row(0, "a") + json_row(1, "b") +
                           json_row(2, "a") + json_row(59, "a") + json_row(60, "a") +
                           json_row(3600, "longer");
  const std::string sink =
      "path = 'out/r.csv'\nroll_every = '1m'\nroll_bytes = 16\npartition_by = ['name']";
  ASSERT_EQ(write_series(folder, rows, sink).status, 0);
  const file_texts expected{
      {"name=a/r-19691231T235900Z-000000.csv", "id,name\n-1,a\n"},
      {"name=a/r-19700101T000000Z-000000.csv", "id,name\n0,a\n2,a\n"},
      {"name=a/r-19700101T000000Z-000001.csv", "id,name\n59,a\n"},
      {"name=b/r-19700101T000000Z-000000.csv", "id,name\n1,b\n"},
      {"name=a/r-19700101T000100Z-000000.csv", "id,name\n60,a\n"},
      {"name=longer/r-19700101T010000Z-000000.csv", "id,name\n3600,longer\n"}};
  EXPECT_EQ(files_under(folder.path() / "out"), expected);
}

TEST(file_series, keeps_any_value_a_plain_name_of_its_own) {
  const scratch_folder folder;
  const std::string long_name(300, 'x');
  const std::string rows = json_row(1, "../../up") + json_row(2, "a%2Fb") + json_row(3, "a/b") +
                           json_row(4, "") + json_row(5, "$(x) *\\n\\u0000") + "{\"id\":6}\n" +
                           json_row(7, "__HIVE_DEFAULT_PARTITION__") +
                           json_row(8, long_name + "1") + json_row(9, long_name + "2");
  ASSERT_EQ(write_series(folder, rows, "path = 'out/r'\npartition_by = ['name']").status, 0);
  const file_texts found = files_under(folder.path() / "out");
  EXPECT_EQ(found.size(), 9U);
  for (const std::string name : {"..%2F..%2Fup", "a%252Fb", "a%2Fb", "", "%24%28x%29%20%2A%0A%00",
                                 "__HIVE_DEFAULT_PARTITION__", "%5F_HIVE_DEFAULT_PARTITION__"}) {
    EXPECT_TRUE(found.contains("name=" + name + "/r-000000")) << name;
  }
}

TEST(file_series, replaces_only_the_periods_that_a_new_run_writes) {
  const scratch_folder folder;
  const std::string sink = "path = 'out/r.jsonl'\nroll_every = '1m'\nroll_bytes = 1";
  write_series(folder, json_row(0, "a") + json_rows(60, 62) + json_row(120, "a"), sink);
  folder.write("out/r-19700101T000100Z-notes.jsonl", "mine");
  EXPECT_TRUE(has(write_series(folder, json_row(61, "b"), sink).errors, "replacing files"));
  const file_texts expected{{"r-19700101T000000Z-000000.jsonl", json_row(0, "a")},
                            {"r-19700101T000100Z-000000.jsonl", json_row(61, "b")},
                            {"r-19700101T000100Z-notes.jsonl", "mine"},
                            {"r-19700101T000200Z-000000.jsonl", json_row(120, "a")}};
  EXPECT_EQ(files_under(folder.path() / "out"), expected);
}

TEST(file_series, refuses_settings_that_cannot_work) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"path = '-'\nroll_bytes = 1", "standard output cannot be cut into files"},
      {"path = 'r'\nroll_bytes = 0", "at least 1"},
      {"path = 'r'\nroll_every = '1500ms'", "a whole number of seconds"},
      {"path = 'r'\nroll_every = '1s'", "goes by event time, and 'in' has none"},
      {"path = 'r'\npartition_by = ['nam']", "has no column 'nam'"},
      {"path = 'rows.jsonl/r'\nroll_bytes = 1", "cannot write"}};
  for (const auto& [sink, message] : cases) {
    const process_result end = write_series({}, json_row(1, "a"), sink, "");
    EXPECT_EQ(end.status, 2) << sink;
    EXPECT_TRUE(has(end.errors, message));
  }
}

TEST(file_series, has_the_same_bytes_through_kills_and_stops) {
  for (const std::string path : {"out/r.csv", "out/r.jsonl.zst"}) {
    const std::string sink = "path = '" + path + "'\nroll_bytes = 1500000\npartition_by = ['id']\n";
    const followed_rows run("type = 'file'\n" + sink + printed("in"));
    std::string all;
    int count = 0;
    // A stop takes a checkpoint, and a kill leaves files that are ahead of it.
    for (const int signal : {SIGKILL, SIGTERM, SIGKILL, SIGKILL, SIGTERM, SIGKILL, SIGTERM}) {
      std::string last;
      for (int i = 0; i < 7; ++i) {
        ++count;
        last = json_row(count % 2, std::to_string(count) + std::string(100'000, 'x'));
        all += last;
        run.add(last);
      }
      process program(run.command);
      for (std::string line; line != last; line = program.read_line()) continue;
      program.send_signal(signal);
      program.wait();
    }
    const scratch_folder undisturbed;
    ASSERT_EQ(write_series(undisturbed, all, sink, "").status, 0);
    const file_texts expected = files_under(undisturbed.path() / "out");
    EXPECT_EQ(expected.size(), 4U);
    EXPECT_TRUE(files_under(run.folder.path() / "out") == expected) << path;
  }
}

TEST(file_series, removes_files_from_after_the_checkpoint_and_misses_one_from_before) {
  const std::string sink = "type = 'file'\npath = 'out/r'\npartition_by = ['name']";
  const followed_rows run(sink);
  const auto has_file = [&](const std::string& name) {
    return [&run, name] {
      return !files_under(run.folder.path() / "out")["name=" + name + "/r-000000"].empty();
    };
  };
  run.add(json_row(1, "a"));
  run.run_until(has_file("a"), SIGTERM);
  run.add(json_row(2, "a") + json_row(3, "b"));
  run.run_until(has_file("b"));
  run.write_topology(sink, "1h", R"(* FROM "in" WHERE id > 3)");
  run.add(json_row(4, "c"));
  run.run_until(has_file("c"), SIGTERM);
  const file_texts expected{{"name=a/r-000000", json_row(1, "a")},
                            {"name=c/r-000000", json_row(4, "c")}};
  EXPECT_EQ(files_under(run.folder.path() / "out"), expected);
  std::filesystem::remove(run.folder.file("out/name=a/r-000000"));
  EXPECT_TRUE(has(run_cep(run.command).errors, "is shorter than at the checkpoint"));
}

TEST(file_series, begins_a_new_file_when_a_reload_changes_the_columns) {
  const auto topology = [](const std::string& columns) {
    return declared_source("type = 'file'\npath = '-'") + "[queries.q]\nsql = 'SELECT " + columns +
           " FROM \"in\"'\n[sinks.out]\ntype = 'file'\ninput = 'q'\npath = 'out/r.csv'\nroll_bytes "
           "= 99\n" +
           printed("in");
  };
  feed_run run(topology("id"));
  run.program.offer("1,a\n", std::chrono::seconds(10));
  run.program.read_line();
  run.folder.write("feed.toml", topology("name"));
  run.program.send_signal(SIGHUP);
  run.program.read_errors_through("kept");
  EXPECT_EQ(run.program.finish("2,b\n").status, 0);
  const file_texts expected{{"r-000000.csv", "id\n1\n"}, {"r-000001.csv", "name\nb\n"}};
  EXPECT_EQ(files_under(run.folder.path() / "out"), expected);
}

}  // namespace
}  // namespace cep::test
