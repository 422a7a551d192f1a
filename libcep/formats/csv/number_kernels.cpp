#include "libcep/formats/csv/number_kernels.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

// Highway compiles this file once for each instruction set, by including it again.
#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#define HWY_COMPILE_ALL_ATTAINABLE
#else
#define HWY_COMPILE_ONLY_STATIC
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "libcep/formats/csv/number_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cep::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using word = std::uint64_t;
constexpr hn::CappedTag<word, number_lanes::widest_vector> word_tag;
constexpr hn::RebindToSigned<decltype(word_tag)> signed_tag;
constexpr hn::Rebind<double, decltype(word_tag)> double_tag;
using words = hn::Vec<decltype(word_tag)>;
using doubles = hn::Vec<decltype(double_tag)>;
using lane_mask = hn::Mask<decltype(word_tag)>;

constexpr word each_byte = 0x0101010101010101U;
constexpr word ascii_zeros = '0' * each_byte;

HWY_INLINE words all(word value) { return hn::Set(word_tag, value); }
HWY_INLINE words ones_if(lane_mask mask) {
  words ones = hn::VecFromMask(word_tag, mask);
#if HWY_TARGET == HWY_SCALAR
  // Keeps the compiler from branching on it, since signs and lengths come at random.
  asm("" : "+r"(ones.raw));
#endif
  return ones;
}
HWY_INLINE bool any_set(words flags) { return !hn::AllTrue(word_tag, flags == all(0)); }

/// As signed numbers, which every instruction set can compare.
HWY_INLINE lane_mask above(words left, words right) {
  return hn::RebindMask(word_tag, hn::BitCast(signed_tag, left) > hn::BitCast(signed_tag, right));
}

/// The top bit of each byte that is above 9, and perhaps of the byte after such a one.
HWY_INLINE words non_digits(words bytes) {
  return ((bytes + all(0x76 * each_byte)) | bytes) & all(0x80 * each_byte);
}

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE words above_nine(words bytes) { return non_digits(bytes); }

HWY_INLINE words times(words number, std::uint32_t factor) {
  return all((hn::GetLane(number) & 0xFFFFFFFFU) * factor);
}

HWY_INLINE words combine_fours(words digits) {
  const word pairs = (hn::GetLane(digits) * (10U << 8U | 1U)) >> 8U & 0x00FF00FF00FF00FFU;
  return all((pairs * (100U << 16U | 1U)) >> 16U & 0x0000FFFF0000FFFFU);
}
#else
constexpr hn::Repartition<std::uint32_t, decltype(word_tag)> half_tag;

/// Not 0 if any byte is above 9.
HWY_INLINE words above_nine(words bytes) {
  const hn::Repartition<std::uint8_t, decltype(word_tag)> byte_tag;
  return hn::BitCast(word_tag,
                     hn::SaturatedSub(hn::BitCast(byte_tag, bytes), hn::Set(byte_tag, 9)));
}

/// The number's low 32 bits, times the factor.
HWY_INLINE words times(words number, std::uint32_t factor) {
  return hn::MulEven(hn::BitCast(half_tag, number), hn::Set(half_tag, factor));
}

/// Pairs of digits, and then pairs of those. x86 has an instruction for each step; elsewhere the
/// upper half of a product is one group scaled and added to the next.
HWY_INLINE words combine_fours(words digits) {
#if HWY_TARGET == HWY_AVX3
  const __m512i pairs = _mm512_maddubs_epi16(digits.raw, _mm512_set1_epi16(1 << 8 | 10));
  return words{_mm512_madd_epi16(pairs, _mm512_set1_epi32(1 << 16 | 100))};
#elif HWY_TARGET == HWY_AVX2
  const __m256i pairs = _mm256_maddubs_epi16(digits.raw, _mm256_set1_epi16(1 << 8 | 10));
  return words{_mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100))};
#else
  const hn::Repartition<std::uint16_t, decltype(word_tag)> quarter_tag;
  const auto pairs =
      hn::ShiftRight<8>(hn::BitCast(quarter_tag, digits) * hn::Set(quarter_tag, 10U << 8U | 1U));
  const auto fours =
      hn::ShiftRight<16>(hn::BitCast(half_tag, pairs) * hn::Set(half_tag, 100U << 16U | 1U));
  return hn::BitCast(word_tag, fours);
#endif
}
#endif

/// The number that eight digits make, the first of them in the lowest byte.
HWY_INLINE words combine(words digits) {
  const words fours = combine_fours(digits);
  return times(fours, 10'000) + hn::ShiftRight<32>(fours);
}

/// Gives 0 unless the shift is from 0 to 63, as x86's instruction does of itself.
HWY_INLINE words shifted_up(words bytes, words bits) {
#if HWY_TARGET == HWY_AVX3
  return words{_mm512_maskz_sllv_epi64(0xFF, bytes.raw, bits.raw)};
#elif HWY_TARGET == HWY_AVX2
  return words{_mm256_sllv_epi64(bytes.raw, bits.raw)};
#else
  return ones_if(hn::ShiftRight<6>(bits) == all(0)) & (bytes << (bits & all(63)));
#endif
}

HWY_INLINE word load_word(const void* from) {
  word bytes = 0;
  std::memcpy(&bytes, from, sizeof bytes);
  return bytes;
}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
/// A load that fills every lane, and a blend, cost less than a gather instruction or a shuffle.
template <class Address>
HWY_INLINE __m256i gather_four(const Address& of, std::size_t first) {
  const auto spread = [&](std::size_t lane) {
    return _mm256_set1_epi64x(static_cast<std::int64_t>(load_word(of(first + lane))));
  };
  return _mm256_blend_epi32(_mm256_blend_epi32(spread(0), spread(1), 0x0C),
                            _mm256_blend_epi32(spread(2), spread(3), 0xC0), 0xF0);
}
#endif

/// The word at `of(lane)` for each lane.
template <class Address>
HWY_INLINE words gather(const Address& of) {
#if HWY_TARGET == HWY_AVX3
  using half = hn::Vec256<word>;
  return hn::Combine(word_tag, half{gather_four(of, 4)}, half{gather_four(of, 0)});
#elif HWY_TARGET == HWY_AVX2
  return words{gather_four(of, 0)};
#else
  HWY_ALIGN word loaded[number_lanes::widest_vector];
  for (std::size_t lane = 0; lane < hn::Lanes(word_tag); ++lane) loaded[lane] = load_word(of(lane));
  return hn::Load(word_tag, loaded);
#endif
}

/// The words that a vector of fields is read from: see aligned_fields.
template <std::size_t Words>
struct gathered_fields {
  HWY_INLINE gathered_fields(const field_run& run, const std::uint32_t* starts) {
    const auto pair = [&](std::size_t lane) { return starts + lane * run.stride; };
    bounds = gather(pair);
    text[0] = gather([&](std::size_t lane) { return run.text + pair(lane)[0]; });
    for (std::size_t k = 1; k < Words; ++k) {
      text[k] =
          gather([&](std::size_t lane) { return run.text + pair(lane)[1] - 1 - 8 * (Words - k); });
    }
  }

  /// Each field's start is in the low half, and the next field's in the high half.
  words bounds;
  /// Its first eight bytes, and then the words that it ends with.
  words text[Words];
};

/// A vector of fields of up to `Words` words, as digit values that end at the end of the last word.
template <std::size_t Words>
struct aligned_fields {
  HWY_INLINE explicit aligned_fields(const gathered_fields<Words>& in) {
    const words head = in.text[0] ^ all(ascii_zeros);
    room = all(64 * Words + 8) - times(hn::ShiftRight<32>(in.bounds) - in.bounds, 8);
    negative = ones_if((head & all(0xFF)) == all('-' ^ '0'));
    const words sign_bits = negative & all(8);
    first = head >> sign_bits;
    gap = room + sign_bits;
    parts[0] = shifted_up(first, gap);
    for (std::size_t k = 1; k < Words; ++k) {
      const words own_gap = gap - all(64 * k);
      const words own = shifted_up(all(~word{0}), own_gap) | ones_if(above(all(0), own_gap));
      parts[k] = (in.text[k] ^ all(ascii_zeros)) & own;
    }
  }

  /// Not 0 if the field is no more than a sign. It means nothing for one that is too long.
  HWY_INLINE words lacks_digits() const {
    return Words < 3 ? gap & all(64 * Words) : ones_if(above(gap, all(64 * Words - 1)));
  }
  HWY_INLINE words goes_on_after_zero() const {
    return ones_if((first & all(0xFF)) == all(0)) & (gap ^ all(64 * Words - 8));
  }

  /// The bits of the words that the field leaves empty, and that its digits do.
  words room;
  words gap;
  /// All ones if it has a minus sign; and its first bytes after that.
  words negative;
  words first;
  words parts[Words];
};

/// What a pass over a run has found.
struct outcome {
  bool any_odd;
  /// The words that the longest field takes, or one more than were tried if it did not fit.
  std::size_t width;
};

/// Asks for the memory that the column's next run goes to. Another core read it last, as a rule,
/// and the hardware's prefetch does not follow a dozen columns in turn.
HWY_INLINE void claim_ahead(const void* value) {
  constexpr std::size_t ahead = number_lanes::max_rows * sizeof(word);
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  asm volatile("prefetchw %c1(%0)" : : "r"(value), "i"(ahead));
#else
  __builtin_prefetch(static_cast<const char*>(value) + ahead, 1);
#endif
}

/// Calls `convert(fields, row)` for each vector of rows. It gives the lanes that are odd, which at
/// the greatest width include those that are too long.
template <std::size_t Words, class Convert>
HWY_INLINE outcome convert_run(field_run run, number_lanes& lanes, const Convert& convert) {
  const std::size_t step = hn::Lanes(word_tag);
  words any_odd = all(0);
  words too_long = all(0);
  words fills_first_word = all(0);
  const auto finish = [&](const aligned_fields<Words>& fields, std::size_t row) HWY_ATTR {
    const words odd = convert(fields, row) | fields.lacks_digits();
    hn::StoreU(odd, word_tag, lanes.odd.data() + row);
    any_odd = any_odd | odd;
    too_long = too_long | fields.room;
    if constexpr (Words > 1) fills_first_word = fills_first_word | (fields.room - all(64));
  };
  // The last vector, which may overlap the one before it, is done first. Each is finished while the
  // next is fetched: a whole conversion is a longer chain than the processor looks ahead.
  const std::size_t last = run.rows - step;
  aligned_fields<Words> fetched({run, run.starts + last * run.stride});
  std::size_t fetched_row = last;
  const std::uint32_t* starts = run.starts;
#pragma GCC unroll 2
  for (std::size_t row = 0; row < last; row += step, starts += step * run.stride) {
    const gathered_fields<Words> gathered(run, starts);
    finish(fetched, std::exchange(fetched_row, row));
    fetched = aligned_fields<Words>(gathered);
  }
  finish(fetched, fetched_row);
  const auto any_negative = [](words each) { return any_set(hn::ShiftRight<63>(each)); };
  if (any_negative(too_long)) return {true, Words + 1};
  return {any_set(any_odd), Words == 1 || any_negative(fills_first_word) ? Words : Words - 1};
}

enum class task : std::uint8_t { convert, check };

template <std::size_t Words, leading_zeros Zeros, task Task>
HWY_NOINLINE outcome convert_integers(const field_run& run, number_lanes& lanes,
                                      std::int64_t* out) {
  return convert_run<Words>(
      run, lanes, [out](const aligned_fields<Words>& fields, std::size_t row) HWY_ATTR {
        words odd = Zeros == leading_zeros::odd ? fields.goes_on_after_zero() : all(0);
        for (const words part : fields.parts) odd = odd | above_nine(part);
        words size = combine(fields.parts[0]);
        if constexpr (Words >= 2) size = times(size, 100'000'000) + combine(fields.parts[1]);
        if constexpr (Words == 3) {
          size = hn::ShiftLeft<32>(times(hn::ShiftRight<32>(size), 100'000'000)) +
                 times(size, 100'000'000) + combine(fields.parts[2]);
          // Nineteen digits cannot wrap a word.
          odd = odd | hn::ShiftRight<63>(size | (fields.gap - all(8 * (24 - 19))));
        }
        if constexpr (Task == task::check) return odd;
        claim_ahead(out + row);
        hn::StoreU(hn::BitCast(signed_tag, (size ^ fields.negative) - fields.negative), signed_tag,
                   out + row);
        return odd;
      });
}

/// number * 10^8 + the eight digits, exact below 2^53.
HWY_INLINE doubles append_digits(doubles number, words digits) {
  const doubles bias = hn::Set(double_tag, 0x1p52);
  const doubles low = hn::Or(hn::BitCast(double_tag, combine(digits)), bias) - bias;
  return number * hn::Set(double_tag, 1e8) + low;
}

/// The digits and the power of ten are both exact, so their quotient is the nearest double.
template <std::size_t Words, task Task>
HWY_NOINLINE outcome convert_doubles(const field_run& run, number_lanes& lanes, char mark,
                                     double* out) {
  const words marks = all(static_cast<unsigned char>(mark ^ '0') * each_byte);
  return convert_run<Words>(
      run, lanes, [=](const aligned_fields<Words>& fields, std::size_t row) HWY_ATTR {
        const words first_non_digits = non_digits(fields.first);
        words odd = (first_non_digits & all(0x80)) |
                    hn::IfThenElseZero((first_non_digits & all(0x8000)) == all(0),
                                       fields.goes_on_after_zero());
        odd = odd | hn::ShiftRight<63>(fields.room);
        // Going back from the end, the digits before the point each move up a byte into its place.
        words point[Words];
        words digits[Words];
        words after_point = all(0);
        for (std::size_t k = Words; k-- > 0;) {
          const words part = fields.parts[k];
          point[k] = hn::ShiftRight<7>(non_digits(part));
          const words point_byte = hn::ShiftLeft<8>(point[k]) - point[k];
          const words has_point = ones_if(point[k] != all(0));
          const words before = after_point | (has_point & (point[k] - all(1)));
          odd = odd | (point[k] & before) | (point[k] & (point[k] - all(1))) |
                ((part ^ marks) & point_byte);
          digits[k] = hn::ShiftLeft<8>(part & before) | hn::AndNot(before | point_byte, part);
          if (k + 1 < Words) digits[k + 1] = digits[k + 1] | hn::ShiftRight<56>(part & before);
          after_point = after_point | has_point;
        }
        if constexpr (Task == task::check) return odd;
        doubles whole = hn::Zero(double_tag);
        doubles scale = hn::Zero(double_tag);
        for (std::size_t k = 0; k < Words; ++k) {
          whole = append_digits(whole, digits[k]);
          // Read as a digit 1 among zeros, the point is the power of ten to divide by.
          scale = append_digits(scale, point[k]);
        }
        odd = odd | ones_if(hn::RebindMask(word_tag, whole >= hn::Set(double_tag, 0x1p53)));
        const doubles size = whole / hn::Max(scale, hn::Set(double_tag, 1.0));
        claim_ahead(out + row);
        hn::StoreU(hn::Or(size, hn::BitCast(double_tag, hn::ShiftLeft<63>(fields.negative))),
                   double_tag, out + row);
        return odd;
      });
}

/// The run with no CRs, and with its last row repeated if it would not fill a vector.
HWY_INLINE field_run tidied(const field_run& fields, number_lanes& lanes) {
  const std::size_t rows = std::max(fields.rows, hn::Lanes(word_tag));
  if (!fields.may_end_with_cr && rows == fields.rows)
    return {fields.text, fields.starts, fields.stride, rows};
  for (std::size_t lane = 0; lane < rows; ++lane) {
    const std::size_t row = std::min(lane, fields.rows - 1);
    const std::uint32_t start = fields.starts[row * fields.stride];
    lanes.starts[2 * lane] = start;
    lanes.starts[2 * lane + 1] = start + static_cast<std::uint32_t>(fields[row].size()) + 1;
  }
  return {fields.text, lanes.starts.data(), 2, rows};
}

/// Calls `convert(width)` with more words until the fields fit, or there are no more.
template <class Convert>
bool widen_to_fit(field_words& width, std::size_t most_words, const Convert& convert) {
  for (;; ++width) {
    const outcome found = convert(width);
    if (found.width > width && width < most_words) continue;
    width = static_cast<field_words>(std::min(found.width, most_words));
    return found.any_odd;
  }
}

template <leading_zeros Zeros, task Task>
constexpr std::array integer_kernels{convert_integers<1, Zeros, Task>,
                                     convert_integers<2, Zeros, Task>,
                                     convert_integers<3, Zeros, Task>};

template <task Task>
const auto& integer_kernels_for(leading_zeros zeros) {
  return zeros == leading_zeros::odd ? integer_kernels<leading_zeros::odd, Task>
                                     : integer_kernels<leading_zeros::plain, Task>;
}

template <task Task>
constexpr std::array double_kernels{convert_doubles<1, Task>, convert_doubles<2, Task>};

bool to_integers(const field_run& given, field_words& width, number_lanes& lanes,
                 leading_zeros zeros, std::int64_t* out) {
  const auto& kernels = out == nullptr ? integer_kernels_for<task::check>(zeros)
                                       : integer_kernels_for<task::convert>(zeros);
  const field_run fields = tidied(given, lanes);
  return widen_to_fit(width, kernels.size(),
                      [&](std::size_t tried) { return kernels[tried - 1](fields, lanes, out); });
}

bool to_doubles(const field_run& given, field_words& width, number_lanes& lanes, char decimal_mark,
                double* out) {
  const auto& kernels =
      out == nullptr ? double_kernels<task::check> : double_kernels<task::convert>;
  const field_run fields = tidied(given, lanes);
  return widen_to_fit(width, kernels.size(), [&](std::size_t tried) {
    return kernels[tried - 1](fields, lanes, decimal_mark, out);
  });
}

[[maybe_unused]] constexpr number_kernels kernels{to_integers, to_doubles};

}  // namespace
}  // namespace cep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cep {

number_kernels number_kernels_for([[maybe_unused]] instruction_set instructions) {
#if HWY_TARGETS & HWY_AVX3
  if (instructions == instruction_set::avx512) return N_AVX3::kernels;
#endif
#if HWY_TARGETS & HWY_AVX2
  if (instructions == instruction_set::avx2) return N_AVX2::kernels;
#endif
  return HWY_STATIC_DISPATCH(kernels);
}

}  // namespace cep
#endif
