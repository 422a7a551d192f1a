#include "libcep/operators/rules/rule_results.hpp"

#include <algorithm>

#include "libcep/operators/rejected_rows.hpp"

namespace cep::rule_sets {

void rule_results::add(const batch& rows, std::span<const std::uint32_t> members,
                       std::uint32_t depth) {
  CEP_ASSERT(taken_ == 0);
  const auto piece = static_cast<std::uint32_t>(pieces_.size());
  pieces_.push_back(rows);
  for (const row_index row : rows.rows()) {
    const position place = rows.position_at(row);
    for (const std::uint32_t member : members)
      entries_.push_back({place, member, depth, piece, row});
  }
}

template <class Append>
batch rule_results::take(batch_builder rows, std::size_t most, const tie_finder& tie_of,
                         const Append& append) {
  if (taken_ == 0 && !std::is_sorted(entries_.begin(), entries_.end())) {
    std::sort(entries_.begin(), entries_.end());
  }
  for (; taken_ < entries_.size() && rows.size() < most; ++taken_) {
    const entry& next = entries_[taken_];
    append(next, rows);
    rows.end_row({next.place.time, tie_of(next.place.tie)});
  }
  if (taken_ == entries_.size()) {
    pieces_.clear();
    entries_.clear();
    taken_ = 0;
  }
  return rows.finish();
}

batch rule_results::take_rows(std::size_t most, const tie_finder& tie_of) {
  const auto append = [&](const entry& next, batch_builder& rows) {
    const auto& [planned, places] = group_.members[next.member];
    rows.column_at(group_.name_column).append(std::string_view(planned->name));
    for (std::size_t i = 0; i < places.size(); ++i) {
      rows.column_at(places[i]).append_row(pieces_[next.piece].column_at(i), next.row);
    }
    if (places.size() + 1 == group_.output.size()) return;
    for (std::size_t i = 0; i < group_.output.size(); ++i) {
      column_builder& values = rows.column_at(i);
      if (values.size() > rows.size()) continue;
      i < group_.name_column ? values.append(std::string_view("+I")) : values.append_null();
    }
  };
  return take(batch_builder(group_.output), most, tie_of, append);
}

/// A step that several rules share knows the file and line of only one.
batch rule_results::take_rejected(std::size_t most, const tie_finder& tie_of) {
  const schema columns = rejected_output(tie_source::none).columns;
  const auto append = [&](const entry& next, batch_builder& rows) {
    const rule& planned = *group_.members[next.member].planned;
    rows.column_at(0).append(std::string_view(planned.file));
    rows.column_at(1).append(planned.steps[next.depth].line);
    for (std::size_t i = 2; i < columns.size(); ++i) {
      rows.column_at(i).append_row(pieces_[next.piece].column_at(i), next.row);
    }
  };
  return take(batch_builder(columns), most, tie_of, append);
}

}  // namespace cep::rule_sets
