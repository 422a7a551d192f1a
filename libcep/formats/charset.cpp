#include "libcep/formats/charset.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <absl/strings/ascii.h>

#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

constexpr char32_t replacement_character = 0xFFFD;

void append_utf8(char32_t code, std::string& out) {
  const unsigned trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> lead_bits{0x00, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(lead_bits[trailing] | (code >> (6 * trailing)));
  for (unsigned left = trailing; left-- > 0;) {
    out += static_cast<char>(0x80U | ((code >> (6 * left)) & 0x3FU));
  }
}

/// Each append_ function converts whole characters, and says how many bytes they were.
std::size_t append_windows_1252(std::string_view bytes, std::string& out) {
  // Where it departs from Latin-1.
  constexpr std::u16string_view from_0x80 =
      u"€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008DŽ\u008F\u0090‘’“”•–—˜™š›œ\u009DžŸ";
  static_assert(from_0x80.size() == 32);
  for (const char byte : bytes) {
    const char32_t code = static_cast<unsigned char>(byte);
    append_utf8(code >= 0x80 && code < 0xA0 ? from_0x80[code - 0x80] : code, out);
  }
  return bytes.size();
}

std::size_t append_utf16(std::string_view bytes, bool big_endian, std::string& out) {
  const auto unit_at = [&](std::size_t at) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first * 256U + second : second * 256U + first;
  };
  std::size_t at = 0;
  for (; at + 2 <= bytes.size(); at += 2) {
    char32_t code = unit_at(at);
    if ((code & 0xFC00U) == 0xD800) {
      if (at + 4 > bytes.size()) break;
      if (const char32_t low = unit_at(at + 2); (low & 0xFC00U) == 0xDC00) {
        code = 0x10000 + ((code & 0x3FFU) << 10U) + (low & 0x3FFU);
        at += 2;
      }
    }
    append_utf8(code >= 0xD800 && code < 0xE000 ? replacement_character : code, out);
  }
  return at;
}

constexpr auto byte_order_marks = std::to_array<std::pair<std::string_view, text_encoding>>({
    {"\xEF\xBB\xBF", text_encoding::utf8},
    {"\xFF\xFE", text_encoding::utf16_le},
    {"\xFE\xFF", text_encoding::utf16_be},
});

class transcoder final : public byte_source {
 public:
  transcoder(std::unique_ptr<byte_source> source, text_encoding encoding)
      : in_(std::move(source)), encoding_(encoding) {}

  std::optional<std::size_t> read(std::span<char> into) override {
    if (!known_ && !recognise()) return 0;
    if (encoding_ == text_encoding::utf8) return in_.pass_through(into);
    while (given_ == text_.size()) {
      if (convert() || in_.extend()) continue;
      if (!in_.ended()) return 0;
      if (in_.bytes().empty()) return std::nullopt;
      in_.take(in_.bytes().size());
      append_utf8(replacement_character, text_);
    }
    const std::size_t count = text_.copy(into.data(), into.size(), given_);
    given_ += count;
    return count;
  }

  bool seek_ahead(std::uint64_t count) override {
    return known_ && encoding_ == text_encoding::utf8 && in_.seek_ahead(count);
  }

 private:
  bool recognise() {
    while (!in_.ended() && (in_.bytes().size() < 2 || in_.may_become(byte_order_marks[0].first))) {
      if (!in_.extend() && !in_.ended()) return false;
    }
    const std::string_view start = in_.bytes();
    // A mark is surer than a setting: "utf-16" alone does not say which byte comes first.
    for (const auto& [mark, marked] : byte_order_marks) {
      if (!start.starts_with(mark)) continue;
      encoding_ = marked;
      in_.take(mark.size());
    }
    if (encoding_ == text_encoding::automatic) encoding_ = guess(start);
    known_ = true;
    return true;
  }

  /// In UTF-16, the printable ASCII character that a file begins with has a zero beside it.
  static text_encoding guess(std::string_view start) {
    if (start.size() < 2) return text_encoding::utf8;
    if (start[0] >= ' ' && start[1] == 0) return text_encoding::utf16_le;
    return start[0] == 0 && start[1] >= ' ' ? text_encoding::utf16_be : text_encoding::utf8;
  }

  bool convert() {
    text_.clear();
    given_ = 0;
    in_.take(encoding_ == text_encoding::windows_1252
                 ? append_windows_1252(in_.bytes(), text_)
                 : append_utf16(in_.bytes(), encoding_ == text_encoding::utf16_be, text_));
    return !text_.empty();
  }

  byte_window in_;
  text_encoding encoding_;
  bool known_ = false;
  std::string text_;
  std::size_t given_ = 0;
};

/// If the first line ends with a bare CR, makes every line end an LF.
class line_end_fixer final : public byte_source {
 public:
  explicit line_end_fixer(std::unique_ptr<byte_source> source) : source_(std::move(source)) {}

  std::optional<std::size_t> read(std::span<char> into) override {
    while (true) {
      const auto count = source_->read(into);
      if (!count || *count == 0 || leaves_alone_) return count;
      if (const std::size_t kept = mend(into.first(*count)); kept > 0) return kept;
    }
  }

  bool seek_ahead(std::uint64_t count) override {
    return leaves_alone_ && source_->seek_ahead(count);
  }

 private:
  std::size_t mend(std::span<char> text) {
    std::size_t kept = 0;
    std::size_t at = 0;
    for (; at < text.size() && !leaves_alone_; ++at) {
      const char byte = text[at];
      const bool after_cr = std::exchange(after_cr_, byte == '\r');
      saw_bare_cr_ = saw_bare_cr_ || (after_cr && byte != '\n');
      leaves_alone_ = byte == '\n' && !saw_bare_cr_;
      if (byte != '\n' || !after_cr) text[kept++] = byte == '\r' ? '\n' : byte;
    }
    std::memmove(text.data() + kept, text.data() + at, text.size() - at);
    return kept + text.size() - at;
  }

  std::unique_ptr<byte_source> source_;
  bool after_cr_ = false;
  bool saw_bare_cr_ = false;
  bool leaves_alone_ = false;
};

}  // namespace

std::optional<text_encoding> parse_encoding(std::string_view name) {
  std::string plain = absl::AsciiStrToLower(std::string(name));
  std::erase_if(plain, [](char character) { return character == '-' || character == '_'; });
  if (plain == "utf8") return text_encoding::utf8;
  if (plain == "utf16" || plain == "utf16le") return text_encoding::utf16_le;
  if (plain == "utf16be") return text_encoding::utf16_be;
  if (plain == "windows1252" || plain == "cp1252" || plain == "latin1" || plain == "iso88591") {
    return text_encoding::windows_1252;
  }
  return std::nullopt;
}

std::unique_ptr<byte_source> decoded(std::unique_ptr<byte_source> source, text_encoding encoding) {
  return std::make_unique<line_end_fixer>(
      std::make_unique<transcoder>(std::move(source), encoding));
}

bool is_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const bool ascii = static_cast<unsigned char>(text[at]) < 0x80;
    const std::size_t length = ascii ? 1 : character_length(text.substr(at));
    if (length == 0) return false;
    at += length;
  }
  return true;
}

std::string repaired(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  std::string converted;
  append_windows_1252(text, converted);
  return converted;
}

std::string to_utf8(std::string_view bytes) {
  const auto source = decoded(bytes_in_memory(std::string(bytes)), text_encoding::automatic);
  std::string text;
  std::array<char, 4096> block{};
  while (const auto count = source->read(block)) text.append(block.data(), *count);
  return repaired(text);
}

}  // namespace cep
