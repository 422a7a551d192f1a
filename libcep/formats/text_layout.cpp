#include "libcep/formats/text_layout.hpp"

#include <array>

#include "libcep/state/encoding.hpp"

namespace cep {
namespace {

/// In checkpoints of format 1, a layout begins with an index into this list.
constexpr auto numbered_formats = std::to_array<std::string_view>({"csv", "jsonl"});
/// The first byte of a layout that names its format.
constexpr std::uint8_t named_layout = numbered_formats.size();

/// There the details have no length before them: they are nine bytes, and then an array of bytes.
std::string read_unsized_details(decoder& in) {
  std::string details(in.take(9));
  encoder array;
  array.write_text(in.read_text());
  return details + array.bytes();
}

}  // namespace

std::string encode_layout(const text_layout& layout) {
  encoder out;
  out.write(named_layout);
  out.write_text(layout.format);
  out.write_text(layout.details);
  out.write(layout.repairs_text);
  out.write_count(layout.columns.size());
  for (const column_layout& each : layout.columns) {
    out.write(each.field);
    out.write(each.decimal_mark);
    out.write(each.dates);
    out.write(each.inferred);
  }
  for (const column_layout& each : layout.columns) out.write(each.was_empty);
  for (const std::uint64_t number : {layout.skipped_lines, layout.strays_begin, layout.strays_end})
    out.write(number);
  return out.finish();
}

text_layout decode_layout(std::string_view bytes) {
  decoder in(bytes);
  const auto first = in.read<std::uint8_t>();
  decoder::expect(first <= named_layout);
  text_layout layout;
  layout.format = first == named_layout ? in.read_text() : numbered_formats[first];
  layout.details = first == named_layout ? read_string(in) : read_unsized_details(in);
  layout.repairs_text = in.read<bool>();
  layout.columns.resize(in.read_count());
  for (column_layout& each : layout.columns) {
    each = {in.read<std::uint32_t>(), in.read<char>(), in.read<date_order>(), in.read<bool>()};
  }
  if (in.at_end()) return layout;
  for (column_layout& each : layout.columns) each.was_empty = in.read<bool>();
  for (std::uint64_t* number : {&layout.skipped_lines, &layout.strays_begin, &layout.strays_end})
    *number = in.read<std::uint64_t>();
  return layout;
}

}  // namespace cep
