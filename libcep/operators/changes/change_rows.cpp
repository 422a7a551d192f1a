#include "libcep/operators/changes/change_rows.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <utility>

namespace cep {
namespace {

bool is_same_in(const column& values, row_index one, row_index other) {
  if (values.is_null(one) || values.is_null(other))
    return values.is_null(one) == values.is_null(other);
  return values.raw(one) == values.raw(other);
}

/// It begins with the column `hint`, and leaves that at one which differs, as it may well again.
bool has_same_values(const batch& rows, row_index one, row_index other, std::size_t& hint) {
  const std::span<const column> columns = rows.columns();
  for (std::size_t left = columns.size(); left > 0; --left, ++hint) {
    if (hint >= columns.size()) hint = 0;
    if (columns[hint].present() && !is_same_in(columns[hint], one, other)) return false;
  }
  return true;
}

/// Such columns are the quickest to compare.
bool holds_only_integers(const column& values) {
  return values.present() && holds_integers(values.type()) && !values.may_have_nulls();
}

/// They leave out all but the integers.
buffer<std::uint64_t> digests_of(const batch& rows) {
  buffer<std::uint64_t> digests(rows.stored_rows(), 0);
  for (const column& values : rows.columns()) {
    if (!values.present() || !holds_integers(values.type())) continue;
    const std::int64_t* const integers = values.integers().data();
    const bool may_have_nulls = values.may_have_nulls();
    for (const row_index row : rows.rows()) {
      if (may_have_nulls && values.is_null(row)) continue;
      digests[row] =
          (digests[row] + static_cast<std::uint64_t>(integers[row])) * 0x9E3779B97F4A7C15;
    }
  }
  return digests;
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

column fixed_texts(const shared_span<char>& bytes, std::size_t width) {
  buffer<std::uint32_t> offsets(bytes.size() / width + 1);
  for (std::size_t i = 0; i < offsets.size(); ++i)
    offsets[i] = static_cast<std::uint32_t>(i * width);
  return {data_type::varchar, bytes, offsets.share()};
}

change_order::change_order(std::size_t rows) {
  constexpr std::size_t usual_id_bytes = 32;
  times_.reserve(rows);
  marks_.reserve(rows);
  bytes_.reserve(rows * usual_id_bytes);
  ends_.reserve(rows + 1);
  ends_.push_back(0);
}

row_order change_order::finish() {
  if (bytes_.size() > UINT32_MAX) throw run_error("the keys of one row's changes take over 4 GiB");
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

buffer<std::uint32_t> undone_retractions(const batch& rows) {
  const std::span<const row_index> all = rows.rows();
  const std::uint64_t* const marks = rows.order().ties.data();
  buffer<std::uint32_t> places(all.size());
  std::size_t count = 0;
  for (std::uint32_t i = 0; i + 1 < all.size(); ++i) {
    const cause by = cause_in(marks[all[i]]);
    places[count] = i;
    count += std::size_t{marks[all[i]] == change_mark(by, change_sign::retraction)} &
             std::size_t{marks[all[i + 1]] == change_mark(by, change_sign::insertion)};
  }
  const auto keep_if = [&](const auto& are_same) {
    for (const std::uint32_t i : std::span(places.data(), std::exchange(count, 0))) {
      places[count] = i;
      count += std::size_t{are_same(all[i], all[i + 1])};
    }
  };
  for (const column& values : rows.columns()) {
    if (!holds_only_integers(values)) continue;
    keep_if(
        [at = values.integers()](row_index one, row_index other) { return at[one] == at[other]; });
  }
  std::size_t hint = 0;
  keep_if([&](row_index one, row_index other) { return has_same_values(rows, one, other, hint); });
  places.resize(count);
  return places;
}

batch without_unchanged(const batch& rows) {
  const std::span<const row_index> all = rows.rows();
  buffer<row_index> kept;
  std::size_t next = 0;
  for (const std::uint32_t i : undone_retractions(rows)) {
    if (rows.times()[all[i]] != rows.times()[all[i + 1]] ||
        id_of(rows, all[i]) != id_of(rows, all[i + 1]))
      continue;
    kept.append(all.subspan(next, i - next));
    next = i + 2;
  }
  if (next == 0) return rows;
  kept.append(all.subspan(next));
  return rows.select(kept.share());
}

std::span<const net_change> change_netter::by_id(std::span<const row_index> some) {
  const batch& rows = rows_;
  const auto compare = [&ids = rows.order().tie_keys](row_index one, row_index other) {
    return compare_words(ids.text(one), ids.text(other));
  };
  // Rows ascend, so those of one id stay in their order.
  const auto precedes = [&](row_index one, row_index other) {
    const int order = compare(one, other);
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
    while (end < some.size() && compare(some[end], some[first]) == 0) ++end;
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

std::span<const net_change> change_netter::by_value(std::span<const row_index> some) {
  if (is_net_) {
    changes_.resize(some.size());
    std::ranges::transform(
        some, changes_.begin(), [marks = rows_.order().ties.data()](row_index row) {
          return sign_in(marks[row]) == change_sign::retraction ? net_change{.before = row}
                                                                : net_change{.after = row};
        });
  } else if (by_id(some).size() < 2) {
    return changes_;
  }
  if (!cancel_equal_rows() && is_net_) return changes_;
  in_turn_.resize(changes_.size() + 1);
  std::size_t count = 0;
  for (const auto& [has_before, has_after] :
       {std::pair(true, false), std::pair(true, true), std::pair(false, true)}) {
    for (const net_change& each : changes_) {
      in_turn_[count] = each;
      count += std::size_t{(each.before != no_row) == has_before} &
               std::size_t{(each.after != no_row) == has_after};
    }
  }
  return std::span(in_turn_).first(count);
}

bool change_netter::cancel_equal_rows() {
  if (digests_.empty()) digests_ = digests_of(rows_);
  // An insertion is looked at only if some retraction has a digest like its own.
  constexpr unsigned digest_bits = 11;
  std::bitset<1U << digest_bits> lost_digests;
  const auto bit_of = [&](row_index row) { return digests_[row] >> (64 - digest_bits); };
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
  if (retractions == 0 || retractions == halves_.size()) return false;
  const auto precedes = [&](const row_index* one, const row_index* other) {
    const int order = compare_values(rows_, *one, *other);
    return order != 0 ? order < 0 : one < other;
  };
  const auto middle = halves_.begin() + static_cast<std::ptrdiff_t>(retractions);
  std::sort(halves_.begin(), middle, precedes);
  std::sort(middle, halves_.end(), precedes);
  for (auto lost = halves_.begin(), gained = middle; lost != middle && gained != halves_.end();) {
    const int order = compare_values(rows_, **lost, **gained);
    if (order == 0) **lost = **gained = no_row;
    if (order <= 0) ++lost;
    if (order >= 0) ++gained;
  }
  return true;
}

}  // namespace cep
