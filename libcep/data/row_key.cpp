#include "libcep/data/row_key.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <string>

#include "libcep/diagnostics/error.hpp"

namespace cep {
namespace {

// Each part of a key is one of these bytes and then, unless it is NULL, its value: a big-endian
// word, or text in which a zero is followed by 0xFF and that ends in two zeros. A descending part
// has its value's bits inverted.
constexpr char null_first = 0;
constexpr char not_null = 1;
constexpr char null_last = 2;
constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;
constexpr std::size_t word_bytes = sizeof(std::uint64_t);

/// False only if no text of the rows has a zero byte. It does not search much more than they hold.
bool may_hold_zeros(const column& texts, std::size_t rows) {
  const std::string_view all(texts.bytes().data(), texts.bytes().size());
  return texts.size() > 8 * rows || all.find('\0') != std::string_view::npos;
}

/// Adds the length of one part of each row's key, and gives their sum.
std::size_t add_part_lengths(const column& values, std::span<const row_index> rows, bool has_zeros,
                             std::uint32_t* lengths) {
  std::size_t total = 0;
  const auto add_each = [&](auto value_length) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t length = values.is_null(rows[i]) ? 1 : 1 + value_length(rows[i]);
      lengths[i] += static_cast<std::uint32_t>(length);
      total += length;
    }
  };
  if (!holds_bytes(values.type())) {
    add_each([](row_index /*row*/) { return word_bytes; });
    return total;
  }
  add_each([&](row_index row) {
    const std::string_view text = values.text(row);
    const auto zeros = has_zeros ? std::ranges::count(text, '\0') : 0;
    return text.size() + static_cast<std::size_t>(zeros) + 2;
  });
  return total;
}

char* put_text(char* to, std::string_view text, bool descending) {
  const char flip = descending ? '\xFF' : '\0';
  for (const char byte : text) {
    *to++ = static_cast<char>(byte ^ flip);
    if (byte == '\0') *to++ = static_cast<char>(~flip);
  }
  return std::fill_n(to, 2, flip);
}

char* put_word(char* to, std::int64_t word, bool descending) {
  const std::uint64_t flip = descending ? ~sign_bit : sign_bit;
  const std::uint64_t bytes = __builtin_bswap64(static_cast<std::uint64_t>(word) ^ flip);
  std::memcpy(to, &bytes, word_bytes);
  return to + word_bytes;
}

/// Writes one part of each row's key at its cursor, and moves the cursor on.
void put_parts(const column& values, std::span<const row_index> rows, sort_key key, bool has_zeros,
               char* bytes, std::uint32_t* cursors) {
  const auto put_each = [&](auto put_value) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      char* to = bytes + cursors[i];
      if (values.is_null(rows[i])) {
        *to++ = key.nulls_first ? null_first : null_last;
      } else {
        *to = not_null;
        to = put_value(to + 1, rows[i]);
      }
      cursors[i] = static_cast<std::uint32_t>(to - bytes);
    }
  };
  if (holds_bytes(values.type()) && !has_zeros && !key.descending) {
    put_each([&](char* to, row_index row) {
      return std::fill_n(std::ranges::copy(values.text(row), to).out, 2, '\0');
    });
    return;
  }
  if (holds_bytes(values.type())) {
    put_each(
        [&](char* to, row_index row) { return put_text(to, values.text(row), key.descending); });
    return;
  }
  with_key_words(values, [&](auto word_at) {
    put_each([&](char* to, row_index row) { return put_word(to, word_at(row), key.descending); });
  });
}

std::string_view take_bytes(std::string_view& key, std::size_t count) {
  if (count > key.size()) throw run_error("a saved key is damaged");
  const std::string_view taken = key.substr(0, count);
  key.remove_prefix(count);
  return taken;
}

void decode_text(std::string_view& key, column_builder& out) {
  std::string text;
  for (;;) {
    const std::string_view run = take_bytes(key, key.find('\0'));
    if (take_bytes(key, 2)[1] == '\0') return out.append(text.empty() ? run : text.append(run));
    text.append(run) += '\0';
  }
}

/// A row, with some bytes of its key in the top of a number and how many are left in the low byte.
struct sort_entry {
  std::uint64_t digits;
  row_index row;
};
constexpr std::size_t digit_bytes = 7;

std::uint64_t digits_of(std::string_view rest) {
  std::uint64_t bytes = 0;
  if (rest.size() >= word_bytes) {
    std::memcpy(&bytes, rest.data(), word_bytes);
  } else if (!rest.empty()) {
    std::memcpy(&bytes, rest.data(), rest.size());
  }
  return (__builtin_bswap64(bytes) & ~std::uint64_t{0xFF}) | std::min(rest.size(), word_bytes);
}

/// A stable radix sort that skips the bytes in which no two entries differ.
void sort_by_digits(std::span<sort_entry> entries, sort_entry* spare) {
  std::uint64_t differing = 0;
  for (const sort_entry& entry : entries) differing |= entry.digits ^ entries[0].digits;
  std::span<sort_entry> from = entries;
  for (unsigned shift = 0; shift < 64; shift += 8) {
    if (((differing >> shift) & 0xFFU) == 0) continue;
    std::array<std::uint32_t, 256> next{};
    for (const sort_entry& entry : from) ++next[(entry.digits >> shift) & 0xFFU];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::uint32_t{0});
    for (const sort_entry& entry : from) spare[next[(entry.digits >> shift) & 0xFFU]++] = entry;
    from = {std::exchange(spare, from.data()), from.size()};
  }
  if (from.data() != entries.data()) std::copy(from.begin(), from.end(), entries.begin());
}

/// Entries whose keys agree in their first `depth` bytes.
struct unsorted_range {
  std::span<sort_entry> entries;
  std::size_t depth;
};

void sort_range(const column& keys, unsorted_range range, sort_entry* spare,
                std::vector<unsorted_range>& left) {
  constexpr std::size_t fewest_for_radix = 64;
  const std::span<sort_entry> entries = range.entries;
  for (sort_entry& entry : entries) {
    entry.digits = digits_of(keys.text(entry.row).substr(range.depth));
  }
  if (entries.size() >= fewest_for_radix) {
    sort_by_digits(entries, spare);
  } else {
    std::sort(entries.begin(), entries.end(), [](const sort_entry& a, const sort_entry& b) {
      return a.digits != b.digits ? a.digits < b.digits : a.row < b.row;
    });
  }
  for (std::size_t first = 0, end = 0; first < entries.size(); first = end) {
    while (end < entries.size() && entries[end].digits == entries[first].digits) ++end;
    if (end - first > 1 && (entries[first].digits & 0xFFU) > digit_bytes) {
      left.push_back({entries.subspan(first, end - first), range.depth + digit_bytes});
    }
  }
}

}  // namespace

std::vector<sort_key> ascending(std::span<const std::size_t> columns) {
  std::vector<sort_key> keys;
  keys.reserve(columns.size());
  for (const std::size_t index : columns) keys.push_back({index});
  return keys;
}

column encode_keys(std::span<const column> columns, std::span<const row_index> rows,
                   std::span<const sort_key> keys) {
  // offsets[i + 1] is first the length of row i, and then where it starts. Writing the row moves
  // it to the row's end.
  buffer<std::uint32_t> offsets(rows.size() + 1, 0);
  std::uint32_t* const cursors = offsets.data() + 1;
  if (rows.empty()) keys = {};
  std::vector<bool> has_zeros;
  std::size_t total = 0;
  for (const sort_key& key : keys) {
    const column& values = columns[key.column];
    has_zeros.push_back(holds_bytes(values.type()) && may_hold_zeros(values, rows.size()));
    total += add_part_lengths(values, rows, has_zeros.back(), cursors);
  }
  if (total > UINT32_MAX) throw run_error("the keys of the rows to be ordered take over 4 GiB");
  std::exclusive_scan(cursors, offsets.end(), cursors, std::uint32_t{0});
  buffer<char> bytes(total);
  for (std::size_t i = 0; i < keys.size(); ++i)
    put_parts(columns[keys[i].column], rows, keys[i], has_zeros[i], bytes.data(), cursors);
  return {data_type::varchar, bytes.share(), offsets.share()};
}

void decode_key(std::string_view key, std::span<column_builder> columns) {
  for (column_builder& out : columns) {
    if (take_bytes(key, 1)[0] != not_null) {
      out.append_null();
    } else if (holds_bytes(out.type())) {
      decode_text(key, out);
    } else {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, take_bytes(key, word_bytes).data(), word_bytes);
      append_key_word(out, static_cast<std::int64_t>(__builtin_bswap64(bytes) ^ sign_bit));
    }
  }
}

buffer<row_index> sorted_order(const column& keys) {
  buffer<sort_entry> entries(keys.size());
  for (row_index row = 0; row < keys.size(); ++row) entries[row].row = row;
  buffer<sort_entry> spare(keys.size());
  std::vector<unsorted_range> left{{{entries.data(), entries.size()}, 0}};
  while (!left.empty()) {
    const unsorted_range range = left.back();
    left.pop_back();
    sort_range(keys, range, spare.data(), left);
  }
  buffer<row_index> order(keys.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = entries[i].row;
  return order;
}

double from_key_word(std::int64_t word) {
  constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();
  if (word == highest) return std::numeric_limits<double>::quiet_NaN();
  return std::bit_cast<double>(word < 0 ? word ^ highest : word);
}

void append_key_word(column_builder& out, std::int64_t word) {
  if (out.type() == data_type::real) return out.append(from_key_word(word));
  if (out.type() == data_type::boolean) return out.append(word != 0);
  out.append(word);
}

}  // namespace cep
