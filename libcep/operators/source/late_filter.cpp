#include "libcep/operators/source/late_filter.hpp"

#include <utility>

#include <fmt/core.h>

#include "libcep/data/format_value.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/operators/held_rows.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/operators/source/event_times.hpp"

namespace cep {
namespace {

constexpr std::uint64_t shown_late_rows = 5;

class late_filter_stage final : public stage {
 public:
  late_filter_stage(late_filter filter, time_unit unit, const stage_context& context)
      : filter_(std::move(filter)), unit_(unit), late_(context, filter_.reason) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    const shared_span<timestamp> own = event_times(rows.column_at(filter_.time_column), unit_);
    const batch all =
        filter_.shows_time ? with_more_columns(rows, {{data_type::timestamp, own}}) : rows;
    buffer<row_index> kept;
    for (const row_index row : rows.rows()) {
      const timestamp watermark = rows.times()[row];
      if (own[row] >= watermark || own[row] >= filter_.earliest(watermark)) {
        kept.push_back(row);
      } else {
        late_.add(own[row], watermark);
      }
    }
    out.emit(0, kept.size() == rows.size() ? all : all.select(kept.share()));
  }

  void save(state_writer& out) const override { late_.save(out); }
  void load(decoder& entry) override { decoder::expect(late_.load(entry)); }
  stage_report report() const override { return late_.report(); }

 private:
  late_filter filter_;
  time_unit unit_;
  late_tally late_;
};

}  // namespace

late_tally::late_tally(const stage_context& context, std::string reason)
    : reason_(std::move(reason)),
      instance_(context.instance),
      is_strict_(context.options.strict),
      warn_(context.warn) {}

void late_tally::add(timestamp own_time, timestamp watermark) {
  if (++count_ > shown_late_rows && !is_strict_) return;
  const std::string line = fmt::format("late: the row of {} came at the watermark {}, {}",
                                       format_value(own_time), format_value(watermark), reason_);
  if (is_strict_) throw run_error(line);
  if (warn_) warn_(line);
}

// It is written as ids are, since that tells its entry from those of a stage's keys.
void late_tally::save(state_writer& out) const {
  if (count_ > 0) write_ids(out.keyed(partition_key{instance_}), {count_});
}

bool late_tally::load(decoder& entry) {
  const std::optional<column_ids> counts = read_ids(entry);
  for (const std::uint64_t each : counts.value_or(column_ids())) count_ += each;
  return counts.has_value();
}

stage_plan plan_late_filter(const schema& input, const late_filter& filter) {
  schema output = input;
  if (filter.shows_time) output.push_back({"own_time", data_type::timestamp});
  stage_plan plan = keyed_plan(std::move(output), tie_source::inherited, {});
  pass_columns_on(plan, mask_of(input, std::vector{filter.time_column}));
  plan.cost = 2;
  plan.identity.role = stage_role::stateless;
  const time_unit unit = input[filter.time_column].time.value_or(time_attribute()).unit;
  plan.make = [filter, unit](const stage_context& context) {
    return std::make_unique<late_filter_stage>(filter, unit, context);
  };
  return plan;
}

}  // namespace cep
