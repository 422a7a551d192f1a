#include "libcep/topology/table_settings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/topology/document_file.hpp"

namespace cep {
namespace {

struct engine_number {
  std::string_view key;
  std::size_t engine_options::*member;
  std::int64_t least;
  std::int64_t most;

  bool is_size() const { return key.ends_with("_bytes"); }
};

constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t gibibyte = std::int64_t{1} << 30U;

constexpr std::array<engine_number, 12> engine_numbers{{
    {"batch_rows", &engine_options::batch_rows, 1, std::int64_t{1} << 20U},
    {"credits", &engine_options::credits, 1, 1024},
    {"threads", &engine_options::threads, 0, max_parallelism},
    {"max_buffer_bytes", &engine_options::max_buffer_bytes, 1, unbounded},
    {"max_state_bytes", &engine_options::max_state_bytes, 1, unbounded},
    {"max_line_bytes", &engine_options::max_line_bytes, 1, gibibyte / 2},
    {"max_columns", &engine_options::max_columns, 1, unbounded},
    {"max_query_bytes", &engine_options::max_query_bytes, 1, gibibyte},
    // Queries are walked by recursion, so the stack bounds this one.
    {"max_nesting", &engine_options::max_nesting, 1, 1000},
    {"max_windows_per_row", &engine_options::max_windows_per_row, 1, unbounded},
    {"max_pattern_size", &engine_options::max_pattern_size, 1, unbounded},
    {"max_partial_matches", &engine_options::max_partial_matches, 1, unbounded},
}};

/// "64MB", "1.5 GiB" or "4096" in bytes.
std::optional<std::int64_t> parse_size(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, double>, 10> units{{{"", 1},
                                                                              {"b", 1},
                                                                              {"kb", 1e3},
                                                                              {"mb", 1e6},
                                                                              {"gb", 1e9},
                                                                              {"tb", 1e12},
                                                                              {"kib", 0x1p10},
                                                                              {"mib", 0x1p20},
                                                                              {"gib", 0x1p30},
                                                                              {"tib", 0x1p40}}};
  double count = 0;
  const auto [rest, problem] = std::from_chars(text.data(), text.data() + text.size(), count);
  std::string unit = absl::AsciiStrToLower(std::string(rest, text.data() + text.size()));
  absl::StripAsciiWhitespace(&unit);
  for (const auto& [name, bytes] : units) {
    if (problem == std::errc() && name == unit && count >= 0 && count * bytes < 0x1p63) {
      return static_cast<std::int64_t>(count * bytes);
    }
  }
  return std::nullopt;
}

/// The table with each size that is written as text turned into its number of bytes.
topology_table with_sizes_in_bytes(const topology_table& table, problem_list& problems) {
  topology_table converted = table;
  for (const engine_number& number : engine_numbers) {
    const topology_entry* written = table.find(number.key);
    if (!number.is_size() || written == nullptr || !written->value ||
        !std::holds_alternative<std::string>(*written->value)) {
      continue;
    }
    const auto bytes = parse_size(written->spelling);
    if (!bytes) {
      problems.push_back({fmt::format(R"('{}' must be a size, such as "64MB" or "2GiB", not {})",
                                      number.key, in_quotes(written->spelling)),
                          written->value_place});
    }
    topology_entry entry = *written;
    entry.value = bytes.value_or(static_cast<std::int64_t>(engine_options{}.*number.member));
    converted.put(std::move(entry));
  }
  return converted;
}

std::vector<std::string> names_of(const std::vector<setting_spec>& specs) {
  std::vector<std::string> names;
  names.reserve(specs.size());
  for (const auto& spec : specs) names.push_back(spec.name);
  return names;
}

bool tries_to_give(const topology_table& table, const std::string& key,
                   const std::vector<std::string>& known) {
  return std::any_of(table.entries.begin(), table.entries.end(), [&](const topology_entry& entry) {
    const bool is_known = std::find(known.begin(), known.end(), entry.key) != known.end();
    return is_known ? entry.key == key : is_slip_for(entry.key, key);
  });
}

}  // namespace

void set_from_entry(settings& values, const setting_spec& spec, const topology_entry& entry) {
  if (!entry.value) {
    throw user_error(in_quotes(entry.key) + " cannot be a table, or hold tables or lists",
                     entry.key_place, spec.description);
  }
  setting_value item = *entry.value;
  if (!std::holds_alternative<std::vector<std::string>>(item)) {
    if (spec.type == setting_type::path) {
      item = resolve_path(entry.spelling, entry.folder, entry.value_place);
    } else if (spec.type == setting_type::text || spec.type == setting_type::text_list) {
      item = entry.spelling;
    }
  } else if (spec.takes_list) {
    auto paths = std::get<std::vector<std::string>>(item);
    if (paths.empty()) throw user_error(in_quotes(entry.key) + " lists no path", entry.value_place);
    for (std::string& each : paths) each = resolve_path(each, entry.folder, entry.value_place);
    item = absl::StrJoin(paths, "\n");
  }
  values.set(entry.key, std::move(item), entry.value_place);
}

void set_from_table(settings& values, const std::vector<setting_spec>& specs,
                    const topology_table& table, problem_list& problems) {
  for (const topology_entry& entry : table.entries) {
    const auto spec = std::find_if(specs.begin(), specs.end(), [&](const setting_spec& each) {
      return each.name == entry.key;
    });
    if (spec == specs.end()) {
      problems.push_back({"unknown key " + in_quotes(entry.key), entry.key_place,
                          suggest(entry.key, names_of(specs))});
      continue;
    }
    try {
      set_from_entry(values, *spec, entry);
    } catch (const user_error& error) {
      problems.insert(problems.end(), error.problems().begin(), error.problems().end());
    }
  }
}

settings read_settings(const topology_table& table, const std::vector<setting_spec>& specs,
                       problem_list& problems) {
  settings values(specs, table.where);
  set_from_table(values, specs, table, problems);
  for (const setting_spec& spec : specs) {
    if (!spec.required || values.has(spec.name)) continue;
    if (tries_to_give(table, spec.name, names_of(specs))) continue;
    problems.push_back({fmt::format("{} has no {}", in_quotes(table.name), in_quotes(spec.name)),
                        table.where, spec.name + ": " + spec.description});
  }
  return values;
}

bool is_slip_for(std::string_view written, const std::string& meant) {
  return suggest(written, {meant}).ends_with('?');
}

std::optional<std::int64_t> integer_within(const settings& values, const std::string& key,
                                           std::int64_t least, std::int64_t most,
                                           problem_list& problems) {
  if (!values.was_set(key)) return std::nullopt;
  const auto number = values.get<std::int64_t>(key);
  if (number >= least && number <= most) return number;
  const std::string range = most == unbounded ? fmt::format("at least {}", least)
                                              : fmt::format("from {} to {}", least, most);
  problems.push_back(
      {fmt::format("'{}' must be {}, not {}", key, range, number), values.where(key)});
  return std::nullopt;
}

std::vector<placed_text> listed_names(const topology_table& table, const settings& values,
                                      const std::string& key) {
  std::vector<placed_text> names;
  if (!values.was_set(key)) return names;
  const std::vector<location>& places = table.find(key)->item_places;
  for (std::string name : values.get<std::vector<std::string>>(key)) {
    if (places.empty()) {
      // A shell takes the quotes out of --set input=["a","b"], which leaves the text "[a,b]".
      if (name.starts_with('[')) name.erase(0, 1);
      if (name.ends_with(']')) name.pop_back();
    }
    names.push_back({std::move(name), places.empty() ? values.where(key) : places[names.size()]});
  }
  return names;
}

bool check_name(const topology_table& table, problem_list& problems) {
  const std::string& name = table.name;
  if (!name.empty() && name.find_first_of(".*,[]") == std::string::npos &&
      printable(name) == name) {
    return true;
  }
  problems.push_back({in_quotes(name) + " cannot be a name", table.where,
                      "a name is not empty, and has no dot, star, comma or square bracket"});
  return false;
}

engine_options read_engine_options(const topology_table& table, engine_options options,
                                   problem_list& problems) {
  std::vector<setting_spec> specs{{"strict", setting_type::boolean},
                                  {"exact_decimals", setting_type::boolean}};
  for (const engine_number& number : engine_numbers) {
    specs.push_back({std::string(number.key), setting_type::integer});
  }
  const settings values = read_settings(with_sizes_in_bytes(table, problems), specs, problems);
  if (values.was_set("strict")) options.strict = values.get<bool>("strict");
  if (values.was_set("exact_decimals")) options.exact_decimals = values.get<bool>("exact_decimals");
  for (const engine_number& number : engine_numbers) {
    const auto given =
        integer_within(values, std::string(number.key), number.least, number.most, problems);
    if (given) options.*number.member = static_cast<std::size_t>(*given);
  }
  return options;
}

}  // namespace cep
