// Gives each distinct key a small number, so that an operator can keep its state in plain arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "libcep/data/batch.hpp"
#include "libcep/data/partition_key.hpp"
#include "libcep/operators/large_array.hpp"
#include "libcep/state/state_writer.hpp"

namespace cep {

/// Ids are dense, and an erased one is used again. They depend on batch sizes and restores, so
/// they must never decide the order of output.
using key_id = std::uint32_t;
inline constexpr key_id no_key = ~key_id{0};

/// NULL equals NULL here, -0.0 equals 0.0, and NaN equals NaN. With no key columns, all rows have
/// the same key.
class key_table {
 public:
  /// The keys have the types of these columns, none of which is a MAP.
  key_table(const schema& columns, std::span<const std::size_t> key_columns);

  /// The id of each of the batch's rows, in the order of rows(); keys that are new are added. The
  /// answer is valid until the next insert, find or load.
  std::span<const key_id> insert(const batch& rows, std::span<const std::size_t> key_columns);
  /// As insert, but a key that is not in the table gives no_key.
  std::span<const key_id> find(const batch& rows, std::span<const std::size_t> key_columns);
  /// The ids that the last insert or load added, in order of their first rows.
  std::span<const key_id> added() const { return added_; }

  void erase(key_id id);
  /// Quicker for many. It skips ids that are no longer in use.
  void erase(std::span<const key_id> ids);
  void clear();
  /// Gives back the memory of the index. No key is looked up, added or erased from then on.
  void end_look_ups();

  std::size_t size() const { return tags_.size() - free_.size(); }
  /// Every id is below this.
  std::size_t id_limit() const { return tags_.size(); }
  bool contains(key_id id) const { return forms_[id] != form::erased; }
  /// The ids in use, ascending.
  std::vector<key_id> ids() const;

  /// For each of `ids`: its key columns; its bytes, as encode_keys gives them for ascending keys;
  /// and the digest that the engine routes it by.
  std::vector<column> columns(std::span<const key_id> ids) const;
  column encoded(std::span<const key_id> ids) const;
  buffer<partition_key> partitions(std::span<const key_id> ids) const;

  /// Puts the ids in the order of their keys' bytes.
  void sort(std::vector<key_id>& ids) const;

  void save(key_id id, encoder& out) const;
  /// Starts an entry for each key, with the key in it, and has `save_state` write the rest.
  void save_each(state_writer& out, const std::function<void(key_id, encoder&)>& save_state) const;
  /// Inserts a key that was saved.
  key_id load(decoder& in);

  std::size_t memory_bytes() const;

 private:
  /// How a key is held: as its tag alone, or as bytes whose hash is the tag.
  enum class form : std::uint8_t { erased, null, tag, bytes };
  enum class layout : std::uint8_t { no_columns, word, text, composite };

  /// A key of two numbers fits within it.
  static constexpr std::size_t inlined_bytes = 24;
  struct key_bytes : absl::InlinedVector<char, inlined_bytes> {
    using InlinedVector::InlinedVector;
    using is_relocatable = void;
  };

  struct [[gnu::packed, gnu::aligned(alignof(key_id))]] bucket {
    std::uint64_t tag = 0;
    key_id id = no_key;
  };

  template <bool Insert>
  std::span<const key_id> look_up(const batch& rows, std::span<const std::size_t> key_columns);
  template <bool Insert, class Word>
  void look_up_words(const column& keys, std::span<const row_index> rows, Word word_at);
  template <bool Insert>
  void look_up_texts(const column& keys, std::span<const row_index> rows);
  template <bool Insert>
  key_id probe(form held_as, std::uint64_t tag, std::string_view bytes);
  template <bool Insert>
  key_id look_up_word(std::uint64_t word);
  template <bool Insert>
  key_id look_up_null();

  key_id add(form held_as, std::uint64_t tag, std::string_view bytes = {});
  std::size_t home_of(std::uint64_t tag) const;
  void resize_buckets(std::size_t count);
  void vacate(key_id id);
  void place(bucket entry);
  bool is_small(std::uint64_t tag) const;
  std::string_view text_of(key_id id) const;
  /// For a key that is held as bytes: those, and what they take from the allocator.
  std::string_view bytes_of(key_id id) const { return {bytes_[id].data(), bytes_[id].size()}; }
  std::size_t allocated_for(key_id id) const;
  void sort_at_once(std::span<key_id> ids) const;
  std::vector<std::size_t> split_into_ranges(std::vector<key_id>& ids) const;

  std::vector<data_type> types_;
  layout layout_ = layout::composite;

  /// Open addressing with linear probing.
  large_array<bucket> buckets_;
  std::size_t hashed_ = 0;
  unsigned shift_ = 0;
  /// The ids of the smallest words, which need no hashing.
  std::vector<key_id> small_;
  key_id null_id_ = no_key;

  large_array<form> forms_;
  large_array<std::uint64_t> tags_;
  large_array<key_bytes> bytes_;
  std::size_t long_bytes_ = 0;
  large_array<key_id> free_;

  buffer<key_id> found_;
  buffer<std::uint64_t> row_tags_;
  std::vector<key_id> added_;
};

}  // namespace cep
