// Makes aggregate_states from a struct that is the state of one group. user_aggregate.hpp says what
// such a struct looks like.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "libcep/operators/aggregate/aggregate_states.hpp"
#include "libcep/operators/aggregate/catalog.hpp"
#include "libcep/operators/held_value.hpp"
#include "libcep/operators/large_array.hpp"

namespace cep {
namespace detail {

/// A function from a row of the column to the argument that a state's add takes.
template <class T>
auto argument_reader(const column* values) {
  if constexpr (std::is_same_v<T, cell>) {
    return [values](row_index row) { return cell{values, row}; };
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    return [values](row_index row) { return values->text(row); };
  } else if constexpr (std::is_same_v<T, bool>) {
    return [at = values->booleans().data()](row_index row) { return at[row] != 0; };
  } else if constexpr (std::is_same_v<T, double>) {
    return [at = values->reals().data()](row_index row) { return at[row]; };
  } else if constexpr (std::is_same_v<T, timestamp>) {
    return [at = values->integers().data()](row_index row) { return from_nanos(at[row]); };
  } else {
    static_assert(std::is_same_v<T, std::int64_t> || std::is_same_v<T, duration>);
    return [at = values->integers().data()](row_index row) { return T{at[row]}; };
  }
}

template <class T>
[[gnu::always_inline]] inline void append_result(column_builder& out, const T& result) {
  if constexpr (requires { result.append_to(out); }) {
    result.append_to(out);
  } else if constexpr (requires { result.has_value(); }) {
    result.has_value() ? out.append(*result) : out.append_null();
  } else {
    out.append(result);
  }
}

template <class Class, class... Arguments>
std::tuple<std::remove_cvref_t<Arguments>...> arguments_of(void (Class::*)(Arguments...));

/// The parameter types of State::add, as a tuple.
template <class State>
using arguments_tuple = decltype(arguments_of(&State::add));

template <class State>
concept owns_memory = requires(const State& state) {
  state.heap_bytes();
};

/// Such a state has a table, in which it can fetch the place of a number that it is about to get.
template <class State>
concept fetches_ahead = requires(const State& state) {
  state.prefetch_place(std::int64_t{});
};

template <class State>
concept removes_exactly = requires(State& state) {
  state.remove(state);
};

}  // namespace detail

template <class State>
class state_array final : public aggregate_states {
 public:
  explicit state_array(State empty) : empty_(std::move(empty)) {}

  void grow(std::size_t slots) override { states_.resize(slots, empty_); }

  void add(std::span<const column> arguments, std::span<const row_index> rows,
           const slot_id* slots) override {
    const auto add_row = adder(arguments.data(), argument_indexes());
    State* const states = states_.data();
    std::size_t i = 0;
    for (; is_large() && i + fetch_ahead < rows.size(); ++i) {
      __builtin_prefetch(states + slots[i + fetch_ahead]);
      add_row(states[slots[i]], rows[i]);
    }
    for (; i < rows.size(); ++i) add_row(states[slots[i]], rows[i]);
  }

  void run(std::span<const column> arguments, std::span<const aggregate_step> steps,
           column_builder& results) override {
    std::optional<decltype(adder(nullptr, argument_indexes()))> add_row;
    if (arguments.size() >= argument_count) {
      add_row.emplace(adder(arguments.data(), argument_indexes()));
    }
    const std::size_t fetched = is_large() ? steps.size() : 0;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (i + fetch_ahead < fetched) __builtin_prefetch(&states_[far_slot(steps[i + fetch_ahead])]);
      if constexpr (detail::fetches_ahead<State>) {
        const aggregate_step& soon = steps[std::min(i + fetch_ahead / 2, steps.size() - 1)];
        if (add_row && soon.op == aggregate_op::add)
          states_[soon.target].prefetch_place(arguments[0].integers()[soon.source]);
      }
      const aggregate_step& step = steps[i];
      if (step.op != aggregate_op::add) {
        take(step, results);
      } else if (add_row) {
        (*add_row)(states_[step.target], step.source);
      }
    }
  }

  void save(slot_id slot, encoder& out) const override { states_[slot].save(out); }
  void load(slot_id slot, decoder& in) override {
    change(states_[slot], [&](State& state) { state.load(in); });
  }

  std::size_t memory_bytes(std::size_t slots_in_use) const override {
    return counted_bytes(slots_in_use * sizeof(State), states_.memory_bytes()) + heap_bytes_;
  }

 private:
  using argument_types = detail::arguments_tuple<State>;
  static constexpr std::size_t argument_count = std::tuple_size_v<argument_types>;
  using argument_indexes = std::make_index_sequence<argument_count>;

  /// States that are too many for the cache are fetched so far ahead, so that the misses overlap.
  static constexpr std::size_t fetch_ahead = 32;
  bool is_large() const { return states_.size() > 8192; }

  /// The slot of the step that is least likely to be in the cache, or any if it is to be ignored.
  static slot_id far_slot(const aggregate_step& step) {
    if constexpr (detail::removes_exactly<State>) {
      return step.op == aggregate_op::fold ? 0 : step.target;
    }
    return step.op == aggregate_op::folded_result ? step.source : step.target;
  }

  template <std::size_t... Index>
  auto adder([[maybe_unused]] const column* arguments, std::index_sequence<Index...> /*indexes*/) {
    const std::tuple readers{
        detail::argument_reader<std::tuple_element_t<Index, argument_types>>(arguments + Index)...};
    return [this, readers](State& target, [[maybe_unused]] row_index row) {
      static_cast<void>(readers);
      this->change(target, [&](State& state) { state.add(std::get<Index>(readers)(row)...); });
    };
  }

  template <class Change>
  void change(State& state, Change apply) {
    if constexpr (detail::owns_memory<State>) heap_bytes_ -= state.heap_bytes();
    apply(state);
    if constexpr (detail::owns_memory<State>) heap_bytes_ += state.heap_bytes();
  }

  void merge(State& target, slot_id later) {
    change(target, [&](State& state) { state.merge(states_[later]); });
  }

  /// Swapping, unlike assigning, is sure to give back the memory of a long text.
  void clear(State& target) {
    change(target, [&](State& state) {
      State fresh = empty_;
      std::swap(state, fresh);
    });
  }

  void take(const aggregate_step& step, column_builder& results) {
    State& target = states_[step.target];
    if (step.op == aggregate_op::result) return detail::append_result(results, target.result());
    if (step.op == aggregate_op::clear) return clear(target);
    if (step.op == aggregate_op::enter) return merge(target, step.source);
    if constexpr (detail::removes_exactly<State>) {
      if (step.op == aggregate_op::leave) {
        change(target, [&](State& state) { state.remove(states_[step.source]); });
      } else if (step.op == aggregate_op::folded_result) {
        detail::append_result(results, target.result());
      }
    } else if (step.op == aggregate_op::fold) {
      merge(target, step.source);
    } else if (step.op == aggregate_op::restart) {
      clear(target);
    } else if (step.op == aggregate_op::folded_result) {
      State whole = states_[step.source];
      whole.merge(target);
      detail::append_result(results, whole.result());
    }
  }

  State empty_;
  large_array<State> states_;
  std::size_t heap_bytes_ = 0;
};

/// An aggregate whose groups each start as a copy of `empty`.
template <class State>
bound_aggregate aggregate_of(data_type result, State empty = {}) {
  return {.result = result,
          .make = [empty = std::move(empty)]() -> std::unique_ptr<aggregate_states> {
            return std::make_unique<state_array<State>>(empty);
          }};
}

}  // namespace cep
