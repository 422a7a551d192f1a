#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "libcep/operators/source/instances/diverted_rows.hpp"
#include "libcep/operators/source/instances/instance_stages.hpp"
#include "libcep/operators/source/instances/sequencer.hpp"

namespace cep {
namespace {

/// Time moves on for the diverted rows after so many batches, so that few messages cross a link.
constexpr std::size_t batches_between_steps = 8;

class file_sequencer final : public sequencer {
 public:
  file_sequencer(const sequencing& rules, bool diverts, const stage_context& context)
      : sequencer(rules, context), diverts_(diverts) {}

  position frontier(std::size_t output, position /*input*/) const override {
    return output == diverted_output ? position{floor_} : position();
  }

 private:
  /// Its bytes are part of the stored format.
  struct open_file {
    /// When its next chunk is.
    timestamp due = start_of_time;
    timestamp highest = start_of_time;
    /// The source's watermark cannot pass this while the file is open.
    timestamp watermark = start_of_time;
  };

  void advance(open_file& file, timestamp time) const {
    file.highest = std::max(file.highest, time);
    file.watermark =
        std::max(file.watermark, saturating_add(file.highest, -rules_.source.time.delay));
  }

  void steer(const control_record& control, timestamp /*arrival*/, emitter& out) override {
    open_file& file = files_[control.split];
    if (control.kind == control_kind::split_turn) place_ = {file.due, control.split + 1};
    if (control.kind == control_kind::split_ahead) {
      are_merged_ = true;
      advance(file, file.due = decoder(control.reason).read<timestamp>());
    }
    add_control(control);
    if (control.kind != control_kind::split_idle) return;
    files_.erase(control.split);
    step(out);
  }

  void take(const batch& rows, const shared_span<timestamp>& times, emitter& out) override {
    open_file& file = files_[place_.tie - 1];
    // Files that are read one after another have no watermarks of their own.
    const bool diverts = diverts_ && are_merged_;
    if (diverts && controls_of(rows).bytes().empty() && cannot_be_late(file, times.front()) &&
        std::ranges::is_sorted(times)) {
      advance(file, times.back());
      add_control(in_place_of({rows.size(), times.back()}));
      out.emit(diverted_output, with_times(rows, times));
    } else {
      const shared_span<row_index> diverted = sort_out(rows, times, file, diverts);
      if (!diverted.empty()) out.emit(diverted_output, with_times(rows, times).select(diverted));
      if (has_rows()) send(rows, times, out);
    }
    rows_since_step_ += rows.size();
    if (rows_since_step_ >= batches_between_steps * out.budget()) step(out);
  }

  static bool cannot_be_late(const open_file& file, timestamp time) {
    return time != start_of_time && time >= file.watermark;
  }

  /// Gives the rows that are diverted, and adds the others.
  shared_span<row_index> sort_out(const batch& rows, std::span<const timestamp> times,
                                  open_file& file, bool diverts) {
    const column& controls = controls_of(rows);
    buffer<row_index> diverted;
    diverted_rows stretch;
    const auto end_stretch = [&] {
      if (stretch.count > 0) add_control(in_place_of(std::exchange(stretch, {})));
    };
    for (const row_index row : rows.rows()) {
      const timestamp time = times[row];
      const std::string_view note = controls.text(row);
      if (diverts && note.empty() && cannot_be_late(file, time)) {
        diverted.push_back(row);
        stretch = {stretch.count + 1, std::max(stretch.highest, time)};
      } else {
        end_stretch();
        add_row(row);
      }
      if (time > file.highest && (note.empty() || keeps_row(decode_control(note).kind)))
        advance(file, time);
    }
    end_stretch();
    return diverted.share();
  }

  batch with_times(const batch& rows, const shared_span<timestamp>& times) const {
    std::vector<column> columns(rows.columns().data(), &rows.column_at(rules_.values.size()));
    columns.emplace_back(data_type::timestamp, times);
    return {std::move(columns), {buffer<timestamp>(rows.size(), floor_).share()}};
  }

  void step(emitter& out) {
    rows_since_step_ = 0;
    send({}, {}, out);
    const auto slowest = std::ranges::min_element(
        files_, {}, [](const auto& each) { return each.second.watermark; });
    if (slowest != files_.end()) floor_ = std::max(floor_, slowest->second.watermark);
  }

  void save_own(encoder& out) const override {
    out.write(are_merged_);
    out.write(floor_);
    write_list(out, files_, [](encoder& to, const auto& each) {
      to.write(each.first);
      to.write(each.second);
    });
  }

  void load_own(decoder& in) override {
    are_merged_ = in.read<bool>();
    floor_ = in.read<timestamp>();
    for (std::size_t left = in.read_count(); left > 0; --left) {
      open_file& file = files_[in.read<std::uint64_t>()];
      file = in.read<open_file>();
      // The delay may be shorter now.
      advance(file, start_of_time);
    }
  }

  bool diverts_;
  bool are_merged_ = false;
  std::map<std::uint64_t, open_file> files_;
  /// No diverted row lies below this.
  timestamp floor_ = start_of_time;
  std::size_t rows_since_step_ = 0;
};

struct file_sequencer_maker {
  sequencing rules;
  bool diverts = false;

  std::unique_ptr<stage> operator()(const stage_context& context) const {
    return std::make_unique<file_sequencer>(rules, diverts, context);
  }
};

}  // namespace

stage_plan plan_file_sequencer(std::uint32_t instance, const ordering_setup& source,
                               const schema& parsed, bool may_divert) {
  sequencing rules{instance, source};
  stage_plan plan = plan_sequencing(rules, parsed);
  if (may_divert) {
    schema timed = rules.values;
    // A column is known by its name, and this keeps one instance's state from another.
    timed.push_back({fmt::format("time of instance {}", instance), data_type::timestamp});
    plan.outputs.push_back({diverted_output_name, std::move(timed)});
  }
  plan.make = file_sequencer_maker{std::move(rules)};
  return plan;
}

bool can_divert(const stage_plan& plan) {
  return plan.make.target<file_sequencer_maker>() != nullptr &&
         plan.outputs.size() > diverted_output;
}

void divert(stage_plan& sequencer) {
  sequencer.make.target<file_sequencer_maker>()->diverts = true;
}

}  // namespace cep
