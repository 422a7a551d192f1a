#include "actors/caf/roaming.hpp"

#include <algorithm>

#include "libcep/placement/default_placement.hpp"

namespace cep {
namespace {

/// To read a chunk takes less than this, and so does a sleep with its wake-up.
constexpr std::chrono::microseconds longest_wait_awake(100);

bool is_shared_parser_of_files(const graph& stages, const graph_stage& parser) {
  if (parser.plan.identity.role != stage_role::parser || parser.instances < 2) return false;
  // A feed that cannot be paused may begin with files, but its sockets are lent to one thread.
  const stage_plan& reader = stages.at(parser.inputs.front().stage).plan;
  return !reader.files_read.empty() && reader.may_pause;
}

}  // namespace

bool may_roam(const wiring& actors, const placement& threads, actor_id id) {
  // What goes to another host is gathered by the sender's own thread.
  const auto is_open = [](const thread_plan& each) {
    return is_automatic(each) && each.node.empty();
  };
  if (threads.size() < 2 || !std::ranges::all_of(threads, is_open)) return false;
  const wired_actor& actor = actors.at(id);
  const auto parses = [&](actor_id other) {
    return is_shared_parser_of_files(actors.stages(), actors.stage_of(other));
  };
  switch (actors.stage_of(id).plan.identity.role) {
    case stage_role::reader:
      return !actor.outgoing.empty() && parses(actors.at(actor.outgoing.front()).to);
    case stage_role::watermarker: return parses(actors.at(actor.incoming.front()).from);
    default: return false;
  }
}

std::unique_lock<std::mutex> roamer::begin_turn() {
  std::unique_lock turn(turn_, std::try_to_lock);
  if (turn) return turn;
  const auto until = std::chrono::steady_clock::now() + longest_wait_awake;
  while (std::chrono::steady_clock::now() < until) {
    if (turn.try_lock()) return turn;
  }
  turn.lock();
  return turn;
}

}  // namespace cep
