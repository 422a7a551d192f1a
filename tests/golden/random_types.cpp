#include "tests/golden/random_types.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <boost/multiprecision/cpp_int.hpp>
#include <fmt/format.h>

namespace cep::test {
namespace {

using integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                              boost::multiprecision::et_off>;
using cell = std::optional<integer>;
using list_cell = std::optional<std::vector<cell>>;

constexpr std::size_t typed_rows = 12;
constexpr int item_scale = 2;
constexpr int item_whole = 20;

/// `whole` bounds the digits before the point.
struct number_term {
  std::string sql;
  int whole = 0;
  int scale = 0;
  std::vector<cell> rows;
};

struct list_term {
  std::string sql;
  std::vector<list_cell> rows;
};

integer ten_to(int power) { return pow(integer(10), static_cast<unsigned>(power)); }

std::string digits_text(const cell& digits, int scale, const char* null) {
  if (!digits) return null;
  std::string text = abs(*digits).str();
  const auto places = static_cast<std::size_t>(scale);
  text.insert(0, places + 1 - std::min(text.size(), places + 1), '0');
  if (places > 0) text.insert(text.size() - places, ".");
  return (*digits < 0 ? "-" : "") + text;
}

std::string list_text(const list_cell& items, const char* null) {
  if (!items) return null;
  std::vector<std::string> parts;
  for (const cell& each : *items) parts.push_back(digits_text(each, item_scale, "null"));
  return fmt::format("[{}]", fmt::join(parts, ","));
}

number_term mapped(number_term from, const std::function<integer(const integer&)>& change) {
  for (cell& each : from.rows) {
    if (each) each = change(*each);
  }
  return from;
}

/// Half away from zero, or else towards it.
number_term rescaled(const number_term& from, int scale, bool rounds = true) {
  const integer step = ten_to(std::abs(scale - from.scale));
  number_term made = mapped(from, [&](const integer& digits) {
    return scale >= from.scale ? digits * step
                               : (digits + (rounds ? digits.sign() * step / 2 : 0)) / step;
  });
  made.scale = scale;
  return made;
}

class term_maker {
 public:
  explicit term_maker(std::uint64_t seed) : luck_(seed) {
    for (const char* name : {"a", "b", "c"}) {
      // Both the narrow and the wide way to hold one.
      const int whole = 1 + below(*name == 'c' ? 22 : 8);
      columns_.push_back(some_numbers(name, whole, below(5)));
    }
    for (std::size_t row = 0; row < typed_rows; ++row) {
      std::vector<cell> items = some_numbers("", 1 + below(item_whole), item_scale).rows;
      items.resize(static_cast<std::size_t>(below(4)));
      lists_.rows.push_back(below(8) == 0 ? list_cell() : items);
    }
  }

  std::string table() const {
    std::string text = "CREATE TABLE d (t BIGINT";
    for (const number_term& each : columns_)
      text += fmt::format(", {} DECIMAL({}, {})", each.sql, each.whole + each.scale, each.scale);
    return text + ", xs ARRAY<DECIMAL(22, 2)>) WITH ('path' = 'e.jsonl', 'time' = 't:s');\n";
  }

  std::string input() const {
    std::string text;
    for (std::size_t row = 0; row < typed_rows; ++row) {
      text += fmt::format(R"({{"t":{})", row);
      for (const number_term& each : columns_)
        text +=
            fmt::format(R"(,"{}":{})", each.sql, digits_text(each.rows[row], each.scale, "null"));
      text += R"(,"xs":)" + list_text(lists_.rows[row], "null") + "}\n";
    }
    return text;
  }

  number_term number(int depth) {
    if (depth == 0) return columns_[static_cast<std::size_t>(below(3))];
    const number_term made =
        below(4) == 0   ? from_list(depth)
        : below(2) == 0 ? unary(number(depth - 1))
                        : binary(number(depth - 1), below(4) == 0 ? literal() : number(depth - 1));
    return made.whole + made.scale <= 36 ? made : number(0);
  }

  list_term list(int depth) {
    if (depth == 0) return lists_;
    list_term made = list(depth - 1);
    const number_term item = rescaled(columns_[0], item_scale);
    const int kind = below(4);
    const std::array forms{"({} || ARRAY[CAST(a AS DECIMAL(22, 2))])", "array_distinct({})",
                           "MAP['k', {}]['k']", "({{'n': t, 'f': {}}}).f"};
    made.sql = fmt::format(fmt::runtime(forms.at(static_cast<std::size_t>(kind))), made.sql);
    for (std::size_t row = 0; row < typed_rows; ++row) {
      list_cell& items = made.rows[row];
      if (!items || kind > 1) continue;
      std::vector<cell> once;
      std::ranges::copy_if(*items, std::back_inserter(once),
                           [&](const cell& each) { return std::ranges::count(once, each) == 0; });
      kind == 0 ? items->push_back(item.rows[row]) : items->swap(once);
    }
    return made;
  }

 private:
  int below(int bound) { return static_cast<int>(luck_() % static_cast<std::uint64_t>(bound)); }

  number_term some_numbers(const std::string& name, int whole, int scale) {
    number_term made{name, whole, scale};
    while (made.rows.size() < typed_rows) {
      integer digits = 0;
      // Fives and nines find the faults of rounding and of carrying.
      for (int left = below(whole + scale + 1); left > 0; --left)
        digits =
            digits * 10 + std::array{0, 5, 9, below(10)}.at(static_cast<std::size_t>(below(4)));
      made.rows.push_back(below(8) == 0 ? cell() : cell(below(2) == 0 ? digits : -digits));
    }
    return made;
  }

  number_term literal() {
    const cell digits(1 + below(999));
    const int scale = below(4);
    return {digits_text(digits, scale, ""), 3, scale, std::vector<cell>(typed_rows, digits)};
  }

  number_term unary(const number_term& from) {
    const int kind = below(5);
    const int places = below(from.scale + 1);
    const std::array forms{"(- {0})", "abs({0})", "round({0}, {1})", "truncate({0}, {1})",
                           "CAST({0} AS DECIMAL({2}, {1}))"};
    number_term made =
        kind < 2
            ? mapped(from, [&](const integer& digits) { return kind == 0 ? -digits : abs(digits); })
            : rescaled(from, places, kind != 3);
    made.sql = fmt::format(fmt::runtime(forms.at(static_cast<std::size_t>(kind))), from.sql, places,
                           ++made.whole + places);
    return made;
  }

  number_term binary(const number_term& left, const number_term& right) {
    const int kind = below(6);
    const std::array forms{"({0} * {1})",        "({0} + {1})",
                           "({0} - {1})",        "({0} % nullif({1}, 0))",
                           "coalesce({0}, {1})", "CASE WHEN {0} < {1} THEN {0} ELSE {1} END"};
    // A literal is exact only beside a DECIMAL.
    const bool is_literal = right.sql.find_first_not_of("0123456789.") == std::string::npos;
    number_term made{fmt::format(fmt::runtime(kind == 3 && is_literal
                                                  ? "({0} % {1})"
                                                  : forms.at(static_cast<std::size_t>(kind))),
                                 left.sql, right.sql),
                     kind == 0 ? left.whole + right.whole : std::max(left.whole, right.whole) + 1,
                     kind == 0 ? left.scale + right.scale : std::max(left.scale, right.scale)};
    const auto xs = (kind == 0 ? left : rescaled(left, made.scale)).rows;
    const auto ys = (kind == 0 ? right : rescaled(right, made.scale)).rows;
    for (std::size_t row = 0; row < typed_rows; ++row) {
      const cell& x = xs[row];
      const cell& y = ys[row];
      if (kind >= 4) {
        made.rows.push_back(x && (kind == 4 || (y && *x < *y)) ? x : y);
      } else if (!x || !y || (kind == 3 && *y == 0)) {
        made.rows.emplace_back();
      } else {
        made.rows.emplace_back(kind == 0   ? *x * *y
                               : kind == 1 ? *x + *y
                               : kind == 2 ? *x - *y
                                           : *x % *y);
      }
    }
    return made;
  }

  number_term from_list(int depth) {
    const list_term from = list(depth - 1);
    const int position = below(4) - 1;
    number_term made{
        position == 0 ? "array_max(" + from.sql + ")" : fmt::format("{}[{}]", from.sql, position),
        item_whole, item_scale};
    for (const list_cell& each : from.rows) {
      const std::vector<cell> items = each.value_or(std::vector<cell>());
      const auto index =
          static_cast<std::size_t>(position < 0 ? std::ssize(items) - 1 : position - 1);
      made.rows.push_back(position == 0 && !items.empty() ? std::ranges::max(items)
                          : index < items.size()          ? items[index]
                                                          : cell());
    }
    return made;
  }

  std::mt19937_64 luck_;
  std::vector<number_term> columns_;
  list_term lists_{"xs"};
};

std::string as_cell(const std::string& text) {
  return text.find(',') == std::string::npos ? text : '"' + text + '"';
}

}  // namespace

golden_case random_types_case(std::uint64_t seed) {
  term_maker maker(seed);
  const number_term number = maker.number(3);
  const list_term list = maker.list(2);
  golden_case made{.name = fmt::format("seed {}", seed),
                   .inputs = {{"e", {"e.jsonl", maker.input()}}}};
  made.sql = maker.table() + fmt::format(
                                 "SELECT n, ns, sum(n) OVER w AS total, min(n) OVER w AS low, "
                                 "lag(ns) OVER (ORDER BY t) AS before\n"
                                 "FROM (SELECT t, CAST({} AS DECIMAL(38, {})) AS n, {} AS ns FROM "
                                 "d)\nWINDOW w AS (ORDER BY t ROWS 2 PRECEDING)",
                                 number.sql, number.scale, list.sql);
  made.name += ": " + made.sql;
  std::vector<std::string>& rows = made.expected["rows"] = {"n,ns,total,low,before"};
  for (std::size_t row = 0; row < typed_rows; ++row) {
    cell total;
    cell low;
    for (std::size_t i = row - std::min<std::size_t>(row, 2); i <= row; ++i) {
      const cell& each = number.rows[i];
      if (!each) continue;
      total = total.value_or(0) + *each;
      low = std::min(low.value_or(*each), *each);
    }
    rows.push_back(fmt::format("{},{},{},{},{}", digits_text(number.rows[row], number.scale, ""),
                               as_cell(list_text(list.rows[row], "")),
                               digits_text(total, number.scale, ""),
                               digits_text(low, number.scale, ""),
                               row == 0 ? "" : as_cell(list_text(list.rows[row - 1], ""))));
  }
  return made;
}

}  // namespace cep::test
