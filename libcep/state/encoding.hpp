// The byte form of saved state and of messages: little-endian, doubles as their raw bits, and every
// length checked on the way back in.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "libcep/data/data_type.hpp"
#include "libcep/data/time.hpp"

namespace cep {

static_assert(std::endian::native == std::endian::little);

/// A type whose bytes are its value: numbers, enumerations, times, and structs of integers with no
/// padding. Write any other struct member by member.
template <class T>
concept plain_data = std::is_floating_point_v<T> ||
    (std::has_unique_object_representations_v<T> && !std::is_pointer_v<T> && !std::is_array_v<T>);

class encoder {
 public:
  template <plain_data T>
  void write(const T& item) {
    bytes_.append(reinterpret_cast<const char*>(&item), sizeof(T));
  }

  /// A plain type is one byte, and any other is a mark and its name.
  void write(data_type type);

  /// A number of things that follow; read it back with decoder::read_count.
  void write_count(std::size_t count) { write<std::uint64_t>(count); }

  void write_text(std::string_view text) { write_array<char>(text); }

  template <plain_data T>
  void write_array(std::span<const T> items) {
    write_count(items.size());
    if (!items.empty()) {
      bytes_.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
    }
  }

  const std::string& bytes() const { return bytes_; }
  std::string finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// Reads what an encoder wrote, and throws run_error if the bytes are damaged.
class decoder {
 public:
  explicit decoder(std::string_view bytes) : rest_(bytes) {}

  template <plain_data T>
  T read() {
    if constexpr (std::is_same_v<T, bool>) {
      return read<std::uint8_t>() != 0;
    } else if constexpr (std::is_same_v<T, data_type>) {
      return read_type();
    } else {
      T item{};
      std::memcpy(static_cast<void*>(&item), take(sizeof(T)).data(), sizeof(T));
      return item;
    }
  }

  /// Refuses a count that the remaining bytes cannot hold, at `bytes_each` for each thing.
  std::size_t read_count(std::size_t bytes_each = 1);

  /// A view into the decoder's bytes.
  std::string_view read_text() { return take(read_count()); }

  template <plain_data T>
  std::vector<T> read_array() {
    std::vector<T> items(read_count(sizeof(T)));
    const std::string_view raw = take(items.size() * sizeof(T));
    if (!raw.empty()) std::memcpy(static_cast<void*>(items.data()), raw.data(), raw.size());
    return items;
  }

  /// The next bytes, as they are.
  std::string_view take(std::size_t count);
  bool at_end() const { return rest_.empty(); }

  /// Throws unless something that must be true of undamaged bytes is.
  static void expect(bool condition);

 private:
  data_type read_type();

  std::string_view rest_;
};

template <class Range, class Write>
void write_list(encoder& out, const Range& items, const Write& write_item) {
  out.write_count(items.size());
  for (const auto& each : items) write_item(out, each);
}

/// The list grows as its items are read, so a false count takes no memory.
template <class Read>
auto read_list(decoder& in, const Read& read_item) {
  std::vector<std::invoke_result_t<Read, decoder&>> items;
  for (std::size_t left = in.read_count(); left > 0; --left) items.push_back(read_item(in));
  return items;
}

inline void write_string(encoder& out, const std::string& text) { out.write_text(text); }
inline std::string read_string(decoder& in) { return std::string(in.read_text()); }

template <plain_data T>
void write_optional(encoder& out, const std::optional<T>& item) {
  out.write(item.has_value());
  if (item) out.write(*item);
}

template <plain_data T>
std::optional<T> read_optional(decoder& in) {
  return in.read<bool>() ? std::optional(in.read<T>()) : std::nullopt;
}

}  // namespace cep
