#include "actors/cluster/remote_host.hpp"

#include <filesystem>
#include <utility>

#include "actors/cluster/thrown_encoding.hpp"
#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/snapshot_encoding.hpp"
#include "libcep/state/batch_encoding.hpp"
#include "libcep/state/encoding.hpp"
#include "libcep/topology/serialised_topology.hpp"

namespace cep {
namespace {

/// The node itself waits a quarter of a second for its actors.
constexpr std::chrono::milliseconds remote_status_timeout(600);
constexpr std::size_t frame_head_bytes = sizeof(node_frame) + sizeof(std::uint64_t);

std::string working_folder() {
  std::error_code gone;
  return std::filesystem::current_path(gone);
}

}  // namespace

remote_host::remote_host(node_plan node, host_id id, std::shared_ptr<mesh> links)
    : node_(std::move(node)), id_(id), links_(std::move(links)) {}

std::string remote_host::call(node_frame kind, const body_writer& write,
                              std::optional<std::chrono::milliseconds> timeout) {
  std::unique_lock lock(mutex_);
  const auto awaited = answers_.try_emplace(++requests_).first;
  lock.unlock();
  encoder out = start_frame(kind, awaited->first);
  if (write) write(out);
  links_->send(id_, out.finish());
  lock.lock();
  const auto is_over = [&] { return awaited->second || is_lost_; };
  timeout ? void(answered_.wait_for(lock, *timeout, is_over)) : answered_.wait(lock, is_over);
  std::optional<std::string> frame = std::move(answers_.extract(awaited).mapped());
  lock.unlock();
  if (!frame) throw link_error(loss_of(node_.name));
  const bool is_done = decoder(*frame).read<node_frame>() == node_frame::done;
  frame->erase(0, frame_head_bytes);
  if (is_done) return *std::move(frame);
  decoder in(*frame);
  rethrow_from(in, "on the node " + in_quotes(node_.name) + ": ");
}

void remote_host::notify(node_frame kind, const body_writer& write) {
  encoder out = start_frame(kind);
  write(out);
  links_->send(id_, out.finish());
}

void remote_host::mark_lost() {
  const std::lock_guard lock(mutex_);
  is_lost_ = true;
  answered_.notify_all();
}

std::optional<std::string> remote_host::meet(const remote_host& other) {
  try {
    call(node_frame::meet, [&](encoder& out) {
      out.write(other.id_);
      out.write_text(other.node_.name);
      out.write_text(other.node_.address.host);
      out.write(other.node_.address.port);
    });
  } catch (const run_error& error) {
    return error.what();
  }
  return std::nullopt;
}

std::string remote_host::probe(const std::string& serialised_topology, const std::string& source,
                               const std::string& question) {
  const std::string answer = call(node_frame::probe, [&](encoder& out) {
    out.write_text(working_folder());
    out.write_text(serialised_topology);
    out.write_text(source);
    out.write_text(question);
  });
  return std::string(decoder(answer).read_text());
}

void remote_host::prepare(const generation_plan& plan) {
  stages_there_.clear();
  for (const thread_plan& thread : plan.graph.threads) {
    if (thread.node != node_.name) continue;
    for (const actor_id actor : thread.actors) {
      stages_there_.insert(plan.graph.actors->stage_of(actor).name);
    }
  }
  call(node_frame::prepare, [&](encoder& out) {
    out.write_text(working_folder());
    write_generation_plan(out, plan);
    out.write(fingerprint(*plan.graph.actors));
  });
}

void remote_host::abandon() {
  try {
    call(node_frame::abandon);
  } catch (const link_error&) {
    // A node that is lost lets go of everything.
  }
}

void remote_host::stop_at_barrier(const reload_plan& changes) {
  call(node_frame::stop_at_barrier, [&](encoder& out) { write_changes(out, changes); });
}

void remote_host::load(const reload_plan& changes, const snapshot& saved) {
  // Of a stage elsewhere, those that feed it need to know only how many rows it has had.
  snapshot needed;
  for (const auto& [name, state] : saved) {
    needed.emplace(name,
                   stages_there_.contains(name) ? state : saved_stage{.numbered = state.numbered});
  }
  call(node_frame::load, [&](encoder& out) {
    write_changes(out, changes);
    write_snapshot(out, std::exchange(needed, {}));
  });
}

void remote_host::give(order given) {
  notify(node_frame::order, [&](encoder& out) {
    out.write(given.kind);
    out.write(given.barrier);
  });
}

std::optional<host_status> remote_host::status() {
  try {
    const std::string answer = call(node_frame::status, {}, remote_status_timeout);
    decoder in(answer);
    return in.at_end() ? std::nullopt : std::optional(read_host_status(in));
  } catch (const link_error&) {
    return std::nullopt;
  }
}

void remote_host::follow(tap_list& taps, std::uint64_t bytes_shown) {
  notify(node_frame::taps, [&](encoder& out) {
    write_list(out, taps.names(), write_string);
    out.write(bytes_shown);
  });
}

/// What has to be settled stays on the node, under a key, for as long as the state is kept here. So
/// do the blocks of its logs.
saved_actor remote_host::read_state(decoder& in) {
  const auto key = in.read<std::uint64_t>();
  saved_actor state = read_saved_actor(in);
  if (key == 0) return state;
  const auto write_key = [key](encoder& out) { out.write(key); };
  const std::shared_ptr<remote_host> keeper(this, [self = shared_from_this(), write_key](auto*) {
    self->notify(node_frame::forget_settling, write_key);
  });
  state.to_settle.emplace_back(
      [keeper, write_key] { keeper->call(node_frame::settle, write_key); });
  for (std::size_t log = 0; log < state.own.logs.size(); ++log) {
    state.own.logs[log].blocks = [keeper, key, log](std::size_t index) {
      const std::string answer = keeper->call(node_frame::read_block, [&](encoder& out) {
        for (const std::uint64_t number : {key, log, index}) out.write(number);
      });
      decoder block(answer);
      return block.at_end() ? std::nullopt : std::optional(read_string(block));
    };
  }
  return state;
}

void remote_host::receive(std::string frame, host_listener& listener, tap_list& taps) {
  decoder in(frame);
  const auto kind = in.read<node_frame>();
  const auto number = in.read<std::uint64_t>();
  const auto said_there = [&] {
    return read_string(in) + " (on the node " + in_quotes(node_.name) + ")";
  };
  switch (kind) {
    case node_frame::done:
    case node_frame::thrown: {
      const std::lock_guard lock(mutex_);
      if (answers_.contains(number)) answers_[number] = std::move(frame);
      return answered_.notify_all();
    }
    case node_frame::warning: return listener.on_warning(said_there());
    case node_frame::stop_wanted: return listener.on_stop_wanted();
    case node_frame::failure: {
      const auto is_fault = in.read<bool>();
      return listener.on_failure(said_there(), is_fault);
    }
    case node_frame::saved:
    case node_frame::finished: {
      const auto generation = in.read<generation_id>();
      const auto actor = in.read<actor_id>();
      return kind == node_frame::saved ? listener.on_saved(generation, actor, read_state(in))
                                       : listener.on_finished(generation, actor, read_state(in));
    }
    case node_frame::closing_sinks:
      is_closing_sinks_ = in.read<bool>();
      return listener.on_sinks_closed();
    case node_frame::link_lost: return listener.on_link_lost(id_, in.read<host_id>());
    case node_frame::progress:
      done_ = in.read<double>();
      total_ = in.read<double>();
      return;
    case node_frame::tapped: {
      const std::string stream_name = read_string(in);
      const schema columns = read_schema(in);
      taps.show(stream_name, columns, read_batch(in));
      return follow(taps, frame.size());
    }
    default: decoder::expect(false);
  }
}

}  // namespace cep
