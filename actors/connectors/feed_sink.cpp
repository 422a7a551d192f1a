// The sink around a sink_client: a bounded queue, retries with back-off, a loud end and reload.

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <pthread.h>

#include "actors/connectors/file/delivery_meter.hpp"
#include "actors/connectors/peer_settings.hpp"
#include "cep/connector.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/sink/sink_format.hpp"
#include "libcep/operators/sink/sink_stage.hpp"

namespace cep {

/// For one thread, since a framer may keep state.
struct payload_format {
  explicit payload_format(const output_format& chosen)
      : writer(chosen.format.writer), rows(writer->make_framer(chosen.request)) {}

  std::shared_ptr<const format_writer> writer;
  std::unique_ptr<framer> rows;
};

namespace {

using namespace std::chrono_literals;

/// With so much queued, the sink takes no more rows.
constexpr std::size_t max_undelivered_bytes = std::size_t{8} << 20U;
/// Rows are gathered into payloads of about this size, which any broker or web server takes.
constexpr std::size_t payload_bytes = std::size_t{256} << 10U;
constexpr duration timeout_after_stop = 2s;
constexpr duration reload_timeout = 1s;
constexpr duration longest_timeout = 24h * 365;

/// All that the settings say of how rows are sent.
struct sending_rules {
  sink_client_plan peer;
  output_format format;
  duration timeout{0};
  /// See digest_of.
  std::size_t digest = 0;
};

class sink_client_output final : public byte_output {
 public:
  sink_client_output(sending_rules rules, const stage_context& context)
      : rules_(std::move(rules)),
        wake_(context.wake),
        warn_(context.warn),
        link_(rules_.peer.name, warn_),
        sink_client_(rules_.peer.open(link_)) {
    use_format(rules_.format);
  }

  ~sink_client_output() override {
    give_up_.request_stop();
    meter_->end();
  }

  void start() override {
    sender_ = std::jthread([this] {
      pthread_setname_np(pthread_self(), "cep-send");
      const output_state outcome = outcome_of_sending(give_up_.get_token());
      if (is_redirecting_) return;
      change([&] { state_ = outcome; });
      meter_->end();
      wake_();
    });
  }

  /// After a reload. What the old peer does not take soon goes to the new one, so that mending a
  /// wrong address loses no row.
  void redirect(const sending_rules& rules) {
    use_format(rules.format);
    if (rules.digest == rules_.digest || watcher_.joinable()) return;
    const bool has_started = sender_.joinable();
    if (has_started) end_sender();
    if (state_ == output_state::failed) return;
    if (const std::size_t rows = count_queued_rows(); rows > 0) {
      warn_(fmt::format("rows that {} has not taken go to {}: {} in all", rules_.peer.name,
                        rules.peer.name, rows));
    }
    sink_client_.reset();
    rules_ = rules;
    link_ = back_off(rules_.peer.name, warn_);
    try {
      sink_client_ = rules_.peer.open(link_);
    } catch (const user_error& error) {
      failure_ = "cannot deliver to " + rules_.peer.name + ": " + error.problems().front().message;
      state_ = output_state::failed;
      return;
    }
    if (has_started) start();
  }

  void write_heading(buffer<char>& bytes) override {
    header_.assign(bytes.begin(), bytes.end());
    bytes.clear();
  }

  void write(buffer<char>& bytes) override {
    payload rows{header_, {bytes.data(), bytes.size()}, actors_format_.get()};
    const std::lock_guard lock(mutex_);
    // With nothing queued the sender is asleep, and a quiet feed is spared waking it.
    if (queue_.empty() && sink_client_)
      rows.text.remove_prefix(sink_client_->deliver_at_once(rows));
    if (!rows.text.empty()) enqueue(rows);
    bytes.clear();
  }

  void close() override {
    change([&] {
      is_closing_ = true;
      if (state_ == output_state::ready) state_ = output_state::busy;
    });
    start_watching();
  }

  void hurry() override {
    change([&] { rules_.timeout = std::min(rules_.timeout, timeout_after_stop); });
    start_watching();
  }

  std::uint64_t abandon() override {
    give_up_.request_stop();
    if (sender_.joinable()) sender_.join();
    return count_queued_rows();
  }

  void save(encoder& /*entry*/, state_writer& out) override {
    out.before_commit([meter = meter_, bytes = ever_queued_] { meter->await(bytes); });
  }

  output_state state() const override { return state_; }
  std::string failure() const override { return failure_; }

 private:
  using steady = std::chrono::steady_clock;

  struct queued_payload {
    std::string header;
    std::shared_ptr<const payload_format> format;
    std::string text;
    std::size_t delivered = 0;

    payload rest() const {
      return {header, std::string_view(text).substr(delivered), format.get()};
    }
  };

  template <class Step>
  void change(const Step& step) {
    const std::lock_guard lock(mutex_);
    step();
    changed_.notify_all();
  }

  /// Rows that are queued stay in the format that they have.
  void use_format(const output_format& chosen) {
    actors_format_ = std::make_unique<payload_format>(chosen);
    senders_format_ = std::make_shared<payload_format>(chosen);
  }

  void enqueue(payload rows) {
    if (queue_.empty()) last_progress_ = steady::now();
    queued_bytes_ += rows.text.size();
    ever_queued_ += rows.text.size();
    // The sender reads the first payload without the lock, so that one is never added to.
    const std::size_t fixed = queue_.empty() ? 0 : 1;
    while (!rows.text.empty()) {
      if (queue_.size() <= fixed || queue_.back().header != rows.header ||
          queue_.back().format != senders_format_ || queue_.back().text.size() >= payload_bytes) {
        queue_.push_back({std::string(rows.header), senders_format_});
      }
      queue_.back().text += rows.take_row();
    }
    if (queued_bytes_ >= max_undelivered_bytes && state_ == output_state::ready) {
      state_ = output_state::busy;
    }
    changed_.notify_all();
  }

  output_state outcome_of_sending(const std::stop_token& stop) {
    std::string cause;
    try {
      while (queued_payload* next = next_payload(stop)) send(*next, stop);
      if (!stop.stop_requested() && sink_client_->finish(stop)) return output_state::closed;
      cause = link_.cause().empty() ? "it takes no more" : link_.cause();
    } catch (const std::exception& error) {
      cause = error.what();
    }
    const std::size_t rows = count_queued_rows();
    const std::lock_guard lock(mutex_);
    failure_ =
        fmt::format("cannot deliver to {}: {}{}; {}", rules_.peer.name, cause,
                    stop.stop_requested() ? "; gave up after " + to_string(rules_.timeout) : "",
                    rows == 0 ? "the last rows may be lost"
                              : fmt::format("at least {} {} not delivered", counted(rows, "row"),
                                            rows == 1 ? "was" : "were"));
    return output_state::failed;
  }

  std::size_t count_queued_rows() {
    const std::lock_guard lock(mutex_);
    std::size_t rows = 0;
    for (const queued_payload& each : queue_) {
      for (payload rest = each.rest(); !rest.text.empty(); rest.take_row()) ++rows;
    }
    return rows;
  }

  void end_sender() {
    {
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, reload_timeout, [this] { return queue_.empty(); });
    }
    is_redirecting_ = true;
    give_up_.request_stop();
    sender_.join();
    is_redirecting_ = false;
    give_up_ = {};
  }

  /// Null at the end.
  queued_payload* next_payload(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return is_closing_ || !queue_.empty(); });
    return queue_.empty() || stop.stop_requested() ? nullptr : &queue_.front();
  }

  void send(queued_payload& next, const std::stop_token& stop) {
    try {
      const std::size_t count = sink_client_->deliver(next.rest(), stop);
      if (count == 0) return;
      link_.succeeded();
      if (note_progress(next, count)) wake_();
    } catch (const peer_error& error) {
      if (!stop.stop_requested()) link_.failed(error.what());
      link_.pause(stop);
    }
  }

  /// Says whether the sink can take rows again.
  bool note_progress(queued_payload& sent, std::size_t count) {
    const std::lock_guard lock(mutex_);
    last_progress_ = steady::now();
    queued_bytes_ -= count;
    meter_->add(count);
    sent.delivered += count;
    if (sent.delivered == sent.text.size()) queue_.pop_front();
    changed_.notify_all();
    if (is_closing_ || state_ != output_state::busy || queued_bytes_ > max_undelivered_bytes / 2) {
      return false;
    }
    state_ = output_state::ready;
    return true;
  }

  /// From now on the sender is stopped if it delivers nothing for the whole timeout.
  void start_watching() {
    if (watcher_.joinable()) return;
    change([&] { last_progress_ = steady::now(); });
    watcher_ = std::jthread([this](const std::stop_token& stop) {
      if (await_silence(stop)) give_up_.request_stop();
    });
  }

  bool await_silence(const std::stop_token& stop) {
    while (pause_for(10ms, stop)) {
      const std::lock_guard lock(mutex_);
      const auto now = steady::now();
      if (queue_.empty() && !is_closing_) last_progress_ = now;
      if (now - last_progress_ >= rules_.timeout) return true;
    }
    return false;
  }

  sending_rules rules_;
  std::function<void()> wake_;
  std::function<void(const std::string&)> warn_;
  back_off link_;
  std::unique_ptr<sink_client> sink_client_;
  std::unique_ptr<const payload_format> actors_format_;
  std::shared_ptr<const payload_format> senders_format_;
  std::string header_;
  std::uint64_t ever_queued_ = 0;
  std::shared_ptr<delivery_meter> meter_ = std::make_shared<delivery_meter>();

  std::atomic<output_state> state_ = output_state::ready;
  /// Set before the state becomes `failed`.
  std::string failure_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<queued_payload> queue_;
  std::size_t queued_bytes_ = 0;
  bool is_closing_ = false;
  steady::time_point last_progress_;
  std::stop_source give_up_;
  std::atomic<bool> is_redirecting_ = false;

  /// Last, so that they end before the rest is destroyed.
  std::jthread sender_;
  std::jthread watcher_;
};

/// Differs if any setting does, but for those that the topology adds.
std::size_t digest_of(const settings& values, const std::vector<setting_spec>& specs) {
  std::string all;
  const auto add = [&]<class T>(const T& held) {
    if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      all += absl::StrJoin(held, "\t");
    } else if constexpr (std::is_same_v<T, duration>) {
      all += to_string(held);
    } else {
      all += fmt::format("{}", held);
    }
  };
  for (const setting_spec& spec : specs) {
    all += '\n';
    if (const setting_value* given = values.find(spec.name)) std::visit(add, *given);
  }
  return std::hash<std::string>()(all);
}

duration timeout_of(const settings& values) {
  if (values.was_set("patience") && values.was_set("timeout")) {
    throw user_error("'patience' is another name for 'timeout', so give only one of them",
                     values.where("patience"));
  }
  const std::string_view name = values.was_set("patience") ? "patience" : "timeout";
  const duration timeout = values.get<duration>(name);
  if (timeout >= 100ms && timeout <= longest_timeout) return timeout;
  throw user_error(in_quotes(name) + " must be from 100ms to 365d", values.where(name));
}

stage_plan plan_feed_sink(const stage_setup& setup, const sink_client_plan& peer,
                          const format_list& formats, std::size_t digest) {
  const sending_rules rules{
      peer, choose_output_format(formats, setup, text_or_empty(setup.values, "format")),
      timeout_of(setup.values), digest};
  stage_plan plan = plan_sink({peer.name,
                               [rules](const stage_context& context) {
                                 return std::make_unique<sink_client_output>(rules, context);
                               },
                               std::bind_front(&output_format::make_writer, rules.format),
                               [rules](byte_output& output) {
                                 dynamic_cast<sink_client_output&>(output).redirect(rules);
                               }});
  // Checkpoints of format 1 hold these words.
  plan.definition = "rows for a courier of " + setup.name;
  plan.description = "sends " + rules.format.format.name + " to " + peer.name;
  return plan;
}

}  // namespace

std::string_view payload::take_row() {
  const std::size_t found =
      format == nullptr || text.empty() ? 0 : format->rows->first_record(text);
  const std::size_t end = found == 0 ? text.size() : found;
  return std::exchange(text, text.substr(end)).substr(0, end);
}

std::string_view payload::take_message() {
  return format == nullptr ? take_row() : format->writer->as_message(take_row());
}

std::string payload::take_body() {
  const bool is_single = format != nullptr && format->writer->traits.is_one_per_message;
  return std::string(header).append(is_single ? take_message() : std::exchange(text, {}));
}

std::string payload::media_type() const {
  return format == nullptr ? "application/octet-stream" : format->writer->traits.media_type;
}

sink_connector feed_sink_type(std::string name, std::string description,
                              std::vector<setting_spec> accepts,
                              std::function<sink_client_plan(const stage_setup&)> plan) {
  accepts.push_back({"timeout", setting_type::duration,
                     "At the end, the run fails if nothing can be delivered for so long.",
                     duration(30s)});
  accepts.push_back({"patience", setting_type::duration, "Another name for 'timeout'."});
  return [name = std::move(name), description = std::move(description),
          accepts = std::move(accepts), plan = std::move(plan)](const format_list& formats) {
    std::vector<setting_spec> all = accepts;
    add_writing_settings(formats, all);
    return stage_type{name, description, all, [all, formats, plan](const stage_setup& setup) {
                        return plan_feed_sink(setup, plan(setup), formats,
                                              digest_of(setup.values, all));
                      }};
  };
}

}  // namespace cep
