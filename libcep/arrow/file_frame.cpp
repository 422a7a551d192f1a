#include "libcep/arrow/file_frame.hpp"

#include <algorithm>

#include "libcep/state/batch_encoding.hpp"

namespace cep {

void write_frame(encoder& out, const arrow_importer& importer, const arrow_rows& rows,
                 const std::vector<std::size_t>& fields) {
  out.write(rows.count);
  out.write_array<std::size_t>(fields);
  // The columns' ends come last, so that each column is copied once.
  const std::size_t start = out.bytes().size();
  std::vector<std::size_t> ends;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    std::vector<arrow_misfit> misfits;
    const column values = importer.read(rows, i, misfits);
    out.write(importer.is_local_time(i));
    write_list(out, misfits, [](encoder& to, const arrow_misfit& each) {
      to.write(each.row);
      to.write_text(each.reason);
    });
    write_column(out, values);
    ends.push_back(out.bytes().size() - start);
  }
  for (const std::size_t end : ends) out.write(end);
}

file_frame::file_frame(std::string_view bytes) {
  decoder in(bytes);
  rows_ = in.read<std::size_t>();
  fields_ = in.read_array<std::size_t>();
  decoder ends(bytes.substr(bytes.size() - fields_.size() * sizeof(std::size_t)));
  for (std::size_t start = 0; !ends.at_end(); start += columns_.back().size())
    columns_.push_back(in.take(ends.read<std::size_t>() - start));
}

frame_column file_frame::read(std::size_t field_index) const {
  const auto found = std::ranges::lower_bound(fields_, field_index);
  if (found == fields_.end() || *found != field_index) return {};
  decoder in(columns_[static_cast<std::size_t>(found - fields_.begin())]);
  frame_column made{.is_local_time = in.read<bool>()};
  made.misfits = read_list(in, [this](decoder& from) {
    arrow_misfit each{from.read<row_index>(), read_string(from)};
    decoder::expect(each.row < rows_);
    return each;
  });
  made.values = read_column(in);
  decoder::expect(made.values.size() == rows_);
  return made;
}

}  // namespace cep
