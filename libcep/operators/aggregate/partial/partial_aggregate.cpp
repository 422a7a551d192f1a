#include "libcep/operators/aggregate/partial/partial_aggregate.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>
#include <utility>

#include "libcep/operators/aggregate/aggregate_states.hpp"

namespace cep {
namespace {

/// For an operator that keeps no queue of panes.
class partial_states final : public aggregate_states {
 public:
  explicit partial_states(std::unique_ptr<aggregate_states> whole) : whole_(std::move(whole)) {}

  void grow(std::size_t slots) override { whole_->grow(slots); }

  void add(std::span<const column> arguments, std::span<const row_index> rows,
           const slot_id* slots) override {
    whole_->add(arguments, rows, slots);
  }

  void run(std::span<const column> arguments, std::span<const aggregate_step> steps,
           column_builder& results) override {
    for (auto first = steps.begin();;) {
      const auto result =
          std::ranges::find(first, steps.end(), aggregate_op::result, &aggregate_step::op);
      whole_->run(arguments, {first, result}, results);
      if (result == steps.end()) return;
      encoder state;
      whole_->save(result->target, state);
      results.append(std::string_view(state.bytes()));
      first = result + 1;
    }
  }

  void save(slot_id slot, encoder& out) const override { whole_->save(slot, out); }
  void load(slot_id slot, decoder& in) override { whole_->load(slot, in); }
  std::size_t memory_bytes(std::size_t slots_in_use) const override {
    return whole_->memory_bytes(slots_in_use);
  }

 private:
  std::unique_ptr<aggregate_states> whole_;
};

std::unique_ptr<aggregate_states> make_row_counts() {
  static const bound_aggregate count = aggregate_catalog().bind({.name = "count"});
  return count.make();
}

/// For an operator that adds its rows in batches, and not by steps.
class combined_states final : public aggregate_states {
 public:
  explicit combined_states(const bound_aggregate& whole)
      : whole_(whole.make()), values_(whole.result) {}

  void grow(std::size_t slots) override {
    spare_ = static_cast<slot_id>(slots);
    whole_->grow(slots + 1);
    gaps_->grow(slots);
  }

  void add(std::span<const column> arguments, std::span<const row_index> rows,
           const slot_id* slots) override {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (arguments[0].is_null(rows[i])) {
        gaps_->add({}, rows.subspan(i, 1), slots + i);
        continue;
      }
      decoder part(arguments[0].text(rows[i]));
      whole_->load(spare_, part);
      const std::array<aggregate_step, 2> steps{
          {{aggregate_op::enter, slots[i], spare_}, {aggregate_op::clear, spare_, 0}}};
      whole_->run({}, steps, values_);
    }
  }

  void run(std::span<const column> /*arguments*/, std::span<const aggregate_step> steps,
           column_builder& results) override {
    column_builder counts(data_type::bigint);
    whole_->run({}, steps, values_);
    gaps_->run({}, steps, counts);
    const column values = values_.finish();
    const column gaps = counts.finish();
    for (row_index row = 0; row < values.size(); ++row) {
      gaps.integers()[row] > 0 ? results.append_null() : results.append_row(values, row);
    }
  }

  void save(slot_id slot, encoder& out) const override {
    whole_->save(slot, out);
    gaps_->save(slot, out);
  }
  void load(slot_id slot, decoder& in) override {
    whole_->load(slot, in);
    gaps_->load(slot, in);
  }
  std::size_t memory_bytes(std::size_t slots_in_use) const override {
    return whole_->memory_bytes(slots_in_use) + gaps_->memory_bytes(slots_in_use);
  }

 private:
  std::unique_ptr<aggregate_states> whole_;
  /// Counts the parts that were NULL.
  std::unique_ptr<aggregate_states> gaps_ = make_row_counts();
  /// The slot after the last, which is empty between calls.
  slot_id spare_ = 0;
  column_builder values_;
};

}  // namespace

bool combines_exactly(const aggregate_call& call) {
  const bound_aggregate& function = call.function;
  const std::string_view name =
      std::string_view(function.description).substr(0, function.description.find(' '));
  const auto is_among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  // Of 0.0 and -0.0, the extreme is whichever came first.
  if (is_among({"min", "max", "bool_and", "bool_or"})) return function.result != data_type::real;
  // A sum that can take any row out again has not rounded.
  return function.removes_any_row && is_among({"count", "count_if", "sum", "avg"});
}

aggregate_call partial_of(aggregate_call call) {
  bound_aggregate& function = call.function;
  function.description = "partial " + function.description;
  function.result = data_type::varchar;
  function.make = [make = std::move(function.make)] {
    return std::make_unique<partial_states>(make());
  };
  return call;
}

aggregate_call combined_of(aggregate_call call, std::size_t partials) {
  return {std::move(call.name),
          {.result = call.function.result,
           .description = "combined " + call.function.description,
           .make = [whole = call.function] { return std::make_unique<combined_states>(whole); },
           .skips_nulls = false},
          {partials}};
}

}  // namespace cep
