#include "libcep/operators/source/metadata.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <absl/strings/str_join.h>

#include "libcep/data/column_builder.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/charset.hpp"

namespace cep {
namespace {

std::optional<std::string_view> find_metadata(std::string_view encoded, std::string_view name) {
  for (decoder in(encoded); !in.at_end();) {
    const bool is_it = in.read_text() == name;
    const std::string_view bytes = in.read_text();
    if (is_it) return bytes;
  }
  return std::nullopt;
}

void append_metadata(std::string_view bytes, data_type type, column_builder& to) {
  decoder in(bytes);
  switch (type) {
    case data_type::bigint: return to.append(in.read<std::int64_t>());
    case data_type::timestamp: return to.append(in.read<timestamp>());
    case data_type::boolean: return to.append(in.read<bool>());
    default: return to.append(bytes);
  }
}

}  // namespace

data_type metadata_type(std::string_view name) {
  if (name == "partition" || name == "offset") return data_type::bigint;
  if (name == "timestamp") return data_type::timestamp;
  return name == "retained" ? data_type::boolean : data_type::varchar;
}

setting_spec metadata_setting() {
  return {"metadata", setting_type::text_list,
          "Adds columns for what is known of each message, such as [\"topic\"]."};
}

schema metadata_columns(const settings& values, std::initializer_list<std::string_view> offered) {
  schema columns;
  if (!values.has("metadata")) return columns;
  const std::vector<std::string> names(offered.begin(), offered.end());
  for (const std::string& name : values.get<std::vector<std::string>>("metadata")) {
    if (std::ranges::count(names, name) == 0) {
      throw user_error("this feed has no metadata called " + in_quotes(name),
                       values.where("metadata"), "it has " + absl::StrJoin(names, ", "));
    }
    if (find_column(columns, name)) {
      throw user_error("'metadata' names " + in_quotes(name) + " twice", values.where("metadata"));
    }
    columns.push_back({name, metadata_type(name)});
  }
  return columns;
}

void metadata_writer::set_text(std::string_view name, std::string_view text) {
  if (wants(name)) add(name, repaired(text));
}

void metadata_writer::add(std::string_view name, std::string_view bytes) {
  out_.write_text(name);
  out_.write_text(bytes);
}

std::string metadata_writer::take() { return std::exchange(out_, {}).finish(); }

column metadata_column(std::string_view encoded, const field& named, std::size_t rows) {
  const auto bytes = find_metadata(encoded, named.name);
  column_builder made(named.type);
  while (made.size() < rows) bytes ? append_metadata(*bytes, named.type, made) : made.append_null();
  return made.finish();
}

}  // namespace cep
