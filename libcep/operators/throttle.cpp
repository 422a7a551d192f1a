#include "libcep/operators/throttle.hpp"

#include <functional>
#include <queue>
#include <utility>

#include "libcep/operators/key_table.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep {
namespace {

class throttle_stage final : public stage {
 public:
  throttle_stage(const schema& input, throttle_spec spec)
      : spec_(std::move(spec)), keys_(input, spec_.keys) {}

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    const std::span<const key_id> ids = keys_.insert(rows, spec_.keys);
    passed_.resize(keys_.id_limit(), start_of_time);
    buffer<row_index> kept;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const timestamp time = rows.times()[rows.rows()[i]];
      if (passed_[ids[i]] != start_of_time && !is_over(passed_[ids[i]], time)) continue;
      note_pass(ids[i], time);
      kept.push_back(rows.rows()[i]);
    }
    out.emit(0, rows.select(kept.share()));
    on_time({rows.times()[rows.rows().back()]}, out);
  }

  void on_time(position frontier, emitter& /*out*/) override {
    for (; !oldest_.empty() && is_over(oldest_.top().first, frontier.time); oldest_.pop()) {
      const auto [time, id] = oldest_.top();
      if (passed_[id] != time) continue;
      passed_[id] = start_of_time;
      keys_.erase(id);
    }
  }

  void save(state_writer& out) const override {
    keys_.save_each(out, [&](key_id id, encoder& entry) { entry.write(passed_[id]); });
  }

  void load(decoder& entry) override {
    const key_id id = keys_.load(entry);
    passed_.resize(keys_.id_limit(), start_of_time);
    note_pass(id, entry.read<timestamp>());
  }

  std::size_t state_bytes() const override {
    return keys_.memory_bytes() + passed_.capacity() * sizeof(timestamp) +
           oldest_.size() * sizeof(pass);
  }

 private:
  using pass = std::pair<timestamp, key_id>;

  bool is_over(timestamp passed, timestamp now) const {
    return now >= saturating_add(passed, spec_.gap);
  }

  void note_pass(key_id id, timestamp time) { oldest_.emplace(passed_[id] = time, id); }

  throttle_spec spec_;
  key_table keys_;
  /// By key: when its last row passed.
  std::vector<timestamp> passed_;
  std::priority_queue<pass, std::vector<pass>, std::greater<>> oldest_;
};

}  // namespace

stage_plan plan_throttle(const schema& input, throttle_spec spec, column_ids ids) {
  ids = or_source_ids(std::move(ids), input);
  stage_plan plan = keyed_plan(input, tie_source::inherited, spec.keys);
  pass_columns_on(plan, mask_of(input, spec.keys));
  plan.description =
      "throttle" + describe_keys(input, spec.keys) + " to a row in " + to_string(spec.gap);
  plan.cost = 5;
  // An edit of the gap keeps the state.
  plan.identity = {.role = stage_role::stateful,
                   .state = stable_hash("throttle", pick_ids(ids, spec.keys))};
  plan.make = [input, spec = std::move(spec)](const stage_context&) {
    return std::make_unique<throttle_stage>(input, spec);
  };
  return plan;
}

}  // namespace cep
