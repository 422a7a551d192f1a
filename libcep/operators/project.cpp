#include "libcep/operators/project.hpp"

#include <algorithm>
#include <array>

#include "libcep/data/deferred.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/expr/evaluator.hpp"
#include "libcep/operators/rejected_rows.hpp"

namespace cep {
namespace {

constexpr std::size_t max_description_characters = 400;

/// The columns to compute. Whoever reads the rejected rows is told of every failure.
column_mask computed_columns(const project_spec& spec, const std::vector<column_mask>& wanted) {
  column_mask computed = wanted[0];
  computed.resize(spec.columns.size());
  if (wanted.size() < 2 || wanted[1].empty()) return computed;
  for (std::size_t i = 0; i < computed.size(); ++i) {
    if (!spec.columns[i].as_column()) computed[i] = true;
  }
  return computed;
}

column_mask columns_read(const project_spec& spec, const std::vector<column_mask>& wanted) {
  column_mask read(spec.input.size());
  if (spec.filter) mark_columns(*spec.filter, read);
  const column_mask computed = computed_columns(spec, wanted);
  for (std::size_t i = 0; i < computed.size(); ++i) {
    if (computed[i]) mark_columns(spec.columns[i], read);
  }
  return read;
}

class project_stage final : public stage {
 public:
  project_stage(std::shared_ptr<const project_spec> spec, const stage_context& context)
      : spec_(std::move(spec)),
        columns_(spec_->columns, computed_columns(*spec_, context.wanted)),
        read_(columns_read(*spec_, context.wanted)),
        instance_(context.instance),
        rejected_(context, spec_->where) {
    if (spec_->filter) filter_.emplace(*spec_->filter);
  }

  void on_batch(std::size_t /*input*/, const batch& given, emitter& out) override {
    batch rows = given;
    batch passed = filtered(rows);
    if (has_deferred(rows) && failures_.empty()) {
      rows = passed = convert_wanted(passed, read_);
    } else if (has_deferred(rows)) {
      // A row that failed is shown with all the values that are read.
      rows = convert_wanted(rows, read_);
      passed = filtered(rows);
    }
    batch result = columns_.project(passed, failures_);
    for (const row_failure& failure : failures_) {
      rejected_.add(rows.position_at(failure.row), failure.reason,
                    describe_row(rows, failure.row, spec_->input, read_));
    }
    out.emit(0, std::move(result));
    rejected_.flush(out);
  }

  void save(state_writer& out) const override {
    if (report().rows_rejected > 0) rejected_.save(out.keyed(partition_key{instance_}));
  }
  void load(decoder& entry) override { rejected_.load(entry); }
  stage_report report() const override { return rejected_.report(); }

 private:
  batch filtered(const batch& rows) {
    failures_.clear();
    return filter_ ? rows.select(filter_->select(rows, failures_)) : rows;
  }

  std::shared_ptr<const project_spec> spec_;
  std::optional<evaluator> filter_;
  projector columns_;
  column_mask read_;
  std::uint32_t instance_;
  row_failures failures_;
  rejected_rows rejected_;
};

std::string describe(const project_spec& spec) {
  bool keeps_columns = spec.columns.size() == spec.input.size();
  std::string list;
  for (std::size_t i = 0; i < spec.columns.size(); ++i) {
    const std::string text = to_string(spec.columns[i]);
    const bool renamed = text != spec.output[i].name;
    keeps_columns = keeps_columns && !renamed && spec.columns[i].as_column() == i;
    list += (i == 0 ? "" : ", ") + text + (renamed ? " AS " + spec.output[i].name : "");
  }
  std::string text = spec.filter ? "filter " + to_string(*spec.filter) : "";
  if (!spec.filter || !keeps_columns) text += (spec.filter ? "; project " : "project ") + list;
  return printable(text, max_description_characters);
}

/// Only the functions that go through a text by a machine of their own count for much.
double cost_of(const expression& part) {
  constexpr double slow_call = 100;
  const auto is_kind = [&](const char* prefix) {
    return part.kind() == expression_kind::call && part.name().starts_with(prefix);
  };
  double cost =
      std::ranges::any_of(std::array{"regexp", "json_", "md5", "sha"}, is_kind) ? slow_call : 0;
  for (const expression& each : part.arguments()) cost += cost_of(each);
  return cost;
}

double cost_of(const project_spec& spec) {
  double cost = stage_plan().cost + (spec.filter ? cost_of(*spec.filter) : 0);
  for (const expression& each : spec.columns) cost += cost_of(each);
  return cost;
}

}  // namespace

stage_plan plan_project(project_spec spec) {
  CEP_ASSERT(spec.columns.size() == spec.output.size());
  for (std::size_t i = 0; i < spec.columns.size(); ++i) {
    spec.columns[i] = coerce(spec.columns[i], spec.output[i].type, spec.output[i].name, spec.where);
  }
  if (spec.filter) spec.filter = coerce(*spec.filter, data_type::boolean, "a filter", spec.where);
  const auto shared = std::make_shared<const project_spec>(std::move(spec));
  stage_plan plan{
      .outputs = {{"rows", shared->output, tie_source::inherited},
                  rejected_output(tie_source::inherited)},
      .make =
          [shared](const stage_context& context) {
            return std::make_unique<project_stage>(shared, context);
          },
      .reads =
          [shared](std::size_t /*input*/, const std::vector<column_mask>& wanted) {
            return columns_read(*shared, wanted);
          },
      .description = describe(*shared),
      .cost = cost_of(*shared),
      .identity = {stage_role::stateless},
  };
  if (shared->filter) {
    plan.reads_eagerly = [shared](std::size_t /*input*/,
                                  const std::vector<column_mask>& /*eager*/) {
      column_mask tested(shared->input.size());
      mark_columns(*shared->filter, tested);
      return tested;
    };
  }
  return plan;
}

stage_plan plan_plain_types(const schema& input) {
  std::vector<expression> columns;
  for (const field& each : input) {
    expression given = make_column(input, columns.size());
    // By way of text, a fraction rejects its row and is not cut off.
    if (each.type == number_type) given = make_cast(given, data_type::varchar);
    columns.push_back(make_cast(given, plain_type(each.type)));
  }
  return plan_project({input, std::nullopt, std::move(columns), plain_schema(input)});
}

stage_plan plan_filter(const schema& input, expression condition, location where) {
  std::vector<expression> columns;
  columns.reserve(input.size());
  for (std::size_t i = 0; i < input.size(); ++i) columns.push_back(make_column(input, i));
  return plan_project({input, std::move(condition), std::move(columns), input, std::move(where)});
}

}  // namespace cep
