#include "libcep/arrow/staged_rows.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "libcep/arrow/arrow_export.hpp"
#include "libcep/data/column_builder.hpp"

namespace cep {
namespace {

constexpr std::string_view staged_rows_mark = "cep staged rows 1\n";

}  // namespace

staged_row_writer::staged_row_writer(const schema& columns)
    : importer_(*to_arrow(columns)),
      changes_types_(
          !std::ranges::equal(columns, importer_.columns(), {}, &field::type, &field::type)) {
  encoder out;
  write_list(out, importer_.columns(), [](encoder& to, const field& each) {
    to.write_text(each.name);
    to.write(each.type);
  });
  heading_ = std::string(staged_rows_mark) + out.finish();
}

/// A value is a byte that says whether it is there, its length if that varies, and its bytes.
void staged_row_writer::write(const batch& rows, buffer<char>& out) const {
  const batch staged = changes_types_ ? importer_.read_as({share(to_arrow(rows)), 0, rows.size()},
                                                          importer_.columns())
                                      : rows;
  for (const row_index row : staged.rows()) {
    for (const column& values : staged.columns()) {
      out.push_back(values.is_null(row) ? 0 : 1);
      if (values.is_null(row)) continue;
      const std::string_view raw = values.raw(row);
      const auto size = static_cast<std::uint32_t>(raw.size());
      if (has_offsets(values.type())) std::memcpy(out.extend(sizeof size), &size, sizeof size);
      out.append(raw);
    }
  }
}

staged_row_reader::staged_row_reader(std::string_view bytes) : in_(bytes) {
  decoder::expect(in_.take(staged_rows_mark.size()) == staged_rows_mark);
  columns_ = read_list(in_, [](decoder& from) {
    return field{read_string(from), from.read<data_type>()};
  });
  decoder::expect(!columns_.empty());
}

std::optional<batch> staged_row_reader::next(std::size_t most_rows, std::size_t most_bytes) {
  if (in_.at_end()) return std::nullopt;
  std::vector<column_builder> builders;
  builders.reserve(columns_.size());
  for (const field& each : columns_) builders.emplace_back(each.type);
  std::size_t rows = 0;
  for (std::size_t bytes = 0; rows < most_rows && bytes < most_bytes && !in_.at_end(); ++rows) {
    for (column_builder& values : builders) {
      const std::size_t width = element_bytes(values.type());
      bytes += width;
      if (!in_.read<bool>()) {
        values.append_null();
        continue;
      }
      const std::size_t size = has_offsets(values.type()) ? in_.read<std::uint32_t>() : width;
      values.append_raw(in_.take(size));
      bytes += size - width;
    }
  }
  std::vector<column> columns;
  columns.reserve(builders.size());
  for (column_builder& each : builders) columns.push_back(each.finish());
  return batch(std::move(columns), {buffer<timestamp>(rows, start_of_time).share()});
}

}  // namespace cep
