#include "libcep/operators/lead.hpp"

#include <utility>

#include "libcep/data/column_builder.hpp"
#include "libcep/operators/look_ahead.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

/// The row that a held one looks at comes after it, and so is held too. The rows are all the state.
class lead_stage final : public look_ahead_stage {
 public:
  lead_stage(const schema& input, const lead_spec& spec, column_ids ids, column_mask needed,
             const stage_context& context)
      : look_ahead_stage(input, spec.partition, std::move(ids), std::move(needed), context),
        function_(spec.function),
        values_(input[function_.argument].type) {}

  void save(state_writer& out) const override {
    loader_.save_ids(out.shared());
    save_rows(out, [](encoder&) {});
  }

  void load(decoder& entry) override {
    if (!loader_.load_ids(entry)) load_rows(entry);
  }

 private:
  void grow(std::size_t id_limit) override { seen_.resize(id_limit); }

  void on_held(key_id key, row_number row) override {
    if (held_of(key) == function_.offset) seen_[key] = row;
  }

  bool is_known(key_id key, place /*first*/, timestamp /*now*/) const override {
    return held_of(key) > function_.offset;
  }

  void add_value(key_id key, row_number /*first*/, place at) override {
    if (held_of(key) > function_.offset) {
      const place seen = place_of(seen_[key]);
      values_.append_row(seen.rows->column_at(function_.argument), seen.row);
      seen_[key] = next_of_key(seen_[key]);
    } else if (const auto fallback = function_.fallback) {
      values_.append_row(at.rows->column_at(*fallback), at.row);
    } else {
      values_.append_null();
    }
    if (held_of(key) == 1) emptied_.push_back(key);
  }

  column take_values() override { return values_.finish(); }

  void forget_keys(timestamp /*now*/) override {
    keys_.erase(emptied_);
    emptied_.clear();
  }

  over_lag function_;
  column_builder values_;
  /// By key: the row that its first looks at, if it has enough.
  std::vector<row_number> seen_;
  std::vector<key_id> emptied_;
};

}  // namespace

std::uint64_t lead_id(const lead_spec& spec, const column_ids& input) {
  return stable_hash("lead", pick_ids(input, spec.partition),
                     over_function_id(spec.function, input));
}

stage_plan plan_lead(const schema& input, lead_spec spec, column_ids ids) {
  ids = or_source_ids(std::move(ids), input);
  const over_lag& function = spec.function;
  schema output = input;
  output.push_back({function.name, input[function.argument].type});
  column_mask needed = mask_of(input, spec.partition);
  needed[function.argument] = needed[function.fallback.value_or(function.argument)] = true;
  stage_plan plan = keyed_plan(std::move(output), tie_source::inherited, spec.partition);
  pass_columns_on(plan, needed);
  plan.description = "over" + describe_keys(input, spec.partition) + ": " + function.name;
  plan.cost = 20;
  plan.identity = {.role = stage_role::stateful, .state = lead_id(spec, ids)};
  add_held_columns(input, ids, column_mask(ids.size(), true), plan.identity);
  plan.make = [input, spec = std::move(spec), ids, needed](const stage_context& context) {
    return std::make_unique<lead_stage>(input, spec, ids, needed, context);
  };
  return plan;
}

}  // namespace cep
