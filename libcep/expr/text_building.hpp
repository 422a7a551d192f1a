// For functions that build text: a reused buffer, a bound on its size, and letter case.
#pragma once

#include <string>
#include <string_view>

#include "libcep/expr/scalar_function.hpp"

namespace cep {

/// How much longer than its first argument a function's result may be.
inline constexpr std::size_t max_text_growth = std::size_t{1} << 20U;
inline constexpr rejection text_too_long{"text grown by over 1 MiB"};

/// Makes a function of one that writes to an empty string, so that no row allocates.
template <class Result, class... Parameters>
scalar_function make_text_function(Result (*build)(std::string&, Parameters...)) {
  return make_function([build, out = std::string()](Parameters... arguments) mutable {
    out.clear();
    return build(out, arguments...);
  });
}

/// The length in bytes of the text's first character. A stray byte is a character of its own.
std::size_t leading_character_bytes(std::string_view text);

/// Where the part occurs, after so many occurrences that do not overlap; npos if it does not. The
/// part is not empty.
std::size_t find_occurrence(std::string_view text, std::string_view part,
                            std::uint64_t skipped = 0);

/// Each appends to `out`, mapping one character to one, and gives all of `out`.
std::string_view append_lower_case(std::string& out, std::string_view text);
std::string_view append_upper_case(std::string& out, std::string_view text);

}  // namespace cep
