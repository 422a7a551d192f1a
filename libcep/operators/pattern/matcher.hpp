// Decides, start by start, where a partition's matches lie.
//
// The earliest undecided start is the *front*. A later one matters only if no match skips it, so at
// first the front runs alone. Once it is decided, the rows are stepped again for the next starts:
// more of them each time, for as long as the front lags behind. Starts that come to have the same
// threads go on as one *cohort*. So neither a long match nor a long failure is quadratic.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "libcep/operators/key_table.hpp"
#include "libcep/operators/pattern/sleeping_cohorts.hpp"

namespace cep::recognition {

/// How far a partition has got. It is saved as it is.
struct progress {
  row_number front = 0;
  /// Starts from this one on are not being tried yet.
  row_number tried_end = 1;
  std::uint64_t tried_count = 1;
  /// The next row for the cohorts to take.
  row_number cursor = 0;
  /// The rows before this one may be taken. The store can be further ahead.
  row_number visible = 0;
  /// The rows before this one are in a match, or have been found not to be.
  row_number covered = 0;
  std::int64_t matches = 0;
};

struct partition : progress, labelled_rows {
  cohort_list cohorts;
  /// The other cohorts, once there have been any.
  std::unique_ptr<sleeping_cohorts> asleep;

  bool is_decided() const { return front == rows.end(); }
};

/// Something to output.
struct decision {
  enum class form : std::uint8_t { match, match_at_end, timeout, unmatched_row, fault };

  position place;
  row_number start = 0;
  /// A timeout has the one that it would have got.
  std::int64_t number = 0;
  std::uint32_t length = 0;
  key_id key = 0;
  form kind = form::match;
};

class matcher {
 public:
  matcher(const pattern_spec& spec, automaton& states, const engine_options& options);

  /// These are given to the decisions that follow.
  void attribute_to(key_id key, position place) {
    key_ = key;
    place_ = place;
  }

  /// Makes one more row visible.
  void take_row(partition& part) {
    ++part.visible;
    advance(part);
  }
  /// Time has run out for the starts at this position and before.
  void expire(partition& part, position through);
  /// No row follows.
  void finish(partition& part);

  void save(const partition& part, encoder& out) const;
  void load(partition& part, decoder& in);

  /// In the order in which they became final.
  std::vector<decision> decisions;

 private:
  struct outcome {
    row_number root;
    std::uint32_t length;
    bool open;
  };

  void advance(partition& part);
  void run_front_alone(partition& part);
  void add_cohort(partition& part);
  void step(partition& part);
  void merge_cohorts(partition& part);
  void put_idle_cohorts_to_sleep(partition& part, row_number row);
  void try_next_starts(partition& part);
  void decide_starts(partition& part);
  bool has_expired(partition& part) const;
  outcome outcome_of(partition& part, row_number start);
  void follow_leaders(row_store& rows, row_number start);
  void conclude(partition& part, const outcome& result);
  row_number skip_target(partition& part, const decision& match);
  void report_closed(partition& part);
  const decision& add(decision::form kind, row_number start, std::uint32_t length,
                      std::int64_t number = 0);

  const pattern_spec& spec_;
  automaton& states_;
  std::size_t max_partial_matches_;
  /// Whether no match bears on another, so that each goes out without waiting for earlier starts.
  bool independent_;
  /// Whether a start cannot be tried before the matches from all earlier ones have been counted.
  bool needs_number_;

  key_id key_ = 0;
  position place_;
  std::optional<position> expired_;
  bool ended_ = false;

  std::vector<cohort> closed_;
  std::vector<row_number> starts_;
  std::vector<row_number> path_;
};

/// How automaton::label is to read a match or a timeout.
ending ending_of(const decision& found);

}  // namespace cep::recognition
