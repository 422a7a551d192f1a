#include "libcep/operators/changes/row_packer.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "libcep/data/column_parts.hpp"
#include "libcep/operators/held_rows.hpp"

namespace cep {
namespace {

using row_offset = std::uint32_t;
constexpr std::size_t word_width = sizeof(std::int64_t);
/// A saved value is its length and then its bytes. NULL is this length alone.
constexpr row_offset saved_null = UINT32_MAX;
/// So many rows stay in the cache while each of their columns is taken, and have a word of
/// validity.
constexpr std::size_t rows_at_once = 64;

row_offset offset_at(packed_row row, std::size_t place) {
  return from_raw<row_offset>({row + place, sizeof(row_offset)});
}

void put_offset(char* row, std::size_t place, std::size_t offset) {
  const auto narrow = static_cast<row_offset>(offset);
  std::memcpy(row + place, &narrow, sizeof narrow);
}

bool has_bit(const char* bits, std::size_t index) {
  return (bits[index / 8] >> (index % 8) & 1) != 0;
}

}  // namespace

/// Makes one column of so many rows, which it is given rows_at_once at a time.
class row_packer::column_filler {
 public:
  column_filler(const held_column& held, std::size_t rows) : held_(held), rows_(rows) {
    held.has_fixed_width ? values_.reserve(rows * held.width) : ends_.reserve(rows + 1);
    if (!held.has_fixed_width) ends_.push_back(0);
  }

  void take(std::span<const packed_row> some) {
    if (!held_.has_fixed_width) return take_runs(some);
    held_.width == word_width ? take_fixed<word_width>(some) : take_fixed<1>(some);
  }

  void take_nulls(std::span<const packed_row> some, std::size_t first, std::size_t bit) {
    if (validity_.empty()) validity_ = buffer<std::uint64_t>((rows_ + 63) / 64, ~std::uint64_t{0});
    std::uint64_t nulls = 0;
    for (std::size_t i = 0; i < some.size(); ++i)
      nulls |= std::uint64_t{has_bit(some[i], bit)} << i;
    validity_[first / 64] = ~nulls;
  }

  column finish(data_type type) {
    if (!held_.has_fixed_width) return {type, values_.share(), ends_.share(), validity_.share()};
    if (held_.width == 1) return {type, values_.share(), validity_.share()};
    return {type, values_.share().as<std::int64_t>(), validity_.share()};
  }

 private:
  template <std::size_t Width>
  void take_fixed(std::span<const packed_row> some) {
    char* const to = values_.extend(some.size() * Width);
    const std::size_t place = held_.place;
    for (std::size_t i = 0; i < some.size(); ++i)
      std::memcpy(to + i * Width, some[i] + place, Width);
  }

  void take_runs(std::span<const packed_row> some) {
    std::size_t bytes = 0;
    for (const packed_row row : some)
      bytes += offset_at(row, held_.place) - offset_at(row, held_.start_place);
    require_offsets_fit(values_.size() + bytes);
    // The other rows are taken to be about as long as the first, unless those are unusually so.
    constexpr std::size_t usual_bytes = 1024;
    if (ends_.size() == 1) values_.reserve(rows_ * std::min(bytes / some.size() + 8, usual_bytes));
    constexpr std::size_t short_run = 16;
    bytes <= short_run* some.size() ? copy_runs<short_run>(some, bytes)
                                    : copy_runs<buffer_padding>(some, bytes);
  }

  /// In whole steps, so that the branches seldom depend on a run's length.
  template <std::size_t Step>
  void copy_runs(std::span<const packed_row> some, std::size_t bytes) {
    std::size_t end = values_.size();
    values_.resize(end + bytes);
    char* const to = values_.data();
    std::uint32_t* ends = ends_.extend(some.size());
    const held_column held = held_;
    const int width_bits = std::countr_zero(held.width);
    for (const packed_row row : some) {
      const row_offset start = offset_at(row, held.start_place);
      const std::size_t size = offset_at(row, held.place) - start;
      std::size_t done = 0;
      do {
        std::memcpy(to + end + done, row + start + done, Step);
      } while ((done += Step) < size);
      end += size;
      *ends++ = static_cast<std::uint32_t>(end >> width_bits);
    }
  }

  held_column held_;
  std::size_t rows_;
  buffer<char> values_;
  buffer<std::uint32_t> ends_;
  buffer<std::uint64_t> validity_;
};

row_packer::row_packer(schema columns, const column_ids& ids, const column_mask& held)
    : columns_(std::move(columns)) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!held[i]) continue;
    held_.push_back({i, element_bytes(columns_[i].type), !has_offsets(columns_[i].type)});
    held_ids_.push_back(ids[i]);
    saved_places_.emplace_back(saved_count_++);
  }
  null_bytes_ = (held_.size() + 7) / 8;
  fixed_bytes_ = null_bytes_ + sizeof(row_offset);
  std::size_t last_end = null_bytes_;
  for (held_column& each : held_) {
    each.place = fixed_bytes_;
    fixed_bytes_ += each.has_fixed_width ? each.width : sizeof(row_offset);
    if (!each.has_fixed_width) each.start_place = std::exchange(last_end, each.place);
  }
  // All of its offsets are the same.
  nulls_.assign(null_bytes_, '\xFF').append(fixed_bytes_ + buffer_padding, '\0');
}

/// `value_of` gives a raw_value for each place in held_.
template <class Value>
std::string_view row_packer::pack_values(std::string_view prefix, byte_pool& pool,
                                         const Value& value_of) const {
  const std::span<const held_column> held = held_;
  std::size_t size = fixed_bytes_;
  for (std::size_t i = 0; i < held.size(); ++i) {
    if (!held[i].has_fixed_width) size += value_of(i).value_or("").size();
  }
  if (size > UINT32_MAX) throw run_error("a row that has to be held takes over 4 GiB");
  char* const run = pool.allocate(prefix.size() + size);
  char* const row = run + prefix.copy(run, prefix.size());
  std::size_t end = fixed_bytes_;
  put_offset(row, null_bytes_, end);
  unsigned nulls = 0;
  for (std::size_t i = 0; i < held.size(); ++i) {
    const raw_value item = value_of(i);
    nulls = (i % 8 == 0 ? 0 : nulls) | (item ? 0U : 1U) << (i % 8);
    row[i / 8] = static_cast<char>(nulls);
    const held_column& each = held[i];
    if (!each.has_fixed_width) {
      if (item) end += item->copy(row + end, item->size());
      put_offset(row, each.place, end);
    } else if (each.width == word_width) {
      const auto word = item ? from_raw<std::int64_t>(*item) : 0;
      std::memcpy(row + each.place, &word, word_width);
    } else {
      row[each.place] = item ? item->front() : '\0';
    }
  }
  return {run, prefix.size() + size};
}

void row_packer::note_plain_columns(const batch& rows) {
  words_.clear();
  runs_.clear();
  are_plain_ = std::ranges::all_of(held_, [&](const held_column& each) {
    const column& values = rows.column_at(each.index);
    (each.has_fixed_width ? words_ : runs_)
        .push_back({values.bytes().data(), values.offsets().data(), each.place});
    return each.width == (each.has_fixed_width ? word_width : 1) &&
           !has_null_among(values, rows.rows());
  });
}

std::string_view row_packer::pack_fetched(std::string_view prefix, const batch& rows, row_index row,
                                          byte_pool& pool) const {
  std::size_t size = fixed_bytes_;
  for (const fetched_column& each : runs_) size += each.offsets[row + 1] - each.offsets[row];
  if (!are_plain_ || size > UINT32_MAX) return pack(prefix, rows, row, pool);
  char* const run = pool.allocate(prefix.size() + size);
  char* const to = run + prefix.copy(run, prefix.size());
  for (std::size_t i = 0; i < null_bytes_; i += sizeof(row_offset)) put_offset(to, i, 0);
  std::size_t end = fixed_bytes_;
  put_offset(to, null_bytes_, end);
  for (const fetched_column& each : words_)
    std::memcpy(to + each.place, each.bytes + row * word_width, word_width);
  for (const fetched_column& each : runs_) {
    const std::string_view text(each.bytes + each.offsets[row], each.bytes + each.offsets[row + 1]);
    put_offset(to, each.place, end += text.copy(to + end, text.size()));
  }
  return {run, prefix.size() + size};
}

void row_packer::fetch(const batch& rows) {
  if (rows.empty()) return;
  note_plain_columns(rows);
  const std::size_t first = rows.rows().front();
  const std::size_t end = rows.rows().back() + std::size_t{1};
  if (end - first > 2 * rows.size()) return;
  const auto fetch_bytes = [](std::span<const char> bytes, std::size_t from, std::size_t to) {
    for (; from < to; from += 64) __builtin_prefetch(&bytes[from], 0, 2);
  };
  for (const held_column& each : held_) {
    const column& values = rows.column_at(each.index);
    if (each.has_fixed_width) {
      fetch_bytes(values.bytes(), first * each.width, end * each.width);
      continue;
    }
    const shared_span<std::uint32_t>& offsets = values.offsets();
    fetch_bytes(offsets.as<char>(), first * sizeof(offsets[0]), end * sizeof(offsets[0]));
    fetch_bytes(values.bytes(), offsets[first] * each.width, offsets[end] * each.width);
  }
}

std::string_view row_packer::pack(std::string_view prefix, const batch& rows, row_index row,
                                  byte_pool& pool) const {
  return pack_values(
      prefix, pool, [row, held = held_.data(), columns = rows.columns().data()](std::size_t i) {
        // As raw_at, but inlined.
        const column& values = columns[held[i].index];
        const std::size_t width = held[i].width;
        const char* const bytes = values.bytes().data();
        if (values.is_null(row)) return raw_value();
        if (held[i].has_fixed_width) return raw_value({bytes + row * width, width});
        const std::uint32_t* const bounds = values.offsets().data() + row;
        return raw_value({bytes + bounds[0] * width, (bounds[1] - bounds[0]) * width});
      });
}

std::vector<column> row_packer::unpack(std::span<const packed_row> rows,
                                       const column_mask& wanted) const {
  std::vector<std::pair<std::size_t, column_filler>> fillers;
  for (std::size_t i = 0; i < held_.size(); ++i) {
    if (wanted[held_[i].index]) fillers.emplace_back(i, column_filler(held_[i], rows.size()));
  }
  std::string any_null(null_bytes_, '\0');
  for (std::size_t first = 0; first < rows.size(); first += rows_at_once) {
    const auto some = rows.subspan(first, std::min(rows_at_once, rows.size() - first));
    for (std::size_t at = 0; at < null_bytes_; ++at) {
      char bits = 0;
      for (const packed_row row : some) bits = static_cast<char>(bits | row[at]);
      any_null[at] = bits;
    }
    for (auto& [place, filler] : fillers) {
      filler.take(some);
      if (has_bit(any_null.data(), place)) filler.take_nulls(some, first, place);
    }
  }
  std::vector<column> columns(columns_.size());
  for (auto& [place, filler] : fillers)
    columns[held_[place].index] = filler.finish(columns_[held_[place].index].type);
  return columns;
}

void row_packer::load_layout(decoder& in, const std::function<void(const std::string&)>& warn) {
  const std::optional<column_ids> saved = read_ids(in);
  decoder::expect(saved.has_value());
  saved_places_ = find_ids(held_ids_, saved.value());
  saved_count_ = saved.value().size();
  for (std::size_t i = 0; i < held_.size(); ++i) {
    if (!saved_places_[i]) warn(null_in_held_rows(columns_[held_[i].index]));
  }
}

void row_packer::save(packed_row row, encoder& out) const {
  std::string saved;
  for (std::size_t i = 0; i < held_.size(); ++i) {
    const held_column& each = held_[i];
    const std::string_view item = each.has_fixed_width
                                      ? std::string_view(row + each.place, each.width)
                                      : std::string_view(row + offset_at(row, each.start_place),
                                                         row + offset_at(row, each.place));
    append_raw(saved, has_bit(row, i) ? saved_null : static_cast<row_offset>(item.size()));
    if (!has_bit(row, i)) saved += item;
  }
  out.write_text(saved);
}

std::string_view row_packer::load(std::string_view prefix, decoder& in, byte_pool& pool) const {
  decoder row(in.read_text());
  std::vector<raw_value> saved(saved_count_);
  for (raw_value& item : saved) {
    if (const auto length = row.read<row_offset>(); length != saved_null) item = row.take(length);
  }
  const auto value_of = [&](std::size_t i) {
    const std::optional<std::size_t>& place = saved_places_[i];
    return place ? saved[*place] : raw_value();
  };
  for (std::size_t i = 0; i < held_.size(); ++i) {
    const raw_value item = value_of(i);
    decoder::expect(!item || (held_[i].has_fixed_width ? item->size() == held_[i].width
                                                       : item->size() % held_[i].width == 0));
  }
  return pack_values(prefix, pool, value_of);
}

}  // namespace cep
