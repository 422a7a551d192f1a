// Binds the expressions of DEFINE and MEASURES, in which each thing that is asked of a match, such
// as A.price, PREV(price) or count(B.*), becomes a column of its own: a term.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libcep/operators/pattern/pattern.hpp"
#include "libcep/plan/bind/bind_expression.hpp"

namespace cep {

/// A pattern variable, or a SUBSET of them.
struct named_variables {
  std::string name;
  recognition::variable_set members;
};

/// Every function throws user_error.
class match_terms {
 public:
  /// Terms are added to the spec, which has its input and its variables.
  match_terms(recognition::pattern_spec& spec, const catalog& functions, const scope& names);

  void add_subset(const sql::pattern_subset& subset);
  const named_variables& resolve(const sql::identifier& name) const;
  /// As resolve, but not for a subset.
  std::size_t resolve_variable(const sql::identifier& name) const;

  expression bind_condition(const sql::expression& written, std::size_t variable);
  expression bind_measure(const sql::expression& written);

  /// The term as a column. It is added unless an equal one is there.
  expression add(recognition::match_term term);

 private:
  /// The call whose argument is being bound.
  struct enclosing_call {
    const sql::expression* call = nullptr;
    /// Nothing for an aggregate, which reads each of its rows in turn.
    std::optional<recognition::navigation> way;
    /// What its references name, once there has been one.
    const named_variables* variables = nullptr;
  };

  expression_binder binder();
  const named_variables* find(std::string_view name) const;
  std::optional<expression> bind_special(const sql::expression& written);
  expression bind_name(const sql::expression& written);
  expression bind_classifier(const sql::expression& call);
  expression bind_match_fact(const sql::expression& call);
  expression bind_navigation(const sql::expression& call);
  expression bind_aggregate(const sql::expression& call);

  void enter(const sql::expression& call, std::optional<recognition::navigation> way);
  bool is_final(const sql::expression& call) const;
  std::uint32_t offset_of(const sql::expression& call, std::uint32_t otherwise) const;
  /// A term of the row that a reference to these variables means here.
  recognition::match_term refer(const named_variables& variables, const std::string& name,
                                const location& where);

  recognition::pattern_spec& spec_;
  const catalog& functions_;
  const scope& names_;
  /// The variables, then the subsets.
  std::vector<named_variables> sets_;
  named_variables all_;
  /// The variable whose condition is being bound.
  std::optional<std::size_t> defined_;
  enclosing_call enclosing_;
};

}  // namespace cep
