#include "libcep/operators/changes/change_output.hpp"

#include <algorithm>
#include <utility>

#include "libcep/data/column_builder.hpp"
#include "libcep/operators/held_rows.hpp"
#include "libcep/state/batch_encoding.hpp"

namespace cep {
namespace {

/// Fewer changes than this are not worth netting before their tick.
constexpr std::size_t fewest_to_net = 4096;
constexpr std::size_t op_bytes = 2;

/// Text in which each row has so many bytes.
column fixed_texts(buffer<char>& bytes, std::size_t width) {
  buffer<std::uint32_t> offsets(bytes.size() / width + 1);
  for (std::size_t i = 0; i < offsets.size(); ++i)
    offsets[i] = static_cast<std::uint32_t>(i * width);
  return {data_type::varchar, bytes.share(), offsets.share()};
}

}  // namespace

void change_output::add(const batch& changes, cause first, std::span<const position> places,
                        emitter& out) {
  if (!rules_.every) {
    for (std::span<const row_index> rest = changes.rows(); !rest.empty();) {
      const std::size_t count = count_of_one_cause(changes, rest);
      list(changes, rest.first(count), places[cause_of(changes, rest[0])]);
      rest = rest.subspan(count);
    }
    return emit_listed(changes, out);
  }
  const auto time_of = [&](row_index row) { return places[cause_of(changes, row)].time; };
  advance(places[first].time, out);
  for (batch rest = changes; !rest.empty();) {
    advance(time_of(rest.rows().front()), out);
    begin_tick(time_of(rest.rows().front()));
    const auto in_tick = [&](row_index row) { return time_of(row) < *next_tick_; };
    const auto count = static_cast<std::size_t>(
        std::ranges::partition_point(rest.rows().subspan(1), in_tick) - rest.rows().begin());
    wait(rest.slice(0, count));
    rest = rest.slice(count, rest.size() - count);
  }
}

void change_output::begin_tick(timestamp now) {
  const std::int64_t length = rules_.every.value().count();
  const duration passed((to_nanos(now) % length + length) % length);
  next_tick_ = saturating_add(now, duration(length) - passed);
}

void change_output::wait(const batch& changes) {
  waiting_rows_ += changes.size();
  waiting_bytes_ += waiting_.emplace_back(changes.compact()).memory_bytes();
  if (waiting_rows_ < 2 * netted_rows_ + fewest_to_net) return;
  const batch all = concatenate(waiting_);
  buffer<row_index> kept;
  for (const net_change& each : netter_.by_id(all, all.rows())) {
    if (each.before != no_row) kept.push_back(each.before);
    if (each.after != no_row) kept.push_back(each.after);
  }
  waiting_ = {take(all, kept)};
  waiting_rows_ = netted_rows_ = kept.size();
  waiting_bytes_ = waiting_[0].memory_bytes();
}

void change_output::advance(timestamp now, emitter& out) {
  if (next_tick_ && *next_tick_ <= now) flush({}, {*next_tick_}, out);
}

void change_output::flush(const batch& changes, position place, emitter& out) {
  waiting_.push_back(changes);
  std::erase_if(waiting_, [](const batch& each) { return each.empty(); });
  const batch all = concatenate(std::exchange(waiting_, {}));
  waiting_rows_ = waiting_bytes_ = netted_rows_ = 0;
  next_tick_.reset();
  list(all, all.rows(), place);
  emit_listed(all, out, true);
}

void change_output::list(const batch& changes, std::span<const row_index> together,
                         position place) {
  const auto add_row = [&](row_index row, std::string_view op) {
    listed_.push_back(row);
    op.copy(ops_.extend(op_bytes), op_bytes);
    times_.push_back(place.time);
    ties_.push_back(place.tie);
  };
  if (together.size() == 1)
    return add_row(together[0], is_retraction(changes, together[0]) ? "-D" : "+I");
  for (const auto [before, after] : netter_.by_value(changes, together)) {
    if (before != no_row) add_row(before, after == no_row ? "-D" : "-U");
    if (after != no_row) add_row(after, before == no_row ? "+I" : "+U");
  }
}

/// Instances may all emit at one position. `orders_signs` has their deletions merged first.
void change_output::emit_listed(const batch& changes, emitter& out, bool orders_signs) {
  if (listed_.empty()) return;
  row_order order{times_.share(), ties_.share()};
  if (orders_signs) {
    buffer<char> turns(listed_.size());
    for (std::size_t i = 0; i < turns.size(); ++i) turns[i] = ops_[i * op_bytes + 1] == 'D' ? 0 : 1;
    order.tie_keys = fixed_texts(turns, 1);
  }
  std::vector<column> columns{fixed_texts(ops_, op_bytes)};
  if (!rules_.shows_op) columns.clear();
  const bool is_whole = listed_.size() == changes.stored_rows() && std::ranges::is_sorted(listed_);
  for (const column& each : changes.columns())
    columns.push_back(is_whole ? each : take(each, listed_));
  listed_.clear();
  out.emit(0, {std::move(columns), std::move(order)});
}

void change_output::save_columns(encoder& out) const { write_schema(out, columns_); }

void change_output::load_columns(decoder& in) { saved_columns_ = read_schema(in); }

void change_output::save_waiting(encoder& out) const {
  write_optional(out, next_tick_);
  write_list(out, waiting_, write_batch);
}

void change_output::load_waiting(decoder& in) {
  next_tick_ = read_optional<timestamp>(in);
  for (std::size_t left = in.read_count(); left > 0; --left) {
    if (const batch rows = load_rows(in); !rows.empty()) wait(rows);
  }
}

batch change_output::load_rows(decoder& in) const {
  const batch rows = read_batch(in);
  if (rows.empty()) return {};
  decoder::expect(rows.columns().size() == saved_columns_.size() && !rows.order().ties.empty() &&
                  rows.order().tie_keys.present());
  const bool has_same_types =
      std::ranges::equal(columns_, saved_columns_, {}, &field::type, &field::type);
  std::vector<column> columns;
  for (const field& each : columns_) {
    const auto index = has_same_types ? columns.size() : find_column(saved_columns_, each.name);
    if (index && saved_columns_[*index].type == each.type) {
      columns.push_back(rows.column_at(*index));
      decoder::expect(columns.back().present() && columns.back().type() == each.type);
      continue;
    }
    column_builder nulls(each.type);
    while (nulls.size() < rows.size()) nulls.append_null();
    columns.push_back(nulls.finish());
  }
  return rows.with_columns(std::move(columns));
}

}  // namespace cep
