// Turns text, however it was saved, into UTF-8. The C library's iconv does the converting.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "libcep/formats/byte_source.hpp"

namespace cep {

enum class text_encoding : std::uint8_t { automatic, utf8, utf16_le, utf16_be, windows_1252 };

/// Reads a name such as "UTF-8", "utf16le" or "latin1".
std::optional<text_encoding> parse_encoding(std::string_view name);

/// The source's text with no byte-order mark, and with LF for line ends if they are bare CRs.
/// `automatic` knows UTF-16 by its first bytes and leaves anything else as it is, since
/// Windows-1252 may look like UTF-8 for any length.
std::unique_ptr<byte_source> decoded(std::unique_ptr<byte_source> source, text_encoding encoding);

/// For UTF-8 that has not been through `decoded`.
std::string_view without_byte_order_mark(std::string_view text);

bool is_utf8(std::string_view text);

/// The text if it is UTF-8, and otherwise what it says in Windows-1252.
std::string repaired(std::string_view text);

/// A whole text, decoded and repaired.
std::string to_utf8(std::string_view bytes);

}  // namespace cep
