#include "libcep/flow/merge.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace cep {
namespace {

/// In a backlog longer than this, a batch that selects few of its stored rows is copied, so that it
/// does not keep the others alive.
constexpr std::size_t long_backlog = 16;

row_run run_of(std::size_t lane, std::ptrdiff_t rows) {
  return {static_cast<std::uint32_t>(lane), static_cast<std::uint32_t>(rows)};
}

}  // namespace

std::size_t merge::add_lane(lane_rules rules) {
  ties_comparable_ = ties_comparable_ && rules.rank == 0;
  lanes_.push_back({rules});
  taken_.emplace_back();
  return lanes_.size() - 1;
}

void merge::push(std::size_t lane, batch rows) {
  if (rows.empty()) return;
  advance(lane, rows.position_at(rows.rows().back()));
  auto& batches = lanes_[lane].batches;
  if (batches.size() > long_backlog && rows.size() < rows.stored_rows() / 2) rows = rows.compact();
  waiting_bytes_ += rows.memory_bytes();
  batches.push_back(std::move(rows));
}

void merge::advance(std::size_t lane, position frontier) {
  lanes_[lane].frontier = std::max(lanes_[lane].frontier, frontier);
}

void merge::close(std::size_t lane) { lanes_[lane].closed = true; }

merge::sort_key merge::key_of(std::size_t lane, const batch& rows, row_index row) const {
  const lane_rules& rules = lanes_[lane].rules;
  const position place = rows.position_at(row);
  const column& tie_keys = rows.order().tie_keys;
  return {place.time,
          rules.rank,
          place.tie,
          rules.input,
          tie_keys.present() ? tie_keys.text(row) : std::string_view(),
          lane};
}

inline bool merge::precedes(const cursor& left, const cursor& right) const {
  const timestamp left_time = left.times[*left.next];
  const timestamp right_time = right.times[*right.next];
  if (left_time != right_time) return left_time < right_time;
  if (left.rank != right.rank) return left.rank < right.rank;
  const std::uint64_t left_tie = left.ties == nullptr ? 0 : left.ties[*left.next];
  const std::uint64_t right_tie = right.ties == nullptr ? 0 : right.ties[*right.next];
  return left_tie != right_tie ? left_tie < right_tie : key_of(left) < key_of(right);
}

/// The lowest key that the lane can give after its first few batches; nothing if it can give none.
std::optional<merge::sort_key> merge::bound(std::size_t lane, std::size_t batches_skipped) const {
  const auto& [rules, batches, frontier, closed] = lanes_[lane];
  if (batches_skipped < batches.size()) {
    const batch& rows = batches[batches_skipped];
    return key_of(lane, rows, rows.rows().front());
  }
  if (closed) return std::nullopt;
  const sort_key promised{frontier.time, rules.rank, frontier.tie, rules.input, {}, lane};
  if (batches.empty()) return promised;
  return std::max(promised, key_of(lane, batches.back(), batches.back().rows().back()));
}

bool merge::waits_its_turn(std::size_t lane) const {
  if (!lanes_[lane].rules.takes_turns) return false;
  for (std::size_t other = 0; other < lanes_.size(); ++other) {
    if (lanes_[other].rules.input != lanes_[lane].rules.input) continue;
    if (!lanes_[other].batches.empty() && bound(other, 0) < bound(lane, 0)) return true;
  }
  return false;
}

/// A step looks at the first batch of each lane, and releases the rows that lie below everything
/// that it does not look at.
void merge::find_releasable() {
  cursors_.clear();
  std::optional<sort_key> limit;
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    const bool looked_at = !lanes_[lane].batches.empty() && !waits_its_turn(lane);
    if (looked_at) {
      const batch& rows = lanes_[lane].batches.front();
      const row_index* first = rows.rows().data();
      const auto& ties = rows.order().ties;
      cursors_.push_back({lane, &rows, rows.times().data(), ties.empty() ? nullptr : ties.data(),
                          lanes_[lane].rules.rank, first, first + rows.size()});
    }
    const auto rest = bound(lane, looked_at ? 1 : 0);
    if (rest && (!limit || *rest < *limit)) limit = rest;
  }
  if (!limit) return;
  for (cursor& each : cursors_) {
    const auto released = [&](row_index row) {
      return key_of(each.lane, *each.rows, row) <= *limit;
    };
    if (!released(each.end[-1])) each.end = std::partition_point(each.next, each.end, released);
  }
  std::erase_if(cursors_, [](const cursor& each) { return each.next == each.end; });
}

/// Fills `runs` with lanes as their sources, until two cursors are left. The cursors are a heap,
/// lowest first.
void merge::order_many(buffer<row_run>& runs) {
  std::sort(cursors_.begin(), cursors_.end(),
            [&](const cursor& left, const cursor& right) { return precedes(left, right); });
  const auto lower_child = [&](std::size_t parent) {
    const std::size_t child = 2 * parent + 1;
    const bool second =
        child + 1 < cursors_.size() && precedes(cursors_[child + 1], cursors_[child]);
    return child + (second ? 1 : 0);
  };
  while (cursors_.size() > 2) {
    cursor moving = cursors_.front();
    const row_index* const start = moving.next;
    std::size_t child = lower_child(0);
    do {
      ++moving.next;
    } while (moving.next != moving.end && precedes(moving, cursors_[child]));
    runs.push_back(run_of(moving.lane, moving.next - start));
    if (moving.next == moving.end) {
      moving = cursors_.back();
      cursors_.pop_back();
      child = lower_child(0);
    }
    std::size_t place = 0;
    for (; child < cursors_.size() && precedes(cursors_[child], moving);
         child = lower_child(place)) {
      cursors_[place] = cursors_[child];
      place = child;
    }
    cursors_[place] = moving;
  }
}

/// A join's two inputs alternate at random, so this loop has no branch on which comes next.
void merge::order_two(buffer<row_run>& runs) {
  cursor& one = cursors_[0];
  cursor& other = cursors_[1];
  const std::array sources = {run_of(one.lane, 0).source, run_of(other.lane, 0).source};
  const auto rows = static_cast<std::size_t>((one.end - one.next) + (other.end - other.next));
  row_run* run = runs.extend(rows);
  std::uint32_t turn = precedes(other, one) ? 1 : 0;
  std::uint32_t count = 0;
  // Each step waits for the one before it, so these must not go through memory.
  const row_index* in_one = one.next;
  const row_index* in_other = other.next;
  while (in_one != one.end && in_other != other.end) {
    const timestamp one_time = one.times[*in_one];
    const timestamp other_time = other.times[*in_other];
    std::uint32_t next_turn = other_time < one_time ? 1 : 0;
    if (one_time == other_time) {
      one.next = in_one;
      other.next = in_other;
      next_turn = precedes(other, one) ? 1 : 0;
    }
    const std::uint32_t changed = std::exchange(turn, next_turn) ^ next_turn;
    run += changed;
    count = (count & (changed - 1)) + 1;
    *run = {sources[turn], count};
    in_one += 1 - turn;
    in_other += turn;
  }
  *++run =
      turn == 0 ? run_of(other.lane, other.end - in_other) : run_of(one.lane, one.end - in_one);
  runs.resize(static_cast<std::size_t>(run + 1 - runs.data()));
}

batch merge::pop(std::size_t lane, std::size_t count) {
  auto& batches = lanes_[lane].batches;
  batch rows = std::move(batches.front());
  waiting_bytes_ -= rows.memory_bytes();
  if (count == rows.size()) {
    batches.pop_front();
    return rows;
  }
  batches.front() = rows.slice(count, rows.size() - count);
  waiting_bytes_ += batches.front().memory_bytes();
  return rows.slice(0, count);
}

/// Turns runs of lanes into runs of inputs, copying together the lanes of one input.
void merge::combine_lanes(merged_rows& out) {
  std::vector<std::size_t> lanes_used(inputs_);
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    if (taken_[lane].empty()) continue;
    ++lanes_used[lanes_[lane].rules.input];
    out.inputs[lanes_[lane].rules.input] = taken_[lane];
  }
  buffer<row_run> runs;
  for (std::size_t input = 0; input < inputs_; ++input) {
    if (lanes_used[input] < 2) continue;
    std::vector<batch> sources(lanes_.size());
    runs.clear();
    for (const row_run run : out.runs) {
      if (lanes_[run.source].rules.input != input) continue;
      if (sources[run.source].empty()) sources[run.source] = taken_[run.source];
      runs.push_back(run);
    }
    out.inputs[input] = interleave(sources, runs);
  }
  row_run* last = out.runs.data();
  last->source = lanes_[last->source].rules.input;
  for (const row_run run : std::span(out.runs).subspan(1)) {
    const std::uint32_t input = lanes_[run.source].rules.input;
    if (input == last->source) {
      last->count += run.count;
    } else {
      *++last = {input, run.count};
    }
  }
  out.runs.resize(static_cast<std::size_t>(last + 1 - out.runs.data()));
  std::fill(taken_.begin(), taken_.end(), batch());
}

bool merge::take(merged_rows& out, bool in_order) {
  if (waiting_bytes_ == 0) return false;
  find_releasable();
  if (cursors_.empty()) return false;
  out.inputs.assign(inputs_, batch());
  out.runs.clear();
  const auto input_of = [&](const cursor& each) { return lanes_[each.lane].rules.input; };
  const bool stay_apart =
      !in_order && cursors_.size() == 2 && input_of(cursors_[0]) != input_of(cursors_[1]);
  if (cursors_.size() == 1 || stay_apart) {
    std::ranges::sort(cursors_, {}, [](const cursor& each) { return each.times[each.end[-1]]; });
    for (const cursor& each : cursors_) {
      const row_run run{input_of(each), static_cast<std::uint32_t>(each.end - each.next)};
      out.runs.push_back(run);
      out.inputs[run.source] = pop(each.lane, run.count);
    }
    return true;
  }
  std::vector<std::pair<std::size_t, std::size_t>> counts;
  counts.reserve(cursors_.size());
  for (const cursor& each : cursors_) counts.emplace_back(each.lane, each.end - each.next);
  order_many(out.runs);
  order_two(out.runs);
  for (const auto& [lane, count] : counts) taken_[lane] = pop(lane, count);
  combine_lanes(out);
  return true;
}

std::optional<std::size_t> merge::lowest_lane() const {
  std::optional<sort_key> lowest;
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    const auto next = bound(lane, 0);
    if (next && (!lowest || *next < *lowest)) lowest = next;
  }
  if (!lowest) return std::nullopt;
  return lowest->lane;
}

std::optional<position> merge::frontier() const {
  const auto lane = lowest_lane();
  if (!lane) return std::nullopt;
  const sort_key lowest = *bound(*lane, 0);
  return position{lowest.time, ties_comparable_ ? lowest.tie : 0};
}

}  // namespace cep
