// cep status, top, tap and reload, the metrics and the logs, against a running program.
#include <csignal>
#include <cstdlib>
#include <functional>
#include <list>
#include <sstream>
#include <thread>

#include <gtest/gtest.h>
#include <simdjson.h>
#include <sys/stat.h>

#include "actors/connectors/http/http_client.hpp"
#include "actors/connectors/http/http_server.hpp"
#include "actors/server/run_file.hpp"
#include "tests/server/loopback_socket.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace cep::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

testing::AssertionResult holds(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << part << "' in:\n" << text.substr(0, 3000);
}

void eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("waited in vain");
    std::this_thread::sleep_for(10ms);
  }
}

/// The value at a JSON pointer, as JSON. Throws if the text is not valid.
std::string json_at(const std::string& text, const std::string& pointer) {
  simdjson::dom::parser parser;
  return simdjson::minify(parser.parse(text).at_pointer(pointer).value());
}

std::vector<std::string> lines_of(const std::string& text) {
  std::istringstream in(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

std::string source(const std::string& name, const std::string& path) {
  return "CREATE TABLE " + name + " (ts BIGINT, v BIGINT, note VARCHAR) WITH ('path' = '" + path +
         "', 'format' = 'csv', 'header' = 'false', 'time' = 'ts:s');\n";
}

std::string topology_of(const std::string& sql, const std::string& sink = "out") {
  return "[queries.big]\nsql = \"\"\"\n" + sql + "\"\"\"\n[sinks.'" + sink +
         "']\ntype = 'file'\ninput = 'big'\npath = '-'\nformat = 'csv'\n";
}

std::string filter_above(const std::string& threshold) {
  return source("t", "-") + "SELECT ts, v FROM t WHERE v > " + threshold;
}

class control : public testing::Test {
 protected:
  control() { setenv("CEP_RUNTIME_DIR", runs.c_str(), 1); }
  ~control() override {
    unsetenv("CEP_RUNTIME_DIR");
    unsetenv("CEP_CONTROL_TOKEN");
  }

  process& launch(const std::vector<std::string>& arguments, const std::string& output_file = {}) {
    return started.emplace_back(process_setup{arguments, folder.path(), {}, output_file});
  }

  process& start(const std::string& topology = topology_of(filter_above("10")),
                 const std::string& name = "a.toml", std::vector<std::string> flags = {}) {
    folder.write(name, topology);
    flags.insert(flags.begin(), {"run", name});
    const std::size_t before = find_runs().size();
    process& program = launch(flags);
    eventually([&] { return find_runs().size() > before; });
    return program;
  }

  process_result cep(const std::vector<std::string>& arguments, std::string_view input = {}) const {
    return run_cep({arguments, folder.path()}, input);
  }

  /// Sends rows until the tap shows one.
  process& start_tap(process& program, const std::vector<std::string>& arguments,
                     const std::string& name) {
    const std::string file = folder.write(name, "");
    process& tap = launch(arguments, file);
    eventually([&] {
      program.offer("1,11,early\n", 10s);
      return fs::file_size(file) > 0;
    });
    return tap;
  }

  static http_response ask(const std::string& target, const std::string& token) {
    http_request request{"GET", "http://127.0.0.1:" + std::to_string(choose_run({}).port) + target};
    if (!token.empty()) request.headers = {{"Authorization", "Bearer " + token}};
    return http_client().send(request);
  }

  static std::string metrics() { return ask("/metrics", choose_run({}).token).body; }

  scratch_folder folder;
  std::string runs = folder.file("runs");
  std::list<process> started;
};

TEST_F(control, keeps_its_token_private_and_removes_it_at_exit) {
  process& program = start();
  EXPECT_EQ(fs::status(runs).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::directory_iterator(runs)->status().permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  const std::string token = choose_run({}).token;
  EXPECT_EQ(token.size(), 32U);
  EXPECT_FALSE(holds(program.finish().errors, token));
  EXPECT_TRUE(fs::is_empty(runs));

  start();
  EXPECT_NE(choose_run({}).token, token);
}

TEST_F(control, clears_away_a_killed_run_and_nothing_else) {
  process& program = start();
  const std::string other = folder.write("runs/notes.run", "1\n2\nthree\n");
  program.send_signal(SIGKILL);
  program.wait();
  const process_result status = cep({"status"});
  EXPECT_EQ(status.status, 2);
  EXPECT_TRUE(holds(status.errors, "no topology is running"));
  EXPECT_TRUE(fs::remove(other));
  EXPECT_TRUE(fs::is_empty(runs));
}

TEST_F(control, runs_on_with_a_warning_if_the_folder_is_shared_or_the_port_taken) {
  folder.write("a.toml", topology_of(filter_above("10")));
  const http_server other({}, {});
  const process_result taken =
      cep({"run", "a.toml", "--control", std::to_string(other.port())}, "1,11,x\n");
  EXPECT_TRUE(holds(taken.errors, "warning: no control server: cannot listen"));
  EXPECT_EQ(taken.output, "ts,v\n1,11\n");

  EXPECT_EQ(cep({"run", "a.toml", "--control", "off"}, "1,11,x\n").status, 0);
  EXPECT_FALSE(fs::exists(runs));
  EXPECT_EQ(cep({"run", "a.toml", "--control", "65536"}).status, 2);

  fs::create_directory(runs);
  fs::permissions(runs, fs::perms::owner_all | fs::perms::others_read);
  const process_result shared = cep({"run", "a.toml"}, "1,11,x\n");
  EXPECT_TRUE(holds(shared.errors, "a folder of your own with mode 0700"));
  EXPECT_EQ(shared.status, 0);
  EXPECT_EQ(cep({"status"}).status, 1);
}

TEST_F(control, takes_a_fixed_port_and_token) {
  setenv("CEP_CONTROL_TOKEN", "short", 1);
  folder.write("a.toml", topology_of(filter_above("10")));
  EXPECT_TRUE(holds(cep({"run", "a.toml"}).errors, "at least 16 characters"));

  setenv("CEP_CONTROL_TOKEN", "a-token-for-the-test", 1);
  const std::uint16_t port = http_server({}, {}).port();
  start(topology_of(filter_above("10")), "a.toml", {"--control", std::to_string(port)});
  EXPECT_EQ(choose_run({}).port, port);
  EXPECT_EQ(ask("/metrics", "a-token-for-the-test").status, 200U);
}

TEST_F(control, refuses_wrong_tokens_and_oversized_and_silent_clients_without_harm) {
  process& program = start();
  const run_address address = choose_run({});
  std::list<loopback_socket> silent;
  for (int i = 0; i < 40; ++i) silent.emplace_back(address.port);

  for (const std::string& token :
       {std::string(), std::string(32, '0'), address.token.substr(0, 31), address.token + "0"}) {
    for (const char* target : {"/status", "/metrics", "/tap?stream=t", "/reload"}) {
      EXPECT_EQ(ask(target, token).status, 401U) << target;
    }
  }
  const std::string head = "POST /reload HTTP/1.1\r\nAuthorization: Bearer " + address.token;
  const auto answer_to = [&](const std::string& rest) {
    return loopback_socket(address.port).say(head + rest).read_to_end();
  };
  EXPECT_TRUE(holds(answer_to("\r\nContent-Length: 1000000000\r\n\r\n"), " 413 "));
  EXPECT_TRUE(holds(answer_to("\r\nA: " + std::string(50'000, 'x')), " 431 "));
  EXPECT_EQ(ask("/reload", address.token).status, 404U);
  EXPECT_EQ(silent.front().read_to_end(), "");

  EXPECT_TRUE(holds(cep({"status"}).output, "0 reloads"));
  const process_result result = program.finish("1,11,x\n2,3,y\n");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.output, "ts,v\n1,11\n");
}

TEST_F(control, chooses_among_runs_by_path_or_process_id) {
  start();
  const std::string first = std::to_string(choose_run({}).pid);
  start(topology_of(filter_above("10")), "b.toml");
  const process_result unsure = cep({"status"});
  EXPECT_EQ(unsure.status, 2);
  EXPECT_TRUE(holds(unsure.errors, first + "  " + folder.file("a.toml")));
  EXPECT_TRUE(holds(unsure.errors, "b.toml"));
  EXPECT_TRUE(holds(cep({"status", "./b.toml"}).output, "b.toml, process"));
  EXPECT_TRUE(holds(cep({"status", first}).output, "a.toml, process " + first));
  EXPECT_TRUE(holds(cep({"status", "c.toml"}).errors, "'c.toml' is not running"));
}

TEST_F(control, status_counts_rows_in_each_format) {
  process& program =
      start(topology_of(source("t", "-") +
                        "SELECT window_start, sum(v) AS v FROM TUMBLE(t, ts, INTERVAL '1' MINUTE) "
                        "GROUP BY window_start"));
  program.offer("10,1,a\n70,2,b\n5,3,late\n71,oops,c\n130,4,d\n", 10s);
  for (int line = 0; line < 3; ++line) program.read_line();

  const std::vector<std::string> actors = lines_of(cep({"status", "--format", "jsonl"}).output);
  int late = 0;
  int rejected = 0;
  for (const std::string& actor : actors) {
    late += std::stoi(json_at(actor, "/late"));
    rejected += std::stoi(json_at(actor, "/rejected"));
  }
  EXPECT_EQ(late, 1);
  EXPECT_EQ(rejected, 1);
  EXPECT_EQ(json_at(actors.back(), "/actor"), R"("out")");
  EXPECT_EQ(json_at(actors.back(), "/rows_in"), "2");

  const std::string whole = cep({"status", "--format", "json"}).output;
  EXPECT_EQ(json_at(whole, "/time/0/watermark"), R"("1970-01-01T00:02:10Z")");
  EXPECT_EQ(json_at(whole, "/bottleneck/actor"), "null");
  EXPECT_EQ(lines_of(cep({"status"}).output).size(), actors.size() + 5);
  EXPECT_EQ(cep({"status", "--format", "xml"}).status, 2);
}

TEST_F(control, status_names_the_silent_input_that_holds_time_back) {
  folder.write("full.csv", "100,1,a\n200,2,b\n");
  process& program = start(topology_of(source("ready", "full.csv") + source("quiet", "-") +
                                       "SELECT window_start, count(*) AS n FROM TUMBLE((SELECT ts "
                                       "FROM ready UNION ALL SELECT ts FROM quiet), ts, INTERVAL "
                                       "'1' SECOND) GROUP BY window_start"));
  program.offer("1,1,a\n7,1,a\n", 10s);
  for (int line = 0; line < 2; ++line) program.read_line();
  EXPECT_TRUE(holds(cep({"status"}).output,
                    "Input 'quiet' holds time back for 'out': it is silent, at "
                    "1970-01-01T00:00:07Z"));
}

TEST_F(control, status_does_not_blame_a_replay) {
  std::string rows = "ts\n";
  for (int i = 0; i < 200'000; ++i) rows += std::to_string(i) + "\n";
  folder.write("rows.csv", rows);
  start("[sources.t]\ntype = 'file'\npath = 'rows.csv'\ntime = 'ts:ms'\nspeed = '1x'\n" +
        topology_of("SELECT ts FROM t"))
      .read_line();
  eventually([&] {
    return static_cast<bool>(
        holds(cep({"status"}).output,
              "Input 't' sets the time for 'out': it is replayed at a set speed"));
  });
}

TEST_F(control, status_names_a_sink_whose_output_nobody_reads) {
  process& program = start();
  std::string rows;
  for (int i = 0; i < 50'000; ++i) rows += "1000000000,123456789012345678,x\n";
  std::string status;
  eventually([&] {
    if (program.offer(rows, 100ms) == rows.size()) return false;
    status = cep({"status"}).output;
    return static_cast<bool>(holds(status, "it is blocked"));
  });
  EXPECT_TRUE(holds(status, "The bottleneck is 'out': its destination is not keeping up."));
}

TEST_F(control, top_repeats_until_the_run_or_the_user_ends_it) {
  process& program = start();
  process& left = launch({"top"});
  process& staying = launch({"top"});
  EXPECT_TRUE(holds(left.read_line(), "a.toml, process"));
  left.send_signal(SIGINT);
  EXPECT_EQ(left.wait().status, 0);

  for (int pages = 0; pages < 2;) {
    const std::string line = staying.read_line();
    ASSERT_NE(line, "");
    pages += line.starts_with("ACTOR") ? 1 : 0;
  }
  program.finish();
  const process_result result = staying.wait();
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.errors, "the run has ended\n");
}

TEST_F(control, tap_prints_rows_until_the_run_ends) {
  process& program = start();
  process& input = start_tap(program, {"tap", "t", "--format", "csv"}, "t.csv");
  process& output = start_tap(program, {"tap", "big"}, "big.jsonl");
  process& table = start_tap(program, {"tap", "big", "--format", "table"}, "big.txt");
  EXPECT_TRUE(holds(cep({"tap", "bog"}).errors, "did you mean 'big'?"));
  EXPECT_EQ(cep({"tap", "big", "--format", "xml"}).status, 2);
  program.finish("2,5,a\n3,50,b\n");

  const process_result result = input.wait();
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.errors, "tapping 't'\nnot shown, since nothing reads them: 'note'\n");
  const std::string csv = read_file(folder.file("t.csv"));
  EXPECT_TRUE(csv.starts_with("ts,v\n1,11\n") && csv.ends_with("1,11\n2,5\n3,50\n")) << csv;
  output.wait();
  EXPECT_TRUE(read_file(folder.file("big.jsonl")).ends_with("11}\n{\"ts\":3,\"v\":50}\n"));
  table.wait();
  EXPECT_TRUE(holds(lines_of(read_file(folder.file("big.txt"))).back(), " 50"));
}

TEST_F(control, tap_ends_at_a_signal_or_a_closed_pipe_and_frees_its_place) {
  process& program = start();
  for (int i = 0; i < 10; ++i) {
    process& tap = start_tap(program, {"tap", "big"}, "rows.jsonl");
    tap.send_signal(SIGINT);
    EXPECT_EQ(tap.wait().status, 0);
  }
  process& piped = launch({"tap", "big"});
  piped.close_output();
  EXPECT_EQ(piped.wait().status, 0);
  EXPECT_EQ(program.finish().status, 0);
}

TEST_F(control, a_tap_that_is_not_read_causes_no_back_pressure_and_counts_what_it_drops) {
  process& program = start(topology_of(source("t", "-") + "SELECT note FROM t WHERE v > 10"));
  process& tap = start_tap(program, {"tap", "t"}, "rows.jsonl");
  tap.send_signal(SIGSTOP);
  std::string rows;
  for (int i = 0; i < 1000; ++i) rows += "2,0," + std::string(1000, 'x') + "\n";
  for (int i = 0; i < 40; ++i) ASSERT_EQ(program.offer(rows, 30s), rows.size());
  program.offer("3,11,last\n", 10s);
  while (program.read_line() != "last\n") {
  }

  tap.send_signal(SIGCONT);
  int sent = 40'001;
  eventually([&] {
    program.offer("4,0,again\n", 10s);
    ++sent;
    return read_file(folder.file("rows.jsonl")).ends_with("again\"}\n");
  });
  program.finish();
  const std::string told = lines_of(tap.wait().errors).back();
  ASSERT_TRUE(holds(told, "rows dropped in all"));
  const int dropped = std::stoi(told.substr(told.find(':') + 1));
  int since_stopped = 0;
  for (const std::string& line : lines_of(read_file(folder.file("rows.jsonl")))) {
    since_stopped += line.ends_with("early\"}") ? 0 : 1;
  }
  EXPECT_EQ(since_stopped + dropped, sent);
}

TEST_F(control, reload_previews_refuses_and_switches) {
  process& program = start();
  const auto passes_first = [&] {
    program.offer("1,20,a\n1,200,b\n", 10s);
    const bool passes = program.read_line() == "1,20\n";
    if (passes) program.read_line();
    return passes;
  };
  program.offer("1,11,a\n", 10s);
  for (int line = 0; line < 2; ++line) program.read_line();

  folder.write("a.toml", topology_of(filter_above("100")));
  const process_result preview = cep({"reload", "--dry-run"});
  EXPECT_EQ(preview.status, 0);
  EXPECT_TRUE(holds(preview.output, "big"));
  EXPECT_TRUE(passes_first());

  folder.write("a.toml", topology_of(filter_above("vv")));
  const process_result typo = cep({"reload"});
  EXPECT_EQ(typo.status, 2);
  EXPECT_TRUE(holds(typo.errors, "a.toml:4:31: error:"));
  EXPECT_TRUE(passes_first());

  folder.write("a.toml", topology_of(filter_above("100")));
  const process_result done = cep({"reload"});
  EXPECT_EQ(done.status, 0);
  EXPECT_TRUE(done.output.starts_with(preview.output)) << done.output;
  EXPECT_FALSE(passes_first());
  EXPECT_TRUE(holds(metrics(), "\ncep_reloads_total 1\n"));
}

TEST_F(control, metrics_escape_names_and_pass_promtool) {
  process& program = start(topology_of(filter_above("10"), R"(o"u\t)"));
  program.offer("1,5,a\n2,11,b\n", 10s);
  for (int line = 0; line < 2; ++line) program.read_line();
  eventually(
      [] { return static_cast<bool>(holds(metrics(), "cep_rows_read_total{name=\"t\"} 2\n")); });
  const std::string text = metrics();
  EXPECT_TRUE(holds(text, R"(cep_actor_rows_in_total{actor="o\"u\\t",thread=")"));

  if (std::system("command -v promtool > /dev/null") != 0) GTEST_SKIP() << "promtool is missing";
  const std::string check = "promtool check metrics < '" + folder.write("metrics", text) + "'";
  EXPECT_EQ(std::system(check.c_str()), 0);
}

TEST_F(control, logs_are_json_whatever_the_text) {
  folder.write("a.toml", topology_of(filter_above("10")));
  const process_result result =
      cep({"run", "a.toml", "--log-format", "json"}, "1,11,a\n2,\"\\\"\"\x01\xFF{}\",b\n");
  std::string levels;
  for (const std::string& line : lines_of(result.errors)) levels += json_at(line, "/level");
  EXPECT_TRUE(holds(levels, R"("warning""info")"));
  EXPECT_TRUE(holds(result.errors, R"("message":"t: 2 rows read, 0 late, 1 rejected")"));

  const process_result wrong = cep({"query", "SELECT \"\xFF\" FROM\n", "--log-format", "json"});
  EXPECT_EQ(lines_of(wrong.errors).size(), 1U);
  EXPECT_EQ(json_at(wrong.errors, "/level"), R"("error")");
  EXPECT_EQ(cep({"run", "a.toml", "--log-format", "xml"}).status, 2);
}

}  // namespace
}  // namespace cep::test
