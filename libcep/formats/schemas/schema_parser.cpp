#include "libcep/formats/schemas/schema_parser.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

/// Null if the version lacks the record that the column lies in.
const std::vector<std::size_t>* route_above(const std::string& name,
                                            const std::vector<field_path>& paths) {
  static const std::vector<std::size_t> top;
  const std::size_t dot = name.rfind('.');
  if (dot == std::string::npos) return &top;
  const field_path* const found = match_paths(paths, {{name.substr(0, dot)}})[0];
  return found == nullptr || found->field->parts.empty() ? nullptr : &found->route;
}

/// Empty if every field is, or lies in, one of the matched.
std::string unread_field(const std::vector<field_path>& paths,
                         const std::vector<const field_path*>& matched) {
  for (const field_path& path : paths) {
    const auto holds_it = [&](const field_path* each) {
      return each != nullptr &&
             std::ranges::mismatch(each->route, path.route).in1 == each->route.end();
    };
    if (path.field->parts.empty() && std::ranges::none_of(matched, holds_it)) return path.names[0];
  }
  return {};
}

}  // namespace

std::string schema_layout::encode() const {
  encoder out;
  out.write_text(header);
  write_list(out, hints, [](encoder& to, const column_hint& each) {
    write_list(to, each.names, write_string);
    to.write(each.type);
    to.write(each.fallback.has_value());
    if (each.fallback) to.write_text(*each.fallback);
  });
  return out.finish();
}

schema_layout schema_layout::decode(std::string_view details) {
  if (details.empty()) return {};
  decoder in(details);
  return {read_string(in), read_list(in, [](decoder& from) {
            column_hint hint{read_list(from, read_string), from.read<data_type>()};
            decoder::expect(!hint.names.empty());
            if (from.read<bool>()) hint.fallback = from.read_text();
            return hint;
          })};
}

schema_parser::schema_parser(const parse_request& request)
    : chunk_parser(request), options_(*request.options), wanted_columns_(request.wanted) {
  const auto given = schema_layout::decode(request.layout.details).hints;
  for (const field& each : request.columns) {
    const auto found = std::ranges::find_if(
        given, [&](const auto& hint) { return same_name(hint.names[0], each.name); });
    column_types_.push_back(each.type);
    auto& hint = hints_.emplace_back();
    if (found != given.end()) hint = *found;
    hint.names.insert(hint.names.begin(), each.name);
  }
}

schema_parser::version_reader schema_parser::reader_of(
    std::shared_ptr<const record_schema> version) const {
  const std::vector<record_field>& fields = version->fields();
  const std::vector<field_path> paths = paths_of(fields);
  std::vector<std::vector<std::string>> names;
  names.reserve(hints_.size());
  for (const auto& each : hints_) names.push_back(each.names);
  const std::vector<const field_path*> matched = match_paths(paths, names);

  version_reader reader;
  field_binding binding;
  for (std::size_t i = 0; i < hints_.size(); ++i) {
    if (!wanted_columns_[i]) continue;
    const std::size_t slot = reader.values.size();
    field_value& value = reader.values.emplace_back();
    reader.is_local.push_back(matched[i] != nullptr && matched[i]->field->is_local &&
                              !options_.zone.is_utc());
    if (matched[i] != nullptr) {
      field_binding& bound = binding.at(matched[i]->route, fields);
      bound.slot = slot;
      bound.wants_count = column_types_[i] == data_type::bigint;
    } else if (const auto& fallback = hints_[i].fallback) {
      value = {hints_[i].type, true, *fallback};
      if (const auto* route = route_above(names[i][0], paths))
        binding.at(*route, fields).fallbacks.push_back(slot);
    }
  }
  if (const std::string name = options_.declares_all ? "" : unread_field(paths, matched);
      !name.empty()) {
    reader.notice = fmt::format(
        "its schema has the field {}, which is no column of the source; to read it, declare the "
        "source's 'columns', or start the run anew",
        in_quotes(name));
  }
  reader.decoder = version->make_decoder(std::move(binding));
  reader.version = std::move(version);
  return reader;
}

std::size_t schema_parser::decode(version_reader& reader, std::string_view bytes) {
  for (field_value& each : reader.values) {
    each.is_null = true;
    each.fault.clear();
  }
  return reader.decoder->decode(bytes, reader.values);
}

void schema_parser::add_decoded(version_reader& reader, std::size_t end) {
  for (std::size_t i = 0; i < reader.values.size(); ++i)
    store(cells()[i], reader.values[i], reader.is_local[i]);
  if (reader.notice.empty() && !options_.declares_all)
    reader.notice = reader.decoder->take_notice();
  if (!reader.notice.empty()) add_notice(std::exchange(reader.notice, {}));
  *add_rows(1) = static_cast<std::uint32_t>(end);
}

void schema_parser::store(cell_column& cell, field_value& given, bool is_local) {
  if (!given.fault.empty() && !cell.is_spare()) {
    add_control(rows(),
                rejected_for(fmt::format("column {}: {}", in_quotes(cell.name()), given.fault)));
  }
  if (given.is_null) return cell.set_null(rows());
  if (is_local && given.type == data_type::timestamp) {
    const timestamp time = options_.zone.to_utc(from_raw<timestamp>(given.raw));
    given.raw.clear();
    append_raw(given.raw, time);
  }
  if (given.type != cell.type()) return convert(cell, given);
  if (holds_bytes(given.type)) {
    cell.append_text(given.raw);
  } else if (given.type == data_type::boolean) {
    *cell.slots<bool>(rows(), 1) = given.raw[0] != 0;
  } else {
    *cell.slots<std::int64_t>(rows(), 1) = from_raw<std::int64_t>(given.raw);
  }
}

/// The value is read as its text would be in JSON Lines.
void schema_parser::convert(cell_column& cell, const field_value& given) {
  text_.clear();
  const bool takes_json =
      cell.type() == variant_type || (is_nested(cell.type()) && is_nested(given.type));
  if (!takes_json) {
    append_text_of(text_, given.type, given.raw);
    return set_cell(cell, rows(), text_, true);
  }
  append_json_of(text_, given.type, given.raw);
  if (!cell.set_json(rows(), text_) && !cell.is_spare()) reject_misfit(cell, rows(), text_);
}

}  // namespace cep
