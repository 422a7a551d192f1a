// OVER and LEAD on rows that can be taken back, or that come out of order. For each change, the
// plain operator works out the rows within its reach twice: as they were, and as they are.

#include <algorithm>
#include <utility>

#include "libcep/operators/changes/change_operator.hpp"
#include "libcep/operators/changes/live_keys.hpp"
#include "libcep/operators/changes/row_packer.hpp"
#include "libcep/operators/changes/row_pool.hpp"

namespace cep {
namespace {

/// How many rows before it, and after it, a row's results depend on.
struct frame_reach {
  std::size_t before = 0;
  std::size_t after = 0;
};

constexpr std::size_t whole_partition = SIZE_MAX / 4;

std::size_t reach_of(std::int64_t rows) {
  return std::min(static_cast<std::size_t>(rows), whole_partition);
}

frame_reach reach_of(const over_function& function) {
  if (const auto* lag = std::get_if<over_lag>(&function)) return {reach_of(lag->offset), 0};
  const auto* aggregate = std::get_if<over_aggregate>(&function);
  if (aggregate == nullptr) return {whole_partition, 0};
  const auto* rows = std::get_if<rows_frame>(&aggregate->frame);
  if (rows == nullptr) return {whole_partition, whole_partition};
  return {rows->preceding ? reach_of(*rows->preceding) : whole_partition, 0};
}

/// The plain operator. Its input has one more column, which tells one stretch of rows from another.
struct plain_over {
  stage_plan plan;
  std::vector<std::size_t> partition;
  frame_reach reach;
};

plain_over plain_over_of(const operator_setup& setup) {
  schema input = setup.input().columns;
  const std::vector<std::size_t> stretch{input.size()};
  input.push_back({"stretch", data_type::bigint});
  if (const auto* lead = std::get_if<lead_spec>(&setup.step().op)) {
    return {plan_lead(input, {stretch, lead->function}),
            lead->partition,
            {0, reach_of(lead->function.offset)}};
  }
  if (const auto* frame = std::get_if<following_spec>(&setup.step().op)) {
    // A RANGE frame goes by time, and so takes only rows that are final.
    CEP_ASSERT(frame->counts_rows);
    const std::size_t before =
        frame->start ? reach_of(std::max<std::int64_t>(-*frame->start, 0)) : whole_partition;
    return {plan_following(input, {stretch, frame->call, true, frame->start, frame->end}),
            frame->partition,
            {before, reach_of(frame->end)}};
  }
  const auto& over = std::get<over_spec>(setup.step().op);
  frame_reach reach;
  for (const over_function& each : over.functions) {
    reach = {std::max(reach.before, reach_of(each).before),
             std::max(reach.after, reach_of(each).after)};
  }
  return {plan_over({input, stretch, over.functions}), over.partition, reach};
}

class changing_over final : public change_operator {
 public:
  explicit changing_over(const operator_setup& setup)
      : plain_(plain_over_of(setup)),
        held_(columns_read(setup.program, setup.index, 0, setup.use().columns)),
        wanted_(setup.use().columns),
        warn_(setup.warn),
        packer_(setup.input().columns, setup.input().ids, held_),
        keys_(setup.input().columns, {plain_.partition}) {
    wanted_.insert(wanted_.begin() + std::ssize(held_), false);
  }

  batch apply(std::span<const batch> inputs, change_round& /*round*/) override {
    const batch& rows = inputs[0];
    if (rows.empty()) return {};
    const std::span<const key_id> ids = keys_.insert(rows);
    partitions_.resize(keys_.id_limit());
    for (std::size_t i = 0; i < rows.size(); ++i) take(partitions_[ids[i]], rows, rows.rows()[i]);
    for (const key_id key : ids) {
      if (partitions_[key].empty()) keys_.erase(key);
    }
    return finish();
  }

  timestamp advance(std::span<const timestamp> /*frontiers*/, timestamp /*clock*/) override {
    return start_of_time;
  }

  batch contents(std::span<const batch> /*inputs*/, change_round& round) override {
    for (const partition& held : partitions_)
      add_stretch(held, 0, held.size(), change_mark(round.first, change_sign::insertion));
    return finish();
  }

  void save(step_writer& out) override {
    packer_.save_layout(out.layout(0));
    keys_.save(out, [&](key_id key, encoder& entry) {
      for (const pool_index index : partitions_[key]) {
        entry.write_text(rows_[index].id());
        packer_.save(rows_[index].values(), entry);
      }
    });
  }

  void load_layout(std::size_t /*input*/, decoder& in) override { packer_.load_layout(in, warn_); }

  void load(std::size_t /*input*/, decoder& in) override {
    const key_id key = keys_.load(in);
    partitions_.resize(keys_.id_limit());
    while (!in.at_end()) {
      const std::string_view id = in.read_text();
      partitions_[key].push_back(rows_.add({packer_.load(id, in, rows_.bytes()), id.size()}));
    }
  }

  std::size_t state_bytes() const override {
    return keys_.memory_bytes() + keys_.size() * sizeof(partition) + rows_.memory_bytes();
  }

 private:
  struct ordered_row {
    /// Its id, and its packed values.
    std::string_view bytes;
    std::size_t id_size = 0;

    std::string_view id() const { return {bytes.data(), id_size}; }
    packed_row values() const { return bytes.data() + id_size; }
  };

  /// By id.
  using partition = std::vector<pool_index>;

  void take(partition& held, const batch& rows, row_index row) {
    const std::string_view id = id_of(rows, row);
    const auto place =
        std::ranges::partition_point(held, [&](pool_index each) { return rows_[each].id() < id; });
    const bool is_gone = is_retraction(rows, row);
    if (is_gone && (place == held.end() || rows_[*place].id() != id)) return;
    const auto index = static_cast<std::size_t>(place - held.begin());
    const std::size_t first = index - std::min(index, plain_.reach.after);
    const std::size_t end = index + plain_.reach.before;
    const cause by = cause_of(rows, row);
    add_stretch(held, first, end + (is_gone ? 1 : 0), change_mark(by, change_sign::retraction));
    if (is_gone) {
      rows_.remove(*place);
      held.erase(place);
    } else {
      held.insert(place, rows_.add({packer_.pack(id, rows, row, rows_.bytes()), id.size()}));
    }
    add_stretch(held, first, end + (is_gone ? 0 : 1), change_mark(by, change_sign::insertion));
  }

  /// Asks for the results of the rows from `first` to before `end`.
  void add_stretch(const partition& held, std::size_t first, std::size_t end, std::uint64_t mark) {
    end = std::min(end, held.size());
    if (first >= end) return;
    ++stretches_;
    const std::size_t reached = std::min(end + plain_.reach.after, held.size());
    for (std::size_t i = first - std::min(first, plain_.reach.before); i < reached; ++i) {
      if (i >= first && i < end) asked_.push_back(static_cast<row_index>(values_.size()));
      values_.push_back(rows_[held[i]].values());
      stretch_of_row_.push_back(stretches_);
      order_.add_to_id(rows_[held[i]].id());
      order_.end_row(mark, end_of_input);
    }
  }

  batch finish() {
    batch changes;
    if (!values_.empty()) {
      std::vector<column> columns = packer_.unpack(values_, held_);
      columns.emplace_back(data_type::bigint, stretch_of_row_.share());
      const batch given(std::move(columns), {buffer<timestamp>(values_.size(), {}).share()});
      columns = run_to_end(plain_.plan, given, wanted_).columns();
      columns.erase(columns.begin() + std::ssize(held_));
      changes = batch(std::move(columns), order_.finish()).select(asked_.share());
    }
    values_.clear();
    rows_.sweep();
    return changes;
  }

  plain_over plain_;
  column_mask held_;
  /// Of the plain operator's columns.
  column_mask wanted_;
  std::function<void(const std::string&)> warn_;
  row_packer packer_;
  live_keys keys_;
  std::vector<partition> partitions_;
  row_pool<ordered_row> rows_;

  std::int64_t stretches_ = 0;
  std::vector<packed_row> values_;
  buffer<std::int64_t> stretch_of_row_;
  buffer<row_index> asked_;
  change_order order_;
};

}  // namespace

std::unique_ptr<change_operator> make_changing_over(const operator_setup& setup) {
  return std::make_unique<changing_over>(setup);
}

}  // namespace cep
