#include <algorithm>
#include <vector>

#include "libcep/operators/source/instances/instance_stages.hpp"

namespace cep {
namespace {

/// Runs that are this long on average are worth a batch each.
constexpr std::size_t long_run_rows = 32;

/// The engine has put the rows in order. This cuts them so that the control records before a chunk
/// do not have NAME.order take the whole chunk row by row.
class instance_merge final : public interleaved_stage {
 public:
  explicit instance_merge(std::size_t controls) : controls_(controls) {}

  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& out) override {
    std::size_t total = 0;
    for (const batch& each : inputs) total += each.size();
    if (total < runs.size() * long_run_rows) return out.emit(0, interleave(inputs, runs));
    std::vector<std::size_t> taken(inputs.size());
    for (const auto [input, count] : runs) {
      const batch run = inputs[input].slice(taken[input], count);
      taken[input] += count;
      const column& controls = run.column_at(controls_);
      const auto leading = static_cast<std::size_t>(
          std::ranges::find_if(run.rows(),
                               [&](row_index row) { return controls.text(row).empty(); }) -
          run.rows().begin());
      if (leading > 0) out.emit(0, run.slice(0, leading).compact());
      if (leading < count) out.emit(0, run.slice(leading, count - leading).compact());
    }
  }

 private:
  std::size_t controls_;
};

}  // namespace

stage_plan plan_instance_merge(const schema& sequenced, bool may_merge) {
  const std::size_t controls = sequenced.size() - (may_merge ? 2 : 1);
  // A union with ties of its own has those of its inputs compared.
  return {.outputs = {{"rows", sequenced, tie_source::own}},
          .make = [controls](
                      const stage_context&) { return std::make_unique<instance_merge>(controls); },
          .reads = [](std::size_t, const std::vector<column_mask>& wanted) { return wanted[0]; },
          .description = "put the rows of all instances in the order of one reader",
          .cost = 4,
          .identity = {stage_role::union_all}};
}

}  // namespace cep
