// The MQTT sink against mosquitto, and the Kafka sink against librdkafka's mock cluster with kcat.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <sstream>

#include <gtest/gtest.h>

#include "tests/feeds/followed_rows.hpp"
#include "tests/feeds/mock_kafka.hpp"

namespace cep::test {
namespace {

/// Sets refused rows aside, and prints their numbers.
std::string skipping(const std::string& settings) {
  return sink_of_stdin(settings + "\non_refusal = 'skip'") +
         "[queries.aside]\nsql = 'SELECT line FROM \"out.rejected\"'\n" + printed("aside");
}

class mqtt_sink : public testing::Test {
 protected:
  void SetUp() override {
    if (installed("mosquitto").empty() || is_unbuilt(settings + "topic = 't'")) {
      GTEST_SKIP() << "no mosquitto";
    }
  }

  /// It keeps what is published for `received`.
  void start_broker(const std::string& more = "") {
    const std::string rules = "user root\nlog_dest none\nallow_anonymous true\nlistener " + port;
    broker_.emplace(std::vector<std::string>{
        installed("mosquitto"), "-c", folder.write("conf", rules + " 127.0.0.1\n" + more + "\n")});
    peer_socket::connected_to(port);
    output_of_shell(subscriber() + "-E");
  }

  /// Each message after its topic. A last one shows that there are no others.
  std::string received(int count) const {
    output_of_shell("mosquitto_pub -q 1 -h 127.0.0.1 -t ok/end -m end -p " + port);
    const std::string all = output_of_shell(subscriber() + "-v -C " + std::to_string(count + 1));
    const std::string last = "ok/end end\n";
    EXPECT_TRUE(all.ends_with(last)) << all;
    return all.substr(0, all.size() - last.size());
  }

  const std::string port = free_port();
  const std::string settings = "type = 'mqtt'\nbroker = " + port + "\n";
  scratch_folder folder;

 private:
  std::string subscriber() const {
    return "mosquitto_sub -q 1 -c -i reader -t 'ok/#' -h 127.0.0.1 -p " + port + " ";
  }

  std::optional<peer_program> broker_;
};

TEST_F(mqtt_sink, fails_at_a_row_that_is_denied) {
  start_broker("acl_file " + folder.write("acl", "topic readwrite ok/#\n"));
  const process_result end =
      feed_run(sink_of_stdin(settings + "topic = 'no'")).program.finish("1,a\n");
  EXPECT_EQ(end.status, 1);
  EXPECT_TRUE(has(end.errors, "'Not authorized'; at least 1 row was not delivered"));
}

TEST_F(mqtt_sink, takes_topics_from_a_column_and_sets_aside_those_that_will_not_do) {
  start_broker("acl_file " + folder.write("acl", "topic readwrite ok/#\n"));
  const process_result end =
      feed_run(skipping(settings + "topic = 'ok/rest'\ntopic_column = 'name'\nformat = 'csv'"))
          .program.finish("1,ok/a\n2,no\n3,ok/#\n4,\n5,ok/b\n");
  EXPECT_EQ(end.status, 0);
  EXPECT_EQ(end.output, "{\"line\":2}\n{\"line\":3}\n");
  EXPECT_EQ(received(3), "ok/a 1,ok/a\nok/rest 4,\nok/b 5,ok/b\n");
}

TEST_F(mqtt_sink, repeats_no_neighbour_of_a_row_that_is_too_large) {
  start_broker("max_packet_size 200");
  // The sizes step over the limit, which libmosquitto and the broker count differently.
  std::string rows;
  for (std::size_t size = 175; size < 205; ++size)
    rows += "1,a\n2," + std::string(size, 'x') + "\n";
  const process_result end =
      feed_run(skipping(settings + "topic = 'ok/t'\nformat = 'csv'")).program.finish(rows);
  EXPECT_EQ(end.status, 0);
  // A packet has 3 bytes of type and length, 6 of topic, 2 of id, 1 of properties, and "2,".
  constexpr int refused = 204 - (200 - 14);
  EXPECT_EQ(std::count(end.output.begin(), end.output.end(), '\n'), refused);
  std::string expected;
  for (int i = 0; i < 30; ++i) {
    expected += "ok/t 1,a\n";
    if (i < 30 - refused)
      expected += "ok/t 2," + std::string(175 + static_cast<std::size_t>(i), 'x') + "\n";
  }
  EXPECT_EQ(received(60 - refused), expected);
}

TEST_F(mqtt_sink, falls_back_to_the_older_version_and_says_so) {
  const peer_socket listener = peer_socket::listening_on(port);
  feed_run run(sink_of_stdin(settings + "topic = 't'\nformat = 'csv'"));
  run.program.offer("1,\"a\nb\"\n", std::chrono::seconds(10));
  using namespace std::string_view_literals;
  const peer_socket first = listener.accept();
  first.send("\x20\x02\x00\x01"sv);  // CONNACK: unacceptable protocol version
  peer_socket second = listener.accept();
  second.send("\x20\x02\x00\x00"sv);
  std::string sent;
  while (!sent.ends_with("1,\"a\n")) sent += second.read_line();
  EXPECT_TRUE(has(sent, "MQTT\x04"));
  second.send("\x40\x02\x00\x01"sv);  // PUBACK of the first message
  const process_result end = run.program.finish();
  EXPECT_EQ(end.status, 0);
  EXPECT_TRUE(has(end.errors, "lacks MQTT 5"));
}

TEST_F(mqtt_sink, loses_no_row_through_a_kill_while_the_broker_is_away) {
  const followed_rows run(settings + "topic = 'ok/t'", "10ms");
  run.add(json_rows(1, 3));
  {
    const process killed(run.command);
    await_checkpoint(run.folder.file("state"), 2);
  }
  start_broker();
  run.add(json_rows(3, 4));
  process resumed(run.command);
  const std::string got =
      output_of_shell("mosquitto_sub -q 1 -c -i reader -t 'ok/#' -C 3 -h 127.0.0.1 -p " + port);
  EXPECT_EQ(got, json_rows(1, 4));
}

#ifdef CEP_HAS_RDKAFKA

class kafka_sink : public testing::Test {
 protected:
  void SetUp() override {
    if (installed("kcat").empty()) GTEST_SKIP() << "no kcat";
    for (const char* topic : {"a", "b"}) cluster_.add_topic(topic);
  }

  std::string address() const { return cluster_.address(); }
  std::string settings() const { return "type = 'kafka'\nbrokers = '" + address() + "'\n"; }

  /// All partitions' messages as kcat's format shows them, sorted.
  std::multiset<std::string> messages(const std::string& topic,
                                      const std::string& format = "%s") const {
    std::istringstream text(
        output_of_shell("kcat -q -C -e -Z -o beginning -X fetch.wait.max.ms=10 -t " + topic +
                        " -b " + address() + " -f '" + format + "\\n'"));
    std::multiset<std::string> lines;
    for (std::string line; std::getline(text, line);) lines.insert(line);
    return lines;
  }

 private:
  mock_kafka cluster_;
};

using message_set = std::multiset<std::string>;

TEST_F(kafka_sink, puts_a_key_on_the_partition_that_the_java_client_would) {
  std::string rows;
  for (int id = 0; id < 12; ++id) rows += std::to_string(id) + ",a\n";
  EXPECT_EQ(
      feed_run(sink_of_stdin(settings() + "topic = 'a'\nkey = ['id']")).program.finish(rows).status,
      0);
  const scratch_folder folder;
  output_of_shell("kcat -P -t b -K , -X partitioner=murmur2_random -b " + address() + " <" +
                  folder.write("rows", rows));
  EXPECT_EQ(messages("a", "%k %p").size(), 12U);
  EXPECT_EQ(messages("a", "%k %p"), messages("b", "%k %p"));
}

TEST_F(kafka_sink, takes_topics_and_keys_from_columns_and_sets_aside_what_will_not_do) {
  const std::string sink =
      settings() + "topic_column = 'name'\nkey = ['name', 'id']\nformat = 'csv'";
  const process_result end = feed_run(skipping(sink)).program.finish("1,a\n2,no/such\n3,\n,b\n");
  EXPECT_EQ(end.status, 0);
  EXPECT_EQ(end.output, "{\"line\":2}\n{\"line\":3}\n");
  EXPECT_EQ(messages("a", "%k %s"), message_set{R"({"name":"a","id":1} 1,a)"});
  EXPECT_EQ(messages("b", "%k %s"), message_set{R"({"name":"b","id":null} ,b)"});
}

TEST_F(kafka_sink, writes_a_tombstone_only_for_a_key_that_goes_whatever_the_batches_and_kills) {
  const scratch_folder folder;
  folder.write("changes.csv", "op,code,n\n+I,x,1\n-U,x,1\n");
  folder.write("feed.toml",
               "checkpoints = { dir = 'state', every = '10ms' }\n"
               "sources.in = { type = 'follow', path = 'changes.csv' }\n"
               "[sinks.out]\ninput = 'in'\ntopic = 'a'\nformat = 'csv'\nkey = ['code']\n" +
                   settings());
  const process_setup command{{"run", "feed.toml"}, folder.path()};
  {
    const process killed(command);
    await_checkpoint(folder.file("state"), 2);
  }
  std::ofstream(folder.file("changes.csv"), std::ios::app)
      << "+U,x,2\n-U,x,2\n+U,y,2\n-D,y,2\n+I,z,3\n";
  const process resumed(command);
  await_that([&] { return messages("a").size() >= 6; });
  // A tombstone's value has the size -1.
  EXPECT_EQ(messages("a", "%k %S %s"),
            (message_set{"x 3 x,1", "x 3 x,2", "x -1 NULL", "y 3 y,2", "y -1 NULL", "z 3 z,3"}));
}

TEST_F(kafka_sink, sets_aside_a_row_that_is_too_large) {
  const std::string sink =
      settings() + "topic = 'a'\nformat = 'csv'\nproperties = ['message.max.bytes=1000']";
  const process_result end =
      feed_run(skipping(sink)).program.finish("1,a\n2," + std::string(2000, 'x') + "\n3,c\n");
  EXPECT_EQ(end.output, "{\"line\":2}\n");
  EXPECT_EQ(messages("a"), (message_set{"1,a", "3,c"}));
}

TEST_F(kafka_sink, gets_each_row_once_through_kills) {
  const followed_rows run(settings() + "topic_column = 'name'\nkey = ['id']\nformat = 'csv'");
  std::map<std::string, message_set> expected;
  int next = 0;
  // So many that a partition is read back in several stretches. Rows repeat, and each counts.
  for (const int signal : {SIGKILL, SIGKILL, SIGTERM, SIGKILL, SIGKILL}) {
    std::string rows;
    for (const int end = next + (next == 0 ? 9000 : 20); next < end; ++next) {
      const std::string topic = next % 4 == 0 ? "b" : "a";
      rows += json_row(next % 7, topic);
      expected[topic].insert(std::to_string(next % 7) + "," + topic);
    }
    run.add(rows);
    run.run_until([&] { return messages("a").size() >= expected["a"].size(); }, signal);
  }
  run.run_until([&] { return messages("b").size() >= expected["b"].size(); }, SIGTERM);
  EXPECT_TRUE(messages("a") == expected["a"]);
  EXPECT_TRUE(messages("b") == expected["b"]);
}

TEST_F(kafka_sink, leaves_out_no_row_that_differs_from_the_one_that_had_its_number) {
  const std::string sink = settings() + "topic = 'a'\nformat = 'csv'";
  const followed_rows run(sink);
  const auto holds = [&](std::size_t count) {
    return [this, count] { return messages("a").size() >= count; };
  };
  {
    const process killed(run.command);
    await_checkpoint(run.folder.file("state"), 0);
    run.add(json_row(1, "a") + json_row(2, "b") + json_row(3, "c"));
    await_that(holds(3));
  }
  run.write_topology(sink, "1h", R"(id, replace(name, 'b', 'x') AS name FROM "in")");
  run.run_until(holds(5));
  EXPECT_EQ(messages("a", "%o %s"), (message_set{"0 1,a", "1 2,b", "2 3,c", "3 2,x", "4 3,c"}));
  std::filesystem::remove_all(run.folder.file("state"));
  run.run_until(holds(8));
  EXPECT_EQ(messages("a").count("1,a"), 2U);
}

#endif

}  // namespace
}  // namespace cep::test
