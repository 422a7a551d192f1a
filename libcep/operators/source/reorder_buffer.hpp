// Holds a source's rows until the watermark reaches them, and gives them back in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <vector>

#include "libcep/data/batch.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

/// It keeps sorted runs and merges them, so rows that came in order are never copied.
class reorder_buffer {
 public:
  /// Adds these rows of the batch, which are listed in ascending order of their unique ties.
  void add(const batch& source, const shared_span<row_index>& rows);

  bool empty() const { return heads_.empty(); }
  /// The lowest position that it holds.
  position first() const { return heads_.front().next; }
  bool has_due(timestamp watermark) const { return !empty() && first().time <= watermark; }

  /// Takes out the next rows that are at or below the watermark: at least one, at most `limit`.
  batch take(timestamp watermark, std::size_t limit);

  /// Makes a column NULL in the rows that were stored without it, and says how many they are.
  std::size_t fill_absent(std::size_t index, data_type type);

  /// Gives the rows so many more columns, which are absent, before the one at `index`.
  void insert_columns(std::size_t index, std::size_t count);

  /// All that it holds, as sorted runs that may overlap.
  std::vector<batch> contents() const;

  std::size_t memory_bytes() const { return bytes_; }
  void save(encoder& out) const;
  void load(decoder& in);

 private:
  struct run {
    batch rows;
    std::size_t taken = 0;
    /// The latest call of take() that drew on it, and its place among that call's sources.
    std::uint64_t last_take = 0;
    std::uint32_t source = 0;

    position position_of(std::size_t index) const { return rows.position_at(rows.rows()[index]); }
    batch rest() const { return rows.slice(taken, rows.size() - taken); }
    /// Takes up to `limit` rows below the bound, and says how many.
    std::size_t advance(position bound, std::size_t limit);
  };

  struct head {
    position next;
    std::list<run>::iterator of;

    /// For a heap with the lowest on top.
    friend bool operator<(const head& left, const head& right) { return right.next < left.next; }
  };

  void push(batch rows);
  void keep_or_drop(std::list<run>::iterator which);

  std::list<run> runs_;
  std::vector<head> heads_;
  std::uint64_t takes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace cep
