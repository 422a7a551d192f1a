// Numbers, intervals and the names of types.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include <absl/strings/str_split.h>

#include "libcep/data/decimal.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/sql/grammar.hpp"
#include "libcep/sql/parser.hpp"

namespace cep::sql {
namespace {

struct interval_unit {
  /// Without the s of a plural.
  std::string_view name;
  /// As parse_duration spells it.
  std::string_view suffix;
  std::int64_t factor = 1;
};

/// The first four are the fields of `DAY TO SECOND`, in order.
constexpr auto interval_units = std::to_array<interval_unit>({{"day", "d"},
                                                              {"hour", "h"},
                                                              {"minute", "m"},
                                                              {"second", "s"},
                                                              {"week", "d", 7},
                                                              {"millisecond", "ms"},
                                                              {"microsecond", "us"},
                                                              {"nanosecond", "ns"},
                                                              {"hr", "h"},
                                                              {"min", "m"},
                                                              {"sec", "s"},
                                                              {"msec", "ms"},
                                                              {"milli", "ms"},
                                                              {"d", "d"},
                                                              {"h", "h"},
                                                              {"m", "m"},
                                                              {"s", "s"},
                                                              {"ms", "ms"},
                                                              {"us", "us"},
                                                              {"ns", "ns"}});

const interval_unit* find_unit(std::string_view written) {
  const std::string name = to_lower(written);
  for (const bool plural : {false, true}) {
    for (const interval_unit& unit : interval_units) {
      if (name == std::string(unit.name) + (plural ? "s" : "")) return &unit;
    }
  }
  return nullptr;
}

/// 0 for a unit of fixed length.
std::int64_t months_in(std::string_view written) {
  const std::string name = to_lower(written);
  for (const auto& [unit, months] : {std::pair("month", 1), std::pair("mon", 1),
                                     std::pair("quarter", 3), std::pair("year", 12)}) {
    if (name == unit || name == std::string(unit) + "s") return months;
  }
  return 0;
}

const interval_unit& require_unit(const identifier& written) {
  if (const interval_unit* unit = find_unit(written.text)) return *unit;
  if (months_in(written.text) > 0) refuse_months(written.where);
  throw user_error(in_quotes(written.text) + " is not a unit of time", written.where,
                   suggest(written.text, {"WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND",
                                          "MICROSECOND", "NANOSECOND"}));
}

const interval_unit& parse_unit(token_cursor& in) {
  const interval_unit& unit = require_unit(in.expect(token_kind::word, "a unit such as SECOND"));
  // A precision, as in DAY(3), only says how many digits are to be expected.
  if (in.at("(") && in.at(token_kind::number, 1) && in.at(")", 2)) {
    for (int i = 0; i < 3; ++i) in.take();
  }
  return unit;
}

/// Adds up amounts of units, each of which must be a whole number of nanoseconds.
class interval_sum {
 public:
  explicit interval_sum(identifier written) : written_(std::move(written)) {}

  void add(std::string_view amount, const interval_unit& unit) {
    const bool numeric = amount.find_first_not_of("0123456789.") == std::string_view::npos;
    const auto part = parse_duration(std::string(amount) + std::string(unit.suffix));
    std::int64_t nanos = 0;
    if (!numeric || !part || __builtin_mul_overflow(part->count(), unit.factor, &nanos) ||
        __builtin_add_overflow(total_, nanos, &total_)) {
      refuse();
    }
  }

  void add_months(std::string_view amount, std::int64_t each) {
    const std::int64_t count = parse_bigint(amount).value_or(-1);
    if (count < 0 || count > INT32_MAX) refuse();
    months_ = months_.value_or(0) + count * each;
  }

  [[noreturn]] void refuse() const {
    throw user_error(in_quotes(written_.text) + " is not an interval of at most 292 years",
                     written_.where, "write INTERVAL '90' SECOND or INTERVAL '1 hour 30 minutes'");
  }

  void negate() {
    total_ = -total_;
    if (months_) months_ = -*months_;
  }

  duration total() const { return duration(total_); }
  std::optional<std::int64_t> months() const { return months_; }

 private:
  identifier written_;
  std::int64_t total_ = 0;
  std::optional<std::int64_t> months_;
};

std::string_view take_while(std::string_view& text, std::string_view letters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(taken.size());
  return taken;
}

/// '1 hour 30 minutes' or '1h30m'.
void add_with_units(interval_sum& sum, std::string_view text, const location& where) {
  do {
    const std::string_view amount = take_while(text, "0123456789.");
    take_while(text, " ");
    const std::string_view unit = text.substr(0, text.find_first_of("0123456789. "));
    if (amount.empty() || unit.empty()) sum.refuse();
    text.remove_prefix(unit.size());
    months_in(unit) > 0 ? sum.add_months(amount, months_in(unit))
                        : sum.add(amount, require_unit({std::string(unit), where}));
    take_while(text, " ");
  } while (!text.empty());
}

/// '1 02:03:04' for DAY TO SECOND.
void add_fields(interval_sum& sum, const std::string& text, const interval_unit* first,
                const interval_unit* last) {
  const std::vector<std::string> fields =
      absl::StrSplit(text, absl::ByAnyChar(" :"), absl::SkipEmpty());
  const bool known = first == last || last <= &interval_units[3];
  if (!known || last - first + 1 != std::ssize(fields) || fields.empty()) sum.refuse();
  for (const std::string& amount : fields) sum.add(amount, *first++);
}

void skip_type_arguments(token_cursor& in) {
  if (!in.accept("(")) return;
  in.expect_count("a length or precision");
  in.expect(")");
}

written_type parse_decimal_type(token_cursor& in) {
  if (!in.at("(")) return {data_type::real};
  const bool is_exact = in.takes_exact_decimal();
  in.take();
  const std::uint64_t precision = in.expect_count("a precision");
  const std::uint64_t scale = in.accept(",") ? in.expect_count("a scale") : 0;
  in.expect(")");
  // PostgreSQL has wider ones, which have always been read as DOUBLEs here.
  if (!is_exact || precision < 1 || precision > max_decimal_digits || scale > precision) {
    return {data_type::real, static_cast<std::int64_t>(scale)};
  }
  return {decimal_type(static_cast<int>(precision), static_cast<int>(scale))};
}

written_type parse_nested_type(token_cursor& in) {
  const location where = in.here();
  const std::size_t start = in.mark();
  in.take();
  for (int open = 0; (open > 0 || in.mark() == start + 1) && !in.at(token_kind::end); in.take()) {
    open += in.at_any({"<", "("}) ? 1 : in.at_any({">", ")"}) ? -1 : 0;
  }
  const std::string text = in.text_since(start);
  if (const auto type = at_place(where, [&] { return parse_data_type(text); })) return {*type};
  throw user_error(in_quotes(text) + " is not a type", where,
                   "write ARRAY<INT>, MAP<STRING, DOUBLE> or ROW<name STRING, age INT>");
}

interval_sum parse_interval_sum(token_cursor& in) {
  bool negative = in.accept("-");
  const identifier written =
      in.at(token_kind::number) ? in.take() : in.expect(token_kind::string, "a length of time");
  std::string_view text = written.text;
  take_while(text, " ");
  if (text.starts_with('-')) negative = !negative;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);

  interval_sum sum(written);
  const bool bare = text.find_first_not_of("0123456789.: ") == std::string_view::npos;
  if (const std::int64_t months = in.at(token_kind::word) ? months_in(in.peek().text) : 0;
      bare && months > 0) {
    in.take();
    sum.add_months(text, months);
  } else if (bare) {
    const interval_unit* first = &parse_unit(in);
    const interval_unit* last = in.accept("TO") ? &parse_unit(in) : first;
    add_fields(sum, std::string(text), first, last);
  } else {
    add_with_units(sum, text, written.where);
  }
  if (negative) sum.negate();
  return sum;
}

written_type parse_item_type(token_cursor& in) {
  if (in.at_any({"ARRAY", "MAP", "ROW", "STRUCT"}) && in.at_any({"<", "("}, 1))
    return parse_nested_type(in);
  if (in.accept_any({"DECIMAL", "NUMERIC", "DEC"})) return parse_decimal_type(in);
  if (in.accept("DATE")) return {.type = data_type::timestamp, .whole_days = true};
  if (in.accept("DOUBLE PRECISION")) return {data_type::real};
  const bool varying = in.accept_any({"CHARACTER VARYING", "CHAR VARYING", "CHARACTER"});
  const identifier name = varying ? identifier{"VARCHAR"} : in.expect(token_kind::word, "a type");
  const auto type = parse_data_type(name.text);
  if (!type) {
    throw user_error(
        "unknown type " + in_quotes(name.text), name.where,
        suggest(name.text, {"BOOLEAN", "BIGINT", "DOUBLE", "VARCHAR", "TIMESTAMP", "INTERVAL"}));
  }
  skip_type_arguments(in);
  if (type == data_type::timestamp) {
    in.accept_any({"WITH TIME ZONE", "WITH LOCAL TIME ZONE", "WITHOUT TIME ZONE"});
  }
  return {*type};
}

}  // namespace

expression parse_number(token_cursor& in, bool negative) {
  const identifier written = in.expect(token_kind::number, "a number");
  const std::string text = (negative ? "-" : "") + written.text;
  const char* const last = text.data() + text.size();
  if (text.find_first_of(".eE") == std::string::npos) {
    std::int64_t whole = 0;
    if (std::from_chars(text.data(), last, whole).ec == std::errc()) {
      return literal(whole, written.where);
    }
    if (const auto wide = decimal_type_of(text))
      return cast_to(literal(text, written.where), {*wide}, "cast", written.where);
    throw user_error(in_quotes(text) + " is too large for a BIGINT or a DECIMAL", written.where,
                     "add .0 to make it a DOUBLE");
  }
  double real = 0;
  if (std::from_chars(text.data(), last, real).ec != std::errc()) {
    throw user_error(in_quotes(text) + " is out of the range of a DOUBLE", written.where);
  }
  expression number = literal(real, written.where);
  number.digits = text;
  return number;
}

bool at_interval_unit(const token_cursor& in, std::size_t ahead) {
  const std::string& word = in.peek(ahead).text;
  return in.at(token_kind::word, ahead) && (find_unit(word) != nullptr || months_in(word) > 0);
}

duration parse_interval(token_cursor& in) {
  const location where = in.here();
  const interval_sum sum = parse_interval_sum(in);
  if (sum.months()) refuse_months(where);
  return sum.total();
}

expression parse_interval_literal(token_cursor& in, const location& where) {
  const interval_sum sum = parse_interval_sum(in);
  const auto months = sum.months();
  if (!months) return literal(sum.total(), where);
  return call("interval months", {literal(*months, where), literal(sum.total(), where)}, where);
}

written_type parse_type(token_cursor& in) {
  const location where = in.here();
  written_type written = parse_item_type(in);
  while (in.accept("[ ]")) written = {at_place(where, [&] { return array_type(written.type); })};
  return written;
}

expression cast_to(expression from, const written_type& to, std::string function, location where) {
  expression cast{.kind = expression_kind::cast,
                  .where = where,
                  .function = std::move(function),
                  .type = to.type};
  cast.arguments.push_back(std::move(from));
  if (!to.scale && !to.whole_days) return cast;
  expression rounded = call(to.scale ? "round" : "floor", {}, where);
  rounded.arguments.push_back(std::move(cast));
  rounded.arguments.push_back(literal(to.scale ? value(*to.scale) : "day", std::move(where)));
  return rounded;
}

}  // namespace cep::sql
