#include "libcep/operators/pattern/matcher.hpp"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

namespace cep::recognition {
namespace {

constexpr std::uint32_t no_match = row_header::no_match;
/// Finding equal cohorts costs more than a step of them does.
constexpr row_number rows_between_merges = 8;
/// Over so few rows it is quicker to try each start on its own.
constexpr std::uint64_t short_backlog = 8;
constexpr std::uint64_t group_growth = 4;

std::uint32_t distance(row_number from, row_number to) {
  return static_cast<std::uint32_t>(to - from);
}

/// A match that the leader found after the two were joined is the follower's too.
std::uint32_t inherited_length(const row_header& follower, const row_header& leader) {
  if (leader.length == no_match) return follower.length;
  const std::uint32_t length = follower.leader + leader.length;
  return length > follower.joined ? length : follower.length;
}

}  // namespace

ending ending_of(const decision& found) {
  if (found.kind == decision::form::timeout) return ending::unfinished;
  return found.kind == decision::form::match_at_end ? ending::accepted_at_end : ending::accepted;
}

matcher::matcher(const pattern_spec& spec, automaton& states, const engine_options& options)
    : spec_(spec),
      states_(states),
      max_partial_matches_(options.max_partial_matches),
      independent_(spec.skip == skip_rule::to_next_row &&
                   spec.rows != match_output::with_unmatched &&
                   !spec.uses(term_form::match_number)),
      needs_number_(spec.conditions_use(term_form::match_number)) {}

void matcher::expire(partition& part, position through) {
  expired_ = through;
  decide_starts(part);
  advance(part);
  expired_.reset();
}

void matcher::finish(partition& part) {
  ended_ = true;
  decide_starts(part);
  advance(part);
  ended_ = false;
}

void matcher::advance(partition& part) {
  while (part.cursor < part.visible) {
    if (part.tried_count == 1 && !independent_) {
      run_front_alone(part);
    } else {
      step(part);
      decide_starts(part);
    }
  }
}

inline void matcher::add_cohort(partition& part) {
  const transition start = states_.start(part.cursor);
  part.rows.at(part.cursor).header().length = start.accepted ? 0 : no_match;
  part.cohorts.push_back({part.cursor, part.cursor, start.next});
}

/// What step and decide_starts come to for one start, which is how most rows are taken.
inline void matcher::run_front_alone(partition& part) {
  if (part.cohorts.empty()) add_cohort(part);
  row_header& front = part.rows.at(part.front).header();
  state_id state = part.cohorts.front().state;
  states_.defined().set_match_number(part.matches + 1);
  do {
    const transition taken = states_.step(state, {&part.rows, part.cursor++});
    front.length = taken.accepted ? distance(part.front, part.cursor) : front.length;
    state = taken.next;
    if (states_.thread_count(state) > max_partial_matches_) states_.refuse_partial_matches();
  } while (state != no_threads && part.cursor < part.visible);
  if (state == no_threads) {
    part.cohorts.pop_back();
    conclude(part, {part.front, front.length, false});
    return try_next_starts(part);
  }
  front.open = true;
  part.cohorts.front().state = state;
  if (ended_ || expired_) decide_starts(part);
}

void matcher::step(partition& part) {
  if (part.cursor < part.tried_end || independent_) add_cohort(part);
  const row_number row = part.cursor++;
  std::size_t threads = 0;
  if (part.asleep) {
    part.asleep->wake_for(states_.defined().traits_of(part.rows.at(row)), part.cohorts);
    threads = part.asleep->threads();
  }
  cohort* kept = part.cohorts.data();
  for (const cohort& each : part.cohorts) {
    const transition taken = states_.step(each.state, {&part.rows, row});
    row_header& root = part.rows.at(each.root).header();
    root.length = taken.accepted ? distance(each.root, row + 1) : root.length;
    root.open = taken.next != no_threads;
    if (independent_ && !root.open) closed_.push_back(each);
    threads += states_.thread_count(taken.next);
    *kept = {each.first, each.root, taken.next};
    kept += root.open ? 1 : 0;
  }
  part.cohorts.erase(kept, part.cohorts.end());
  if (!closed_.empty()) report_closed(part);
  const bool is_due = row % rows_between_merges == 0 && part.cohorts.size() > 2;
  if (threads > max_partial_matches_ && part.asleep) part.asleep->wake_all(part.cohorts);
  if (is_due || threads > max_partial_matches_) merge_cohorts(part);
  if (is_due && states_.defined().has_key()) put_idle_cohorts_to_sleep(part, row);
}

void matcher::put_idle_cohorts_to_sleep(partition& part, row_number row) {
  cohort* kept = part.cohorts.data();
  for (const cohort& each : part.cohorts) {
    if (const auto wait = states_.idle_wait(each.state, {&part.rows, row})) {
      if (!part.asleep) part.asleep = std::make_unique<sleeping_cohorts>();
      part.asleep->add(each, states_.thread_count(each.state), *wait);
    } else {
      *kept++ = each;
    }
  }
  part.cohorts.erase(kept, part.cohorts.end());
}

void matcher::merge_cohorts(partition& part) {
  absl::flat_hash_map<absl::string_view, cohort*> latest;
  std::size_t threads = 0;
  for (auto each = part.cohorts.rbegin(); each != part.cohorts.rend(); ++each) {
    const auto [known, is_new] = latest.try_emplace(states_.bytes_of(each->state), &*each);
    if (is_new) {
      threads += states_.thread_count(each->state);
      continue;
    }
    cohort& leader = *known->second;
    row_header& follower = part.rows.at(each->root).header();
    follower.leader = distance(each->root, leader.root);
    follower.joined = distance(each->root, part.cursor);
    leader.first = std::min(leader.first, each->first);
    states_.release(std::exchange(each->state, no_threads));
  }
  if (threads > max_partial_matches_) states_.refuse_partial_matches();
  const auto is_merged = [](const cohort& each) { return each.state == no_threads; };
  part.cohorts.erase(std::remove_if(part.cohorts.begin(), part.cohorts.end(), is_merged),
                     part.cohorts.end());
}

void matcher::decide_starts(partition& part) {
  if (ended_ && part.cursor == part.visible) {
    if (part.asleep) part.asleep->wake_all(part.cohorts);
    for (const cohort& each : part.cohorts) {
      if (states_.finisher(each.state) == 0) continue;
      part.rows.at(each.root).header().length = distance(each.root, part.cursor);
    }
  }
  const row_number was = part.front;
  const row_number limit = independent_ ? part.cursor : std::min(part.cursor, part.tried_end);
  while (part.front < limit) {
    const outcome result = outcome_of(part, part.front);
    if (result.open && !has_expired(part)) break;
    conclude(part, result);
  }
  if (part.front == was) return;
  if (part.asleep) part.asleep->wake_before(part.front, part.cohorts);
  auto* skipped = part.cohorts.begin();
  for (; skipped != part.cohorts.end() && skipped->root < part.front; ++skipped) {
    states_.release(skipped->state);
  }
  part.cohorts.erase(part.cohorts.begin(), skipped);
  if (!independent_ && part.front >= part.tried_end) try_next_starts(part);
}

inline void matcher::try_next_starts(partition& part) {
  const std::uint64_t behind = part.visible - part.front;
  part.tried_count = behind <= short_backlog || needs_number_
                         ? 1
                         : std::min(group_growth * part.tried_count, behind);
  part.tried_end = part.front + part.tried_count;
  part.cursor = part.front;
}

inline bool matcher::has_expired(partition& part) const {
  if ((!ended_ && !expired_) || part.cursor < part.visible) return false;
  return ended_ || states_.format().position_of(part.rows.at(part.front)) <= *expired_;
}

inline matcher::outcome matcher::outcome_of(partition& part, row_number start) {
  const row_header& own = part.rows.at(start).header();
  if (own.leader == 0) return {start, own.length, own.open};
  follow_leaders(part.rows, start);
  const row_header& root = part.rows.at(start + own.leader).header();
  return {start + own.leader, inherited_length(own, root), root.open};
}

/// Points each start on the way from this one straight at the root.
void matcher::follow_leaders(row_store& rows, row_number start) {
  path_.clear();
  for (row_number at = start; rows.at(at).header().leader != 0; at += rows.at(at).header().leader) {
    path_.push_back(at);
  }
  for (std::size_t i = path_.size() - 1; i-- > 0;) {
    row_header& follower = rows.at(path_[i]).header();
    const row_header& leader = rows.at(path_[i + 1]).header();
    follower.length = inherited_length(follower, leader);
    follower.joined = follower.leader + leader.joined;
    follower.leader += leader.leader;
  }
}

inline void matcher::conclude(partition& part, const outcome& result) {
  using enum decision::form;
  const row_number start = part.front++;
  if (result.length == no_match) {
    if (spec_.show_timeouts && result.open)
      add(timeout, start, distance(start, part.cursor), part.matches + 1);
    if (spec_.rows == match_output::with_unmatched && start >= part.covered) {
      add(unmatched_row, start, 0);
    }
    return;
  }
  if (independent_ && !result.open) return;
  const row_number end = start + result.length;
  const decision& found = add(ended_ && end == part.visible ? match_at_end : match, start,
                              result.length, ++part.matches);
  part.covered = std::max(part.covered, end);
  if (result.length == 0 || spec_.skip == skip_rule::to_next_row) return;
  part.front = spec_.skip == skip_rule::past_last_row ? end : skip_target(part, found);
}

row_number matcher::skip_target(partition& part, const decision& match) {
  states_.defined().set_match_number(match.number);
  std::optional<std::size_t> target;
  for (const label_run& run : states_.label(part, match.start, match.length, ending_of(match))) {
    if (!spec_.skip_target.variables[states_.steps()[run.taken_at].variable]) continue;
    target = spec_.skip_target.from_first ? target.value_or(run.first) : run.end - 1;
  }
  if (target.value_or(0) > 0) return match.start + *target;
  throw run_error(std::string("AFTER MATCH SKIP TO names ") +
                  (target ? "a match's first row, so the search would never move on"
                          : "a variable that has no row in a match") +
                  "; skip to another variable, TO NEXT ROW or PAST LAST ROW");
}

void matcher::report_closed(partition& part) {
  starts_.clear();
  for (const cohort& each : closed_) {
    for (row_number start = std::max(each.first, part.front); start <= each.root; ++start) {
      const outcome result = outcome_of(part, start);
      if (result.root == each.root && result.length != no_match) starts_.push_back(start);
    }
  }
  closed_.clear();
  std::ranges::sort(starts_);
  for (const row_number start : starts_) {
    add(decision::form::match, start, outcome_of(part, start).length);
  }
}

inline const decision& matcher::add(decision::form kind, row_number start, std::uint32_t length,
                                    std::int64_t number) {
  decisions.push_back({place_, start, number, length, key_, kind});
  return decisions.back();
}

void matcher::save(const partition& part, encoder& out) const {
  out.write<progress>(part);
  states_.format().save(part.rows, out);
  cohort_list cohorts = part.cohorts;
  if (part.asleep) part.asleep->list_all(cohorts);
  out.write_count(cohorts.size());
  for (const cohort& each : cohorts) {
    out.write(each.first);
    out.write(each.root);
    out.write_text(states_.bytes_of(each.state));
  }
}

void matcher::load(partition& part, decoder& in) {
  static_cast<progress&>(part) = in.read<progress>();
  states_.format().load(part.rows, in);
  decoder::expect(part.rows.first() <= part.front && part.front <= part.cursor &&
                  part.cursor == part.visible && part.visible <= part.rows.end());
  part.cohorts.resize(in.read_count());
  for (cohort& each : part.cohorts) {
    each = {in.read<row_number>(), in.read<row_number>(), states_.load(in.read_text())};
    decoder::expect(each.root >= part.front && each.root < part.cursor);
  }
}

}  // namespace cep::recognition
