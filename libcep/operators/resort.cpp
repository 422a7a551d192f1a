// Sorts rows by a time column that lags behind their event time. Each batch becomes one sorted run,
// and the runs' fronts are merged as time passes them.
#include <algorithm>
#include <map>
#include <utility>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/held_rows.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/operators/sort.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

std::optional<timestamp> time_at(const column& values, row_index row, time_unit unit) {
  if (values.is_null(row)) return std::nullopt;
  if (values.type() == data_type::real) return to_timestamp(values.reals()[row], unit);
  return to_timestamp(values.integers()[row], unit);
}

batch in_order_of_time(const batch& rows) {
  return take(rows, rows_ordered_by(rows, [&](row_index row) { return rows.times()[row]; }));
}

class resort_stage final : public flushing_stage {
 public:
  resort_stage(const schema& input, std::size_t time_column, column_ids ids,
               const stage_context& context)
      : time_column_(time_column),
        time_(input[time_column].time.value()),
        complaint_("a row has no time in " + in_quotes(input[time_column].name)),
        strict_(context.options.strict),
        warn_(context.warn),
        loader_(input, std::move(ids), mask_of(input, {&time_column, 1}), context) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    hold({next_number_++, in_order_of_time(retimed(rows.compact()))});
    on_time({rows.times()[rows.rows().back()]}, out);
  }
  void on_time(position frontier, emitter& out) override {
    release_through(held_frontier(frontier).time, out);
  }
  void on_end(timestamp /*last*/, emitter& out) override { release_through(end_of_time, out); }

  void save(state_writer& out) const override {
    encoder& entry = out.shared();
    loader_.save_ids(entry);
    entry.write(rejected_);
    entry.write(next_number_);
    for (const auto& [time, held] : runs_) {
      entry.write(held.number);
      write_batch(entry, held.rows);
    }
  }
  void load(decoder& entry) override {
    loader_.load_ids(entry);
    rejected_ = entry.read<std::uint64_t>();
    next_number_ = entry.read<std::uint64_t>();
    while (!entry.at_end()) hold({entry.read<std::uint64_t>(), loader_.load(entry)});
  }
  std::size_t state_bytes() const override { return bytes_; }
  stage_report report() const override { return {.rows_rejected = rejected_}; }

 private:
  struct run {
    /// Counts the batches as they arrive.
    std::uint64_t number;
    batch rows;
  };

  position held_frontier(position input) const override {
    return {saturating_add(input.time, -time_.lag)};
  }

  batch retimed(const batch& rows) {
    buffer<timestamp> times(rows.size(), start_of_time);
    buffer<row_index> timed;
    for (const row_index row : rows.rows()) {
      if (const auto time = time_at(rows.column_at(time_column_), row, time_.unit)) {
        times[row] = *time;
        timed.push_back(row);
      } else {
        reject();
      }
    }
    return rows.with_order({times.share()}).select(timed.share());
  }

  void reject() {
    if (strict_) throw run_error(complaint_);
    if (rejected_++ == 0 && warn_) warn_(complaint_ + "; such rows are rejected");
  }

  void hold(run held) {
    if (held.rows.empty()) return;
    bytes_ += held.rows.memory_bytes();
    const timestamp first = held.rows.times()[held.rows.rows().front()];
    runs_.emplace(first, std::move(held));
  }

  void release_through(timestamp last, emitter& out) {
    std::map<std::uint64_t, batch> fronts;
    while (!runs_.empty() && runs_.begin()->first <= last) {
      const run due = std::move(runs_.extract(runs_.begin()).mapped());
      bytes_ -= due.rows.memory_bytes();
      const std::size_t count = count_before(due.rows, saturating_add(last, duration(1)));
      fronts[due.number] = due.rows.slice(0, count);
      hold({due.number, due.rows.slice(count, due.rows.size() - count)});
    }
    std::vector<batch> parts;
    parts.reserve(fronts.size());
    for (auto& front : fronts) parts.push_back(std::move(front.second));
    if (!parts.empty())
      release(parts.size() == 1 ? parts[0] : in_order_of_time(concatenate(parts)));
    resume(out);
  }

  std::size_t time_column_;
  time_attribute time_;
  std::string complaint_;
  bool strict_;
  std::function<void(const std::string&)> warn_;
  held_row_loader loader_;

  /// By the time of their first rows.
  std::multimap<timestamp, run> runs_;
  std::uint64_t next_number_ = 0;
  std::size_t bytes_ = 0;
  std::uint64_t rejected_ = 0;
};

}  // namespace

stage_plan plan_resort(const schema& input, std::size_t time_column, column_ids ids) {
  ids = or_source_ids(std::move(ids), input);
  const time_attribute time = input[time_column].time.value();
  schema output = without_times(input);
  output[time_column].time = time_attribute{time.unit};
  stage_plan plan = keyed_plan(std::move(output), tie_source::none, {});
  pass_columns_on(plan, mask_of(input, {&time_column, 1}));
  plan.description = "sort by " + input[time_column].name + " within " + to_string(time.lag);
  plan.definition = plan.description + describe_types(input);
  plan.cost = 5;
  plan.identity = {.role = stage_role::stateful,
                   .state = stable_hash("resort", ids[time_column], time.unit, time.lag)};
  add_held_columns(input, ids, column_mask(ids.size(), true), plan.identity);
  plan.make = [input, time_column, ids](const stage_context& context) {
    return std::make_unique<resort_stage>(input, time_column, ids, context);
  };
  return plan;
}

}  // namespace cep
