// What each actor costs and each channel carries, as found by running a sample on one thread.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace cep {

/// A number that a topology can set: a source's parsers, or a stage's or a query's instances.
struct instance_count {
  /// The source, stage or query.
  std::string owner;
  bool of_parsers = false;
  std::uint32_t count = 1;

  friend bool operator==(const instance_count&, const instance_count&) = default;
  auto members() { return std::tie(owner, of_parsers, count); }
};

struct actor_cost {
  std::string name;
  /// The same for all instances of a stage, which follow one another.
  std::uint32_t stage = 0;
  /// For each event that the sources read.
  double nanos = 0;
  /// Its stage has other instances, and work goes to whichever has time.
  bool is_elastic = false;
  /// Its stage's number of instances can be set.
  bool is_divisible = false;
  /// It reads an input or writes an output, so it stays on the host where it is.
  bool is_anchored = false;
  /// If all its rows come from one of several instances of a source: the name of that one's reader.
  std::string reader;

  auto members() {
    return std::tie(name, stage, nanos, is_elastic, is_divisible, is_anchored, reader);
  }
};

struct channel_traffic {
  /// Indexes of actors.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  /// For each event that the sources read. Credits count as messages.
  double messages = 0;
  double bytes = 0;

  auto members() { return std::tie(from, to, messages, bytes); }
};

struct thread_seat {
  /// Empty for the host that starts the run.
  std::string node;
  bool spins = false;

  friend bool operator==(const thread_seat&, const thread_seat&) = default;
  auto members() { return std::tie(node, spins); }
};

/// Where the actors of a profile run.
struct assignment {
  std::vector<thread_seat> threads;
  /// For each actor, an index into the threads.
  std::vector<std::uint32_t> thread_of;

  friend bool operator==(const assignment&, const assignment&) = default;
  auto members() { return std::tie(threads, thread_of); }
};

struct profile {
  std::uint64_t events = 0;
  /// How many events came in together, if they were let in a step at a time.
  double events_per_step = 1;
  /// The share of the time that the thread had its core.
  double own_share = 1;
  /// Each comes after those that it reads.
  std::vector<actor_cost> actors;
  /// In the order of the actors that they lead to.
  std::vector<channel_traffic> channels;

  /// What the profiled topology itself says, or gets by default.
  assignment placed;
  std::vector<instance_count> counts;
  std::uint64_t batch_rows = 0;
  std::uint64_t credits = 0;

  auto members() {
    return std::tie(events, events_per_step, own_share, actors, channels, placed, counts,
                    batch_rows, credits);
  }
};

}  // namespace cep
