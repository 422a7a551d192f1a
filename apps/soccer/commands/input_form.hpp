// Tells which form an input has, and how a shipped topology is to read it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "apps/soccer/commands/work_folder.hpp"

namespace cep::soccer {

struct analysis_request {
  /// Nothing if --set describes the source.
  std::optional<std::string> input;
  std::optional<std::string> metadata;
  std::optional<std::string> rate;
  std::optional<std::string> pitch;
  std::optional<std::string> home_attacks;
  std::optional<std::string> out;
  std::optional<std::string> report;
  /// A folder of topologies, in place of those inside the program.
  std::optional<std::string> config;
  /// The input is sensor rows of the simulator, and need not be there yet.
  bool is_simulated = false;
  /// As the demo does, it takes a pipe for sensor rows, and writes of those the results of
  /// pipeline.toml and no others.
  bool has_four_queries_only = false;
};

/// By their keys, as for --set.
using topology_settings = std::map<std::string, std::string>;

inline constexpr std::string_view optical_topology = "optical.toml";

/// Sets what is particular to the input, and gives the name of its topology in `analysis/`. A file
/// that `is_watched` is replayed in real time. Throws user_error for a file of no known form.
std::string_view describe_input(const analysis_request& asked, bool is_watched,
                                const work_folder& folder, topology_settings& settings);

}  // namespace cep::soccer
