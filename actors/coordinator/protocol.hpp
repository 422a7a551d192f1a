// What the coordinator hears, and what it asks for. All of it is plain data.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "actors/coordinator/host.hpp"
#include "libcep/flow/run_result.hpp"

namespace cep {

/// What a run takes over from an earlier one.
struct starting_point {
  /// As migrate gives it.
  snapshot saved;
  /// Files that a sink with no saved state is to add to.
  std::set<std::string> files_written;
  /// The counts of the stages that are gone.
  run_result departed;
  /// Whether it was saved by another graph, so that a checkpoint is due at once.
  bool was_migrated = false;
};

/// A run as it was at one barrier.
struct saved_run {
  deployment graph;
  snapshot saved;
  run_result departed;
  /// See state_writer::before_commit.
  std::vector<std::function<void()>> to_settle;
};

/// Chosen by whoever asks.
enum class request_id : std::uint64_t {};

enum class timer_kind : std::uint8_t {
  checkpoint,
  /// How long the answer to a reload waits for a checkpoint of the new graph.
  reload_answer,
  /// How long the loss of a link waits to be explained by the loss of a node.
  loss_naming,
  /// The next step in forcing a run to its end.
  shutdown,
};

namespace events {

/// The first event. It and `reload` each get one commands::answer.
struct start {
  request_id request{};
  deployment graph;
  starting_point from;
};
struct reload {
  request_id request{};
  deployment graph;
  /// The look-up tables that are to be read again.
  std::set<std::string> edited_tables;
};
/// See the members of `run`.
struct stop {};
struct shut_down {};
struct halt {};

/// See host_listener.
struct actor_saved {
  generation_id generation{};
  actor_id actor{};
  saved_actor state;
};
struct actor_finished {
  generation_id generation{};
  actor_id actor{};
  saved_actor state;
};
struct actor_failed {
  std::string message;
  bool is_fault = false;
};
/// The hosts, by thread_plan::node, on which a removed sink is still writing. It has to be up to
/// date before a `start_generation` is reported done.
struct sinks_closing {
  std::set<std::string> hosts;
};
/// By thread_plan::node, in ascending order.
struct link_lost {
  std::string first;
  std::string second;
};
struct status_heard {
  host_status status;
};

struct step_done {};
/// In place of step_done. Nothing if the run was ended while it waited.
struct nodes_returned {
  std::optional<placement> threads;
};
/// In place of step_done.
struct went_back {
  starting_point from;
};
struct step_failed {
  std::exception_ptr thrown;
  std::string reason;
  bool is_loss = false;
};

struct store_done {};
struct store_failed {
  /// Empty if a sink or a link has failed, which is reported in its own way.
  std::string reason;
};

struct nodes_disconnected {};
struct timer_expired {
  timer_kind timer{};
};

}  // namespace events

using run_event =
    std::variant<events::start, events::reload, events::stop, events::shut_down, events::halt,
                 events::actor_saved, events::actor_finished, events::actor_failed,
                 events::sinks_closing, events::link_lost, events::status_heard, events::step_done,
                 events::nodes_returned, events::went_back, events::step_failed, events::store_done,
                 events::store_failed, events::nodes_disconnected, events::timer_expired>;

namespace commands {

// Steps may block. One is under way at a time, and ends with step_done or step_failed. See `host`.

/// On this host and these nodes, which the later steps and orders then go to. Its `hosts` is empty.
struct prepare_generation {
  generation_plan plan;
  std::set<std::string> nodes;
};
struct abandon_generation {};
struct stop_at_barrier {
  reload_plan changes;
};
struct load_generation {
  reload_plan changes;
  snapshot saved;
};
struct start_generation {
  deployment graph;
};
/// Lets every node go, and ends this host's actors.
struct cut_short {};
/// Waits for the graph's nodes for as long as coordinator::goes_on.
struct await_nodes {
  deployment graph;
  std::string loss;
};
struct go_back {
  deployment graph;
};

// These may block beside a step. One is under way at a time, and ends with store_done or
// store_failed. See checkpoint_store.

struct draft_checkpoint {
  saved_run state;
};
struct settle_checkpoint {
  /// Set if there is no draft, and nothing to commit: it only waits for these.
  std::optional<std::vector<std::function<void()>>> alone;
};
struct commit_checkpoint {};

/// Ends whatever waits for a node, beside all the others, and then gives nodes_disconnected.
struct disconnect_nodes {};

// The rest take no time, and are carried out in order.

struct give_order {
  order given;
};
/// It replaces the timer of that kind, if one is running.
struct set_timer {
  timer_kind timer{};
  duration delay{0};
};
struct answer {
  request_id request{};
  /// If it is null, the request succeeded.
  std::exception_ptr refusal;
  reload_report report;
};

}  // namespace commands

using run_command =
    std::variant<commands::prepare_generation, commands::abandon_generation,
                 commands::stop_at_barrier, commands::load_generation, commands::start_generation,
                 commands::cut_short, commands::await_nodes, commands::go_back,
                 commands::draft_checkpoint, commands::settle_checkpoint,
                 commands::commit_checkpoint, commands::disconnect_nodes, commands::give_order,
                 commands::set_timer, commands::answer>;

}  // namespace cep
