// The program is killed or stopped, and started again.
#include <csignal>
#include <cstdlib>
#include <fstream>

#include "tests/recovery/job.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

namespace fs = std::filesystem;

/// 6,000 rows, of which each 211th is unreadable and each 97th late.
constexpr const char* job_counts = "events: 6000 rows read, 61 late, 28 rejected";

int resumed_row(const process_result& result) {
  constexpr std::string_view words = "resumed at row ";
  const std::size_t at = result.errors.find(words);
  return at == std::string::npos ? -1 : std::stoi(result.errors.substr(at + words.size()));
}

class resume : public testing::Test, protected job {
 protected:
  void in_shell(const std::string& line) const {
    const std::string whole = "cd '" + folder.path().string() + "' && " + line;
    ASSERT_EQ(std::system(whole.c_str()), 0);  // NOLINT(concurrency-mt-unsafe,cert-env33-c)
  }

  void expect_resumed(const process_result& result, const strings& pieces = {}) const {
    expect_end(result, 0, pieces);
    expect_pieces(result.errors, {job_counts});
    EXPECT_GT(resumed_row(result), 0) << result.errors;
    EXPECT_LT(resumed_row(result), rows);
  }
};

TEST_F(resume, gives_the_bytes_of_an_undisturbed_run_after_a_kill) {
  EXPECT_EQ(interrupt(SIGKILL).status, 128 + SIGKILL);
  interrupt(SIGKILL, 3500);
  expect_resumed(finish());
  expect_undisturbed_output();
  EXPECT_EQ(checkpoint_files(checkpoints).size(), 3U);
  in_shell("test $(gzip -dc wide.csv.gz | wc -l) = 5973");
  in_shell("test $(zstd -dc wide.jsonl.zst | wc -l) = 5972");
}

TEST_F(resume, follows_a_signal_that_closed_no_window) {
  expect_end(interrupt(SIGTERM), 0, {"stopped by a signal at a checkpoint"});
  EXPECT_TRUE(expected_sums().starts_with(read("sums.csv")));
  in_shell("gzip -t wide.csv.gz");
  expect_resumed(finish());
  expect_undisturbed_output();
}

TEST_F(resume, reads_on_in_compressed_and_encoded_files) {
  for (const char* filter : {"gzip", "zstd", "iconv -t utf-16", "tr '\\n' '\\r'",
                             "sed '1s/^/\\xEF\\xBB\\xBF/; s/$/\\r/'"}) {
    SCOPED_TRACE(filter);
    fs::remove_all(checkpoints);
    folder.write("plain", input_text());
    in_shell(std::string(filter) + " < plain > events.csv");
    interrupt(SIGKILL, 600);
    expect_resumed(finish());
    EXPECT_TRUE(read("copy.csv") == expected_copy());
  }
}

TEST_F(resume, seeks_beyond_what_was_sampled) {
  std::string text = "\xEF\xBB\xBFn,t\r\n";
  std::string expected = "n\n";
  for (int n = 0; n < 200'000; ++n) {
    text += std::to_string(n) + (n < 150'000 ? ",0\r\n" : ",9999\r\n");
    expected += std::to_string(n) + "\n";
  }
  folder.write("events.csv", text);
  folder.write("base.toml", R"(
    engine = { batch_rows = 256 }
    sources.events = { type = "file", path = "events.csv", time = "t:s", speed = "1e9x" }
    queries.q.sql = "SELECT n FROM events"
    sinks.out = { type = "file", input = "q", path = "out.csv" })");
  interrupt(SIGKILL, 150'000);
  expect_end(finish(), 0, {"resumed at row 150000 of events"});
  EXPECT_TRUE(read("out.csv") == expected);
}

TEST_F(resume, takes_another_placement_and_working_folder) {
  interrupt(SIGKILL, 1500, {"engine.threads=1", "queries.sums.instances=5"});
  expect_resumed(run_cep({{"run", folder.file("job.toml"), "--threads=3", "--set",
                           "queries.sums.instances=2", "--set", "engine.batch_rows=1000"}}),
                 {"moved: "});
  EXPECT_EQ(read("sums.csv"), expected_sums());
  EXPECT_TRUE(read("mixed.jsonl") == undisturbed().at("mixed.jsonl"));
}

TEST_F(resume, follows_the_reload_rules_for_changed_queries) {
  interrupt(SIGKILL);
  extend(R"(
    [queries.sums]
    sql = """SELECT min(t) / 100 AS tenth, k, count(*) AS n, sum(v) AS total
             FROM TUMBLE(events, t, INTERVAL '0.1' SECOND) WHERE v >= 0 GROUP BY window_start, k"""
    [queries.wide]
    sql = "SELECT id, v FROM events"
    [queries.last]
    sql = "SELECT id AS last FROM events WHERE id = 0 OR id = 5999"
    [sinks.mixed]
    input = ["last", "sums", "pairs"])");
  expect_resumed(finish(), {"changed: ", "added: ", "columns or the format of 'wide.csv.gz'"});
  EXPECT_EQ(read("sums.csv"), expected_sums());
  std::string mixed = read("mixed.jsonl");
  const std::string added = "{\"last\":5999}\n";
  mixed.erase(mixed.find(added), added.size());
  EXPECT_TRUE(mixed == undisturbed().at("mixed.jsonl"));
  in_shell("test $(gzip -dc wide.csv.gz | grep -c ^id,) = 2");
}

TEST_F(resume, keeps_a_reload_that_was_reported) {
  process program(command({"sources.events.speed=2x"}));
  await_checkpoint(checkpoints, 300);
  extend("[sinks.copy]\npath = 'second.csv'");
  program.send_signal(SIGHUP);
  program.read_errors_through("switched after");
  program.send_signal(SIGKILL);
  program.wait();
  expect_resumed(finish());
  const std::string second = read("second.csv");
  EXPECT_TRUE(read("copy.csv") + second.substr(second.find('\n') + 1) == expected_copy());
}

TEST_F(resume, notices_an_input_that_differs_where_it_was_read) {
  interrupt(SIGKILL);
  std::string edited = input_text();
  edited.replace(edited.find("\n700,") + 1, 1, "8");
  for (const std::string& text : {edited, input_text().substr(0, 5000), std::string()}) {
    folder.write("events.csv", text);
    expect_end(finish(), 2, {"'events.csv' has been replaced"});
  }
  folder.write("events.csv", input_text());
  expect_resumed(finish());
  expect_undisturbed_output();
}

TEST_F(resume, refuses_a_shortened_output_and_a_changed_source) {
  interrupt(SIGKILL);
  expect_end(finish({"sources.events.delay=all"}), 2, {"had another 'delay'"});
  expect_end(finish({"sources.events.speed=max"}), 2, {"had another 'speed'"});
  fs::copy(folder.file("events.csv"), folder.file("other.csv"));
  expect_end(finish({"sources.events.path=other.csv"}), 2, {"had another input"});
  fs::resize_file(folder.file("copy.csv"), 100);
  expect_end(finish(), 2, {"'copy.csv' is shorter than at the checkpoint"});
}

TEST_F(resume, is_refused_while_another_run_has_the_folder) {
  process first(command({"sources.events.speed=0.01x"}));
  await_checkpoint(checkpoints, 1);
  expect_end(finish(), 2, {"in use by another run"});
  folder.write("job.toml", "extends = 'base.toml'");
  first.send_signal(SIGHUP);
  first.read_errors_through("a reload cannot turn checkpoints on or off");
}

TEST_F(resume, does_nothing_once_the_run_has_finished) {
  EXPECT_EQ(resumed_row(finish()), -1);
  const auto written = fs::last_write_time(folder.file("copy.csv"));
  expect_end(finish({"engine.threads=3"}), 0, {"has already finished", job_counts});
  EXPECT_TRUE(fs::last_write_time(folder.file("copy.csv")) == written);
  expect_undisturbed_output();
  expect_end(finish({"queries.wide.sql=SELECT id FROM events"}), 2, {"has already finished"});
  folder.write("events.csv", input_text() + "6000,6100,a,1\n");
  expect_end(finish(), 2, {"'events.csv' has been replaced"});
  folder.write("events.csv", input_text());
  fs::remove(folder.file("sums.csv"));
  expect_end(finish(), 2, {"'sums.csv' is shorter"});
}

TEST_F(resume, does_not_take_a_failed_run_for_a_finished_one) {
  in_shell("gzip < events.csv > whole.gz && head -c 30000 whole.gz > events.csv");
  expect_end(finish(), 1, {"cut off"});
  fs::rename(folder.file("whole.gz"), folder.file("events.csv"));
  expect_end(finish(), 0, {job_counts});
  expect_undisturbed_output();
}

TEST_F(resume, goes_back_past_a_torn_and_a_corrupt_checkpoint) {
  for (int i = 0; i < 3; ++i) interrupt(SIGTERM, 1500, {"engine.threads=" + std::to_string(i + 1)});
  auto files = checkpoint_files(checkpoints);
  ASSERT_GE(files.size(), 3U);
  fs::resize_file(files.back(), fs::file_size(files.back()) / 2);
  files.pop_back();
  std::fstream(files.back(), std::ios::in | std::ios::out).seekp(1000).write("corrupt", 7);
  expect_resumed(finish(), {files.back().filename().string() + "' is damaged"});
  expect_undisturbed_output();
}

TEST_F(resume, refuses_a_newer_format_and_a_folder_with_nothing_whole) {
  interrupt(SIGKILL);
  const std::string copied = read("copy.csv");
  const auto files = checkpoint_files(checkpoints);
  std::ofstream(files.back()) << "cep checkpoint 99\nwhatever comes next";
  expect_end(finish(), 2, {"its format is version 99", "use the newer release"});
  for (const auto& file : files) fs::resize_file(file, 0);
  expect_end(finish(), 2, {"every checkpoint in 'state' is damaged"});
  EXPECT_TRUE(read("copy.csv") == copied);
}

TEST_F(resume, follows_a_checkpoint_that_could_not_be_written) {
  interrupt(SIGKILL);
  fs::remove(checkpoints / "draft");
  fs::create_symlink("/dev/full", checkpoints / "draft");
  expect_end(finish(), 1, {"checkpoint: cannot write to 'state': No space left on device"});
  expect_resumed(finish());
  expect_undisturbed_output();
}

TEST_F(resume, takes_a_pipe_as_new_rows_and_says_so) {
  folder.write("base.toml", R"(
    sources.events = { type = "file", path = "-" }
    queries.q.sql = "SELECT sum(n) AS total FROM events"
    sinks.out = { type = "file", input = "q", path = "-", format = "csv" })");
  process first(command());
  first.offer("n\n1\n2\n", std::chrono::seconds(10));
  await_checkpoint(checkpoints, 2);
  first.send_signal(SIGINT);
  expect_end(first.wait(), 0,
             {"'stdin' cannot be read again", "standard output cannot be cut back"});
  const process_result second = run_cep(command(), "n\n40\n");
  expect_end(second, 0, {"resumed at row 2 "});
  EXPECT_EQ(second.output, "total\n43\n");
}

TEST_F(resume, repeats_no_row_on_standard_output_after_a_signal) {
  folder.write("events.csv", "t\n1\n2\n9000\n9001\n");
  folder.write("base.toml", R"(
    sources.events = { type = "file", path = "events.csv", time = "t:s", speed = "1e6x" }
    sinks.out = { type = "file", input = "events", path = "-", format = "csv" })");
  process first(command({"sources.events.speed=10x"}));
  for (const char* line : {"t\n", "1\n", "2\n"}) EXPECT_EQ(first.read_line(), line);
  first.send_signal(SIGTERM);
  EXPECT_EQ(first.wait().output, "");
  const process_result second = finish();
  expect_end(second, 0, {"resumed at row 2 of events"});
  EXPECT_EQ(second.output, "t\n9000\n9001\n");
}

TEST_F(resume, names_mistakes_in_its_table) {
  expect_end(finish({"checkpoints.every=0s"}), 2, {"'every' must be from 1ms"});
  expect_end(finish({"checkpoints.evry=1s"}), 2, {"did you mean 'every'?"});
  expect_end(finish({"checkpoints.dir=events.csv"}), 2,
             {"cannot keep checkpoints in 'events.csv'"});
  folder.write("job.toml", "extends = 'base.toml'\n[checkpoints]");
  expect_end(finish(), 2, {"'checkpoints' has no 'dir'"});
}

}  // namespace
}  // namespace cep::test
