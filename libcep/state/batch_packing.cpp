#include "libcep/state/batch_packing.hpp"

#include <algorithm>
#include <array>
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
void unpack_numbers(decoder& in, std::span<T> to, const Convert& convert) {
  const auto base = in.read<std::uint64_t>();
  const std::string_view packed = in.read_text();
  const std::size_t width = packed.size() / to.size();
  decoder::expect(width >= 1 && width <= word_bytes && width * to.size() == packed.size());
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * width);
  // The last few are read from a copy that has room for a whole word after each.
  const std::size_t in_place = to.size() - std::min(to.size(), word_bytes);
  std::array<char, word_bytes*(word_bytes + 1)> tail{};
  packed.copy(tail.data(), tail.size(), in_place * width);
  const auto unpack = [&](const char* from, std::span<T> part) {
    for (T& each : part) {
      std::uint64_t distance = 0;
      std::memcpy(&distance, from, word_bytes);
      each = convert(base + (distance & mask));
      from += width;
    }
  };
  unpack(packed.data(), to.first(in_place));
  unpack(tail.data(), to.subspan(in_place));
}

template <class T>
shared_span<T> unpack_array(decoder& in) {
  buffer<T> items(in.read_count(sizeof(T)));
  const std::string_view raw = in.take(items.size() * sizeof(T));
  if (!raw.empty()) std::memcpy(items.data(), raw.data(), raw.size());
  return items.share();
}

bool holds_words(const column& values) {
  return values.present() && element_bytes(values.type()) == word_bytes;
}

/// All runs of words lie in one allocation, since batches that cross a link are often small.
class batch_unpacker {
 public:
  batch_unpacker(decoder& in, std::size_t rows) : in_(in), rows_(rows) {
    buffer<std::int64_t> words(in.read_count(rows) * rows);
    unfilled_ = words;
    words_ = words.share();
  }

  shared_span<std::int64_t> take_words() {
    decoder::expect(!unfilled_.empty());
    unpack_numbers(in_, unfilled_.first(rows_),
                   [](std::uint64_t word) { return static_cast<std::int64_t>(word); });
    const std::size_t first = words_.size() - unfilled_.size();
    unfilled_ = unfilled_.subspan(rows_);
    return words_.slice(first, rows_);
  }

  column take_column() {
    if (!in_.read<bool>()) return {};
    const auto type = in_.read<data_type>();
    validity_bitmap validity = unpack_array<std::uint64_t>(in_);
    decoder::expect(validity.empty() || validity.size() * 64 >= rows_);
    if (has_offsets(type)) return take_elements(type, std::move(validity));
    if (type != data_type::boolean) return {type, take_words(), std::move(validity)};
    buffer<std::uint8_t> flags(rows_);
    unpack_numbers(in_, std::span<std::uint8_t>(flags),
                   [](std::uint64_t word) { return static_cast<std::uint8_t>(word & 1U); });
    return {type, flags.share(), std::move(validity)};
  }

 private:
  column take_elements(data_type type, validity_bitmap validity) {
    std::uint64_t total = 0;
    buffer<std::uint32_t> offsets(rows_ + 1);
    offsets[0] = 0;
    unpack_numbers(in_, std::span(offsets.data() + 1, rows_), [&total](std::uint64_t length) {
      return static_cast<std::uint32_t>(total += static_cast<std::uint32_t>(length));
    });
    const shared_span<char> bytes = unpack_array<char>(in_);
    decoder::expect(total <= UINT32_MAX && bytes.size() == total * element_bytes(type));
    return {type, bytes, offsets.share(), std::move(validity)};
  }

  decoder& in_;
  std::size_t rows_;
  shared_span<std::int64_t> words_;
  std::span<std::int64_t> unfilled_;
};

}  // namespace

void pack_batch(encoder& out, const batch& rows) {
  out.write_count(rows.size());
  if (rows.empty()) return;
  batch_packer packer(out, rows.rows());
  const row_order& order = rows.order();
  out.write_count((order.ties.empty() ? 1 : 2) +
                  static_cast<std::size_t>(std::ranges::count_if(rows.columns(), holds_words)));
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
  batch_unpacker unpacker(in, count);
  row_order order{unpacker.take_words().as<timestamp>()};
  if (in.read<bool>()) order.ties = unpacker.take_words().as<std::uint64_t>();
  order.tie_keys = unpacker.take_column();
  decoder::expect(!order.tie_keys.present() || order.tie_keys.type() == data_type::varchar);
  std::vector<column> columns(in.read_count());
  for (column& each : columns) each = unpacker.take_column();
  return {std::move(columns), std::move(order)};
}

}  // namespace cep
