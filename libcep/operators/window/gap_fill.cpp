#include "libcep/operators/window/gap_fill.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "libcep/data/column_builder.hpp"
#include "libcep/data/decimal.hpp"
#include "libcep/data/dynamic.hpp"
#include "libcep/data/row_key.hpp"
#include "libcep/operators/key_table.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/operators/window/window_grid.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

using raw_row = std::vector<std::optional<std::string>>;

/// `from` and `done` parts in `whole` of the way on to `to`, rounded half away from zero.
unscaled part_way(unscaled from, unscaled to, unscaled done, unscaled whole) {
  // Each is divided first, so that nothing overflows.
  const unscaled rest = from % whole * (whole - done) + to % whole * done;
  const unscaled below = from / whole * (whole - done) + to / whole * done + rest / whole;
  const unscaled twice = 2 * (rest % whole);
  if (twice > whole || (twice == whole && below >= 0)) return below + 1;
  return twice < -whole || (twice == -whole && below <= 0) ? below - 1 : below;
}

/// Nothing for a type that is no number or time.
std::optional<std::string> interpolated(data_type type, std::string_view from, std::string_view to,
                                        unscaled done, unscaled whole) {
  const auto between = [&](double first, double last) {
    return first + (last - first) * static_cast<double>(done) / static_cast<double>(whole);
  };
  std::string raw;
  if (type == data_type::real) {
    append_raw(raw, between(from_raw<double>(from), from_raw<double>(to)));
  } else if (type == number_type) {
    dynamic_number::of(between(dynamic_number::read(from).real, dynamic_number::read(to).real))
        .append_to(raw);
  } else if (holds_integers(type) || is_decimal(type)) {
    append_unscaled(raw, part_way(unscaled_of(from), unscaled_of(to), done, whole), type);
  } else {
    return std::nullopt;
  }
  return raw;
}

class gap_fill_stage final : public stage {
 public:
  gap_fill_stage(const gap_fill_spec& spec, window_grid grid)
      : spec_(spec), grid_(std::move(grid)), keys_(spec.window.input, spec.window.keys) {
    for (const field& each : spec.window.input) columns_.emplace_back(each.type);
  }

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    rows_ = rows;
    next_row_ = 0;
    ids_ = keys_.insert(rows, spec_.window.keys);
    series_.resize(keys_.id_limit());
    resume(out);
  }

  void on_time(position frontier, emitter& out) override {
    if (frontier.time < end_of_input) time_ = std::max(time_, frontier.time);
    resume(out);
  }

  void on_end(timestamp last, emitter& out) override {
    if (last < end_of_input) time_ = std::max(time_, last + duration(1));
    resume(out);
  }

  pending_work pending() const override {
    return has_rows() || next_end_ < time_ ? pending_work::ready : pending_work::none;
  }

  void resume(emitter& out) override {
    while (times_.size() < std::max<std::size_t>(out.budget(), 1)) {
      if (next_end_ < (has_rows() ? time_of_row() : time_)) {
        close_next_key();
      } else if (has_rows()) {
        take_row();
      } else {
        break;
      }
    }
    if (!times_.empty()) out.emit(0, finish_results());
  }

  position frontier(std::size_t /*output*/, position input) const override {
    return {std::min(next_end_, has_rows() ? time_of_row() : input.time)};
  }

  void save(state_writer& out) const override {
    keys_.save_each(out, [&](key_id key, encoder& entry) {
      entry.write(series_[key].latest_end);
      entry.write(series_[key].next);
      for (const auto& each : series_[key].latest) {
        entry.write(each.has_value());
        if (each) entry.write_text(*each);
      }
    });
  }

  void load(decoder& entry) override {
    const key_id key = keys_.load(entry);
    series_.resize(keys_.id_limit());
    series& own = series_[key] = {entry.read<timestamp>(), entry.read<time_window>()};
    for (std::size_t i = 0; i < columns_.size(); ++i)
      own.latest.push_back(entry.read<bool>() ? std::optional(read_string(entry)) : std::nullopt);
    add_key(key);
  }

  std::size_t state_bytes() const override {
    return keys_.memory_bytes() +
           series_.size() * (sizeof(series) + columns_.size() * sizeof(raw_row::value_type));
  }

 private:
  /// One key's results.
  struct series {
    timestamp latest_end;
    /// The first window for which it has given none.
    time_window next;
    /// Empty before its first.
    raw_row latest;
  };

  bool is_linear() const { return spec_.window.fill == gap_filling::linear; }
  bool has_rows() const { return next_row_ < rows_.size(); }
  timestamp time_of_row() const { return rows_.times()[rows_.rows()[next_row_]]; }

  void add_key(key_id key) {
    if (is_linear()) return;
    in_order_.push_back(key);
    is_sorted_ = false;
    next_end_ = std::min(next_end_, series_[key].next.end);
  }

  /// A linear gap before the row is filled first, by one window in each call.
  void take_row() {
    const key_id key = ids_[next_row_];
    const timestamp end = time_of_row();
    series& own = series_[key];
    const bool is_new = own.latest.empty();
    if (is_linear() && !is_new && own.next.end < end) return add_result(key, end);
    own.latest.resize(columns_.size());
    for (std::size_t i = 0; i < columns_.size(); ++i)
      own.latest[i] = raw_at(rows_.column_at(i), rows_.rows()[next_row_]);
    own.latest_end = end;
    own.next = grid_.first_ending_after(end - duration(1));
    ++next_row_;
    if (is_new) add_key(key);
    if (is_linear()) add_result(key, end);
  }

  void close_next_key() {
    if (!std::exchange(is_sorted_, true)) {
      buffer<row_index> order = sorted_order(keys_.encoded(in_order_));
      for (row_index& index : order) index = in_order_[index];
      in_order_.assign(order.begin(), order.end());
    }
    const key_id key = in_order_[closed_keys_++];
    if (series_[key].next.end == next_end_) add_result(key, next_end_);
    if (closed_keys_ < in_order_.size()) return;
    closed_keys_ = 0;
    next_end_ = grid_.first_ending_after(next_end_).end;
  }

  /// Gives the key's result for its next window.
  void add_result(key_id key, timestamp place) {
    series& own = series_[key];
    const time_window window = std::exchange(own.next, grid_.first_ending_after(own.next.end));
    const bool is_gap = window.end != own.latest_end;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      column_builder& out = columns_[i];
      const auto put = [&](const std::optional<std::string>& raw) {
        raw ? out.append_raw(*raw) : out.append_null();
      };
      switch (is_gap ? spec_.parts[i] : result_part::key) {
        case result_part::start: out.append(window.start); break;
        case result_part::end: out.append(window.end); break;
        case result_part::time: out.append(window.end - duration(1)); break;
        case result_part::key: put(own.latest[i]); break;
        case result_part::count: out.append(0); break;
        case result_part::value: put(value_in_gap(own, i, window.end)); break;
      }
    }
    times_.push_back(place);
  }

  std::optional<std::string> value_in_gap(const series& own, std::size_t index,
                                          timestamp end) const {
    const std::optional<std::string>& before = own.latest[index];
    if (!is_linear()) return spec_.window.fill == gap_filling::previous ? before : std::nullopt;
    const raw_value after = raw_at(rows_.column_at(index), rows_.rows()[next_row_]);
    if (!before || !after) return std::nullopt;
    const unscaled start = to_nanos(own.latest_end);
    return interpolated(columns_[index].type(), *before, *after, to_nanos(end) - start,
                        to_nanos(time_of_row()) - start);
  }

  batch finish_results() {
    const std::size_t count = times_.size();
    std::vector<column> columns;
    columns.reserve(columns_.size());
    for (column_builder& each : columns_) columns.push_back(each.finish());
    row_order order{times_.share(), buffer<std::uint64_t>(count, 0).share()};
    if (!spec_.window.keys.empty())
      order.tie_keys = encode_keys(columns, all_rows(count), ascending(spec_.window.keys));
    return {std::move(columns), std::move(order)};
  }

  gap_fill_spec spec_;
  window_grid grid_;
  key_table keys_;
  /// By key.
  std::vector<series> series_;

  /// These are unused if it is linear. The end of the next window to close, the keys that it has,
  /// and for how many of them it has closed.
  timestamp next_end_ = end_of_time;
  std::vector<key_id> in_order_;
  bool is_sorted_ = true;
  std::size_t closed_keys_ = 0;
  /// No earlier result follows the batch in hand.
  timestamp time_ = start_of_time;

  batch rows_;
  std::span<const key_id> ids_;
  std::size_t next_row_ = 0;
  std::vector<column_builder> columns_;
  buffer<timestamp> times_;
};

}  // namespace

std::uint64_t gap_fill_id(const gap_fill_spec& spec, const column_ids& input) {
  return stable_hash("fill", hash_shape(spec.window.shape), spec.window.fill, spec.parts, input);
}

stage_plan plan_gap_fill(const gap_fill_spec& spec, column_ids ids) {
  const window_spec& window = spec.window;
  const std::optional<window_grid> grid = window_grid::of(window, spec.limits);
  CEP_ASSERT(grid.has_value());
  const bool is_linear = window.fill == gap_filling::linear;
  stage_plan plan = keyed_plan(is_linear ? without_times(window.input) : window.input,
                               tie_source::own, window.keys);
  pass_columns_on(plan, column_mask(window.input.size(), true));
  const char* const filling = is_linear                              ? "linearly"
                              : window.fill == gap_filling::previous ? "with the previous values"
                                                                     : "with NULL";
  plan.description = "fill the gaps of a " + describe(window) + " " + filling;
  plan.cost = 30;
  plan.identity = {.role = stage_role::stateful,
                   .state = gap_fill_id(spec, or_source_ids(std::move(ids), window.input))};
  plan.make = [spec, grid = *grid](const stage_context&) {
    return std::make_unique<gap_fill_stage>(spec, grid);
  };
  return plan;
}

}  // namespace cep
