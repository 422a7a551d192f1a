#include "libcep/formats/chunk_parser.hpp"

#include <algorithm>
#include <map>

#include "libcep/data/column_builder.hpp"

namespace cep {

chunk_parser::chunk_parser(const parse_request& request) : wanted_(request.wanted) {
  CEP_ASSERT(wanted_.size() == request.columns.size());
  CEP_ASSERT(wanted_.size() == request.layout.columns.size());
  for (std::size_t i = 0; i < wanted_.size(); ++i) {
    if (!wanted_[i]) continue;
    cells_.emplace_back(request.columns[i], request.layout.columns[i], request.layout.repairs_text,
                        *request.options);
    if (i < request.spare.size() && request.spare[i]) cells_.back().make_spare();
  }
  constexpr std::size_t max_cells = std::size_t{1} << 21U;
  max_rows_ = request.limits_rows ? 1 + max_cells / (cells_.size() + 1) : SIZE_MAX;
}

void chunk_parser::defer(const column_mask& columns) {
  if (!can_defer()) return;
  auto cell = cells_.begin();
  for (std::size_t i = 0; i < wanted_.size(); ++i) {
    if (wanted_[i]) cell++->set_deferred(!columns.empty() && columns[i]);
  }
}

parsed_chunk chunk_parser::parse(const shared_span<char>& text) {
  // Room for a few more rows than the last chunk's density suggests saves growing every column.
  const double expected_rows = static_cast<double>(text.size()) * rows_per_byte_ * 1.03;
  start(std::min(static_cast<std::size_t>(expected_rows) + 1, max_rows_));
  parse_records({text.data(), text.size()});
  const auto [records, covered] =
      std::exchange(unpacked_, std::nullopt).value_or(std::pair(text, std::size_t{ends_.back()}));
  rows_per_byte_ = static_cast<double>(rows()) / static_cast<double>(covered);
  parsed_chunk parsed = finish(records);
  parsed.covered = covered;
  return parsed;
}

parsed_chunk chunk_parser::set_aside(const shared_span<char>& text, const control_record& control) {
  start(1);
  add_control_row(text.size(), control);
  return finish(text);
}

void chunk_parser::add_control(std::size_t row, const control_record& control) {
  controls_.emplace_back(row, encode_control(control));
}

void chunk_parser::reject_misfit(const cell_column& cell, std::size_t row, std::string_view text) {
  add_control(row, rejected_for(cell.misfit(text)));
}

void chunk_parser::add_control_row(std::size_t end, const control_record& control) {
  for (cell_column& cell : cells_) cell.set_null(rows());
  add_control(rows(), control);
  *add_rows(1) = static_cast<std::uint32_t>(end);
}

void chunk_parser::start(std::size_t expected_rows) {
  ends_.reserve(expected_rows + 1);
  ends_.push_back(0);
  for (cell_column& cell : cells_) cell.reserve(expected_rows);
}

parsed_chunk chunk_parser::finish(const shared_span<char>& text) {
  parsed_chunk parsed{std::vector<column>(wanted_.size())};
  auto cell = cells_.begin();
  std::map<std::size_t, std::uint64_t> repeated;
  for (std::size_t i = 0; i < wanted_.size(); ++i) {
    if (!wanted_[i]) continue;
    if (cell->is_deferred()) {
      parsed.deferred.push_back({i, cell++->finish_validity(rows())});
      continue;
    }
    parsed.columns[i] = cell->finish(rows());
    for (const std::size_t row : cell->take_repeated_rows()) repeated[row] |= column_bit(i);
    if (auto first = cell->is_spare() ? std::nullopt : cell->find_first_value(parsed.columns[i]))
      notices_.push_back(*std::move(first));
    ++cell;
  }
  for (const auto& [row, bits] : repeated)
    add_control(row, {control_kind::repeated_hour, {}, bits});
  for (auto& [row, said] : std::exchange(notices_, {}))
    add_control(row, {control_kind::notice, std::move(said)});
  parsed.controls = finish_controls();
  const std::size_t bytes = ends_.back();
  parsed.raw = {data_type::varchar, text.slice(0, bytes), ends_.share()};
  return parsed;
}

column chunk_parser::finish_controls() {
  if (controls_.empty()) {
    if (zeros_.size() <= rows()) zeros_ = buffer<std::uint32_t>(2 * rows() + 1, 0).share();
    return {data_type::varchar, shared_span<char>(), zeros_.slice(0, rows() + 1)};
  }
  std::vector<std::string_view> by_row(rows());
  for (const auto& [row, control] : controls_) {
    // A row's number of lines is told by any other record as well.
    if (by_row[row].empty() || from_raw<control_kind>(by_row[row]) == control_kind::spans_lines)
      by_row[row] = control;
  }
  column_builder controls(data_type::varchar);
  for (const std::string_view control : by_row) controls.append(control);
  controls_.clear();
  return controls.finish();
}

}  // namespace cep
