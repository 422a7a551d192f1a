#include "libcep/operators/changes/change_rows.hpp"

#include <algorithm>
#include <cstring>

#include "libcep/data/raw_value.hpp"

namespace cep {
namespace {

/// Any order in which rows are equal only if they are written the same.
int compare_values(const batch& rows, row_index one, row_index other) {
  for (const column& values : rows.columns()) {
    if (!values.present()) continue;
    const bool is_null = values.is_null(one);
    if (is_null != values.is_null(other)) return is_null ? -1 : 1;
    if (is_null) continue;
    const char* const words = values.bytes().data();
    constexpr std::size_t word = sizeof(std::int64_t);
    const int order = element_bytes(values.type()) == word
                          ? std::memcmp(words + one * word, words + other * word, word)
                          : values.raw(one).compare(values.raw(other));
    if (order != 0) return order;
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
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const row_index row = rows.rows()[i];
    const row_index next = rows.rows()[std::min(i + 1, rows.size() - 1)];
    const bool stays =
        is_retraction(rows, row) && !is_retraction(rows, next) &&
        cause_of(rows, row) == cause_of(rows, next) && rows.times()[row] == rows.times()[next] &&
        compare_values(rows, row, next) == 0 && id_of(rows, row) == id_of(rows, next);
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
  if (!std::ranges::is_sorted(some, precedes)) {
    sorted_.assign(some.begin(), some.end());
    std::ranges::sort(sorted_, precedes);
    some = sorted_;
  }
  changes_.clear();
  for (std::size_t first = 0, end = 1; first < some.size(); first = end++) {
    while (end < some.size() && id_of(rows, some[end]) == id_of(rows, some[first])) ++end;
    const net_change net{is_retraction(rows, some[first]) ? some[first] : no_row,
                         is_retraction(rows, some[end - 1]) ? no_row : some[end - 1]};
    const bool is_update = net.before != no_row && net.after != no_row;
    if (is_update ? compare_values(rows, net.before, net.after) != 0 : net.before != net.after) {
      changes_.push_back(net);
    }
  }
  return changes_;
}

std::span<const net_change> change_netter::by_value(const batch& rows,
                                                    std::span<const row_index> some) {
  if (by_id(rows, some).size() < 2) return changes_;
  cancel_equal_rows(rows);
  std::erase_if(changes_, [](const net_change& each) { return each.before == each.after; });
  const auto turn_of = [](const net_change& each) {
    return each.after == no_row ? 0 : each.before == no_row ? 2 : 1;
  };
  std::ranges::stable_sort(changes_, {}, turn_of);
  return changes_;
}

void change_netter::cancel_equal_rows(const batch& rows) {
  halves_.clear();
  for (net_change& each : changes_) {
    if (each.before != no_row) halves_.push_back(&each.before);
  }
  const std::size_t retractions = halves_.size();
  for (net_change& each : changes_) {
    if (each.after != no_row) halves_.push_back(&each.after);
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
