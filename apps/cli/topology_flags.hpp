// Makes a topology of a command's arguments, so that files and flags are checked and run alike.
#pragma once

#include <string>
#include <vector>

#include "apps/cli/command_line.hpp"
#include "libcep/topology/stand_ins.hpp"

namespace cep::cli {

/// The file that the command names, with its overrides.
topology topology_from_file(const command& given);

/// The arguments of --from, for a command that takes a topology.
std::vector<recording> recordings_of(const command& given);

/// The command's sources, its SQL as the query `query`, and the sink `output`, which writes the
/// result to standard output in `format`.
topology topology_from_query(const command& given, const std::string& format);

}  // namespace cep::cli
