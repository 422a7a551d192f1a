#include "libcep/operators/pattern/row_store.hpp"

#include <algorithm>

#include "libcep/operators/plan_parts.hpp"
#include "libcep/operators/rejected_rows.hpp"

namespace cep::recognition {
namespace {

constexpr std::size_t word_bytes = 8;
/// A block that is larger than this, and mostly empty, is given back.
constexpr std::size_t small_block_bytes = 2048;

/// What stands in a record for text or a map.
struct text_span {
  std::uint32_t start;
  std::uint32_t size;
};

template <class T>
T read_at(const char* bytes) {
  T item;
  std::memcpy(&item, bytes, sizeof(T));
  return item;
}

template <class T>
void write_at(char* bytes, const T& item) {
  std::memcpy(bytes, &item, sizeof(T));
}

void drop_front(buffer<char>& block, std::size_t bytes) {
  const std::size_t kept = block.size() - bytes;
  if (block.capacity() > std::max(small_block_bytes, 16 * kept)) {
    buffer<char> smaller;
    smaller.append({block.data() + bytes, kept});
    block = std::move(smaller);
  } else {
    if (kept > 0) std::memmove(block.data(), block.data() + bytes, kept);
    block.resize(kept);
  }
}

}  // namespace

void row_store::clear() {
  drop_front(records_, records_.size());
  drop_front(text_, text_.size());
  first_ = 0;
  end_ = 0;
}

std::vector<std::size_t> row_format::stored_columns(const pattern_spec& spec) {
  std::vector<std::size_t> stored;
  for (const match_term& term : spec.terms) {
    const bool reads = term.kind == term_form::column || term.kind == term_form::own_column;
    if (reads && std::ranges::count(stored, term.column) == 0) stored.push_back(term.column);
  }
  std::ranges::sort(stored, {}, [&](std::size_t i) { return std::pair(spec.input[i].name, i); });
  return stored;
}

row_format::row_format(const pattern_spec& spec, std::size_t tests)
    : spec_(spec), slot_of_column_(spec.input.size()) {
  const std::vector<std::size_t> stored = stored_columns(spec);
  const std::size_t flags = tests + stored.size();
  const std::size_t header_bytes = offsetof(row_header, flags) + (flags + 7) / 8;
  position_offset_ = (header_bytes + word_bytes - 1) / word_bytes * word_bytes;
  record_bytes_ = position_offset_ + (spec.within ? sizeof(position) : 0);
  for (const std::size_t i : stored) {
    slot_of_column_[i] = slots_.size();
    slots_.push_back({i, spec.input[i].type, record_bytes_, tests + slots_.size()});
    record_bytes_ += word_bytes;
  }
}

void row_format::append(const batch& rows, std::span<row_place> places) {
  for (row_place& place : places) {
    row_store& target = *place.rows;
    target.record_bytes_ = record_bytes_;
    place.row = target.end_++;
    __builtin_prefetch(target.records_.extend(record_bytes_), 1);
  }
  records_.resize(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    char* record = records_[i] = places[i].rows->at(places[i].row).record;
    write_at(record, row_header());
    for (std::size_t at = sizeof(row_header); at < position_offset_; at += word_bytes) {
      write_at(record + at, std::uint64_t{0});
    }
  }
  for (std::size_t i = 0; spec_.within && i < places.size(); ++i) {
    position place = rows.position_at(rows.rows()[i]);
    if (spec_.partition.empty()) place.tie = places[i].row;
    write_at(records_[i] + position_offset_, place);
  }
  for (const slot& each : slots_) store(each, rows, places);
}

void row_format::store(const slot& place, const batch& rows,
                       std::span<const row_place> places) const {
  const column& values = rows.column_at(place.source);
  const auto fill = [places, offset = place.offset, indexes = rows.rows().data(),
                     records = records_.data()](auto word_of) {
    for (std::size_t i = 0; i < places.size(); ++i) {
      write_at(records[i] + offset, word_of(indexes[i], *places[i].rows));
    }
  };
  const char* bytes = values.bytes().data();
  if (has_offsets(place.type)) {
    fill([&](row_index row, row_store& target) {
      const std::string_view text = cell_at(values, row).bytes();
      const std::size_t start = target.text_.size();
      if (start + text.size() > UINT32_MAX) throw run_error("a partition holds over 4 GiB of text");
      target.text_.append(text);
      return text_span{static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(text.size())};
    });
  } else if (place.type == data_type::boolean) {
    fill([bytes](row_index row, row_store&) { return std::int64_t{bytes[row]}; });
  } else {
    fill([bytes](row_index row, row_store&) {
      return read_at<std::int64_t>(bytes + row * word_bytes);
    });
  }
  for (std::size_t i = 0; values.may_have_nulls() && i < places.size(); ++i) {
    if (values.is_null(rows.rows()[i])) row_ref{records_[i]}.set_flag(place.null_flag);
  }
}

void row_format::drop_before(row_store& rows, row_number kept) const {
  if (kept <= rows.first_ || kept - rows.first_ < rows.end_ - kept) return;
  drop_front(rows.records_, (kept - rows.first_) * record_bytes_);
  rows.first_ = kept;
  if (rows.text_.empty()) return;
  // A batch's text is stored column by column, so what is kept may lie anywhere.
  buffer<char> text;
  for (row_number row = kept; row < rows.end_; ++row) {
    for (const slot& each : slots_) {
      if (!has_offsets(each.type)) continue;
      char* word = rows.at(row).record + each.offset;
      const auto old = read_at<text_span>(word);
      write_at(word, text_span{static_cast<std::uint32_t>(text.size()), old.size});
      text.append({rows.text_.data() + old.start, old.size});
    }
  }
  rows.text_ = std::move(text);
}

cell_view row_format::cell(row_ref row, std::size_t column_index) const {
  const slot& place = slots_[slot_of_column_[column_index]];
  if (row.record == nullptr || row.flag(place.null_flag)) return {};
  const char* word = row.record + place.offset;
  if (!has_offsets(place.type)) return cell_view({word, element_bytes(place.type)});
  const auto text = read_at<text_span>(word);
  return cell_view({row.text + text.start, text.size});
}

column row_format::gather(std::span<const row_ref> rows, std::size_t column_index) const {
  const slot place = slots_[slot_of_column_[column_index]];
  if (element_bytes(place.type) != word_bytes) {
    column_builder cells(place.type);
    cells.reserve(rows.size());
    for (const row_ref row : rows) append_cell(cells, cell(row, column_index));
    return cells.finish();
  }
  buffer<std::int64_t> words(rows.size());
  buffer<std::uint64_t> validity;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].record != nullptr && !rows[i].flag(place.null_flag)) [[likely]] {
      words[i] = read_at<std::int64_t>(rows[i].record + place.offset);
      continue;
    }
    if (validity.empty()) validity = buffer<std::uint64_t>((rows.size() + 63) / 64, UINT64_MAX);
    validity[i / 64] &= ~(std::uint64_t{1} << (i % 64));
    words[i] = 0;
  }
  return {place.type, words.share(), validity.share()};
}

position row_format::position_of(row_ref row) const {
  return read_at<position>(row.record + position_offset_);
}

std::string row_format::describe(row_ref row) const {
  std::vector<column> columns(spec_.input.size());
  for (const slot& each : slots_) columns[each.source] = gather({&row, 1}, each.source);
  return describe_row(batch_of(std::move(columns), 1), 0, spec_.input,
                      mask_of(spec_.input, stored_columns(spec_)));
}

void row_format::save(const row_store& rows, encoder& out) const {
  out.write(rows.first_);
  out.write_array<char>(rows.records_);
  out.write_array<char>(rows.text_);
}

void row_format::expect_columns(const column_ids& own, const column_ids& saved) {
  decoder::expect(std::ranges::is_permutation(own, saved));
  if (own == saved) return;
  for (const auto& place : find_ids(own, saved)) saved_slots_.push_back(slots_[place.value()]);
}

void row_format::rearrange(row_ref row) const {
  std::string copy(row.record, record_bytes_);
  const row_ref saved{copy.data()};
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    std::memcpy(row.record + slots_[i].offset, saved.record + saved_slots_[i].offset, word_bytes);
    saved.flag(saved_slots_[i].null_flag) ? row.set_flag(slots_[i].null_flag)
                                          : row.clear_flag(slots_[i].null_flag);
  }
}

void row_format::load(row_store& rows, decoder& in) const {
  rows.record_bytes_ = record_bytes_;
  rows.first_ = in.read<row_number>();
  rows.records_.append(in.read_text());
  rows.text_.append(in.read_text());
  decoder::expect(rows.records_.size() % record_bytes_ == 0);
  rows.end_ = rows.first_ + rows.records_.size() / record_bytes_;
  if (saved_slots_.empty()) return;
  for (row_number row = rows.first_; row < rows.end_; ++row) rearrange(rows.at(row));
}

void append_cell(column_builder& out, cell_view item) {
  item ? out.append_raw(item.bytes()) : out.append_null();
}

cell_view cell_at(const column& values, row_index row) {
  return values.is_null(row) ? cell_view() : cell_view(values.raw(row));
}

column gather_presence(std::span<const row_ref> rows) {
  column_builder present(data_type::boolean);
  for (const row_ref row : rows)
    row.record == nullptr ? present.append_null() : present.append(true);
  return present.finish();
}

batch batch_of(std::vector<column> columns, std::size_t rows) {
  return {std::move(columns), {buffer<timestamp>(rows, start_of_time).share()}};
}

}  // namespace cep::recognition
