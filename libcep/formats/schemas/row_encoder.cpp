#include "libcep/formats/schemas/row_encoder.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "libcep/data/raw_text.hpp"
#include "libcep/diagnostics/wording.hpp"

namespace cep {
namespace {

/// A heat map's cells go by way of their JSON.
data_type type_as_written(data_type type) {
  return type == data_type::map ? map_type(data_type::bigint, data_type::bigint) : type;
}

/// A dotted name is a field of a nested record.
void add_field(std::vector<record_field>& fields, std::string_view name, data_type type) {
  const std::string_view first = name.substr(0, name.find('.'));
  require_identifier(first);
  auto found = std::ranges::find(fields, first, &record_field::name);
  if (found != fields.end() && (first == name || found->parts.empty())) {
    throw user_error("two columns are called " + in_quotes(first), {}, "rename one with AS");
  }
  if (found == fields.end()) found = fields.insert(found, {std::string(first), type});
  if (first == name) return;
  add_field(found->parts, name.substr(first.size() + 1), type);
  found->type = row_type_of(found->parts);
}

/// Whether values of one type can be the other at all, with no fraction cut off.
bool may_become(data_type from, data_type to) {
  const auto is_open = [](data_type type) {
    return type == data_type::varchar || type == variant_type;
  };
  const auto has_fraction = [](data_type type) {
    return type == data_type::real || is_decimal(type);
  };
  const auto is_number = [&](data_type type) {
    return type == data_type::bigint || type == number_type || has_fraction(type);
  };
  if (from == to || is_open(from) || is_open(to)) return true;
  if (to == data_type::bigint && has_fraction(from)) return is_decimal(from) && scale_of(from) == 0;
  if (!is_nested(from) || !is_nested(to)) return is_number(from) && is_number(to);
  if (family_of(from) != family_of(to)) return false;
  const auto members = members_of(to);
  if (family_of(to) != type_family::row)
    return may_become(members_of(from).back().type, members.back().type);
  return std::ranges::all_of(members_of(from), [&](const type_member& given) {
    return std::ranges::any_of(members, [&](const type_member& each) {
      return same_name(each.name, given.name) && may_become(given.type, each.type);
    });
  });
}

void require_bound(const std::vector<record_field>& fields, const field_binding& binding,
                   const std::string& above) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const field_binding* const bound = binding.parts.empty() ? nullptr : &binding.parts[i];
    const std::string name = above + fields[i].name;
    if (bound != nullptr && !bound->parts.empty()) {
      if (bound->slot) throw user_error(in_quotes(name) + " is a column, and so is a part of it");
      require_bound(fields[i].parts, *bound, name + ".");
    } else if (fields[i].is_required && (bound == nullptr || !bound->slot)) {
      throw user_error("the schema requires the field " + in_quotes(name) +
                       ", and the rows have no such column");
    }
  }
}

[[noreturn]] void refuse_unmatched(const std::string& name, const std::vector<field_path>& paths) {
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const field_path& each : paths) names.push_back(each.names[0]);
  throw user_error("the schema has no field for the column " + in_quotes(name), {},
                   suggest(name, names));
}

}  // namespace

schema_source with_written_schema(schema_source source, const stage_setup& sink) {
  if (source.from_file) return source;
  std::vector<record_field> fields;
  for (const field& each : sink.inputs.front().columns)
    add_field(fields, each.name, type_as_written(each.type));
  source.texts = {{"row", source.language->describe(fields)}};
  source.from_file = source.language->compile(source.texts, {source.message_type});
  return source;
}

row_encoder::row_encoder(std::shared_ptr<const record_schema> written,
                         const std::vector<schema>& inputs)
    : written_(std::move(written)) {
  const std::vector<field_path> paths = paths_of(written_->fields());
  for (const schema& columns : inputs) {
    input& made = inputs_.emplace_back(input{column_names(columns)});
    std::vector<std::vector<std::string>> names;
    names.reserve(columns.size());
    for (const std::string& name : made.names) names.push_back({name});
    const auto matched = match_paths(paths, names);
    field_binding binding;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (matched[i] == nullptr) refuse_unmatched(columns[i].name, paths);
      const data_type type = matched[i]->field->type;
      if (!may_become(type_as_written(columns[i].type), type)) {
        throw user_error(
            fmt::format("the column {} is {}, and its field in the schema is {}",
                        in_quotes(columns[i].name), to_string(columns[i].type), to_string(type)),
            {}, "CAST it");
      }
      binding.at(matched[i]->route, written_->fields()).slot = i;
      made.values.push_back({type});
    }
    require_bound(written_->fields(), binding, {});
    made.encoder = written_->make_encoder(std::move(binding));
  }
}

std::string_view row_encoder::encoded(input& from, const batch& rows, row_index row) {
  std::size_t i = 0;
  try {
    for (; i < from.values.size(); ++i) {
      const column& given = rows.column_at(i);
      field_value& value = from.values[i];
      value.raw.clear();
      value.is_null = given.is_null(row);
      if (value.is_null) continue;
      if (given.type() == data_type::map) {
        append_converted(value.raw, data_type::varchar, value.type, shown_text(given, row));
      } else {
        append_converted(value.raw, given.type(), value.type, given.raw(row));
      }
    }
    record_.clear();
    from.encoder->encode(from.values, record_);
    return record_;
  } catch (const value_fault& fault) {
    const std::string place =
        i < from.names.size() ? "field " + in_quotes(from.names[i]) + ": " : "";
    throw run_error("a row does not suit the schema: " + place + fault.what());
  }
}

}  // namespace cep
