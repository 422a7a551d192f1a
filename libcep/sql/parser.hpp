// Reads SQL text into a syntax tree.
#pragma once

#include <string_view>

#include "libcep/flow/engine_options.hpp"
#include "libcep/sql/syntax_tree.hpp"

namespace cep::sql {

/// Throws user_error at the first mistake, and past `max_query_bytes` or `max_nesting`.
///
/// `origin` is where the text is in a document: at its first character or, in a TOML file, at the
/// quotes that open it. Where the document does not hold the text as it is, because of escapes,
/// places are given within the text itself. With no origin, the text is a document named "query".
script parse(std::string_view text, const location& origin = {}, const engine_options& limits = {});

/// The same for one expression.
expression parse_one_expression(std::string_view text, const location& origin,
                                const engine_options& limits);

/// The error for an interval of months that is not added to a time, or taken from one.
[[noreturn]] void refuse_months(const location& where);

}  // namespace cep::sql
