#include "libcep/formats/charset.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>

#include <absl/strings/ascii.h>
#include <iconv.h>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

/// From one encoding, which is not UTF-8, to UTF-8.
class converter {
 public:
  explicit converter(text_encoding from) : is_wide_(from != text_encoding::windows_1252) {
    const char* wide = from == text_encoding::utf16_be ? "UTF-16BE" : "UTF-16LE";
    const char* name = is_wide_ ? wide : "CP1252";
    handle_ = ::iconv_open("UTF-8", name);
    if (reinterpret_cast<std::intptr_t>(handle_) == -1) {
      throw run_error(std::string("this system's iconv cannot read ") + name);
    }
  }
  ~converter() { ::iconv_close(handle_); }
  converter(const converter&) = delete;
  converter& operator=(const converter&) = delete;

  /// Appends the whole characters, and says how many bytes they were.
  std::size_t append(std::string_view bytes, std::string& out) {
    // No byte becomes more than three.
    std::size_t room = 3 * bytes.size();
    out.resize(out.size() + room);
    char* to = out.data() + out.size() - room;
    // iconv does not write to its input.
    char* from = const_cast<char*>(bytes.data());
    std::size_t left = bytes.size();
    while (left > 0 && ::iconv(handle_, &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ) {
      // Half a surrogate pair is replaced. Windows reads the five bytes that its code page leaves
      // out as the control characters of the same numbers.
      const std::array control{'\xC2', *from};
      const std::size_t written =
          (is_wide_ ? replacement_character : std::string_view(control.data(), 2)).copy(to, room);
      const std::size_t skipped = is_wide_ ? 2 : 1;
      to += written;
      room -= written;
      from += skipped;
      left -= skipped;
    }
    out.resize(out.size() - room);
    return bytes.size() - left;
  }

 private:
  bool is_wide_;
  iconv_t handle_;
};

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
      text_ = replacement_character;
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
    if (encoding_ != text_encoding::utf8) converter_.emplace(encoding_);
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
    in_.take(converter_->append(in_.bytes(), text_));
    return !text_.empty();
  }

  byte_window in_;
  text_encoding encoding_;
  bool known_ = false;
  std::optional<converter> converter_;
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

std::string_view without_byte_order_mark(std::string_view text) {
  const std::string_view mark = byte_order_marks[0].first;
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

bool is_utf8(std::string_view text) {
  unsigned char all_bits = 0;
  for (const char byte : text) all_bits |= static_cast<unsigned char>(byte);
  if (all_bits < 0x80) return true;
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
  // It is called for single cells, and opening a converter takes far longer than one of those.
  thread_local converter from_windows(text_encoding::windows_1252);
  std::string converted;
  from_windows.append(text, converted);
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
