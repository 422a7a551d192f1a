#include "libcep/operators/changes/change_rows.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>

#include "libcep/data/raw_value.hpp"

namespace cep {
namespace {

/// It begins with the column `hint`, and leaves that at one which differs, as it may well again.
bool has_same_values(const batch& rows, row_index one, row_index other, std::size_t& hint) {
  const auto is_same = [&](const column& values) {
    if (values.is_null(one) || values.is_null(other))
      return values.is_null(one) == values.is_null(other);
    return holds_integers(values.type()) ? values.integers()[one] == values.integers()[other]
                                         : values.raw(one) == values.raw(other);
  };
  const std::span<const column> columns = rows.columns();
  for (std::size_t left = columns.size(); left > 0; --left, ++hint) {
    if (hint >= columns.size()) hint = 0;
    if (columns[hint].present() && !is_same(columns[hint])) return false;
  }
  return true;
}

/// Equal rows have the same. It leaves out all but the integers, which are quick to read.
std::uint64_t digest_of(const batch& rows, row_index row) {
  std::uint64_t digest = 0;
  for (const column& values : rows.columns()) {
    if (values.present() && holds_integers(values.type()) && !values.is_null(row))
      digest = (digest + static_cast<std::uint64_t>(values.integers()[row])) * 0x9E3779B97F4A7C15;
  }
  return digest;
}

/// Any order in which rows are equal only if they are written the same.
int compare_values(const batch& rows, row_index one, row_index other) {
  for (const column& values : rows.columns()) {
    if (!values.present()) continue;
    const bool is_null = values.is_null(one);
    if (is_null != values.is_null(other)) return is_null ? -1 : 1;
    if (is_null) continue;
    if (const int order = values.raw(one).compare(values.raw(other)); order != 0) return order;
  }
  return 0;
}

}  // namespace

void append_place(std::string& out, const batch& rows, row_index row) {
  append_raw(out, to_ordered_bytes(to_nanos(rows.times()[row])));
  out += id_of(rows, row);
}

void change_order::add_to_id(std::int64_t number) {
  const std::uint64_t bytes = to_ordered_bytes(number);
  std::memcpy(bytes_.extend(sizeof bytes), &bytes, sizeof bytes);
}

void change_order::end_row(std::uint64_t mark, timestamp time) {
  if (bytes_.size() > UINT32_MAX) throw run_error("the keys of one row's changes take over 4 GiB");
  times_.push_back(time);
  marks_.push_back(mark);
  ends_.push_back(static_cast<std::uint32_t>(bytes_.size()));
}

row_order change_order::finish() {
  row_order order{
      times_.share(), marks_.share(), {data_type::varchar, bytes_.share(), ends_.share()}};
  ends_.push_back(0);
  return order;
}

batch with_mark(const batch& rows, std::uint64_t mark) {
  if (rows.empty()) return {};
  return rows.with_order({rows.order().times,
                          buffer<std::uint64_t>(rows.stored_rows(), mark).share(),
                          rows.order().tie_keys});
}

batch without_unchanged(const batch& rows) {
  buffer<row_index> kept;
  std::size_t hint = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const row_index row = rows.rows()[i];
    const row_index next = rows.rows()[std::min(i + 1, rows.size() - 1)];
    const bool stays =
        is_retraction(rows, row) && !is_retraction(rows, next) &&
        cause_of(rows, row) == cause_of(rows, next) && rows.times()[row] == rows.times()[next] &&
        has_same_values(rows, row, next, hint) && id_of(rows, row) == id_of(rows, next);
    stays ? void(++i) : kept.push_back(row);
  }
  return kept.size() == rows.size() ? rows : rows.select(kept.share());
}

std::size_t count_of_one_cause(const batch& rows, std::span<const row_index> some) {
  std::size_t count = 1;
  while (count < some.size() && cause_of(rows, some[count]) == cause_of(rows, some[0])) ++count;
  return count;
}

std::span<const net_change> change_netter::by_id(const batch& rows,
                                                 std::span<const row_index> some) {
  // Rows ascend, so those of one id stay in their order.
  const auto precedes = [&](row_index one, row_index other) {
    const int order = id_of(rows, one).compare(id_of(rows, other));
    return order != 0 ? order < 0 : one < other;
  };
  // Often the retractions are in order, and so are the insertions after them.
  if (const auto rest = std::ranges::is_sorted_until(some, precedes); rest != some.end()) {
    sorted_.assign(some.begin(), some.end());
    if (std::is_sorted(rest, some.end(), precedes)) {
      std::merge(some.begin(), rest, rest, some.end(), sorted_.begin(), precedes);
    } else {
      std::ranges::sort(sorted_, precedes);
    }
    some = sorted_;
  }
  changes_.clear();
  for (std::size_t first = 0, end = 1; first < some.size(); first = end++) {
    while (end < some.size() && id_of(rows, some[end]) == id_of(rows, some[first])) ++end;
    const net_change net{is_retraction(rows, some[first]) ? some[first] : no_row,
                         is_retraction(rows, some[end - 1]) ? no_row : some[end - 1]};
    const bool is_update = net.before != no_row && net.after != no_row;
    if (is_update ? !has_same_values(rows, net.before, net.after, hint_)
                  : net.before != net.after) {
      changes_.push_back(net);
    }
  }
  return changes_;
}

std::span<const net_change> change_netter::by_value(const batch& rows,
                                                    std::span<const row_index> some) {
  if (by_id(rows, some).size() < 2) return changes_;
  cancel_equal_rows(rows);
  in_turn_.clear();
  for (const auto& turn : {std::pair(true, false), std::pair(true, true), std::pair(false, true)}) {
    for (const net_change& each : changes_) {
      if (std::pair(each.before != no_row, each.after != no_row) == turn) in_turn_.push_back(each);
    }
  }
  return in_turn_;
}

void change_netter::cancel_equal_rows(const batch& rows) {
  // An insertion is looked at only if some retraction has a digest like its own.
  constexpr unsigned digest_bits = 11;
  std::bitset<1U << digest_bits> lost_digests;
  const auto bit_of = [&](row_index row) { return digest_of(rows, row) >> (64 - digest_bits); };
  halves_.clear();
  for (net_change& each : changes_) {
    if (each.before == no_row) continue;
    lost_digests[bit_of(each.before)] = true;
    halves_.push_back(&each.before);
  }
  const std::size_t retractions = halves_.size();
  for (net_change& each : changes_) {
    if (each.after != no_row && lost_digests[bit_of(each.after)]) halves_.push_back(&each.after);
  }
  if (retractions == 0 || retractions == halves_.size()) return;
  const auto precedes = [&](const row_index* one, const row_index* other) {
    const int order = compare_values(rows, *one, *other);
    return order != 0 ? order < 0 : one < other;
  };
  const auto middle = halves_.begin() + static_cast<std::ptrdiff_t>(retractions);
  std::sort(halves_.begin(), middle, precedes);
  std::sort(middle, halves_.end(), precedes);
  for (auto lost = halves_.begin(), gained = middle; lost != middle && gained != halves_.end();) {
    const int order = compare_values(rows, **lost, **gained);
    if (order == 0) **lost = **gained = no_row;
    if (order <= 0) ++lost;
    if (order >= 0) ++gained;
  }
}

}  // namespace cep
