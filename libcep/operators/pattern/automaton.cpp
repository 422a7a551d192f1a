#include "libcep/operators/pattern/automaton.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace cep::recognition {
namespace {

// Past these a table would take too long to make, or fall out of the cache.
constexpr std::size_t max_table_tests = 8;
constexpr std::size_t max_table_entries = std::size_t{1} << 15U;
constexpr std::size_t max_table_work = std::size_t{1} << 20U;
/// Finding out whether threads are idle costs as much as a step of them.
constexpr std::size_t rows_between_waits = 4;
/// To look at so many rows costs less than to index them.
constexpr row_number short_wait = 32;

}  // namespace

automaton::automaton(const pattern_spec& spec, const program& steps, const engine_options& options)
    : steps_(steps), options_(options), conditions_(spec, steps), next_(steps) {
  share();
  for (const edge place : {edge::inside, edge::start}) {
    next_.clear();
    next_.add({}, {}, place);
    starts_[place == edge::start ? 1 : 0] = {share(), next_.accepted()};
  }
  if (conditions_.are_all_tests() && conditions_.test_count() <= max_table_tests) tabulate();
}

/// Fills `next_`. `take` gives a thread's memory if it can take the row.
template <class Take>
void automaton::follow(state_id from, Take take) {
  next_.clear();
  std::uint32_t parent = 0;
  for (std::string_view rest = lists_[from]; !rest.empty() && !next_.accepted();) {
    const thread runner = take_thread(rest);
    ++parent;
    if (steps_[runner.at].kind != instruction::op::row) continue;
    if (const cell_view memory = take(runner)) {
      next_.add({runner.at + 1, memory.bytes()}, {parent, runner.at}, edge::inside);
    }
  }
}

state_id automaton::share() {
  const auto [known, is_new] = shared_.try_emplace(std::string(next_.bytes()), shared_states_);
  if (is_new) {
    ++shared_states_;
    lists_.emplace_back(next_.bytes());
    sizes_.push_back(static_cast<std::uint32_t>(next_.size()));
  }
  return known->second;
}

void automaton::tabulate() {
  test_count_ = conditions_.test_count();
  for (std::size_t entry = 0; entry >> test_count_ < shared_states_; ++entry) {
    if (entry == max_table_entries || next_.work() > max_table_work) {
      table_ = {};
      return;
    }
    follow(static_cast<state_id>(entry >> test_count_), [&](const thread& runner) {
      const auto test = conditions_.test_of(steps_[runner.at].variable);
      return !test || (entry >> *test & 1U) != 0 ? cell_view(runner.memory) : cell_view();
    });
    table_.push_back({share(), next_.accepted()});
    origins_of_entry_.push_back(origins_.size());
    origins_.insert(origins_.end(), next_.origins().begin(), next_.origins().end());
  }
}

transition automaton::run_threads(state_id from, row_place row) {
  follow(from, [&](const thread& runner) {
    if (next_.size() > options_.max_partial_matches) refuse_partial_matches();
    return conditions_.take_row(runner, row);
  });
  // With a table, the threads were run only to report a fault.
  if (!table_.empty()) return table_[entry_for(from, row.rows->at(row.row).header())];
  if (next_.size() > 0) return {hold(from, next_.bytes(), next_.size()), next_.accepted()};
  release(from);
  return {no_threads, next_.accepted()};
}

std::optional<key_wait> automaton::idle_wait(state_id state, row_place row) {
  const std::optional<key_wait> wait = conditions_.wait_of(lists_[state], row.rows->at(row.row));
  if (!wait) return std::nullopt;
  follow(state, [&](const thread& runner) { return conditions_.take_row(runner, row); });
  return !next_.accepted() && next_.bytes() == lists_[state] ? wait : std::nullopt;
}

state_id automaton::hold(state_id reused, std::string_view bytes, std::size_t threads) {
  state_id state = reused;
  if (state < shared_states_) {
    if (unused_.empty()) {
      unused_.push_back(static_cast<state_id>(lists_.size()));
      lists_.emplace_back();
      sizes_.emplace_back();
    }
    state = unused_.back();
    unused_.pop_back();
  }
  own_bytes_ += bytes.size() - lists_[state].size();
  if (lists_[state] != bytes) lists_[state] = bytes;
  sizes_[state] = static_cast<std::uint32_t>(threads);
  return state;
}

void automaton::recycle(state_id state) {
  constexpr std::size_t most_bytes_kept = 256;
  std::string& list = lists_[state];
  own_bytes_ -= list.size();
  list.clear();
  if (list.capacity() > most_bytes_kept) list.shrink_to_fit();
  unused_.push_back(state);
}

state_id automaton::load(std::string_view bytes) {
  if (const auto known = shared_.find(bytes); known != shared_.end()) return known->second;
  decoder::expect(table_.empty());
  std::size_t threads = 0;
  for (std::string_view rest = bytes; !rest.empty(); ++threads) {
    decoder::expect(take_thread(rest).at < steps_.size());
  }
  return hold(no_threads, bytes, threads);
}

std::uint32_t automaton::finisher(state_id state) {
  std::uint32_t index = 0;
  next_.clear();
  for (std::string_view rest = lists_[state]; !rest.empty() && !next_.accepted(); ++index) {
    const address at = take_thread(rest).at;
    if (steps_[at].kind == instruction::op::at_end) next_.add({at}, {}, edge::end);
  }
  return next_.accepted() ? index : 0;
}

/// Steps over the rows again, and notes where the threads come from.
state_id automaton::trace(labelled_rows& part, row_number start, std::uint32_t length) {
  state_id state = this->start(start).next;
  if (!table_.empty()) {
    stretches_.resize(length);
    for (std::uint32_t i = 0; i < length; ++i) {
      const std::size_t entry = entry_for(state, part.rows.at(start + i).header());
      stretches_[i] = {i, origins_of_entry_[entry]};
      state = table_[entry].next;
    }
    return state;
  }
  origins_.clear();
  stretches_.clear();
  // In a long run, one row's are nearly always those of the row before.
  const auto note_origins = [&](row_number row) {
    if (!stretches_.empty() &&
        std::ranges::equal(std::span(origins_).subspan(stretches_.back().origins), next_.origins()))
      return;
    stretches_.push_back({static_cast<std::uint32_t>(row - start), origins_.size()});
    origins_.insert(origins_.end(), next_.origins().begin(), next_.origins().end());
  };
  for (row_number next = start, end = start + length; next < end;) {
    const row_place row{&part.rows, next++};
    state = run_threads(state, row).next;
    note_origins(row.row);
    const bool is_due = conditions_.has_key() && (next - start) % rows_between_waits == 0;
    if (const auto wait = is_due ? idle_wait(state, row) : std::nullopt) {
      note_origins(next);
      next = end_of_wait(part, *wait, next, end);
    }
    if (origins_.size() * sizeof(origin) > options_.max_state_bytes) {
      throw run_error("the ways of making one match take more than engine.max_state_bytes");
    }
  }
  return state;
}

/// The first of these rows that the wait does not cover, or else `end`.
row_number automaton::end_of_wait(labelled_rows& part, const key_wait& wait, row_number from,
                                  row_number end) const {
  row_number row = from;
  for (; row < end && wait.covers(conditions_.traits_of(part.rows.at(row))); ++row) {
    if (row - from < short_wait) continue;
    if (!part.finder) part.finder = std::make_unique<row_finder>();
    return part.finder->first_uncovered(conditions_, wait, {&part.rows, row}, end);
  }
  return row;
}

std::span<const label_run> automaton::label(labelled_rows& part, row_number start,
                                            std::uint32_t length, ending wanted) {
  const state_id state = trace(part, start, length);
  std::uint32_t index = wanted == ending::unfinished ? 1 : 0;
  if (wanted == ending::accepted_at_end) index = finisher(state);
  release(state);
  labels_.clear();
  std::uint32_t end = length;
  for (std::size_t i = stretches_.size(); i-- > 0;) {
    for (const stretch rows = stretches_[i]; end > rows.first;) {
      const origin from = origins_[rows.origins + index];
      // A thread that comes from itself has done so all through the stretch.
      const std::uint32_t first = from.parent == index ? rows.first : end - 1;
      if (labels_.empty() || labels_.back().taken_at != from.taken_at) {
        labels_.push_back({first, end, from.taken_at});
      }
      end = labels_.back().first = first;
      index = from.parent;
    }
  }
  std::reverse(labels_.begin(), labels_.end());
  return {labels_.data(), labels_.size()};
}

void automaton::refuse_partial_matches() const {
  throw run_error(
      fmt::format("one partition has over {} partial matches; bound the pattern with WITHIN or "
                  "narrower conditions, or raise engine.max_partial_matches",
                  options_.max_partial_matches));
}

}  // namespace cep::recognition
