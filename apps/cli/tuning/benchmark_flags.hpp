// The flags that `cep bench` and `cep tune` share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "apps/cli/command_line.hpp"
#include "apps/tuning/benchmark_run.hpp"
#include "apps/tuning/benchmark_topology.hpp"

namespace cep::cli {

/// Each throws user_error for a wrong value.
std::optional<std::size_t> whole_flag(const char* flag, const std::optional<std::string>& text,
                                      std::size_t most);
/// The first choice is the default.
std::string choice_flag(const char* flag, const std::optional<std::string>& text,
                        const std::vector<std::string>& choices);
/// 0 for "off".
double rate_flag(const measuring_flags& flags);

/// `cores` is what the default placement goes by.
benchmark_runner runner_for(const command& given, const registry& types, std::size_t cores);

/// One of the command's topologies, with its overrides.
topology topology_at(const std::string& path, command given);

}  // namespace cep::cli
