#include "libcep/migration/regrouped_rules.hpp"

#include <algorithm>
#include <utility>

#include "libcep/flow/saving/entry_block.hpp"

namespace cep {

using rule_sets::past_rule;
using rule_sets::rule_catch_up;

regrouped_rules::regrouped_rules(const graph_change& change, const order_switches& switches,
                                 const snapshot& old, const snapshot& carried)
    : change_(change) {
  for (const stage_id id : switches.regrouped) {
    const stage_change& own = change.of_old(id);
    const saved_stage& saved = own.keeps_state() ? saved_of(carried, own.name)
                                                 : saved_of(old, change.before().at(id).name);
    rule_sets::rule_history& past = before_[id];
    const auto read = [&](std::string_view entry) {
      decoder in(entry);
      past = rule_sets::read_history(in);
    };
    // One that has finished has none.
    for (const state_entry& entry : saved.entries) read(entry.bytes);
    for (const state_log& log : saved.logs) load_log(log, 0, 1, read);
    if (own.keeps_state())
      after_[*own.after] = {past.rows, past.rejected, past.rules, std::move(past.states)};
  }
  for (const rule_move& each : switches.moves) carry_matches(each);
}

void regrouped_rules::carry_matches(const rule_move& move) {
  std::vector<past_rule>& rules = after_[move.after].rules;
  for (const past_rule& each : before_.at(move.before).rules) {
    if (std::ranges::binary_search(move.rules, std::string_view(each.name)))
      rules.push_back({each.name, each.matches});
  }
  std::ranges::sort(rules, {}, &past_rule::name);
}

void regrouped_rules::list_left_out(rows_left_out& into) const {
  for (const auto& [id, past] : before_) {
    for (const rule_catch_up& each : past.catch_ups) {
      for (const std::string& rule : each.rules) into.for_rules[{id, rule}] = &each.seen;
    }
  }
}

rule_catch_up& regrouped_rules::catch_up_of(stage_id id, const rule_names& rules) {
  std::vector<rule_catch_up>& all = after_.at(id).catch_ups;
  const auto known = std::ranges::find_if(
      all, [&](const rule_catch_up& each) { return each.rules.front() == rules.front(); });
  return known != all.end() ? *known
                            : all.emplace_back(rule_catch_up{{rules.begin(), rules.end()}});
}

void regrouped_rules::store(snapshot& into) && {
  for (auto& [id, past] : after_) {
    saved_stage& saved = into[change_.after().at(id).name];
    if (saved.finished) continue;
    state_writer out;
    rule_sets::write_history(out.shared(), std::move(past));
    saved.entries = out.finish();
    saved.logs.clear();
  }
}

}  // namespace cep
