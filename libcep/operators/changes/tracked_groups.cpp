#include "libcep/operators/changes/tracked_groups.hpp"

#include <utility>

#include "libcep/operators/held_value.hpp"

namespace cep {
namespace {

void write_shown_row(const batch& rows, row_index row, encoder& out) {
  out.write(rows.times()[row]);
  out.write_text(id_of(rows, row));
  for (const column& each : rows.columns()) {
    held_value held;
    held.assign({&each, row});
    held.save(out);
  }
}

}  // namespace

tracked_groups::tracked_groups(keyed_operator& groups, std::uint64_t tag,
                               std::function<batch(std::span<const key_id>)> show)
    : groups_(groups), tag_(tag), show_(std::move(show)) {
  groups_.report_to(*this);
}

void tracked_groups::write_records(std::span<const record_id> ids, block_writer& out) const {
  const buffer<partition_key> digests = groups_.keys().partitions(ids);
  const batch shown = show_(ids);
  std::size_t next = 0;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    groups_.save_key(ids[i], step_writer::begin(out.add(ids[i], digests[i]), tag_, false));
    const auto shows_more = [&] {
      return next < shown.size() && cause_of(shown, shown.rows()[next]) == i;
    };
    if (!shows_more()) continue;
    encoder& entry = out.add(ids[i], digests[i]);
    entry.write(shown_rows_tag);
    while (shows_more()) write_shown_row(shown, shown.rows()[next++], entry);
  }
  CEP_ASSERT(next == shown.size());
}

shown_row_loader::shown_row_loader(const schema& columns) {
  for (const field& each : columns) columns_.emplace_back(each.type);
}

void shown_row_loader::load(decoder& entry) {
  while (!entry.at_end()) {
    const auto time = entry.read<timestamp>();
    order_.add_to_id(entry.read_text());
    order_.end_row(change_mark(0, change_sign::insertion), time);
    for (column_builder& each : columns_) {
      held_value held;
      held.load(entry);
      held.append_to(each);
    }
  }
}

batch shown_row_loader::finish() {
  std::vector<column> columns;
  columns.reserve(columns_.size());
  for (column_builder& each : columns_) columns.push_back(each.finish());
  return {std::move(columns), order_.finish()};
}

}  // namespace cep
