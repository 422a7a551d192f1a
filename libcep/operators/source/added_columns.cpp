#include "libcep/operators/source/added_columns.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/str_join.h>

#include "libcep/formats/builtin_formats.hpp"
#include "libcep/formats/format.hpp"
#include "libcep/formats/schemas/schema_formats.hpp"

namespace cep {

bool takes_added_columns(std::string_view format) {
  format_list formats = builtin_formats();
  formats.insert(formats.end(), {avro_format({}), protobuf_format({})});
  return std::ranges::any_of(formats, [&](const format_type& each) {
    if (!each.reader || !each.reader->traits.finds_columns_by_name) return false;
    return each.name == format || std::ranges::count(each.reader->traits.aliases, format) > 0;
  });
}

bool only_adds_columns(std::string_view before, const settings& after) {
  const auto* declared = std::get_if<std::vector<std::string>>(after.find("columns"));
  const auto* format = std::get_if<std::string>(after.find("format"));
  const auto* speed = std::get_if<std::string>(after.find("speed"));
  // A replay holds rows of the old width.
  if (declared == nullptr || (speed != nullptr && *speed != "max")) return false;
  return (format == nullptr || takes_added_columns(*format)) &&
         absl::StrJoin(*declared, "\n").starts_with(std::string(before) + "\n");
}

std::optional<std::size_t> first_added_column(const schema& before, const schema& after) {
  if (after.size() <= before.size()) return std::nullopt;
  const auto [rest, added] = std::ranges::mismatch(before, after);
  const auto added_end = after.end() - (before.end() - rest);
  const bool adds_time =
      std::any_of(added, added_end, [](const field& each) { return each.time.has_value(); });
  if (adds_time || !std::equal(rest, before.end(), added_end)) return std::nullopt;
  return added - after.begin();
}

}  // namespace cep
