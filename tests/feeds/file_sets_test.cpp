// Sources of several files, read once or followed.
#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>

#include <fmt/core.h>
#include <sys/resource.h>

#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

class file_sets : public testing::Test {
 protected:
  void add(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder.path() / name).parent_path());
    std::ofstream(folder.file(name), std::ios::app) << text;
  }

  void shell(const std::string& command) const {
    ASSERT_TRUE(run_in_shell("cd '" + folder.path().string() + "' && " + command));
  }

  process_result query(const std::string& sql) const {
    return run_cep({{"query", "--format", "csv", sql}, folder.path()});
  }

  /// A row for each `step`th second, with that number as its id.
  static std::string timed(int first, int end, int step = 1) {
    std::string rows;
    for (int id = first; id < end; id += step) rows += fmt::format("{},a\n", id);
    return rows;
  }

  static std::string written(int end) {
    std::string rows;
    for (int id = 0; id < end; ++id) rows += json_row(id, "a");
    return rows;
  }

  /// Copies the source's rows to out.jsonl in order of their ids.
  process_setup in_order(const std::string& source) const {
    folder.write("feed.toml",
                 declared_source(source + "\ntime = 'id:s'") +
                     "[queries.q]\nsql = 'SELECT id, name FROM \"in\" WHERE rowtime IS NOT NULL'\n"
                     "[checkpoints]\ndir = 'state'\nevery = '10ms'\n[sinks.out]\ntype = "
                     "'file'\ninput = 'q'\npath = 'out.jsonl'\n");
    return {{"run", "feed.toml"}, folder.path()};
  }

  void await_rows(std::uint64_t rows) const { await_checkpoint(folder.file("state"), rows); }
  std::string output() const { return read_file(folder.file("out.jsonl")); }

  scratch_folder folder;
};

TEST_F(file_sets, are_read_in_natural_order_with_their_columns_matched_by_name) {
  add("in/10.csv", "v,id,note\n2.5,3,x\n");
  add("in/2.csv", "\xEF\xBB\xBFID;v\r\n2;\r\n");
  add("in/1.csv", "id,v\n1,7");
  add("in/deep/4.jsonl", R"({"id":4})");
  for (const char* passed_over : {"in/.hidden", "in/_SUCCESS"}) add(passed_over, "a,b\n1,2\n");
  add("in/blank.csv", "\n");
  shell("gzip in/2.csv");
  const std::string rows = "id,v,note\n1,7.0,\n2,,\n3,2.5,x\n";
  EXPECT_EQ(query("FROM 'in/*.csv*'").output, rows);
  EXPECT_EQ(query("FROM 'in'").output, rows + "4,,\n");
  EXPECT_EQ(query("SELECT id FROM 'in/**/*.jsonl'").output, "id\n4\n");
  EXPECT_TRUE(has(query("FROM 'in/*.tsv'").errors, "there is no file in 'in/*.tsv'"));
}

TEST_F(file_sets, may_be_a_list_and_name_the_file_and_line_of_each_row) {
  add("b[1].csv", "1,a\n\n2,a\n");
  add("a.csv", "oops\n3,a\n");
  folder.write("feed.toml", declared_source("type = 'file'\npath = ['b[1].csv', '*.csv']\nheader = "
                                            "false\nmetadata = ['file', 'line AS n']") +
                                printed("in"));
  const process_result end = run_cep({{"run", "feed.toml"}, folder.path()});
  EXPECT_EQ(end.output, R"({"id":1,"name":"a","file":"b[1].csv","n":1}
{"id":2,"name":"a","file":"b[1].csv","n":3}
{"id":3,"name":"a","file":"a.csv","n":2}
)");
  EXPECT_TRUE(has(end.errors, "a.csv:1: rejected"));
}

TEST_F(file_sets, take_the_order_of_day_and_month_from_whichever_file_shows_it) {
  add("1.csv", "d\n03/04/2024\n");
  EXPECT_EQ(query("FROM '*.csv'").status, 2);
  add("2.csv", "d\n13/04/2024\n");
  EXPECT_EQ(query("SELECT month(d) AS m FROM '*.csv'").output, "m\n4\n4\n");
}

TEST_F(file_sets, go_on_past_a_damaged_file_and_then_fail) {
  add("1.csv", "id,name\n" + timed(0, 50'000));
  add("2.csv", "id,name\n-1,a\n");
  shell("gzip 1.csv && truncate -s -9 1.csv.gz");
  const process_result end = query("SELECT id FROM '*' WHERE id < 1");
  EXPECT_EQ(end.output, "id\n0\n-1\n");
  EXPECT_EQ(end.status, 1);
  EXPECT_TRUE(has(end.errors, "cannot read all of '1.csv.gz'"));
}

TEST_F(file_sets, cross_new_year_whatever_their_names) {
  add("auth.log", "Jan  2 00:00:00 h a: third\n");
  add("auth.log.1", "Dec 31 23:59:59 h a: second\nJan  1 00:00:00 h a: between\n");
  add("auth.log.2", "Dec 20 00:00:00 h a: first\n");
  const std::string select = "); SELECT year(rowtime) AS y, message FROM e";
  const std::string rows = "y,message\n2023,first\n2023,second\n2024,between\n2024,third\n";
  const std::string table = "CREATE TABLE e WITH ('path' = 'auth.log*', 'format' = 'syslog'";
  EXPECT_EQ(query(table + ", 'year' = '2023'" + select).output, rows);
  shell("touch -d 2024-01-03 auth.log*");
  const process_result dated = query(table + select);
  EXPECT_EQ(dated.output, rows);
  EXPECT_TRUE(has(dated.errors, "set 'year'"));
}

TEST_F(file_sets, of_more_files_than_descriptors_are_merged_by_time) {
  constexpr int files = 600;
  for (int i = 0; i < files; ++i)
    add(fmt::format("in/{}.csv", files - i), timed(i, 3 * files, files));
  for (const std::string type : {"file", "follow"}) {
    std::filesystem::remove_all(folder.file("state"));
    rlimit usual{};
    ::getrlimit(RLIMIT_NOFILE, &usual);
    const rlimit few{200, usual.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &few);
    process run(in_order("type = '" + type + "'\npath = 'in'"));
    ::setrlimit(RLIMIT_NOFILE, &usual);
    await_rows(std::uint64_t{3} * files);
    await_that([&] { return output().size() >= written(3 * files).size(); });
    EXPECT_EQ(output(), written(3 * files)) << type;
  }
}

TEST_F(file_sets, give_the_same_bytes_through_kills_and_refuse_a_changed_file) {
  constexpr int rows = 240'000;
  for (int i = 0; i < 3; ++i) add(fmt::format("in/{}.csv", i), timed(i, rows, 3));
  shell("gzip in/1.csv");
  const process_setup command = in_order("type = 'file'\npath = 'in'\nspeed = '150000x'");
  for (const std::uint64_t reached : {20'000U, 130'000U}) {
    const process run(command);
    await_rows(reached);
  }
  shell("cp in/0.csv kept && sed -i s/^3,a/3,b/ in/0.csv");
  EXPECT_TRUE(has(run_cep(command).errors, "'in/0.csv' has been replaced, changed or cut short"));
  shell("mv kept in/0.csv");
  add("in/later.csv", "1,z\n");
  const process_result end = run_cep(command);
  EXPECT_TRUE(has(end.errors, "240000 rows read, 0 late"));
  EXPECT_TRUE(has(end.errors, "'in/later.csv' is not among the files that the run began with"));
  EXPECT_TRUE(output() == written(rows));
}

TEST_F(file_sets, are_merged_alike_on_a_node_and_through_a_reload) {
  constexpr int rows = 60'000;
  for (int i = 0; i < 3; ++i) add(fmt::format("in/{}.csv", i), timed(i, rows, 3));
  process_setup command =
      in_order("type = 'file'\npath = 'in'\nspeed = '40000x'\nmetadata = ['file']");
  add("feed.toml",
      "[nodes.second]\naddress = '127.0.0.1:7400'\n[threads.reading]\nnode = 'second'\nactors = "
      "['in']\n");
  command.arguments.emplace_back("--local-nodes");
  process run(command);
  await_rows(1);
  add("feed.toml",
      "[queries.last]\nsql = 'SELECT file FROM \"in\" WHERE id = 59999 AND rowtime IS NOT NULL'\n" +
          printed("last"));
  run.send_signal(SIGHUP);
  const process_result end = run.wait();
  EXPECT_TRUE(has(end.errors, "reloaded"));
  EXPECT_EQ(end.output, "{\"file\":\"in/2.csv\"}\n");
  EXPECT_TRUE(output() == written(rows));
}

TEST_F(file_sets, that_are_followed_give_each_line_once_through_every_kind_of_rotation) {
  add("app.log.2", timed(0, 2000));
  add("app.log.1", timed(2000, 4000));
  add("app.log", timed(4000, 4001));
  shell("gzip app.log.2");
  const process_setup command = in_order("type = 'follow'\npath = 'app.log*'");
  int next = 4001;
  const auto log = [&](const char* name) { add(name, timed(next, next + 1)), ++next; };
  const auto rotate = [&](const std::string& how) {
    shell("mv app.log.2.gz app.log." + std::to_string(next) +
          ".gz && mv app.log.1 app.log.2 && gzip app.log.2 && " + how);
  };
  const std::string by_copy = "cp app.log app.log.1 && : > app.log";
  const std::string by_name = "mv app.log app.log.1";
  for (const std::string& how : {by_name, by_copy}) {
    {
      const process run(command);
      await_rows(static_cast<std::uint64_t>(next));
      log("app.log");
      rotate(how);
      log("app.log");
      await_rows(static_cast<std::uint64_t>(next));
    }
    // And twice while nothing runs.
    for (int i = 0; i < 2; ++i) {
      log("app.log");
      rotate(how);
    }
    log("app.log");
  }
  process run(command);
  await_rows(static_cast<std::uint64_t>(next));
  run.send_signal(SIGTERM);
  EXPECT_TRUE(has(run.wait().errors, fmt::format("{} rows read, 0 late", next)));
  EXPECT_EQ(output(), written(next));
}

TEST_F(file_sets, that_are_followed_finish_a_file_which_leaves_the_pattern) {
  add("a.log", "0,a\n1,");
  const process_setup command = in_order("type = 'follow'\npath = '*.log'");
  {
    const process run(command);
    await_rows(1);
  }
  shell("mv a.log a.log.1");
  add("a.log.1", "a\n");
  add("b.log", "2,a\n");
  const process run(command);
  await_rows(3);
  await_that([&] { return output() == written(3); });
}

TEST_F(file_sets, end_a_record_of_several_lines_when_its_file_falls_silent) {
  for (const std::string path : {"a.log", "*.log"}) {
    folder.write("a.log", "1 first\n more\n");
    folder.write("feed.toml",
                 "[sources.in]\ntype = 'follow'\nformat = 'lines'\nrecord_start = '\\d'\npath = '" +
                     path + "'\n" + printed("in"));
    process run({{"run", "feed.toml"}, folder.path()});
    EXPECT_EQ(run.read_line(), "{\"line\":\"1 first\\n more\"}\n");
  }
}

TEST_F(file_sets, that_are_followed_may_be_none_at_first) {
  process run(in_order("type = 'follow'\npath = 'logs/*.log'"));
  run.read_errors_through("there is no file in 'logs/*.log' yet");
  add("logs/a.log", "0,a\n");
  await_that(
      [&] { return std::filesystem::exists(folder.file("out.jsonl")) && output() == written(1); });
}

TEST(sink_name, of_a_format_that_cannot_be_written_is_refused) {
  feed_run run(sink_of_stdin("type = 'file'\npath = 'out.orc'"));
  const process_result end = run.program.wait();
  EXPECT_EQ(end.status, 2);
  EXPECT_TRUE(has(end.errors, "not what .orc means"));
}

TEST(live_input, takes_a_fraction_after_whole_numbers_and_a_message_of_many_rows) {
  const std::string port = free_port();
  feed_run run("[sources.in]\ntype = 'tcp'\nlisten = " + port +
               "\n[queries.q]\nsql = 'SELECT v * 2 AS v FROM \"in\"'\n" + printed("q"));
  const peer_socket sender = peer_socket::connected_to(port);
  sender.send("{\"v\":20}\n");
  EXPECT_EQ(run.program.read_line(), "{\"v\":40}\n");
  sender.send("[{\"v\":20.25},\n {\n\"v\":1}]\n");
  EXPECT_EQ(run.program.read_line(), "{\"v\":40.5}\n");
  EXPECT_EQ(run.program.read_line(), "{\"v\":2}\n");
}

TEST_F(file_sets, say_what_their_samples_missed) {
  std::string empty = "k,v\n";
  std::string keyed;
  for (int i = 0; i < 21'000; ++i) empty += "1,\n", keyed += "{\"a\":1}\n";
  add("e.csv", empty + "2,9\n3,10\n");
  add("e.jsonl", keyed + "{\"a\":2,\"alarm\":1}\n");
  add("titled.csv", "Sales, May\nt,v,w\n9,1,1\n2,1,1\n1,1,1\n");
  EXPECT_EQ(query("SELECT max(v) AS top FROM 'e.csv'").output, "top\n10\n");
  EXPECT_TRUE(has(query("FROM 'e.jsonl' WHERE a = 2").errors, "e.jsonl:21001: the key 'alarm'"));
  const std::string said =
      query("CREATE TABLE e WITH ('path' = 'titled.csv', 'time' = 't:s'); SELECT rowtime FROM e")
          .errors;
  EXPECT_TRUE(has(said, "--delay all"));
  EXPECT_TRUE(has(said, "1 line that held no row was skipped"));
}

}  // namespace
}  // namespace cep::test
