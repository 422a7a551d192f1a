// What a filter demands of a row, in forms that can be looked up. A row that passes the tests may
// still fail the filter; one that does not pass them can neither pass it nor be rejected by it.
#pragma once

#include <cstdint>
#include <string>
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
    /// It begins with the one text.
    prefix,
    /// It holds a match of the one text, which is a regular expression.
    search,
  };

  expression subject;
  form is = form::words;
  /// Lists ascend.
  std::vector<std::int64_t> words;
  std::vector<std::string> texts;
};

/// A row passes if it passes any of the tests.
using test_clause = std::vector<row_test>;

/// Clauses that all have to hold. `functions` has the user's own, of which nothing is assumed; it
/// may be null.
std::vector<test_clause> clauses_of(const expression& filter, const function_catalog* functions);

}  // namespace cep::rule_sets
