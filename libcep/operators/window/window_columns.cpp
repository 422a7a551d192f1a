// A window with no GROUP BY: each row goes out once for each window that holds it.
#include <algorithm>
#include <utility>

#include "libcep/operators/aggregate/state_array.hpp"
#include "libcep/operators/held_rows.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/operators/window/grouping_stage.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// A grid's windows are known in advance, so nothing is held.
class grid_columns_stage final : public stage {
 public:
  explicit grid_columns_stage(window_grid grid) : grid_(std::move(grid)) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    rows_ = rows;
    next_row_ = 0;
    resume(out);
  }

  pending_work pending() const override {
    return next_row_ < rows_.size() ? pending_work::ready : pending_work::none;
  }

  void resume(emitter& out) override {
    const std::size_t budget = std::max<std::size_t>(out.budget(), 1);
    buffer<row_index> picks;
    buffer<timestamp> starts;
    buffer<timestamp> ends;
    buffer<timestamp> times;
    while (next_row_ < rows_.size() && picks.size() < budget) {
      const row_index row = rows_.rows()[next_row_];
      if (rows_.times()[row] >= pane_end_) list_windows(rows_.times()[row]);
      for (; next_window_ < windows_.size() && picks.size() < budget; ++next_window_) {
        picks.push_back(row);
        starts.push_back(windows_[next_window_].start);
        ends.push_back(windows_[next_window_].end);
        times.push_back(ends.back() - duration(1));
      }
      if (next_window_ < windows_.size()) break;
      next_window_ = 0;
      ++next_row_;
    }
    out.emit(0, with_more_columns(take(rows_, picks), {{data_type::timestamp, starts.share()},
                                                       {data_type::timestamp, ends.share()},
                                                       {data_type::timestamp, times.share()}}));
  }

  position frontier(std::size_t /*output*/, position input) const override {
    return next_row_ < rows_.size() ? rows_.position_at(rows_.rows()[next_row_]) : input;
  }

 private:
  void list_windows(timestamp time) {
    check_window_range(time, grid_.longest());
    pane_end_ = grid_.pane_end(time);
    windows_.clear();
    for (time_window window = grid_.first_ending_after(time); window.start <= time;
         window = grid_.first_ending_after(window.end)) {
      windows_.push_back(window);
    }
  }

  window_grid grid_;
  /// The windows of the rows before pane_end_.
  std::vector<time_window> windows_;
  timestamp pane_end_ = start_of_time;

  batch rows_;
  std::size_t next_row_ = 0;
  std::size_t next_window_ = 0;
};

/// The aggregate that joins its texts end to end.
struct concatenation {
  std::string bytes;

  void add(std::string_view text) { bytes += text; }
  void merge(const concatenation& later) { bytes += later.bytes; }
  void remove(const concatenation& oldest) { bytes.erase(0, oldest.bytes.size()); }
  std::string_view result() const { return bytes; }
  void save(encoder& out) const { out.write_text(bytes); }
  void load(decoder& in) { bytes = in.read_text(); }
  std::size_t heap_bytes() const { return bytes.size(); }
};

/// Each row as one text: a byte, since there may be no columns, and then its values.
column pack(const batch& rows) {
  encoder bytes;
  buffer<std::uint32_t> offsets(1, 0);
  for (const row_index row : rows.rows()) {
    bytes.write(true);
    for (const column& values : rows.columns()) {
      held_value item;
      item.assign({&values, row});
      item.save(bytes);
    }
    offsets.push_back(static_cast<std::uint32_t>(bytes.bytes().size()));
  }
  buffer<char> text;
  text.append(bytes.bytes());
  return {data_type::varchar, text.share(), offsets.share()};
}

/// Takes windows whose last column is their packed rows, and emits those rows.
class unpacker final : public emitter {
 public:
  unpacker(const schema& columns, std::size_t rows_per_window, emitter& out)
      : columns_(columns), rows_per_window_(rows_per_window), out_(out) {}

  void emit(std::size_t output, batch windows) override {
    std::vector<column_builder> builders;
    for (const field& each : columns_) builders.emplace_back(each.type);
    buffer<row_index> window_of_row;
    for (const row_index window : windows.rows()) {
      for (decoder in(windows.columns().back().text(window)); !in.at_end();) {
        unpack_row(in, builders);
        window_of_row.push_back(window);
      }
    }
    const auto bounds_end = windows.columns().end() - 1;
    const batch bounds = take(windows.with_columns({bounds_end - 3, bounds_end}), window_of_row);
    std::vector<column> values;
    values.reserve(builders.size());
    for (column_builder& builder : builders) values.push_back(builder.finish());
    out_.emit(output, with_more_columns(bounds.with_columns(std::move(values)), bounds.columns()));
  }

  std::size_t budget() const override { return out_.budget() / rows_per_window_; }

 private:
  static void unpack_row(decoder& in, std::vector<column_builder>& builders) {
    in.read<bool>();
    for (column_builder& builder : builders) {
      held_value item;
      item.load(in);
      item.append_to(builder);
    }
  }

  const schema& columns_;
  std::size_t rows_per_window_;
  emitter& out_;
};

/// The bounds of a session or a row window are known only when it closes. Until then its rows are
/// held, packed, by the stage that would aggregate them.
class collecting_stage final : public stage, public incremental_saving {
 public:
  collecting_stage(schema columns, std::size_t rows_per_window, std::unique_ptr<stage> windows)
      : columns_(std::move(columns)),
        rows_per_window_(rows_per_window),
        windows_(std::move(windows)) {}

  void on_batch(std::size_t input, const batch& rows, emitter& out) override {
    const batch stored = rows.compact();
    unpacker to(columns_, rows_per_window_, out);
    windows_->on_batch(input, with_more_columns(stored, {pack(stored)}), to);
  }
  void on_time(position frontier, emitter& out) override {
    unpacker to(columns_, rows_per_window_, out);
    windows_->on_time(frontier, to);
  }
  void on_end(timestamp last, emitter& out) override {
    unpacker to(columns_, rows_per_window_, out);
    windows_->on_end(last, to);
  }
  void resume(emitter& out) override {
    unpacker to(columns_, rows_per_window_, out);
    windows_->resume(to);
  }

  pending_work pending() const override { return windows_->pending(); }
  position frontier(std::size_t output, position input) const override {
    return windows_->frontier(output, input);
  }
  void save(state_writer& out) const override { windows_->save(out); }
  void load(decoder& entry) override { windows_->load(entry); }
  std::vector<change_tracker*> trackers() override { return groups().trackers(); }
  void save_untracked(state_writer& out) const override { groups().save_untracked(out); }
  void inherit(collecting_stage& previous) { groups().inherit(previous.groups()); }
  std::size_t state_bytes() const override { return windows_->state_bytes(); }
  stage_report report() const override { return windows_->report(); }

 private:
  grouping_stage& groups() const { return dynamic_cast<grouping_stage&>(*windows_); }

  schema columns_;
  std::size_t rows_per_window_;
  std::unique_ptr<stage> windows_;
};

stage_plan plan_grid_columns(const window_spec& window, const window_grid& grid) {
  schema output = window.input;
  schema bounds = window_fields();
  bounds[0].time = {.lag = grid.longest()};
  output.insert(output.end(), bounds.begin(), bounds.end());
  stage_plan plan = keyed_plan(std::move(output), tie_source::inherited, {});
  pass_columns_on(plan, column_mask(window.input.size()));
  plan.identity.role = stage_role::stateless;
  plan.make = [grid](const stage_context&) { return std::make_unique<grid_columns_stage>(grid); };
  return plan;
}

stage_plan plan_collected_columns(const window_spec& window, const engine_options& options,
                                  const column_ids& ids) {
  window_spec packed = window;
  packed.input.push_back({"rows", data_type::varchar});
  column_ids packed_ids = ids;
  packed_ids.push_back(stable_hash("packed", ids));
  const aggregate_call collect{
      "rows", aggregate_of<concatenation>(data_type::varchar), {window.input.size()}};
  stage_plan plan = plan_window_aggregate(packed, {collect}, options, std::move(packed_ids));
  // Rows are packed by the places of their columns, so the state depends on all of those.
  plan.identity = {.role = stage_role::stateful,
                   .state = stable_hash("rows of", plan.identity.state, ids)};
  add_held_columns(window.input, ids, column_mask(ids.size(), true), plan.identity);
  plan.inherit = inherit_as<collecting_stage>;

  schema& output = plan.outputs[0].columns;
  const schema bounds(output.end() - 4, output.end() - 1);
  output = without_times(window.input);
  output.insert(output.end(), bounds.begin(), bounds.end());
  column_mask needed = mask_of(window.input, window.keys);
  if (window.own_time) needed[*window.own_time] = true;
  pass_columns_on(plan, needed);
  const auto* rows = std::get_if<row_window>(&window.shape);
  plan.make = [columns = window.input, make_windows = plan.make,
               size = rows != nullptr ? rows->size : 1](const stage_context& context) {
    return std::make_unique<collecting_stage>(columns, static_cast<std::size_t>(size),
                                              make_windows(context));
  };
  return plan;
}

}  // namespace

stage_plan plan_window_columns(const window_spec& window, const engine_options& options,
                               column_ids ids) {
  ids = or_source_ids(std::move(ids), window.input);
  const std::optional<window_grid> grid = window_grid::of(window, options);
  stage_plan plan =
      grid ? plan_grid_columns(window, *grid) : plan_collected_columns(window, options, ids);
  plan.description = "each row with its " + describe(window);
  if (!grid) plan.definition = plan.description + describe_types(window.input);
  plan.cost = grid ? 5 : 50;
  return plan;
}

}  // namespace cep
