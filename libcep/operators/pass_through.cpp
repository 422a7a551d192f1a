#include "libcep/operators/pass_through.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/evaluator.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

constexpr std::size_t max_picks_characters = 400;

class limit_stage final : public stage {
 public:
  limit_stage(std::uint64_t first, std::uint64_t end) : first_(first), end_(end) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    const std::uint64_t from = std::max(seen_, first_);
    const std::uint64_t to = std::min(seen_ + rows.size(), end_);
    if (from < to) out.emit(0, rows.slice(from - seen_, to - from));
    seen_ += rows.size();
  }

  bool satisfied() const override { return seen_ >= end_ || first_ == end_; }
  void save(state_writer& out) const override { out.shared().write(seen_); }
  void load(decoder& entry) override { seen_ = entry.read<std::uint64_t>(); }

 private:
  std::uint64_t first_;
  std::uint64_t end_;
  std::uint64_t seen_ = 0;
};

class union_stage final : public interleaved_stage {
 public:
  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& out) override {
    out.emit(0, runs.size() == 1 ? inputs[runs[0].source] : interleave(inputs, runs));
  }
};

class picking_union_stage final : public interleaved_stage {
 public:
  picking_union_stage(const std::vector<union_branch>& branches, const column_mask& wanted) {
    for (const union_branch& branch : branches) pickers_.emplace_back(branch.picks, wanted);
  }

  void on_batches(std::span<const batch> inputs, std::span<const row_run> runs,
                  emitter& out) override {
    row_failures none;
    std::vector<batch> picked(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      picked[i] = pickers_[i].project(inputs[i], none);
    CEP_ASSERT(none.empty());
    union_stage().on_batches(picked, runs, out);
  }

 private:
  std::vector<projector> pickers_;
};

class rowtime_stage final : public stage {
 public:
  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    std::vector<column> columns = rows.columns();
    columns.emplace_back(data_type::timestamp, rows.order().times);
    out.emit(0, rows.with_columns(std::move(columns)));
  }
};

std::optional<time_attribute> in_both(const std::optional<time_attribute>& left,
                                      const std::optional<time_attribute>& right) {
  if (!left || !right || left->unit != right->unit) return std::nullopt;
  return time_attribute{left->unit, std::max(left->lag, right->lag)};
}

}  // namespace

stage_plan plan_limit(const schema& input, std::optional<std::uint64_t> count,
                      std::uint64_t offset) {
  stage_plan plan = keyed_plan(input, tie_source::inherited, {});
  pass_columns_on(plan, column_mask(input.size()));
  plan.description = "limit " + (count ? std::to_string(*count) : "all") +
                     (offset > 0 ? " offset " + std::to_string(offset) : "");
  plan.definition = plan.description;
  plan.cost = 0;
  plan.identity = {.role = stage_role::stateful, .state = stable_hash("limit", count, offset)};
  const std::uint64_t end = offset + std::min(count.value_or(UINT64_MAX), UINT64_MAX - offset);
  plan.make = [offset, end](const stage_context&) {
    return std::make_unique<limit_stage>(offset, end);
  };
  return plan;
}

stage_plan plan_union_all(const std::vector<schema>& inputs) {
  schema output = inputs.at(0);
  for (const schema& input : inputs) {
    CEP_ASSERT(input.size() == output.size());
    for (std::size_t i = 0; i < output.size(); ++i) {
      CEP_ASSERT(input[i].type == output[i].type);
      output[i].time = in_both(output[i].time, input[i].time);
    }
  }
  stage_plan plan = keyed_plan(output, tie_source::none, {});
  pass_columns_on(plan, column_mask(output.size()));
  plan.description = "union all";
  plan.identity.role = stage_role::union_all;
  plan.make = [](const stage_context&) { return std::make_unique<union_stage>(); };
  return plan;
}

stage_plan plan_union_of(std::vector<union_branch> branches) {
  std::vector<schema> columns;
  std::string picks;
  for (const union_branch& branch : branches) {
    columns.push_back(branch.columns);
    const char* separator = picks.empty() ? " of " : "; ";
    for (const expression& each : branch.picks) {
      picks += std::exchange(separator, ", ") + to_string(each);
    }
  }
  stage_plan plan = plan_union_all(columns);
  plan.description += printable(picks, max_picks_characters);
  const auto shared = std::make_shared<const std::vector<union_branch>>(std::move(branches));
  plan.reads = [shared](std::size_t input, const std::vector<column_mask>& wanted) {
    const union_branch& branch = (*shared)[input];
    column_mask read(branch.input.size());
    for (std::size_t i = 0; i < std::min(branch.picks.size(), wanted[0].size()); ++i) {
      if (wanted[0][i]) mark_columns(branch.picks[i], read);
    }
    return read;
  };
  plan.make = [shared](const stage_context& context) {
    return std::make_unique<picking_union_stage>(*shared, context.wanted[0]);
  };
  return plan;
}

stage_plan plan_rowtime(const schema& input) {
  schema output = input;
  output.push_back({"rowtime", data_type::timestamp, time_attribute{}});
  stage_plan plan{.outputs = {{"rows", std::move(output), tie_source::inherited}},
                  .make = [](const stage_context&) { return std::make_unique<rowtime_stage>(); },
                  .description = "append rowtime",
                  .cost = 0.1,
                  .identity = {stage_role::stateless}};
  pass_columns_on(plan, column_mask(input.size()));
  return plan;
}

}  // namespace cep
