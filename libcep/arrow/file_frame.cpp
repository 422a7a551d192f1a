#include "libcep/arrow/file_frame.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "libcep/state/batch_encoding.hpp"

namespace cep {
namespace {

constexpr std::size_t array_alignment = alignof(std::int64_t);

std::size_t aligned_size(std::size_t bytes) {
  return (bytes + array_alignment - 1) / array_alignment * array_alignment;
}

char* write_aligned(std::span<const char> bytes, char* to) {
  if (!bytes.empty()) std::memcpy(to, bytes.data(), bytes.size());
  return std::fill_n(to + bytes.size(), aligned_size(bytes.size()) - bytes.size(), '\0');
}

}  // namespace

frame_writer::frame_writer(const arrow_importer& importer, const arrow_rows& rows,
                           const std::vector<std::size_t>& fields) {
  encoder out;
  out.write(rows.count);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    std::vector<arrow_misfit> misfits;
    const column values = importer.read(rows, i, misfits);
    out.write(fields[i]);
    out.write(importer.is_local_time(i));
    write_list(out, misfits, [](encoder& to, const arrow_misfit& each) {
      to.write(each.row);
      to.write_text(each.reason);
    });
    out.write(values.type());
    for (const auto& each :
         {values.bytes(), values.offsets().as<char>(), values.validity().as<char>()}) {
      out.write(each.size());
      arrays_.push_back(each);
    }
  }
  encoder sized;
  sized.write_text(out.bytes());
  heading_ = sized.finish();
}

std::size_t frame_writer::size() const {
  std::size_t bytes = aligned_size(heading_.size());
  for (const shared_span<char>& each : arrays_) bytes += aligned_size(each.size());
  return bytes;
}

void frame_writer::write(char* to) const {
  to = write_aligned(heading_, to);
  for (const shared_span<char>& each : arrays_) to = write_aligned(each, to);
}

file_frame read_frame(shared_span<char> bytes) {
  // A frame that has come in a message may lie anywhere.
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % array_alignment != 0) {
    buffer<char> copy;
    copy.append(bytes);
    bytes = copy.share();
  }
  const std::string_view heading = decoder({bytes.data(), bytes.size()}).read_text();
  std::size_t used = static_cast<std::size_t>(heading.end() - bytes.data());
  decoder in(heading);
  const auto next_array = [&] {
    const std::size_t start = aligned_size(used);
    const auto size = in.read<std::size_t>();
    decoder::expect(start <= bytes.size() && size <= bytes.size() - start);
    used = start + size;
    return size == 0 ? shared_span<char>() : bytes.slice(start, size);
  };
  file_frame frame{in.read<std::size_t>()};
  while (!in.at_end()) {
    frame_column& made = frame.columns[in.read<std::size_t>()];
    made.is_local_time = in.read<bool>();
    made.misfits = read_list(in, [&](decoder& from) {
      arrow_misfit each{from.read<row_index>(), read_string(from)};
      decoder::expect(each.row < frame.rows);
      return each;
    });
    const auto type = in.read<data_type>();
    const shared_span<char> values = next_array();
    const auto offsets = next_array().as<std::uint32_t>();
    made.values = checked_column(type, values, offsets, next_array().as<std::uint64_t>());
    decoder::expect(made.values.size() == frame.rows);
  }
  return frame;
}

}  // namespace cep
