// MQTT against mosquitto, and Kafka against librdkafka's mock cluster with kcat as the other party.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include <gtest/gtest.h>

#ifdef CEP_HAS_RDKAFKA
#include <librdkafka/rdkafka.h>
// It needs the header above.
#include <librdkafka/rdkafka_mock.h>
#endif

#include "tests/feeds/peers.hpp"
#include "tests/support/checkpoints.hpp"

namespace cep::test {
namespace {

constexpr std::chrono::seconds offer_timeout{10};

bool run_in_shell(const std::string& command) {
  return std::system(command.c_str()) == 0;  // NOLINT(concurrency-mt-unsafe,cert-env33-c)
}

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

TEST_F(mqtt, counts_what_it_drops_under_back_pressure) {
  constexpr int sent = 120;
  feed_run reader(declared_source(settings + "topic = 't'") + printed("in"));
  reader.program.read_errors_through("cannot reach");
  const peer_program broker = start_broker();
  reader.program.read_errors_through("reached");
  const std::string row = json_row(1, std::string(500'000, 'x'));
  feed_run writer(sink_of_stdin(settings + "topic = 't'"));
  for (int i = 0; i < sent; ++i) writer.program.offer(row, offer_timeout);
  EXPECT_EQ(writer.program.finish().status, 0);
  const process_result end = reader.stop();
  EXPECT_LT(end.output.size(), sent * row.size());
  EXPECT_TRUE(has(end.errors, "messages were dropped"));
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
    rd_kafka_conf_t* config = rd_kafka_conf_new();
    rd_kafka_conf_set(config, "log_level", "0", nullptr, 0);
    owner_.reset(rd_kafka_new(RD_KAFKA_PRODUCER, config, nullptr, 0));
    cluster_.reset(rd_kafka_mock_cluster_new(owner_.get(), 1));
    rd_kafka_mock_topic_create(cluster_.get(), "rows", 3, 1);
  }

  std::string brokers() const { return rd_kafka_mock_cluster_bootstraps(cluster_.get()); }
  std::string settings() const {
    return "type = 'kafka'\ntopic = 'rows'\nbrokers = '" + brokers() + "'\n";
  }
  void stop_broker() { rd_kafka_mock_broker_set_down(cluster_.get(), 1); }
  void start_broker() { rd_kafka_mock_broker_set_up(cluster_.get(), 1); }

  std::string kcat(const std::string& flags, const std::string& input = "") {
    const std::string command = "timeout 30 kcat -q -t rows -b " + brokers() + " " + flags + " <" +
                                folder_.write("in", input) + " >" + folder_.file("out");
    EXPECT_TRUE(run_in_shell(command));
    return read_file(folder_.file("out"));
  }

 private:
  scratch_folder folder_;
  std::unique_ptr<rd_kafka_t, void (*)(rd_kafka_t*)> owner_{nullptr, rd_kafka_destroy};
  std::unique_ptr<rd_kafka_mock_cluster_t, void (*)(rd_kafka_mock_cluster_t*)> cluster_{
      nullptr, rd_kafka_mock_cluster_destroy};
};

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
  // This asks for a checkpoint behind both rows. Were it committed, they would not come again.
  first.send_signal(SIGTERM);
  const process_result end = first.wait();
  EXPECT_EQ(end.status, 1);
  EXPECT_TRUE(has(end.errors, "2 rows left undelivered"));
  start_broker();
  const process second(command);
  await_checkpoint(folder.file("state"), 2);
  EXPECT_EQ(kcat("-C -o beginning -X fetch.wait.max.ms=10 -e"),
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
