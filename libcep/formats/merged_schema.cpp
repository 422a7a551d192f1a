#include "libcep/formats/merged_schema.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace cep {
namespace {

bool shows_no_type(const inferred_schema& of, std::size_t index) {
  return of.columns[index].untyped || of.layout.columns[index].was_empty;
}

data_type wider_type(data_type left, data_type right) {
  if (left == right) return left;
  if (left == variant_type || right == variant_type) return variant_type;
  const auto is_number = [](data_type type) {
    return type == data_type::bigint || type == data_type::real || type == number_type;
  };
  return is_number(left) && is_number(right) ? data_type::real : data_type::varchar;
}

/// Names that differ only in case are one column, unless a file has both.
std::optional<std::size_t> match_column(const schema& in, const std::string& name,
                                        const schema& beside) {
  const auto index = find_column(in, name);
  return index && (in[*index].name == name ||
                   std::ranges::count(beside, in[*index].name, &field::name) == 0)
             ? index
             : std::nullopt;
}

}  // namespace

void merged_schema::add(const inferred_schema& file) {
  if (all_.layout.format.empty()) all_.layout.format = file.layout.format;
  all_.rows += file.rows;
  for (std::size_t own = 0; own < file.columns.size(); ++own) {
    const std::size_t index = match_column(all_.columns, file.columns[own].name, file.columns)
                                  .value_or(all_.columns.size());
    if (index == all_.columns.size()) {
      all_.columns.push_back(file.columns[own]);
      all_.layout.columns.push_back(file.layout.columns[own]);
    }
    widen(index, file, own);
  }
}

void merged_schema::widen(std::size_t index, const inferred_schema& file, std::size_t own) {
  if (shows_no_type(file, own)) return;
  field& merged = all_.columns[index];
  column_layout& notation = all_.layout.columns[index];
  const column_layout& found = file.layout.columns[own];
  if (shows_no_type(all_, index)) {
    merged = {merged.name, file.columns[own].type};
    notation = found;
  }
  merged.type = wider_type(merged.type, file.columns[own].type);
  if (found.decimal_mark != '.') notation.decimal_mark = found.decimal_mark;

  // The order of day and month in one file settles it for the others.
  const auto is_about = [](std::size_t column) {
    return [column](const auto& each) { return each.first == column; };
  };
  const auto doubt = std::ranges::find_if(file.ambiguities, is_about(own));
  const bool is_time = merged.type == data_type::timestamp;
  const bool was_doubted = std::ranges::any_of(all_.ambiguities, is_about(index));
  if (doubt == file.ambiguities.end()) {
    if (found.dates != date_order::unknown) notation.dates = found.dates;
    if ((is_time && found.dates != date_order::unknown) || merged.type == data_type::varchar)
      std::erase_if(all_.ambiguities, is_about(index));
  } else if (!was_doubted && merged.type != data_type::varchar &&
             (!is_time || notation.dates == date_order::unknown)) {
    all_.ambiguities.emplace_back(index, doubt->second);
  }
}

text_layout merged_schema::layout_of(const inferred_schema& file,
                                     bool finds_columns_by_name) const {
  text_layout layout = file.layout;
  layout.columns = all_.layout.columns;
  for (std::size_t index = 0; index < all_.columns.size(); ++index) {
    column_layout& rules = layout.columns[index];
    const auto own = match_column(file.columns, all_.columns[index].name, all_.columns);
    if (!own) {
      rules.field = finds_columns_by_name ? 0 : absent_field;
      continue;
    }
    const column_layout& found = file.layout.columns[*own];
    rules.field = found.field;
    if (file.columns[*own].type != all_.columns[index].type) continue;
    rules.decimal_mark = found.decimal_mark;
    if (found.dates != date_order::unknown) rules.dates = found.dates;
  }
  return layout;
}

}  // namespace cep
