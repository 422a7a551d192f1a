#include "actors/engine/pushed_source.hpp"

#include <deque>
#include <set>
#include <thread>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/source/text_settings.hpp"
#include "libcep/state/batch_encoding.hpp"

namespace cep {
namespace {

constexpr std::size_t max_capacity = std::size_t{1} << 24U;

class pushed_stage final : public stage {
 public:
  pushed_stage(std::shared_ptr<push_queue> queue, const stage_context& context)
      : queue_(std::move(queue)), batch_rows_(context.options.batch_rows) {
    queue_->connect(context.wake);
  }

  /// However the run ends, producers must not be left waiting for room.
  ~pushed_stage() override {
    queue_->connect({});
    queue_->close();
  }

  void on_batch(std::size_t /*input*/, const batch& /*rows*/, emitter& /*out*/) override {
    CEP_UNREACHABLE();
  }

  pending_work pending() const override {
    if (!held_.empty()) return pending_work::ready;
    if (!queue_->has_news()) return pending_work::blocked;
    return queue_->drained() ? pending_work::none : pending_work::ready;
  }

  void resume(emitter& out) override {
    if (held_.empty()) take(out.budget());
    if (held_.empty()) return;
    out.emit(0, std::move(held_.front()));
    held_.pop_front();
  }

  /// A source emits nothing before a last checkpoint, so the rows that were accepted go into that.
  void on_stop() override {
    queue_->close();
    while (!queue_->drained()) {
      // A producer may still be filling the slot that it claimed before the ring closed.
      if (!take(batch_rows_)) std::this_thread::yield();
    }
  }

  void save(state_writer& out) const override {
    encoder& entry = out.shared();
    entry.write(rows_saved_ = rows_taken_);
    for (const batch& rows : held_) write_batch(entry, rows);
  }

  void load(decoder& entry) override {
    rows_taken_ = entry.read<std::uint64_t>();
    while (!entry.at_end()) held_.push_back(read_batch(entry));
    queue_->note_checkpoint(rows_taken_);
  }

  void on_committed() override { queue_->note_checkpoint(rows_saved_); }

 private:
  /// Moves a batch from the ring to `held_`, if there is one.
  bool take(std::size_t most) {
    batch rows = queue_->take(most);
    if (rows.empty()) return false;
    rows_taken_ += rows.size();
    // The ordering works on all that a batch stores, so a small part of a large one is copied.
    if (rows.size() < rows.stored_rows() / 2) rows = rows.compact();
    const std::size_t stored = rows.stored_rows();
    if (no_times_.size() < stored) no_times_ = buffer<timestamp>(2 * stored, start_of_time).share();
    held_.push_back(rows.with_order({no_times_.slice(0, stored)}));
    return true;
  }

  std::shared_ptr<push_queue> queue_;
  std::size_t batch_rows_;
  std::uint64_t rows_taken_ = 0;
  mutable std::uint64_t rows_saved_ = 0;
  std::deque<batch> held_;
  shared_span<timestamp> no_times_;
};

stage_plan plan_pushed(const std::shared_ptr<push_queue>& queue) {
  stage_plan plan{.outputs = {{"rows", queue->columns()}},
                  .make =
                      [queue](const stage_context& context) {
                        return std::make_unique<pushed_stage>(queue, context);
                      },
                  .description = "takes the rows that the program pushes",
                  .cost = 20};
  // One thread may feed several streams, and could not go on to the one that a merge waits for.
  plan.may_pause = false;
  plan.definition = "pushed rows";
  plan.take_over = carry_on;
  return plan;
}

}  // namespace

void check_stream_shape(const std::string& name, const schema& columns,
                        const stream_options& options) {
  const std::string subject = "the stream " + in_quotes(name);
  if (columns.empty()) throw user_error(subject + " has no columns");
  std::set<std::string_view> seen;
  for (const field& each : columns) {
    if (seen.insert(each.name).second) continue;
    throw user_error(subject + " has the column " + in_quotes(each.name) + " twice");
  }
  if (options.capacity == 0 || options.capacity > max_capacity) {
    throw user_error(subject + " needs a capacity from 1 to " + std::to_string(max_capacity));
  }
}

time_rules stream_time_rules(const std::string& name, const schema& columns,
                             const stream_options& options,
                             std::function<void(const diagnostic&)> warn) {
  stage_setup setup{
      .name = name, .values = settings(text_setting_specs()), .warn = std::move(warn)};
  if (!options.time.empty()) setup.values.set("time", options.time);
  if (options.delay != duration::zero()) {
    setup.values.set("delay", options.delay == delay_all ? "all" : to_string(options.delay));
  }
  inferred_schema form;
  form.columns = columns;
  return time_rules_of(setup, read_options_of(setup, name), form);
}

std::string stream_shape(const schema& columns, const stream_options& options) {
  std::string shape;
  for (const field& each : columns) {
    shape += each.name + " " + std::string(to_string(each.type)) + ", ";
  }
  shape += "time '" + options.time + "', delay " + std::to_string(options.delay.count()) + " ns";
  return shape;
}

pushed_source make_pushed_source(const std::string& name, schema columns,
                                 const stream_options& options) {
  check_stream_shape(name, columns, options);
  const time_rules time = stream_time_rules(
      name, columns, options, [](const diagnostic& no_effect) { throw user_error({no_effect}); });
  auto queue = std::make_shared<push_queue>(name, std::move(columns), options.capacity);
  const auto add = [queue, time](const stage_setup& setup, graph& stages) {
    const ordering_setup ordering{.name = setup.name,
                                  .file = setup.name,
                                  .input = {stages.add({setup.name, {}, plan_pushed(queue)})},
                                  .time = time,
                                  .finite = false};
    name_source_streams(stages, setup.name, add_ordering(stages, ordering));
  };
  return {queue,
          {.accepts = {{.name = stream_shape_key}}, .add = add},
          stream_shape(queue->columns(), options)};
}

}  // namespace cep
