// Changes as they pass between the steps of a change_program. They are a batch whose order holds:
//
//   times     the event time that the row has in the plain query, which need not ascend;
//   ties      its mark: the number of the input row that caused it, which ascends, and its sign;
//   tie_keys  its id. No two rows of a result have the same at once, and none is a prefix of
//             another. Time and id order the rows as the plain query does.
//
// A retraction repeats the time, the id and the values of the row that it takes back.
#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "libcep/data/batch.hpp"
#include "libcep/data/raw_value.hpp"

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

/// As buffer::append. Ids and keys are mostly a few words long, too short for a call to pay.
[[gnu::always_inline]] inline void append_words(buffer<char>& out, std::string_view bytes) {
  constexpr std::size_t word = sizeof(std::uint64_t);
  const std::size_t size = bytes.size();
  if (size < word || size > 4 * word) return out.append(bytes);
  char* const to = out.extend(size);
  for (std::size_t done = 0; done < 4 * word; done += word) {
    const std::size_t at = std::min(done, size - word);
    std::memcpy(to + at, bytes.data() + at, word);
  }
}

/// Appends bytes that are ordered as the plain query's rows are.
inline void append_place(buffer<char>& out, const batch& rows, row_index row) {
  const std::uint64_t time = to_ordered_bytes(to_nanos(rows.times()[row]));
  std::memcpy(out.extend(sizeof time), &time, sizeof time);
  append_words(out, id_of(rows, row));
}

/// As string_view::compare, for the same short runs.
inline int compare_words(std::string_view one, std::string_view other) {
  constexpr std::size_t word = sizeof(std::uint64_t);
  const std::size_t common = std::min(one.size(), other.size());
  if (common < word) return one.compare(other);
  for (std::size_t done = 0; done < common; done += word) {
    const std::size_t at = std::min(done, common - word);
    const auto left = from_raw<std::uint64_t>({one.data() + at, word});
    const auto right = from_raw<std::uint64_t>({other.data() + at, word});
    if (left != right) return __builtin_bswap64(left) < __builtin_bswap64(right) ? -1 : 1;
  }
  return one.size() == other.size() ? 0 : one.size() < other.size() ? -1 : 1;
}

/// Text in which each row has so many bytes.
column fixed_texts(const shared_span<char>& bytes, std::size_t width);

/// Fills the order of a batch of changes. A row's id is what was added to it since the last row.
class change_order {
 public:
  /// Makes room for about so many rows.
  explicit change_order(std::size_t rows = 0);

  void add_to_id(std::string_view bytes) { append_words(bytes_, bytes); }
  /// As eight bytes that are ordered as the numbers are.
  void add_to_id(std::int64_t number) {
    const std::uint64_t bytes = to_ordered_bytes(number);
    std::memcpy(bytes_.extend(sizeof bytes), &bytes, sizeof bytes);
  }
  void end_row(std::uint64_t mark, timestamp time) {
    times_.push_back(time);
    marks_.push_back(mark);
    ends_.push_back(static_cast<std::uint32_t>(bytes_.size()));
  }
  /// It starts again, empty.
  row_order finish();

 private:
  buffer<timestamp> times_;
  buffer<std::uint64_t> marks_;
  buffer<char> bytes_;
  buffer<std::uint32_t> ends_;
};

/// The same rows under one mark.
batch with_mark(const batch& rows, std::uint64_t mark);

/// The places in rows() of the retractions that are followed at once by an insertion of the same
/// values, with the same cause.
buffer<std::uint32_t> undone_retractions(const batch& rows);

/// Leaves out each retraction that is followed at once by the insertion of the same row.
batch without_unchanged(const batch& rows);

inline constexpr row_index no_row = ~row_index{0};

/// What became of one id: an insertion has no `before`, and a deletion no `after`.
struct net_change {
  row_index before = no_row;
  row_index after = no_row;
};

/// Works out what some changes of one batch come to, taken together. The batch outlives it.
class change_netter {
 public:
  /// `is_net` is as change_operator::gave_net_changes, and then it is given one cause at a time.
  explicit change_netter(const batch& rows, bool is_net = false) : rows_(rows), is_net_(is_net) {}

  /// One for each id whose row differs in the end. The answer lasts until the next call.
  std::span<const net_change> by_id(std::span<const row_index> some);
  /// The same, less the rows that one id loses and another gains. Deletions come first and
  /// insertions last, so that a table with any key of its own can follow them.
  std::span<const net_change> by_value(std::span<const row_index> some);

 private:
  /// False if it has surely found none.
  bool cancel_equal_rows();

  const batch& rows_;
  bool is_net_;
  /// By row, once they are needed. Equal rows have the same.
  buffer<std::uint64_t> digests_;
  std::size_t hint_ = 0;
  std::vector<row_index> sorted_;
  std::vector<net_change> changes_;
  std::vector<net_change> in_turn_;
  /// The `before` and `after` of the changes.
  std::vector<row_index*> halves_;
};

}  // namespace cep
