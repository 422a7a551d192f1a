#include "libcep/operators/aggregate/aggregate_set.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// Tells which rows an aggregate counts.
class row_test {
 public:
  row_test(const aggregate_call& call, const batch& rows) {
    const auto refuse_nulls = [&](const column& values) {
      if (values.may_have_nulls()) validities_.push_back(values.validity().data());
    };
    for (const std::size_t index : call.arguments) {
      if (call.function.skips_nulls) refuse_nulls(rows.column_at(index));
    }
    if (call.filter) {
      refuse_nulls(rows.column_at(*call.filter));
      flags_ = rows.column_at(*call.filter).booleans().data();
    }
  }

  bool passes_all() const { return flags_ == nullptr && validities_.empty(); }

  /// 1 or 0, so that the caller needs no branch.
  std::size_t passes(row_index row) const {
    std::uint64_t passed = flags_ == nullptr ? 1 : flags_[row];
    for (const std::uint64_t* valid : validities_) passed &= valid[row / 64] >> (row % 64);
    return passed & 1U;
  }

 private:
  const std::uint8_t* flags_ = nullptr;
  std::vector<const std::uint64_t*> validities_;
};

/// Only the batch's rows are set, since it may be a small slice of long columns.
column widen(const column& integers, const batch& rows) {
  buffer<double> reals(rows.rows().back() + std::size_t{1});
  const auto from = integers.integers();
  for (const row_index row : rows.rows()) reals[row] = static_cast<double>(from[row]);
  return {data_type::real, reals.share()};
}

/// `copies` holds them if they cannot be used where they are.
std::span<const column> arguments_of(const aggregate_call& call, const batch& rows,
                                     std::vector<column>& copies) {
  if (call.arguments.size() == 1 && call.function.widened.empty()) {
    return {&rows.column_at(call.arguments[0]), 1};
  }
  for (const std::size_t index : call.arguments) copies.push_back(rows.column_at(index));
  for (const std::size_t i : call.function.widened) copies[i] = widen(copies[i], rows);
  return copies;
}

std::string state_name(const aggregate_call& call, const schema& input) {
  return describe(call, input) + describe_types(input, call.arguments);
}

}  // namespace

aggregate_set::aggregate_set(const std::vector<aggregate_call>& calls, column_ids ids)
    : ids_(std::move(ids)) {
  for (const aggregate_call& call : calls) {
    members_.push_back({call, call.function.make(), column_builder(call.function.result)});
  }
  for (member& aggregate : members_) loaded_.push_back(&aggregate);
}

void aggregate_set::grow() {
  if (grown_to_ == slot_limit_) return;
  grown_to_ = slot_limit_;
  for (member& aggregate : members_) aggregate.states->grow(slot_limit_);
}

void aggregate_set::add(const batch& rows, std::span<const slot_id> slots) {
  run();
  for (member& aggregate : members_) add(aggregate, rows, slots);
}

void aggregate_set::add(member& aggregate, const batch& rows, std::span<const slot_id> slots) {
  std::vector<column> copies;
  const std::span<const column> arguments = arguments_of(aggregate.call, rows, copies);
  const row_test test(aggregate.call, rows);
  if (test.passes_all()) return aggregate.states->add(arguments, rows.rows(), slots.data());
  kept_rows_.resize(rows.size());
  kept_slots_.resize(rows.size());
  std::size_t kept = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    kept_rows_[kept] = rows.rows()[i];
    kept_slots_[kept] = slots[i];
    kept += test.passes(rows.rows()[i]);
  }
  aggregate.states->add(arguments, {kept_rows_.data(), kept}, kept_slots_.data());
}

void aggregate_set::run(const batch& rows) {
  grow();
  if (steps_.empty()) return;
  const auto results = static_cast<std::size_t>(std::ranges::count_if(steps_, [](const auto& step) {
    return step.op == aggregate_op::result || step.op == aggregate_op::folded_result;
  }));
  for (member& aggregate : members_) {
    if (results > 0) aggregate.results.reserve(aggregate.results.size() + results);
    aggregate.missed.follow(steps_, aggregate.results.size());
    try {
      run(aggregate, rows);
    } catch (const run_error& failure) {
      throw run_error(in_quotes(aggregate.call.name) + ": " + failure.what());
    }
  }
  steps_.clear();
}

void aggregate_set::run(member& aggregate, const batch& rows) {
  if (rows.empty()) return aggregate.states->run({}, steps_, aggregate.results);
  std::vector<column> copies;
  const std::span<const column> arguments = arguments_of(aggregate.call, rows, copies);
  const row_test test(aggregate.call, rows);
  if (test.passes_all()) return aggregate.states->run(arguments, steps_, aggregate.results);
  kept_steps_.resize(steps_.size());
  aggregate_step* kept = kept_steps_.data();
  for (const aggregate_step& step : steps_) {
    *kept = step;
    kept += step.op == aggregate_op::add ? test.passes(step.source) : 1;
  }
  aggregate.states->run(arguments, {kept_steps_.data(), kept}, aggregate.results);
}

std::vector<column> aggregate_set::take_results() {
  std::vector<column> results;
  results.reserve(members_.size());
  for (member& aggregate : members_) {
    results.push_back(aggregate.missed.blank(aggregate.results.finish()));
  }
  return results;
}

void aggregate_set::save(slot_id slot, encoder& out) const {
  constexpr std::size_t most_measured_bytes = 4096;
  for (const member& aggregate : members_) {
    const std::size_t start = measured_.bytes().size();
    aggregate.states->save(slot, measured_);
    out.write(aggregate.missed.panes_in(slot));
    out.write_text(std::string_view(measured_.bytes()).substr(start));
    if (measured_.bytes().size() > most_measured_bytes) measured_.finish();
  }
}

slot_id aggregate_set::load(decoder& in, std::uint32_t panes) {
  const slot_id slot = allocate();
  load_into(slot, in, panes);
  return slot;
}

void aggregate_set::load_into(slot_id slot, decoder& in, std::uint32_t panes) {
  run();
  for (member* aggregate : loaded_) {
    const auto missed = in.read<std::uint32_t>();
    decoder state(in.read_text());
    if (aggregate == nullptr) continue;
    aggregate->missed.set(slot, missed);
    aggregate->states->load(slot, state);
    decoder::expect(state.at_end());
  }
  for (member* aggregate : not_loaded_) aggregate->missed.set(slot, panes);
}

void aggregate_set::load_ids(const schema& input, decoder& in) {
  const std::optional<column_ids> saved = read_ids(in);
  match_saved(saved ? *saved : read_named(input, in));
}

/// Format 1 lists aggregates by their text. One that this set lacks is given the id 0.
column_ids aggregate_set::read_named(const schema& input, decoder& in) const {
  std::multimap<std::string, std::uint64_t, std::less<>> unclaimed;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    unclaimed.emplace(state_name(members_[i].call, input), ids_[i]);
  }
  return read_list(in, [&](decoder& names) -> std::uint64_t {
    const auto [first, end] = unclaimed.equal_range(names.read_text());
    return first == end ? 0 : unclaimed.extract(first).mapped();
  });
}

void aggregate_set::match_saved(const column_ids& saved) {
  loaded_.assign(saved.size(), nullptr);
  not_loaded_.clear();
  const auto places = find_ids(ids_, saved);
  for (std::size_t i = 0; i < members_.size(); ++i) {
    (places[i] ? loaded_[*places[i]] : not_loaded_.emplace_back()) = &members_[i];
  }
}

void aggregate_set::inherit(aggregate_set& previous) {
  CEP_ASSERT(slot_limit_ == 0 && previous.steps_.empty());
  match_saved(previous.ids_);
  for (std::size_t i = 0; i < loaded_.size(); ++i) {
    if (loaded_[i] == nullptr) continue;
    std::swap(loaded_[i]->states, previous.members_[i].states);
    std::swap(loaded_[i]->missed, previous.members_[i].missed);
  }
  slot_limit_ = previous.slot_limit_;
  free_ = std::move(previous.free_);
  grow();
  for (member* aggregate : not_loaded_) {
    aggregate->missed = missed_rows(slot_limit_);
    for (const slot_id slot : free_) aggregate->missed.set(slot, 0);
  }
}

void aggregate_set::set_inherited_panes(slot_id slot, std::uint32_t panes) {
  for (member* aggregate : not_loaded_) aggregate->missed.set(slot, panes);
}

std::size_t aggregate_set::memory_bytes() const {
  std::size_t bytes = counted_bytes(0, free_.memory_bytes());
  for (const member& aggregate : members_) {
    bytes += aggregate.states->memory_bytes(slot_limit_ - free_.size());
    bytes += counted_bytes(0, aggregate.missed.memory_bytes());
  }
  return bytes;
}

std::uint64_t aggregate_id(const aggregate_call& call, const column_ids& input) {
  return stable_hash("aggregate", call.function.description, call.function.result,
                     pick_ids(input, call.arguments), call.filter ? input[*call.filter] : 0);
}

column_ids aggregate_ids(const std::vector<aggregate_call>& calls, const column_ids& input) {
  distinct_ids distinct;
  column_ids ids;
  ids.reserve(calls.size());
  for (const aggregate_call& call : calls) ids.push_back(distinct.claim(aggregate_id(call, input)));
  return ids;
}

void mark_read(const aggregate_call& call, column_mask& read) {
  mark(call.arguments, read);
  if (call.filter) read[*call.filter] = true;
}

std::string describe(const aggregate_call& call, const schema& input) {
  return call.function.description + "(" + list_names(input, call.arguments) + ")" +
         (call.filter ? " filter " + input[*call.filter].name : "");
}

}  // namespace cep
