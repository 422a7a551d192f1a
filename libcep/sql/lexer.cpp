#include "libcep/sql/lexer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "libcep/diagnostics/wording.hpp"

namespace cep::sql {
namespace {

constexpr auto long_symbols = std::to_array<std::string_view>(
    {"<>", "!=", "<=", ">=", "==", "=>", "||", "::", "{-", "-}", "->>", "->"});
constexpr std::string_view short_symbols = "()[]{},;:.+-*/%=<>|?^$";
/// Besides ASCII's: the byte-order mark, and the no-break space of text copied from a web page.
constexpr auto spaces = std::to_array<std::string_view>(
    {" ", "\t", "\n", "\r", "\f", "\v", "\xEF\xBB\xBF", "\xC2\xA0"});
constexpr auto curly_quotes =
    std::to_array<std::string_view>({"\u2018", "\u2019", "\u201C", "\u201D"});

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

class lexer {
 public:
  lexer(std::string_view text, location start) : rest_(text), here_(std::move(start)) {}

  std::vector<token> run() {
    // A mistake at the end is shown after the last token, and not after trailing blank lines.
    token end{token_kind::end, "", here_.line, here_.column};
    std::vector<token> tokens;
    for (skip_blanks(); !rest_.empty(); skip_blanks()) {
      tokens.push_back(next_token());
      end.line = here_.line;
      end.column = here_.column;
    }
    tokens.push_back(end);
    return tokens;
  }

 private:
  template <std::size_t Count>
  std::size_t length_of_any(const std::array<std::string_view, Count>& choices) const {
    for (const std::string_view choice : choices) {
      if (rest_.starts_with(choice)) return choice.size();
    }
    return 0;
  }

  char peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

  std::string_view advance(std::size_t bytes) {
    const std::string_view taken = rest_.substr(0, bytes);
    for (const char byte : taken) {
      if (byte == '\n') {
        ++here_.line;
        here_.column = 1;
      } else if ((static_cast<unsigned char>(byte) & 0xC0U) != 0x80U) {
        ++here_.column;
      }
    }
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_blanks() {
    while (true) {
      if (const std::size_t length = length_of_any(spaces); length > 0) {
        advance(length);
      } else if (rest_.starts_with("--")) {
        advance(rest_.find_first_of("\r\n"));
      } else if (rest_.starts_with("/*") && peek(2) != '+') {
        const std::size_t close = rest_.find("*/", 2);
        if (close == std::string_view::npos) throw user_error("this comment has no */", here_);
        advance(close + 2);
      } else {
        return;
      }
    }
  }

  token next_token() {
    token next{token_kind::symbol, "", here_.line, here_.column};
    const char first = peek();
    if (first == '\'' || first == '"' || first == '`') {
      next.kind = first == '\'' ? token_kind::string : token_kind::quoted_name;
      next.text = read_quoted(first);
    } else if (is_digit(first) || (first == '.' && is_digit(peek(1)))) {
      next.kind = token_kind::number;
      next.text = advance(number_length());
    } else if (letter_length() > 0) {
      next.kind = token_kind::word;
      while (const std::size_t length = letter_length()) next.text += advance(length);
    } else {
      next.text = advance(symbol_length());
    }
    return next;
  }

  std::string read_quoted(char quote) {
    const location opened = here_;
    std::string text;
    while (true) {
      advance(1);
      const std::size_t close = rest_.find(quote);
      if (close == std::string_view::npos) {
        throw user_error(std::string("this ") + quote + " is never closed", opened);
      }
      text += advance(close);
      advance(1);
      if (peek() != quote) break;
      text += quote;
    }
    if (text.empty() && quote != '\'') {
      throw user_error("a name cannot be empty", opened, "text goes in single quotes: ''");
    }
    require_utf8(text, opened);
    return text;
  }

  static void require_utf8(std::string_view text, const location& where) {
    while (!text.empty()) {
      const std::size_t length = character_length(text);
      if (length == 0) throw user_error("this text is not UTF-8", where, "save the query as UTF-8");
      text.remove_prefix(length);
    }
  }

  std::size_t number_length() const {
    const auto after_digits = [&](std::size_t from) {
      while (is_digit(peek(from))) ++from;
      return from;
    };
    std::size_t length = after_digits(0);
    if (peek(length) == '.') length = after_digits(length + 1);
    if (peek(length) == 'e' || peek(length) == 'E') {
      const bool has_sign = peek(length + 1) == '+' || peek(length + 1) == '-';
      const std::size_t exponent = length + (has_sign ? 2 : 1);
      if (is_digit(peek(exponent))) length = after_digits(exponent);
    }
    // Otherwise 1_000 and 0x10 would be read as a number and its alias.
    if (peek(length) == '_' || peek(length) == 'x' || peek(length) == 'X') {
      throw user_error("a number is written in decimal digits alone", here_,
                       "a name that starts with a digit goes in double quotes");
    }
    return length;
  }

  /// Of the next character if it can be part of a word, and otherwise 0.
  std::size_t letter_length() const {
    const char next = peek();
    if (static_cast<unsigned char>(next) >= 0x80U) {
      const bool special = length_of_any(spaces) > 0 || length_of_any(curly_quotes) > 0;
      return special ? 0 : character_length(rest_);
    }
    const bool letter = (next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z');
    return letter || is_digit(next) || next == '_' ? 1 : 0;
  }

  std::size_t symbol_length() {
    if (rest_.starts_with(in_hint_ ? "*/" : "/*+")) {
      in_hint_ = !in_hint_;
      return in_hint_ ? 3 : 2;
    }
    if (const std::size_t length = length_of_any(long_symbols); length > 0) return length;
    if (short_symbols.find(peek()) != std::string_view::npos) return 1;
    const auto character = rest_.substr(0, std::max<std::size_t>(character_length(rest_), 1));
    throw user_error("unexpected character " + in_quotes(character), here_,
                     length_of_any(curly_quotes) > 0
                         ? "SQL's quotes are straight: 'text' and \"name\""
                         : "a name that holds such a character goes in double quotes");
  }

  std::string_view rest_;
  location here_;
  bool in_hint_ = false;
};

}  // namespace

std::vector<token> tokenize(std::string_view text, const location& start) {
  return lexer(text, start).run();
}

}  // namespace cep::sql
