// What a filter demands of a row, in forms that can be looked up. A row that passes the tests may
// still fail the filter; one that does not pass them can neither pass it nor be rejected by it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/expr/expression.hpp"

namespace cep {
class function_catalog;
}

namespace cep::rule_sets {

/// A NULL subject does not pass. One that fails does.
struct row_test {
  enum class form : std::uint8_t {
    /// The subject's key word is one of `words`; see row_key.hpp.
    words,
    /// It is from the first of them to the second.
    range,
    /// Its bytes are one of `texts`.
    texts,
    /// It begins with the one text, or ends with it.
    prefix,
    suffix,
    /// It holds a match of the one text, which is a regular expression.
    search,
  };

  expression subject;
  form is = form::words;
  /// Lists ascend.
  std::vector<std::int64_t> words;
  std::vector<std::string> texts;
  /// Whether a row that passes it is sure to pass the condition that it was made from.
  bool is_exact = false;
};

/// A row passes if it passes any of the tests.
using test_clause = std::vector<row_test>;

struct filter_tests {
  /// All have to hold.
  std::vector<test_clause> clauses;
  /// Whether a row that passes them is sure to pass the filter.
  bool are_exact = true;
};

/// `functions` has the user's own, of which nothing is assumed; it may be null.
filter_tests tests_of(const expression& filter, const function_catalog* functions);

/// The plain text that a regular expression begins with, as far as that is easy to see.
struct literal_start {
  /// Whether a ^ comes before it.
  bool is_anchored = false;
  std::string text;
  /// The pattern after it.
  std::string_view rest;
};

literal_start literal_start_of(std::string_view pattern);

}  // namespace cep::rule_sets
