// The analysis gives the same results and report wherever it runs, and through feeds, kills and
// reloads.
#include <csignal>
#include <cstdlib>

#include <gtest/gtest.h>

#include "tests/cli/expectations.hpp"
#include "tests/server/loopback_socket.hpp"
#include "tests/soccer/analysis/analysed.hpp"
#include "tests/soccer/analysis/clip.hpp"
#include "tests/support/checkpoints.hpp"
#include "tests/support/paths.hpp"

namespace cep::test {
namespace {

using namespace std::chrono_literals;

/// Listens on loopback, as a provider's feed does.
class feed_server {
 public:
  feed_server() {
    socklen_t length = sizeof place_;
    auto* address = reinterpret_cast<sockaddr*>(&place_);
    const timeval timeout{.tv_sec = 60};
    setsockopt(listener_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    if (bind(listener_, address, length) != 0 || listen(listener_, 1) != 0 ||
        getsockname(listener_, address, &length) != 0) {
      throw std::runtime_error("cannot listen");
    }
  }
  ~feed_server() {
    close(client_);
    close(listener_);
  }
  feed_server(const feed_server&) = delete;
  feed_server& operator=(const feed_server&) = delete;

  std::string address() const { return fmt::format("127.0.0.1:{}", ntohs(place_.sin_port)); }
  void send_all(std::string_view text) {
    if (client_ < 0) client_ = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    ASSERT_EQ(send(client_, text.data(), text.size(), MSG_NOSIGNAL), std::ssize(text));
  }

 private:
  sockaddr_in place_ = loopback_address(0);
  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int client_ = -1;
};

class analysis_run : public testing::Test {
 protected:
  analysis_run() { setenv("CEP_RUNTIME_DIR", folder_.file("runs").c_str(), 1); }
  ~analysis_run() override { unsetenv("CEP_RUNTIME_DIR"); }

  process_setup command(strings flags, const strings& more = {}) const {
    flags.insert(flags.begin(), {"soccer", "analyse", "--out=out.jsonl", "--report=out.html"});
    flags.insert(flags.end(), more.begin(), more.end());
    return {flags, folder_.path()};
  }

  /// The results and then the report, which are removed.
  std::string take_output(const process_result& ran) const {
    expect_end(ran, 0);
    std::string bytes;
    for (const char* name : {"out.jsonl", "out.html"}) {
      bytes += read_file(folder_.file(name));
      std::filesystem::remove(folder_.file(name));
    }
    return bytes;
  }

  std::string simulated(strings flags) const {
    flags.insert(flags.begin(), {"soccer", "simulate", "--seed=1", "--out=match.csv"});
    expect_end(run_cep({flags, folder_.path()}), 0);
    return read_file(folder_.file("match.csv"));
  }

  void expect_same_on_every_placement(const strings& input) const {
    const std::string expected = take_output(run_cep(command(input, {"--threads=1"})));
    expect_pieces(expected, {R"({"query":"pass")", R"({"query":"load")", "<h2>Load"});
    const std::vector<strings> placements = {
        {"--threads=4", "--batch-rows=97", "--set=engine.credits=1"},
        {"--ui", "--set=sources.reader.speed=1000000x"},
        {"--local-nodes", "--set=nodes.far.address=127.0.0.1:7400", "--set=threads.there.node=far",
         "--set=threads.there.actors=play,load"}};
    for (const strings& flags : placements) {
      EXPECT_TRUE(take_output(run_cep(command(input, flags))) == expected) << flags[0];
    }
  }

  /// Pipes the rows to several runs. Each but the last is killed after a checkpoint.
  void expect_same_through_kills(std::string rows, const strings& flags, bool has_header) const {
    const std::string expected = take_output(run_cep(command(flags, {"match.csv"})));
    const process_setup resumed =
        command(flags, {"-", "--set=checkpoints.dir=state", "--set=checkpoints.every=50ms"});
    const auto take_lines = [&](std::size_t bytes) {
      std::string lines = rows.substr(0, rows.find('\n', bytes) + 1);
      rows.erase(0, lines.size());
      return lines;
    };
    const std::string header = has_header ? take_lines(0) : "";
    std::uint64_t sent = 0;
    for (int kills = 0; kills < 4; ++kills) {
      const std::string lines = take_lines(rows.size() / 3);
      process run(resumed);
      ASSERT_EQ(run.offer(header + lines, 60s), header.size() + lines.size());
      sent += static_cast<std::uint64_t>(std::ranges::count(lines, '\n'));
      await_checkpoint(folder_.path() / "state", sent);
    }
    EXPECT_TRUE(take_output(run_cep(resumed, header + rows)) == expected);
  }

  scratch_folder folder_;
};

const std::string simulated_pitch = "--pitch=67.9x52.5";

TEST_F(analysis_run, of_positions_writes_the_same_bytes_on_every_placement) {
  simulated({"--minutes=0.5", "--optical=0.05"});
  expect_same_on_every_placement({"match.csv", simulated_pitch});
}

TEST_F(analysis_run, of_sensors_writes_the_same_bytes_on_every_placement) {
  simulated({"--minutes=0.08"});
  expect_same_on_every_placement({"match.csv"});
}

TEST_F(analysis_run, of_positions_writes_the_same_bytes_through_kills) {
  expect_same_through_kills(simulated({"--minutes=1", "--optical=0.05"}), {simulated_pitch}, true);
}

TEST_F(analysis_run, of_sensors_writes_the_same_bytes_through_kills) {
  const std::string match_file = source_path("config/soccer/match.toml");
  expect_same_through_kills(simulated({"--minutes=0.08"}), {"--metadata=" + match_file}, false);
}

TEST_F(analysis_run, follows_tracab_over_tcp_and_reports_at_half_time) {
  const clip play = pass_and_shot({{4.7, 54.5, 0}, {8, 54.5, 0}});
  const std::string rows = play.tracab() + "not a frame\r\n";
  folder_.write("match.xml",
                play.tracab_metadata(R"(<period iId="1" iStartFrame="0" iEndFrame="150"/>)"));
  folder_.write("match.dat", rows);
  const std::string expected = take_output(run_cep(command({"match.dat", "--metadata=match.xml"})));

  feed_server provider;
  process run(command({"--metadata=match.xml", "--set=sources.reader.type=tcp",
                       "--set=sources.reader.connect=" + provider.address()}));
  const std::size_t in_flight = rows.find("\n110:") + 1;
  provider.send_all(rows.substr(0, in_flight));
  await_that([&] { return run_cep({{"reload"}, folder_.path()}).status == 0; });
  provider.send_all(rows.substr(in_flight));
  const std::string report = folder_.file("out.html");
  await_that(
      [&] { return std::filesystem::exists(report) && read_file(report).ends_with("</html>\n"); });
  expect_pieces(read_file(report), {"<b>1–0</b>"});
  run.read_errors_through("not a frame");
  run.send_signal(SIGINT);
  EXPECT_TRUE(take_output(run.wait()) == expected);
  expect_pieces(read_file(folder_.file("reader.rejected.jsonl")), {"not a frame"});
}

TEST_F(analysis_run, has_streams_that_sql_can_read) {
  folder_.write("match.csv", pass_and_goal().long_form());
  const std::string topology =
      fmt::format(R"(extends = "{}"
    [sources.reader]
    path = "match.csv"
    [queries.long_balls]
    sql = "SELECT player, end_x - x AS gained FROM play.passes WHERE completed"
    [sinks.results]
    path = "-"
    input = "long_balls")",
                  source_path("config/soccer/analysis/optical.toml").string());
  EXPECT_EQ(run_cep({{"run", folder_.write("mine.toml", topology)}}).output,
            "{\"player\":\"home_7\",\"gained\":30.0}\n");
}

}  // namespace
}  // namespace cep::test
