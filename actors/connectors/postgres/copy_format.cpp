#include "actors/connectors/postgres/copy_format.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "actors/connectors/postgres/postgres_table.hpp"
#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/format.hpp"
#include "libcep/operators/sink/sink_format.hpp"
#include "libcep/state/batch_encoding.hpp"

namespace cep {
namespace {

constexpr std::string_view copy_null = "\\N";

void append_copy_text(std::string_view text, buffer<char>& out) {
  constexpr std::string_view special{"\\\t\n\r\0", 5};
  constexpr std::array<std::string_view, 5> escapes{"\\\\", "\\t", "\\n", "\\r", "\\000"};
  for (std::size_t at = 0; (at = text.find_first_of(special)) != std::string_view::npos;
       text.remove_prefix(at + 1)) {
    out.append(text.substr(0, at));
    out.append(escapes.at(special.find(text[at])));
  }
  out.append(text);
}

void append_copy_cell(const column& values, row_index row, buffer<char>& out) {
  if (values.is_null(row)) return out.append(copy_null);
  if (values.type() == data_type::varchar) return append_copy_text(values.text(row), out);
  append_copy_text(format_value(value_at(values, row)), out);
}

class copy_writer final : public row_writer {
 public:
  explicit copy_writer(const copy_shape& shape) {
    encoder out;
    write_schema(out, shape.columns);
    out.write_array<std::size_t>(shape.key);
    header_ = out.finish();
  }

  std::string form() const override { return header_; }
  void begin(buffer<char>& out) override { out.append(header_); }

  void write(std::span<const batch> inputs, std::span<const row_run> runs,
             buffer<char>& out) override {
    std::vector<std::size_t> taken(inputs.size());
    for (const auto [input, count] : runs) {
      const batch& rows = inputs[input];
      for (std::uint32_t i = 0; i < count; ++i) {
        const row_index row = rows.rows()[taken[input]++];
        for (const column& each : rows.columns()) {
          append_copy_cell(each, row, out);
          out.push_back(&each == &rows.columns().back() ? '\n' : '\t');
        }
      }
    }
  }

 private:
  std::string header_;
};

class copy_format_writer final : public format_writer {
 public:
  copy_format_writer() : format_writer({.has_header = true}) {}

  std::unique_ptr<row_writer> make_writer(const write_request& request,
                                          bool /*on_terminal*/) const override {
    copy_shape shape;
    std::set<std::string> names;
    for (const field& each : request.inputs.at(0)) {
      check_postgres_name(each.name, request.values.where());
      if (!names.insert(each.name).second) {
        throw user_error("two columns are called " + in_quotes(each.name), request.values.where(),
                         "rename one with AS");
      }
      shape.columns.push_back({each.name, each.type});
    }
    shape.key = listed_columns(request.values, "key", {.columns = shape.columns});
    return std::make_unique<copy_writer>(shape);
  }
};

}  // namespace

format_type copy_format() {
  return {.name = "rows", .title = "COPY", .writer = std::make_shared<const copy_format_writer>()};
}

copy_shape shape_in_header(std::string_view header) {
  decoder in(header);
  copy_shape shape{read_schema(in), in.read_array<std::size_t>()};
  for (const std::size_t each : shape.key) decoder::expect(each < shape.columns.size());
  return shape;
}

bool has_null_key(std::string_view line, const copy_shape& shape) {
  for (std::size_t index = 0, start = 0; start < line.size(); ++index) {
    const std::size_t end = std::min(line.find_first_of("\t\n", start), line.size());
    if (line.substr(start, end - start) == copy_null && std::ranges::count(shape.key, index) > 0) {
      return true;
    }
    start = end + 1;
  }
  return false;
}

}  // namespace cep
