#include <utility>

#include "libcep/operators/source/instances/instance_stages.hpp"
#include "libcep/operators/source/instances/sequencer.hpp"

namespace cep {
namespace {

class partition_sequencer final : public sequencer {
 public:
  partition_sequencer(const sequencing& rules, const stage_context& context)
      : sequencer(rules, context), current_(rules.instance) {
    // The watermark has to wait for this instance before it has even reached its broker.
    place_ = {start_of_time, rules.instance};
    add_control({control_kind::split_turn, {}, current_});
  }

  void on_time(position /*frontier*/, emitter& out) override { send({}, {}, out); }
  position frontier(std::size_t /*output*/, position input) const override {
    return {input.time, input.time == start_of_time ? 0 : rules_.instance};
  }

 private:
  void steer(const control_record& control, timestamp arrival, emitter& out) override {
    place_.time = arrival;
    if (control.kind == control_kind::split_turn) current_ = control.split;
    if (control.kind != control_kind::idle_tick || completes_idle_step()) add_control(control);
    send({}, {}, out);
  }

  /// A tick counts only while every partition is idle, so one instance gives them for all.
  bool completes_idle_step() {
    const duration step = rules_.source.time.idle_step;
    if (step == duration(0) || rules_.instance > 0) return false;
    silence_ += instance_beat(step);
    if (silence_ < step) return false;
    silence_ -= step;
    return true;
  }

  void take(const batch& rows, const shared_span<timestamp>& times, emitter& out) override {
    place_.time = rows.times().front();
    silence_ = {};
    // Another instance may have had a turn since.
    add_control({control_kind::split_turn, {}, current_});
    for (const row_index row : rows.rows()) add_row(row);
    send(rows, times, out);
  }

  void save_own(encoder& out) const override {
    out.write(current_);
    out.write(silence_);
  }

  void load_own(decoder& in) override {
    current_ = in.read<std::uint64_t>();
    silence_ = in.read<duration>();
  }

  std::uint64_t current_;
  duration silence_{0};
};

}  // namespace

stage_plan plan_partition_sequencer(std::uint32_t instance, const ordering_setup& source,
                                    const schema& parsed) {
  sequencing rules{instance, source};
  stage_plan plan = plan_sequencing(rules, parsed);
  plan.make = [rules](const stage_context& context) {
    return std::make_unique<partition_sequencer>(rules, context);
  };
  return plan;
}

}  // namespace cep
