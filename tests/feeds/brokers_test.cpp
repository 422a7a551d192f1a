// MQTT against mosquitto, and Kafka against librdkafka's mock cluster with kcat as the other party.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include <gtest/gtest.h>

#include "tests/feeds/mock_kafka.hpp"
#include "tests/feeds/peers.hpp"
#include "tests/feeds/source_faults.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

constexpr std::chrono::seconds offer_timeout{10};

class mqtt : public testing::Test {
 protected:
  void SetUp() override {
    if (installed("mosquitto").empty() || is_unbuilt(settings + "topic = 't'")) {
      GTEST_SKIP() << "no mosquitto";
    }
  }

  peer_program start_broker(const std::string& access = "allow_anonymous true") const {
    // As root it would turn into a user who cannot read the folder.
    const std::string config = "listener " + port + " 127.0.0.1\nlog_dest none\nuser root\n";
    return peer_program(
        {installed("mosquitto"), "-c", folder.write("conf", config + access + "\n")});
  }

  /// Runs one of mosquitto's clients, with QoS 1.
  bool client(const std::string& words, const std::string& input = "") const {
    return run_in_shell("timeout 30 mosquitto_" + words + " -q 1 -h 127.0.0.1 -p " + port + " <" +
                        folder.write("rows", input));
  }

  /// Has the broker keep the topic's messages, and gives the settings of a source that gets them.
  std::string session(const std::string& name, const std::string& topic) const {
    peer_socket::connected_to(port);
    EXPECT_TRUE(client("sub -E -c -i " + name + " -t " + topic));
    return settings + "client_id = '" + name + "'\ntopic = '" + topic + "'\n";
  }

  void expect_faults_to_keep(guarantee promised, bool has_checkpoints) const {
    const peer_program broker = start_broker("allow_anonymous true\nmax_queued_messages 0");
    int runs = 0;
    expect_guarantee([&](const scratch_folder&) {
      const std::string name = "run" + std::to_string(++runs);
      const auto publish = [this, name](const std::string& rows) {
        return client("pub -t " + name + " -s", rows);
      };
      return faulty_source{session(name, name), publish, has_checkpoints, promised};
    });
  }

  const std::string port = free_port();
  const std::string settings = "type = 'mqtt'\nbroker = " + port + "\n";
  scratch_folder folder;
};

TEST_F(mqtt, logs_in_with_a_password_from_the_environment) {
  const std::string passwords = folder.file("passwords");
  ASSERT_TRUE(run_in_shell("mosquitto_passwd -c -b " + passwords + " me hush-right"));
  const peer_program broker = start_broker("password_file " + passwords);
  peer_socket::connected_to(port);
  const auto publish = [&](const char* password, const std::string& timeout) {
    ::setenv("FEED_PASSWORD", password, 1);  // NOLINT(concurrency-mt-unsafe): no thread runs
    feed_run run(sink_of_stdin(
        settings +
        "topic = 't'\nuser = 'me'\npassword_env = 'FEED_PASSWORD'\ntimeout = " + timeout));
    return run.program.finish("1,a\n");
  };
  EXPECT_EQ(publish("hush-right", "'30s'").status, 0);
  const process_result refused = publish("hush-wrong", "'1s'");
  EXPECT_EQ(refused.status, 1);
  EXPECT_TRUE(has(refused.errors, "not authorised"));
  EXPECT_FALSE(has(refused.errors, "hush"));
}

TEST_F(mqtt, leaves_messages_with_the_broker_under_back_pressure) {
  constexpr int sent = 60;
  const peer_program broker = start_broker();
  feed_run reader(declared_source(session("c", "t")) + printed("in"));
  const std::string row = json_row(1, std::string(500'000, 'x'));
  EXPECT_TRUE(client("pub -t t -s --repeat " + std::to_string(sent), row));
  for (int i = 0; i < sent; ++i) ASSERT_EQ(reader.program.read_line().size(), row.size());
  EXPECT_EQ(reader.stop().output, "");
}

TEST_F(mqtt, is_read_at_least_once_with_checkpoints) {
  expect_faults_to_keep(guarantee::at_least_once, true);
}

TEST_F(mqtt, loses_and_repeats_nothing_at_stops_without_checkpoints) {
  expect_faults_to_keep(guarantee::none, false);
}

TEST_F(mqtt, keeps_its_session_whole_through_a_refused_run_and_a_dry_run) {
  const peer_program broker = start_broker();
  const std::string source = "[sources.in]\n" + session("c", "t");
  EXPECT_TRUE(client("pub -t t -l", json_row(1, "a") + json_row(2, "b")));
  const std::string typo = source + "[queries.q]\nsql = 'SELECT idd FROM \"in\"'\n";
  EXPECT_EQ(feed_run(typo).program.wait().status, 2);
  const scratch_folder logged;
  EXPECT_EQ(run_cep(checkpointed(logged, typo)).status, 2);
  {
    const std::string idle =
        "[sources.idle]\ntype = 'follow'\npath = 'idle'\ncolumns = ['n BIGINT']\n";
    feed_run running(idle + printed("idle"));
    running.program.read_errors_through("cannot reach");
    const std::string path = running.folder.write("feed.toml", idle + source + printed("in"));
    EXPECT_EQ(run_cep({{"reload", path, "--dry-run"}}).status, 0);
    EXPECT_EQ(running.stop().status, 0);
  }
  feed_run reader(source + printed("in"));
  EXPECT_EQ(reader.program.read_line(), json_row(1, "a"));
  EXPECT_EQ(reader.program.read_line(), json_row(2, "b"));
}

TEST_F(mqtt, leaves_out_the_topic_that_its_session_had_before) {
  const peer_program broker = start_broker();
  session("c", "old");
  EXPECT_TRUE(client("pub -t old -l", json_row(1, "a")));
  feed_run reader(declared_source(settings + "client_id = 'c'\ntopic = 'new'") + printed("in"));
  reader.program.read_errors_through("still subscribed to 'old'");
  EXPECT_TRUE(client("pub -t new -l -r", json_row(2, "b")));
  EXPECT_EQ(reader.program.read_line(), json_row(2, "b"));
  const process_result status =
      run_cep({{"status", reader.folder.file("feed.toml"), "--format", "jsonl"}});
  EXPECT_TRUE(has(status.output, "\"dropped\":1"));
  EXPECT_TRUE(has(reader.stop().errors, "1 rows read, 0 late, 0 rejected, 1 dropped"));
}

TEST_F(mqtt, fails_a_strict_run_at_a_message_that_it_drops) {
  const peer_program broker = start_broker();
  session("c", "old");
  EXPECT_TRUE(client("pub -t old -l", json_row(1, "a")));
  const process_result end =
      feed_run("[engine]\nstrict = true\n" +
               declared_source(settings + "client_id = 'c'\ntopic = 'new'") + printed("in"))
          .program.wait();
  EXPECT_EQ(end.status, 1);
  EXPECT_TRUE(has(end.errors, "still subscribed to 'old'"));
}

TEST_F(mqtt, gives_each_row_its_topic_and_whether_it_was_retained) {
  const peer_program broker = start_broker();
  peer_socket::connected_to(port);
  EXPECT_TRUE(client("pub -t t/a -r -s", "{\"id\":1}\n{\"id\":2}"));
  feed_run reader("[sources.in]\n" + settings +
                  "topic = 't/#'\nmetadata = ['retained', 'topic']\n" + printed("in"));
  EXPECT_EQ(reader.program.read_line(), "{\"id\":1,\"retained\":true,\"topic\":\"t/a\"}\n");
  EXPECT_EQ(reader.program.read_line(), "{\"id\":2,\"retained\":true,\"topic\":\"t/a\"}\n");
  EXPECT_TRUE(client("pub -t t/b -s", "{\"id\":3}"));
  EXPECT_EQ(reader.program.read_line(), "{\"id\":3,\"retained\":false,\"topic\":\"t/b\"}\n");
}

TEST_F(mqtt, refuses_metadata_that_it_lacks_or_that_hides_a_column) {
  for (const auto& [more, message] :
       {std::pair("metadata = ['offset']", "it has topic, retained"),
        {"metadata = ['topic', 'topic']", "twice"},
        {"metadata = ['topic']\ncolumns = ['topic VARCHAR']", "which the rows have already"}}) {
    const process_result end =
        feed_run("[sources.in]\n" + settings + "topic = 't'\n" + more + "\n" + printed("in"))
            .program.wait();
    EXPECT_EQ(end.status, 2);
    EXPECT_TRUE(has(end.errors, message));
  }
}

TEST_F(mqtt, refuses_one_client_id_for_two_clients) {
  const std::string named = settings + "client_id = 'c'\ntopic = 't'\n";
  const process_result end =
      feed_run(declared_source(named) + "[sinks.out]\ninput = 'in'\n" + named).program.wait();
  EXPECT_EQ(end.status, 2);
  EXPECT_TRUE(has(end.errors, "the source 'in' has the same 'client_id'"));
}

TEST_F(mqtt, notices_that_a_connection_with_tls_is_refused) {
  ASSERT_EQ(run_cep({{"certs", "--out", folder.file("certs"), "a"}}).status, 0);
  feed_run reader(
      declared_source(settings + "topic = 't'\nca_file = '" + folder.file("certs/a.pem") + "'") +
      printed("in"));
  reader.program.read_errors_through("refused");
  EXPECT_EQ(reader.stop().status, 0);
}

TEST_F(mqtt, carries_rows_from_a_sink_to_a_source_through_a_restart_of_the_broker) {
  feed_run reader(declared_source(settings + "topic = 'rows/#'") + printed("in"));
  feed_run writer(sink_of_stdin(settings + "topic = 'rows/a'\nformat = 'csv'"));
  for (const int id : {1, 2}) {
    reader.program.read_errors_through("cannot reach mqtt://127.0.0.1:" + port);
    const peer_program broker = start_broker();
    reader.program.read_errors_through("reached");
    writer.program.offer(std::to_string(id) + ",\"two\nlines\"\n7,b\n", offer_timeout);
    EXPECT_EQ(reader.program.read_line(), json_row(id, "two\\nlines"));
    EXPECT_EQ(reader.program.read_line(), json_row(7, "b"));
    if (id == 2) {
      EXPECT_EQ(writer.program.finish().status, 0);
    }
  }
  EXPECT_EQ(reader.stop().status, 0);
}

TEST_F(mqtt, resumes_a_checkpoint_of_format_1) {
  const scratch_folder resumed;
  process reader(resumed_from_format1(resumed, "mqtt", "37425", port));
  reader.read_errors_through("cannot reach");
  const peer_program broker = start_broker();
  reader.read_errors_through("reached");
  feed_run writer(
      "[sources.in]\ntype = 'file'\npath = '-'\n[sinks.out]\ninput = 'in'\ntopic = 'rows'\n" +
      settings);
  EXPECT_EQ(writer.program.finish("t,name\n200,c\n400,d\n").status, 0);
  for (const std::string& row : {stored_row(1, "a"), stored_row(2, "b"), stored_row(200, "c")}) {
    EXPECT_EQ(reader.read_line(), row);
  }
}

#ifdef CEP_HAS_RDKAFKA

class kafka : public testing::Test {
 protected:
  void SetUp() override {
    if (installed("kcat").empty()) GTEST_SKIP() << "no kcat";
    cluster_.add_topic("rows");
  }

  std::string brokers() const { return cluster_.address(); }
  std::string settings() const {
    return "type = 'kafka'\ntopic = 'rows'\nbrokers = '" + brokers() + "'\n";
  }
  void stop_broker() { cluster_.set_up(false); }
  void start_broker() { cluster_.set_up(true); }

  std::string kcat(const std::string& flags, const std::string& input = "") {
    const std::string command = "timeout 30 kcat -q -t rows -b " + brokers() + " " + flags + " <" +
                                folder_.write("in", input) + " >" + folder_.file("out");
    EXPECT_TRUE(run_in_shell(command));
    return read_file(folder_.file("out"));
  }

  /// That of the group `g`; negative if it has none.
  std::int64_t stored_offset(std::int32_t partition) const {
    rd_kafka_conf_t* config = rd_kafka_conf_new();
    rd_kafka_conf_set(config, "bootstrap.servers", brokers().c_str(), nullptr, 0);
    rd_kafka_conf_set(config, "group.id", "g", nullptr, 0);
    rd_kafka_t* consumer = rd_kafka_new(RD_KAFKA_CONSUMER, config, nullptr, 0);
    rd_kafka_topic_partition_list_t* list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, "rows", partition);
    EXPECT_EQ(rd_kafka_committed(consumer, list, 30'000), RD_KAFKA_RESP_ERR_NO_ERROR);
    const std::int64_t offset = list->elems->offset;
    rd_kafka_topic_partition_list_destroy(list);
    rd_kafka_destroy(consumer);
    return offset;
  }

  void expect_faults_to_keep(guarantee promised, bool has_checkpoints) {
    int runs = 0;
    expect_guarantee([&](const scratch_folder&) {
      const std::string name = "run" + std::to_string(++runs);
      cluster_.add_topic(name);
      const auto produce = [this, name](const std::string& rows) {
        return kcat("-P -X sticky.partitioning.linger.ms=0 -t " + name, rows).empty();
      };
      return faulty_source{"type = 'kafka'\nbrokers = '" + brokers() + "'\ntopic = '" + name +
                               "'\ngroup = '" + name + "'",
                           produce, has_checkpoints, promised};
    });
  }

  /// What a run with these further settings prints until the row, and then says.
  process_result read_through(const std::string& more, const std::string& last_row) const {
    feed_run run(declared_source(settings() + more) + printed("in"));
    std::string rows;
    for (std::string row = "\n"; !row.empty() && row != last_row;)
      rows += row = run.program.read_line();
    process_result end = run.stop();
    end.output.insert(0, rows);
    return end;
  }

 private:
  scratch_folder folder_;
  mock_kafka cluster_;
};

TEST_F(kafka, gives_each_row_the_metadata_of_its_message_after_a_kill_too) {
  kcat("-P -p 2 -K : -H 'a=\"1' -H b", "k1:1,a\nk2:2,b\n");
  kcat("-P -p 2", "3,c\n");
  const std::string expected =
      "offset,partition,topic,t\n" + kcat(R"(-C -e -p 2 -f '%o,%p,%t,%T\n')");
  const scratch_folder folder;
  const process_setup command = checkpointed(
      folder, declared_source(settings() + "idle_timeout = '10ms'\nmetadata = ['topic', 'key', "
                                           "'partition', 'offset', 'timestamp', 'headers']") +
                  R"(
    [queries]
    places.sql = 'SELECT "offset", "partition", topic, epoch_ms("timestamp") AS t FROM "in"'
    marks.sql = 'SELECT id, key, headers FROM "in"'
    [sinks]
    a = { type = "file", input = "places", path = "places.csv" }
    b = { type = "file", input = "marks", path = "marks.jsonl" }
  )" + "\n");
  {
    const process killed(command);
    await_checkpoint(folder.file("state"), 3);
  }
  process resumed(command);
  resumed.await_handler(SIGTERM);
  await_that([&] { return read_file(folder.file("places.csv")).size() >= expected.size(); });
  resumed.send_signal(SIGTERM);
  EXPECT_EQ(resumed.wait().status, 0);
  EXPECT_EQ(read_file(folder.file("places.csv")), expected);
  EXPECT_EQ(read_file(folder.file("marks.jsonl")),
            R"({"id":1,"key":"k1","headers":{"a":"\"1","b":null}}
{"id":2,"key":"k2","headers":{"a":"\"1","b":null}}
{"id":3,"key":null,"headers":{}}
)");
}

TEST_F(kafka, goes_on_where_it_was_when_a_reload_changes_its_properties) {
  feed_run run(declared_source(settings()) + printed("in"));
  kcat("-P -p 0", "1,a\n");
  EXPECT_EQ(run.program.read_line(), json_row(1, "a"));
  run.folder.write("feed.toml", declared_source(settings() + "properties = ['client.id=other']") +
                                    printed("in"));
  run.program.send_signal(SIGHUP);
  EXPECT_FALSE(has(run.program.read_errors_through("reloaded"), "not reloaded"));
  for (const int id : {2, 3}) {
    kcat("-P -p 0", std::to_string(id) + ",b\n");
    EXPECT_EQ(run.program.read_line(), json_row(id, "b"));
  }
  EXPECT_EQ(run.stop().output, "");
}

TEST_F(kafka, waits_for_a_lagging_partition_through_a_restart_of_the_broker) {
  kcat("-P -p 0", "1,a\n50,d\n");
  kcat("-P -p 1", "2,b\n");
  kcat("-P -p 2", "60,e\n");
  feed_run run(declared_source(settings() + "time = 'id:s'") + printed("in"));
  EXPECT_EQ(run.program.read_line(), json_row(1, "a"));
  EXPECT_EQ(run.program.read_line(), json_row(2, "b"));
  stop_broker();
  run.program.read_errors_through("cannot reach kafka://");
  start_broker();
  kcat("-P -p 1", "3,c\n70,f\n");
  EXPECT_EQ(run.program.read_line(), json_row(3, "c"));
  EXPECT_EQ(run.program.read_line(), json_row(50, "d"));
  stop_broker();
  const process_result end = run.stop();
  EXPECT_EQ(end.output, json_row(60, "e") + json_row(70, "f"));
  EXPECT_TRUE(has(end.errors, "6 rows read, 0 late, 0 rejected"));
}

TEST_F(kafka, shares_its_partitions_among_instances_on_two_hosts_through_a_kill) {
  kcat("-P -p 0", "1,a\n50,d\n");
  kcat("-P -p 2", "60,e\nbad\n");
  const scratch_folder folder;
  process_setup command =
      checkpointed(folder, declared_source(settings() + "time = 'id:s'\ninstances = 2") + R"(
    [nodes.second]
    address = "1"
    [threads.far]
    node = "second"
    actors = ["in.1"]
  )");
  command.arguments.emplace_back("--local-nodes");
  {
    const process killed(command);
    await_checkpoint(folder.file("state"), 4);
    // The other instance's partition is still empty, and holds the watermark back.
    kcat("-P -p 1", "2,b\n");
    await_checkpoint(folder.file("state"), 5);
  }
  kcat("-P -p 1", "3,c\n70,f\n");
  process resumed(command);
  await_checkpoint(folder.file("state"), 7);
  kcat("-P -p 1", "4,late\n");
  await_checkpoint(folder.file("state"), 8);
  std::string expected = json_row(1, "a") + json_row(2, "b") + json_row(3, "c") + json_row(50, "d");
  await_that([&] { return read_file(folder.file("out.jsonl")) == expected; });
  resumed.send_signal(SIGTERM);
  EXPECT_TRUE(has(resumed.wait().errors, "8 rows read, 1 late, 1 rejected"));
}

TEST_F(kafka, does_not_wait_for_a_silent_instance_once_its_partitions_are_idle) {
  kcat("-P -p 1", "1,a\n");
  feed_run run(declared_source(settings() + "time = 'id:s'\ninstances = 3\nidle_timeout = '50ms'") +
               printed("in"));
  EXPECT_EQ(run.program.read_line(), json_row(1, "a"));
  feed_run too_many(declared_source(settings() + "instances = 4") + printed("in"));
  EXPECT_TRUE(has(too_many.program.wait().errors, "the topic has 3 partitions"));
}

TEST_F(kafka, does_not_wait_for_an_idle_partition_and_resumes_its_group) {
  for (const int id : {1, 2}) {
    kcat("-P -p 0", json_row(id, "a"));
    feed_run run(
        declared_source(settings() + "time = 'id:s'\nidle_timeout = '100ms'\ngroup = 'g'") +
        printed("in"));
    EXPECT_EQ(run.program.read_line(), json_row(id, "a"));
    EXPECT_TRUE(has(run.stop().errors, "1 rows read, 0 late, 0 rejected"));
  }
}

TEST_F(kafka, resumes_each_partition_from_its_checkpointed_offset) {
  const scratch_folder folder;
  const process_setup command =
      checkpointed(folder, "[sources.in]\n" + settings() + "group = 'g'\nstart = 'latest'\n");
  kcat("-P -p 1", json_row(0, "before the run"));
  std::string sent;
  int rows = 0;
  const auto send = [&](int partition) {
    sent += json_row(++rows, "a");
    kcat("-P -p " + std::to_string(partition), json_row(rows, "a"));
  };
  const auto kill = [&](process& program) {
    await_checkpoint(folder.file("state"), static_cast<std::uint64_t>(rows));
    program.send_signal(SIGKILL);
    return program.wait().errors;
  };
  process first(command);
  // Nothing shows when it has found the topic's end, so rows are offered until one is taken.
  while (!std::filesystem::exists(folder.file("out.jsonl"))) {
    ASSERT_LT(rows, 300);
    send(0);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  await_that([&] { return read_file(folder.file("out.jsonl")).ends_with(json_row(rows, "a")); });
  sent = read_file(folder.file("out.jsonl"));
  EXPECT_FALSE(has(sent, "before the run"));
  rows = static_cast<int>(std::count(sent.begin(), sent.end(), '\n'));
  kill(first);
  for (const int partition : {1, 0, 2}) {
    send(partition);
    process next(command);
    EXPECT_TRUE(has(kill(next), "resumed at row " + std::to_string(rows - 1) + " of in"));
  }
  EXPECT_EQ(read_file(folder.file("out.jsonl")), sent);
}

TEST_F(kafka, is_read_exactly_once_with_checkpoints) {
  expect_faults_to_keep(guarantee::exactly_once, true);
}

TEST_F(kafka, is_replayed_in_the_order_in_which_its_partitions_came) {
  for (int id = 0; id < 6; ++id) kcat("-P -p " + std::to_string(id % 3), json_row(id, "a"));
  const scratch_folder folder;
  process_setup command = checkpointed(folder, "[sources.in]\n" + settings());
  {
    const process recording(command);
    await_checkpoint(folder.file("state"), 6);
  }
  stop_broker();
  command.arguments.insert(command.arguments.end(), {"--replay", "state", "--sinks-to", "tried"});
  EXPECT_TRUE(has(run_cep(command).errors, "6 rows read"));
  EXPECT_EQ(read_file(folder.file("tried/out.jsonl")), read_file(folder.file("out.jsonl")));
}

TEST_F(kafka, is_read_at_least_once_by_a_group_without_checkpoints) {
  expect_faults_to_keep(guarantee::at_least_once, false);
}

TEST_F(kafka, keeps_its_group_whole_through_a_refused_run_and_a_sink_that_is_down) {
  kcat("-P -p 0", json_row(1, "a"));
  const std::string source = "[sources.in]\n" + settings() + "group = 'g'\n";
  EXPECT_EQ(
      feed_run(source + "[queries.q]\nsql = 'SELECT idd FROM \"in\"'\n").program.wait().status, 2);
  feed_run failing(
      source +
      "[sinks.out]\ninput = 'in'\ntype = 'tcp'\ntimeout = '100ms'\nconnect = " + free_port());
  failing.program.read_errors_through("cannot reach tcp://");
  EXPECT_EQ(failing.stop().status, 1);
  EXPECT_EQ(read_through("group = 'g'", json_row(1, "a")).output, json_row(1, "a"));
}

TEST_F(kafka, stores_the_offsets_of_a_silent_partition_and_of_a_tombstone) {
  kcat("-P -p 0 -Z -K :", "gone:\nkept:1,a\ngone:\n");
  const feed_run run(
      declared_source(settings() + "group = 'g'\nproperties = ['auto.commit.interval.ms=10']") +
      printed("in"));
  await_that([&] { return stored_offset(0) == 3 && stored_offset(2) == 0; });
}

TEST_F(kafka, reads_a_partition_that_its_group_has_not_seen_from_the_beginning) {
  kcat("-P -p 0", "1,a\n");
  kcat("-C -p 0 -o stored -X group.id=g -X auto.offset.reset=earliest -X fetch.wait.max.ms=10 -e");
  ASSERT_EQ(stored_offset(0), 1);
  kcat("-P -p 2", "2,b\n");
  EXPECT_EQ(read_through("group = 'g'\nstart = 'latest'", json_row(2, "b")).output,
            json_row(2, "b"));
}

TEST_F(kafka, warns_of_the_offsets_that_were_dropped_while_its_group_was_away) {
  kcat("-P -p 0", "1,a\n");
  read_through("group = 'g'", json_row(1, "a"));
  std::string flood;
  for (int i = 0; i < 16; ++i) flood += "2," + std::string(500'000, 'x') + "\n";
  kcat("-P -p 0", flood + "3,c\n");
  const process_result end = read_through("group = 'g'", json_row(3, "c"));
  const auto dropped = 17 - std::ranges::count(end.output, '\n');
  EXPECT_TRUE(has(end.errors, "dropped " + std::to_string(dropped) + " offsets of partition 0"));
}

TEST_F(kafka, resumes_a_checkpoint_of_format_1) {
  for (const int partition : {0, 1, 2}) {
    kcat("-P -p " + std::to_string(partition),
         stored_row(partition + 1, std::string(1, "abc"[partition])) +
             stored_row(200 + partition, "new") + stored_row(400, "last"));
  }
  const scratch_folder folder;
  process run(resumed_from_format1(folder, "kafka", "127.0.0.1:45417", brokers()));
  for (const std::string& row :
       {stored_row(1, "a"), stored_row(2, "b"), stored_row(3, "c"), stored_row(200, "new"),
        stored_row(201, "new"), stored_row(202, "new")}) {
    EXPECT_EQ(run.read_line(), row);
  }
  run.send_signal(SIGTERM);
  EXPECT_TRUE(has(run.wait().errors, "9 rows read, 0 late, 0 rejected"));
}

TEST_F(kafka, fails_if_the_checkpointed_offset_is_gone) {
  const scratch_folder folder;
  const process_setup command = checkpointed(folder, declared_source(settings()));
  kcat("-P -p 0", "1,a\n");
  {
    const process first(command);
    await_checkpoint(folder.file("state"), 1);
  }
  // The mock keeps five megabytes of a partition.
  std::string flood;
  for (int i = 0; i < 16; ++i) flood += "2," + std::string(500'000, 'x') + "\n";
  kcat("-P -p 0", flood);
  const process_result end = run_cep(command);
  EXPECT_EQ(end.status, 1);
  EXPECT_TRUE(has(end.errors, "partition 0 no longer holds the messages that come next"));
}

TEST_F(kafka, gets_again_the_rows_that_it_had_not_taken_when_the_run_ended) {
  const scratch_folder folder;
  folder.write("rows.csv", "1,a\n2,b\n");
  const process_setup command =
      checkpointed(folder, declared_source("type = 'follow'\npath = 'rows.csv'") +
                               "[sinks.topic]\ninput = 'in'\n" + settings());
  stop_broker();
  process first(command);
  first.read_errors_through("cannot reach kafka://");
  await_that([&] { return read_file(folder.file("out.jsonl")).ends_with(json_row(2, "b")); });
  first.send_signal(SIGTERM);
  const process_result end = first.wait();
  EXPECT_EQ(end.status, 0);
  EXPECT_TRUE(has(end.errors, "the checkpoint holds 2 rows"));
  start_broker();
  const process second(command);
  EXPECT_EQ(kcat("-C -o beginning -X fetch.wait.max.ms=10 -c 2"),
            json_row(1, "a") + json_row(2, "b"));
}

TEST_F(kafka, is_written_in_order_through_a_restart_of_the_broker) {
  feed_run run(sink_of_stdin(settings()));
  run.program.offer("1,a\n", offer_timeout);
  const std::string read_all = "-C -o beginning -X fetch.wait.max.ms=10 ";
  EXPECT_EQ(kcat(read_all + "-c 1"), json_row(1, "a"));
  stop_broker();
  run.program.offer("2,b\n", offer_timeout);
  run.program.read_errors_through("cannot reach kafka://");
  start_broker();
  EXPECT_EQ(run.program.finish("3,c\n").status, 0);
  EXPECT_EQ(kcat(read_all + "-e"), json_row(1, "a") + json_row(2, "b") + json_row(3, "c"));
}

TEST_F(kafka, fails_the_run_if_it_stays_away) {
  stop_broker();
  feed_run run(sink_of_stdin(settings() + "timeout = '300ms'"));
  const process_result end = run.program.finish("1,a\n");
  EXPECT_EQ(end.status, 1);
  EXPECT_TRUE(has(end.errors, "at least 1 row was not delivered"));
}

#else

TEST(kafka, is_refused_if_it_was_not_built) {
  EXPECT_TRUE(is_unbuilt("type = 'kafka'\ntopic = 'rows'\nbrokers = '127.0.0.1:1'"));
}

#endif

}  // namespace
}  // namespace cep::test
