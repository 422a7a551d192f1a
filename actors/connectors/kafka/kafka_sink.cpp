// The sink that writes each row to a Kafka topic.

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/kafka/kafka_client.hpp"
#include "actors/connectors/kafka/written_rows.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "actors/connectors/sink/receipts.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

#ifdef CEP_HAS_RDKAFKA

struct producer_rules {
  /// One key for all rows keeps them on one partition, and so in order.
  std::string common_key;
  bool names_rows = false;
};

bool is_topic_name(const std::string& name) {
  constexpr std::size_t longest = 249;
  return !name.empty() && name.size() <= longest && name != "." && name != ".." &&
         std::all_of(name.begin(), name.end(), [](unsigned char each) {
           return (each < 128 && std::isalnum(each) != 0) || each == '.' || each == '_' ||
                  each == '-';
         });
}

/// Any other error speaks of the producer or the cluster, and would set every row aside.
bool blames_the_row(rd_kafka_resp_err_t error) {
  switch (error) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC: return true;
    default: return false;
  }
}

/// What earlier processes wrote to one topic after the checkpoint that this one resumed.
class earlier_rows {
 public:
  explicit earlier_rows(std::set<row_name> written) : written_(std::move(written)) {}

  /// Once a row has to be written, so have all later ones of its key, to keep the last one last.
  bool leaves_out(row_name name, const std::optional<std::string>& key) {
    written_.erase(written_.begin(), written_.lower_bound({name.first, 0}));
    if (written_.empty()) {
      keys_written_anew_.clear();
      return false;
    }
    if (written_.contains(name) && !keys_written_anew_.contains(key)) return true;
    keys_written_anew_.insert(key);
    return false;
  }

 private:
  std::set<row_name> written_;
  std::set<std::optional<std::string>> keys_written_anew_;
};

class kafka_producer final : public sink_client {
 public:
  kafka_producer(kafka_peer peer, producer_rules rules, back_off& link)
      : peer_(std::move(peer)),
        rules_(std::move(rules)),
        link_(link),
        client_(RD_KAFKA_PRODUCER, peer_, link) {
    client_.on_delivery = [this](const rd_kafka_message_t& sent) {
      note_answer(*static_cast<receipt*>(sent._private), sent.err);
    };
  }

  std::size_t deliver(payload rows, const std::stop_token& stop) override {
    if (const std::size_t bytes = receipts_.collect(rows); bytes > 0) return bytes;
    look_back_for(rows, stop);
    for (payload rest = rows; !rest.text.empty() && produce(rest);) continue;
    while (rd_kafka_flush(client_.get(), kafka_step_millis) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      if (stop.stop_requested()) return 0;
    }
    if (failure_ != RD_KAFKA_RESP_ERR_NO_ERROR) throw run_error(rd_kafka_err2str(failure_));
    return receipts_.collect(rows);
  }

 private:
  const std::string& topic_of(const payload& rows) const {
    const std::string& own = address_of(rows).topic;
    return own.empty() ? peer_.topic : own;
  }

  void look_back_for(payload rows, const std::stop_token& stop) {
    const row_form& form = *rows.whole->form;
    if (!form.is_resumed) return;
    for (; !rows.text.empty(); rows.take_row()) {
      const std::string& topic = topic_of(rows);
      if (earlier_.contains({form.series, topic}) || !is_topic_name(topic)) continue;
      kafka_peer source = peer_;
      source.topic = topic;
      std::set<row_name> written;
      try {
        written = find_written_rows(source, form.series, number_of(rows), stop);
      } catch (const run_error& denied) {
        link_.warn("cannot read the topic " + in_quotes(topic) +
                   ", so it may get some rows again: " + denied.what());
      }
      earlier_.try_emplace({form.series, topic}, std::move(written));
    }
  }

  /// Takes the first row, and says whether later ones may follow it before it is answered.
  bool produce(payload& rows) {
    const std::uint64_t series = rows.whole->form->series;
    const std::uint64_t number = number_of(rows);
    const std::string& topic = topic_of(rows);
    const std::optional<std::string> key =
        rules_.common_key.empty() ? address_of(rows).key : rules_.common_key;
    const bool is_deletion = address_of(rows).is_deletion;
    std::string_view message = rows.take_message();
    // A message with no value at all is a tombstone.
    if (is_deletion) message = {};
    receipt* const answer = receipts_.open(number);
    if (answer == nullptr) return true;
    if (topic != peer_.topic && !is_topic_name(topic)) {
      *answer = {true, "its topic cannot be " + in_quotes(topic)};
    } else if (topic.empty()) {
      *answer = {true, "the row has no topic"};
    } else if (!rules_.names_rows) {
      send(topic, key, message, {}, *answer);
    } else {
      const row_name name{number, stable_hash(key, message)};
      const auto earlier = earlier_.find({series, topic});
      answer->is_answered = earlier != earlier_.end() && earlier->second.leaves_out(name, key);
      if (!answer->is_answered) send(topic, key, message, row_name_text(series, name), *answer);
    }
    return answer->refusal.empty() && failure_ == RD_KAFKA_RESP_ERR_NO_ERROR;
  }

  void send(const std::string& topic, const std::optional<std::string>& key,
            std::string_view message, std::string_view name, receipt& answer) {
    // The list of arguments ends before the header if there is no name.
    const rd_kafka_resp_err_t error = rd_kafka_producev(
        client_.get(), RD_KAFKA_VTYPE_TOPIC, topic.c_str(), RD_KAFKA_VTYPE_MSGFLAGS,
        RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_VALUE, message.data(), message.size(),
        RD_KAFKA_VTYPE_KEY, key ? key->data() : nullptr, key ? key->size() : 0,
        RD_KAFKA_VTYPE_OPAQUE, &answer, name.empty() ? RD_KAFKA_VTYPE_END : RD_KAFKA_VTYPE_HEADER,
        row_name_header, name.data(), static_cast<ssize_t>(name.size()), RD_KAFKA_VTYPE_END);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) note_answer(answer, error);
  }

  void note_answer(receipt& answer, rd_kafka_resp_err_t error) {
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
      answer = {true};
    } else if (blames_the_row(error)) {
      answer = {true, rd_kafka_err2str(error)};
    } else if (failure_ == RD_KAFKA_RESP_ERR_NO_ERROR) {
      failure_ = error;
    }
  }

  kafka_peer peer_;
  producer_rules rules_;
  back_off& link_;
  receipts receipts_;
  /// By series and topic.
  std::map<std::pair<std::uint64_t, std::string>, earlier_rows> earlier_;
  rd_kafka_resp_err_t failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  /// Last, since its messages point to the receipts.
  kafka_client client_;
};

sink_client_plan plan_kafka_sink(const stage_setup& setup) {
  kafka_peer peer = kafka_peer_of(setup, {{"enable.idempotence", "true"},
                                          {"message.timeout.ms", "0"},
                                          {"queue.buffering.max.messages", "1000000"}});
  const bool has_keys = setup.values.has("key");
  // A key then has the partition that Kafka's Java client gives it.
  if (has_keys) peer.properties.emplace("partitioner", "murmur2");
  const producer_rules rules{has_keys ? "" : setup.name, setup.options.checkpointed};
  return {peer.name, [peer, rules](back_off& link) {
            return std::make_unique<kafka_producer>(peer, rules, link);
          }};
}

#else

sink_client_plan plan_kafka_sink(const stage_setup& setup) { refuse_unbuilt(setup, "librdkafka"); }

#endif

}  // namespace

void add_kafka_sink(registry& types) {
  types.add_sink(feed_sink_type("kafka", "Writes each row to a Kafka topic.", kafka_peer_settings(),
                                plan_kafka_sink,
                                {.tells_refusals = true,
                                 .has_topics = true,
                                 .has_keys = true,
                                 .names_rows = true,
                                 .is_exactly_once = true}));
}

}  // namespace cep
