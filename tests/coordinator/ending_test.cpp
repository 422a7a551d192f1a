// How the program ends when a signal finds a sink stalled, and when memory runs out. A run that
// needs more than ten seconds is cut off with another message, so none of these reads a clock.
#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <string>

#include <dlfcn.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/checkpoints.hpp"
#include "tests/support/nodes.hpp"

namespace cep::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr std::size_t rows_of_input = 100'000;
constexpr std::size_t bytes_a_line = 100;

std::string numbered_lines(std::size_t first, std::size_t end) {
  std::string text;
  for (std::size_t i = first; i < end; ++i) {
    std::string line = "x" + std::to_string(i);
    line.resize(bytes_a_line - 1, 'x');
    text += line + "\n";
  }
  return text;
}

std::string without_header(const std::string& csv) { return csv.substr(csv.find('\n') + 1); }

/// The number that stands before the words.
std::size_t number_before(const std::string& text, const std::string& words) {
  const std::size_t end = text.find(words);
  if (end == std::string::npos) return 0;
  return std::stoull(text.substr(text.find_last_not_of("0123456789", end - 1) + 1));
}

/// Copies "in.csv" to a named pipe that nobody reads until the run has ended.
class stalled_run : public testing::Test {
 protected:
  stalled_run() {
    folder.write("in.csv", numbered_lines(0, rows_of_input));
    mkfifo(pipe_path.c_str(), 0600);
    pipe = open(pipe_path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
  }
  ~stalled_run() override { close(pipe); }

  void write_topology(const std::string& sink_path, const std::string& more = "") const {
    folder.write("t.toml", more +
                               "sources.rows = { type = 'file', path = 'in.csv', header = false }\n"
                               "sinks.out = { type = 'file', input = 'rows', format = 'csv', "
                               "path = '" +
                               sink_path + "' }\n");
  }

  void await_stall() const {
    await_that([&] {
      pollfd room{.fd = pipe, .events = POLLOUT};
      return poll(&room, 1, 0) == 0;
    });
  }

  std::string delivered() const {
    std::string text(std::size_t{4} << 20U, '\0');
    text.resize(
        static_cast<std::size_t>(std::max<ssize_t>(read(pipe, text.data(), text.size()), 0)));
    return without_header(text);
  }

  static std::string errors_at_sigterm(process& cep) {
    cep.send_signal(SIGTERM);
    const process_result result = cep.wait();
    EXPECT_EQ(result.status, 1) << result.errors;
    EXPECT_THAT(result.errors, ContainsRegex("error: out: [1-9][0-9]* rows left undelivered"));
    return result.errors;
  }

  /// Each row that was read is in the pipe, among the `elsewhere`, or counted as left.
  void expect_every_row_counted(const std::string& errors, std::size_t elsewhere = 0) const {
    const std::string text = delivered();
    EXPECT_TRUE(numbered_lines(0, text.size() / bytes_a_line + 1).starts_with(text));
    EXPECT_EQ(text.size() / bytes_a_line + elsewhere + number_before(errors, " rows left"),
              number_before(errors, " rows read"))
        << errors;
  }

  scratch_folder folder;
  std::string pipe_path = folder.file("out.pipe");
  process_setup to_the_pipe{{"run", "t.toml"}, folder.path(), "", pipe_path};
  process_setup to_the_test{{"run", "t.toml"}, folder.path()};
  int pipe = -1;
};

TEST_F(stalled_run, counts_the_rows_that_standard_output_did_not_take) {
  write_topology("-");
  process cep(to_the_pipe);
  await_stall();
  expect_every_row_counted(errors_at_sigterm(cep));
}

TEST_F(stalled_run, counts_the_rows_of_a_sink_on_a_node) {
  const node_set nodes({"second"});
  write_topology(pipe_path,
                 nodes.tables() + "threads.far = { node = 'second', actors = ['out'] }\n");
  process cep(to_the_test);
  await_stall();
  expect_every_row_counted(errors_at_sigterm(cep));
}

TEST_F(stalled_run, loses_nothing_when_it_resumes) {
  write_topology("-", "checkpoints = { dir = 'saved', every = '20ms' }\n");
  process cep(to_the_pipe);
  await_stall();
  EXPECT_THAT(errors_at_sigterm(cep), HasSubstr("the same command resumes from the one before"));
  const process_result resumed = run_cep(to_the_test);
  EXPECT_EQ(resumed.status, 0) << resumed.errors;
  const std::string rest = without_header(resumed.output);
  const std::size_t first = rows_of_input - rest.size() / bytes_a_line;
  EXPECT_LE(first, delivered().size() / bytes_a_line);
  EXPECT_TRUE(rest == numbered_lines(first, rows_of_input));
}

TEST_F(stalled_run, counts_the_rows_of_a_sink_that_a_reload_replaced) {
  write_topology(pipe_path);
  process cep(to_the_test);
  await_stall();
  write_topology("rest.csv");
  cep.send_signal(SIGHUP);
  cep.read_errors_through("switched after");
  const std::string errors = errors_at_sigterm(cep);
  expect_every_row_counted(
      errors, without_header(read_file(folder.file("rest.csv"))).size() / bytes_a_line);
}

TEST_F(stalled_run, ends_while_a_reload_waits_for_a_silent_input) {
  write_topology(pipe_path);
  process cep(to_the_test);
  await_stall();
  const std::string silent = folder.file("silent.pipe");
  mkfifo(silent.c_str(), 0600);
  write_topology(pipe_path,
                 "sources.more = { type = 'file', path = 'silent.pipe' }\n"
                 "sinks.other = { type = 'file', input = 'more', path = 'more.csv' }\n");
  cep.send_signal(SIGHUP);
  int writer = -1;
  await_that([&] { return (writer = open(silent.c_str(), O_WRONLY | O_NONBLOCK)) >= 0; });
  expect_every_row_counted(errors_at_sigterm(cep));
  close(writer);
}

/// Groups long keys, all different, until the process that holds them has no more room.
class lack_of_memory : public testing::Test {
 protected:
  void SetUp() override {
    if (dlsym(RTLD_DEFAULT, "__asan_init") == nullptr) return;
    GTEST_SKIP() << "the sanitizer's allocator reserves its address space at the start";
  }

  process start(const std::string& more) const {
    folder.write("t.toml", more + R"toml(
sources.rows = { type = "file", path = "-", format = "csv", columns = ["name VARCHAR"], header = false }
queries.first.sql = "SELECT 'begun' AS word FROM rows LIMIT 1"
queries.hoard.instances = 1
queries.hoard.sql = "SELECT count(*) AS n FROM rows GROUP BY repeat(name, 20)"
sinks.sign = { type = "file", input = "first", path = "-" }
sinks.out = { type = "file", input = "hoard", path = "/dev/null" }
)toml");
    return process({{"run", "t.toml"}, folder.path()});
  }

  static process_result exhaust(process& cep, const process& limited) {
    cep.offer(numbered_lines(0, 1000), std::chrono::minutes(1));
    EXPECT_THAT(cep.read_line(), HasSubstr("begun"));
    limited.limit_memory(std::size_t{128} << 20U);
    return cep.finish(numbered_lines(1000, 300'000));
  }

  static void expect_named_stage(const process_result& result) {
    EXPECT_EQ(result.status, 1) << result.errors;
    EXPECT_THAT(result.errors, HasSubstr("out of memory; the largest stages: "));
    EXPECT_THAT(result.errors, ContainsRegex(R"(hoard\.group\.0 \([0-9]+ [KM]iB\))"));
  }

  scratch_folder folder;
};

TEST_F(lack_of_memory, fails_the_run_and_names_the_largest_stages) {
  process cep = start("");
  expect_named_stage(exhaust(cep, cep));
}

/// The run hears the reason too, unless the node's link was what found no memory.
TEST_F(lack_of_memory, ends_a_node_and_fails_its_run) {
  node_set nodes({"second"});
  process cep = start(nodes.tables() + "threads.far = { node = 'second', actors = ['hoard'] }\n");
  const process_result result = exhaust(cep, nodes.at("second"));
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.errors, ContainsRegex("(out of memory.*on|lost) the node 'second'"));
  expect_named_stage(nodes.at("second").wait());
}

}  // namespace
}  // namespace cep::test
