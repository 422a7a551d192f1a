#include "libcep/operators/changes/change_output.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "libcep/data/column_parts.hpp"
#include "libcep/operators/held_rows.hpp"
#include "libcep/state/batch_encoding.hpp"

namespace cep {
namespace {

/// Fewer changes than this are not worth netting before their tick.
constexpr std::size_t fewest_to_net = 4096;
constexpr std::size_t op_bytes = 2;

/// Some rows of a batch of changes, in the order in which users see them, each with its op.
class change_listing {
 public:
  explicit change_listing(const batch& changes)
      : changes_(changes),
        rows_(changes.size()),
        ops_(changes.size() * op_bytes),
        times_(changes.size()),
        ties_(changes.size()) {}

  void add(net_change net, position place) {
    if (net.before != no_row) add_row(net.before, net.after == no_row ? "-D" : "-U", place);
    if (net.after != no_row) add_row(net.after, net.before == no_row ? "+I" : "+U", place);
  }

  /// Instances may all emit at one position. `orders_signs` has their deletions merged first.
  batch finish(bool shows_op, bool orders_signs) && {
    rows_.resize(size_);
    ops_.resize(size_ * op_bytes);
    times_.resize(size_);
    ties_.resize(size_);
    row_order order{times_.share(), ties_.share()};
    if (orders_signs) {
      buffer<char> turns(size_);
      for (std::size_t i = 0; i < size_; ++i) turns[i] = ops_[i * op_bytes + 1] == 'D' ? 0 : 1;
      order.tie_keys = fixed_texts(turns.share(), 1);
    }
    std::vector<column> columns;
    if (shows_op) columns.push_back(fixed_texts(ops_.share(), op_bytes));
    const bool is_whole = size_ == changes_.stored_rows() && std::ranges::is_sorted(rows_);
    for (const column& each : changes_.columns())
      columns.push_back(is_whole ? each : take(each, rows_));
    return {std::move(columns), std::move(order)};
  }

  bool empty() const { return size_ == 0; }

 private:
  void add_row(row_index row, const char* op, position place) {
    const std::size_t at = size_++;
    rows_[at] = row;
    times_[at] = place.time;
    ties_[at] = place.tie;
    std::memcpy(&ops_[at * op_bytes], op, op_bytes);
  }

  const batch& changes_;
  buffer<row_index> rows_;
  buffer<char> ops_;
  buffer<timestamp> times_;
  buffer<std::uint64_t> ties_;
  std::size_t size_ = 0;
};

}  // namespace

void change_output::add(const batch& changes, bool is_net, cause first,
                        std::span<const position> places, emitter& out) {
  if (!rules_.every) return emit_each_cause(changes, is_net, places, out);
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

void change_output::emit_each_cause(const batch& changes, bool is_net,
                                    std::span<const position> places, emitter& out) const {
  const std::span<const row_index> all = changes.rows();
  const std::uint64_t* const marks = changes.order().ties.data();
  const buffer<std::uint32_t> undone = undone_retractions(changes);
  const std::uint32_t* next_undone = undone.begin();
  change_netter netter(changes, is_net);
  change_listing listing(changes);
  for (std::size_t first = 0, end = 1; first < all.size(); first = end++) {
    const row_index one = all[first];
    const cause by = cause_in(marks[one]);
    while (end < all.size() && cause_in(marks[all[end]]) == by) ++end;
    const row_index last = all[end - 1];
    const bool begins_by_retracting = sign_in(marks[one]) == change_sign::retraction;
    while (next_undone != undone.end() && *next_undone < first) ++next_undone;
    // Most causes make one change, or one update, and need no netting.
    if (one == last) {
      listing.add(begins_by_retracting ? net_change{.before = one} : net_change{.after = one},
                  places[by]);
    } else if (end - first == 2 && begins_by_retracting && marks[one] != marks[last] &&
               id_of(changes, one) == id_of(changes, last)) {
      if (next_undone == undone.end() || *next_undone != first)
        listing.add({one, last}, places[by]);
    } else {
      for (const net_change each : netter.by_value(all.subspan(first, end - first)))
        listing.add(each, places[by]);
    }
  }
  if (!listing.empty()) out.emit(0, std::move(listing).finish(rules_.shows_op, false));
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
  change_netter netter(all);
  for (const net_change& each : netter.by_id(all.rows())) {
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
  change_netter netter(all);
  change_listing listing(all);
  for (const net_change each : netter.by_value(all.rows())) listing.add(each, place);
  if (!listing.empty()) out.emit(0, std::move(listing).finish(rules_.shows_op, true));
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
    if (const batch rows = with_own_columns(read_batch(in)); !rows.empty()) wait(rows);
  }
}

batch change_output::with_own_columns(const batch& rows) const {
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
    columns.push_back(null_column(each.type, rows.size()));
  }
  return rows.with_columns(std::move(columns));
}

}  // namespace cep
