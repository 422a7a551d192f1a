// Puts users' names and text into messages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cep {

/// The number of UTF-8 characters in the text.
std::size_t count_characters(std::string_view text);

/// The first `count` UTF-8 characters of the text, or all of it.
std::string_view first_characters(std::string_view text, std::size_t count);

/// The length in bytes of the well-formed UTF-8 character that starts the text; 0 if none does.
std::size_t character_length(std::string_view text);

/// Appends a Unicode code point as UTF-8.
void append_character(std::string& out, std::uint32_t code);

/// The text with control characters and broken UTF-8 escaped, so that it is safe on a terminal, cut
/// with "..." after `max_characters`.
std::string printable(std::string_view text, std::size_t max_characters = std::string::npos);

/// The text, printable and cut short, in single quotes.
std::string in_quotes(std::string_view text);

/// "1 row", "3 rows".
std::string counted(std::uint64_t count, std::string_view noun);

/// "did you mean 'price'?" for the nearest candidate; if none is near, "expected one of: ...".
/// Empty when there are no candidates.
std::string suggest(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace cep
