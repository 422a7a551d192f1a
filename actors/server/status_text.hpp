// A run's status as text: for people, for programs and for Prometheus.
#pragma once

#include <string>

#include "actors/server/overview.hpp"
#include "actors/server/run_file.hpp"

namespace cep {

/// A title, what holds time back and the bottleneck, an empty line, and a row for each actor.
std::string status_as_table(const overview& seen, const run_address& address);

/// An object for each actor.
std::string status_as_json_lines(const overview& seen);

/// One object, with all that the table says.
std::string status_as_json(const overview& seen, const run_address& address);

/// For a run that has been restoring a checkpoint for so long.
std::string restore_as_table(duration elapsed, const run_address& address);
std::string restore_as_json(duration elapsed, const run_address& address);

/// Prometheus' text format, version 0.0.4.
std::string status_as_metrics(const run_status& status);

}  // namespace cep
