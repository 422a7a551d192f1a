// The steps that hold nothing. Each treats a retraction just as it did the insertion.

#include <algorithm>
#include <numeric>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/evaluator.hpp"
#include "libcep/operators/changes/change_operator.hpp"
#include "libcep/operators/held_rows.hpp"
#include "libcep/operators/rejected_rows.hpp"
#include "libcep/operators/source/event_times.hpp"

namespace cep {
namespace {

class row_operator : public change_operator {
 public:
  batch apply(std::span<const batch> inputs, change_round& round) final {
    return inputs[0].empty() ? batch() : map(inputs[0], round);
  }

 private:
  virtual batch map(const batch& rows, change_round& round) = 0;
};

class changing_projection final : public row_operator {
 public:
  changing_projection(const operator_setup& setup, const project_spec& spec)
      : input_(spec.input),
        read_(columns_read(setup.program, setup.index, 0, setup.use().columns)),
        columns_(spec.columns, setup.use().columns) {
    if (spec.filter) filter_.emplace(*spec.filter);
  }

 private:
  batch map(const batch& rows, change_round& round) override {
    row_failures failures;
    batch result =
        columns_.project(filter_ ? rows.select(filter_->select(rows, failures)) : rows, failures);
    for (auto& [row, reason] : failures) {
      if (is_retraction(rows, row)) continue;
      round.failures.push_back(
          {cause_of(rows, row), std::move(reason), describe_row(rows, row, input_, read_)});
    }
    return result;
  }

  const schema& input_;
  column_mask read_;
  std::optional<evaluator> filter_;
  projector columns_;
};

class changing_union final : public change_operator {
 public:
  batch apply(std::span<const batch> inputs, change_round& /*round*/) override {
    std::vector<std::pair<cause, std::uint32_t>> turns;
    for (std::uint32_t input = 0; input < inputs.size(); ++input) {
      for (const row_index row : inputs[input].rows())
        turns.emplace_back(cause_of(inputs[input], row), input);
    }
    if (turns.empty()) return {};
    std::ranges::sort(turns);
    std::vector<row_run> runs;
    runs.reserve(turns.size());
    for (const auto& each : turns) runs.push_back({each.second, 1});
    const batch merged = interleave(inputs, runs);
    change_order order;
    for (const row_index row : merged.rows()) {
      order.add_to_id(runs[row].source);
      order.add_to_id(id_of(merged, row));
      order.end_row(merged.order().ties[row], merged.times()[row]);
    }
    return merged.with_order(order.finish());
  }

  timestamp advance(std::span<const timestamp> frontiers, timestamp /*clock*/) override {
    return std::ranges::min(frontiers);
  }
};

/// The order of rows that are copies of others, which those of one origin are told apart in.
row_order order_of_copies(const batch& rows, std::span<const row_index> origins) {
  change_order order;
  std::int64_t copy = 0;
  for (std::size_t i = 0; i < origins.size(); ++i) {
    copy = i > 0 && origins[i] == origins[i - 1] ? copy + 1 : 0;
    order.add_to_id(id_of(rows, origins[i]));
    order.add_to_id(copy);
    order.end_row(rows.order().ties[origins[i]], rows.times()[origins[i]]);
  }
  return order.finish();
}

class changing_windows final : public row_operator {
 public:
  changing_windows(const window_grid& grid, const column_mask& wanted)
      : grid_(grid), wanted_(wanted) {}

 private:
  batch map(const batch& rows, change_round& /*round*/) override {
    buffer<row_index> origins;
    std::array<buffer<timestamp>, 3> bounds;
    for (const row_index row : rows.rows()) {
      const timestamp time = rows.times()[row];
      check_window_range(time, grid_.longest());
      for (time_window window = grid_.first_ending_after(time); window.start <= time;
           window = grid_.first_ending_after(window.end)) {
        origins.push_back(row);
        bounds[0].push_back(window.start);
        bounds[1].push_back(window.end);
        bounds[2].push_back(window.end - duration(1));
      }
    }
    std::vector<column> columns(rows.columns().size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (wanted_[i]) columns[i] = take(rows.column_at(i), origins);
    }
    for (buffer<timestamp>& each : bounds) columns.emplace_back(data_type::timestamp, each.share());
    return {std::move(columns), order_of_copies(rows, origins)};
  }

  const window_grid& grid_;
  const column_mask& wanted_;
};

class changing_unnest final : public row_operator {
 public:
  changing_unnest(const operator_setup& setup, unnest_spec spec)
      : plan_(plan_unnest(setup.input().columns, spec)), wanted_(setup.use().columns) {}

 private:
  /// The plain operator keeps each row's time, so that is made to say which row it is.
  batch map(const batch& rows, change_round& /*round*/) override {
    buffer<timestamp> indexes(rows.stored_rows());
    for (const row_index row : rows.rows()) indexes[row] = from_nanos(row);
    const batch items = run_to_end(plan_, rows.with_order({indexes.share()}), wanted_);
    if (items.empty()) return {};
    buffer<row_index> origins;
    for (const timestamp index : items.times())
      origins.push_back(static_cast<row_index>(to_nanos(index)));
    return items.with_order(order_of_copies(rows, origins));
  }

  stage_plan plan_;
  const column_mask& wanted_;
};

class changing_rowtime final : public row_operator {
  batch map(const batch& rows, change_round& /*round*/) override {
    return with_more_columns(rows, {{data_type::timestamp, rows.order().times}});
  }
};

class changing_time final : public row_operator {
 public:
  changing_time(const schema& input, std::size_t index)
      : index_(index), name_(input[index].name), time_(input[index].time.value()) {}

  timestamp advance(std::span<const timestamp> frontiers, timestamp /*clock*/) override {
    return saturating_add(frontiers[0], -time_.lag);
  }

 private:
  batch map(const batch& rows, change_round& round) override {
    const shared_span<timestamp> times = event_times(rows.column_at(index_), time_.unit);
    buffer<row_index> timed;
    for (const row_index row : rows.rows()) {
      if (times[row] != start_of_time) {
        timed.push_back(row);
      } else if (!is_retraction(rows, row)) {
        round.failures.push_back({cause_of(rows, row), in_quotes(name_) + " holds no time"});
      }
    }
    return rows.with_order({times, rows.order().ties, rows.order().tie_keys}).select(timed.share());
  }

  std::size_t index_;
  std::string name_;
  time_attribute time_;
};

/// A sort that cuts no row off. It puts its keys in front of the ids, if the order matters later.
class changing_order final : public row_operator {
 public:
  changing_order(const top_n_spec& spec, bool is_read) : spec_(spec), closing_(spec.closing) {
    if (!is_read) return;
    keys_ = ascending(spec.partition);
    keys_.insert(keys_.end(), spec.order.begin(), spec.order.end());
  }

  timestamp advance(std::span<const timestamp> frontiers, timestamp /*clock*/) override {
    return closing_.earliest_result(frontiers[0]);
  }

 private:
  batch map(const batch& given, change_round& /*round*/) override {
    const batch rows = given.compact();
    const column keys = encode_keys(rows.columns(), rows.rows(), keys_);
    change_order order;
    for (const row_index row : rows.rows()) {
      order.add_to_id(keys.text(row));
      if (!keys_.empty()) order.add_to_id(to_nanos(rows.times()[row]));
      order.add_to_id(id_of(rows, row));
      order.end_row(rows.order().ties[row], closing_.result_time(closing_.due(rows, row)));
    }
    const batch sorted = rows.with_order(order.finish());
    return spec_.name.empty() ? sorted : with_more_columns(sorted, {column()});
  }

  const top_n_spec& spec_;
  closing_rule closing_;
  std::vector<sort_key> keys_;
};

class gathering_emitter final : public emitter {
 public:
  void emit(std::size_t /*output*/, batch rows) override {
    if (!rows.empty()) parts.push_back(std::move(rows));
  }
  std::size_t budget() const override { return SIZE_MAX; }

  std::vector<batch> parts;
};

}  // namespace

batch run_to_end(const stage_plan& plan, const batch& rows, const column_mask& wanted) {
  const std::unique_ptr<stage> made = plan.make({.wanted = {wanted}});
  gathering_emitter out;
  const auto drain = [&] {
    while (made->pending() != pending_work::none) made->resume(out);
  };
  made->on_batch(0, rows, out);
  drain();
  made->on_end(rows.times()[rows.rows().back()], out);
  drain();
  return concatenate(out.parts);
}

std::unique_ptr<change_operator> make_row_operator(const operator_setup& setup) {
  const auto& op = setup.step().op;
  if (const auto* spec = std::get_if<project_spec>(&op))
    return std::make_unique<changing_projection>(setup, *spec);
  if (const auto* windows = std::get_if<grid_step>(&op))
    return std::make_unique<changing_windows>(windows->grid, setup.use().columns);
  if (const auto* spec = std::get_if<unnest_spec>(&op))
    return std::make_unique<changing_unnest>(setup, *spec);
  if (const auto* retime = std::get_if<retime_step>(&op))
    return std::make_unique<changing_time>(setup.input().columns, retime->column);
  if (const auto* rank = std::get_if<rank_step>(&op))
    return std::make_unique<changing_order>(rank->ranks, setup.use().order);
  if (std::holds_alternative<rowtime_step>(op)) return std::make_unique<changing_rowtime>();
  CEP_ASSERT(std::holds_alternative<union_step>(op));
  return std::make_unique<changing_union>();
}

}  // namespace cep
