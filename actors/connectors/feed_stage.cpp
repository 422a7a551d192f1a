#include "actors/connectors/feed_stage.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/core.h>
#include <pthread.h>

#include "actors/connectors/waiter.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

constexpr std::size_t bytes_per_batch = std::size_t{256} << 10U;

void write_feed_event(encoder& out, const feed_event& event) {
  out.write(event.kind);
  out.write(event.split);
  out.write_text(event.text);
  out.write(event.arrived);
}

feed_event read_feed_event(decoder& in) {
  feed_event event{in.read<feed_event_kind>(), in.read<std::uint64_t>(), read_string(in),
                   in.read<timestamp>()};
  decoder::expect(event.kind <= feed_event_kind::idle);
  return event;
}

class feed_stage final : public stage {
 public:
  feed_stage(feed_opener open, const feed_plan& plan, reader_timing timing, stage_context context)
      : open_(std::move(open)),
        is_replayable_(plan.is_replayable),
        timing_(timing),
        context_(std::move(context)),
        waiter_(context_.wake) {
    open_from({});
    if (!context_.options.checkpointed || is_replayable_) return;
    context_.warn(
        plan.name +
        " cannot be read again, so a crash loses the rows that came after the last checkpoint");
  }

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {
    CEP_UNREACHABLE();
  }

  pending_work pending() const override {
    if (has_ended_) return pending_work::none;
    const bool is_due = !feed_->taken.empty() || feed_->queue.has_events() ||
                        feed_->assembler.has_chunks() ||
                        (counts_silence() && !waiter_.is_waiting());
    return is_due ? pending_work::ready : pending_work::blocked;
  }

  void resume(emitter& out) override {
    auto& events = feed_->taken;
    if (events.empty()) feed_->queue.take(events);
    bool has_data = false;
    while (next_ < events.size() && feed_->assembler.waiting_bytes() < bytes_per_batch) {
      feed_event& event = events[next_++];
      has_data = has_data || event.kind == feed_event_kind::bytes ||
                 event.kind == feed_event_kind::message;
      add(event);
    }
    if (counts_silence()) count_silence(has_data);
    if (next_ == events.size()) {
      events.clear();
      next_ = 0;
    }
    out.emit(0, feed_->assembler.take());
  }

  void on_stop() override { feed_->stop(); }

  void save(state_writer& out) const override {
    // There would be no barrier now if the checkpoint before had not been committed.
    feed_->queue.commit(std::exchange(saved_offsets_, offsets_));
    encoder& entry = out.shared();
    write_list(entry, offsets_, [](encoder& to, const auto& each) {
      to.write(each.first);
      to.write_text(each.second);
    });
    entry.write(latest_);
    feed_->assembler.save(entry);
    write_list(entry, irreplaceable_events(), write_feed_event);
  }

  void load(decoder& entry) override {
    for (std::size_t left = entry.read_count(); left > 0; --left) {
      const auto split_id = entry.read<std::uint64_t>();
      offsets_[split_id] = entry.read_text();
    }
    if (!offsets_.empty()) open_from(offsets_);
    saved_offsets_ = offsets_;
    latest_ = entry.read<timestamp>();
    feed_->assembler.load(entry);
    for (const feed_event& event : read_list(entry, read_feed_event)) assemble(event);
    if (!is_replayable_) assemble({feed_event_kind::finished});
  }

  stage_report report() const override {
    stage_report made{.failure = failure_};
    if (const std::uint64_t drops = feed_->queue.drops(); drops > 0) {
      made.notes.push_back(fmt::format("{} messages were dropped, as the run fell behind", drops));
    }
    return made;
  }

 private:
  using steady = std::chrono::steady_clock;

  bool counts_silence() const { return timing_.idle_step > duration(0); }

  void open_from(const feed_offsets& offsets) {
    feed_.reset();
    feed_ = open_(offsets);
    feed_->queue.set_wake(context_.wake);
    feed_->warn = [warn = context_.warn](const diagnostic& problem) { warn(in_one_line(problem)); };
  }

  /// What has come, will not come again, and is not in the assembler yet. A reader that has been
  /// stopped is waited for, so that a run which is suspended loses nothing that it has received.
  std::span<const feed_event> irreplaceable_events() const {
    if (is_replayable_ || !feed_->reader.get_stop_token().stop_requested()) return {};
    if (feed_->reader.joinable()) feed_->reader.join();
    feed_->queue.take(feed_->taken);
    return std::span(feed_->taken).subspan(next_);
  }

  void assemble(const feed_event& event) {
    // The system's clock may be set back, and rows must not be late for that.
    if (timing_.is_stamped) latest_ = std::max(latest_, event.arrived);
    chunk_assembler& assembler = feed_->assembler;
    assembler.set_time(latest_);
    switch (event.kind) {
      case feed_event_kind::bytes: return assembler.add_bytes(event.split, event.text);
      case feed_event_kind::message: return assembler.add_message(event.text);
      case feed_event_kind::closed: return assembler.close(event.split);
      case feed_event_kind::finished: return assembler.close_all();
      case feed_event_kind::turn:
        return assembler.add_control({.kind = control_kind::split_turn, .split = event.split});
      case feed_event_kind::idle:
        return assembler.add_control({.kind = control_kind::split_idle, .split = event.split});
      case feed_event_kind::warning: return feed_->warn({event.text});
      case feed_event_kind::offset: return;
    }
  }

  void add(feed_event& event) {
    assemble(event);
    if (!event.offset.empty()) offsets_[event.split] = std::move(event.offset);
    if (event.kind != feed_event_kind::finished) return;
    has_ended_ = true;
    failure_ = event.text;
  }

  void count_silence(bool has_data) {
    const auto now = steady::now();
    if (has_data) silent_since_ = now;
    if (feed_->taken.empty() && now - silent_since_ >= timing_.idle_step) {
      silent_since_ += timing_.idle_step;
      if (latest_ != start_of_time)
        latest_ =
            std::min<timestamp>(saturating_add(latest_, timing_.idle_step),
                                std::max<timestamp>(latest_, std::chrono::system_clock::now()));
      feed_->assembler.set_time(latest_);
      feed_->assembler.add_control({control_kind::idle_tick});
    }
    if (!waiter_.is_waiting()) waiter_.start(nullptr, timing_.idle_step - (now - silent_since_));
  }

  feed_opener open_;
  bool is_replayable_;
  reader_timing timing_;
  stage_context context_;
  waiter waiter_;
  std::unique_ptr<open_feed> feed_;
  feed_offsets offsets_;
  mutable feed_offsets saved_offsets_;
  std::size_t next_ = 0;
  timestamp latest_ = start_of_time;
  steady::time_point silent_since_ = steady::now();
  bool has_ended_ = false;
  std::string failure_;
};

}  // namespace

open_feed::open_feed(const feed_plan& plan, std::shared_ptr<const read_options> options,
                     const feed_offsets& from)
    : assembler(std::move(options), [this](const diagnostic& problem) { warn(problem); }),
      reader([this, name = plan.name, from,
              opened = plan.open(queue)](const std::stop_token& stop) mutable {
        pthread_setname_np(pthread_self(), "cep-feed");
        std::string failure;
        try {
          opened->resume_from(from);
          opened->run(stop);
        } catch (const std::exception& error) {
          failure = "cannot read " + name + ": " + error.what();
        }
        opened.reset();
        queue.finish(std::move(failure));
      }) {}

void open_feed::stop() {
  reader.request_stop();
  queue.lift_limit();
}

std::unique_ptr<stage> make_feed_stage(feed_opener open, const feed_plan& plan,
                                       reader_timing timing, const stage_context& context) {
  return std::make_unique<feed_stage>(std::move(open), plan, timing, context);
}

}  // namespace cep
