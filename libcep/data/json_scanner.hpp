// Checks JSON and finds its parts where they stand, converting nothing. So a number keeps its
// digits, and a value that nobody reads costs one pass over its bytes.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace cep {

inline constexpr int max_json_depth = 1024;

enum class json_fault : std::uint8_t { syntax, number, open_string, not_utf8, too_deep };

/// "not valid JSON: a string is not closed".
const char* describe(json_fault fault);

/// Each skip_ function is given the start of a thing, and gives its end. Null is a fault.
class json_scanner {
 public:
  /// With `is_lines`, a line end ends the text.
  explicit json_scanner(std::string_view text, bool is_lines = false)
      : end_(text.data() + text.size()), is_lines_(is_lines) {}

  /// Zero at the end.
  char at(const char* place) const { return place < end_ ? *place : '\0'; }
  const char* end() const { return end_; }
  json_fault fault() const { return fault_; }
  const char* fail(json_fault fault) {
    fault_ = fault;
    return nullptr;
  }

  const char* skip_space(const char* from) const {
    while (from < end_ && static_cast<unsigned char>(*from) <= ' ' &&
           (*from == ' ' || *from == '\t' || *from == '\r' || (*from == '\n' && !is_lines_))) {
      ++from;
    }
    return from;
  }

  /// Null unless it is a string of ASCII with no escape, which is no fault.
  static const char* skip_plain_string(const char* from, const char* end) {
    // Most strings end in the first step, so the loop's exit is foreseen.
    for (++from; end - from >= 32; from += 32) {
      const unsigned stops = stops_in(from) | stops_in(from + 16) << 16U;
      if (stops == 0) continue;
      from += std::countr_zero(stops);
      return *from == '"' ? from + 1 : nullptr;
    }
    return nullptr;
  }

  const char* skip_string(const char* from) {
    from = skip_plain_text(from + 1);
    return from < end_ && *from == '"' ? from + 1 : finish_string(from);
  }

  const char* skip_number(const char* from) {
    from += *from == '-' ? 1 : 0;
    from = at(from) == '0' ? from + 1 : skip_digits(from);
    if (from != nullptr && at(from) == '.') from = skip_digits(from + 1);
    if (from == nullptr || (at(from) | ' ') != 'e') return from;
    return skip_digits(from + (at(from + 1) == '+' || at(from + 1) == '-' ? 2 : 1));
  }

  /// `depth` is how many arrays and objects it lies in.
  const char* skip_value(const char* from, int depth = 0) {
    const char first = at(from);
    if (first == '"') return skip_string(from);
    if ((first >= '0' && first <= '9') || first == '-') return skip_number(from);
    return skip_other(from, depth);
  }

 private:
  using bytes = signed char __attribute__((vector_size(16)));

  static unsigned top_bits(bytes flags) {
#ifdef __SSE2__
    return static_cast<unsigned>(_mm_movemask_epi8(std::bit_cast<__m128i>(flags)));
#else
    const auto gather = [](std::uint64_t half) {
      return static_cast<unsigned>((half & 0x8080808080808080U) * 0x0002040810204081U >> 56U);
    };
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(flags);
    return gather(low) | gather(high) << 8U;
#endif
  }

  /// A bit for each of 16 bytes that is a quote, a backslash, a control character or above 127.
  static unsigned stops_in(const char* start) {
    bytes some;
    std::memcpy(&some, start, sizeof some);
    return top_bits((some < ' ') | (some == '"') | (some == '\\'));
  }

  /// Up to the first such byte.
  const char* skip_plain_text(const char* from) const {
    for (; end_ - from >= 16; from += 16) {
      if (const unsigned stops = stops_in(from); stops != 0) return from + std::countr_zero(stops);
    }
    while (static_cast<signed char>(at(from)) >= ' ' && *from != '"' && *from != '\\') ++from;
    return from;
  }

  /// There has to be one.
  const char* skip_digits(const char* from) {
    const char* const start = from;
    if (end_ - from >= 16) {
      // A loop would be mispredicted for each number of another length.
      bytes some;
      std::memcpy(&some, from, sizeof some);
      from += std::countr_one(top_bits((some >= '0') & (some <= '9')));
    }
    while (static_cast<unsigned char>(at(from) - '0') <= 9) ++from;
    return from > start ? from : fail(json_fault::number);
  }

  const char* finish_string(const char* from);
  const char* skip_other(const char* from, int depth);

  const char* end_;
  bool is_lines_;
  json_fault fault_ = json_fault::syntax;
};

/// The one value that the text is, without the spaces around it; empty if it is not valid JSON.
std::string_view valid_json(std::string_view text);

// The rest take one value that is known to be valid.

/// Steps through the items of an array, or the members of an object.
class json_parts {
 public:
  explicit json_parts(std::string_view container)
      : scanner_(container), at_(container.data()), is_object_(container[0] == '{') {}

  /// False at the end.
  bool next();
  /// With its quotes.
  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }

 private:
  json_scanner scanner_;
  const char* at_;
  bool is_object_;
  std::string_view key_;
  std::string_view value_;
};

/// What a string says. Half a surrogate pair is U+FFFD. The result may lie in `scratch`.
std::string_view json_string_text(std::string_view quoted, std::string& scratch);
/// The same for a string; of any other value, its JSON without spaces.
std::string_view json_value_text(std::string_view json, std::string& scratch);

void append_minified_json(std::string& out, std::string_view json);
void append_json_string(std::string& out, std::string_view text);

}  // namespace cep
