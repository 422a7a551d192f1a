#include "actors/coordinator/generation_state.hpp"

#include <utility>

namespace cep {

generation_state::generation_state(generation_id id, deployment graph)
    : id_(id),
      graph_(std::move(graph)),
      said_(actors().actors().size()),
      status_(said_.size()),
      unfinished_(said_.size()),
      silent_(said_.size()) {
  for (const thread_plan& thread : graph_.threads) {
    for (const actor_id actor : thread.actors) {
      status_.at(index_of(actor)) = {
          .name = actors().at(actor).name, .thread = thread.name, .node = thread.node};
    }
  }
}

void generation_state::note_saved(actor_id actor, saved_actor state) {
  said& by = said_.at(index_of(actor));
  CEP_ASSERT(!by.at_barrier && !by.at_end);
  --silent_;
  by.at_barrier = std::move(state);
}

void generation_state::note_finished(actor_id actor, saved_actor state) {
  said& by = said_.at(index_of(actor));
  CEP_ASSERT(!by.at_end);
  if (!by.at_barrier) --silent_;
  --unfinished_;
  by.at_end = std::move(state);
}

void generation_state::note_status(const host_status& answered) {
  if (answered.id != id_) return;
  for (const auto& [actor, now] : answered.actors) status_.at(index_of(actor)) = now;
}

std::vector<saved_actor> generation_state::take_saved() {
  CEP_ASSERT(all_saved());
  std::vector<saved_actor> all;
  all.reserve(said_.size());
  for (said& by : said_) {
    all.push_back(by.at_barrier ? *std::exchange(by.at_barrier, std::nullopt) : *by.at_end);
  }
  silent_ = unfinished_;
  return all;
}

std::set<std::string> generation_state::finished_stages() const {
  std::set<std::string> finished;
  for (const wired_actor& each : actors().actors()) {
    finished.insert(actors().stages().at(each.stage).name);
  }
  for (std::size_t i = 0; i < said_.size(); ++i) {
    if (!said_[i].at_end) finished.erase(actors().stage_of(static_cast<actor_id>(i)).name);
  }
  return finished;
}

void generation_state::add_reports(run_result& whole) const {
  for (std::size_t i = 0; i < said_.size(); ++i) {
    const auto& last = said_[i].at_end;
    whole.add(status_[i].name, actors().actors()[i].incoming.empty(),
              last ? last->own.report : status_[i].report);
  }
}

}  // namespace cep
