// How an ARRAY, a MAP or a ROW is held: as its items, one after another. A MAP's are its keys and
// values by turns. The bytes are part of the stored format, and are ordered as the values are.
//
// An item is a byte that says whether it is NULL and then, if it is not, a big-endian word; or, for
// a nested value, its items and a zero; or else its bytes, with 0xFF after each zero, and two
// zeros.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "libcep/data/raw_value.hpp"

namespace cep {

/// The most items in one ARRAY, or entries in one MAP.
inline constexpr std::size_t max_nested_items = 1'000'000;
inline constexpr const char* too_many_items = "an ARRAY or a MAP of over 1000000 items";

void append_item(std::string& out, data_type type, raw_value item);

/// The type of a nested value's item at this place.
inline data_type item_type(data_type nested, std::size_t place) {
  const auto members = members_of(nested);
  return members[place % members.size()].type;
}

/// Throws run_error if the bytes are damaged.
class item_reader {
 public:
  item_reader(data_type nested, std::string_view raw) : members_(members_of(nested)), rest_(raw) {}

  bool at_end() const { return rest_.empty(); }
  /// That of the next item.
  data_type type() const { return members_[member_].type; }
  /// It lasts until the next call.
  raw_value next();
  /// Passes an item, and gives it as append_item wrote it.
  std::string_view skip();

 private:
  std::span<const type_member> members_;
  std::size_t member_ = 0;
  std::string_view rest_;
  std::string decoded_;
};

/// That of the argument which stands for an aggregate's ORDER BY. Its values are in that order.
inline data_type order_key_type() { return row_type({{"ORDER BY", data_type::varchar}}); }

std::size_t count_items(data_type nested, std::string_view raw);

}  // namespace cep
