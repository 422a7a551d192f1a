#include "libcep/formats/csv/csv_record.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

constexpr auto npos = std::string_view::npos;

}  // namespace

std::string encode_dialect(const csv_dialect& dialect) {
  encoder out;
  out.write(dialect.separator);
  out.write(dialect.fields);
  out.write(dialect.spare_fields);
  out.write_array<std::uint8_t>(dialect.spans_lines);
  out.write(dialect.quote);
  out.write(dialect.escape);
  return out.finish();
}

csv_dialect dialect_of(const text_layout& layout) {
  decoder in(layout.details);
  csv_dialect dialect{in.read<char>(), in.read<std::uint32_t>(), in.read<std::uint32_t>(),
                      in.read_array<std::uint8_t>()};
  if (!in.at_end()) dialect.quote = in.read<char>();
  if (!in.at_end()) dialect.escape = in.read<char>();
  decoder::expect(dialect.spare_fields <= dialect.fields);
  for (const column_layout& each : layout.columns)
    decoder::expect(each.field < dialect.fields || each.field == absent_field);
  return dialect;
}

csv_splitter::csv_splitter(csv_dialect dialect, const engine_options& limits)
    : dialect_(std::move(dialect)),
      any_spans_lines_(
          dialect_.quote != no_mark &&
          (dialect_.fields == 0 || dialect_.spans_lines.size() < dialect_.fields ||
           std::count(dialect_.spans_lines.begin(), dialect_.spans_lines.end(), 1) > 0)),
      max_bytes_(limits.max_line_bytes),
      max_fields_(dialect_.fields == 0 ? limits.max_columns : dialect_.fields) {}

bool csv_splitter::is_escape(std::string_view text, std::size_t at) const {
  if (dialect_.escape == no_mark || text[at] != dialect_.escape || at + 1 == text.size())
    return false;
  const char next = text[at + 1];
  return next == dialect_.escape || next == dialect_.separator ||
         (next == dialect_.quote && next != no_mark);
}

bool csv_splitter::has_odd_quotes(std::string_view line) const {
  unsigned char odd = 0;
  for (const char byte : line) odd ^= static_cast<unsigned char>(byte == dialect_.quote);
  for (std::size_t at = 0; dialect_.escape != no_mark && at < line.size(); ++at) {
    if (is_escape(line, at)) odd ^= static_cast<unsigned char>(line[++at] == dialect_.quote);
  }
  return odd != 0;
}

const csv_record& csv_splitter::split(std::string_view text) {
  const std::string_view line = first_line(text);
  if (!any_spans_lines_ || !has_odd_quotes(line) ||
      split_across_lines(text) != attempt::succeeded) {
    split_fields(line, false);
  }
  return record_;
}

std::size_t csv_splitter::whole_records(std::string_view lines) {
  if (!any_spans_lines_) return lines.size();
  for (std::size_t start = 0;;) {
    const std::size_t quote = lines.find(dialect_.quote, start);
    if (quote == npos) return lines.size();
    start += whole_lines(lines.substr(start, quote - start)).size();
    const std::string_view line = first_line(lines.substr(start));
    const attempt outcome =
        has_odd_quotes(line) ? split_across_lines(lines.substr(start)) : attempt::failed;
    if (outcome == attempt::needs_more) return start;
    start += outcome == attempt::succeeded ? record_.text.size() : line.size();
  }
}

csv_splitter::attempt csv_splitter::split_across_lines(std::string_view text) {
  const bool is_limited = text.size() > max_bytes_;
  split_fields(is_limited ? text.substr(0, max_bytes_ + 1) : text, true);
  if (ran_out_) return is_limited ? attempt::failed : attempt::needs_more;
  const bool fits = record_.text.size() <= max_bytes_ && record_.field_count <= max_fields_ &&
                    (dialect_.fields == 0 || has_right_field_count(record_));
  return record_.fault == csv_fault::none && fits ? attempt::succeeded : attempt::failed;
}

void csv_splitter::split_fields(std::string_view text, bool across_lines) {
  record_.fields.clear();
  record_.field_count = 0;
  record_.fault = csv_fault::none;
  record_.text = text;
  ran_out_ = false;
  const auto ends_field = [&](std::size_t at) {
    return at == text.size() || text[at] == dialect_.separator || text[at] == '\n';
  };
  for (std::size_t start = text.size() - without_leading_nuls(text).size();;) {
    std::size_t at = skip_spaces(text, start);
    if (at < text.size() && text[at] == dialect_.quote && dialect_.quote != no_mark) {
      at = skip_quoted(text, at, across_lines);
      if (at == npos || !ends_field(at)) {
        record_.fault = at == npos ? csv_fault::open_quote : csv_fault::text_after_quote;
        return;
      }
    }
    while (!ends_field(at)) at += is_escape(text, at) ? 2U : 1U;
    if (record_.field_count++ <= max_fields_) {
      record_.fields.push_back(text.substr(start, at - start));
    }
    if (at == text.size() || text[at] == '\n' ||
        (across_lines && record_.field_count > max_fields_)) {
      record_.text = text.substr(0, at + 1);
      return;
    }
    start = at + 1;
  }
}

std::size_t csv_splitter::skip_quoted(std::string_view text, std::size_t opening,
                                      bool across_lines) {
  const std::size_t field = record_.field_count;
  const bool may_span =
      across_lines && (field >= dialect_.spans_lines.size() || dialect_.spans_lines[field] != 0);
  const std::string_view within =
      across_lines && !may_span ? text.substr(0, text.find('\n', opening)) : text;
  for (std::size_t at = opening + 1;; at += 2) {
    const std::array marks{dialect_.quote, dialect_.escape};
    at = dialect_.escape == no_mark ? within.find(marks[0], at)
                                    : within.find_first_of({marks.data(), marks.size()}, at);
    if (at == npos) {
      ran_out_ = may_span;
      return npos;
    }
    if (within[at] != dialect_.quote) {
      at -= is_escape(within, at) ? 0U : 1U;
    } else if (at + 1 == within.size() || within[at + 1] != dialect_.quote) {
      return skip_spaces(text, at + 1);
    }
  }
}

std::size_t csv_splitter::skip_spaces(std::string_view text, std::size_t at) const {
  while (at < text.size() && text[at] != dialect_.separator &&
         (text[at] == ' ' || text[at] == '\t' || text[at] == '\r')) {
    ++at;
  }
  return at;
}

csv_cell csv_splitter::cell(std::string_view field) {
  field = trimmed(field);
  const bool is_quoted = field.starts_with(dialect_.quote) && dialect_.quote != no_mark;
  const std::string_view inside = is_quoted ? field.substr(1, field.size() - 2) : field;
  if ((!is_quoted || inside.find(dialect_.quote) == npos) &&
      (dialect_.escape == no_mark || inside.find(dialect_.escape) == npos)) {
    return {inside, is_quoted};
  }
  unescaped_.clear();
  for (std::size_t at = 0; at < inside.size(); ++at) {
    if (is_escape(inside, at) ||
        (is_quoted && inside[at] == dialect_.quote && at + 1 < inside.size()))
      ++at;
    unescaped_ += inside[at];
  }
  return {unescaped_, is_quoted};
}

bool csv_splitter::is_blank(const csv_record& record) {
  return record.fault == csv_fault::none &&
         (record.field_count == record.fields.size() ||
          trimmed(record.text).find_first_not_of(dialect_.separator) == npos) &&
         std::all_of(record.fields.begin(), record.fields.end(),
                     [&](std::string_view field) { return cell(field).text.empty(); });
}

bool csv_splitter::has_right_field_count(const csv_record& record) const {
  return record.field_count <= dialect_.fields &&
         record.field_count + dialect_.spare_fields >= dialect_.fields;
}

std::optional<std::string> csv_splitter::problem(const csv_record& record) {
  if (record.fault == csv_fault::open_quote) return "a quote is not closed";
  if (record.fault == csv_fault::text_after_quote) {
    return "text follows a closing quote; a quote within quotes is written twice, unless 'quote' "
           "or 'escape' says otherwise";
  }
  const std::size_t used = dialect_.fields - dialect_.spare_fields;
  if (has_right_field_count(record) &&
      std::all_of(record.fields.data() + used, record.fields.data() + record.fields.size(),
                  [&](std::string_view field) { return cell(field).text.empty(); })) {
    return std::nullopt;
  }
  return fmt::format("expected {}, found {}", counted(used, "field"), record.field_count);
}

}  // namespace cep
