// The rows that one side of a join holds. They are numbered as they arrive and leave in the same
// order, so the store is also the queue in which they wait to expire.
//
// Matches are found at random places, where the time goes to cache misses. So a row is one record,
// with a word for the index and a word for each column, and finding it brings all that is needed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "libcep/data/batch.hpp"
#include "libcep/data/column_builder.hpp"
#include "libcep/operators/join/event_ring.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {

using record_ring = event_ring<std::uint64_t>;

/// One column of a store. Its word is a value of fixed width, up to eight bytes of text, or the
/// place of a longer text.
class stored_column {
 public:
  stored_column(data_type type, record_ring& records, std::size_t slot)
      : type_(type), is_text_(has_offsets(type)), records_(&records), slot_(slot) {}

  /// Its word's place in a record.
  std::size_t slot() const { return slot_; }

  /// The records have just been added.
  void append(const column& values, std::span<const row_index> rows);
  /// Makes a column of these rows' words. `absent`, unless it is empty, flags the places that are
  /// to be NULL whatever their id.
  column unpack(buffer<std::uint64_t> words, std::span<const event_id> ids,
                std::span<const std::uint8_t> absent) const;
  void drop(event_id first, event_id end);

  bool may_have_nulls() const { return may_have_nulls_; }
  bool is_null(event_id id) const { return nulls_[id] != 0; }
  /// Folds the values from `first` on into a hash each. Equal values have the same effect.
  void mix_into(event_id first, std::span<std::uint64_t> hashes) const;
  bool equals(const std::uint64_t* record, const stored_column& other,
              const std::uint64_t* other_record) const {
    const std::uint64_t word = record[slot_];
    const std::uint64_t other_word = other_record[other.slot_];
    const bool is_value = is_text_ ? !is_long(word) : type_ != data_type::real;
    return is_value ? word == other_word : equals_in_value(word, other, other_word);
  }

  void save(event_id id, encoder& out) const;
  static void load(decoder& in, column_builder& out);
  std::size_t memory_bytes() const { return nulls_.memory_bytes() + long_bytes_.capacity(); }

 private:
  /// A text's top byte is its eighth if that is ASCII, short_mark and its size if it has fewer, or
  /// else long_mark. So each text has one form.
  static constexpr unsigned mark_shift = 56;
  static constexpr std::uint64_t long_mark = 0x80;
  static constexpr std::uint64_t short_mark = 0xF8;

  static bool is_long(std::uint64_t word) { return word >> mark_shift == long_mark; }
  static std::size_t size_within(std::uint64_t word);

  const std::uint64_t& word_at(event_id id) const { return records_->record(id)[slot_]; }
  /// They may lie in the word itself.
  std::string_view bytes_of(const std::uint64_t& word) const;
  void append_bytes(const column& values, std::span<const row_index> rows);
  std::uint64_t append_long(std::string_view bytes);
  column unpack_text(std::span<const std::uint64_t> words) const;
  bool equals_in_value(std::uint64_t word, const stored_column& other,
                       std::uint64_t other_word) const;
  void drop_long_bytes(event_id first, event_id end);

  data_type type_;
  bool is_text_;
  bool may_have_nulls_ = false;
  record_ring* records_;
  std::size_t slot_;
  event_ring<std::uint8_t> nulls_;
  /// Each long text's size, and then the text.
  buffer<char> long_bytes_;
  /// How many long bytes have ever been removed, and how many more are dead.
  std::uint64_t long_base_ = 0;
  std::size_t long_dead_ = 0;
};

/// What has happened to a stored row.
enum event_flag : std::uint8_t {
  /// A key is NULL.
  unmatchable = 1,
  /// It is in a pair that is still to be checked, or in a match.
  paired = 2,
  matched = 4,
};

class event_store {
 public:
  /// Stores the columns that `kept` flags.
  event_store(schema columns, const column_mask& kept);
  event_store(const event_store&) = delete;
  event_store& operator=(const event_store&) = delete;

  event_id first() const { return first_; }
  event_id end() const { return end_; }
  std::size_t size() const { return static_cast<event_id>(end_ - first_); }

  void append(const batch& rows);
  void drop_before(event_id id);

  timestamp time(event_id id) const { return times_[id]; }
  std::uint64_t tie(event_id id) const { return ties_[id]; }
  std::uint8_t& flags(event_id id) { return flags_[id]; }
  std::uint8_t flags(event_id id) const { return flags_[id]; }
  /// See event_ring::reader.
  auto flags_reader() const { return flags_.reader(); }
  const stored_column& column_at(std::size_t index) const { return columns_[index]; }
  /// The first word of each record is an index's to use.
  record_ring& records() { return records_; }

  /// Sets each of the columns that is `wanted` to these rows: see stored_column::unpack.
  void fetch(std::span<const event_id> ids, std::span<const std::uint8_t> absent,
             std::span<const std::size_t> wanted, std::span<column> columns) const;
  /// The rows, with their positions; columns that are not stored are absent.
  batch fetch(std::span<const event_id> ids) const;

  const schema& fields() const { return fields_; }
  const std::vector<std::size_t>& stored() const { return stored_; }
  std::size_t memory_bytes() const;

 private:
  schema fields_;
  std::vector<std::size_t> stored_;
  record_ring records_;
  std::vector<stored_column> columns_;
  event_ring<timestamp> times_;
  event_ring<std::uint64_t> ties_;
  event_ring<std::uint8_t> flags_;
  event_id first_ = first_event_id;
  event_id end_ = first_event_id;
};

}  // namespace cep
