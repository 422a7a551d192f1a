// The stage that runs a group of rules.
#include <algorithm>
#include <mutex>
#include <utility>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/rule_matches.hpp"
#include "libcep/operators/plan_parts.hpp"
#include "libcep/operators/rejected_rows.hpp"
#include "libcep/operators/rules/running_rules.hpp"
#include "libcep/state/stable_hash.hpp"

namespace cep::rule_sets {
namespace {

/// Results are sorted a slice of the input at a time. Slices are sized to give steps and results
/// about so many rows, and so that a sudden flood gives no more than the second number.
constexpr std::size_t usual_slice_work = std::size_t{1} << 18U;
constexpr std::size_t most_slice_work = std::size_t{1} << 24U;

/// Steps compute more if their rejected rows are read, so there is a tree for each case.
class group_trees {
 public:
  explicit group_trees(rule_group group)
      : group_(std::make_shared<const rule_group>(std::move(group))), plain_(group_, false) {}

  const step_tree& plain() const { return plain_; }

  const step_tree& giving(const std::vector<column_mask>& wanted) {
    if (wanted[1].empty()) return plain_;
    const std::lock_guard lock(mutex_);
    if (!with_rejected_) with_rejected_ = std::make_unique<step_tree>(group_, true);
    return *with_rejected_;
  }

 private:
  std::shared_ptr<const rule_group> group_;
  step_tree plain_;
  std::mutex mutex_;
  std::unique_ptr<step_tree> with_rejected_;
};

class rule_stage final : public rule_counter {
 public:
  rule_stage(std::shared_ptr<group_trees> trees, stage_context context)
      : trees_(std::move(trees)),
        context_(std::move(context)),
        tree_(trees_->giving(context_.wanted)) {
    begin_from({});
  }

  void on_batch(std::size_t /*input*/, const batch& rows, emitter& out) override {
    input_ = rows;
    first_stamp_ = rows_ + 1;
    rest_ = stamped(rows);
    resume(out);
  }

  void on_time(position frontier, emitter& out) override {
    // They then share the others' steps, and rows are looked up once.
    if (rules_->forget_seen_before(frontier.time)) begin_from(history());
    rules_->advance(frontier.time);
    resume(out);
  }

  void on_end(timestamp last, emitter& out) override {
    rules_->finish(last);
    resume(out);
  }

  pending_work pending() const override {
    const bool has_work = rules_->has_output() || !rest_.empty() || rules_->has_missed_rows();
    return has_work ? pending_work::ready : pending_work::none;
  }

  void resume(emitter& out) override {
    if (rules_->has_missed_rows())
      rules_->take_missed_rows([this](const batch& rows) { return stamped(rows); });
    while (!rules_->has_output() && !rest_.empty()) take_slice();
    const std::size_t budget = std::max<std::size_t>(out.budget(), 1);
    if (!rules_->results().empty()) out.emit(0, rules_->results().take_rows(budget, tie_of_));
    if (!rules_->rejected().empty()) out.emit(1, rules_->rejected().take_rejected(budget, tie_of_));
    if (pending() == pending_work::none) input_ = {};
  }

  void save(state_writer& out) const override { write_history(out.shared(), history()); }
  void load(decoder& entry) override { begin_from(read_history(entry)); }

  void inherit(rule_stage& previous) {
    rule_history past = previous.history();
    // A stage reads its options when it is made.
    if (previous.context_.options != context_.options) {
      for (auto& each : past.states) each.second.instance = nullptr;
    }
    begin_from(std::move(past));
  }

  std::size_t state_bytes() const override { return rules_->state_bytes(); }

  stage_report report() const override { return {.rows_rejected = rules_->rows_rejected()}; }

  std::vector<rule_matches> matches() const override {
    std::vector<rule_matches> all;
    all.reserve(rules_->matches().size());
    for (const group_member& each : tree_.group().members)
      all.push_back({each.planned->name, rules_->matches()[all.size()]});
    return all;
  }

 private:
  batch stamped(const batch& rows) {
    buffer<std::uint64_t> stamps(rows.stored_rows());
    for (const row_index row : rows.rows()) stamps[row] = ++rows_;
    return rows.with_order({rows.order().times, stamps.share()});
  }

  std::uint64_t tie_of(std::uint64_t stamp) const {
    if (stamp == before_rows_stamp || stamp == after_rows_stamp) return stamp;
    // It is that of a row which was missed, and so comes before the input's.
    if (input_.empty()) return 0;
    CEP_ASSERT(stamp - first_stamp_ < input_.size());
    return input_.position_at(input_.rows()[stamp - first_stamp_]).tie;
  }

  rule_history history() const {
    rule_history past = rules_->history();
    past.rows = rows_;
    return past;
  }

  void begin_from(rule_history past) {
    rows_ = past.rows;
    rules_ = std::make_unique<running_rules>(tree_, context_, std::move(past));
    slice_rows_ = std::max<std::size_t>(usual_slice_work / tree_.group().members.size(), 1);
  }

  void take_slice() {
    const std::size_t count = std::min(slice_rows_, rest_.size());
    const std::size_t work = rules_->take(rest_.slice(0, count), tie_of_);
    rest_ = count == rest_.size() ? batch() : rest_.slice(count, rest_.size() - count);
    const std::size_t most =
        std::min(2 * slice_rows_, most_slice_work / tree_.group().members.size());
    slice_rows_ = std::max<std::size_t>(std::min(count * usual_slice_work / (work + 1), most), 1);
  }

  std::shared_ptr<group_trees> trees_;
  stage_context context_;
  const step_tree& tree_;
  std::unique_ptr<running_rules> rules_;
  std::uint64_t rows_ = 0;

  /// The batch in hand, and with their stamps those of its rows that the rules have not had.
  batch input_;
  std::uint64_t first_stamp_ = 0;
  batch rest_;
  std::size_t slice_rows_ = 0;
  rule_results::tie_finder tie_of_ = [this](std::uint64_t stamp) { return tie_of(stamp); };
};

std::string describe_group(const step_tree& tree) {
  constexpr std::size_t most_characters = 400;
  const std::vector<group_member>& members = tree.group().members;
  if (members.size() == 1) {
    std::string text = "the rule " + in_quotes(members[0].planned->name);
    for (const rule_step& step : members[0].planned->steps) text += "; " + step.plan.description;
    return printable(text, most_characters);
  }
  std::string text =
      counted(members.size(), "rule") + " in " + counted(tree.steps().size() - 1, "step");
  const tree_step& root = tree.steps().front();
  const std::size_t unindexed = root.index ? root.index->unindexed().size() : root.children.size();
  if (unindexed > 0) text += "; every row goes to " + counted(unindexed, "step");
  if (unindexed < root.children.size()) text += "; the index finds " + root.index->describe();
  return printable(text, most_characters);
}

stage_identity identify_group(const rule_group& group) {
  stage_identity identity{.role = stage_role::stateful, .state = group.state};
  encoder all;
  for (const auto& [planned, places] : group.members) {
    all.write_text(planned->name);
    all.write(planned->logic);
    identity.parts.push_back({state_part::kind::rule, planned->logic, planned->name});
    std::uint64_t so_far = 0;
    for (const rule_step& step : planned->steps) {
      so_far = stable_hash(so_far, step.logic);
      if (step.state == 0) continue;
      identity.parts.push_back({state_part::kind::rule_state, step.state, planned->name});
      identity.parts.push_back({state_part::kind::rule_state_logic, so_far, planned->name});
    }
  }
  identity.logic = stable_hash("rules", all.bytes(), column_names(group.output));
  return identity;
}

}  // namespace

stage_plan plan_rules(rule_group group) {
  CEP_ASSERT(!group.members.empty());
  stage_plan plan{.outputs = {{"rows", group.output, tie_source::inherited},
                              rejected_output(tie_source::inherited)},
                  .cost = group.members.size() == 1 ? 5.0 : 30.0,
                  .identity = identify_group(group),
                  .inherit = inherit_as<rule_stage>};
  const auto trees = std::make_shared<group_trees>(std::move(group));
  plan.description = describe_group(trees->plain());
  plan.make = [trees](const stage_context& context) {
    return std::make_unique<rule_stage>(trees, context);
  };
  plan.reads = [trees](std::size_t /*input*/, const std::vector<column_mask>& wanted) {
    return trees->giving(wanted).reads();
  };
  plan.reads_eagerly = [trees](std::size_t /*input*/, const std::vector<column_mask>& eager) {
    return trees->giving(eager).reads_eagerly();
  };
  return plan;
}

}  // namespace cep::rule_sets
