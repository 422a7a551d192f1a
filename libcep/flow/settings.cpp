#include "libcep/flow/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "libcep/diagnostics/assert.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

std::string_view expectation(setting_type type) {
  switch (type) {
    case setting_type::boolean: return "true or false";
    case setting_type::integer: return "a whole number";
    case setting_type::real: return "a number";
    case setting_type::text: return "text";
    case setting_type::duration: return R"(a duration, such as "500ms", "2s" or "10m")";
    case setting_type::path: return "a path";
    case setting_type::text_list: return "a list of text";
  }
  CEP_UNREACHABLE();
}

template <class Number>
std::optional<setting_value> parse_number(std::string_view text) {
  Number number{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// A comma within the brackets of a type, as in DECIMAL(10, 2), parts nothing.
std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items(1);
  std::string closers;
  for (const char each : text) {
    const std::string word = absl::AsciiStrToUpper(
        items.back().substr(std::max<std::size_t>(items.back().size(), 5) - 5));
    if (each == '(') closers += ')';
    if (each == '<' && (word == "ARRAY" || word.ends_with("MAP") || word.ends_with("ROW")))
      closers += '>';
    if (closers.ends_with(each)) closers.pop_back();
    each == ',' && closers.empty() ? void(items.emplace_back()) : items.back().push_back(each);
  }
  // Brackets that are never closed are no type's.
  if (!closers.empty()) items = absl::StrSplit(std::string(text), ',');
  std::erase(items, "");
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

std::optional<setting_value> parse_as(setting_type type, std::string_view text) {
  switch (type) {
    case setting_type::boolean: {
      const std::string lower = absl::AsciiStrToLower(std::string(text));
      if (lower != "true" && lower != "false") return std::nullopt;
      return lower == "true";
    }
    case setting_type::integer: return parse_number<std::int64_t>(text);
    case setting_type::real: return parse_number<double>(text);
    case setting_type::text:
    case setting_type::path: return std::string(text);
    case setting_type::duration: return parse_duration(text);
    case setting_type::text_list: return split_list(text);
  }
  CEP_UNREACHABLE();
}

/// A single value as it would be written; nothing for a list.
std::optional<std::string> as_text(const setting_value& item) {
  return std::visit(
      []<class T>(const T& held) -> std::optional<std::string> {
        if constexpr (std::is_same_v<T, std::vector<std::string>>) {
          return std::nullopt;
        } else if constexpr (std::is_same_v<T, duration>) {
          return to_string(held);
        } else {
          return fmt::format("{}", held);
        }
      },
      item);
}

}  // namespace

setting_value parse_setting(const setting_spec& spec, std::string_view text,
                            const location& where) {
  auto parsed = parse_as(spec.type, text);
  if (!parsed || (spec.type == setting_type::real && std::isnan(std::get<double>(*parsed)))) {
    throw user_error(fmt::format("{} must be {}, not {}", in_quotes(spec.name),
                                 expectation(spec.type), in_quotes(text)),
                     where);
  }
  const auto& choices = spec.choices;
  if (!choices.empty() && std::find(choices.begin(), choices.end(), text) == choices.end()) {
    throw user_error(fmt::format("{} cannot be {}", in_quotes(spec.name), in_quotes(text)), where,
                     suggest(text, choices));
  }
  return *std::move(parsed);
}

settings::settings(const std::vector<setting_spec>& specs, location where)
    : specs_(specs), where_(std::move(where)) {}

void settings::set(const std::string& name, setting_value item, location where) {
  const setting_spec* spec = find_spec(name);
  if (spec == nullptr) {
    std::vector<std::string> names;
    names.reserve(specs_.size());
    for (const auto& each : specs_) names.push_back(each.name);
    throw user_error("unknown setting " + in_quotes(name), where, suggest(name, names));
  }
  if (const auto text = as_text(item)) {
    item = parse_setting(*spec, *text, where);
  } else if (spec->type != setting_type::text_list) {
    throw user_error(
        fmt::format("{} must be {}, not a list", in_quotes(name), expectation(spec->type)), where);
  }
  values_.insert_or_assign(name, written{std::move(item), std::move(where)});
}

std::vector<diagnostic> settings::missing() const {
  std::vector<diagnostic> problems;
  for (const auto& spec : specs_) {
    if (!spec.required || has(spec.name)) continue;
    problems.push_back({"the setting " + in_quotes(spec.name) + " is missing", where_,
                        spec.name + ": " + spec.description});
  }
  return problems;
}

bool settings::has(std::string_view name) const {
  const setting_spec* spec = find_spec(name);
  return was_set(name) || (spec != nullptr && spec->fallback);
}

bool settings::was_set(std::string_view name) const { return values_.contains(name); }

const location& settings::where(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? where_ : found->second.where;
}

const setting_spec* settings::find_spec(std::string_view name) const {
  const auto found = std::find_if(specs_.begin(), specs_.end(),
                                  [&](const setting_spec& spec) { return spec.name == name; });
  return found == specs_.end() ? nullptr : &*found;
}

const setting_value& settings::value_of(std::string_view name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second.item;
  CEP_ASSERT(has(name));
  return *find_spec(name)->fallback;
}

}  // namespace cep
