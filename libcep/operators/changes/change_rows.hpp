// Changes as they pass between the steps of a change_program. They are a batch whose order holds:
//
//   times     the event time that the row has in the plain query, which need not ascend;
//   ties      its mark: the number of the input row that caused it, which ascends, and its sign;
//   tie_keys  its id. No two rows of a result have the same at once, and none is a prefix of
//             another. Time and id order the rows as the plain query does.
//
// A retraction repeats the time, the id and the values of the row that it takes back.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libcep/data/batch.hpp"

namespace cep {

/// Counts the input rows of one batch.
using cause = std::uint32_t;

enum class change_sign : std::uint8_t { insertion, retraction };

constexpr std::uint64_t change_mark(cause by, change_sign sign) {
  return std::uint64_t{by} << 1U | static_cast<std::uint64_t>(sign);
}

constexpr cause cause_in(std::uint64_t mark) { return static_cast<cause>(mark >> 1U); }
constexpr change_sign sign_in(std::uint64_t mark) { return static_cast<change_sign>(mark & 1U); }

inline cause cause_of(const batch& rows, row_index row) { return cause_in(rows.order().ties[row]); }
inline bool is_retraction(const batch& rows, row_index row) {
  return sign_in(rows.order().ties[row]) == change_sign::retraction;
}
inline std::string_view id_of(const batch& rows, row_index row) {
  return rows.order().tie_keys.text(row);
}

/// Appends bytes that are ordered as the plain query's rows are.
void append_place(std::string& out, const batch& rows, row_index row);

/// Fills the order of a batch of changes. A row's id is what was added to it since the last row.
class change_order {
 public:
  void add_to_id(std::string_view bytes) { bytes_.append(bytes); }
  /// As eight bytes that are ordered as the numbers are.
  void add_to_id(std::int64_t number);
  void end_row(std::uint64_t mark, timestamp time);
  /// It starts again, empty.
  row_order finish();

 private:
  buffer<timestamp> times_;
  buffer<std::uint64_t> marks_;
  buffer<char> bytes_;
  buffer<std::uint32_t> ends_ = buffer<std::uint32_t>(1, 0);
};

/// The same rows under one mark.
batch with_mark(const batch& rows, std::uint64_t mark);

/// Leaves out each retraction that is followed at once by the insertion of the same row.
batch without_unchanged(const batch& rows);

/// How many of `some` rows, from the first on, have the same cause as the first.
std::size_t count_of_one_cause(const batch& rows, std::span<const row_index> some);

inline constexpr row_index no_row = ~row_index{0};

/// What became of one id: an insertion has no `before`, and a deletion no `after`.
struct net_change {
  row_index before = no_row;
  row_index after = no_row;
};

/// Works out what some changes come to, taken together.
class change_netter {
 public:
  /// One for each id whose row differs in the end. The answer lasts until the next call.
  std::span<const net_change> by_id(const batch& rows, std::span<const row_index> some);
  /// The same, less the rows that one id loses and another gains. Deletions come first and
  /// insertions last, so that a table with any key of its own can follow them.
  std::span<const net_change> by_value(const batch& rows, std::span<const row_index> some);

 private:
  void cancel_equal_rows(const batch& rows);

  std::size_t hint_ = 0;
  std::vector<row_index> sorted_;
  std::vector<net_change> changes_;
  std::vector<net_change> in_turn_;
  /// The `before` and `after` of the changes.
  std::vector<row_index*> halves_;
};

}  // namespace cep
