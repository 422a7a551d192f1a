#include "tests/reload/edited_query.hpp"

#include <algorithm>
#include <bit>
#include <sstream>
#include <utility>

#include <fmt/core.h>

namespace cep::test {
namespace {

constexpr std::int64_t row_kinds = 4;
constexpr std::int64_t bits = 60;
constexpr std::int64_t short_window = 10;
constexpr std::int64_t long_window = 20;
constexpr std::int64_t join_reach = 6;
constexpr std::array<const char*, 3> stream_names = {"s0", "s1", "shared"};

/// The fewest of these times that spans of the given lengths leave out. A window's span is aligned.
std::vector<std::int64_t> uncovered(const std::set<std::int64_t>& times,
                                    std::vector<std::int64_t> lengths, bool is_aligned) {
  std::vector<std::int64_t> best(times.begin(), times.end());
  std::ranges::sort(lengths);
  do {
    auto next = times.begin();
    for (const std::int64_t length : lengths) {
      if (next == times.end()) break;
      next = times.lower_bound((is_aligned ? *next / length * length : *next) + length);
    }
    if (std::distance(next, times.end()) < std::ssize(best)) best.assign(next, times.end());
  } while (std::ranges::next_permutation(lengths).found);
  return best;
}

}  // namespace

std::string input_row::line() const {
  return fmt::format("{},{},{},{},{},0\n", id, t, kind, v, std::int64_t{1} << (id % bits));
}

edited_query::edited_query(std::mt19937_64& dice, const input_rows& rows, std::int64_t delay)
    : dice_(dice), rows_(rows), delay_(delay) {
  for (std::int64_t left = 1 + below(3); left > 0; --left) add_branch();
  just_added_.reset();
}

std::int64_t edited_query::below(std::int64_t bound) {
  return static_cast<std::int64_t>(dice_() % static_cast<std::uint64_t>(bound));
}

void edited_query::add_branch() {
  branch added{.kind = below(row_kinds), .reads = {dice_() % 3, dice_() % 3}};
  const auto has_its_kind = [&](std::size_t i) { return branches_[i].kind == added.kind; };
  while (std::ranges::any_of(written_, has_its_kind)) added.kind = (added.kind + 1) % row_kinds;
  added.is = static_cast<shape>(below(7));
  added.least = added.lowest_least = added.highest_least = below(3);
  just_added_ = branches_.size();
  written_.insert(written_.begin() + below(std::ssize(written_) + 1), branches_.size());
  branches_.push_back(added);
}

bool edited_query::reshape(branch& edited) {
  const shape old = edited.is;
  if (old >= shape::join) {
    edited.is = old == shape::join ? shape::swapped_join : shape::join;
    edited.resets.push_back(2 * join_reach + 1);
    return true;
  }
  while (edited.is == old) edited.is = static_cast<shape>(below(2) == 0 ? 0 : below(5));
  if (old < shape::short_sums) return false;
  edited.resets.push_back(old == shape::short_sums ? short_window : long_window);
  return true;
}

bool edited_query::edit() {
  if (below(2) == 0) std::ranges::shuffle(written_, dice_);
  const auto chosen = written_.begin() + below(std::ssize(written_));
  branch& edited = branches_[*chosen];
  const std::int64_t choice = below(10);
  if (choice < 4) return reshape(edited);
  if (choice < 6) {
    edited.least = below(3);
    edited.lowest_least = std::min(edited.lowest_least, edited.least);
    edited.highest_least = std::max(edited.highest_least, edited.least);
  } else if (choice < 8 && std::ssize(written_) < row_kinds) {
    add_branch();
  } else if (choice == 8 && written_.size() > 1) {
    just_removed_ = *chosen;
    written_.erase(chosen);
    return edited.is >= shape::short_sums;
  }
  return false;
}

void edited_query::took_effect(time_span when) {
  if (just_added_) branches_[*just_added_].added_at = when.highest;
  if (just_removed_) branches_[*just_removed_].removed_at = when.lowest;
  just_added_.reset();
  just_removed_.reset();
}

std::string edited_query::sql_of(std::size_t index) const {
  const branch& own = branches_[index];
  const char* const from = stream_names.at(own.reads[0]);
  const std::string start = fmt::format("SELECT {} AS branch, ", index);
  const std::string where = fmt::format("WHERE kind = {} AND v >= {}", own.kind, own.least);
  const std::string whole_rows = start + "0 AS size, id AS a, zero AS b, zero AS n FROM ";
  switch (own.is) {
    case shape::plain: return fmt::format("{}{} {}", whole_rows, from, where);
    case shape::timed: return fmt::format("{}{} {} AND year(rowtime) > 0", whole_rows, from, where);
    case shape::tumbled:
      return fmt::format("{}TUMBLE({}, t, INTERVAL '5' SECOND) {}", whole_rows, from, where);
    case shape::short_sums:
    case shape::long_sums:
      return fmt::format(
          "{0}{1} AS size, min(id) AS a, sum(bit) AS b, count(*) AS n "
          "FROM TUMBLE({2}, t, INTERVAL '{1}' SECOND) {3} GROUP BY window_start, zero",
          start, own.is == shape::short_sums ? short_window : long_window, from, where);
    case shape::join:
    case shape::swapped_join: break;
  }
  std::array sides{
      fmt::format("(SELECT * FROM {} {}) x", from, where),
      fmt::format("(SELECT * FROM {} WHERE kind = {} AND id >= -{})  y",
                  stream_names.at(own.reads[1]), (own.kind + 1) % row_kinds, index + 1)};
  if (own.is == shape::swapped_join) std::swap(sides[0], sides[1]);
  return fmt::format(
      "{0}0 AS size, x.id AS a, y.id AS b, 0 AS n FROM {1} JOIN {2} "
      "ON x.zero = y.zero AND y.t BETWEEN x.t - {3} AND x.t + {3}",
      start, sides[0], sides[1], join_reach);
}

std::string edited_query::sql() const {
  std::string text;
  for (const std::size_t i : written_) text += (text.empty() ? "" : "\nUNION ALL ") + sql_of(i);
  return text;
}

void edited_query::read_result(const std::string& line, std::vector<found_rows>& found,
                               std::set<std::array<std::int64_t, 2>>& windows,
                               std::vector<std::string>& faults) const {
  std::array<std::int64_t, 5> cells{};
  std::istringstream in(line);
  for (std::int64_t& cell : cells) {
    if (!(in >> cell)) return faults.push_back("not five numbers: " + line);
    in.ignore();
  }
  const auto [index, size, first, sum, count] = cells;
  found_rows& own = found.at(static_cast<std::size_t>(index));
  if (size == 0) {
    own.emplace(first, sum);
    return;
  }
  const auto& rows = rows_of(branches_[static_cast<std::size_t>(index)].reads[0]);
  const auto window_of = [&, length = size](std::int64_t id) {
    return rows.at(static_cast<std::size_t>(id)).t / length;
  };
  if (std::popcount(static_cast<std::uint64_t>(sum)) != count)
    faults.push_back("a row counts twice in " + line);
  if (!windows.insert({index * 100 + size, window_of(first)}).second)
    faults.push_back("a window is split: " + line);
  for (std::int64_t id = first; id < first + bits; ++id) {
    if ((sum >> (id % bits) & 1) == 0) continue;
    own.emplace(id, 0);
    if (window_of(id) != window_of(first)) faults.push_back("rows of two windows in " + line);
  }
}

void edited_query::check_branch(std::size_t index, found_rows found,
                                std::vector<std::string>& faults) const {
  const branch& own = branches_[index];
  const std::int64_t margin = delay_ + long_window;
  std::set<std::int64_t> missing;
  const auto account_for = [&](const input_row& row, std::int64_t partner) {
    const auto seen = found.find({row.id, partner});
    if (seen != found.end()) return static_cast<void>(found.erase(seen));
    const bool is_due = row.v >= own.highest_least &&
                        (!own.added_at || row.t > *own.added_at + margin) &&
                        (!own.removed_at || row.t < *own.removed_at - margin);
    if (is_due) missing.insert(row.t);
  };
  for (const input_row& row : rows_of(own.reads[0])) {
    if (row.kind != own.kind || row.v < own.lowest_least) continue;
    if (own.is < shape::join) {
      account_for(row, 0);
      continue;
    }
    for (const input_row& other : rows_of(own.reads[1])) {
      const bool is_near = std::abs(other.t - row.t) <= join_reach;
      if (is_near && other.kind == (own.kind + 1) % row_kinds) account_for(row, other.id);
    }
  }
  for (const auto& [id, partner] : found) {
    faults.push_back(fmt::format("branch {} has ({}, {}) again, or wrongly", index, id, partner));
  }
  for (const std::int64_t t : uncovered(missing, own.resets, own.is < shape::join)) {
    faults.push_back(fmt::format("branch {} lacks a row of time {}", index, t));
  }
}

std::vector<std::string> edited_query::faults_in(const std::vector<std::string>& lines) const {
  std::vector<std::string> faults;
  std::vector<found_rows> found(branches_.size());
  std::set<std::array<std::int64_t, 2>> windows;
  for (std::size_t i = 1; i < lines.size(); ++i) read_result(lines[i], found, windows, faults);
  for (std::size_t i = 0; i < found.size(); ++i) check_branch(i, std::move(found[i]), faults);
  return faults;
}

}  // namespace cep::test
