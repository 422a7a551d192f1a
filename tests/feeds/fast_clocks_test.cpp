// `max_ahead`, which judges a row by when it arrived.
#include <chrono>
#include <csignal>

#include "tests/feeds/peers.hpp"

namespace cep::test {
namespace {

std::int64_t seconds_now() {
  return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

std::string timed_by_id(const std::string& settings) {
  return declared_source(settings + "\ntime = 'id:s'\nparsers = 2\nheader = false\n");
}

std::string timed_line(std::int64_t time, const std::string& name) {
  return std::to_string(time) + "," + name + "\n";
}

std::string names_by_time() {
  return "[queries.q]\nsql = 'SELECT name FROM \"in\" WHERE rowtime IS NOT NULL'\n" + printed("q");
}

TEST(max_ahead, keeps_one_fast_clock_from_making_other_rows_late) {
  const std::int64_t now = seconds_now();
  const std::string rows = timed_line(now - 2, "a") + timed_line(now + 7200, "fast") +
                           timed_line(now - 1, "b") + timed_line(now + 1800, "c");
  const std::string port = free_port();
  feed_run pipe(timed_by_id("type = 'file'\npath = '-'\nmax_ahead = '1h'") + names_by_time());
  feed_run socket(timed_by_id("type = 'tcp'\nmax_ahead = '1h'\nlisten = " + port) +
                  names_by_time());
  pipe.program.offer(rows, std::chrono::seconds(10));
  peer_socket::connected_to(port).send(rows);
  for (feed_run* run : {&pipe, &socket}) {
    for (const std::string name : {"a", "b", "c"}) {
      EXPECT_EQ(run->program.read_line(), "{\"name\":\"" + name + "\"}\n");
    }
    const process_result end = run->stop();
    EXPECT_TRUE(has(end.errors, "ahead of the row's arrival, and 'max_ahead' is 1h"));
    EXPECT_TRUE(has(end.errors, "4 rows read, 0 late, 1 rejected"));
  }
}

TEST(max_ahead, can_be_added_to_an_open_feed) {
  const std::string port = free_port();
  feed_run run(timed_by_id("type = 'tcp'\nlisten = " + port) + names_by_time());
  const peer_socket client = peer_socket::connected_to(port);
  const std::int64_t now = seconds_now();
  client.send(timed_line(now - 2, "a"));
  EXPECT_EQ(run.program.read_line(), "{\"name\":\"a\"}\n");
  run.folder.write("feed.toml", timed_by_id("type = 'tcp'\nmax_ahead = '1h'\nlisten = " + port) +
                                    names_by_time());
  run.program.send_signal(SIGHUP);
  run.program.read_errors_through("changed: in.order");
  client.send(timed_line(now + 7200, "fast") + timed_line(now - 1, "b"));
  EXPECT_EQ(run.program.read_line(), "{\"name\":\"b\"}\n");
  EXPECT_TRUE(has(run.stop().errors, "3 rows read, 0 late, 1 rejected"));
}

TEST(max_ahead, does_not_take_the_arrival_for_the_last_event_time) {
  feed_run run(timed_by_id("type = 'file'\npath = '-'\nmax_ahead = '1m'") +
               "[queries.q]\nsql = 'SELECT n, rowtime FROM \"in\" MATCH_RECOGNIZE (ORDER BY id "
               "MEASURES count(*) AS n PATTERN (a+) DEFINE a AS id > 0)'\n" +
               printed("q"));
  const process_result end = run.program.finish(timed_line(100, "a") + timed_line(200, "b"));
  EXPECT_TRUE(has(end.output + end.errors, "1970-01-01T00:03:20"));
}

}  // namespace
}  // namespace cep::test
