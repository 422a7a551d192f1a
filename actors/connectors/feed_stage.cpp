#include "actors/connectors/feed_stage.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "actors/connectors/waiter.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

constexpr std::size_t bytes_per_batch = std::size_t{256} << 10U;
constexpr std::size_t events_per_batch = 16'384;

void write_feed_event(encoder& out, const feed_event& event) {
  out.write(event.kind);
  out.write(event.split);
  out.write_text(event.text);
  out.write(event.arrived);
}

feed_event read_feed_event(decoder& in) {
  feed_event event{in.read<feed_event_kind>(), in.read<std::uint64_t>(), read_string(in),
                   in.read<timestamp>()};
  decoder::expect(event.kind <= feed_event_kind::chunk);
  return event;
}

std::vector<std::string> inferred_names(const feed_event& inferred) {
  std::vector<std::string> names;
  decoder in(inferred.text);
  if (in.at_end()) return names;
  const inferred_schema found = read_inferred_schema(in);
  names.reserve(found.columns.size());
  for (const field& each : found.columns) names.push_back(each.name);
  return names;
}

class feed_stage final : public source_reader {
 public:
  feed_stage(feed_stage_setup setup, stage_context context)
      : inferred_(std::move(setup.inferred)),
        timing_(std::move(setup.timing)),
        credentials_(std::move(setup.credentials)),
        adopt_(setup.adopt),
        context_(std::move(context)),
        waiter_(context_.wake),
        feed_(std::move(setup.feed)),
        assembler_(std::move(setup.assembler)),
        gate_(std::move(setup.gate)) {
    gate_->set_wake(this, context_.wake);
  }
  ~feed_stage() override { gate_->clear_wake(this); }
  feed_stage(const feed_stage&) = delete;
  feed_stage& operator=(const feed_stage&) = delete;

  void start() { feed_->start(context_.wake); }

  const feed_plan& plan() const { return feed_->plan(); }

  void renew(const feed_plan& plan, const std::string& credentials) {
    if (std::exchange(credentials_, credentials) != credentials) feed_->reopen(plan);
  }

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {
    CEP_UNREACHABLE();
  }

  pending_work pending() const override {
    if (has_ended_) return pending_work::none;
    if (stops_ == 1 && awaits_delivery()) return pending_work::blocked;
    if (held_.empty() && waits_at_gate()) return pending_work::blocked;
    const bool is_due = (stops_ > 0 && !feed_->is_stopped()) || feed_->has_events() ||
                        !held_.empty() || (counts_silence() && !waiter_.is_waiting());
    return is_due ? pending_work::ready : pending_work::blocked;
  }

  void resume(emitter& out) override {
    feed_->start(context_.wake);
    if (stops_ > 0) feed_->stop();
    for (const feed_event& event : std::exchange(held_, {})) assemble(event);
    bool has_data = false;
    for (std::size_t count = 0;
         count < events_per_batch && !has_ended_ && assembler_->waiting_bytes() < bytes_per_batch;
         ++count) {
      feed_event* const event = waits_at_gate() ? nullptr : feed_->next();
      if (event == nullptr) break;
      // Its offset can no longer be committed, so it is the next run's.
      if (stops_ > 0 && awaits_delivery() && !is_notice(*event)) continue;
      has_data = has_data || is_data(*event);
      add(*event);
    }
    if (counts_silence() && !waits_at_gate()) count_silence(has_data);
    out.emit(0, assembler_->take());
  }

  void set_stamped(bool is_stamped) override { timing_.is_stamped = is_stamped; }

  void on_stop() override {
    ++stops_;
    feed_->start(context_.wake);
    // The reader of any other stays to hear of the last checkpoint.
    if (!feed_->plan().is_replayable) feed_->stop();
  }

  void save(state_writer& out) const override {
    feed_->start(context_.wake);
    feed_->finish_log_if_stopped();
    saved_offsets_ = offsets_;
    saved_cursor_ = feed_->cursor();
    saved_entrance_ = new_entrance();
    encoder& entry = out.shared();
    write_list(entry, offsets_, [](encoder& to, const auto& each) {
      to.write(each.first);
      to.write_text(each.second);
    });
    entry.write(latest_);
    assembler_->save(entry);
    write_list(entry, held_, write_feed_event);
    entry.write(rows_dropped_);
    if (saved_cursor_) entry.write(*saved_cursor_);
  }

  void load(decoder& entry) override {
    if (auto adopted = adopt_ != nullptr ? adopt_(entry) : std::nullopt) {
      held_ = *std::move(adopted);
      return feed_->resume({}, std::nullopt);
    }
    for (std::size_t left = entry.read_count(); left > 0; --left) {
      const auto split_id = entry.read<std::uint64_t>();
      offsets_[split_id] = entry.read_text();
    }
    latest_ = entry.read<timestamp>();
    assembler_->load(entry);
    held_ = read_list(entry, read_feed_event);
    if (!entry.at_end()) rows_dropped_ = entry.read<std::uint64_t>();
    feed_->resume(offsets_,
                  entry.at_end() ? std::nullopt : std::optional(entry.read<log_cursor>()));
  }

  void on_committed() override {
    if (saved_entrance_) feed_->log()->folder().add_entrance(*saved_entrance_);
    feed_->commit(saved_offsets_, saved_cursor_);
  }

  stage_report report() const override {
    return {.failure = failure_, .rows_dropped = rows_dropped_};
  }

 private:
  using steady = std::chrono::steady_clock;

  bool counts_silence() const { return timing_.silence() > duration(0); }
  bool awaits_delivery() const {
    return feed_->plan().commits_offsets && !context_.options.checkpointed;
  }

  bool waits_at_gate() const {
    if (!gate_->is_closed() || stops_ > 0 || !feed_->is_recovered()) return false;
    gate_->note_reached();
    return true;
  }

  /// Nothing unless the log's segment lacks one.
  std::optional<log_entrance> new_entrance() const {
    if (!saved_cursor_ || !held_.empty()) return std::nullopt;
    const std::uint64_t position = saved_cursor_->group.bytes;
    if (feed_->log()->folder().has_entrance_in_segment_of(position)) return std::nullopt;
    encoder state;
    assembler_->save(state);
    log_entrance made{position,
                      saved_cursor_->events,
                      {inferred_, {feed_event_kind::assembled, 0, state.finish(), latest_}}};
    for (const auto& each : offsets_) {
      if (!feed_->plan().has_partitions || idle_.contains(each.first)) continue;
      made.events.push_back({feed_event_kind::turn, each.first});
    }
    return made;
  }

  void take_over_from(const feed_event& assembled) {
    latest_ = assembled.arrived;
    decoder state(assembled.text);
    assembler_->load(state);
  }

  void unpack(const feed_event& event) {
    decoder parts(event.text);
    const std::string_view first = parts.read_text();
    const std::string_view second = parts.read_text();
    if (event.kind == feed_event_kind::chunk) {
      assembler_->add_cut(parts.read_text(), first, second);
    } else {
      assembler_->add_message(second, first);
    }
  }

  void count_dropped(const feed_event& event) {
    rows_dropped_ += event.split;
    if (event.text.empty()) return;
    if (context_.options.strict) throw run_error(event.text);
    context_.warn(event.text);
  }

  /// The chunks that follow were laid out for these columns.
  void follow_inferred(const feed_event& recorded) {
    const auto had = inferred_names(recorded);
    const auto has = inferred_names(inferred_);
    if (std::ranges::mismatch(had, has).in1 != had.end()) {
      throw run_error("the feed log of " + feed_->plan().name +
                      " holds rows with other columns; give it the same input, or remove the "
                      "checkpoints to start over");
    }
    if (feed_log* const log = feed_->log()) log->folder().remember(recorded);
  }

  void assemble(const feed_event& event) {
    // The system's clock may be set back, and rows must not be late for that.
    const timestamp arrived = std::max(latest_, event.arrived);
    if (timing_.is_merged_by_arrival && arrived != start_of_time) {
      latest_ =
          std::max<timestamp>(latest_, std::chrono::floor<std::chrono::milliseconds>(arrived));
    } else if (event.kind == feed_event_kind::tick && latest_ != start_of_time) {
      latest_ = std::min<timestamp>(saturating_add(latest_, timing_.idle_step), arrived);
    } else if (timing_.is_stamped && is_data(event)) {
      latest_ = arrived;
    }
    assembler_->set_time(latest_);
    switch (event.kind) {
      case feed_event_kind::bytes: return assembler_->add_bytes(event.split, event.text);
      case feed_event_kind::message: return assembler_->add_message(event.text);
      case feed_event_kind::tagged_message:
      case feed_event_kind::chunk: return unpack(event);
      case feed_event_kind::dropped: return count_dropped(event);
      case feed_event_kind::closed: return assembler_->close(event.split);
      case feed_event_kind::reopened:
      case feed_event_kind::finished: return assembler_->close_all();
      case feed_event_kind::turn:
        idle_.erase(event.split);
        return assembler_->add_control({control_kind::split_turn, event.text, event.split});
      case feed_event_kind::idle:
        idle_.insert(event.split);
        return assembler_->add_control({control_kind::split_idle, event.text, event.split});
      case feed_event_kind::silence: return assembler_->note_silence(event.split);
      case feed_event_kind::tick:
        // The reader of several files tells of each one's silence, in its turn.
        if (!feed_->plan().has_partitions) assembler_->note_silence();
        if (timing_.idle_step > duration(0)) assembler_->add_control({control_kind::idle_tick});
        return;
      case feed_event_kind::warning: return context_.warn(event.text);
      case feed_event_kind::assembled: return take_over_from(event);
      case feed_event_kind::inferred: return follow_inferred(event);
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

  /// A tick goes the way of the data, so that a log has it too.
  void count_silence(bool has_data) {
    const auto now = steady::now();
    const bool is_due = now - silent_since_ >= timing_.silence();
    if (has_data) {
      silent_since_ = now;
    } else if (is_due && !feed_->has_events()) {
      silent_since_ += timing_.silence();
      feed_->tick_if_silent_for(timing_.silence());
    }
    if (!waiter_.is_waiting()) waiter_.start(nullptr, timing_.silence() - (now - silent_since_));
  }

  feed_event inferred_;
  reader_timing timing_;
  std::string credentials_;
  decltype(feed_stage_setup::adopt) adopt_;
  stage_context context_;
  waiter waiter_;
  std::unique_ptr<open_feed> feed_;
  std::unique_ptr<chunk_assembler> assembler_;
  std::shared_ptr<recovery_gate> gate_;
  /// What a stopped feed had received, from a checkpoint of a release that had no feed log.
  std::vector<feed_event> held_;
  feed_offsets offsets_;
  mutable feed_offsets saved_offsets_;
  mutable std::optional<log_cursor> saved_cursor_;
  mutable std::optional<log_entrance> saved_entrance_;
  /// The partitions that the watermark does not wait for.
  std::set<std::uint64_t> idle_;
  timestamp latest_ = start_of_time;
  std::uint64_t rows_dropped_ = 0;
  steady::time_point silent_since_ = steady::now();
  /// See awaiting_delivery.
  unsigned stops_ = 0;
  bool has_ended_ = false;
  std::string failure_;
};

}  // namespace

std::unique_ptr<stage> make_feed_stage(feed_stage_setup setup, const stage_context& context) {
  return std::make_unique<feed_stage>(std::move(setup), context);
}

void start_feed(stage& made) { dynamic_cast<feed_stage&>(made).start(); }

const feed_plan& feed_plan_of(const stage& running) {
  return dynamic_cast<const feed_stage&>(running).plan();
}

void renew_credentials(stage& running, const feed_plan& plan, const std::string& credentials) {
  dynamic_cast<feed_stage&>(running).renew(plan, credentials);
}

}  // namespace cep
