#include "libcep/arrow/arrow_type.hpp"

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <utility>

#include "libcep/diagnostics/error.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

using layout = arrow_layout;

constexpr std::int64_t nanos_in_second = 1'000'000'000;

struct flat_type {
  std::string_view format;
  layout laid_out;
  data_type type;
  std::int64_t width = 0;
  bool is_signed = true;
  std::int64_t step = 1;
};

constexpr auto flat_types = std::to_array<flat_type>({
    {"n", layout::null, data_type::varchar},
    {"b", layout::boolean, data_type::boolean},
    {"c", layout::integer, data_type::bigint, 1},
    {"C", layout::integer, data_type::bigint, 1, false},
    {"s", layout::integer, data_type::bigint, 2},
    {"S", layout::integer, data_type::bigint, 2, false},
    {"i", layout::integer, data_type::bigint, 4},
    {"I", layout::integer, data_type::bigint, 4, false},
    {"l", layout::integer, data_type::bigint, 8},
    {"L", layout::integer, data_type::bigint, 8, false},
    {"e", layout::floating, data_type::real, 2},
    {"f", layout::floating, data_type::real, 4},
    {"g", layout::floating, data_type::real, 8},
    {"u", layout::text, data_type::varchar, 4},
    {"U", layout::text, data_type::varchar, 8},
    {"vu", layout::text_view, data_type::varchar},
    {"tdD", layout::integer, data_type::timestamp, 4, true, 86'400 * nanos_in_second},
    {"tdm", layout::integer, data_type::timestamp, 8, true, 1'000'000},
    {"tss", layout::integer, data_type::timestamp, 8, true, nanos_in_second},
    {"tsm", layout::integer, data_type::timestamp, 8, true, 1'000'000},
    {"tsu", layout::integer, data_type::timestamp, 8, true, 1'000},
    {"tsn", layout::integer, data_type::timestamp, 8},
    {"tDs", layout::integer, data_type::interval, 8, true, nanos_in_second},
    {"tDm", layout::integer, data_type::interval, 8, true, 1'000'000},
    {"tDu", layout::integer, data_type::interval, 8, true, 1'000},
    {"tDn", layout::integer, data_type::interval, 8},
    {"tiD", layout::day_time, data_type::interval},
    {"tin", layout::month_day_nano, data_type::interval},
});

constexpr auto lacking_types = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"z", "binary"},
    {"Z", "large_binary"},
    {"vz", "binary_view"},
    {"w", "fixed_size_binary"},
    {"tts", "time32[s]"},
    {"ttm", "time32[ms]"},
    {"ttu", "time64[us]"},
    {"ttn", "time64[ns]"},
    {"tiM", "month_interval"},
    {"+ud", "dense_union"},
    {"+us", "sparse_union"},
});

[[noreturn]] void refuse_arrow_type(std::string_view name) {
  throw user_error("Arrow's type " + printable(name) + " has no counterpart here");
}

/// Takes a number and its comma off the text.
int take_parameter(std::string_view& text, int fallback) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), fallback);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  if (text.starts_with(',')) text.remove_prefix(1);
  return fallback;
}

arrow_type read_decimal_type(std::string_view parameters) {
  const int precision = take_parameter(parameters, 0);
  const int scale = take_parameter(parameters, 0);
  const int bits = take_parameter(parameters, 128);
  if (precision < 1 || precision > max_decimal_digits || scale < 0 || scale > precision ||
      (bits != 32 && bits != 64 && bits != 128 && bits != 256)) {
    refuse_arrow_type("decimal" + std::to_string(bits) + "(" + std::to_string(precision) + ", " +
                      std::to_string(scale) + ")");
  }
  return {layout::decimal, decimal_type(precision, scale), bits / 8};
}

arrow_type read_nested_type(const ArrowSchema& described, std::string_view kind,
                            std::string_view parameters, std::size_t depth) {
  arrow_type made;
  std::vector<type_member> members;
  for (std::int64_t i = 0; i < described.n_children; ++i) {
    const ArrowSchema& child = *described.children[i];
    made.children.push_back(read_arrow_type(child, depth + 1));
    members.push_back({child.name == nullptr ? "" : child.name, made.children.back().type});
  }
  if (members.empty()) refuse_arrow_type("struct<>");
  made.width = kind.ends_with('L') ? 8 : 4;
  if (kind == "+s") {
    made.layout = layout::record;
    made.type = row_type(std::move(members));
  } else if (kind == "+r" && members.size() == 2) {
    made.layout = layout::runs;
    made.type = members[1].type;
    made.is_local = made.children[1].is_local;
  } else if (const auto& entry = made.children[0].children; kind == "+m" && entry.size() == 2) {
    made.layout = layout::list;
    made.type = map_type(entry[0].type, entry[1].type);
  } else if (kind == "+w") {
    made.layout = layout::fixed_list;
    made.width = take_parameter(parameters, 0);
    made.type = array_type(members[0].type);
  } else if (kind == "+l" || kind == "+L" || kind == "+vl" || kind == "+vL") {
    made.layout = kind.starts_with("+v") ? layout::list_view : layout::list;
    made.type = array_type(members[0].type);
  } else {
    refuse_arrow_type(in_quotes(kind));
  }
  return made;
}

}  // namespace

arrow_type read_arrow_type(const ArrowSchema& described, std::size_t depth) {
  // A map takes two levels here for one of ours, whose own limit gives the better message.
  if (depth > 2 * max_type_depth + 2) throw user_error("its type is nested too deeply");
  const std::string_view format = described.format;
  const std::string_view kind = format.substr(0, format.find(':'));
  const std::string_view parameters = format.substr(std::min(kind.size() + 1, format.size()));
  for (const auto& [lacking, name] : lacking_types) {
    if (kind == lacking) refuse_arrow_type(name);
  }
  if (kind == "d") return read_decimal_type(parameters);
  if (kind.starts_with('+')) return read_nested_type(described, kind, parameters, depth);
  for (const flat_type& each : flat_types) {
    if (kind != each.format) continue;
    arrow_type made{each.laid_out, each.type,
                    each.width,    each.is_signed,
                    each.step,     each.type == data_type::timestamp && parameters.empty()};
    if (described.dictionary == nullptr) return made;
    made.layout = layout::dictionary;
    made.children.push_back(read_arrow_type(*described.dictionary, depth + 1));
    made.type = made.children[0].type;
    made.is_local = made.children[0].is_local;
    return made;
  }
  refuse_arrow_type(in_quotes(format));
}

}  // namespace cep
