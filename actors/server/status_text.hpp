// A run's status as text: for people, for programs and for Prometheus.
#pragma once

#include <string>

#include "actors/server/overview.hpp"
#include "actors/server/run_file.hpp"

namespace cep {

/// A title and the inferred schema, an empty line, and a table with a row for each actor.
std::string status_as_table(const overview& seen, const run_address& address);

/// An object for each actor.
std::string status_as_json_lines(const overview& seen);

/// One object, with the inferred schema and the actors.
std::string status_as_json(const overview& seen, const run_address& address);

/// Prometheus' text format, version 0.0.4.
std::string status_as_metrics(const run_status& status);

}  // namespace cep
