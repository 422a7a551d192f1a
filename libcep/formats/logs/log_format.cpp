#include "libcep/formats/logs/log_format.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libcep/formats/cell_text.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/logs/regex_setting.hpp"

namespace cep {
namespace {

constexpr const char* record_start = "record_start";

class log_framer final : public framer {
 public:
  explicit log_framer(const settings& values) : start_(regex_setting(values, record_start)) {}

  /// More lines of the last record may follow.
  std::size_t whole_records(std::string_view lines) override {
    while (start_ && !lines.empty()) {
      const std::string_view earlier = whole_lines(lines.substr(0, lines.size() - 1));
      if (begins_record(lines.substr(earlier.size()))) return earlier.size();
      lines = earlier;
    }
    return lines.size();
  }

  std::size_t first_record(std::string_view records) override {
    std::size_t size = first_line(records).size();
    while (start_ && size < records.size()) {
      const std::string_view line = first_line(records.substr(size));
      if (begins_record(line)) break;
      size += line.size();
    }
    return size;
  }

  bool ends_records_at_silence() const override { return start_ != nullptr; }

 private:
  bool begins_record(std::string_view line) const {
    line = without_leading_nuls(line);
    return start_->Match({line.data(), line.size()}, 0, line.size(), RE2::ANCHOR_START, nullptr, 0);
  }

  std::unique_ptr<RE2> start_;
};

/// Cuts whole records into fields.
class log_reader {
 public:
  log_reader(const log_format& described, const settings& values)
      : is_whole_(described.is_whole), records_(values), splitter_(described.make(values)) {
    for (const field& each : described.fixed_columns) splitter_->names.push_back(each.name);
  }

  const std::vector<std::string>& names() const { return splitter_->names; }
  const std::vector<log_field>& fields() const { return fields_; }
  /// Of the last record.
  std::size_t lines() const { return lines_; }

  /// The records that follow are from this text.
  void look_over(std::string_view text) { is_clean_ = is_utf8(text); }

  /// Takes a record off the front. Nothing if it is a row.
  std::optional<control_record> read(std::string_view& text) {
    const std::size_t size = records_.first_record(text);
    std::string_view record =
        without_leading_nuls(std::exchange(text, text.substr(size)).substr(0, size));
    if (record.ends_with('\n')) record.remove_suffix(record.ends_with("\r\n") ? 2 : 1);
    lines_ = records_.ends_records_at_silence() ? count_line_ends(record) + 1 : 1;
    if (!is_whole_ && trimmed(record).empty()) return skipped_lines(0);
    // A log has whatever bytes its writer was sent, and its line is wanted all the same.
    if (!is_clean_ && !is_utf8(record)) record = mended_ = repaired(record);
    if (lines_ > 1 && record.find('\r') != std::string_view::npos) {
      record = mended_ = absl::StrReplaceAll({record.data(), record.size()}, {{"\r\n", "\n"}});
    }
    fields_.clear();
    const char* const fault = splitter_->split(record, fields_);
    return fault == nullptr ? std::nullopt : std::optional(rejected_for(fault));
  }

 private:
  bool is_whole_;
  bool is_clean_ = false;
  log_framer records_;
  std::unique_ptr<log_splitter> splitter_;
  std::vector<log_field> fields_;
  std::size_t lines_ = 0;
  std::string mended_;
};

/// The one column of a format whose records are whole may be given any name.
std::optional<std::size_t> column_of_field(const log_format& described, const schema& columns,
                                           std::string_view name) {
  return described.is_whole && !columns.empty() ? 0 : find_column(columns, name);
}

class log_parser final : public chunk_parser {
 public:
  log_parser(const log_format& described, const parse_request& request)
      : chunk_parser(request),
        described_(described),
        reader_(described, request.options->values),
        columns_(request.columns),
        tells_of_new_keys_(!request.options->declares_all) {
    for (const bool is_wanted : request.wanted) {
      cell_of_column_.push_back(is_wanted ? found_.size() : no_cell);
      if (is_wanted) found_.emplace_back();
    }
  }

 private:
  static constexpr std::size_t no_cell = SIZE_MAX;

  void parse_records(std::string_view text) override {
    reader_.look_over(text);
    for (std::string_view rest = text; !rest.empty() && has_room();) {
      const auto control = reader_.read(rest);
      const std::size_t end = text.size() - rest.size();
      if (control) {
        add_control_row(end, *control);
        continue;
      }
      while (cell_of_field_.size() < reader_.names().size())
        learn(reader_.names()[cell_of_field_.size()]);
      std::fill(found_.begin(), found_.end(), nullptr);
      for (const log_field& each : reader_.fields()) {
        if (cell_of_field_[each.index] != no_cell) found_[cell_of_field_[each.index]] = &each;
      }
      for (std::size_t i = 0; i < found_.size(); ++i) store(cells()[i], found_[i]);
      if (reader_.lines() > 1) add_control(rows(), {control_kind::spans_lines});
      *add_rows(1) = static_cast<std::uint32_t>(end);
    }
  }

  void learn(const std::string& name) {
    const auto index = column_of_field(described_, columns_, name);
    cell_of_field_.push_back(index ? cell_of_column_[*index] : no_cell);
    if (!index && tells_of_new_keys_) add_notice(new_key_notice(name));
  }

  void store(cell_column& cell, const log_field* found) {
    if (found != nullptr && cell.type() == data_type::varchar) return cell.append_text(found->text);
    if (found == nullptr || found->text == "-") return cell.set_null(rows());
    set_cell(cell, rows(), found->text, true);
  }

  const log_format& described_;
  log_reader reader_;
  schema columns_;
  bool tells_of_new_keys_;
  std::vector<std::size_t> cell_of_column_;
  std::vector<std::size_t> cell_of_field_;
  std::vector<const log_field*> found_;
};

class log_format_reader final : public format_reader {
 public:
  explicit log_format_reader(log_format described)
      : format_reader({.aliases = described.aliases,
                       .accepts = described.accepts,
                       .row_cost = 80,
                       .column_cost = 5,
                       .finds_columns_by_name = true,
                       .reads_log_times = !described.is_whole,
                       .fixed_columns = described.fixed_columns}),
        described_(std::move(described)) {}

  void check(const settings& values) const override {
    regex_setting(values, record_start);
    described_.make(values);
  }

  int likeness(std::string_view text, const read_options& options) const override {
    return described_.likeness != nullptr ? described_.likeness(text, options) : 0;
  }

  void infer(std::string_view sample, std::size_t line, const read_options& given,
             inferred_schema& inferred) const override {
    read_options options = given;
    for (const field& each : described_.fixed_columns) {
      if (!options.declares_all && !find_column(options.declared, each.name))
        options.declared.push_back(each);
    }
    log_reader reader(described_, options.values);
    schema columns = options.declares_all ? options.declared : schema();
    std::vector<type_evidence> evidence;
    std::vector<std::optional<std::size_t>> places;
    const auto follow_names = [&] {
      for (const std::string& name : std::span(reader.names()).subspan(places.size())) {
        if (!options.declares_all && std::ranges::count(columns, name, &field::name) == 0)
          columns.push_back({name});
        places.push_back(column_of_field(described_, columns, name));
      }
      while (evidence.size() < columns.size())
        evidence.emplace_back(columns[evidence.size()].name, options);
    };
    follow_names();
    const bool has_fixed_names = !places.empty();
    for (; !sample.empty(); line += reader.lines()) {
      if (reader.read(sample)) continue;
      ++inferred.rows;
      follow_names();
      for (const log_field& each : reader.fields()) {
        if (const auto place = places[each.index]; place && each.text != "-")
          evidence[*place].add(each.text, line);
      }
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (std::ranges::count(places, i) == 0)
        note_unseen(columns[i].name, reader.names(), has_fixed_names, options, inferred);
      evidence[i].conclude(0, {}, inferred);
    }
  }

  std::unique_ptr<framer> make_framer(const text_layout& /*layout*/,
                                      const read_options& options) const override {
    return std::make_unique<log_framer>(options.values);
  }

  std::unique_ptr<chunk_parser> make_parser(const parse_request& request) const override {
    return std::make_unique<log_parser>(described_, request);
  }

 private:
  static void note_unseen(const std::string& name, const std::vector<std::string>& seen,
                          bool are_all, const read_options& options, inferred_schema& inferred) {
    if (are_all) {
      throw user_error(fmt::format("the records of {} have no field {}", in_quotes(options.file),
                                   in_quotes(name)),
                       options.declared_at, suggest(name, seen));
    }
    if (inferred.rows > 0) inferred.warnings.push_back(unseen_column(name, seen, options));
  }

  log_format described_;
};

}  // namespace

format_type make_log_format(log_format described) {
  described.accepts.push_back({record_start, setting_type::text,
                               "A regular expression for the start of a log's record; other lines "
                               "belong to the one before."});
  format_type format{described.name, described.title};
  format.reader = std::make_shared<log_format_reader>(std::move(described));
  return format;
}

std::optional<std::string_view> take_log_string(std::string_view& text, std::string& scratch) {
  std::size_t end = text.starts_with('"') ? text.find('"', 1) : std::string_view::npos;
  if (end == std::string_view::npos) return std::nullopt;
  std::string_view inside = text.substr(1, end - 1);
  if (inside.find('\\') != std::string_view::npos) {
    scratch.clear();
    for (end = 1; end < text.size() && text[end] != '"'; ++end) {
      const std::string_view pair = text.substr(end, 2);
      scratch += text[pair == "\\\"" || pair == "\\\\" ? ++end : end];
    }
    if (end == text.size()) return std::nullopt;
    inside = scratch;
  }
  text.remove_prefix(std::min(text.find_first_not_of(' ', end + 1), text.size()));
  return inside;
}

}  // namespace cep
