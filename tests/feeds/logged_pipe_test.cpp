// A pipe in a run with checkpoints, and the replay of what it brought.
#include <csignal>

#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"
#include "tests/support/nodes.hpp"

namespace cep::test {
namespace {

class logged_pipe : public testing::Test {
 protected:
  logged_pipe() {
    folder.write("feed.toml",
                 "[checkpoints]\ndir = 'state'\nevery = '1h'\nretain = '1h'\n"
                 "[sources.in]\ntype = 'file'\npath = '-'\n" +
                     printed("in"));
  }

  process_setup command(std::vector<std::string> words) const {
    words.insert(words.begin() + 1, "feed.toml");
    return {std::move(words), folder.path()};
  }

  /// No checkpoint has its two rows.
  void kill_a_run() const { kill_a_run(command({"run"})); }
  static void kill_a_run(const process_setup& run) {
    process killed(run);
    killed.offer("id;name\n1;a\n2;b\n", std::chrono::seconds(10));
    EXPECT_EQ(killed.read_line(), json_row(1, "a"));
    EXPECT_EQ(killed.read_line(), json_row(2, "b"));
  }

  scratch_folder folder;
  const std::string first_rows = json_row(1, "a") + json_row(2, "b");
};

TEST_F(logged_pipe, loses_no_row_at_a_kill_and_may_go_on_in_another_format) {
  kill_a_run();
  const process_result end = run_cep(command({"run"}), json_row(3, "c"));
  EXPECT_EQ(end.status, 0) << end.errors;
  EXPECT_EQ(end.output, first_rows + json_row(3, "c"));
}

TEST_F(logged_pipe, may_end_with_no_new_rows_or_with_no_value_in_a_column) {
  for (const char* columns : {"sources.in.header=true", "sources.in.columns=id BIGINT,name TEXT"}) {
    for (const std::string input : {"", "\n", "id;name\n", "id;name\n;c\n"}) {
      std::filesystem::remove_all(folder.file("state"));
      const process_setup run = command({"run", "--set", columns});
      kill_a_run(run);
      const process_result end = run_cep(run, input);
      EXPECT_EQ(end.status, 0) << end.errors;
      EXPECT_EQ(end.output,
                first_rows + (input.ends_with("c\n") ? "{\"id\":null,\"name\":\"c\"}\n" : ""));
    }
  }
}

TEST_F(logged_pipe, keeps_its_times_of_arrival_which_a_file_has_to_hold_as_a_column) {
  const process_setup run = command({"run", "--set", "sources.in.arrival_time=seen"});
  std::string shown;
  {
    process killed(run);
    killed.offer("id\n1\n", std::chrono::seconds(10));
    shown = killed.read_line();
  }
  EXPECT_TRUE(has(shown, R"({"id":1,"seen":"2)"));
  EXPECT_EQ(run_cep(run).output, shown);

  const auto tried = [&](const std::string& flag, const std::string& value) {
    return run_cep(command(
        {"run", "--set", "sources.in.arrival_time=seen", "--sinks-to", "out", flag, value}));
  };
  const std::string file = folder.write("saved.jsonl", shown);
  EXPECT_TRUE(has(tried("--set", "sources.in.path=" + file).errors, "no time of arrival"));
  EXPECT_EQ(tried("--from", "in=" + file).status, 0);
  EXPECT_EQ(read_file(folder.file("out/shown.jsonl")), shown);
}

TEST_F(logged_pipe, does_not_read_its_log_as_other_columns) {
  kill_a_run();
  const process_result refused = run_cep(command({"run"}), "name,id\nc,3\n");
  EXPECT_EQ(refused.status, 1);
  EXPECT_EQ(refused.output, "");
  EXPECT_TRUE(has(refused.errors, "holds rows with other columns"));
}

TEST_F(logged_pipe, is_replayed_by_run_and_by_bench) {
  kill_a_run();
  const process_result run =
      run_cep(command({"run", "--replay", "state", "--sinks-to", "out"}), "id,name\n9,z\n");
  EXPECT_EQ(run.status, 0) << run.errors;
  EXPECT_EQ(read_file(folder.file("out/shown.jsonl")), first_rows);
  const process_result bench =
      run_cep(command({"bench", "--replay", "state", "--runs", "1", "--format", "jsonl"}));
  EXPECT_EQ(bench.status, 0) << bench.errors;
  EXPECT_TRUE(has(bench.output, "\"events\":2,"));
}

TEST_F(logged_pipe, goes_on_within_a_line_after_a_reload_and_the_loss_of_a_node) {
  node_set nodes({"a"});
  const auto write_topology = [&](const std::string& delay) {
    return folder.write("feed.toml",
                        nodes.tables() +
                            "threads.far = { node = 'a', actors = ['in.order'] }\n"
                            "checkpoints = { dir = 'state', every = '1h' }\n"
                            "sources.in = { type = 'file', path = '-', time = 'id:s', delay = '" +
                            delay +
                            "' }\n"
                            "sinks.out = { type = 'file', input = 'in', path = 'out.jsonl' }\n");
  };
  const auto await_row = [&](int id, const std::string& name) {
    await_that([&] { return read_file(folder.file("out.jsonl")).ends_with(json_row(id, name)); });
  };
  folder.write("out.jsonl", "");
  process run({{"run", write_topology("1s")}});
  run.offer("id,name\n10,a\n20,b\n", std::chrono::seconds(10));
  await_row(10, "a");
  write_topology("2s");
  run.send_signal(SIGHUP);
  run.read_errors_through("reloaded");
  run.offer("30,c\n40,hal", std::chrono::seconds(10));
  await_row(20, "b");
  nodes.restart("a");
  run.read_errors_through("resumed");
  const process_result end = run.finish("ves\n");
  EXPECT_EQ(end.status, 0) << end.errors;
  EXPECT_EQ(read_file(folder.file("out.jsonl")),
            json_row(10, "a") + json_row(20, "b") + json_row(30, "c") + json_row(40, "halves"));
}

}  // namespace
}  // namespace cep::test
