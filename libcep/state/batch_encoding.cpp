#include "libcep/state/batch_encoding.hpp"

#include <algorithm>

namespace cep {
namespace {

template <class T>
shared_span<T> read_shared(decoder& in) {
  const std::size_t count = in.read_count(sizeof(T));
  const std::string_view raw = in.take(count * sizeof(T));
  buffer<T> items(count);
  if (count > 0) std::memcpy(static_cast<void*>(items.data()), raw.data(), raw.size());
  return items.share();
}

}  // namespace

void write_column(encoder& out, const column& values) {
  out.write(values.present());
  if (!values.present()) return;
  out.write(values.type());
  out.write_array<char>(values.bytes());
  out.write_array<std::uint32_t>(values.offsets());
  out.write_array<std::uint64_t>(values.validity());
}

column read_column(decoder& in) {
  if (!in.read<bool>()) return {};
  const auto type = in.read<data_type>();
  const auto bytes = read_shared<char>(in);
  const auto offsets = read_shared<std::uint32_t>(in);
  return checked_column(type, bytes, offsets, read_shared<std::uint64_t>(in));
}

column checked_column(data_type type, const shared_span<char>& bytes,
                      const shared_span<std::uint32_t>& offsets, const validity_bitmap& validity) {
  const std::size_t elements = bytes.size() / element_bytes(type);
  decoder::expect(has_offsets(type) != offsets.empty());
  const std::size_t rows = has_offsets(type) ? offsets.size() - 1 : elements;
  decoder::expect(validity.empty() || validity.size() * 64 >= rows);
  if (has_offsets(type)) {
    decoder::expect(std::is_sorted(offsets.begin(), offsets.end()) && offsets.back() <= elements);
    return {type, bytes, offsets, validity};
  }
  if (type != data_type::boolean) return {type, bytes.as<std::int64_t>(), validity};
  decoder::expect(std::all_of(bytes.begin(), bytes.end(), [](char x) { return x == 0 || x == 1; }));
  return {type, bytes, validity};
}

void write_batch(encoder& out, const batch& rows) {
  const batch compacted = rows.compact();
  out.write_array<timestamp>(compacted.order().times);
  out.write_array<std::uint64_t>(compacted.order().ties);
  write_column(out, compacted.order().tie_keys);
  out.write_count(compacted.columns().size());
  for (const column& each : compacted.columns()) write_column(out, each);
}

batch read_batch(decoder& in) {
  row_order order{read_shared<timestamp>(in), read_shared<std::uint64_t>(in), read_column(in)};
  const std::size_t rows = order.times.size();
  const auto fits = [&](const column& each) { return !each.present() || each.size() == rows; };
  decoder::expect(order.ties.empty() || order.ties.size() == rows);
  decoder::expect(fits(order.tie_keys));
  decoder::expect(!order.tie_keys.present() || order.tie_keys.type() == data_type::varchar);
  std::vector<column> columns;
  for (std::size_t left = in.read_count(); left > 0; --left) {
    columns.push_back(read_column(in));
    decoder::expect(fits(columns.back()));
  }
  return {std::move(columns), std::move(order)};
}

void write_schema(encoder& out, const schema& columns) {
  out.write_count(columns.size());
  for (const field& each : columns) {
    out.write_text(each.name);
    out.write(each.type);
    out.write(each.untyped);
    out.write(each.time.has_value());
    if (!each.time) continue;
    out.write(each.time->unit);
    out.write(each.time->lag);
  }
}

schema read_schema(decoder& in) {
  schema columns(in.read_count(sizeof(std::uint64_t)));
  for (field& each : columns) {
    each.name = in.read_text();
    each.type = in.read<data_type>();
    each.untyped = in.read<bool>();
    if (in.read<bool>()) each.time = {in.read<time_unit>(), in.read<duration>()};
    decoder::expect(!each.time || each.time->unit <= time_unit::ps);
  }
  return columns;
}

}  // namespace cep
