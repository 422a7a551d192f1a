#include "tests/coordinator/simulated_hosts.hpp"

#include <algorithm>
#include <utility>

namespace cep::test {

std::string barrier_mark(barrier_id barrier) { return std::to_string(index_of(barrier)); }

void simulated_hosts::list(possibilities& next) {
  for (const std::string& host : members_) {
    if (!can_talk("", host)) continue;
    if (auto& waiting = orders_[host]; !waiting.empty()) {
      next.emplace_back([this, &host, &waiting] {
        obey(host, waiting.front());
        waiting.pop_front();
      });
    }
    if (!reports_[host].empty()) next.emplace_back([this, host] { deliver_report(host); });
  }
  for (closing_sink& sink : closing_) {
    if (!sink.is_done && !is_stalled) next.emplace_back([this, &sink] { close(sink); });
  }
  for (std::size_t id = 0; is_started_ && id < actors_.size(); ++id) list_work(id, next);
}

void simulated_hosts::list_work(std::size_t id, possibilities& next) {
  const actor& self = actors_[id];
  if (self.is_finished || self.is_parked || !can_talk("", self.host)) return;
  const auto end = [this, id] { finish(id); };
  if (self.had_finished) return next.push_back(end);
  if (self.upstream.empty()) {
    if (self.is_frozen && !self.is_halted) return;
    if (self.is_halted || self.is_stopped || rows_read_ == input_rows) return next.push_back(end);
    if (!is_stalled) next.emplace_back([this] { ++rows_read_; });
    return;
  }
  std::optional<barrier_id> arrived;
  for (const std::size_t from : self.upstream) {
    const actor& sender = actors_[from];
    if (!can_talk(sender.host, self.host)) return;
    if (sender.passed > self.passed) {
      arrived = sender.passed;
    } else if (!sender.is_finished) {
      return;
    }
  }
  const bool is_blocked = self.is_sink && is_stalled && !self.is_abandoned;
  if (is_blocked && stalls_barriers) return;
  // A blocked sink whose inputs have ended takes the barrier from the order itself.
  if (!arrived && is_blocked && !self.is_halted && barrier_ > self.passed) arrived = barrier_;
  if (arrived) return next.push_back([this, id, barrier = *arrived] { pass(id, barrier); });
  if (!is_blocked) next.emplace_back(end);
}

saved_actor simulated_hosts::state_of(const actor& saver, std::string mark) const {
  saved_actor state;
  state.own.outputs.resize(saver.is_sink ? 0 : 1);
  state.own.report = {.rows_read = saver.upstream.empty() ? rows_read_ : 0,
                      .notes = {std::move(mark)},
                      .failure = saver.is_abandoned ? "rows left undelivered" : ""};
  state.own.finished = saver.is_finished;
  if (saver.is_sink && !saver.is_finished) state.to_settle.emplace_back([] {});
  return state;
}

void simulated_hosts::pass(std::size_t id, barrier_id barrier) {
  actor& self = actors_[id];
  self.passed = barrier;
  self.is_parked = self.stops_at_barrier;
  reports_[self.host].emplace_back(events::actor_saved{generation_, static_cast<actor_id>(id),
                                                       state_of(self, barrier_mark(barrier))});
}

void simulated_hosts::finish(std::size_t id) {
  actor& self = actors_[id];
  self.is_finished = true;
  for (const std::size_t from : self.upstream) self.is_halted |= actors_[from].is_halted;
  reports_[self.host].emplace_back(events::actor_finished{
      generation_, static_cast<actor_id>(id), state_of(self, self.is_halted ? "halted" : "ended")});
}

void simulated_hosts::close(closing_sink& sink) {
  sink.is_done = true;
  reports_[sink.host].emplace_back(events::sinks_closing{});
}

events::sinks_closing simulated_hosts::closing_hosts() const {
  events::sinks_closing now;
  for (const closing_sink& sink : closing_) now.hosts.insert(sink.host);
  return now;
}

void simulated_hosts::deliver_report(const std::string& host) {
  run_event report = std::move(reports_[host].front());
  reports_[host].pop_front();
  if (std::holds_alternative<events::sinks_closing>(report)) {
    closing_.erase(std::ranges::find_if(
        closing_, [&](const closing_sink& sink) { return sink.is_done && sink.host == host; }));
    report = closing_hosts();
  }
  tell_(std::move(report));
}

bool simulated_hosts::has_passed_barrier() const {
  return std::ranges::all_of(
      actors_, [&](const actor& each) { return each.is_finished || each.passed == barrier_; });
}

bool simulated_hosts::has_finished() const {
  return std::ranges::all_of(actors_, &actor::is_finished);
}

bool simulated_hosts::cannot_settle() const {
  return !is_started_ || has_dropped_rows_ || std::ranges::any_of(actors_, [&](const actor& each) {
    return each.is_sink && !each.is_finished && !can_talk("", each.host);
  });
}

void simulated_hosts::give(order given) {
  require(is_started_, "an order needs actors that run");
  if (given.kind == order_kind::inject_barrier) {
    require(!barrier_ || has_passed_barrier(), "only one barrier is on its way at a time");
    require(given.barrier > barrier_, "barriers ascend");
    barrier_ = given.barrier;
  }
  for (const std::string& host : members_) orders_[host].push_back(given);
}

void simulated_hosts::obey(const std::string& host, order given) {
  const bool abandons = given.kind == order_kind::abandon_sinks ||
                        (given.kind == order_kind::abandon_stalled_sinks && is_stalled);
  for (closing_sink& sink : closing_) {
    if (!abandons || sink.host != host || sink.is_done) continue;
    has_dropped_rows_ = true;
    reports_[host].emplace_back(events::actor_failed{"rows left undelivered"});
    close(sink);
  }
  for (std::size_t id = 0; id < actors_.size(); ++id) {
    actor& self = actors_[id];
    if (self.host != host || self.is_finished || self.had_finished) continue;
    if (abandons && self.is_sink && !self.is_parked) has_dropped_rows_ = self.is_abandoned = true;
    self.is_stopped |= given.kind == order_kind::stop;
    self.is_frozen |= given.kind == order_kind::freeze_sources;
    if (given.kind == order_kind::halt) {
      self.is_halted = true;
      self.stops_at_barrier = self.is_parked = false;
    }
    if (given.kind == order_kind::inject_barrier && self.upstream.empty() && !self.is_halted) {
      pass(id, given.barrier);
    }
  }
}

/// A step reaches a host behind the orders that were sent before it.
void simulated_hosts::obey_all() {
  for (const std::string& host : members_) {
    for (const order given : std::exchange(orders_[host], {})) obey(host, given);
  }
}

bool simulated_hosts::can_talk(const std::string& first, const std::string& second) const {
  if (first.empty() && second.empty()) return true;
  if (is_disconnected_ || dead_.contains(first) || dead_.contains(second)) return false;
  return !is_link_cut_ || first == second || first.empty() || second.empty();
}

void simulated_hosts::require_members() const {
  for (const std::string& host : members_) {
    if (!can_talk("", host)) throw link_error(loss_of(host));
  }
}

void simulated_hosts::prepare(const commands::prepare_generation& step) {
  require(!prepared_ || is_disconnected_, "what was prepared is loaded or abandoned");
  require(step.plan.id > generation_, "generations ascend");
  for (const std::string& node : step.nodes) {
    if (!can_talk("", node)) throw link_error(loss_of(node));
  }
  std::set<std::string> next = step.nodes;
  next.insert("");
  for (const actor& each : actors_) require(next.contains(each.host), "an actor's host is kept");
  for (const auto& sink : closing_) require(next.contains(sink.host), "a sink's host is kept");
  members_ = std::move(next);
  prepared_ = step.plan;
}

void simulated_hosts::stop_at_barrier() {
  require(prepared_ && is_started_, "only a reload stops at a barrier");
  require(!barrier_ || has_passed_barrier(), "a checkpoint's barrier is not taken for the last");
  require_members();
  obey_all();
  for (actor& each : actors_) each.stops_at_barrier = !each.is_halted;
}

void simulated_hosts::load(const commands::load_generation& step) {
  require(prepared_.has_value(), "a generation is prepared before it is loaded");
  require(has_passed_barrier(), "the old actors have passed their last barrier");
  require_members();
  obey_all();
  for (const stage_change& change : step.changes) {
    for (const actor& old : actors_) {
      if (change.keeps_state() || change.before != old.stage) continue;
      if (old.is_sink && !old.is_finished) closing_.push_back({old.host});
    }
  }
  const wiring& wired = *prepared_->graph.actors;
  actors_.assign(wired.actors().size(), {});
  for (const thread_plan& thread : prepared_->graph.threads) {
    for (const actor_id id : thread.actors) {
      actor& made = actors_[index_of(id)];
      made = {thread.node, wired.at(id).stage, {}, wired.stage_of(id).plan.outputs.empty()};
      for (const channel_id in : wired.at(id).incoming) {
        made.upstream.push_back(index_of(wired.at(in).from));
      }
      const saved_stage& own = saved_of(step.saved, wired.stage_of(id).name);
      made.had_finished = own.finished;
      if (made.upstream.empty()) rows_read_ = own.report.rows_read;
    }
  }
  generation_ = prepared_->id;
  is_started_ = false;
  barrier_.reset();
}

void simulated_hosts::start() {
  require(prepared_ && prepared_->id == generation_, "a generation is loaded before it starts");
  require_members();
  const std::set<std::string> nodes = nodes_in(prepared_->graph.threads);
  if (is_link_cut_ && nodes.size() > 1) throw link_error("lost the link between the nodes");
  prepared_.reset();
  is_started_ = true;
  const events::sinks_closing closing = closing_hosts();
  for (const std::string& host : std::set(members_)) {
    if (host.empty() || nodes.contains(host) || closing.hosts.contains(host)) continue;
    members_.erase(host);
    reports_.erase(host);
  }
  tell_(closing);
}

void simulated_hosts::cut_short() {
  members_.clear();
  orders_.clear();
  reports_.clear();
  prepared_.reset();
  actors_.clear();
  closing_.clear();
  barrier_.reset();
  is_started_ = is_link_cut_ = is_disconnected_ = false;
}

void simulated_hosts::fail_actor(std::size_t choice) {
  if (!is_started_) return;
  const std::size_t id = choice % actors_.size();
  const actor& failing = actors_[id];
  if (failing.is_finished || failing.had_finished || failing.is_parked) return;
  reports_[failing.host].emplace_back(events::actor_failed{"a stage threw"});
  obey(failing.host, {order_kind::halt});
  finish(id);
}

void simulated_hosts::kill(const std::string& node) {
  if (!dead_.insert(node).second || !uses(node)) return;
  if (uses("a") && uses("b"))
    reports_[node == "a" ? "b" : "a"].emplace_back(events::link_lost{"a", "b"});
  reports_[""].emplace_back(events::link_lost{"", node});
}

void simulated_hosts::cut_link() {
  if (!uses("a") || !uses("b") || std::exchange(is_link_cut_, true)) return;
  reports_["a"].emplace_back(events::link_lost{"a", "b"});
}

void simulated_hosts::disconnect() { is_disconnected_ = true; }

}  // namespace cep::test
