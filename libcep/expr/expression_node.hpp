// What an expression is made of. Only this folder looks inside.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "libcep/expr/expression.hpp"

namespace cep {

struct scalar_function;

struct expression_node {
  expression_kind kind = expression_kind::constant;
  data_type type = data_type::bigint;
  std::string name;
  std::vector<expression> arguments;
  /// For calls and casts. Arguments beyond its parameters are constants that it has built in.
  std::shared_ptr<const scalar_function> function;
  std::size_t column_index = 0;
  value constant;
  bool null_literal = false;
  /// Of a constant whose type is not plain: its bytes.
  std::string raw;
  /// See make_literal.
  std::string digits;
  /// Of a constant: see is_json_text.
  bool is_json = false;
  /// Of the tree written out in full, although parts of it may be shared.
  std::size_t size = 1;
  std::size_t depth = 1;
  std::uint64_t hash = 0;
};

/// Makes an expression of a node whose arguments have been checked. If they are all constants it is
/// folded, unless that fails: a row may never reach it.
expression finish_node(expression_node node, const location& where);

/// Whether it is the result of a function that makes JSON.
bool is_json_text(const expression& given);

/// "a BIGINT", "an INTERVAL".
std::string with_article(data_type type);

}  // namespace cep
