#include "libcep/expr/evaluator.hpp"

#include <algorithm>
#include <utility>

#include "libcep/data/column_parts.hpp"
#include "libcep/expr/cell_program.hpp"

namespace cep {
namespace {

class batch_source final : public cell_source {
 public:
  explicit batch_source(const batch& rows) : rows_(rows) {}

  cells load(std::size_t column_index, std::span<const row_index> rows,
             arena& memory) const override {
    return load_cells(rows_.column_at(column_index), rows, memory);
  }

 private:
  const batch& rows_;
};

/// Joins chunks of cells into a column.
class cell_collector {
 public:
  cell_collector(data_type type, std::size_t rows) : type_(type), rows_(rows) {
    if (has_offsets(type)) {
      ends_.reserve(rows + 1);
      ends_.push_back(0);
    } else {
      bytes_.reserve(rows * element_bytes(type));
    }
  }

  void append(const cells& chunk, std::size_t count) {
    for (std::size_t i = 0; chunk.nulls != nullptr && i < count; ++i) {
      mark(size_ + i, chunk.nulls[i] != 0);
    }
    size_ += count;
    if (!has_offsets(type_)) return bytes_.append({chunk.as<char>(), count * cell_bytes(type_)});
    const std::size_t shift = type_ == data_type::map ? 4 : 0;
    static_assert(sizeof(map_entry) == 1U << 4U);
    for (const std::string_view each : std::span(chunk.as<std::string_view>(), count)) {
      bytes_.append(each);
      ends_.push_back(static_cast<std::uint32_t>(bytes_.size() >> shift));
    }
    if (bytes_.size() > UINT32_MAX) {
      throw run_error("an expression gave over 4 GiB for one batch; lower engine.batch_rows");
    }
  }

  /// Makes the row NULL if `is_null`.
  void mark(std::size_t row, bool is_null) {
    if (validity_.empty()) {
      if (!is_null) return;
      validity_ = buffer<std::uint64_t>((rows_ + 63) / 64, ~std::uint64_t{0});
    }
    validity_[row / 64] &= ~(static_cast<std::uint64_t>(is_null) << (row % 64));
  }

  column finish() {
    if (has_offsets(type_)) return {type_, bytes_.share(), ends_.share(), validity_.share()};
    if (type_ == data_type::boolean) return {type_, bytes_.share(), validity_.share()};
    return {type_, bytes_.share().as<std::int64_t>(), validity_.share()};
  }

 private:
  data_type type_;
  std::size_t rows_;
  std::size_t size_ = 0;
  buffer<char> bytes_;
  buffer<std::uint32_t> ends_;
  buffer<std::uint64_t> validity_;
};

/// Shares the first rows of a column.
column first_rows(const column& whole, std::size_t count) {
  const data_type type = whole.type();
  const validity_bitmap validity =
      whole.may_have_nulls() ? whole.validity().slice(0, (count + 63) / 64) : validity_bitmap();
  if (has_offsets(type)) {
    return {type, whole.bytes().slice(0, whole.offsets()[count] * element_bytes(type)),
            whole.offsets().slice(0, count + 1), validity};
  }
  if (type == data_type::boolean) return {type, whole.bytes().slice(0, count), validity};
  return {type, whole.bytes().as<std::int64_t>().slice(0, count), validity};
}

template <class T>
shared_span<T> scatter(std::span<const T> values, std::span<const row_index> rows,
                       std::size_t size) {
  buffer<T> scattered(size, 0);
  for (std::size_t i = 0; i < rows.size(); ++i) scattered[rows[i]] = values[i];
  return scattered.share();
}

/// The inverse of take, for a column that was computed: puts the ith value in row rows[i] of a
/// column of `size` rows.
column spread(const column& dense, std::span<const row_index> rows, std::size_t size) {
  const data_type type = dense.type();
  buffer<std::uint64_t> validity(dense.may_have_nulls() ? (size + 63) / 64 : 0, 0);
  for (std::size_t i = 0; dense.may_have_nulls() && i < rows.size(); ++i)
    validity[rows[i] / 64] |= std::uint64_t{!dense.is_null(i)} << (rows[i] % 64);
  if (type == data_type::boolean)
    return {type, scatter(dense.booleans(), rows, size), validity.share()};
  if (!has_offsets(type))
    return {type, scatter<std::int64_t>(dense.bytes().as<std::int64_t>(), rows, size),
            validity.share()};
  // The other rows are empty, so the bytes stay as they are.
  buffer<std::uint32_t> offsets(size + 1, 0);
  for (std::size_t i = 0; i < rows.size(); ++i) offsets[rows[i] + 1] = dense.offsets()[i + 1];
  for (std::uint32_t end = 0; std::uint32_t & each : offsets) each = end = std::max(end, each);
  return {type, dense.bytes(), offsets.share(), validity.share()};
}

/// A filter often leaves out just the rows in which a column is NULL, as when it picks one kind of
/// event. That column then loses its validity, so that nothing after it has to test its rows.
batch without_idle_validity(const batch& rows) {
  if (rows.size() == rows.stored_rows() || 2 * rows.size() < rows.stored_rows() ||
      std::ranges::none_of(rows.columns(), &column::may_have_nulls))
    return rows;
  buffer<std::uint64_t> selected((rows.stored_rows() + 63) / 64, 0);
  std::uint64_t bits = 0;
  for (std::size_t word = 0; const row_index row : rows.rows()) {
    bits = (std::exchange(word, row / 64) == row / 64 ? bits : 0) | std::uint64_t{1} << (row % 64);
    selected[word] = bits;
  }
  const auto are_valid = [](std::uint64_t some, std::uint64_t valid) {
    return (some & ~valid) == 0;
  };
  std::vector<column> columns = rows.columns();
  for (column& each : columns) {
    if (each.may_have_nulls() &&
        std::equal(selected.begin(), selected.end(), each.validity().begin(), are_valid))
      each = with_validity(each, {});
  }
  return rows.with_columns(std::move(columns));
}

bool has_failed(const row_failures& failures, row_index row) {
  const auto found =
      std::partition_point(failures.begin(), failures.end(),
                           [row](const row_failure& failure) { return failure.row < row; });
  return found != failures.end() && found->row == row;
}

}  // namespace

void keep_first_of_each_row(row_failures& failures) {
  std::stable_sort(failures.begin(), failures.end(),
                   [](const auto& left, const auto& right) { return left.row < right.row; });
  const auto same_row = [](const auto& left, const auto& right) { return left.row == right.row; };
  failures.erase(std::unique(failures.begin(), failures.end(), same_row), failures.end());
}

struct evaluator::program {
  column compute(const batch& rows, row_failures& failures) {
    cell_collector results(source.type(), rows.size());
    const std::size_t earlier = failures.size();
    for_each_chunk(rows, [&](std::span<const row_index> chunk) {
      results.append(steps.evaluate(batch_source(rows), chunk, failures), chunk.size());
    });
    for (std::size_t i = earlier; i < failures.size(); ++i) {
      const auto place = std::lower_bound(rows.rows().begin(), rows.rows().end(), failures[i].row);
      results.mark(static_cast<std::size_t>(place - rows.rows().begin()), true);
    }
    if (failures.size() > earlier) keep_first_of_each_row(failures);
    return results.finish();
  }

  template <class Handle>
  void for_each_chunk(const batch& rows, Handle handle) const {
    for (std::size_t first = 0; first < rows.size(); first += steps.chunk_rows()) {
      handle(rows.rows().subspan(first, std::min(steps.chunk_rows(), rows.size() - first)));
    }
  }

  expression source;
  cell_program steps;
  /// For a constant, the longest column of it so far.
  column repeated;
};

evaluator::evaluator(const expression& evaluated)
    : program_(std::make_unique<program>(program{evaluated, cell_program(evaluated)})) {}
evaluator::evaluator(evaluator&&) noexcept = default;
evaluator& evaluator::operator=(evaluator&&) noexcept = default;
evaluator::~evaluator() = default;

column evaluator::evaluate(const batch& rows, row_failures& failures) {
  if (rows.empty()) return column_builder(program_->source.type()).finish();
  if (const auto index = program_->source.as_column()) {
    const column& source = rows.column_at(*index);
    CEP_ASSERT(source.present());
    return rows.size() == rows.stored_rows() ? source : take(source, rows.rows());
  }
  if (program_->source.as_constant() == nullptr) return program_->compute(rows, failures);
  column& repeated = program_->repeated;
  if (repeated.size() < rows.size()) repeated = program_->compute(rows, failures);
  return first_rows(repeated, rows.size());
}

shared_span<row_index> evaluator::select(const batch& rows, row_failures& failures) {
  CEP_ASSERT(program_->source.type() == data_type::boolean);
  buffer<row_index> kept(rows.size());
  row_index* end = kept.begin();
  const std::size_t earlier = failures.size();
  program_->for_each_chunk(rows, [&](std::span<const row_index> chunk) {
    end += program_->steps.select(batch_source(rows), chunk, end, failures);
  });
  if (failures.size() > earlier) {
    // A failure counts as NULL, which IS NULL or COALESCE may have turned into TRUE.
    row_failures own(failures.begin() + static_cast<std::ptrdiff_t>(earlier), failures.end());
    keep_first_of_each_row(own);
    end = std::remove_if(kept.begin(), end, [&](row_index row) { return has_failed(own, row); });
    keep_first_of_each_row(failures);
  }
  kept.resize(static_cast<std::size_t>(end - kept.begin()));
  return kept.size() == rows.size() ? rows.rows() : kept.share();
}

projector::projector(const std::vector<expression>& columns, const column_mask& wanted)
    : outputs_(columns.size()) {
  for (std::size_t i = 0; i < std::min(columns.size(), wanted.size()); ++i) {
    if (!wanted[i]) continue;
    outputs_[i].source = columns[i].as_column();
    if (!outputs_[i].source) outputs_[i].computed.emplace(columns[i]);
  }
}

batch projector::project(const batch& rows, row_failures& failures) {
  if (rows.empty()) return {};
  const batch given = without_idle_validity(rows);
  std::vector<column> columns(outputs_.size());
  bool computes = false;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i].source) columns[i] = given.column_at(*outputs_[i].source);
    computes = computes || outputs_[i].computed.has_value();
  }
  if (!computes && failures.empty()) return given.with_columns(std::move(columns));

  // Lining a computed column up with the shared ones costs by the rows stored.
  batch result = given;
  if (2 * given.size() < given.stored_rows()) {
    result = given.with_columns(std::move(columns)).compact();
    columns = result.columns();
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (!outputs_[i].computed) continue;
    columns[i] = outputs_[i].computed->evaluate(given, failures);
    if (result.size() < result.stored_rows()) {
      columns[i] = spread(columns[i], result.rows(), result.stored_rows());
    }
  }
  result = result.with_columns(std::move(columns));
  if (failures.empty()) return result;
  buffer<row_index> kept;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!has_failed(failures, given.rows()[i])) kept.push_back(result.rows()[i]);
  }
  return result.select(kept.share());
}

}  // namespace cep
