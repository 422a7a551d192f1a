// Avro's numbers and lengths, each checked against the bytes that there are.
//
// libavro's reader trusts them: a few damaged bytes make it take all memory, or overflow the stack.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "libcep/diagnostics/error.hpp"

namespace cep {

/// More bytes might have made it whole.
class avro_ended : public run_error {
 public:
  avro_ended() : run_error("the bytes end within the record") {}
};

/// Each call throws avro_ended, or run_error for other damage.
class avro_cursor {
 public:
  explicit avro_cursor(std::string_view bytes = {}) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::int64_t read_long() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(take(1)[0]);
      bits |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<std::int64_t>(bits >> 1U ^ (0 - (bits & 1U)));
    }
    throw run_error("a number has too many bytes");
  }

  std::size_t read_size() {
    const std::int64_t size = read_long();
    if (size < 0) throw run_error("a length is negative");
    return static_cast<std::size_t>(size);
  }

  std::string_view read_bytes() { return take(read_size()); }

  /// How many items of an array or a map follow; 0 after the last.
  std::size_t read_item_count() {
    const std::int64_t count = read_long();
    if (count >= 0) return static_cast<std::size_t>(count);
    read_size();
    return 0 - static_cast<std::size_t>(count);
  }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw avro_ended();
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

 private:
  std::string_view rest_;
};

inline void append_avro_size(std::string& out, std::size_t size) {
  for (size *= 2; size >= 0x80; size >>= 7U) out += static_cast<char>(size | 0x80U);
  out += static_cast<char>(size);
}

}  // namespace cep
