#include "libcep/formats/jsonl/string_index.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cstring>

#include "libcep/diagnostics/assert.hpp"

namespace cep {
namespace {

#if defined(__x86_64__)

/// For each byte, the places of its set bits.
alignas(16) constexpr auto set_bit_places = [] {
  std::array<std::array<std::uint16_t, 8>, 256> all{};
  for (unsigned bits = 0; bits < all.size(); ++bits) {
    for (unsigned rest = bits, count = 0; rest != 0; rest &= rest - 1)
      all[bits][count++] = static_cast<std::uint16_t>(std::countr_zero(rest));
  }
  return all;
}();

/// Gives their number. It reads, and may list, up to 31 bytes more. No branch depends on the text.
[[CEP_FOR_AVX2]] std::size_t list_with_avx2(std::string_view text, std::uint16_t* const stops) {
  using bytes = signed char __attribute__((vector_size(32)));
  using offsets = std::uint16_t __attribute__((vector_size(16)));
  std::uint16_t* to = stops;
  offsets passed{};
  for (std::size_t at = 0; at < text.size(); at += sizeof(bytes)) {
    // The next window is fetched while this one is worked on.
    __builtin_prefetch(text.data() + text.size() + at);
    bytes some;
    std::memcpy(&some, text.data() + at, sizeof some);
    // With that bit flipped, a quote is the byte just above the control characters.
    const bytes flags = (bytes(some ^ 2) < '!') | (some == '\\');
    auto bits = static_cast<unsigned>(_mm256_movemask_epi8(reinterpret_cast<__m256i>(flags)));
    for (int part = 0; part < 4; ++part, bits >>= 8U, passed += 8) {
      offsets found;
      std::memcpy(&found, set_bit_places[bits & 0xFFU].data(), sizeof found);
      found += passed;
      std::memcpy(to, &found, sizeof found);
      to += std::popcount(bits & 0xFFU);
    }
  }
  return static_cast<std::size_t>(to - stops);
}

/// The same, with up to 63 bytes more.
[[CEP_FOR_AVX512]] std::size_t list_with_avx512(std::string_view text, std::uint16_t* const stops) {
  using offsets = std::uint16_t __attribute__((vector_size(64)));
  const __m512i places = _mm512_set_epi64(
      0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
      0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
  std::uint16_t* to = stops;
  offsets passed{};
  for (std::size_t at = 0; at < text.size(); at += sizeof places, passed += sizeof places) {
    __builtin_prefetch(text.data() + text.size() + at);
    const __m512i some = _mm512_loadu_si512(text.data() + at);
    const std::uint64_t bits =
        _mm512_cmplt_epi8_mask(_mm512_xor_si512(some, _mm512_set1_epi8(2)), _mm512_set1_epi8('!')) |
        _mm512_cmpeq_epi8_mask(some, _mm512_set1_epi8('\\'));
    __m512i packed = _mm512_mask_compress_epi8(places, bits, places);
    for (int left = std::popcount(bits);; left -= 32) {
      const __m256i half = _mm512_maskz_extracti64x4_epi64(0xF, packed, 0);
      const offsets found = reinterpret_cast<offsets>(_mm512_cvtepu8_epi16(half)) + passed;
      std::memcpy(to, &found, sizeof found);
      to += std::min(left, 32);
      if (left <= 32) [[likely]]
        break;
      packed = _mm512_maskz_alignr_epi64(0xFF, packed, packed, 4);
    }
  }
  return static_cast<std::size_t>(to - stops);
}

#else

std::size_t list_with_avx2(std::string_view /*text*/, std::uint16_t* /*stops*/) {
  CEP_UNREACHABLE();
}
constexpr auto list_with_avx512 = list_with_avx2;

#endif

}  // namespace

std::size_t string_index::count_stops(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char each) {
    return static_cast<signed char>(each) < ' ' || each == '"' || each == '\\';
  }));
}

string_index::cursor string_index::seek(const char* quote, cursor guess) {
  if (count_ > 0 && quote >= window_ && quote < window_ + stops_[count_ - 1]) {
    guess = std::min(guess, count_ - 1);
    while (window_ + stops_[guess] > quote) --guess;
    while (window_ + stops_[guess] < quote) ++guess;
    return guess;
  }
  window_ = quote;
  const std::size_t size = std::min(static_cast<std::size_t>(end_ - quote), window_bytes);
  const auto list = instructions_ == instruction_set::avx512 ? list_with_avx512 : list_with_avx2;
  count_ = list({quote, size}, stops_.data());
  while (stops_[count_ - 1] >= size) --count_;
  return 0;
}

}  // namespace cep
