// Comparisons, IS tests and IN. NaN equals itself and is above every other number, as it is when
// rows are grouped or sorted.
#include <algorithm>
#include <bit>
#include <cmath>

#include <absl/container/flat_hash_set.h>

#include "libcep/expr/builtin.hpp"
#include "libcep/expr/expression_node.hpp"
#include "libcep/expr/kernel.hpp"
#include "libcep/expr/raw_function.hpp"
#include "libcep/expr/type_rules.hpp"

namespace cep {
namespace {

constexpr double two_to_the_63 = 0x1p63;
constexpr data_type ordered_types[] = {data_type::bigint,   data_type::real,
                                       data_type::varchar,  data_type::timestamp,
                                       data_type::interval, data_type::boolean};

template <class T>
bool below(T left, T right) {
  return left < right;
}
bool below(double left, double right) { return !(left >= right) && !std::isnan(left); }

// Converting a BIGINT may round it, but never past a DOUBLE: only a tie needs a second look.
bool below(std::int64_t left, double right) {
  const auto rounded = static_cast<double>(left);
  if (rounded != right) return below(rounded, right);
  return right >= two_to_the_63 || left < static_cast<std::int64_t>(right);
}
bool below(double left, std::int64_t right) {
  const auto rounded = static_cast<double>(right);
  if (left != rounded) return below(left, rounded);
  return left < two_to_the_63 && static_cast<std::int64_t>(left) < right;
}

/// Tells most texts apart by their lengths and a few bytes, with no call and no branch on those.
inline bool may_be_same(std::string_view left, std::string_view right) {
  const std::size_t size = std::min(left.size(), right.size());
  if (size == 0) return left.size() == right.size();
  const auto at = [&](std::size_t index) { return left[index] ^ right[index]; };
  const int differing = at(0) | at((size - 1) / 2) | at(size / 2) | at(size - 1);
  return (static_cast<std::size_t>(differing) | (left.size() ^ right.size())) == 0;
}

template <class Left, class Right>
bool same(Left left, Right right) {
  if constexpr (!std::is_same_v<Left, Right>) {
    return !below(left, right) && !below(right, left);
  } else if constexpr (std::is_same_v<Left, double>) {
    return left == right || (std::isnan(left) && std::isnan(right));
  } else if constexpr (std::is_same_v<Left, std::string_view>) {
    return may_be_same(left, right) && left == right;
  } else {
    return left == right;
  }
}

/// Every comparison is "equal" or "below", perhaps with its sides swapped, perhaps negated.
struct comparison {
  std::string_view name;
  bool equality;
  bool swapped;
  bool negated;
  /// Whether NULL is a value like any other, as in IS DISTINCT FROM.
  bool takes_null = false;
};

template <class Left, class Right>
void compare(const comparison& test, kernel_call& call) {
  const Left* left = call.arguments[0].as<Left>();
  const Right* right = call.arguments[1].as<Right>();
  auto* results = static_cast<std::uint8_t*>(call.results);
  const auto fill = [results, count = call.count, negated = test.negated](auto holds) {
    for (std::size_t i = 0; i < count; ++i) results[i] = holds(i) != negated ? 1 : 0;
  };
  if (test.equality) {
    fill([=](std::size_t i) { return same(left[i], right[i]); });
  } else if (test.swapped) {
    fill([=](std::size_t i) { return below(right[i], left[i]); });
  } else {
    fill([=](std::size_t i) { return below(left[i], right[i]); });
  }
  for (std::size_t i = 0; test.takes_null && i < call.count; ++i) {
    const bool left_null = call.arguments[0].is_null(i);
    const bool right_null = call.arguments[1].is_null(i);
    if (left_null || right_null) results[i] = (left_null == right_null) != test.negated ? 1 : 0;
  }
}

kernel comparison_kernel(const comparison& test, data_type left, data_type right) {
  auto* run = &compare<std::int64_t, std::int64_t>;
  if (left != right) {
    run = left == data_type::real ? &compare<double, std::int64_t> : &compare<std::int64_t, double>;
  } else if (left == data_type::real) {
    run = &compare<double, double>;
  } else if (holds_bytes(left)) {
    run = &compare<std::string_view, std::string_view>;
  } else if (left == data_type::boolean) {
    run = &compare<std::uint8_t, std::uint8_t>;
  }
  return [test, run](kernel_call& call) { run(test, call); };
}

/// Casts the arguments to the type that they share, unless the overloads for plain types serve.
std::optional<std::vector<expression>> in_one_extended_type(std::vector<expression> arguments,
                                                            const location& where) {
  const auto type = common_type(arguments);
  if (!type || is_plain(*type)) return std::nullopt;
  for (expression& each : arguments) {
    const bool is_other = each.type() != *type && !each.is_null_literal();
    if (is_other && (*type == variant_type || !implicit_cast_cost(each, *type)))
      return std::nullopt;
    each = make_cast(each, *type, where);
  }
  return arguments;
}

scalar_function comparing(const comparison& test, data_type left, data_type right) {
  return {{{left, nullptr, test.takes_null}, {right, nullptr, test.takes_null}},
          data_type::boolean,
          comparison_kernel(test, left, right)};
}

void add_comparison(function_catalog& catalog, const comparison& test) {
  catalog.add_generic(
      test.name, "",
      [test](const std::vector<expression>& given,
             const location& where) -> std::optional<expression> {
        const auto sides = given.size() == 2 ? in_one_extended_type(given, where) : std::nullopt;
        if (!sides) return std::nullopt;
        const data_type type = sides->front().type();
        return make_call_of(std::string(test.name), comparing(test, type, type), *sides, where);
      });
  const auto add = [&](data_type left, data_type right) {
    catalog.add(test.name, comparing(test, left, right));
  };
  for (const data_type type : ordered_types) add(type, type);
  add(data_type::bigint, data_type::real);
  add(data_type::real, data_type::bigint);
}

/// Gives the first of the arguments that no other one `beats`.
scalar_function extreme(data_type type, const comparison& beats) {
  const auto choose = [contest = comparison_kernel(beats, type, type),
                       width = cell_bytes(type)](kernel_call& call) {
    auto* best = static_cast<char*>(call.results);
    std::memcpy(best, call.arguments[0].values, call.count * width);
    auto* wins = call.memory->allocate<std::uint8_t>(call.count);
    for (const cells& rival : call.arguments.subspan(1)) {
      const cells pair[] = {rival, {best}};
      kernel_call round{.arguments = pair, .count = call.count, .results = wins};
      contest(round);
      for (std::size_t i = 0; i < call.count; ++i) {
        if (wins[i] != 0) std::memcpy(best + i * width, rival.as<char>() + i * width, width);
      }
    }
  };
  return {{{type}}, type, choose, true};
}

/// A test of one value, given by its answers for NULL, FALSE and TRUE.
scalar_function truth_table(data_type type, std::uint8_t of_null, std::uint8_t of_false,
                            std::uint8_t of_true) {
  return {{{type, nullptr, true}}, data_type::boolean, [=](kernel_call& call) {
            const cells tested = call.arguments[0];
            auto* results = static_cast<std::uint8_t*>(call.results);
            for (std::size_t i = 0, count = call.count; i < count; ++i) {
              const bool is_true = of_false != of_true && tested.as<std::uint8_t>()[i] != 0;
              results[i] = tested.is_null(i) ? of_null : is_true ? of_true : of_false;
            }
          }};
}

void add_tests(function_catalog& catalog) {
  const auto add_null_tests = [&](data_type type) {
    catalog.add("is null", truth_table(type, 1, 0, 0));
    catalog.add("is not null", truth_table(type, 0, 1, 1));
  };
  for (const data_type type : ordered_types) add_null_tests(type);
  add_null_tests(data_type::map);
  for (const bool is_negated : {false, true}) {
    const char* name = is_negated ? "is not null" : "is null";
    catalog.add_generic(name, "",
                        [=](const std::vector<expression>& given,
                            const location& where) -> std::optional<expression> {
                          if (given.size() != 1 || is_plain(given[0].type())) return std::nullopt;
                          const std::uint8_t of_value = is_negated ? 1 : 0;
                          return make_call_of(
                              name, truth_table(given[0].type(), of_value ^ 1U, of_value, of_value),
                              given, where);
                        });
  }
  catalog.add("is true", truth_table(data_type::boolean, 0, 0, 1));
  catalog.add("is not true", truth_table(data_type::boolean, 1, 1, 0));
  catalog.add("is false", truth_table(data_type::boolean, 0, 1, 0));
  catalog.add("is not false", truth_table(data_type::boolean, 1, 0, 1));
  scalar_function negation = truth_table(data_type::boolean, 0, 1, 0);
  negation.parameters[0].takes_null = false;
  catalog.add("not", negation);
}

/// Keys that are equal exactly when the values are.
std::int64_t key_of(std::int64_t item) { return item; }
std::int64_t key_of(double item) {
  return std::isnan(item) ? -1 : std::bit_cast<std::int64_t>(item + 0.0);
}
absl::string_view key_of(std::string_view item) { return {item.data(), item.size()}; }

template <class Cell, class Key, class KeyOfValue>
kernel membership(std::span<const expression> items, KeyOfValue key_of_value) {
  constexpr std::size_t longest_scanned = 8;
  std::vector<Key> listed;
  listed.reserve(items.size());
  for (const expression& each : items) listed.push_back(key_of_value(*each.as_constant()));
  const auto hashed =
      std::make_shared<const absl::flat_hash_set<Key>>(listed.begin(), listed.end());
  if (listed.size() > longest_scanned) listed.clear();
  return [listed, hashed](kernel_call& call) {
    auto* results = static_cast<std::uint8_t*>(call.results);
    for (std::size_t i = 0; i < call.count; ++i) {
      const auto key = key_of(call.arguments[0].as<Cell>()[i]);
      const bool found = listed.empty() ? hashed->contains(key)
                                        : std::count(listed.begin(), listed.end(), key) != 0;
      results[i] = found ? 1 : 0;
    }
  };
}

kernel membership(data_type type, std::span<const expression> items) {
  if (type == data_type::varchar) {
    return membership<std::string_view, std::string>(
        items, [](const value& item) { return std::get<std::string>(item); });
  }
  if (type == data_type::real) {
    return membership<double, std::int64_t>(
        items, [](const value& item) { return key_of(std::get<double>(item)); });
  }
  return membership<std::int64_t, std::int64_t>(
      items, [](const value& item) { return std::get<std::int64_t>(item); });
}

/// The item as a constant of the type, if it is exactly one.
std::optional<expression> as_listed(const expression& item, data_type type) {
  const value* constant = item.as_constant();
  if (constant == nullptr || is_null(*constant)) return std::nullopt;
  if (type != data_type::bigint && type != data_type::real && type != data_type::varchar) return {};
  if (item.type() == type) return item;
  const auto* whole = std::get_if<std::int64_t>(constant);
  if (type != data_type::real || whole == nullptr) return std::nullopt;
  if (!same(*whole, static_cast<double>(*whole))) return std::nullopt;
  return make_constant(static_cast<double>(*whole));
}

/// Constants go into one look-up; whatever else is listed is compared in turn.
expression make_in(std::vector<expression> arguments, const location& where) {
  const expression& sought = arguments[0];
  const data_type type = sought.type();
  std::vector<expression> listed{sought};
  std::vector<expression> alternatives;
  for (const expression& item : std::span(arguments).subspan(1)) {
    if (auto constant = arguments.size() > 2 ? as_listed(item, type) : std::nullopt) {
      listed.push_back(std::move(*constant));
    } else {
      alternatives.push_back(make_call("=", {sought, item}, where));
    }
  }
  if (listed.size() > 1) {
    auto function = std::make_shared<const scalar_function>(scalar_function{
        {{type}}, data_type::boolean, membership(type, std::span(listed).subspan(1))});
    alternatives.insert(alternatives.begin(),
                        finish_node({expression_kind::call, data_type::boolean, "in",
                                     std::move(listed), std::move(function)},
                                    where));
  }
  return make_or(std::move(alternatives), where);
}

}  // namespace

void add_comparison_functions(function_catalog& catalog) {
  add_comparison(catalog, {"=", true, false, false});
  add_comparison(catalog, {"<>", true, false, true});
  add_comparison(catalog, {"<", false, false, false});
  add_comparison(catalog, {">=", false, false, true});
  add_comparison(catalog, {">", false, true, false});
  add_comparison(catalog, {"<=", false, true, true});
  add_comparison(catalog, {"is not distinct from", true, false, false, true});
  add_comparison(catalog, {"is distinct from", true, false, true, true});
  catalog.add_alias("!=", "<>");
  for (const comparison& beats :
       {comparison{"least", false, false, false}, {"greatest", false, true, false}}) {
    for (const data_type type : ordered_types) catalog.add(beats.name, extreme(type, beats));
    catalog.add_generic(beats.name, "",
                        [beats](const std::vector<expression>& given,
                                const location& where) -> std::optional<expression> {
                          const auto rivals = in_one_extended_type(given, where);
                          if (!rivals) return std::nullopt;
                          return make_call_of(std::string(beats.name),
                                              extreme(rivals->front().type(), beats), *rivals,
                                              where);
                        });
  }
  add_tests(catalog);
  catalog.add_rewrite("in", 2, SIZE_MAX, make_in);
  catalog.add_rewrite("between", 3, 3, [](std::vector<expression> parts, const location& where) {
    return make_and({make_call(">=", {parts[0], parts[1]}, where),
                     make_call("<=", {parts[0], parts[2]}, where)},
                    where);
  });
}

}  // namespace cep
