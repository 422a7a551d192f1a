#include "libcep/operators/source/metadata.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include <absl/strings/str_join.h>

#include "libcep/data/column_builder.hpp"
#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/formats/charset.hpp"
#include "libcep/operators/source/declarations.hpp"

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
    case data_type::varchar: return to.append(bytes);
    default: break;
  }
  std::string raw;
  decoder::expect(read_raw_from_json(raw, type, bytes, nullptr) == nullptr);
  to.append(std::string_view(raw));
}

}  // namespace

data_type metadata_type(std::string_view key) {
  if (key == "partition" || key == "offset" || key == "line") return data_type::bigint;
  if (key == "timestamp") return data_type::timestamp;
  if (key == "headers") return map_type(data_type::varchar, data_type::varchar);
  return key == "retained" ? data_type::boolean : data_type::varchar;
}

metadata_request parse_metadata_request(std::string_view text) {
  const auto parts = split_at_as(text);
  return parts ? metadata_request{parts->first, unquoted_name(parts->second)}
               : metadata_request{std::string(text)};
}

std::vector<metadata_request> metadata_requests(const settings& values) {
  std::vector<metadata_request> requests;
  if (const auto* items = std::get_if<std::vector<std::string>>(values.find("metadata"))) {
    std::ranges::transform(*items, std::back_inserter(requests), parse_metadata_request);
  }
  return requests;
}

setting_spec metadata_setting() {
  return {"metadata", setting_type::text_list,
          "Adds columns for what is known of each row, such as its \"topic\" or \"file\"."};
}

schema metadata_columns(const settings& values, std::initializer_list<std::string_view> offered) {
  schema columns;
  const std::vector<std::string> keys(offered.begin(), offered.end());
  std::set<std::string> names;
  for (const metadata_request& each : metadata_requests(values)) {
    if (std::ranges::count(keys, each.key) == 0) {
      throw user_error("this source has no metadata called " + in_quotes(each.key),
                       values.where("metadata"), "it has " + absl::StrJoin(keys, ", "));
    }
    if (!names.insert(each.shown()).second) {
      throw user_error("'metadata' names " + in_quotes(each.shown()) + " twice",
                       values.where("metadata"));
    }
    if (!each.is_place()) columns.push_back({each.key, metadata_type(each.key)});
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
