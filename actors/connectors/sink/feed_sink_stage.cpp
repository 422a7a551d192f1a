#include "actors/connectors/sink/feed_sink_stage.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include <fmt/core.h>

#include "actors/connectors/sink/keyed_changes.hpp"
#include "libcep/data/batch_builder.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/rejected_rows.hpp"
#include "libcep/operators/sink/row_by_row.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

constexpr std::uint64_t most_refusals_shown = 5;

std::uint64_t new_series() {
  std::random_device chance;
  return std::uniform_int_distribution<std::uint64_t>()(chance);
}

class feed_sink_stage final : public interleaved_stage {
 public:
  feed_sink_stage(const feed_sink_rules& rules, const stage_context& context)
      : queue_(std::make_unique<sink_queue>(rules.sending, context)),
        warn_(context.warn),
        keeps_series_(rules.can.names_rows && rules.repeats_rows && context.options.checkpointed) {
    use(rules, context);
    if (!context.options.checkpointed || (rules.can.is_exactly_once && keeps_series_)) return;
    warn_(queue_->peer_name() +
          " cannot be cut back to a checkpoint, so after a crash it gets some rows again");
  }

  /// After a reload. Rows that are queued stay as they are.
  void change_rules(const feed_sink_rules& rules, const stage_context& context) {
    queue_->redirect(rules.sending);
    keeps_series_ = keeps_series_ && rules.repeats_rows;
    const auto earlier = std::move(writer_);
    use(rules, context);
    changes_.forget_rows();
    if (phase_ != phase::open) return;
    // Until a checkpoint has the reload, a crash would give these numbers to other rows.
    if (keeps_series_) queue_->hold();
    if (earlier->form() == writer_->form()) {
      encoder settled;
      earlier->save(settled);
      decoder carried(settled.bytes());
      writer_->load(carried);
      return begin_form(fresh_.form->header);
    }
    warn_("the columns or the format of " + queue_->peer_name() +
          " have changed, so its later lines differ from the earlier ones");
    begin_form(heading());
  }

  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& /*out*/) override {
    if (phase_ != phase::open) return;
    backlog_ = backlog::unsaved;
    for (const batch& rows : inputs) {
      if (!rows.empty()) time_ = std::max(time_, rows.times()[rows.rows().back()]);
    }
    if (addresses_.empty()) {
      writer_->write(inputs, runs, text_);
      frame_text();
    } else {
      write_addressed(inputs, runs);
    }
    queue_fresh_rows();
  }

  void on_time(position frontier, emitter& /*out*/) override {
    if (frontier.time != end_of_time) time_ = std::max(time_, frontier.time);
  }

  /// A refused row has the time at which it is heard of, so a slow peer holds no reader back.
  position frontier(std::size_t /*output*/, position /*input*/) const override { return {time_}; }

  void on_end(timestamp /*last*/, emitter& /*out*/) override { close(); }

  void on_stop() override {
    is_stopping_ = true;
    queue_->hurry();
  }

  void on_halt() override {
    is_halted_ = true;
    if (!next_run_has_rows()) return close();
    phase_ = phase::ended;
    if (const std::uint64_t rows = queue_->abandon(); rows > 0 && backlog_ == backlog::committed) {
      warn_(fmt::format("the checkpoint holds {} for {}, which the next run delivers",
                        counted(rows, "row"), queue_->peer_name()));
    }
  }

  std::uint64_t abandon_output() override {
    if (phase_ == phase::open) end_text();
    return queue_->abandon();
  }

  pending_work pending() const override {
    // The queue starts in resume and not when it is made, because saved state may yet be loaded.
    if (phase_ == phase::made) return pending_work::ready;
    if (phase_ == phase::ended) return pending_work::none;
    // The state is read first, since no row is refused once the queue has closed.
    const output_state state = queue_->state();
    if (queue_->has_refusals() || ends_run(state)) return pending_work::ready;
    // A stage that is blocked is not told of a halt.
    const bool may_leave = is_stopping_ && phase_ == phase::open && next_run_has_rows();
    return state == output_state::busy && !may_leave ? pending_work::blocked : pending_work::none;
  }

  void resume(emitter& out) override {
    if (phase_ == phase::made) return start();
    const output_state state = queue_->state();
    reject(queue_->take_refusals(), out);
    if (ends_run(state)) throw run_error(queue_->failure());
  }

  void save(state_writer& out) const override {
    encoder& entry = out.shared();
    // A file's heading, its form and what its writer has settled. The first release saved no more.
    entry.write(false);
    entry.write_text("");
    entry.write_text("");
    entry.write(keeps_series_ ? series_ : 0);
    entry.write(fresh_.first_number);
    entry.write(rows_rejected_);
    entry.write(time_);
    // The queue only gets shorter meanwhile.
    first_unsettled_ = fresh_.first_number - queue_->rows_left();
    backlog_ = queue_->save(entry, out) ? backlog::saved : backlog::unsaved;
    if (!changes_.is_empty()) changes_.save(entry);
  }

  void load(decoder& entry) override {
    entry.read<bool>();
    entry.read_text();
    entry.read_text();
    if (entry.at_end()) return;
    const auto series = entry.read<std::uint64_t>();
    fresh_.first_number = entry.read<std::uint64_t>();
    rows_rejected_ = entry.read<std::uint64_t>();
    time_ = entry.read<timestamp>();
    queue_->load(entry, formats_);
    if (!entry.at_end()) changes_.load(entry, formats_);
    // A new row must not pass for an earlier one that only looks the same.
    is_resumed_ = keeps_series_ && series != 0;
    if (is_resumed_) series_ = series;
  }

  void on_committed() override {
    if (backlog_ == backlog::saved) backlog_ = backlog::committed;
    fresh_.settled = first_unsettled_;
    queue_->release();
  }

  stage_report report() const override {
    stage_report now{.rows_rejected = rows_rejected_,
                     .rows_dropped = queue_->lost_rows(),
                     .rows_held = queue_->backlog_rows()};
    if (now.rows_held > 0) {
      now.notes.push_back(fmt::format("{} had not taken {} when the sink was stopped",
                                      queue_->peer_name(), counted(now.rows_held, "row")));
    }
    if (is_halted_ && queue_->has_dropped_checkpoint() && queue_->state() == output_state::closed) {
      now.failure = queue_->peer_name() +
                    " fell silent during the last checkpoint, so the one before it stands";
    }
    return now;
  }

 private:
  enum class phase : std::uint8_t { made, open, closing, ended };
  /// Whether a checkpoint holds all the rows that are queued.
  enum class backlog : std::uint8_t { unsaved, saved, committed };

  /// Those that are queued are in a checkpoint, or wait for one and so will be computed again.
  bool next_run_has_rows() const { return backlog_ == backlog::committed || queue_->is_held(); }

  /// A run that is stopping need not mind a peer whose rows go into the last checkpoint.
  bool ends_run(output_state state) const {
    const bool may_be_saved = is_stopping_ && phase_ == phase::open && backlog_ != backlog::unsaved;
    return state == output_state::failed && !may_be_saved;
  }

  void use(const feed_sink_rules& rules, const stage_context& context) {
    format_ = rules.format.format;
    formats_ = rules.formats;
    writer_ = rules.format.make_writer(false);
    framer_ = format_.writer->make_framer(rules.format.request);
    addresses_.clear();
    for (const address_columns& each : rules.addresses) addresses_.emplace_back(each);
    are_changes_ = rules.are_changes;
    is_strict_ = context.options.strict;
    has_rejected_output_ = rules.sending.skips_refused;
  }

  void start() {
    phase_ = phase::open;
    // A row that left before a checkpoint had its series would get another name after a crash.
    if (keeps_series_ && !is_resumed_) queue_->hold();
    queue_->start();
    begin_form(heading());
  }

  std::string heading() {
    buffer<char> text;
    writer_->begin(text);
    return {text.begin(), text.end()};
  }

  void begin_form(std::string header) {
    fresh_.form = std::make_shared<const row_form>(
        row_form{format_, std::move(header), series_, is_resumed_});
  }

  void write_addressed(std::span<const batch> inputs, std::span<const row_run> runs) {
    std::vector<batch> shown(inputs.begin(), inputs.end());
    for (std::size_t i = 0; i < shown.size(); ++i) {
      if (!are_changes_[i] || shown[i].empty()) continue;
      shown[i] =
          shown[i].with_columns({inputs[i].columns().begin() + 1, inputs[i].columns().end()});
    }
    write_row_by_row(*writer_, shown, runs,
                     [&](std::size_t input, const batch& row, std::string_view text) {
                       row_address address = addresses_[input].read(row);
                       if (!are_changes_[input]) {
                         changes_.flush();
                         return add_addressed(text, address);
                       }
                       const row_index index = row.rows().front();
                       const column& ops = inputs[input].column_at(0);
                       changes_.add(ops.is_null(index) ? "NULL" : ops.text(index),
                                    row.times()[index], text, std::move(address), fresh_.form);
                     });
  }

  void add_addressed(std::string_view text, const row_address& address) {
    fresh_.add_row(text);
    fresh_.addresses.push_back(address);
  }

  void queue_deletion(queued_rows& deletion) {
    queue_fresh_rows();
    deletion.first_number = fresh_.first_number++;
    queue_->add(deletion);
  }

  void frame_text() {
    for (std::string_view rest(text_.data(), text_.size()); !rest.empty();) {
      const std::size_t found = framer_->first_record(rest);
      const std::size_t size = found == 0 ? rest.size() : found;
      fresh_.add_row(rest.substr(0, size));
      rest.remove_prefix(size);
    }
    text_.clear();
  }

  void queue_fresh_rows() {
    if (fresh_.ends.empty()) return;
    queue_->add(fresh_);
    fresh_.first_number += fresh_.ends.size();
    fresh_.text.clear();
    fresh_.ends.clear();
    fresh_.addresses.clear();
    fresh_.done = 0;
  }

  void end_text() {
    // After a halt, the +U may be the next run's.
    if (!is_halted_) changes_.flush();
    writer_->end(text_);
    frame_text();
    if (!addresses_.empty()) fresh_.addresses.resize(fresh_.ends.size());
    queue_fresh_rows();
  }

  void close() {
    if (phase_ == phase::made) start();
    if (phase_ != phase::open) return;
    phase_ = phase::closing;
    end_text();
    queue_->close();
  }

  void reject(const std::vector<refusal>& refusals, emitter& out) {
    batch_builder rows(rejected_output(tie_source::none).columns);
    for (const refusal& each : refusals) {
      if (++rows_rejected_ <= most_refusals_shown || is_strict_) {
        const std::string line =
            fmt::format("{} refused row {}: {}", queue_->peer_name(), each.number, each.reason);
        if (is_strict_) throw run_error(line);
        warn_(line);
      }
      rows.add_row({time_}, std::string_view(queue_->peer_name()),
                   static_cast<std::int64_t>(each.number), std::string_view(each.reason),
                   std::string_view(each.message));
    }
    if (has_rejected_output_ && !rows.empty()) out.emit(0, rows.finish());
  }

  std::unique_ptr<sink_queue> queue_;
  std::function<void(const std::string&)> warn_;
  format_type format_;
  format_list formats_;
  std::unique_ptr<row_writer> writer_;
  std::unique_ptr<framer> framer_;
  std::vector<address_reader> addresses_;
  std::vector<bool> are_changes_;
  keyed_changes changes_{std::bind_front(&feed_sink_stage::add_addressed, this),
                         std::bind_front(&feed_sink_stage::queue_deletion, this)};
  bool is_strict_ = false;
  bool has_rejected_output_ = false;

  phase phase_ = phase::made;
  mutable backlog backlog_ = backlog::unsaved;
  /// When it was last saved.
  mutable std::uint64_t first_unsettled_ = 0;
  bool is_stopping_ = false;
  bool is_halted_ = false;
  std::uint64_t series_ = new_series();
  /// Whether a run that resumes may give its rows the names that these have.
  bool keeps_series_;
  bool is_resumed_ = false;
  std::uint64_t rows_rejected_ = 0;
  timestamp time_ = start_of_time;
  buffer<char> text_;
  /// Empty between calls, with the form and the number of the next row.
  queued_rows fresh_;
};

}  // namespace

stage_plan plan_feed_sink_stage(const feed_sink_rules& rules) {
  stage_plan plan;
  if (rules.sending.skips_refused) plan.outputs = {rejected_output(tie_source::none)};
  plan.make = [rules](const stage_context& context) {
    return std::make_unique<feed_sink_stage>(rules, context);
  };
  plan.take_over = [rules](const stage_context& context, std::unique_ptr<stage> previous) {
    dynamic_cast<feed_sink_stage&>(*previous).change_rules(rules, context);
    return previous;
  };
  plan.identity.role = stage_role::sink;
  plan.identity.parts = {
      {state_part::kind::heading, stable_hash(rules.format.make_writer(false)->form())}};
  plan.cost = sink_cost;
  return plan;
}

}  // namespace cep
