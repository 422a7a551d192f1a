#include "libcep/formats/columnar/columnar_format.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "libcep/arrow/staged_rows.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/columnar/frame_parser.hpp"
#include "libcep/formats/format_choice.hpp"
#include "libcep/formats/inference.hpp"
#include "libcep/formats/source_framer.hpp"

namespace cep {
namespace {

class columnar_reader final : public format_reader {
 public:
  explicit columnar_reader(std::string name)
      : format_reader({.row_cost = 1, .column_cost = 0.5}), name_(std::move(name)) {}

  void check(const settings& values) const override {
    if (values.has("format") && values.get<std::string>("format") == name_ && !values.has("path"))
      refuse_columnar_feed(name_, values.where("format"));
  }

  void infer(std::string_view /*sample*/, std::size_t /*line*/, const read_options& options,
             inferred_schema& /*inferred*/) const override {
    refuse_columnar_feed(name_, options.values.where("format"));
  }

  std::unique_ptr<chunk_parser> make_parser(const parse_request& request) const override {
    return make_frame_parser(request);
  }

 private:
  std::string name_;
};

class staging_writer final : public row_writer {
 public:
  staging_writer(std::string name, const schema& columns)
      : name_(std::move(name)), staged_(columns) {}

  std::string form() const override { return name_ + staged_.heading(); }
  void begin(buffer<char>& out) override { out.append(staged_.heading()); }

  void write(std::span<const batch> inputs, std::span<const row_run> runs,
             buffer<char>& out) override {
    written_.assign(inputs.size(), 0);
    for (const auto [input, count] : runs) {
      const batch& rows = inputs[input];
      staged_.write(count == rows.size() ? rows : rows.slice(written_[input], count), out);
      written_[input] += count;
    }
  }

 private:
  std::string name_;
  staged_row_writer staged_;
  std::vector<std::size_t> written_;
};

class columnar_writer final : public format_writer {
 public:
  /// The codecs are those that a file sink's `compression` may name.
  columnar_writer(std::string name, std::vector<std::string> codecs)
      : format_writer({.has_header = true}), name_(std::move(name)), codecs_(std::move(codecs)) {}

  std::unique_ptr<row_writer> make_writer(const write_request& request,
                                          bool /*on_terminal*/) const override {
    const settings& values = request.values;
    if (values.has("compression")) {
      const auto& codec = values.get<std::string>("compression");
      if (std::ranges::count(codecs_, codec) == 0) {
        throw user_error("'compression' cannot be " + in_quotes(codec), values.where("compression"),
                         suggest(codec, codecs_));
      }
    }
    std::set<std::string_view> names;
    for (const field& each : request.inputs.front()) {
      if (names.insert(each.name).second) continue;
      throw user_error(fmt::format("a file of the format {} cannot have two columns {}",
                                   in_quotes(name_), in_quotes(each.name)),
                       values.where(), "rename one with AS");
    }
    return std::make_unique<staging_writer>(name_, request.inputs.front());
  }

  std::unique_ptr<framer> make_framer(const write_request& request) const override {
    throw user_error("the format " + in_quotes(name_) + " is written only to files",
                     request.values.where("format"), "use type = \"file\"");
  }

 private:
  std::string name_;
  std::vector<std::string> codecs_;
};

format_type columnar_format(const std::string& name, std::string title,
                            std::vector<std::string> endings, std::vector<std::string> codecs) {
  return {name, std::move(title), std::move(endings), std::make_shared<columnar_reader>(name),
          std::make_shared<columnar_writer>(name, std::move(codecs))};
}

void check_columnar_settings(const columnar_file& file, const read_options& options) {
  const std::string& title = choose_input_format({}, options).title;
  if (options.encoding != text_encoding::automatic || options.skip_lines > 0) {
    throw user_error(fmt::format("{} is {}, which has no {}", in_quotes(options.file), title,
                                 options.skip_lines > 0 ? "'skip_lines'" : "'encoding'"),
                     {}, "remove the setting");
  }
  if (file.columns.empty()) throw run_error(in_quotes(options.file) + " has no columns");
  if (!options.declares_all && file.columns.size() > options.limits.max_columns) {
    throw user_error(fmt::format("{} has more than {} columns", in_quotes(options.file),
                                 options.limits.max_columns),
                     {}, "declare the source's 'columns', or raise engine.max_columns");
  }
  std::set<std::string_view> names;
  for (const field& each : file.columns) {
    if (!names.insert(each.name).second)
      throw run_error(in_quotes(options.file) + " has two columns " + in_quotes(each.name));
  }
  for (const field& each : options.declared) {
    if (!options.may_lack_columns && !find_column(file.columns, each.name))
      refuse_unknown_column(each.name, file.columns, options);
  }
}

}  // namespace

format_type parquet_format() {
  return columnar_format("parquet", "Parquet", {".parquet"},
                         {"snappy", "zstd", "gzip", "lz4", "none"});
}

format_type arrow_format() {
  return columnar_format("arrow", "Arrow IPC", {".arrow", ".arrows", ".feather", ".ipc"},
                         {"none", "zstd", "lz4"});
}

std::string columnar_format_of(const read_options& options, std::string_view start) {
  if (const format_type* named = named_format(options))
    return is_columnar(named->name) ? named->name : "";
  if (start.starts_with("PAR1\x15")) return "parquet";
  using namespace std::string_view_literals;
  return start.starts_with("ARROW1\0\0"sv) || start.starts_with("\xFF\xFF\xFF\xFF") ? "arrow" : "";
}

void refuse_columnar_feed(const std::string& format, const location& where) {
  throw user_error("the format " + in_quotes(format) + " is read only from whole files on a disk",
                   where, "use type = \"file\", with the files' names");
}

inferred_schema infer_columnar(const columnar_file& file, const read_options& options) {
  check_columnar_settings(file, options);
  inferred_schema inferred{.columns = options.declares_all ? options.declared : file.columns,
                           .layout = {options.format, file.signature}};
  for (field& each : inferred.columns) {
    const std::size_t own = find_column(file.columns, each.name).value();
    if (const auto declared = find_column(options.declared, each.name)) {
      each.type = options.declared[*declared].type;
    } else if (each.type == data_type::varchar && same_name(each.name, options.time_column)) {
      each.type = options.unit ? data_type::bigint : data_type::timestamp;
    }
    if (!file.refusals[own].empty()) {
      inferred.ambiguities.emplace_back(
          inferred.layout.columns.size(),
          diagnostic{"in " + in_quotes(options.file) + ", " + file.refusals[own],
                     {},
                     "select only the other columns"});
    }
    inferred.layout.columns.push_back({.field = static_cast<std::uint32_t>(own),
                                       .decimal_mark = options.decimal_mark.value_or('.'),
                                       .dates = options.dates});
  }
  return inferred;
}

std::size_t first_column_marker() { return chunk_schema().size(); }

schema column_markers(const inferred_schema& inferred) {
  schema markers;
  for (std::size_t i = 0; is_columnar(inferred.layout.format) && i < inferred.columns.size(); ++i)
    markers.push_back({"reads_" + std::to_string(i), data_type::boolean});
  return markers;
}

}  // namespace cep
