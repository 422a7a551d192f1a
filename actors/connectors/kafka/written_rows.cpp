#include "actors/connectors/kafka/written_rows.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

#include <fmt/core.h>

namespace cep {

#ifdef CEP_HAS_RDKAFKA

namespace {

/// A partition that the sink has never written to would otherwise be read from end to start.
constexpr std::int64_t most_foreign_messages = 100'000;
constexpr std::int64_t first_stretch = 1000;
constexpr int look_back_answer_millis = 10'000;

void check_look_back(rd_kafka_resp_err_t error) {
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  if (error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
    throw run_error(rd_kafka_err2str(error));
  throw peer_error(rd_kafka_err2str(error));
}

kafka_peer as_reader(kafka_peer peer) {
  // Another producer's open transaction must not hide the end of a partition.
  peer.properties["isolation.level"] = "read_uncommitted";
  peer.properties["enable.partition.eof"] = "true";
  peer.properties["auto.offset.reset"] = "earliest";
  peer.properties["fetch.wait.max.ms"] = "10";
  return peer;
}

class look_back {
 public:
  look_back(const kafka_peer& peer, std::uint64_t series, std::uint64_t first_number,
            std::stop_token stop)
      : topic_(peer.topic),
        prefix_(fmt::format("{:016x}-", series)),
        first_number_(first_number),
        stop_(std::move(stop)),
        client_(RD_KAFKA_CONSUMER, as_reader(peer), unheard_) {}

  std::set<row_name> read() && {
    for (std::int32_t left = count_partitions(); left > 0; --left) read_partition(left - 1);
    return std::move(found_);
  }

 private:
  /// A new connection may take longer than a stop can wait, so the question is put in short steps.
  template <class Question>
  void ask(const Question& question) {
    rd_kafka_resp_err_t error = question();
    for (int millis = kafka_answer_millis;
         error != RD_KAFKA_RESP_ERR_NO_ERROR && millis < look_back_answer_millis &&
         !stop_.stop_requested();
         millis += kafka_answer_millis) {
      error = question();
    }
    check_look_back(error);
  }

  std::int32_t count_partitions() {
    const rd_kafka_metadata_t* answer = nullptr;
    ask([&] {
      return rd_kafka_metadata(client_.get(), 0, client_.topic(), &answer, kafka_answer_millis);
    });
    const kafka_handle<const rd_kafka_metadata_t> owner(answer, rd_kafka_metadata_destroy);
    if (answer->topic_cnt != 1) throw peer_error("it says nothing of the topic");
    const rd_kafka_resp_err_t error = answer->topics->err;
    if (error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
        error == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION) {
      return 0;
    }
    check_look_back(error);
    return answer->topics->partition_cnt;
  }

  /// In ever longer stretches from its end, until one has a row from before the checkpoint.
  void read_partition(std::int32_t partition) {
    std::int64_t low = 0;
    std::int64_t end = 0;
    ask([&] { return client_.find_bounds(partition, low, end); });
    earliest_own_ = end;
    has_found_older_ = false;
    for (std::int64_t length = first_stretch;
         end > low && !has_found_older_ && earliest_own_ - end < most_foreign_messages;
         length = std::min(4 * length, most_foreign_messages)) {
      const std::int64_t start = std::max(low, end - length);
      read_stretch(partition, start, std::exchange(end, start));
    }
  }

  void read_stretch(std::int32_t partition, std::int64_t start, std::int64_t end) {
    if (rd_kafka_consume_start(client_.topic(), partition, start) != 0) {
      check_look_back(rd_kafka_last_error());
    }
    rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (int silent_millis = 0; start < end && error == RD_KAFKA_RESP_ERR_NO_ERROR;) {
      const kafka_handle<rd_kafka_message_t> got(
          rd_kafka_consume(client_.topic(), partition, kafka_step_millis),
          rd_kafka_message_destroy);
      silent_millis = got ? 0 : silent_millis + kafka_step_millis;
      if (stop_.stop_requested() || silent_millis >= look_back_answer_millis) {
        error = RD_KAFKA_RESP_ERR__TIMED_OUT;
      } else if (got && got->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        error = got->err;
      } else if (got) {
        note(*got);
        start = got->offset + 1;
      }
    }
    rd_kafka_consume_stop(client_.topic(), partition);
    if (error != RD_KAFKA_RESP_ERR__PARTITION_EOF) check_look_back(error);
  }

  void note(const rd_kafka_message_t& message) {
    const std::optional<row_name> name = name_in(message);
    if (!name) return;
    earliest_own_ = std::min(earliest_own_, message.offset);
    if (name->first < first_number_) {
      has_found_older_ = true;
    } else {
      found_.insert(*name);
    }
  }

  /// Nothing unless it is a row of this series.
  std::optional<row_name> name_in(const rd_kafka_message_t& message) const {
    rd_kafka_headers_t* headers = nullptr;
    const void* bytes = nullptr;
    std::size_t size = 0;
    if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR ||
        rd_kafka_header_get_last(headers, row_name_header, &bytes, &size) !=
            RD_KAFKA_RESP_ERR_NO_ERROR) {
      return std::nullopt;
    }
    const std::string_view text(static_cast<const char*>(bytes), size);
    if (!text.starts_with(prefix_)) return std::nullopt;
    const char* const end = text.data() + text.size();
    row_name name;
    const char* const dash = std::from_chars(text.data() + prefix_.size(), end, name.first).ptr;
    if (dash == end || std::from_chars(dash + 1, end, name.second, 16).ptr != end)
      return std::nullopt;
    return name;
  }

  std::string topic_;
  std::string prefix_;
  std::uint64_t first_number_;
  std::stop_token stop_;
  /// Its troubles are thrown, and the sink's own link tells of them.
  back_off unheard_{"", [](const std::string&) {}};
  kafka_client client_;
  std::set<row_name> found_;
  std::int64_t earliest_own_ = 0;
  bool has_found_older_ = false;
};

}  // namespace

std::string row_name_text(std::uint64_t series, row_name name) {
  return fmt::format("{:016x}-{}-{:016x}", series, name.first, name.second);
}

std::set<row_name> find_written_rows(const kafka_peer& peer, std::uint64_t series,
                                     std::uint64_t first_number, const std::stop_token& stop) {
  return look_back(peer, series, first_number, stop).read();
}

#endif

}  // namespace cep
