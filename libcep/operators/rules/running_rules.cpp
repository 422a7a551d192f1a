#include "libcep/operators/rules/running_rules.hpp"

#include <algorithm>
#include <iterator>

#include "libcep/data/deferred.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/operators/pattern/pattern_stage.hpp"

namespace cep::rule_sets {
namespace {

constexpr std::size_t most_warnings = 10;
/// The rows that a step emits at once. Its children may each pass all of them.
constexpr std::size_t step_budget = 1024;
/// Later than any row, and early enough for a calendar to reckon from.
constexpr timestamp horizon = end_of_time - std::chrono::days(7);

/// It names its rule, so the steps before that one leave it as it is.
class rule_failure : public run_error {
 public:
  using run_error::run_error;
};

recognition::timed_pattern& as_pattern(stage& running) {
  return static_cast<recognition::timed_pattern&>(running);
}

/// The earliest time at which the stage may emit although it gets no more rows.
timestamp deadline_of(step_timing timing, stage& running) {
  if (timing == step_timing::with_row) return end_of_time;
  if (timing == step_timing::by_pattern) return as_pattern(running).next_deadline();
  const timestamp next = running.frontier(0, {horizon}).time;
  if (next >= horizon) return end_of_time;
  return timing == step_timing::after_rows ? next + duration(1) : next;
}

std::uint64_t stamp_of(step_timing timing, std::uint64_t tie) {
  if (timing == step_timing::before_rows) return before_rows_stamp;
  if (timing == step_timing::after_rows || tie >= recognition::end_tie_bit) return after_rows_stamp;
  return tie >= recognition::row_tie_bit ? tie - recognition::row_tie_bit : before_rows_stamp;
}

batch with_stamps(step_timing timing, batch rows) {
  if (timing == step_timing::with_row) return rows;
  buffer<std::uint64_t> stamps(rows.stored_rows(), 0);
  for (const row_index row : rows.rows()) stamps[row] = stamp_of(timing, rows.position_at(row).tie);
  return rows.with_order({rows.order().times, stamps.share()});
}

/// One batch, with the columns that each of some steps picks.
class picked_batches {
 public:
  explicit picked_batches(const batch& rows) : rows_(rows) {}

  const batch& with(const column_picks& picks) {
    const auto [known, is_new] = made_.try_emplace(&picks);
    if (!is_new) return known->second;
    std::vector<column> columns;
    columns.reserve(picks.size());
    for (const auto& each : picks) columns.push_back(each ? rows_.column_at(*each) : column());
    return known->second = rows_.with_columns(std::move(columns));
  }

 private:
  const batch& rows_;
  absl::flat_hash_map<const column_picks*, batch> made_;
};

}  // namespace

class running_rules::node_emitter final : public emitter {
 public:
  node_emitter(running_rules& all, node_id from) : all_(all), from_(from) {}

  void emit(std::size_t output, batch rows) override {
    if (rows.empty()) return;
    const node& source = all_.nodes_[from_];
    rows = with_stamps(source.of->step->timing, std::move(rows));
    if (output == 0) return all_.pass_on(from_, rows);
    all_.rejected_.add(rows, source.members, source.of->depth);
  }

  std::size_t budget() const override { return step_budget; }

 private:
  running_rules& all_;
  node_id from_;
};

running_rules::running_rules(const step_tree& tree, const stage_context& context, rule_history past)
    : tree_(tree),
      context_(context),
      catch_ups_(std::move(past.catch_ups)),
      results_(tree.group()),
      rejected_(tree.group()),
      rows_rejected_(past.rejected) {
  nodes_.reserve(tree.steps().size());
  while (nodes_.size() <= catch_ups_.size()) add_node(tree.steps().front(), none);
  const std::vector<group_member>& members = tree.group().members;
  auto known = past.rules.begin();
  for (std::uint32_t member = 0; member < members.size(); ++member) {
    const std::string& name = members[member].planned->name;
    while (known != past.rules.end() && known->name < name) ++known;
    add_member(member, root_of(name),
               known != past.rules.end() && known->name == name ? &*known : nullptr);
  }
  restore(past);
}

running_rules::node_id running_rules::add_node(const tree_step& step, std::uint32_t past) {
  node& added = nodes_.emplace_back();
  added.of = &step;
  added.picks = step.picks;
  added.is_leaf = step.children.empty();
  added.past = past;
  added.first_child = children_.size();
  children_.resize(children_.size() + step.children.size(), none);
  return static_cast<node_id>(nodes_.size() - 1);
}

running_rules::node_id running_rules::root_of(const std::string& rule) const {
  for (node_id i = 0; i < catch_ups_.size(); ++i) {
    if (std::ranges::binary_search(catch_ups_[i].rules, rule)) return i + 1;
  }
  return 0;
}

void running_rules::add_member(std::uint32_t member, node_id root, const past_rule* past) {
  matches_.push_back(past == nullptr ? 0 : past->matches);
  const rule& planned = *tree_.group().members[member].planned;
  node_id at = root;
  for (const std::uint32_t index : tree_.path_of(member)) {
    const tree_step& step = tree_.steps()[index];
    std::uint32_t held = none;
    for (std::size_t i = 0; past != nullptr && i < past->states.size(); ++i) {
      if (past->states[i].first == planned.steps[step.depth].state) held = past->states[i].second;
    }
    const std::size_t link = nodes_[at].first_child + step.place;
    at = children_[link];
    while (at != none && nodes_[at].past != held) at = nodes_[at].twin;
    if (at == none) {
      at = add_node(step, held);
      nodes_[at].twin = std::exchange(children_[link], at);
    }
    nodes_[at].members.push_back(member);
    paths_.push_back(at);
  }
  nodes_[at].ending.push_back(member);
}

/// One node takes each stage as it is, if any can. The others load a copy.
void running_rules::restore(rule_history& past) {
  for (node_id id = 0; id < nodes_.size(); ++id) {
    node& each = nodes_[id];
    if (each.past == none) continue;
    past_state& state = past.states.at(each.past);
    if (state.instance != nullptr && state.key == each.of->key) {
      each.instance = std::move(*std::exchange(state.instance, nullptr));
    } else {
      make_stage(each);
      for (const std::string& bytes : state.saved()) {
        decoder entry(bytes);
        each.instance.running->load(entry);
        decoder::expect(entry.at_end());
      }
    }
    each.rows_rejected = each.instance.running->report().rows_rejected;
    settle(id);
  }
}

void running_rules::make_stage(node& made) {
  const std::shared_ptr<const rule>& maker = tree_.group().members[made.members.front()].planned;
  const auto warn = [say = context_.warn, said = warnings_, maker](const std::string& line) {
    if (say && ++*said <= most_warnings) say("the rule " + in_quotes(maker->name) + ": " + line);
  };
  const rule_step& step = maker->steps[made.of->depth];
  made.instance = {maker, step.plan.make({.name = context_.name,
                                          .options = context_.options,
                                          .wanted = made.of->wanted,
                                          .warn = warn})};
  if (step.timing == step_timing::by_pattern) as_pattern(*made.instance.running).keep_ties();
}

rule_history running_rules::history() {
  rule_history past{.rejected = rows_rejected_};
  std::ranges::copy_if(catch_ups_, std::back_inserter(past.catch_ups),
                       [](const rule_catch_up& each) { return !each.seen.ties.empty(); });
  past.rules.reserve(matches_.size());
  const node_id* next = paths_.data();
  for (const group_member& member : tree_.group().members) {
    past_rule own{member.planned->name, matches_[past.rules.size()]};
    for (const rule_step& step : member.planned->steps) {
      const node_id id = *next++;
      step_instance& instance = nodes_[id].instance;
      if (step.state == 0 || !instance.running) continue;
      own.states.emplace_back(step.state, id);
      past.states.try_emplace(id,
                              past_state{&instance, nodes_[id].of->key, instance.running.get()});
    }
    past.rules.push_back(std::move(own));
  }
  return past;
}

std::size_t running_rules::state_bytes() const {
  return stage_bytes_ + nodes_.size() * sizeof(node) + children_.size() * sizeof(node_id) +
         timers_.size() * sizeof(timer);
}

template <class Call>
void running_rules::run(node_id id, const Call& call) {
  node& own = nodes_[id];
  if (!own.instance.running) make_stage(own);
  stage& running = *own.instance.running;
  node_emitter out(*this, id);
  try {
    call(running, out);
    while (running.pending() != pending_work::none) running.resume(out);
  } catch (const rule_failure&) {
    throw;
  } catch (const run_error& error) {
    const rule& failed = *tree_.group().members[own.members.front()].planned;
    throw rule_failure("the rule " + in_quotes(failed.name) + ": " + error.what());
  }
  settle(id);
}

/// Takes note of what a call has changed in the node's stage.
void running_rules::settle(node_id id) {
  node& own = nodes_[id];
  const rule_step& step = *own.of->step;
  stage& running = *own.instance.running;
  if (step.plan.outputs.size() > 1) {
    const std::uint64_t count = running.report().rows_rejected;
    rows_rejected_ += (count - std::exchange(own.rows_rejected, count)) * own.members.size();
  }
  if (step.state == 0) return;
  const std::size_t bytes = running.state_bytes();
  stage_bytes_ += bytes - std::exchange(own.bytes, bytes);
  // A deadline that has moved on keeps its timer, and is set again when that fires.
  const timestamp deadline = deadline_of(step.timing, running);
  if (deadline < own.due) timers_.emplace(own.due = deadline, id);
}

/// A step that only picks columns is given those.
void running_rules::give(node_id first_twin, const batch& rows) {
  for (node_id id = first_twin; id != none; id = nodes_[id].twin) {
    rows_given_ += rows.size();
    if (nodes_[id].picks != nullptr) {
      pass_on(id, rows);
    } else {
      run(id, [&](stage& running, emitter& out) { running.on_batch(0, rows, out); });
    }
  }
}

void running_rules::pass_on(node_id from, const batch& rows) {
  node& source = nodes_[from];
  if (!source.ending.empty()) {
    results_.add(rows, source.ending, 0);
    rows_given_ += rows.size() * source.ending.size();
    for (const std::uint32_t member : source.ending) matches_[member] += rows.size();
  }
  if (source.is_leaf) return;
  const auto children =
      std::span(children_).subspan(source.first_child, source.of->children.size());
  const predicate_index* index = source.of->index.get();
  if (index == nullptr) {
    for (const node_id child : children) give(child, rows);
    return;
  }
  if (!source.reader) source.reader = std::make_unique<index_reader>(*index);
  std::vector<filter_rows> found = source.reader->select(rows);
  // There are deferred columns only if no step needs every row.
  const batch given = has_deferred(rows) ? convert_selected(rows, found) : rows;
  picked_batches picked(given);
  const auto input_of = [&](node_id child) -> const batch& {
    const column_picks* picks = child == none ? nullptr : nodes_[child].picks;
    return picks == nullptr ? given : picked.with(*picks);
  };
  for (const std::uint32_t place : index->unindexed())
    give(children[place], input_of(children[place]));
  for (const filter_rows& each : found) {
    if (const node_id child = children[each.filter]; child != none)
      __builtin_prefetch(&nodes_[child]);
  }
  for (auto& [place, selected] : found)
    give(children[place], input_of(children[place]).select(std::move(selected)));
}

std::size_t running_rules::take(const batch& rows, const rule_results::tie_finder& tie_of) {
  rows_given_ = 0;
  pass_on(0, rows);
  for (node_id i = 0; i < catch_ups_.size(); ++i) {
    buffer<row_index> unseen;
    for (const row_index row : rows.rows()) {
      if (!std::ranges::binary_search(catch_ups_[i].seen.ties, tie_of(rows.position_at(row).tie)))
        unseen.push_back(row);
    }
    if (!unseen.empty()) pass_on(i + 1, rows.select(unseen.share()));
  }
  advance(rows.times()[rows.rows().back()]);
  return rows_given_;
}

bool running_rules::has_missed_rows() const {
  return std::ranges::any_of(catch_ups_, [](const auto& each) { return !each.missed.empty(); });
}

void running_rules::take_missed_rows(const std::function<batch(const batch&)>& with_stamps) {
  timestamp latest = start_of_time;
  for (node_id i = 0; i < catch_ups_.size(); ++i) {
    for (const batch& rows : std::exchange(catch_ups_[i].missed, {})) {
      pass_on(i + 1, with_stamps(rows));
      latest = std::max(latest, rows.times()[rows.rows().back()]);
    }
  }
  advance(latest);
}

bool running_rules::forget_seen_before(timestamp now) {
  bool has_any = false;
  for (rule_catch_up& each : catch_ups_) {
    if (each.seen.until >= now) continue;
    each.seen.ties.clear();
    has_any = true;
  }
  return has_any;
}

/// Parents go first, since a step must have all its rows of earlier times before it hears of one.
void running_rules::advance(timestamp now) {
  now_ = std::max(now_, now);
  lowest_first<node_id> woken;
  for (;;) {
    for (; !timers_.empty() && timers_.top().first <= now; timers_.pop()) {
      const auto [time, id] = timers_.top();
      if (nodes_[id].due == time) woken.push(id);
    }
    if (woken.empty()) return;
    const node_id id = woken.top();
    while (!woken.empty() && woken.top() == id) woken.pop();
    nodes_[id].due = end_of_time;
    run(id, [&](stage& running, emitter& out) { running.on_time({now}, out); });
    CEP_ASSERT(nodes_[id].due > now || now == end_of_time);
  }
}

void running_rules::finish(timestamp last) {
  for (node_id id = 0; id < nodes_.size(); ++id) {
    if (!nodes_[id].instance.running) continue;
    // It dates what is still open by the latest time that it has heard of.
    if (nodes_[id].of->step->timing == step_timing::by_pattern) {
      run(id, [&](stage& running, emitter& out) { running.on_time({now_}, out); });
    }
    run(id, [&](stage& running, emitter& out) { running.on_end(last, out); });
  }
}

}  // namespace cep::rule_sets
