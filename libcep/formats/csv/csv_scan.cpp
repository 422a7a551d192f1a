#include "libcep/formats/csv/csv_scan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace cep {
namespace {

/// One bit for each byte of a block.
using byte_mask = std::uint64_t;
constexpr std::uint32_t block_bytes = 64;
constexpr std::size_t prefetch_bytes = 1024;

/// For each value of a byte, the places of its first set bits.
template <std::size_t Count>
alignas(block_bytes) constexpr auto set_bits = [] {
  std::array<std::array<std::uint32_t, Count>, 256> places{};
  for (std::size_t bits = 0; bits < places.size(); ++bits) {
    std::size_t count = 0;
    for (std::uint32_t place = 0; place < 8 && count < Count; ++place) {
      if ((bits >> place & 1U) != 0) places[bits][count++] = place;
    }
  }
  return places;
}();

using four_offsets = std::uint32_t __attribute__((vector_size(16)));
using eight_offsets = std::uint32_t __attribute__((vector_size(32)));

/// Writes a whole vector for each byte of the masks, and keeps as much of it as the byte has bits.
/// So no branch depends on how many they are.
template <class Blocks, class Offsets>
std::uint32_t* look_up_offsets(std::span<const byte_mask> masks, std::uint32_t base,
                               std::uint32_t* out) {
  Offsets bases = Offsets{} + base;
#pragma GCC unroll 8
  for (const std::byte each : std::as_bytes(masks)) {
    const auto bits = static_cast<std::size_t>(each);
    Offsets offsets;
    std::memcpy(&offsets, set_bits<sizeof offsets / sizeof *out>[bits].data(), sizeof offsets);
    offsets += bases;
    std::memcpy(out, &offsets, sizeof offsets);
    out += Blocks::bits_in_byte(bits);
    bases += 8;
  }
  return out;
}

template <class Blocks>
std::uint32_t* look_up_offsets(std::span<const byte_mask> masks, std::uint32_t base,
                               std::uint32_t* out) {
  // Only empty fields put more than four delimiters into eight bytes.
  byte_mask empty_fields = 0;
  for (const byte_mask bits : masks) empty_fields |= bits & bits << 1U;
  return empty_fields == 0 ? look_up_offsets<Blocks, four_offsets>(masks, base, out)
                           : look_up_offsets<Blocks, eight_offsets>(masks, base, out);
}

struct portable_blocks {
  static constexpr std::uint64_t each_byte = 0x0101010101010101U;
  static constexpr std::uint64_t top_bits = 0x80 * each_byte;

  /// Sixteen bytes in a vector register, on any processor.
  using bytes = char __attribute__((vector_size(16)));
  using word_pair = std::array<std::uint64_t, 2>;

  static bytes quarter(const char* block, std::size_t index) {
    bytes loaded;
    std::memcpy(&loaded, block + index * sizeof loaded, sizeof loaded);
    return loaded;
  }

  /// Gathers the top bit of each byte of `flags(quarter)`.
  template <class Flags>
  static byte_mask gather(const char* block, Flags flags) {
    byte_mask found = 0;
    for (std::size_t index = 4; index-- > 0;) {
      const auto words = std::bit_cast<word_pair>(flags(quarter(block, index)));
      for (const std::uint64_t word : {words[1], words[0]}) {
        found = found << 8U | ((word & top_bits) * 0x0002040810204081U) >> 56U;
      }
    }
    return found;
  }

  /// Whether any of those bits is set.
  template <class Flags>
  static bool any(const char* block, Flags flags) {
    const auto words =
        std::bit_cast<word_pair>(flags(quarter(block, 0)) | flags(quarter(block, 1)) |
                                 flags(quarter(block, 2)) | flags(quarter(block, 3)));
    return ((words[0] | words[1]) & top_bits) != 0;
  }

  static byte_mask find(const char* block, char one, char other) {
    return gather(block, [&](bytes some) { return (some == one) | (some == other); });
  }

  static std::size_t count(const char* block, char wanted) {
    const auto found = [&](std::size_t index) { return quarter(block, index) == wanted; };
    const auto sums = std::bit_cast<word_pair>(-(found(0) + found(1) + found(2) + found(3)));
    return ((sums[0] + sums[1]) * each_byte) >> 56U;
  }

  static bool is_plain(const char* block) {
    return !any(block, [](bytes some) { return some | std::bit_cast<bytes>(some == '"'); });
  }

  static bool has_non_ascii(const char* block) {
    return any(block, [](bytes some) { return some; });
  }

  /// Without an instruction for it, std::popcount is a call.
  static std::size_t bits_in_byte(std::size_t bits) {
    static constexpr auto counts = [] {
      std::array<std::uint8_t, 256> table{};
      for (unsigned i = 0; i < table.size(); ++i)
        table[i] = static_cast<std::uint8_t>(std::popcount(i));
      return table;
    }();
    return counts[bits];
  }

  static std::uint32_t* write_offsets(std::span<const byte_mask> masks, std::uint32_t base,
                                      std::uint32_t* out) {
    return look_up_offsets<portable_blocks>(masks, base, out);
  }
};

#if defined(__x86_64__)
struct avx2_blocks {
  [[CEP_FOR_AVX2]] static __m256i half(const char* block, int index) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(block) + index);
  }

  [[CEP_FOR_AVX2]] static byte_mask join(__m256i low, __m256i high) {
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(low)) |
           byte_mask{static_cast<std::uint32_t>(_mm256_movemask_epi8(high))} << 32U;
  }

  [[CEP_FOR_AVX2]] static __m256i equal(const char* block, int index, char wanted) {
    return _mm256_cmpeq_epi8(half(block, index), _mm256_set1_epi8(wanted));
  }

  [[CEP_FOR_AVX2]] static byte_mask find(const char* block, char one, char other) {
    return join(equal(block, 0, one) | equal(block, 0, other),
                equal(block, 1, one) | equal(block, 1, other));
  }

  [[CEP_FOR_AVX2]] static std::size_t count(const char* block, char wanted) {
    return static_cast<std::size_t>(std::popcount(find(block, wanted, wanted)));
  }

  [[CEP_FOR_AVX2]] static bool is_plain(const char* block) {
    const __m256i quotes = equal(block, 0, '"') | equal(block, 1, '"');
    return _mm256_movemask_epi8(quotes | half(block, 0) | half(block, 1)) == 0;
  }

  [[CEP_FOR_AVX2]] static bool has_non_ascii(const char* block) {
    return _mm256_movemask_epi8(half(block, 0) | half(block, 1)) != 0;
  }

  static std::size_t bits_in_byte(std::size_t bits) {
    return static_cast<std::size_t>(std::popcount(bits));
  }

  static std::uint32_t* write_offsets(std::span<const byte_mask> masks, std::uint32_t base,
                                      std::uint32_t* out) {
    return look_up_offsets<avx2_blocks>(masks, base, out);
  }
};

struct avx512_blocks {
  [[CEP_FOR_AVX512]] static byte_mask equal(const char* block, char wanted) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(wanted));
  }

  [[CEP_FOR_AVX512]] static byte_mask find(const char* block, char one, char other) {
    return equal(block, one) | equal(block, other);
  }

  [[CEP_FOR_AVX512]] static std::size_t count(const char* block, char wanted) {
    return static_cast<std::size_t>(std::popcount(equal(block, wanted)));
  }

  [[CEP_FOR_AVX512]] static bool is_plain(const char* block) {
    return equal(block, '"') == 0 && !has_non_ascii(block);
  }

  [[CEP_FOR_AVX512]] static bool has_non_ascii(const char* block) {
    return _mm512_movepi8_mask(_mm512_loadu_si512(block)) != 0;
  }

  [[CEP_FOR_AVX512]] static std::uint32_t* write_offsets(std::span<const byte_mask> masks,
                                                         std::uint32_t base, std::uint32_t* out) {
    for (const byte_mask bits : masks) {
      out = write_offsets(bits, base, out);
      base += block_bytes;
    }
    return out;
  }

  [[CEP_FOR_AVX512]] static std::uint32_t* write_offsets(byte_mask bits, std::uint32_t base,
                                                         std::uint32_t* out) {
    const __m512i indexes = _mm512_set_epi64(
        0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
        0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
    const __m512i bases = _mm512_set1_epi32(static_cast<int>(base));
    // Merging into `indexes`, rather than zeroing, avoids a false dependency on AMD processors.
    __m512i packed = _mm512_mask_compress_epi8(indexes, bits, indexes);
    for (int left = std::popcount(bits);; left -= 16, out += 16) {
      const __m128i first = _mm512_maskz_extracti32x4_epi32(0xF, packed, 0);
      _mm512_storeu_si512(out, _mm512_add_epi32(_mm512_maskz_cvtepu8_epi32(0xFFFF, first), bases));
      if (left <= 16) return out + left;
      packed = _mm512_maskz_alignr_epi32(0xFFFF, packed, packed, 4);
    }
  }
};
#else
using avx2_blocks = portable_blocks;
using avx512_blocks = portable_blocks;
#endif

/// Follows the quotes from block to block.
class quote_tracker {
 public:
  /// Whether a block with no quotes can be taken as it is.
  bool is_idle() const { return carried_ == 0; }

  /// Takes the separators within quotes out of `delimiters`, and gives the bytes to stop at.
  byte_mask step(byte_mask quotes, byte_mask line_ends, byte_mask returns, bool after_delimiter,
                 byte_mask& delimiters) {
    byte_mask inside = quotes;
    for (unsigned shift = 1; shift < block_bytes; shift *= 2) inside ^= inside << shift;
    inside ^= 0 - (carried_ & 1U);
    const byte_mask closing = quotes & ~inside;
    const byte_mask after_closing = closing << 1U | (carried_ >> 1U & 1U);
    const byte_mask closing_returns = after_closing & returns;
    const byte_mask may_open = delimiters << 1U | after_closing | byte_mask{after_delimiter};
    const byte_mask irregular = (line_ends & inside) | (quotes & inside & ~may_open) |
                                (after_closing & ~(delimiters | quotes | returns)) |
                                ((closing_returns << 1U | carried_ >> 2U) & ~line_ends);
    carried_ = inside >> 63U | (closing >> 63U) << 1U | (closing_returns >> 63U) << 2U;
    delimiters &= ~inside;
    return irregular;
  }

 private:
  /// Of the last byte: bit 0 if it is within quotes, 1 if it closes them, 2 if it is a CR after.
  byte_mask carried_ = 0;
};

/// Marks the delimiters of some blocks, and then lists them: each of the two loops is short enough
/// to have its values in registers.
template <class Blocks>
class scanner {
 public:
  scanner(const char* text, std::uint32_t begin, std::uint32_t end, char separator)
      : text_(text), begin_(begin), at_(begin), end_(end), separator_(separator) {}

  scan_result scan(std::uint32_t* starts) {
    std::array<byte_mask, 64> masks;
    std::uint32_t* out = starts;
    while (at_ < end_) {
      const std::uint32_t base = at_ + 1;
      std::size_t count = tracker_.is_idle() ? mark_plain_blocks(masks) : 0;
      for (; count < masks.size() && at_ < end_; at_ += block_bytes) masks[count++] = mark_block();
      out = Blocks::write_offsets(std::span(masks).first(count), base, out);
    }
    return {static_cast<std::size_t>(out - starts), lines_, is_ascii_};
  }

 private:
  /// Takes whole blocks of ASCII with no quotes, and says how many.
  std::size_t mark_plain_blocks(std::span<byte_mask> masks) {
    const std::size_t most = std::min<std::size_t>(masks.size(), (end_ - at_) / block_bytes);
    const char* block = text_ + at_;
    std::size_t count = 0;
    for (; count < most && Blocks::is_plain(block); ++count, block += block_bytes) {
      // Another core wrote the text, as a rule, and the hardware's prefetch stops at each page.
      __builtin_prefetch(block + prefetch_bytes);
      lines_ += Blocks::count(block, '\n');
      masks[count] = Blocks::find(block, separator_, '\n');
    }
    at_ += static_cast<std::uint32_t>(count) * block_bytes;
    return count;
  }

  byte_mask mark_block() {
    const char* block = text_ + at_;
    __builtin_prefetch(block + prefetch_bytes);
    const auto find = [&](char wanted) { return Blocks::find(block, wanted, wanted); };
    const byte_mask line_ends = find('\n');
    const byte_mask quotes = find('"');
    byte_mask delimiters = find(separator_) | line_ends;
    byte_mask stops = end_ - at_ < block_bytes ? byte_mask{1} << (end_ - at_) : 0;
    if (quotes != 0 || !tracker_.is_idle()) {
      const bool after_delimiter = at_ == begin_ || block[-1] == separator_ || block[-1] == '\n';
      stops |= tracker_.step(quotes, line_ends, find('\r'), after_delimiter, delimiters);
    }
    if (stops != 0) end_ = at_;
    const byte_mask before_stop = (stops - 1) & ~stops;
    is_ascii_ = is_ascii_ && !Blocks::has_non_ascii(block);
    lines_ += static_cast<std::size_t>(std::popcount(line_ends & before_stop));
    return delimiters & before_stop;
  }

  const char* text_;
  std::uint32_t begin_;
  std::uint32_t at_;
  std::uint32_t end_;
  char separator_;
  quote_tracker tracker_;
  std::size_t lines_ = 0;
  bool is_ascii_ = true;
};

template <class Blocks>
scan_result scan(const char* text, std::uint32_t begin, std::uint32_t end, char separator,
                 std::uint32_t* starts) {
  return scanner<Blocks>(text, begin, end, separator).scan(starts);
}

template <class... Arguments>
[[CEP_FOR_AVX2]] scan_result scan_with_avx2(Arguments... arguments) {
  return scan<avx2_blocks>(arguments...);
}

template <class... Arguments>
[[CEP_FOR_AVX512]] scan_result scan_with_avx512(Arguments... arguments) {
  return scan<avx512_blocks>(arguments...);
}

}  // namespace

scan_result scan_fields(instruction_set instructions, const char* text, std::uint32_t begin,
                        std::uint32_t end, char separator, std::uint32_t* starts) {
  switch (instructions) {
    case instruction_set::avx512: return scan_with_avx512(text, begin, end, separator, starts);
    case instruction_set::avx2: return scan_with_avx2(text, begin, end, separator, starts);
    default: return scan<portable_blocks>(text, begin, end, separator, starts);
  }
}

}  // namespace cep
