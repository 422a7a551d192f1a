// The scalar functions that queries can call: the built-in ones, and those that a user adds.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/expr/expression.hpp"

namespace cep {

struct scalar_function;

/// Names are in any letter case. Expressions do not refer to the catalog that made them.
class function_catalog {
 public:
  /// Turns a call into other expressions, as NULLIF is turned into a CASE.
  using rewrite = std::function<expression(std::vector<expression>, const location&)>;

  /// Adds a function, or another overload of one; scalar_function.hpp makes it from a lambda:
  ///
  ///     catalog.add("kmh", make_function([](double speed) { return speed * 3.6; }));
  ///
  /// It hides a built-in function with the same name and parameters. Throws user_error if such a
  /// function was already added.
  void add(std::string_view name, scalar_function function);
  /// The rewrite is given the calls that no overload fits, if they have `least` to `most`
  /// arguments.
  void add_rewrite(std::string_view name, std::size_t least, std::size_t most, rewrite rewritten);
  /// Makes a call for the types that it is given, or answers nothing to leave it to the overloads.
  using generic =
      std::function<std::optional<expression>(const std::vector<expression>&, const location&)>;
  /// `usage` is for the message if nothing takes a call: "(ARRAY, item)".
  void add_generic(std::string_view name, std::string usage, generic made);

  /// Makes `alias` another name for a function of this catalog.
  void add_alias(std::string_view alias, std::string_view name);

  bool contains(std::string_view name) const;
  /// Leaves the built-in ones aside.
  bool has_own(std::string_view name) const { return find(name) != nullptr; }
  /// Every function's name, but no operator's.
  std::vector<std::string> names() const;

  /// Calls the overload that needs the fewest implicit casts; see make_call. Throws user_error,
  /// with the nearest name or the overloads that there are, if none fits.
  expression call(std::string_view name, std::vector<expression> arguments,
                  const location& where = {}) const;

 private:
  struct entry {
    /// The name that calls are known by, which differs for an alias.
    std::string name;
    std::vector<std::shared_ptr<const scalar_function>> overloads;
    std::vector<generic> generics;
    std::vector<std::string> usages;
    rewrite rewritten;
    std::size_t least_arguments = 0;
    std::size_t most_arguments = 0;
  };

  static const function_catalog& built_in();
  const entry* find(std::string_view name) const;

  std::map<std::string, entry, std::less<>> entries_;
};

}  // namespace cep
