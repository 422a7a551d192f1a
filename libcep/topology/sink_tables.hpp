// The sinks that a script declares with CREATE TABLE and INSERT INTO.
#pragma once

#include <vector>

#include "libcep/topology/topology.hpp"

namespace cep {

/// Adds a [sinks.NAME] for each table that the script writes. One that is there already replaces
/// the table's options if it has a type, and otherwise changes them. Throws user_error.
void add_sink_tables(const std::string& query, const sql::script& script, const std::string& folder,
                     std::vector<topology_table>& sinks);

}  // namespace cep
