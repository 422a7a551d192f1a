#include "actors/cluster/node_session.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "actors/cluster/thrown_encoding.hpp"
#include "actors/coordinator/memory_watch.hpp"
#include "actors/coordinator/node_pool.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/snapshot_encoding.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/encoding.hpp"
#include "libcep/topology/serialised_topology.hpp"

namespace cep {
namespace {

/// Taps share a link with the run's rows, and must not delay them.
constexpr std::uint64_t max_unshown_tap_bytes = std::uint64_t{4} << 20U;

}  // namespace

node_session::node_session(const node_fixtures& node, const greeting& invitation)
    : node_(node),
      invitation_(invitation),
      links_(std::make_shared<mesh>(invitation.to, invitation.timeout,
                                    mesh::handlers{std::bind_front(&node_session::on_frame, this),
                                                   std::bind_front(&node_session::on_lost, this)})),
      compiler_(node.name, node.types, node.functions,
                [this](const std::string& line) { on_warning(line); }),
      host_(make_local_host(invitation.to, taps_, *this)) {
  host_->use(links_);
}

node_session::~node_session() {
  is_over_ = true;
  links_->close();
  {
    const std::lock_guard between_steps(stepping_);
    host_->cut_short();
  }
  requests_.clear();
}

void node_session::accept(host_id peer, std::unique_ptr<host_link> link) {
  links_->accept(peer, std::move(link));
}

bool node_session::tend() {
  if (const auto now = host_->progress(); std::exchange(progress_, now) != now) {
    encoder out = start_frame(node_frame::progress);
    out.write(now.first);
    out.write(now.second);
    send(std::move(out));
  }
  const bool may_yet_connect = std::chrono::steady_clock::now() - began_ < invitation_.timeout;
  return !is_over_ && (may_yet_connect || links_->is_connected(host_id::coordinator));
}

void node_session::on_lost(host_id peer) {
  if (peer != host_id::coordinator) return on_link_lost(invitation_.to, peer);
  is_over_ = true;
  node_.wake();
}

void node_session::on_frame(host_id from, std::string frame) {
  if (from != host_id::coordinator) return;
  try {
    decoder in(frame);
    const auto kind = in.read<node_frame>();
    in.read<std::uint64_t>();
    if (!is_request(kind)) return obey(kind, in);
    // A request may wait, for a feed's first rows or for a disk, and the others must not.
    const std::lock_guard lock(mutex_);
    requests_.remove_if([](const std::future<void>& each) {
      return each.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    requests_.push_back(
        std::async(std::launch::async, &node_session::answer, this, std::move(frame)));
  } catch (const std::exception& problem) {
    on_failure("cannot follow the coordinator: " + reason_of(problem), true);
  }
}

void node_session::obey(node_frame kind, decoder& in) {
  if (kind == node_frame::order) return host_->give({in.read<order_kind>(), in.read<barrier_id>()});
  if (kind == node_frame::taps) return follow_taps(in);
  decoder::expect(kind == node_frame::forget_settling);
  const std::lock_guard lock(mutex_);
  to_settle_.erase(in.read<std::uint64_t>());
}

void node_session::answer(const std::string& frame) {
  decoder in(frame);
  const auto kind = in.read<node_frame>();
  const auto number = in.read<std::uint64_t>();
  encoder out = start_frame(node_frame::done, number);
  try {
    perform(kind, in, out);
  } catch (const std::exception& thrown) {
    out = start_frame(node_frame::thrown, number);
    write_thrown(out, thrown);
  }
  send(std::move(out));
}

void node_session::perform(node_frame kind, decoder& in, encoder& out) {
  switch (kind) {
    case node_frame::meet: return meet(in);
    case node_frame::settle: return settle(in.read<std::uint64_t>());
    case node_frame::read_block: return read_block(in, out);
    case node_frame::status:
      if (const auto status = host_->status()) write_host_status(out, *status);
      return;
    default: {
      const std::lock_guard one_at_a_time(stepping_);
      if (!is_over_) take_step(kind, in, out);
    }
  }
}

void node_session::take_step(node_frame kind, decoder& in, encoder& out) {
  switch (kind) {
    case node_frame::probe: {
      enter_folder(in);
      const std::string_view serialised_topology = in.read_text();
      const std::string source = read_string(in);
      const std::string question = read_string(in);
      return out.write_text(question.empty()
                                ? compiler_.probe(serialised_topology, source)
                                : compiler_.answer(serialised_topology, source, question));
    }
    case node_frame::prepare: return prepare(in);
    case node_frame::make_sinks: return host_->make_sinks();
    case node_frame::abandon: return host_->abandon();
    case node_frame::stop_at_barrier: return host_->stop_at_barrier(read_changes(in));
    case node_frame::send_state: return host_->send_state();
    case node_frame::load: {
      const reload_plan changes = read_changes(in);
      host_->load(changes, read_snapshot(in));
      return on_sinks_closed();
    }
    case node_frame::start: host_->start(); return compiler_.commit();
    default: decoder::expect(false);
  }
}

void node_session::meet(decoder& in) {
  const auto peer = in.read<host_id>();
  const node_plan other{read_string(in), {read_string(in), in.read<std::uint16_t>()}};
  try {
    auto link = greet(node_.entrance, other.address, other.name,
                      {invitation_.run, invitation_.to, peer, invitation_.timeout});
    if (!links_->connect(peer, std::move(link))) throw dial_error("it fell silent", true);
  } catch (const dial_error& error) {
    throw run_error(fmt::format("cannot reach {}: {}", describe(other), error.what()));
  }
}

void node_session::enter_folder(decoder& in) const {
  std::error_code missing;
  std::filesystem::current_path(in.read_text(), missing);
  if (missing) std::filesystem::current_path(node_.home, missing);
}

void node_session::prepare(decoder& in) {
  enter_folder(in);
  generation_plan plan = read_generation_plan(in);
  compiled_topology compiled = compiler_.compile(plan.graph.serialised_topology);
  if (fingerprint(compiled.actors) != in.read<std::uint64_t>()) {
    throw run_error("the topology makes other stages there; every host needs the same program");
  }
  plan.graph.actors = std::make_shared<const wiring>(std::move(compiled.actors));
  plan.graph.options = compiled.options;
  host_->prepare(plan);
}

node_session::settlers node_session::settlers_of(std::uint64_t key) {
  const std::lock_guard lock(mutex_);
  return to_settle_.at(key);
}

void node_session::settle(std::uint64_t key) {
  const settlers all = settlers_of(key);
  for (const auto& each : all.to_settle) each();
}

void node_session::read_block(decoder& in, encoder& out) {
  const settlers all = settlers_of(in.read<std::uint64_t>());
  const state_log& log = all.logs.at(in.read<std::uint64_t>());
  if (const auto block = log.blocks(in.read<std::uint64_t>())) out.write_text(*block);
}

void node_session::follow_taps(decoder& in) {
  std::map<std::string, tap_handle> kept;
  for (const std::string& name : read_list(in, read_string)) {
    const auto open = tapped_.find(name);
    kept[name] = open != tapped_.end()
                     ? open->second
                     : taps_.add(name, std::bind_front(&node_session::send_tapped, this, name));
  }
  tapped_ = std::move(kept);
  if (tapped_.empty()) has_dropped_tap_rows_ = false;
  unshown_tap_bytes_ -= in.read<std::uint64_t>();
}

void node_session::send_tapped(const std::string& stream_name, const schema& columns,
                               const batch& rows) {
  if (unshown_tap_bytes_ > max_unshown_tap_bytes) {
    if (has_dropped_tap_rows_.exchange(true)) return;
    return on_warning("a tap of " + in_quotes(stream_name) +
                      " misses rows, since the link is busy");
  }
  encoder out = start_frame(node_frame::tapped);
  out.write_text(stream_name);
  write_schema(out, columns);
  write_batch(out, rows);
  unshown_tap_bytes_ += out.bytes().size();
  send(std::move(out));
}

void node_session::on_warning(const std::string& line) {
  encoder out = start_frame(node_frame::warning);
  out.write_text(line);
  send(std::move(out));
}

void node_session::on_failure(const std::string& message, bool is_fault) {
  encoder out = start_frame(node_frame::failure);
  out.write(is_fault);
  out.write_text(message);
  send(std::move(out));
}

void node_session::on_saved(generation_id generation, actor_id actor, saved_actor state) {
  send_state(node_frame::saved, generation, actor, std::move(state));
}

void node_session::on_finished(generation_id generation, actor_id actor, saved_actor state) {
  send_state(node_frame::finished, generation, actor, std::move(state));
}

void node_session::send_state(node_frame kind, generation_id generation, actor_id actor,
                              saved_actor state) {
  std::uint64_t key = 0;
  if (!state.to_settle.empty() || std::ranges::any_of(state.own.logs, &state_log::has_grown)) {
    const std::lock_guard lock(mutex_);
    key = ++settle_keys_;
    to_settle_.emplace(key, settlers{std::move(state.to_settle), state.own.logs});
  }
  encoder out = start_frame(kind);
  out.write(generation);
  out.write(actor);
  out.write(key);
  write_saved_actor(out, state);
  send(std::move(out));
}

void node_session::on_sinks_closed() {
  const std::lock_guard in_order(telling_of_sinks_);
  encoder out = start_frame(node_frame::closing_sinks);
  out.write(host_->is_closing_sinks());
  send(std::move(out));
}

void node_session::on_link_lost(host_id /*near*/, host_id far) {
  encoder out = start_frame(node_frame::link_lost);
  out.write(far);
  send(std::move(out));
}

}  // namespace cep
