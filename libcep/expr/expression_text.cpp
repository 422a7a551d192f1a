// Writes an expression as SQL.
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "libcep/data/format_value.hpp"
#include "libcep/expr/expression.hpp"

namespace cep {
namespace {

/// How tightly a form binds, loosest first.
enum class binding : std::uint8_t {
  any,
  either,
  both,
  negation,
  test,
  joining,
  sum,
  product,
  atom
};

binding binding_of(const expression& shown) {
  if (shown.kind() == expression_kind::disjunction) return binding::either;
  if (shown.kind() == expression_kind::conjunction) return binding::both;
  if (shown.kind() != expression_kind::call) return binding::atom;
  const std::string& name = shown.name();
  if (name == "not") return binding::negation;
  if (name == "||") return binding::joining;
  if (name == "+" || name == "-") return binding::sum;
  if (name == "*" || name == "/" || name == "%") return binding::product;
  const bool is_test = name.find_first_of("<=> ") != std::string::npos || name == "in" ||
                       name == "like" || name == "ilike";
  return is_test ? binding::test : binding::atom;
}

std::string constant_text(const value& item, data_type type) {
  std::string text = format_value(item);
  if (is_null(item) || is_decimal(type) || type == number_type) return text;
  if (!is_plain(type)) {
    return "CAST(" + constant_text(item, data_type::varchar) + " AS " +
           std::string(to_string(type)) + ")";
  }
  switch (type_of(item)) {
    case data_type::boolean: return absl::AsciiStrToUpper(text);
    case data_type::varchar: return "'" + absl::StrReplaceAll(text, {{"'", "''"}}) + "'";
    case data_type::timestamp: return "TIMESTAMP '" + text + "'";
    case data_type::interval: return "INTERVAL '" + text.substr(0, text.size() - 1) + "' SECOND";
    default: return text;
  }
}

class sql_writer {
 public:
  /// In brackets unless it binds more tightly than its surroundings.
  void write(const expression& shown, binding around = binding::any) {
    const bool bracketed = binding_of(shown) <= around && binding_of(shown) != binding::atom;
    if (bracketed) text += '(';
    write_bare(shown);
    if (bracketed) text += ')';
  }

  std::string text;

 private:
  void write_bare(const expression& shown) {
    switch (shown.kind()) {
      case expression_kind::column: text += shown.name(); return;
      case expression_kind::constant:
        text += constant_text(*shown.as_constant(), shown.type());
        return;
      case expression_kind::cast: return write_cast("CAST(", shown);
      case expression_kind::try_cast: return write_cast("TRY_CAST(", shown);
      case expression_kind::conjunction:
        return write_list(shown.arguments(), " AND ", binding::both);
      case expression_kind::disjunction:
        return write_list(shown.arguments(), " OR ", binding::either);
      case expression_kind::case_when: return write_case(shown.arguments());
      default: break;
    }
    if (binding_of(shown) != binding::atom) return write_operator(shown);
    if (shown.is_call(".")) {
      write(shown.arguments()[0], binding::atom);
      text += "." + format_value(*shown.arguments()[1].as_constant());
      return;
    }
    const bool is_look_up = shown.is_call("[]");
    text += is_look_up ? "element_at" : shown.name();
    write_bracketed(shown.arguments());
  }

  void write_list(std::span<const expression> items, std::string_view separator, binding around) {
    for (const expression& item : items) {
      if (&item != items.data()) text += separator;
      write(item, around);
    }
  }

  void write_bracketed(std::span<const expression> items) {
    text += '(';
    write_list(items, ", ", binding::any);
    text += ')';
  }

  void write_cast(std::string_view opening, const expression& cast) {
    text += opening;
    write(cast.arguments()[0]);
    text.append(" AS ").append(to_string(cast.type())) += ')';
  }

  void write_case(std::span<const expression> parts) {
    text += "CASE";
    for (std::size_t i = 0; i < parts.size(); ++i) {
      text += i + 1 == parts.size() ? " ELSE " : i % 2 == 0 ? " WHEN " : " THEN ";
      write(parts[i]);
    }
    text += " END";
  }

  void write_operator(const expression& call) {
    const std::span<const expression> operands = call.arguments();
    const std::string word = absl::AsciiStrToUpper(call.name());
    const binding own = binding_of(call);
    if (operands.size() == 1 && own != binding::test) {
      text += own == binding::negation ? "NOT " : word;
      return write(operands[0], binding::atom);
    }
    write(operands[0], own);
    text += " " + word + (operands.size() > 1 ? " " : "");
    if (word == "IN") return write_bracketed(operands.subspan(1));
    write_list(operands.subspan(1), own == binding::test ? " ESCAPE " : " " + word + " ", own);
  }
};

}  // namespace

std::string to_string(const expression& shown) {
  sql_writer writer;
  writer.write(shown);
  return std::move(writer.text);
}

}  // namespace cep
