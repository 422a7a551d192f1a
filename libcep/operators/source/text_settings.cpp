#include "libcep/operators/source/text_settings.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/operators/source/declarations.hpp"

namespace cep {
namespace {

/// One thread reads for them all, and cannot feed more.
constexpr std::size_t max_default_parsers = 8;
constexpr std::int64_t max_parsers = 256;
constexpr std::int64_t first_year = 1700;
constexpr std::int64_t last_year = 2250;

template <class T>
std::optional<T> optional_setting(const settings& values, std::string_view name) {
  return values.has(name) ? std::optional(values.get<T>(name)) : std::nullopt;
}

[[noreturn]] void refuse(const settings& values, std::string_view name, std::string hint) {
  throw user_error(
      fmt::format("{} cannot be {}", in_quotes(name), in_quotes(values.get<std::string>(name))),
      values.where(name), std::move(hint));
}

bool has_no_time(const settings& values) {
  return optional_setting<std::string>(values, "time") == "none";
}

void read_time_column(const settings& values, read_options& options) {
  if (!values.has("time") || has_no_time(values)) return;
  const std::string_view text = values.get<std::string>("time");
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos) options.unit = parse_time_unit(text.substr(colon + 1));
  options.time_column = options.unit ? text.substr(0, colon) : text;
}

void read_text_settings(const settings& values, read_options& options) {
  options.format = optional_setting<std::string>(values, "format").value_or("");
  if (const auto name = optional_setting<std::string>(values, "encoding")) {
    const auto encoding = parse_encoding(*name);
    if (!encoding) {
      refuse(values, "encoding",
             suggest(*name, {"utf-8", "utf-16", "utf-16le", "utf-16be", "windows-1252", "latin1"}));
    }
    options.encoding = *encoding;
  }
  const std::int64_t skipped = optional_setting<std::int64_t>(values, "skip_lines").value_or(0);
  if (skipped < 0) throw user_error("'skip_lines' cannot be negative", values.where("skip_lines"));
  options.skip_lines = static_cast<std::size_t>(skipped);
}

void read_notations(const settings& values, read_options& options) {
  if (values.has("decimal_mark")) options.decimal_mark = values.get<std::string>("decimal_mark")[0];
  if (const auto day_first = optional_setting<bool>(values, "day_first")) {
    options.dates = *day_first ? date_order::day_first : date_order::month_first;
  }
  if (const auto pattern = optional_setting<std::string>(values, "timestamp_format")) {
    options.timestamp_format.emplace(*pattern, values.where("timestamp_format"));
  }
  if (const auto name = optional_setting<std::string>(values, "time_zone")) {
    const auto zone = time_zone::find(*name);
    if (!zone) refuse(values, "time_zone", R"(give a zone such as "Europe/Berlin" or "+05:30")");
    options.zone = *zone;
  }
  if (const auto year = optional_setting<std::int64_t>(values, "year")) {
    if (*year < first_year || *year > last_year) {
      throw user_error(fmt::format("'year' must be from {} to {}", first_year, last_year),
                       values.where("year"));
    }
    options.year = static_cast<int>(*year);
  }
  const format_type* const format = named_format(options);
  options.reads_log_times = options.year ||
                            (options.timestamp_format && options.timestamp_format->lacks_year()) ||
                            (format != nullptr && format->reader->traits.reads_log_times);
}

std::size_t named_time_column(const settings& values, const read_options& options,
                              const schema& columns) {
  const std::string& name = options.time_column;
  const location& where = values.where("time");
  const auto index = find_column(columns, name);
  if (!index) {
    if (find_column(columns, name.substr(0, name.rfind(':')))) {
      refuse(values, "time", "the unit is one of s, ms, us, ns and ps");
    }
    throw user_error(fmt::format("{} has no column {} to take the time from",
                                 in_quotes(options.file), in_quotes(name)),
                     where, suggest(name, column_names(columns)));
  }
  const data_type type = columns[*index].type;
  const bool is_number = type == data_type::bigint || type == data_type::real;
  const std::string subject =
      fmt::format("column {} of {}", in_quotes(name), in_quotes(options.file));
  if (is_number && !options.unit) {
    throw user_error(subject + " holds numbers, so the time needs their unit", where,
                     fmt::format("write {0}:s, {0}:ms, {0}:us, {0}:ns or {0}:ps", printable(name)));
  }
  if (type == data_type::timestamp && options.unit) {
    throw user_error(subject + " holds timestamps, which have no unit", where,
                     "write " + printable(name) + " alone");
  }
  if (!is_number && type != data_type::timestamp) {
    throw user_error(fmt::format("{} is {}, not a time", subject, to_string(type)), where,
                     "if it holds times in an unusual notation, give the source's "
                     "'timestamp_format', or 'year' if they name none");
  }
  return *index;
}

std::optional<std::size_t> only_timestamp_column(const schema& columns) {
  const auto is_timestamp = [](const field& each) { return each.type == data_type::timestamp; };
  if (std::count_if(columns.begin(), columns.end(), is_timestamp) != 1) return std::nullopt;
  return std::find_if(columns.begin(), columns.end(), is_timestamp) - columns.begin();
}

duration delay_of(const settings& values) {
  const auto& text = values.get<std::string>("delay");
  if (text == "0") return {};
  const auto delay = text == "all" ? delay_all : parse_duration(text);
  if (!delay) refuse(values, "delay", R"(give a duration, such as "500ms" or "2s", or "all")");
  return *delay;
}

}  // namespace

std::vector<setting_spec> text_setting_specs(const format_list& formats,
                                             std::vector<setting_spec> own) {
  using type = setting_type;
  const std::vector<setting_spec> shared = {
      {"time", type::text,
       "The event time: a column or an expression, with :UNIT if it is a number; or none."},
      {"delay", type::text, "How far out of order rows may be, or \"all\".", std::string("0s")},
      {"max_jump", type::duration, "Rejects a row that is further ahead of all before it."},
      {"max_ahead", type::duration, "Rejects a row whose time is further ahead of its arrival."},
      {"idle_timeout", type::duration, "Event time moves on by this after each silence so long."},
      {"columns", type::text_list, "The whole schema, as \"name TYPE\" for each column."},
      {"types", type::text_list,
       "Some columns, as \"name TYPE\" or \"name AS expression\" for each."},
      {"skip_lines", type::integer, "Lines to pass over at the start.", std::int64_t{0}},
      {.name = "decimal_mark", .description = "What begins a fraction.", .choices = {".", ","}},
      {"encoding", type::text, "The text's encoding: utf-8, utf-16 or windows-1252."},
      {"time_zone", type::text, "The zone of timestamps that name none; by default UTC."},
      {"day_first", type::boolean, "Whether 03/04/2024 is 3 April, or else March 4."},
      {"timestamp_format", type::text, "A pattern for timestamps, such as \"%d %b %Y %H:%M\"."},
      {"year", type::integer, "The year of the first time that names none."},
      {"parsers", type::integer, "The actors that parse; by default one for each thread, up to 8."},
  };
  own.insert(own.end(), shared.begin(), shared.end());
  add_reading_settings(formats, own);
  return own;
}

read_options read_options_of(const stage_setup& setup, std::string file,
                             const format_list& formats) {
  read_options options{
      .file = std::move(file), .limits = setup.options, .formats = formats, .values = setup.values};
  // A mistake must not wait for a feed to speak.
  parser_count_of(setup);
  for (const format_type& each : formats) {
    if (each.reader) each.reader->check(setup.values);
  }
  read_text_settings(setup.values, options);
  read_notations(setup.values, options);
  read_declarations(setup.values, options);
  read_time_column(setup.values, options);
  // A binary format is never recognised by its content, so its settings can be checked at once.
  if (binary_reader(options) != nullptr) choose_input_format({}, options);
  bind_named_format(setup, options);
  return options;
}

time_rules time_rules_of(const stage_setup& setup, const read_options& options,
                         const inferred_schema& inferred) {
  const settings& values = setup.values;
  time_rules time{
      .unit = options.unit.value_or(time_unit::ns),
      .is_guess = !values.has("time"),
      .delay = delay_of(values),
      .max_jump = optional_setting<duration>(values, "max_jump"),
      .idle_step = optional_setting<duration>(values, "idle_timeout").value_or(duration(0)),
      .max_ahead = optional_setting<duration>(values, "max_ahead")};
  if (values.has("idle_timeout") && time.idle_step < std::chrono::milliseconds(1)) {
    throw user_error("'idle_timeout' must be at least 1ms", values.where("idle_timeout"));
  }
  if (time.is_guess) {
    time.column = only_timestamp_column(inferred.columns);
  } else if (!has_no_time(values)) {
    time.column = named_time_column(values, options, inferred.columns);
  }
  for (const auto& [index, problem] : inferred.ambiguities) {
    if (!time.is_guess && index == time.column) throw user_error({problem});
  }
  for (const std::string_view name : {"delay", "max_jump", "max_ahead", "idle_timeout"}) {
    // It is no error, since a flag of `cep query` applies to look-up tables too.
    if (time.column || !values.was_set(name) || !setup.warn) continue;
    setup.warn({fmt::format("{} has no event time, so {} has no effect on it",
                            in_quotes(setup.name), in_quotes(name)),
                values.where(name), "name its time column with 'time'"});
  }
  return time;
}

bool is_lateness_setting(std::string_view name) {
  return name == "delay" || name == "max_jump" || name == "max_ahead";
}

bool is_credential_setting(std::string_view name) {
  return name == "user" || name == "password_env" || name == "token_env" || name == "properties" ||
         name == "ca_file" || name == "cert_file" || name == "key_file";
}

std::uint32_t parser_count_of(const stage_setup& setup) {
  const auto count = optional_setting<std::int64_t>(setup.values, "parsers");
  if (!count) {
    return static_cast<std::uint32_t>(
        std::clamp<std::size_t>(setup.options.threads, 1, max_default_parsers));
  }
  if (*count < 1 || *count > max_parsers) {
    throw user_error(fmt::format("'parsers' must be from 1 to {}", max_parsers),
                     setup.values.where("parsers"));
  }
  return static_cast<std::uint32_t>(*count);
}

}  // namespace cep
