#include "libcep/formats/record_reader.hpp"

#include <algorithm>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/cell_text.hpp"

namespace cep {
namespace {

std::string_view first_whole_record(framer& records, std::string_view whole) {
  const std::size_t size = records.first_record(whole);
  if (size == 0) throw run_error("the format has framed the same bytes in two ways");
  return whole.substr(0, size);
}

/// Decodes records into one value for each column.
class record_decoder final : public record_fields {
 public:
  /// If it `learns`, a name that it has not met becomes one more column.
  record_decoder(const record_format& described, const read_options& options, schema columns,
                 bool learns)
      : framing_(described.framing),
        codec_(described.make(options.values)),
        declared_(options.declares_all ? plain_schema(options.declared) : schema()),
        columns_(std::move(columns)),
        max_columns_(learns ? options.limits.max_columns + 1 : 0) {}

  /// Nothing if the record is a row. Its values are then in row().
  std::optional<control_record> read(std::string_view framed) {
    if (framing_ == record_framing::lines && trimmed(framed).empty()) {
      return control_record{control_kind::skipped};
    }
    const std::size_t known = columns_.size();
    row_.assign(known, value());
    next_ = 0;
    try {
      codec_->decode(unframed(framing_, framed), *this);
    } catch (const std::exception& error) {
      columns_.resize(known);
      return rejected_for(printable(error.what()));
    }
    return std::nullopt;
  }

  const schema& columns() const { return columns_; }
  const std::vector<value>& row() const { return row_; }

  const schema& declared() const override { return declared_; }

  void set(std::string_view name, value item) override {
    // Records tend to give their fields in one order, so the next column is tried first.
    const bool is_next = next_ < columns_.size() && columns_[next_].name == name;
    const std::size_t index = is_next ? next_ : find_column(columns_, name).value_or(row_.size());
    if (index == row_.size()) {
      if (columns_.size() >= max_columns_) return;
      columns_.push_back({repaired(name)});
      row_.emplace_back();
    }
    row_[index] = std::move(item);
    next_ = index + 1;
  }

 private:
  record_framing framing_;
  std::unique_ptr<record_codec> codec_;
  schema declared_;
  schema columns_;
  std::size_t max_columns_;
  std::vector<value> row_;
  std::size_t next_ = 0;
};

class record_parser final : public chunk_parser {
 public:
  record_parser(const record_format& described, const parse_request& request)
      : chunk_parser(request),
        records_(make_record_framer(described, request.options->values)),
        decoder_(described, *request.options, request.columns, false) {
    for (std::size_t i = 0; i < request.wanted.size(); ++i) {
      if (request.wanted[i]) column_of_cell_.push_back(i);
    }
  }

 private:
  void parse_records(std::string_view text) override {
    for (std::size_t at = 0; at < text.size() && has_room();) {
      const std::string_view record = first_whole_record(*records_, text.substr(at));
      at += record.size();
      if (const auto control = decoder_.read(record)) {
        add_control_row(at, *control);
        continue;
      }
      for (std::size_t i = 0; i < column_of_cell_.size(); ++i) {
        store(cells()[i], decoder_.row()[column_of_cell_[i]]);
      }
      *add_rows(1) = static_cast<std::uint32_t>(at);
    }
  }

  void store(cell_column& cell, const value& item) {
    std::visit(
        [&]<class T>(const T& held) {
          if constexpr (std::is_same_v<T, std::monostate>) {
            cell.set_null(rows());
          } else if constexpr (std::is_same_v<T, std::string>) {
            set_cell(cell, rows(), held, true);
          } else {
            if constexpr (std::is_trivially_copyable_v<T>) {
              if (type_of(item) == cell.type()) return void(*cell.slots<T>(rows(), 1) = held);
            }
            set_cell(cell, rows(), format_value(item), true);
          }
        },
        item);
  }

  std::unique_ptr<framer> records_;
  record_decoder decoder_;
  std::vector<std::size_t> column_of_cell_;
};

/// A column whose values come with a type has that type. Text is typed by how it reads.
class value_evidence {
 public:
  value_evidence(const std::string& name, const read_options& options) : as_text_(name, options) {}

  void add(const value& item, std::size_t line) {
    if (is_null(item)) return;
    as_text_.add(format_value(item), line);
    const data_type type = type_of(item) == data_type::map ? data_type::varchar : type_of(item);
    const auto is_number = [](data_type each) {
      return each == data_type::bigint || each == data_type::real;
    };
    if (!type_ || type_ == type) {
      type_ = type;
    } else {
      type_ = is_number(type) && is_number(*type_) ? data_type::real : data_type::varchar;
    }
  }

  void conclude(bool is_binary, const read_options& options, inferred_schema& inferred) const {
    if (type_.value_or(data_type::varchar) == data_type::varchar) {
      return as_text_.conclude(0, {.only_strings = is_binary}, inferred);
    }
    const auto declared = find_column(options.declared, as_text_.name());
    inferred.columns.push_back({as_text_.name(), declared ? options.declared[*declared].type
                                                          : type_.value_or(data_type::varchar)});
    inferred.layout.columns.push_back({.inferred = !declared});
  }

 private:
  type_evidence as_text_;
  std::optional<data_type> type_;
};

class record_format_reader final : public format_reader {
 public:
  explicit record_format_reader(const record_format& described)
      : format_reader({.is_binary = described.framing != record_framing::lines,
                       .accepts = described.accepts,
                       .row_cost = 50,
                       .column_cost = 30}),
        described_(described) {}

  void check(const settings& values) const override {
    const auto is_missing = [&](const setting_spec& spec) {
      return spec.required && !values.has(spec.name);
    };
    if (values.has("format") && values.get<std::string>("format") == described_.name &&
        std::none_of(traits.accepts.begin(), traits.accepts.end(), is_missing)) {
      described_.make(values);
    }
  }

  void infer(std::string_view sample, std::size_t line, const read_options& options,
             inferred_schema& inferred) const override {
    const auto records = make_record_framer(described_, options.values);
    record_decoder rows(described_, options, options.declares_all ? options.declared : schema(),
                        !options.declares_all);
    std::vector<value_evidence> columns;
    const auto add_new_columns = [&] {
      while (columns.size() < rows.columns().size()) {
        columns.emplace_back(rows.columns()[columns.size()].name, options);
      }
    };
    add_new_columns();
    for (sample = sample.substr(0, records->whole_records(sample)); !sample.empty(); ++line) {
      const std::string_view record = first_whole_record(*records, sample);
      sample.remove_prefix(record.size());
      if (rows.read(record)) continue;
      ++inferred.rows;
      add_new_columns();
      for (std::size_t i = 0; i < columns.size(); ++i) columns[i].add(rows.row()[i], line);
    }
    if (columns.size() > options.limits.max_columns) {
      throw user_error(fmt::format("{} has more than {} columns", in_quotes(options.file),
                                   options.limits.max_columns),
                       {}, "declare the source's 'columns', or raise engine.max_columns");
    }
    for (const value_evidence& each : columns) each.conclude(traits.is_binary, options, inferred);
  }

  std::unique_ptr<framer> make_framer(const text_layout& /*layout*/,
                                      const read_options& options) const override {
    return make_record_framer(described_, options.values);
  }

  std::unique_ptr<chunk_parser> make_parser(const parse_request& request) const override {
    return std::make_unique<record_parser>(described_, request);
  }

  std::string_view as_records(std::string_view message, std::string& scratch) const override {
    scratch.clear();
    append_framed(described_.framing, message, scratch);
    return scratch;
  }

 private:
  record_format described_;
};

}  // namespace

std::shared_ptr<const format_reader> make_record_reader(const record_format& described) {
  return std::make_shared<record_format_reader>(described);
}

}  // namespace cep
