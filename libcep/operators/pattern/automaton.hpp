// Steps a list of threads over one row. Where the conditions depend only on the row and the lists
// are few, all steps are worked out beforehand, and each is then one look-up.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "libcep/operators/pattern/row_finder.hpp"

namespace cep::recognition {

/// A list of threads.
using state_id = std::uint32_t;
inline constexpr state_id no_threads = 0;

struct transition {
  state_id next = no_threads;
  /// Whether a match ends with the row. The threads that are left are preferred to it.
  bool accepted = false;
};

/// Which way of matching some rows is meant.
enum class ending : std::uint8_t {
  accepted,
  /// As above, where the partition ends too.
  accepted_at_end,
  /// The most preferred thread.
  unfinished,
};

/// Neighbouring rows of a match that one instruction takes, by their places in the match.
struct label_run {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
  address taken_at = 0;
};

/// The rows of a partition, and what has been learnt of them by labelling its matches.
struct labelled_rows {
  row_store rows;
  /// Null until a match has a long run of rows that its threads only wait through.
  std::unique_ptr<row_finder> finder;
};

class automaton {
 public:
  automaton(const pattern_spec& spec, const program& steps, const engine_options& options);

  const program& steps() const { return steps_; }
  conditions& defined() { return conditions_; }
  row_format& format() { return conditions_.format(); }

  /// The threads before the row is taken.
  transition start(row_number row) const { return starts_[row == 0 ? 1 : 0]; }

  /// Uses the state up.
  transition step(state_id from, row_place row) {
    const row_header& header = row.rows->at(row.row).header();
    if (table_.empty() || header.fault != row_fault::none) return run_threads(from, row);
    return table_[entry_for(from, header)];
  }
  void release(state_id state) {
    if (state >= shared_states_) recycle(state);
  }

  /// If rows like this one leave the state as it is, and end no match: which rows those are.
  std::optional<key_wait> idle_wait(state_id state, row_place row);

  std::size_t thread_count(state_id state) const { return sizes_[state]; }
  /// Equal for states that behave alike. load is the way back.
  const std::string& bytes_of(state_id state) const { return lists_[state]; }
  state_id load(std::string_view bytes);

  /// The first thread, counting from 1, that accepts if no row follows; 0 if none does.
  std::uint32_t finisher(state_id state);

  /// The instructions that take so many rows from `start` on, in order. They last until the next
  /// call.
  std::span<const label_run> label(labelled_rows& part, row_number start, std::uint32_t length,
                                   ending wanted);

  [[noreturn]] void refuse_partial_matches() const;
  std::size_t memory_bytes() const { return own_bytes_; }

 private:
  /// From this place in a match up to the next stretch, each row has the same thread_list::origins.
  struct stretch {
    std::uint32_t first;
    /// Where they start in `origins_`.
    std::size_t origins;
  };

  std::size_t entry_for(state_id from, const row_header& row) const {
    return (std::size_t{from} << test_count_) + (row.flags[0] & ((1U << test_count_) - 1));
  }

  template <class Take>
  void follow(state_id from, Take take);
  transition run_threads(state_id from, row_place row);
  state_id share();
  state_id hold(state_id reused, std::string_view bytes, std::size_t threads);
  void recycle(state_id state);
  void tabulate();
  state_id trace(labelled_rows& part, row_number start, std::uint32_t length);
  row_number end_of_wait(labelled_rows& part, const key_wait& wait, row_number from,
                         row_number end) const;

  const program& steps_;
  engine_options options_;
  conditions conditions_;
  thread_list next_;

  std::vector<std::string> lists_;
  std::vector<std::uint32_t> sizes_;
  /// States below this never change. Each of the others has one user.
  state_id shared_states_ = 0;
  std::map<std::string, state_id, std::less<>> shared_;
  std::vector<state_id> unused_;
  std::size_t own_bytes_ = 0;
  transition starts_[2];

  std::size_t test_count_ = 0;
  std::vector<transition> table_;
  /// For each entry of the table, where its thread_list::origins start in `origins_`.
  std::vector<std::size_t> origins_of_entry_;
  std::vector<origin> origins_;
  /// Of the match that is being labelled.
  buffer<stretch> stretches_;
  buffer<label_run> labels_;
};

}  // namespace cep::recognition
