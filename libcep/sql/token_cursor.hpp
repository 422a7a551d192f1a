// Steps through tokens for the parser, and keeps the depth of what is being built within its limit.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libcep/flow/engine_options.hpp"
#include "libcep/sql/lexer.hpp"
#include "libcep/sql/syntax_tree.hpp"

namespace cep::sql {

/// Throws user_error, naming the setting, if a tree or plan of this depth is too deep to walk.
void check_nesting(std::size_t depth, std::size_t max_nesting, const location& where);

/// `logs/app.csv.gz` is `app`.
std::string stem_of_path(std::string_view path);

std::string to_lower(std::string_view text);

/// A `phrase` is keywords in upper case and symbols, with a space between them: "GROUP BY", "( )".
class token_cursor {
 public:
  token_cursor(std::string_view text, const location& start, const engine_options& limits);

  const token& peek(std::size_t ahead = 0) const;
  location here() const { return {file_, peek().line, peek().column}; }
  /// Takes the next token, whatever it is.
  identifier take();

  bool at(std::string_view phrase, std::size_t ahead = 0) const;
  bool at_any(std::initializer_list<std::string_view> phrases, std::size_t ahead = 0) const;
  bool at(token_kind kind, std::size_t ahead = 0) const { return peek(ahead).kind == kind; }
  bool accept(std::string_view phrase);
  bool accept_any(std::initializer_list<std::string_view> phrases);
  void expect(std::string_view phrase);
  identifier expect(token_kind kind, std::string_view what);
  std::uint64_t expect_count(std::string_view what);

  /// Whether a quoted name is next, or a word that is not reserved.
  bool at_name(std::size_t ahead = 0) const;
  identifier expect_name(std::string_view what);
  /// Names with dots between them. Any word may follow a dot.
  std::vector<identifier> expect_path(std::string_view what);
  /// A path as one name.
  identifier expect_dotted_name(std::string_view what);
  /// `AS name`, or a name that cannot be the start of what follows.
  std::optional<identifier> accept_alias();

  /// How many tokens have been taken, and those since then as SQL.
  std::size_t mark() const { return next_; }
  std::string text_since(std::size_t mark) const;

  /// Whether a DECIMAL(p, s) here is exact. The first that is not is remembered.
  bool takes_exact_decimal();
  const std::optional<location>& inexact_decimal() const { return inexact_decimal_; }

  /// The name of the table that a path in FROM stands for. It is declared for the next statement.
  identifier table_for_path(const identifier& path);
  std::vector<create_table> take_new_tables() { return std::exchange(new_tables_, {}); }

  /// Items with commas between them.
  template <class Parse>
  auto list_of(Parse parse) {
    std::vector<decltype(parse(*this))> items;
    do {
      items.push_back(parse(*this));
    } while (accept(","));
    return items;
  }

  /// Throws "expected WHAT, but found ...", and suggests a keyword that may have been misspelt.
  [[noreturn]] void fail(std::string_view what) const;

  /// One level of the tree, for as long as it is being parsed.
  class level {
   public:
    /// A rule that adds no level until it wraps, as FROM adds none until a JOIN, has `step` 0.
    explicit level(token_cursor& in, std::size_t step = 1);
    ~level();
    level(const level&) = delete;
    level& operator=(const level&) = delete;

    /// All that this level has parsed becomes part of a new node, as `a + b` does in `a + b + c`.
    void wrap();

   private:
    token_cursor& in_;
    std::size_t step_;
    std::size_t outer_deepest_;
  };

 private:
  std::size_t matching_tokens(std::string_view phrase, std::size_t ahead) const;

  std::shared_ptr<const document> file_;
  std::vector<token> tokens_;
  std::size_t next_ = 0;
  std::size_t max_nesting_;
  std::size_t depth_ = 0;
  std::size_t deepest_ = 0;
  bool has_exact_decimals_;
  std::optional<location> inexact_decimal_;
  std::map<std::string, std::string> tables_by_path_;
  std::vector<create_table> new_tables_;
};

}  // namespace cep::sql
