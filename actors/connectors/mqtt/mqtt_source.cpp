#include <array>
#include <future>
#include <set>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/connectors/connectors.hpp"
#include "actors/connectors/event_queue.hpp"
#include "actors/connectors/mqtt/mqtt_client.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "libcep/operators/source/metadata.hpp"

namespace cep {
namespace {

#ifdef CEP_HAS_MOSQUITTO

using namespace std::chrono_literals;

constexpr std::size_t max_unacknowledged_messages = 1000;

/// What messages are matched against: a shared subscription has `$share/GROUP/` in front of that.
std::string filter_of(const std::string& topic) {
  constexpr std::string_view shared = "$share/";
  if (topic.starts_with("$queue/")) return topic.substr(topic.find('/') + 1);
  return topic.starts_with(shared) ? topic.substr(topic.find('/', shared.size()) + 1) : topic;
}

bool is_readable(int socket, int millis) {
  pollfd watched{socket, POLLIN, 0};
  return ::poll(&watched, 1, millis) == 1;
}

/// One connection's messages. libmosquitto has no call to acknowledge one: it queues the receipt as
/// it reads, and for a threaded client sends its queue only when told to. So this writes to the
/// broker only while all that it has read is kept.
class mqtt_subscription {
 public:
  mqtt_subscription(const mqtt_peer& peer, const schema& metadata, event_queue& queue,
                    std::set<std::string>& strays)
      : topic_(peer.topic), metadata_(metadata), queue_(queue), strays_(strays), client_(peer) {
    mosquitto_threaded_set(client_.get(), true);
    client_.on_message = std::bind_front(&mqtt_subscription::take, this);
  }

  /// Returns at a stop, or once nothing can be kept any more.
  void run(back_off& broker, const std::stop_token& stop) {
    if (!client_.work_until([&] { return client_.is_connected; }, stop)) return;
    is_connecting_ = false;
    client_.check(mosquitto_subscribe(client_.get(), nullptr, topic_.c_str(), at_least_once));
    while (!stop.stop_requested()) {
      if (unacknowledged_ == 0) write();
      read();
      if (client_.is_subscribed) broker.succeeded();
      if (unacknowledged_ == 0 || kept_.wait_for(step) != std::future_status::ready) continue;
      if (!kept_.get()) return;
      unacknowledged_ = 0;
    }
    if (unacknowledged_ == 0 || kept_.get()) leave();
  }

 private:
  static constexpr std::chrono::milliseconds step{mqtt_step_millis};

  void write() {
    client_.check(mosquitto_loop_misc(client_.get()));
    client_.check(mosquitto_loop_write(client_.get(), 1));
  }

  void read() {
    const std::size_t before = unacknowledged_;
    // While the queue is full nothing is read, and the broker holds the messages.
    for (auto wait = before == 0 ? step : 0ms;
         unacknowledged_ < max_unacknowledged_messages && queue_.wait_for_room(wait) &&
         is_readable(mosquitto_socket(client_.get()), static_cast<int>(wait.count()));
         wait = 0ms) {
      client_.check(mosquitto_loop_read(client_.get(), 1));
    }
    if (unacknowledged_ > before) ask_whether_kept();
  }

  void ask_whether_kept() {
    const auto answer = std::make_shared<std::promise<bool>>();
    kept_ = answer->get_future();
    queue_.when_kept([answer](bool is_kept) { answer->set_value(is_kept); });
  }

  void take(const mosquitto_message& got) {
    bool is_wanted = false;
    mosquitto_topic_matches_sub(filter_.c_str(), got.topic, &is_wanted);
    if (!is_wanted) {
      drop_subscription(got.topic);
    } else if (got.payloadlen > 0) {
      metadata_.set_text("topic", got.topic);
      metadata_.set("retained", got.retain);
      queue_.add_tagged_message(metadata_.take(), {static_cast<const char*>(got.payload),
                                                   static_cast<std::size_t>(got.payloadlen)});
    }
    if (!is_connecting_) {
      ++unacknowledged_;
      return;
    }
    // The library's own loop is running, and sends the receipt next.
    ask_whether_kept();
    if (!kept_.get()) ::shutdown(mosquitto_socket(client_.get()), SHUT_RDWR);
  }

  /// MQTT cannot list a session's subscriptions, so only one that has no wildcard is found so.
  void drop_subscription(const std::string& topic) {
    queue_.note_dropped(1, strays_.empty()
                               ? "the session is still subscribed to " + in_quotes(topic) +
                                     " from an earlier run; such messages are left out"
                               : "");
    if (strays_.size() >= max_unacknowledged_messages || !strays_.insert(topic).second) return;
    mosquitto_unsubscribe(client_.get(), nullptr, topic.c_str());
  }

  /// To close a socket with unread bytes resets it, and the broker may then miss the last receipts.
  void leave() {
    const int socket = ::fcntl(mosquitto_socket(client_.get()), F_DUPFD_CLOEXEC, 0);
    if (socket < 0) return;
    mosquitto_disconnect(client_.get());
    mosquitto_loop_write(client_.get(), 1);
    std::array<char, 4096> ignored{};
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    while (std::chrono::steady_clock::now() < deadline) {
      if (!is_readable(socket, mqtt_step_millis)) continue;
      if (::read(socket, ignored.data(), ignored.size()) <= 0) break;
    }
    ::close(socket);
  }

  std::string topic_;
  std::string filter_ = filter_of(topic_);
  metadata_writer metadata_;
  event_queue& queue_;
  /// The topics of other subscriptions that have been seen.
  std::set<std::string>& strays_;
  mqtt_client client_;
  bool is_connecting_ = true;
  std::size_t unacknowledged_ = 0;
  std::future<bool> kept_;
};

class mqtt_subscriber final : public feed_reader {
 public:
  mqtt_subscriber(mqtt_peer peer, schema metadata, event_queue& queue)
      : peer_(std::move(peer)), metadata_(std::move(metadata)), queue_(queue) {}

  void run(const std::stop_token& stop) override {
    back_off broker(peer_.name(), std::bind_front(&feed_queue::warn, &queue_));
    std::set<std::string> strays;
    do {
      try {
        return mqtt_subscription(peer_, metadata_, queue_, strays).run(broker, stop);
      } catch (const peer_error& error) {
        broker.failed(error.what());
      }
    } while (broker.pause(stop));
  }

 private:
  mqtt_peer peer_;
  schema metadata_;
  event_queue& queue_;
};

feed_plan plan_mqtt_source(const stage_setup& setup) {
  const mqtt_peer peer = mqtt_peer_of(setup, mosquitto_sub_topic_check);
  const schema metadata = metadata_columns(setup.values, {"topic", "retained"});
  return {.name = peer.name(),
          .open =
              [peer, metadata](feed_queue& queue) {
                return std::make_unique<mqtt_subscriber>(peer, metadata,
                                                         dynamic_cast<event_queue&>(queue));
              },
          .resends_unacknowledged = !peer.client_id.empty(),
          .metadata = metadata};
}

#else

feed_plan plan_mqtt_source(const stage_setup& setup) { refuse_unbuilt(setup, "libmosquitto"); }

#endif

}  // namespace

void add_mqtt_source(registry& types) {
  std::vector<setting_spec> accepts = mqtt_peer_settings();
  accepts.push_back(metadata_setting());
  types.add_source(feed_source_type("mqtt", "Subscribes to an MQTT topic.", std::move(accepts),
                                    plan_mqtt_source));
}

}  // namespace cep
