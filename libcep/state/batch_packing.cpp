#include "libcep/state/batch_packing.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

namespace cep {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);

class batch_packer {
 public:
  batch_packer(encoder& out, std::span<const row_index> rows)
      : out_(out), rows_(rows), words_(rows.size()) {}

  /// Doubles go as their bits.
  void add_words(const void* words) {
    add_numbers([all = static_cast<const char*>(words)](row_index row) {
      std::int64_t word = 0;
      std::memcpy(&word, all + row * word_bytes, word_bytes);
      return word;
    });
  }

  void add_column(const column& values) {
    out_.write(values.present());
    if (!values.present()) return;
    out_.write(values.type());
    add_validity(values);
    if (has_offsets(values.type())) return add_elements(values);
    if (values.type() != data_type::boolean) return add_words(values.bytes().data());
    add_numbers([flags = values.booleans()](row_index row) { return flags[row]; });
  }

 private:
  template <class Number>
  void add_numbers(const Number& number_at) {
    std::int64_t* const words = words_.data();
    std::int64_t least = INT64_MAX;
    std::int64_t most = INT64_MIN;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const std::int64_t word = words[i] = number_at(rows_[i]);
      least = std::min(least, word);
      most = std::max(most, word);
    }
    const auto base = static_cast<std::uint64_t>(least);
    // At least one byte, so that no message grows more than eightfold.
    const std::size_t width =
        (std::bit_width((static_cast<std::uint64_t>(most) - base) | 1U) + 7) / 8;
    // Each store ends at or before the end of the word that it was read from.
    char* const packed = reinterpret_cast<char*>(words);
    for (std::size_t i = 0, count = rows_.size(); i < count; ++i) {
      const std::uint64_t distance = static_cast<std::uint64_t>(words[i]) - base;
      std::memcpy(packed + i * width, &distance, word_bytes);
    }
    out_.write(base);
    out_.write_text({packed, rows_.size() * width});
  }

  void add_validity(const column& values) {
    buffer<std::uint64_t> valid;
    if (values.may_have_nulls()) valid = {(rows_.size() + 63) / 64, ~std::uint64_t{0}};
    for (std::size_t i = 0; !valid.empty() && i < rows_.size(); ++i) {
      if (values.is_null(rows_[i])) valid[i / 64] &= ~(std::uint64_t{1} << (i % 64));
    }
    out_.write_array<std::uint64_t>(valid);
  }

  void add_elements(const column& values) {
    const std::uint32_t* const offsets = values.offsets().data();
    add_numbers([offsets](row_index row) { return offsets[row + 1] - offsets[row]; });
    const std::size_t size = element_bytes(values.type());
    const auto bytes_of = [&](row_index first, row_index last) {
      return values.bytes().subspan(offsets[first] * size,
                                    (offsets[last + 1] - offsets[first]) * size);
    };
    if (rows_.back() - rows_.front() == rows_.size() - 1) {
      return out_.write_array<char>(bytes_of(rows_.front(), rows_.back()));
    }
    buffer<char> gathered;
    for (const row_index row : rows_) gathered.append(bytes_of(row, row));
    out_.write_array<char>(gathered);
  }

  encoder& out_;
  std::span<const row_index> rows_;
  buffer<std::int64_t> words_;
};

/// Gives `convert` of each number.
template <class T, class Convert>
buffer<T> unpack_numbers(decoder& in, std::size_t count, const Convert& convert) {
  const auto base = in.read<std::uint64_t>();
  const std::string_view packed = in.read_text();
  const std::size_t width = packed.size() / count;
  decoder::expect(width >= 1 && width <= word_bytes && width * count == packed.size());
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * width);
  buffer<T> numbers(count);
  T* const to = numbers.data();
  std::size_t i = 0;
  for (std::uint64_t distance = 0; i * width + word_bytes <= packed.size(); ++i) {
    std::memcpy(&distance, packed.data() + i * width, word_bytes);
    to[i] = convert(base + (distance & mask));
  }
  for (std::uint64_t distance = 0; i < count; ++i) {
    std::memcpy(&distance, packed.data() + i * width, width);
    to[i] = convert(base + distance);
  }
  return numbers;
}

template <class T>
shared_span<T> unpack_words(decoder& in, std::size_t count) {
  return unpack_numbers<T>(in, count, [](std::uint64_t word) { return std::bit_cast<T>(word); })
      .share();
}

template <class T>
shared_span<T> unpack_array(decoder& in) {
  buffer<T> items(in.read_count(sizeof(T)));
  const std::string_view raw = in.take(items.size() * sizeof(T));
  if (!raw.empty()) std::memcpy(items.data(), raw.data(), raw.size());
  return items.share();
}

column unpack_elements(decoder& in, data_type type, std::size_t count, validity_bitmap validity) {
  std::uint64_t total = 0;
  buffer<std::uint32_t> offsets =
      unpack_numbers<std::uint32_t>(in, count, [&total](std::uint64_t length) {
        return static_cast<std::uint32_t>(
            std::exchange(total, total + static_cast<std::uint32_t>(length)));
      });
  offsets.push_back(static_cast<std::uint32_t>(total));
  const shared_span<char> bytes = unpack_array<char>(in);
  decoder::expect(total <= UINT32_MAX && bytes.size() == total * element_bytes(type));
  return {type, bytes, offsets.share(), std::move(validity)};
}

column unpack_column(decoder& in, std::size_t count) {
  if (!in.read<bool>()) return {};
  const auto type = in.read<data_type>();
  const validity_bitmap validity = unpack_array<std::uint64_t>(in);
  decoder::expect(validity.empty() || validity.size() * 64 >= count);
  if (has_offsets(type)) return unpack_elements(in, type, count, validity);
  if (type != data_type::boolean) return {type, unpack_words<std::int64_t>(in, count), validity};
  const auto as_flag = [](std::uint64_t word) { return static_cast<std::uint8_t>(word & 1U); };
  return {type, unpack_numbers<std::uint8_t>(in, count, as_flag).share(), validity};
}

}  // namespace

void pack_batch(encoder& out, const batch& rows) {
  out.write_count(rows.size());
  if (rows.empty()) return;
  batch_packer packer(out, rows.rows());
  const row_order& order = rows.order();
  packer.add_words(order.times.data());
  out.write(!order.ties.empty());
  if (!order.ties.empty()) packer.add_words(order.ties.data());
  packer.add_column(order.tie_keys);
  out.write_count(rows.columns().size());
  for (const column& each : rows.columns()) packer.add_column(each);
}

batch unpack_batch(decoder& in) {
  const std::size_t count = in.read_count();
  if (count == 0) return {};
  row_order order{unpack_words<timestamp>(in, count)};
  if (in.read<bool>()) order.ties = unpack_words<std::uint64_t>(in, count);
  order.tie_keys = unpack_column(in, count);
  decoder::expect(!order.tie_keys.present() || order.tie_keys.type() == data_type::varchar);
  return {read_list(in, [count](decoder& from) { return unpack_column(from, count); }),
          std::move(order)};
}

}  // namespace cep
