#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/event_queue.hpp"
#include "actors/connectors/kafka/kafka_client.hpp"
#include "actors/connectors/partitioned_feed.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "actors/server/json_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/charset.hpp"
#include "libcep/operators/source/metadata.hpp"

namespace cep {
namespace {

#ifdef CEP_HAS_RDKAFKA

using namespace std::chrono_literals;

constexpr auto partition_search_interval = 30s;

struct consumer_rules {
  std::optional<duration> idle_timeout;
  /// Where a partition with no stored offset begins.
  bool starts_at_end = false;
  schema metadata;
  partition_share share;
};

using kafka_partitions = kafka_handle<rd_kafka_topic_partition_list_t>;

kafka_partitions no_partitions() {
  return {rd_kafka_topic_partition_list_new(1), rd_kafka_topic_partition_list_destroy};
}

/// Of a header that comes twice, the last counts, as in Kafka's own clients.
std::string headers_as_json(const rd_kafka_message_t& message) {
  boost::json::object all;
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return "{}";
  for (std::size_t i = 0; i < rd_kafka_header_cnt(headers); ++i) {
    const char* name = nullptr;
    const void* bytes = nullptr;
    std::size_t size = 0;
    rd_kafka_header_get_all(headers, i, &name, &bytes, &size);
    boost::json::value& entry = all[repaired(name)] = nullptr;
    if (bytes != nullptr) entry = repaired({static_cast<const char*>(bytes), size});
  }
  return json_text(all);
}

/// Reads its share of the partitions of a topic, and tells the source's watermarker which one each
/// row is from.
class kafka_consumer final : public feed_reader {
 public:
  kafka_consumer(kafka_peer peer, consumer_rules rules, event_queue& queue)
      : peer_(std::move(peer)),
        rules_(std::move(rules)),
        metadata_(rules_.metadata),
        queue_(queue),
        link_(peer_.name, std::bind_front(&feed_queue::warn, &queue)),
        client_(RD_KAFKA_CONSUMER, peer_, link_) {
    rd_kafka_poll_set_consumer(client_.get());
  }

  void resume_from(const feed_offsets& offsets) override { resumed_ = offsets; }

  void run(const std::stop_token& stop) override {
    while (!find_partitions()) {
      poll(0);
      if (!link_.pause(stop)) return;
    }
    for (auto searched = steady::now(), looked = searched; !stop.stop_requested();) {
      poll(kafka_step_millis);
      const auto now = steady::now();
      if (now - looked < 10ms) continue;
      release_idle_partitions(looked = now);
      store_committed_offsets();
      if (now - searched < partition_search_interval) continue;
      find_partitions();
      searched = now;
    }
    store_committed_offsets();
    if (has_group()) commit();
  }

 private:
  using steady = std::chrono::steady_clock;

  bool has_group() const { return peer_.properties.at("enable.auto.commit") == "true"; }

  bool find_partitions() {
    const rd_kafka_metadata_t* answer = nullptr;
    auto error = rd_kafka_metadata(client_.get(), 0, client_.topic(), &answer, kafka_answer_millis);
    const kafka_handle<const rd_kafka_metadata_t> owner(answer, rd_kafka_metadata_destroy);
    if (answer != nullptr) {
      error = answer->topic_cnt == 1 ? answer->topics->err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    }
    if (answer == nullptr || error != RD_KAFKA_RESP_ERR_NO_ERROR) {
      link_.failed(rd_kafka_err2str(error));
      return false;
    }
    link_.succeeded();
    if (answer->topics->partition_cnt > partitions_) assign(answer->topics->partition_cnt);
    return partitions_ > 0;
  }

  void assign(std::int32_t count) {
    const auto [instance, instances] = rules_.share;
    if (std::cmp_less(count, instances)) {
      throw run_error(fmt::format("the topic has {}, so the source cannot have {} instances",
                                  counted(static_cast<std::uint64_t>(count), "partition"),
                                  instances));
    }
    const kafka_partitions added = no_partitions();
    // A partition that is added later holds nothing from before the run.
    const bool from_start = partitions_ > 0 || !resumed_.empty() || !rules_.starts_at_end;
    for (std::int32_t partition = partitions_; partition < count; ++partition) {
      if (static_cast<std::uint32_t>(partition) % instances == instance)
        add_partition(added, partition, RD_KAFKA_OFFSET_INVALID);
    }
    if (added->cnt > 0 && !fix_offsets(*added, from_start)) return;
    partitions_ = count;
    for (int i = 0; i < added->cnt; ++i) turn_to(added->elems[i].partition);
    const kafka_handle<rd_kafka_error_t> error(
        rd_kafka_incremental_assign(client_.get(), added.get()), rd_kafka_error_destroy);
    if (error) throw run_error(rd_kafka_error_string(error.get()));
  }

  void add_partition(const kafka_partitions& list, std::int32_t partition,
                     std::int64_t offset) const {
    rd_kafka_topic_partition_list_add(list.get(), peer_.topic.c_str(), partition)->offset = offset;
  }

  /// Turns each place to begin into a number, since the end and the group's offset move on while a
  /// run is down. False if the broker has not answered.
  bool fix_offsets(rd_kafka_topic_partition_list_t& list, bool from_start) {
    const auto has_failed = [&](rd_kafka_resp_err_t error) {
      if (error != RD_KAFKA_RESP_ERR_NO_ERROR) link_.failed(rd_kafka_err2str(error));
      return error != RD_KAFKA_RESP_ERR_NO_ERROR;
    };
    if (has_group() && has_failed(rd_kafka_committed(client_.get(), &list, kafka_answer_millis))) {
      return false;
    }
    const std::span partitions(list.elems, static_cast<std::size_t>(list.cnt));
    // A group has an offset for each partition that there was, so any other is newer than those.
    from_start = from_start || std::any_of(partitions.begin(), partitions.end(),
                                           [](const auto& each) { return each.offset >= 0; });
    for (rd_kafka_topic_partition_t& each : partitions) {
      const auto known = resumed_.find(static_cast<std::uint64_t>(each.partition));
      if (known != resumed_.end()) {
        each.offset = std::stoll(known->second);
        continue;
      }
      std::int64_t low = 0;
      std::int64_t high = 0;
      if (has_failed(client_.find_bounds(each.partition, low, high))) return false;
      if (each.offset < 0) each.offset = from_start ? low : high;
      if (each.offset < low) note_dropped(each.partition, low - each.offset);
      if (each.offset > high) {
        queue_.warn(
            fmt::format("partition {} ends before the group's offset, so it is read from its start",
                        each.partition));
      }
      if (each.offset < low || each.offset > high) each.offset = low;
    }
    for (const rd_kafka_topic_partition_t& each : partitions) {
      pass_to(each.partition, each.offset);
    }
    return true;
  }

  /// Moves the offset with no row, as past a tombstone or the marker that ends a transaction.
  void pass_to(std::int32_t partition, std::int64_t offset) {
    next_offsets_[partition] = offset;
    queue_.add_offset(static_cast<std::uint64_t>(partition), std::to_string(offset));
  }

  void note_dropped(std::int32_t partition, std::int64_t count) {
    const auto offsets = static_cast<std::uint64_t>(count);
    queue_.note_dropped(offsets,
                        fmt::format("the broker dropped {} of partition {} before they were read",
                                    counted(offsets, "offset"), partition));
  }

  /// Compaction and transactions leave gaps too, but not below the start of the partition.
  void look_for_gap(std::int32_t partition, std::int64_t offset) {
    const std::int64_t expected = next_offsets_[partition];
    if (offset <= expected) return;
    std::int64_t low = 0;
    std::int64_t high = 0;
    rd_kafka_get_watermark_offsets(client_.get(), peer_.topic.c_str(), partition, &low, &high);
    if (low > expected) note_dropped(partition, std::min(low, offset) - expected);
  }

  /// The group's offsets never pass what the run has committed.
  void store_committed_offsets() {
    const feed_offsets committed = queue_.take_committed();
    if (committed.empty() || !has_group()) return;
    const kafka_partitions list = no_partitions();
    for (const auto& [partition, offset] : committed) {
      add_partition(list, static_cast<std::int32_t>(partition), std::stoll(offset));
    }
    rd_kafka_offsets_store(client_.get(), list.get());
  }

  void poll(int millis) {
    const kafka_handle<rd_kafka_message_t> got(rd_kafka_consumer_poll(client_.get(), millis),
                                               rd_kafka_message_destroy);
    if (!got) return;
    if (got->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      caught_up_since_.emplace(got->partition, steady::now());
      look_for_gap(got->partition, got->offset);
      if (got->offset > next_offsets_[got->partition]) pass_to(got->partition, got->offset);
    } else if (got->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
      throw run_error("partition " + std::to_string(got->partition) +
                      " no longer holds the messages that come next; remove the checkpoints to "
                      "start over");
    } else if (got->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      link_.failed(printable(rd_kafka_message_errstr(got.get())));
    } else {
      take(*got);
    }
  }

  void take(const rd_kafka_message_t& got) {
    link_.succeeded();
    look_for_gap(got.partition, got.offset);
    if (got.len == 0) return pass_to(got.partition, got.offset + 1);
    caught_up_since_.erase(got.partition);
    turn_to(got.partition);
    next_offsets_[got.partition] = got.offset + 1;
    queue_.add_tagged_message(metadata_of(got), {static_cast<const char*>(got.payload), got.len},
                              static_cast<std::uint64_t>(got.partition),
                              std::to_string(got.offset + 1));
  }

  std::string metadata_of(const rd_kafka_message_t& got) {
    if (rules_.metadata.empty()) return {};
    metadata_.set_text("topic", peer_.topic);
    if (got.key != nullptr)
      metadata_.set_text("key", {static_cast<const char*>(got.key), got.key_len});
    metadata_.set("partition", std::int64_t{got.partition});
    metadata_.set("offset", std::int64_t{got.offset});
    const std::chrono::milliseconds sent(rd_kafka_message_timestamp(&got, nullptr));
    if (sent >= 0ms && sent < std::chrono::floor<std::chrono::milliseconds>(duration::max())) {
      metadata_.set("timestamp", timestamp(sent));
    }
    if (metadata_.wants("headers")) metadata_.set_text("headers", headers_as_json(got));
    return metadata_.take();
  }

  void turn_to(std::int32_t partition) {
    if (std::exchange(current_, partition) == partition) return;
    queue_.turn_to(static_cast<std::uint64_t>(partition));
  }

  /// Only a partition that has been read to its end is idle. One that lags is waited for.
  void release_idle_partitions(steady::time_point now) {
    std::erase_if(caught_up_since_, [&](const auto& each) {
      if (!rules_.idle_timeout || now - each.second < *rules_.idle_timeout) return false;
      queue_.set_idle(static_cast<std::uint64_t>(each.first));
      current_ = -1;
      return true;
    });
  }

  void commit() {
    const kafka_handle<rd_kafka_queue_t> answers(rd_kafka_queue_new(client_.get()),
                                                 rd_kafka_queue_destroy);
    rd_kafka_commit_queue(client_.get(), nullptr, answers.get(), nullptr, nullptr);
    const kafka_handle<rd_kafka_event_t> answer(
        rd_kafka_queue_poll(answers.get(), kafka_answer_millis), rd_kafka_event_destroy);
    const auto error = answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR || error == RD_KAFKA_RESP_ERR__NO_OFFSET) return;
    queue_.warn("cannot store the group's offsets, so the next run may read some rows again: " +
                std::string(rd_kafka_err2str(error)));
  }

  kafka_peer peer_;
  consumer_rules rules_;
  metadata_writer metadata_;
  feed_offsets resumed_;
  event_queue& queue_;
  back_off link_;
  kafka_client client_;
  std::int32_t partitions_ = 0;
  std::int32_t current_ = -1;
  std::map<std::int32_t, std::int64_t> next_offsets_;
  std::map<std::int32_t, steady::time_point> caught_up_since_;
};

feed_plan plan_kafka_source(const stage_setup& setup, partition_share share) {
  const settings& values = setup.values;
  const std::string group = text_or_empty(values, "group");
  // Rows that wait for another instance would have their offsets stored.
  if (share.instances > 1 && !group.empty() && !setup.options.checkpointed && setup.will_run) {
    throw user_error("a source with several instances can store offsets only with [checkpoints]",
                     values.where("group"));
  }
  const auto& start = values.get<std::string>("start");
  consumer_rules rules{.starts_at_end = start == "latest",
                       .metadata = metadata_columns(
                           values, {"topic", "key", "partition", "offset", "timestamp", "headers"}),
                       .share = share};
  // librdkafka wants a group's name even where nothing is stored under it.
  kafka_properties own{{"group.id", group.empty() ? "cep" : group},
                       {"enable.auto.commit", group.empty() ? "false" : "true"},
                       {"auto.offset.reset", setup.options.checkpointed ? "error" : "earliest"},
                       {"enable.auto.offset.store", "false"},
                       {"enable.partition.eof", "true"}};
  kafka_peer peer = kafka_peer_of(setup, std::move(own));
  peer.properties.emplace("fetch.wait.max.ms", "100");
  // It joins no group, so this only bounds how long a commit, and with it the end of the client,
  // waits for a broker that is down.
  peer.properties.emplace("session.timeout.ms", "2000");
  // No partition can lag by the time of arrival.
  if (values.has("arrival_time") && !values.has("time")) rules.idle_timeout = 0s;
  if (values.has("idle_timeout")) rules.idle_timeout = values.get<duration>("idle_timeout");
  return {.name = peer.name,
          .open =
              [peer, rules](feed_queue& queue) {
                return std::make_unique<kafka_consumer>(peer, rules,
                                                        dynamic_cast<event_queue&>(queue));
              },
          .is_replayable = true,
          .has_partitions = true,
          .commits_offsets = !group.empty(),
          .metadata = rules.metadata};
}

#else

feed_plan plan_kafka_source(const stage_setup& setup, partition_share /*share*/) {
  refuse_unbuilt(setup, "librdkafka");
}

#endif

}  // namespace

void add_kafka_source(registry& types) {
  using type = setting_type;
  std::vector<setting_spec> accepts = kafka_peer_settings();
  accepts.insert(accepts.end(),
                 {metadata_setting(),
                  {"group", type::text, "The consumer group whose offsets are resumed and stored."},
                  {.name = "start",
                   .description = "Where to begin in a partition that has no stored offset.",
                   .fallback = std::string("earliest"),
                   .choices = {"earliest", "latest"}}});
  types.add_source(partitioned_feed_type("kafka", "Reads every partition of a Kafka topic.",
                                         std::move(accepts), plan_kafka_source));
}

}  // namespace cep
