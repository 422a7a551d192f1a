#include "libcep/data/raw_text.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include <absl/strings/ascii.h>

#include "libcep/data/decimal.hpp"
#include "libcep/data/dynamic.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/data/json_scanner.hpp"
#include "libcep/data/nested.hpp"
#include "libcep/data/parse_value.hpp"

namespace cep {
namespace {

constexpr const char* unreadable_text = "unreadable text";
constexpr const char* wrong_shape = "JSON of another shape";

void append_nested_json(std::string& out, data_type type, std::string_view raw) {
  const type_family family = family_of(type);
  out += family == type_family::array ? '[' : '{';
  std::string key;
  item_reader items(type, raw);
  for (std::size_t i = 0; !items.at_end(); ++i) {
    if (i > 0) out += ',';
    if (family == type_family::map) {
      key.clear();
      append_text_of(key, item_type(type, 0), items.next().value_or(""));
    }
    if (family != type_family::array) {
      const auto fields = members_of(type);
      append_json_string(out, family == type_family::map ? key : fields[i % fields.size()].name);
      out += ':';
    }
    const data_type held = items.type();
    append_json_of(out, held, items.next());
  }
  out += family == type_family::array ? ']' : '}';
}

char* write_plain(char* out, data_type type, std::string_view raw) {
  switch (type) {
    case data_type::boolean: return write_boolean(out, from_raw<std::uint8_t>(raw) != 0);
    case data_type::real: return write_double(out, from_raw<double>(raw));
    case data_type::timestamp: return write_timestamp(out, from_raw<timestamp>(raw));
    case data_type::interval: return write_interval(out, from_raw<duration>(raw));
    default: return write_bigint(out, from_raw<std::int64_t>(raw));
  }
}

std::optional<dynamic_number> parse_dynamic_number(std::string_view text) {
  if (const auto whole = parse_bigint(text)) return dynamic_number::of(*whole);
  if (const auto real = parse_double(text)) return dynamic_number::of(*real);
  return std::nullopt;
}

/// It may be written as 12.0 or 1e3.
std::optional<std::int64_t> parse_whole_number(std::string_view text) {
  if (const auto whole = parse_bigint(text)) return whole;
  constexpr int places = 19;
  const auto digits = parse_decimal(text, decimal_type(max_decimal_digits, places));
  if (!digits || *digits % power_of_ten(places) != 0) return std::nullopt;
  const unscaled whole = *digits / power_of_ten(places);
  const auto narrow = static_cast<std::int64_t>(whole);
  return narrow == whole ? std::optional(narrow) : std::nullopt;
}

void append_variant(std::string& out, std::string_view json) {
  std::string scratch;
  const bool may_be_number =
      json[0] == '-' || absl::ascii_isdigit(static_cast<unsigned char>(json[0]));
  const auto number = may_be_number ? parse_dynamic_number(json) : std::nullopt;
  append_raw(out, number           ? variant_kind::number
                  : json[0] == '"' ? variant_kind::string
                                   : variant_kind::other);
  if (number) number->append_to(out);
  out += json_value_text(json, scratch);
}

class nested_json_reader {
 public:
  nested_json_reader(std::string& out, const time_parser& times) : out_(out), times_(times) {}

  const char* array(data_type type, std::string_view json) {
    std::size_t count = 0;
    for (json_parts items(json); items.next() && fault_ == nullptr;) {
      if (++count > max_nested_items) return too_many_items;
      add(item_type(type, 0), items.value());
    }
    return fault_;
  }

  /// Of a repeated key, the last value counts.
  const char* map(data_type type, std::string_view json) {
    std::map<std::string, std::size_t> places;
    std::vector<std::pair<std::string_view, std::string_view>> entries;
    for (json_parts members(json); members.next();) {
      item_.clear();
      if (const char* fault =
              read_raw_from_json(item_, item_type(type, 0), members.key(), times_)) {
        return fault;
      }
      const auto [place, is_new] = places.emplace(item_, entries.size());
      if (is_new) entries.emplace_back(place->first, "");
      if (entries.size() > max_nested_items) return too_many_items;
      entries[place->second].second = members.value();
    }
    for (const auto& [key, value] : entries) {
      append_item(out_, item_type(type, 0), key);
      add(item_type(type, 1), value);
    }
    return fault_;
  }

  /// A key in another letter case serves if there is none in the field's own.
  const char* row(data_type type, std::string_view json) {
    const auto fields = members_of(type);
    std::vector<std::pair<std::string_view, bool>> found(fields.size(), {"null", false});
    for (json_parts members(json); members.next();) {
      const std::string_view key = json_string_text(members.key(), item_);
      const auto exact = std::ranges::find(fields, key, &type_member::name);
      for (std::size_t i = 0; i < fields.size(); ++i) {
        if (exact == fields.end() ? !found[i].second && same_name(key, fields[i].name)
                                  : &*exact == &fields[i]) {
          found[i] = {members.value(), exact != fields.end()};
        }
      }
    }
    for (std::size_t i = 0; i < fields.size(); ++i) add(fields[i].type, found[i].first);
    return fault_;
  }

 private:
  void add(data_type type, std::string_view json) {
    if (json == "null") return append_item(out_, type, std::nullopt);
    item_.clear();
    if (fault_ == nullptr) fault_ = read_raw_from_json(item_, type, json, times_);
    append_item(out_, type, item_);
  }

  std::string& out_;
  const time_parser& times_;
  std::string item_;
  const char* fault_ = nullptr;
};

}  // namespace

void append_text_of(std::string& out, data_type type, std::string_view raw) {
  if (is_nested(type)) return append_nested_json(out, type, raw);
  if (is_decimal(type)) return append_decimal(out, unscaled_of(raw), scale_of(type));
  std::array<char, max_formatted_bytes> text{};
  if (type == data_type::varchar) {
    out += raw;
  } else if (type == variant_type) {
    out += text_of_variant(raw);
  } else if (type == number_type) {
    const auto number = dynamic_number::read(raw);
    out.append(text.data(), number.is_whole() ? write_bigint(text.data(), number.whole)
                                              : write_double(text.data(), number.real));
  } else {
    out.append(text.data(), write_plain(text.data(), type, raw));
  }
}

void append_json_of(std::string& out, data_type type, raw_value item) {
  if (!item) return void(out += "null");
  if (type == data_type::varchar) return append_json_string(out, *item);
  if (type == variant_type && kind_of_variant(*item) == variant_kind::string) {
    return append_json_string(out, text_of_variant(*item));
  }
  const double real = type == data_type::real ? from_raw<double>(*item)
                      : type == number_type   ? dynamic_number::read(*item).real
                                              : 0;
  const bool is_quoted =
      type == data_type::timestamp || type == data_type::interval || !std::isfinite(real);
  if (is_quoted) out += '"';
  append_text_of(out, type, *item);
  if (is_quoted) out += '"';
}

std::string shown_text(const column& values, row_index row) {
  if (values.type() != variant_type || values.is_null(row))
    return format_value(value_at(values, row));
  return std::string(text_of_variant(values.raw(row)));
}

const char* read_raw(std::string& out, data_type type, std::string_view text,
                     const time_parser& times) {
  if (type == data_type::varchar) {
    out += text;
    return nullptr;
  }
  if (is_nested(type) || type == variant_type) {
    const std::string_view json = valid_json(text);
    return json.empty() ? "text that is not JSON" : read_raw_from_json(out, type, json, times);
  }
  const auto stripped = absl::StripAsciiWhitespace({text.data(), text.size()});
  text = {stripped.data(), stripped.size()};
  const auto store = [&](const auto& item) {
    if (item) append_raw(out, *item);
    return item ? nullptr : unreadable_text;
  };
  if (is_decimal(type)) {
    const auto digits = parse_decimal(text, type);
    if (digits) append_unscaled(out, *digits, type);
    return digits ? nullptr : parse_double(text) ? "overflow" : unreadable_text;
  }
  if (type == number_type) {
    const auto number = parse_dynamic_number(text);
    if (number) number->append_to(out);
    return number ? nullptr : unreadable_text;
  }
  switch (type) {
    case data_type::boolean: return store(parse_boolean(text));
    case data_type::real: return store(parse_double(text));
    case data_type::timestamp: return store(times ? times(text) : parse_timestamp(text));
    case data_type::interval: return store(parse_interval(text));
    default: return store(parse_whole_number(text));
  }
}

const char* read_raw_from_json(std::string& out, data_type type, std::string_view json,
                               const time_parser& times) {
  if (type == variant_type) {
    append_variant(out, json);
    return nullptr;
  }
  if (!is_nested(type)) {
    std::string scratch;
    return read_raw(out, type, json_value_text(json, scratch), times);
  }
  const type_family family = family_of(type);
  if (json[0] != (family == type_family::array ? '[' : '{')) return wrong_shape;
  nested_json_reader reader(out, times);
  if (family == type_family::array) return reader.array(type, json);
  return family == type_family::map ? reader.map(type, json) : reader.row(type, json);
}

const char* convert_raw(std::string& out, data_type from, data_type to, std::string_view raw) {
  std::string part;
  if (from == to) {
    out += raw;
    return nullptr;
  }
  const bool keeps_items =
      is_nested(to) && family_of(from) == family_of(to) &&
      (family_of(to) != type_family::map || item_type(from, 0) == item_type(to, 0));
  if (!keeps_items) {
    if (to == variant_type) {
      append_json_of(part, from, raw);
    } else {
      append_text_of(part, from, raw);
    }
    return read_raw(out, to, part);
  }
  item_reader items(from, raw);
  for (std::size_t i = 0; !items.at_end(); ++i) {
    const raw_value item = items.next();
    part.clear();
    if (const char* fault =
            item ? convert_raw(part, item_type(from, i), item_type(to, i), *item) : nullptr) {
      return fault;
    }
    append_item(out, item_type(to, i), item ? raw_value(part) : std::nullopt);
  }
  return nullptr;
}

}  // namespace cep
