// What two samples of a run's status say: how busy each actor is, which input holds time back, and
// where the bottleneck is. All of it is pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/coordinator/run.hpp"

namespace cep {

struct actor_overview {
  actor_status now;
  /// Between the samples.
  double busy_share = 0;
  double rows_a_second = 0;
  /// Nothing before the actor has seen an event time, and after it has seen the last.
  std::optional<timestamp> watermark;
};

enum class input_state : std::uint8_t {
  /// No row came between the samples.
  silent,
  /// The engine has stopped reading it, since it ran ahead of another.
  paused,
  /// The actors that read it take no more.
  blocked,
  /// It is replayed at a set speed.
  paced,
  /// Rows come, but their times are below another input's.
  behind,
  flowing,
};

std::string_view to_string(input_state state);

/// The source whose watermark is that of some sinks.
struct time_holder {
  std::string source;
  input_state state = input_state::flowing;
  std::optional<timestamp> watermark;
  std::vector<std::string> sinks;
  /// Among the other sources of those sinks, the one that is furthest ahead, if any is.
  std::string leader;
  timestamp leader_watermark = start_of_time;
};

struct bottleneck {
  /// Empty if there is none, or if it is not known.
  std::string actor;
  std::string explanation;
};

struct overview {
  std::vector<actor_overview> actors;
  std::vector<time_holder> time_holders;
  bottleneck slowest;
  std::uint64_t reloads = 0;
  /// See run_status::loss.
  std::optional<std::string> loss;
};

/// The watermark of each actor: of its input, or of its output if it is part of a source.
std::vector<std::optional<timestamp>> watermarks_of(const run_status& status);

/// Both samples are of the same graph.
overview survey(const run_status& earlier, const run_status& later);

/// One sentence.
std::string describe(const time_holder& holder);

}  // namespace cep
