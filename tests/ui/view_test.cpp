// What `cep run --ui` answers, and that it changes nothing. browser_test.py looks at the pages.
#include <csignal>
#include <cstdlib>
#include <list>
#include <set>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <simdjson.h>

#include "actors/connectors/http/http_client.hpp"
#include "actors/server/run_file.hpp"
#include "tests/server/loopback_socket.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace cep::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string counting = R"(
[sources.t]
type = "file"
path = "-"
format = "csv"
header = false
columns = ["ts BIGINT", "note VARCHAR"]
time = "ts:s"
parsers = 1
[sinks.out]
type = "file"
input = "t"
path = "-"
format = "csv"
)";

/// A sample, at milliseconds after the shipped match's kick-off, that moves along y.
std::string sample(int sid, std::int64_t millis, int x, int y, int metres_a_second = 0,
                   int acceleration = 0) {
  return fmt::format("{},{},{},{},0,{},{},0,10000,0,0,0,0\n", sid,
                     10'753'295'594'424'116 + millis * 1'000'000'000, x, y,
                     metres_a_second * 1'000'000, acceleration * 1'000'000);
}

/// Player 1, with legs 200 mm apart that say 2 m/s, and the ball at rest before him.
std::string standing(std::int64_t from, std::int64_t to, int x, int y) {
  std::string rows;
  for (std::int64_t millis = from; millis < to; millis += 100) {
    rows += sample(13, millis, x - 100, y, 2) + sample(14, millis, x + 100, y, 2) +
            sample(4, millis, x, y + 300);
  }
  return rows;
}

class view : public testing::Test {
 protected:
  view() { setenv("CEP_RUNTIME_DIR", folder.file("runs").c_str(), 1); }
  ~view() override { unsetenv("CEP_RUNTIME_DIR"); }

  process& start(const std::string& topology, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"run", folder.write("a.toml", topology), "--ui"});
    process& program = started.emplace_back(process_setup{flags, folder.path()});
    program.read_errors_through("the live view is at http://127.0.0.1:");
    port = static_cast<std::uint16_t>(std::stoi(program.read_errors_through("/#token=")));
    token = program.read_errors_through("\n");
    token.pop_back();
    return program;
  }

  static std::string match_on_input(const std::string& more = {}) {
    return fmt::format(
        "extends = '{}'\n[sources.reader]\npath = '-'\n[sinks.results]\n"
        "path = 'out.jsonl'\n{}",
        source_path("config/soccer/pipeline.toml").string(), more);
  }

  http_response send(const std::string& method, const std::string& target,
                     const http_headers& headers) const {
    return http_client().send(
        {method, fmt::format("http://127.0.0.1:{}{}", port, target), headers});
  }
  http_response get(const std::string& target) const {
    return send("GET", target, bearer_headers(token));
  }
  http_response post(const std::string& target) const {
    return send("POST", target, bearer_headers(token));
  }

  /// The JSON at a pointer into the answer; empty if there is none.
  std::string at(const std::string& target, const std::string& pointer) const {
    simdjson::dom::parser parser;
    const auto found = parser.parse(get(target).body).value().at_pointer(pointer);
    return found.error() == simdjson::SUCCESS ? simdjson::minify(found.value_unsafe()) : "";
  }

  void expect_soon(const std::string& target, const std::string& pointer,
                   const std::string& expected) const {
    const auto deadline = std::chrono::steady_clock::now() + 30s;
    while (at(target, pointer) != expected && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(10ms);
    }
    EXPECT_EQ(at(target, pointer), expected) << target << " " << pointer;
  }

  /// Waits until the time that the actor has worked has grown so many times.
  bool takes_turns(const std::string& actor, std::size_t count) const {
    const std::string series = "cep_actor_busy_seconds_total{actor=\"" + actor + "\"";
    std::set<std::string> figures;
    const auto deadline = std::chrono::steady_clock::now() + 30s;
    while (figures.size() <= count && std::chrono::steady_clock::now() < deadline) {
      const std::string text = send("GET", "/metrics", bearer_headers(choose_run({}).token)).body;
      const std::size_t start = text.find(series);
      figures.insert(text.substr(start, text.find('\n', start) - start));
      std::this_thread::sleep_for(10ms);
    }
    return figures.size() > count;
  }

  process_result cep(const std::vector<std::string>& arguments) const {
    return run_cep({arguments, folder.path()});
  }

  scratch_folder folder;
  std::list<process> started;
  std::uint16_t port = 0;
  std::string token;
};

TEST_F(view, leaves_the_results_as_they_are) {
  ASSERT_EQ(cep({"soccer", "simulate", "--minutes", "0.1", "--out", "match.csv"}).status, 0);
  for (const auto& [name, mode] :
       {std::pair("pipeline", "changes"), {"single-thread", "cells"}, {"sql", "full"}}) {
    std::vector<std::string> arguments = {
        "run",   source_path(fmt::format("config/soccer/{}.toml", name)),
        "--set", "sources.reader.path=match.csv",
        "--set", "sinks.results.path=-",
        "--set", fmt::format("defaults.soccer.mode={}", mode)};
    const process_result plain = cep(arguments);
    arguments.emplace_back("--ui");
    const process_result viewed = cep(arguments);
    ASSERT_EQ(viewed.status, 0) << viewed.errors;
    EXPECT_THAT(viewed.errors, HasSubstr("add --set sources.reader.speed=1x"));
    EXPECT_THAT(viewed.errors, Not(HasSubstr("warning")));
    EXPECT_THAT(plain.output, HasSubstr("heatmap"));
    EXPECT_TRUE(viewed.output == plain.output) << name;
  }
}

// On the 8x13 grid, (1000, -33000) is in cell 0 and (52000, 33000) in cell 103.
TEST_F(view, gives_a_late_browser_the_whole_state_after_a_reload) {
  process& program = start(match_on_input("[defaults.soccer]\nmode = 'cells'\n"));
  program.offer(standing(0, 30'000, 1'000, -33'000), 30s);
  expect_soon("/view/frames", "/frames/0/people", "[[1,1000,-33000,0]]");
  expect_soon("/view/heat?grid=8x13&win=all&player=1", "/0/cell_times", R"({"0":29000})");

  folder.write("a.toml", match_on_input("[defaults.soccer]\nmode = 'full'\n[threads.all]\n"
                                        "actors = ['*']\n[stages.heatmap_16x25]\ngrid = '2x1'\n"));
  ASSERT_EQ(cep({"reload"}).status, 0);
  EXPECT_EQ(at("/view/run", "/reload/took_effect"), "true");
  expect_soon("/view/frames", "/frames/0/people", "[[1,1000,-33000,0]]");
  program.offer(standing(30'000, 75'500, 52'000, 33'000), 30s);

  expect_soon("/view/heat?grid=8x13&win=all&player=1", "/0/cell_times",
              R"({"0":30000,"103":45000})");
  expect_soon("/view/heat?grid=8x13&win=1m&player=1", "/0/cell_times",
              R"({"0":15000,"103":45000})");
  expect_soon("/view/heat?grid=2x1&win=all&player=1", "/0/cell_times", R"({"1":45000})");
  EXPECT_EQ(get("/view/heat?grid=16x25").body, "[]");
  // 2 m/s is a trot, and a tick confirms it up to the sample before, at 74.9 s.
  expect_soon("/view/game", "/players/0/decimetres/4", "[0,1498,0,0,0,0]");
}

TEST_F(view, has_whole_heat_maps_though_a_reload_adds_them_late) {
  const auto showing = [](const std::string& results) {
    return match_on_input(
        fmt::format("[sinks.mine]\ntype = 'soccer.view'\nmatch = '{}'\n"
                    "input = ['enricher', 'hit', {}]\n",
                    source_path("config/soccer/match.toml").string(), results));
  };
  process& program = start(showing("'shot'"));
  program.offer(standing(0, 3'000, 1'000, -33'000) + standing(3'000, 5'500, 52'000, 33'000), 30s);
  expect_soon("/view/frames", "/frames/0/time", "5300");
  folder.write("a.toml", showing("'heatmap_8x13.changes'"));
  ASSERT_EQ(cep({"reload"}).status, 0);
  program.offer(standing(5'500, 6'500, 52'000, 33'000), 30s);
  expect_soon("/view/heat?win=all", "/0/cell_times", R"({"0":3000,"103":3000})");
}

TEST_F(view, follows_possession_and_a_shot) {
  process& program = start(match_on_input());
  program.offer(standing(0, 1'000, 26'000, 20'000) + sample(4, 1'000, 26'000, 20'300, 20, 600) +
                    sample(4, 1'100, 26'000, 22'300, 20) + sample(4, 1'200, 26'000, 24'300, 20) +
                    sample(13, 1'300, 26'000, 20'000),
                30s);
  expect_soon("/view/frames", "/frames/0/time", "1200");
  EXPECT_EQ(at("/view/frames", "/frames/0/holder"), "1");
  expect_soon("/view/frames", "/shots",
              R"([{"id":1,"player":1,"start":1100,"end":1200,"from":[26000,22300],)"
              R"("to":[26000,24300],"kmh":72}])");
  EXPECT_EQ(at("/view/frames?after=1000", "/frames/0/balls"), "[[4,26000,22300,0]]");
  EXPECT_EQ(at("/view/frames?after=1200", "/went_back"), "false");
  EXPECT_EQ(at("/view/frames?after=9000", "/went_back"), "true");

  program.offer(sample(4, 1'700, 26'000, 34'300, 20) + sample(13, 2'100, 26'000, 20'000) +
                    sample(13, 2'200, 26'000, 20'000),
                30s);
  expect_soon("/view/game", "/players/0/possession", "700");
  expect_soon("/view/game", "/possession/4", "[700,0]");
  expect_soon("/view/frames", "/frames/0/holder", "0");
}

TEST_F(view, refuses_an_input_that_the_pitch_cannot_show) {
  folder.write("a.toml",
               match_on_input(fmt::format("[sinks.pitch]\ntype = 'soccer.view'\nmatch = '{}'\n"
                                          "input = ['enricher', 'hit', 'tracker']\n",
                                          source_path("config/soccer/match.toml").string())));
  const process_result checked = cep({"check", "a.toml"});
  EXPECT_EQ(checked.status, 2);
  EXPECT_THAT(checked.errors, HasSubstr("the pitch cannot show 'tracker'"));
}

TEST_F(view, pauses_a_replay_and_changes_its_speed) {
  process& program = start(counting, {"--set", "sources.t.speed=1x"});
  program.offer("0,first\n86400,a day later\n", 30s);
  EXPECT_EQ(program.read_line(), "ts,note\n");
  EXPECT_EQ(program.read_line(), "0,first\n");
  EXPECT_EQ(post("/view/replay?paused=true").status, 200U);
  EXPECT_EQ(post("/view/replay?speed=1e8").status, 200U);
  ASSERT_EQ(cep({"reload"}).status, 0);
  EXPECT_EQ(at("/view/run", "/replay"), R"({"speed":100000000,"paused":true})");
  // At this speed a day passes between two turns of the replay, so only the pause holds the row.
  ASSERT_TRUE(takes_turns("t.replay", 3));
  EXPECT_THAT(at("/status", "/time/0/state"), HasSubstr("paced"));
  ASSERT_EQ(at("/status", "/actors/4/actor"), R"("out")");
  EXPECT_EQ(at("/status", "/actors/4/rows_in"), "0");

  for (const char* wrong : {"speed=0", "speed=-1", "speed=nan", "speed=fast", "paused=maybe"}) {
    EXPECT_EQ(post(std::string("/view/replay?") + wrong).status, 422U) << wrong;
  }
  post("/view/replay?paused=false");
  EXPECT_EQ(program.read_line(), "86400,a day later\n");
}

TEST_F(view, lets_a_paused_replay_drain_at_a_signal) {
  process& program = start(counting, {"--set", "sources.t.speed=1x"});
  program.offer("0,first\n86400,last\n", 30s);
  EXPECT_EQ(program.read_line(), "ts,note\n");
  post("/view/replay?paused=true");
  program.send_signal(SIGINT);
  EXPECT_THAT(program.wait().output, HasSubstr("86400,last\n"));
}

TEST_F(view, is_not_slowed_by_a_browser_that_reads_nothing) {
  process& program = start(counting, {"--set", "sinks.out.path=out.csv"});
  const loopback_socket stalled(port);
  stalled.say("GET /tap?stream=t&format=csv HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " +
              token + "\r\n\r\n");
  EXPECT_EQ(get("/view/run?viewer=stalled").status, 200U);
  std::string rows;
  for (int i = 0; i < 40'000; ++i) rows += fmt::format("{},{:x<1000}\n", i, "");
  EXPECT_EQ(program.finish(rows).status, 0);
  EXPECT_TRUE(read_file(folder.file("out.csv")) == "ts,note\n" + rows);
}

TEST_F(view, ends_a_tap_at_its_limit) {
  process& program = start(counting);
  std::string body;
  http_client().send(
      {"GET", fmt::format("http://127.0.0.1:{}/tap?stream=t&format=csv&limit=2", port),
       bearer_headers(token)},
      [&](std::string_view piece) {
        if (body.empty()) program.offer("1,a\n2,b\n3,c\n", 30s);
        body += piece;
        return true;
      });
  EXPECT_THAT(body, testing::EndsWith("2,b\n"));
  EXPECT_EQ(get("/tap?stream=t&format=csv&limit=0").status, 422U);
}

TEST_F(view, has_a_token_that_opens_nothing_else) {
  start(counting);
  const std::string control_token = choose_run({}).token;
  for (const char* target : {"/view/run", "/view/graph", "/view/game", "/status"}) {
    EXPECT_EQ(get(target).status, 200U) << target;
    EXPECT_EQ(send("GET", target, {}).status, 401U) << target;
    EXPECT_EQ(send("GET", target + ("?token=" + token), {}).status, 401U) << target;
  }
  EXPECT_EQ(send("POST", "/view/replay?paused=true", {}).status, 401U);
  EXPECT_EQ(post("/view/replay?paused=true").status, 422U);
  EXPECT_EQ(post("/reload").status, 401U);
  EXPECT_EQ(get("/metrics").status, 401U);
  EXPECT_EQ(send("GET", "/metrics", bearer_headers(control_token)).status, 200U);
  EXPECT_EQ(get("/view/nothing").status, 404U);

  const http_response page = send("GET", "/", {});
  EXPECT_EQ(page.body, read_file(source_path("apps/pages/index.html")));
  const std::string policy(find_header(page.headers, "Content-Security-Policy").value_or(""));
  EXPECT_THAT(policy, StartsWith("default-src 'none';"));
  EXPECT_THAT(policy, Not(HasSubstr("unsafe")));
}

TEST_F(view, refuses_another_origin_or_host) {
  start(counting);
  const auto status_of = [&](const std::string& target, const std::string& headers) {
    return loopback_socket(port)
        .say(fmt::format("GET {} HTTP/1.1\r\n{}\r\nAuthorization: Bearer {}\r\n"
                         "Connection: close\r\n\r\n",
                         target, headers, token))
        .read_to_end()
        .substr(9, 3);
  };
  for (const char* target : {"/", "/view/run", "/status"}) {
    EXPECT_EQ(status_of(target, "Host: localhost:8000\r\nOrigin: http://localhost:8000"), "200");
    for (const char* headers :
         {"Host: site.example", "Host: localhost.site.example:8000", "X-Host: localhost",
          "Host: 127.0.0.1.site.example", "Host: localhost@site.example",
          "Host: localhost/site.example", "Host: site.example\r\nOrigin: http://site.example",
          "Host: localhost:8000\r\nOrigin: http://site.example",
          "Host: localhost:8000\r\nOrigin: http://localhost:8001",
          "Host: localhost:8000\r\nOrigin: null"}) {
      EXPECT_EQ(status_of(target, headers), "403") << target << " " << headers;
    }
  }
}

TEST_F(view, shows_only_the_host_of_a_url) {
  start(counting + R"([queries.q]
sql = "SELECT 'https://me:secret@hooks.example/secret?key=secret' AS link FROM t"
)");
  const std::string graph = get("/view/graph").body;
  EXPECT_THAT(graph, HasSubstr("SELECT 'https://hooks.example/...' AS link"));
  EXPECT_THAT(graph, Not(HasSubstr("secret")));
}

TEST_F(view, needs_the_control_server) {
  const process_result off =
      cep({"run", folder.write("b.toml", counting), "--ui", "--control", "off"});
  EXPECT_EQ(off.status, 2);
  EXPECT_THAT(off.errors, HasSubstr("--control off"));
  start(counting);
  const process_result taken = cep({"run", "b.toml", "--ui", "--control", std::to_string(port)});
  EXPECT_EQ(taken.status, 1);
  EXPECT_THAT(taken.errors, HasSubstr("no live view: cannot listen"));
}

}  // namespace
}  // namespace cep::test
