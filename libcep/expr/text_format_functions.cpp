// format: values put into a text, as Python's str.format puts them.
#include <algorithm>
#include <locale>

#include <fmt/format.h>

#include "libcep/data/decimal.hpp"
#include "libcep/data/parse_value.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/builtin.hpp"
#include "libcep/expr/raw_function.hpp"
#include "libcep/expr/text_building.hpp"

namespace cep {
namespace {

struct thousands final : std::numpunct<char> {
  std::string do_grouping() const override { return "\3"; }
};

/// The library groups digits by a locale, where Python has a comma in the style.
template <class T>
std::string styled(std::string style, const T& item) {
  static const std::locale grouped(std::locale::classic(), new thousands);
  const std::size_t comma = style.rfind(',');
  if (comma != std::string::npos && style.find_first_of("<>^", comma) == std::string::npos) {
    style.erase(comma, 1);
    style.insert(style.size() - (!style.empty() && style.back() >= 'A' ? 1 : 0), "L");
  }
  return fmt::format(grouped, fmt::runtime("{:" + style + "}"), item);
}

/// Half away from zero, which the nearest double may not do.
void round_as_styled(std::string& decimal, std::string_view style) {
  const std::size_t point = style.rfind('.');
  if (point == std::string_view::npos || !style.ends_with('f')) return;
  const auto places = parse_bigint(style.substr(point + 1, style.size() - point - 2));
  if (!places || *places < 0 || *places > max_decimal_digits) return;
  const auto digits =
      parse_decimal(decimal, decimal_type(max_decimal_digits, static_cast<int>(*places)));
  if (!digits) return;
  decimal.clear();
  append_decimal(decimal, *digits, static_cast<int>(*places));
}

/// `style` is what follows the colon.
void append_styled(std::string& out, std::string_view style, data_type type, std::string_view raw) {
  std::string text;
  append_text_of(style.empty() ? out : text, type, raw);
  if (style.empty()) return;
  if (is_decimal(type)) round_as_styled(text, style);
  const auto write = [&](const auto& item) { out += styled(std::string(style), item); };
  const bool is_number = type == data_type::bigint || type == data_type::real || !is_plain(type);
  const bool wants_real = std::string_view("efgEFG").find(style.back()) != std::string_view::npos;
  if (const auto whole = is_number && !wants_real ? parse_bigint(text) : std::nullopt)
    return write(*whole);
  if (const auto real =
          is_number && (wants_real || type == data_type::real) ? parse_double(text) : std::nullopt)
    return write(*real);
  write(text);
}

/// A width or a precision of over four digits.
bool has_huge_number(std::string_view style) {
  std::size_t digits = 0;
  return std::ranges::any_of(
      style, [&](char each) { return (digits = each >= '0' && each <= '9' ? digits + 1 : 0) > 4; });
}

void fill_in(const std::vector<data_type>& types, const raw_arguments& in, raw_result& out) {
  std::string_view rest = in[0];
  for (std::int64_t next = 0; !rest.empty();) {
    if (rest[0] != '{' || rest.starts_with("{{")) {
      out.bytes += rest[0];
      rest.remove_prefix(rest.starts_with("{{") || rest.starts_with("}}") ? 2 : 1);
      continue;
    }
    const std::size_t end = rest.find('}');
    const std::string_view field = rest.substr(1, end - 1);
    const std::size_t colon = std::min(field.find(':'), field.size());
    const std::int64_t index =
        colon == 0 ? next++ : parse_bigint(field.substr(0, colon)).value_or(-1);
    const std::string_view style = field.substr(std::min(colon + 1, field.size()));
    if (end == std::string_view::npos || index < 0 || index >= std::ssize(types) - 1 ||
        has_huge_number(style)) {
      throw user_error("no value that suits " + in_quotes(rest.substr(0, end + 1)));
    }
    const auto place = static_cast<std::size_t>(index) + 1;
    append_styled(out.bytes, style, types[place], in[place]);
    if (out.bytes.size() > in[0].size() + in[place].size() + max_text_growth)
      throw user_error(text_too_long.reason);
    rest.remove_prefix(end + 1);
  }
}

}  // namespace

void add_text_format_functions(function_catalog& catalog) {
  catalog.add_rewrite("format", 1, SIZE_MAX,
                      [](std::vector<expression> given, const location& where) {
                        given[0] = coerce(given[0], data_type::varchar, "format", where);
                        std::vector<data_type> types;
                        for (expression& each : given) {
                          if (each.type() == data_type::map)
                            each = make_cast(each, data_type::varchar, where);
                          types.push_back(each.type());
                        }
                        return make_raw_call("format", std::move(given), data_type::varchar,
                                             std::bind_front(fill_in, types), where);
                      });
}

}  // namespace cep
