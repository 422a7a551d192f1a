// A row for each line, and how a plain log is told from a table when nothing names the format.
#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "libcep/formats/builtin_formats.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/csv/csv_table.hpp"
#include "libcep/formats/logs/log_format.hpp"

namespace cep {
namespace {

class whole_record final : public log_splitter {
 public:
  const char* split(std::string_view record, std::vector<log_field>& fields) override {
    fields.push_back({0, record});
    return nullptr;
  }
};

bool has_match(std::string_view text, const RE2& pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern);
}

bool is_prose(std::string_view text) {
  static const RE2 three_words(R"(\S +\S+ +\S)", RE2::Latin1);
  return has_match(text, three_words);
}

bool has_time_stamp(std::string_view line) {
  static const RE2 stamp(R"(\d:\d\d|\d{6}[ T-]\d{6}|\d{4}[-./]\d\d[-./]\d\d|\d{10})", RE2::Latin1);
  return has_match(line.substr(0, 100), stamp);
}

/// A log's lines may well have as many commas each, as when one stands before the milliseconds.
bool begins_as_log(std::string_view first_field, std::string_view line,
                   const read_options& options) {
  static const RE2 milliseconds(R"(^[^,]*:\d\d,\d{3}[ \]])", RE2::Latin1);
  return has_match(line, milliseconds) ||
         (!trimmed(first_field).starts_with('"') && is_prose(first_field) &&
          has_time_stamp(first_field) && !looks_like_value(first_field, options));
}

bool is_table(std::string_view text, bool is_named_log, const read_options& options) {
  const csv_table table = find_csv_table(text, options);
  const std::string_view header =
      text.substr(table.header_offset, table.body_offset - table.header_offset);
  const bool has_names = !table.header.empty() &&
                         std::ranges::none_of(table.header, has_time_stamp) &&
                         (table.dialect.fields > 1 || !is_prose(header)) &&
                         count_filled_lines(text.substr(0, table.header_offset)) <= 20;
  if (table.dialect.fields <= 1 && !has_names) {
    const std::string_view line = trimmed(first_line(text.substr(table.header_offset)));
    return line.starts_with('"') || looks_like_value(line, options);
  }
  csv_splitter splitter(table.dialect, options.limits);
  std::size_t records = 0;
  std::size_t fitting = 0;
  for (std::string_view rest = text.substr(table.body_offset); !rest.empty();) {
    const csv_record& record = splitter.split(rest);
    rest.remove_prefix(record.text.size());
    if (splitter.is_blank(record)) continue;
    ++records;
    if (!splitter.problem(record) &&
        (has_names || !begins_as_log(record.fields[0], record.text, options)))
      ++fitting;
  }
  return has_names || !is_named_log ? 2 * fitting >= records : fitting == records;
}

int likeness_to_log(std::string_view text, const read_options& options) {
  constexpr int above_csv = 2;
  if (options.values.was_set("record_start")) return above_csv;
  const auto is_set = [&](const char* name) { return options.values.was_set(name); };
  if (!options.declared.empty() ||
      std::ranges::any_of(std::array{"header", "separator", "quote", "escape"}, is_set))
    return 0;
  static const RE2 log_name(R"((?i)(log|\.out|/messages)([-.][\d-]+)?(\.gz|\.zst)?$)", RE2::Latin1);
  const bool is_named_log = has_match(options.file, log_name);
  constexpr std::size_t examined_lines = 200;
  std::size_t lines = 0;
  std::size_t like_log = 0;
  for (std::string_view rest = text; !rest.empty() && lines < examined_lines;) {
    const std::string_view line = first_line(rest);
    rest.remove_prefix(line.size());
    // The lines of a stack trace are indented.
    if (trimmed(line).empty() || line[0] == ' ' || line[0] == '\t' || is_comment(line)) continue;
    ++lines;
    if (is_prose(line) ? is_named_log || has_time_stamp(line)
                       : is_named_log && has_time_stamp(line))
      ++like_log;
  }
  return like_log > 0 && 3 * like_log >= lines && !is_table(text, is_named_log, options) ? above_csv
                                                                                         : 0;
}

}  // namespace

format_type lines_format() {
  return make_log_format({.name = "lines",
                          .title = "plain lines",
                          .fixed_columns = {{"line", data_type::varchar}},
                          .aliases = {"raw"},
                          .make = [](const settings&) { return std::make_unique<whole_record>(); },
                          .is_whole = true,
                          .likeness = likeness_to_log});
}

}  // namespace cep
