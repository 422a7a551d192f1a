#include "libcep/data/data_type.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "libcep/data/parse_value.hpp"
#include "libcep/data/schema.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// The first name of each type is the one that is shown.
constexpr auto type_names = std::to_array<std::pair<std::string_view, data_type>>({
    {"BOOLEAN", data_type::boolean},
    {"BOOL", data_type::boolean},
    {"BIGINT", data_type::bigint},
    {"INT", data_type::bigint},
    {"INTEGER", data_type::bigint},
    {"SMALLINT", data_type::bigint},
    {"TINYINT", data_type::bigint},
    {"LONG", data_type::bigint},
    {"DOUBLE", data_type::real},
    {"FLOAT", data_type::real},
    {"REAL", data_type::real},
    {"DECIMAL", data_type::real},
    {"NUMERIC", data_type::real},
    {"DEC", data_type::real},
    {"VARCHAR", data_type::varchar},
    {"CHAR", data_type::varchar},
    {"STRING", data_type::varchar},
    {"TEXT", data_type::varchar},
    {"TIMESTAMP", data_type::timestamp},
    {"TIMESTAMP_LTZ", data_type::timestamp},
    {"DATETIME", data_type::timestamp},
    {"DATE", data_type::timestamp},
    {"INTERVAL", data_type::interval},
    {"MAP", data_type::map},
    {"NUMBER", number_type},
    {"VARIANT", variant_type},
    {"JSON", variant_type},
});

constexpr std::size_t max_nested_types = std::size_t{1} << 16U;
/// A short query can double a type again and again.
constexpr std::size_t max_type_name_bytes = std::size_t{256} << 10U;

struct nested_description {
  std::vector<type_member> members;
  std::string name;
  std::size_t depth = 1;
};

struct known_types {
  std::mutex mutex;
  std::deque<nested_description> nested;
  std::map<std::string_view, data_type> by_name;
  std::map<data_type, std::string> decimal_names;
};

known_types& all_types() {
  // Never destroyed, since other threads may outlast main.
  static auto* const known = new known_types;
  return *known;
}

/// A place is set before its type is given out, so it is read without the lock.
std::array<const nested_description*, max_nested_types> nested_descriptions;

const nested_description& description_of(data_type nested) {
  return *nested_descriptions[static_cast<std::uint32_t>(nested) % max_nested_types];
}

bool is_word_character(char each) {
  const auto byte = static_cast<unsigned char>(each);
  return absl::ascii_isalnum(byte) || each == '_' || byte >= 0x80;
}

[[noreturn]] void refuse_large_type() {
  throw user_error(fmt::format("a type may be nested at most {} deep, and be {} bytes long",
                               max_type_depth, max_type_name_bytes));
}

nested_description describe_nested(type_family family, std::vector<type_member> members) {
  nested_description made{std::move(members), family == type_family::array ? "ARRAY<"
                                              : family == type_family::map ? "MAP<"
                                                                           : "ROW<"};
  std::set<std::string_view> names;
  for (const type_member& each : made.members) {
    if (each.type == data_type::map) throw user_error("a bare MAP cannot be nested");
    if (is_nested(each.type))
      made.depth = std::max(made.depth, description_of(each.type).depth + 1);
    if (&each != made.members.data()) made.name += ", ";
    if (family == type_family::row) {
      if (!names.insert(each.name).second) {
        throw user_error("a ROW has two fields " + in_quotes(each.name));
      }
      const bool is_word = !each.name.empty() && std::ranges::all_of(each.name, is_word_character);
      made.name += (is_word ? each.name : quoted_name(each.name)) + ' ';
    }
    made.name += to_string(each.type);
    if (made.depth > max_type_depth || made.name.size() > max_type_name_bytes) refuse_large_type();
  }
  made.name += '>';
  return made;
}

class type_reader {
 public:
  explicit type_reader(std::string_view text) : rest_(text) {}

  std::optional<data_type> whole() {
    const data_type found = type(0);
    skip_spaces();
    return is_sound_ && rest_.empty() ? std::optional(found) : std::nullopt;
  }

 private:
  void require(bool condition) { is_sound_ = is_sound_ && condition; }
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(char symbol) {
    skip_spaces();
    const bool is_next = rest_.starts_with(symbol);
    rest_.remove_prefix(is_next ? 1 : 0);
    return is_next;
  }

  std::string_view word() {
    skip_spaces();
    const std::string_view found(rest_.begin(), std::ranges::find_if_not(rest_, is_word_character));
    rest_.remove_prefix(found.size());
    return found;
  }

  bool accept(std::initializer_list<std::string_view> words) {
    const std::string_view start = rest_;
    if (std::ranges::all_of(words, [&](auto each) { return same_name(word(), each); })) return true;
    rest_ = start;
    return false;
  }

  int count() {
    const std::int64_t number = parse_bigint(word()).value_or(-1);
    require(number >= 0);
    return static_cast<int>(std::min<std::int64_t>(number, INT32_MAX));
  }

  std::string field_name() {
    const char quote = accept('"') ? '"' : accept('`') ? '`' : '\0';
    if (quote == '\0') return std::string(word());
    for (std::string name;; name += quote) {
      const std::size_t close = rest_.find(quote);
      require(close != std::string_view::npos);
      if (!is_sound_) return name;
      name += rest_.substr(0, close);
      rest_.remove_prefix(close + 1);
      if (!rest_.starts_with(quote)) return name;
      rest_.remove_prefix(1);
    }
  }

  data_type nested(type_family family, char closing, std::size_t depth) {
    if (depth == max_type_depth) refuse_large_type();
    std::vector<type_member> members;
    do {
      members.push_back({family == type_family::row ? field_name() : "", type(depth + 1)});
    } while (is_sound_ && accept(','));
    require(accept(closing));
    if (family != type_family::row)
      require(members.size() == (family == type_family::map ? 2U : 1U));
    return is_sound_ ? nested_type(family, std::move(members)) : data_type::bigint;
  }

  data_type unadorned(std::size_t depth) {
    const std::string_view name = word();
    const bool is_row = same_name(name, "ROW") || same_name(name, "STRUCT");
    if (is_row || same_name(name, "ARRAY") || same_name(name, "MAP")) {
      const type_family family = is_row             ? type_family::row
                                 : name.size() == 3 ? type_family::map
                                                    : type_family::array;
      if (accept('<')) return nested(family, '>', depth);
      if (accept('(')) return nested(family, ')', depth);
    }
    const auto* known = std::ranges::find_if(
        type_names, [&](const auto& each) { return same_name(each.first, name); });
    require(known != type_names.end());
    if (!is_sound_) return data_type::bigint;
    if (known->first == "DOUBLE") accept({"PRECISION"});
    if (!accept('(')) return known->second;
    const int precision = count();
    const int scale = accept(',') ? count() : 0;
    require(accept(')'));
    if (!known->first.starts_with("DEC") && !known->first.starts_with("NUM")) return known->second;
    require(precision >= 1 && precision <= max_decimal_digits && scale >= 0 && scale <= precision);
    return is_sound_ ? decimal_type(precision, scale) : data_type::bigint;
  }

  data_type type(std::size_t depth) {
    data_type found = unadorned(depth);
    if (found == data_type::timestamp && (accept({"WITH"}) || accept({"WITHOUT"}))) {
      accept({"LOCAL"});
      require(accept({"TIME", "ZONE"}));
    }
    while (is_sound_ && accept('[')) {
      require(accept(']'));
      found = array_type(found);
    }
    return found;
  }

  std::string_view rest_;
  bool is_sound_ = true;
};

}  // namespace

data_type nested_type(type_family family, std::vector<type_member> members) {
  if (family == type_family::map &&
      (is_nested(members[0].type) || members[0].type == variant_type)) {
    throw user_error("the keys of a MAP cannot be " + std::string(to_string(members[0].type)));
  }
  nested_description made = describe_nested(family, std::move(members));
  known_types& known = all_types();
  const std::lock_guard lock(known.mutex);
  if (const auto found = known.by_name.find(made.name); found != known.by_name.end()) {
    return found->second;
  }
  const auto index = static_cast<std::uint32_t>(known.nested.size());
  if (index == max_nested_types) {
    throw user_error(fmt::format("a program may use {} nested types", max_nested_types));
  }
  nested_descriptions[index] = &known.nested.emplace_back(std::move(made));
  return known.by_name[known.nested.back().name] = type_in_family(family, index);
}

data_type array_type(data_type item) { return nested_type(type_family::array, {{"", item}}); }

data_type map_type(data_type key, data_type item) {
  return nested_type(type_family::map, {{"", key}, {"", item}});
}

data_type row_type(std::vector<type_member> fields) {
  return nested_type(type_family::row, std::move(fields));
}

std::span<const type_member> members_of(data_type nested) { return description_of(nested).members; }

std::string_view to_string(data_type type) {
  if (is_nested(type)) return description_of(type).name;
  for (const auto& [name, named] : type_names) {
    if (named == type) return name;
  }
  known_types& known = all_types();
  const std::lock_guard lock(known.mutex);
  return known.decimal_names
      .emplace(type, fmt::format("DECIMAL({}, {})", precision_of(type), scale_of(type)))
      .first->second;
}

std::optional<data_type> parse_data_type(std::string_view name) {
  return type_reader(name).whole();
}

}  // namespace cep
