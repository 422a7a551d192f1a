// Puts files in the place of a topology's feeds and sinks, so that it can be tried without them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libcep/flow/registry.hpp"
#include "libcep/topology/topology.hpp"

namespace cep {

/// A file that is read in place of a source's own input.
struct recording {
  std::string source;
  std::string path;
  location where;
};

/// Gives the feed the type `file`, and drops the settings that this does not have.
void read_file_instead(topology_table& feed, const source_type& file);

topology with_recordings(topology written, const registry& types,
                         const std::vector<recording>& recordings);

/// With a table for each sink that its scripts declare. Throws user_error for a mistake in the
/// tables, which would go unseen once they are replaced.
topology with_all_sinks(topology written, const registry& types);

/// The same threads, all on this host.
topology on_this_host(topology written);

/// Whether a sink's stand-in keeps this entry, since other parts of the topology depend on it.
bool outlasts_sink(const topology_entry& entry);
/// The type, fit to stand in for a sink whose refused rows are read. It refuses none.
stage_type as_stand_in(stage_type sink);

/// Each sink writes FOLDER/NAME.jsonl, and there are no checkpoints or nodes. Throws user_error.
topology with_sinks_in(const std::string& folder, topology written, const registry& types);

/// The types to compile that with. Feeds store their rejected rows in the folder too, and one that
/// would take rows from a peer is refused before it is opened. With `replayed`, every feed reads
/// its log in that checkpoint folder instead.
registry types_with_sinks_in(const std::string& folder, const registry& types,
                             const std::optional<std::string>& replayed);

bool is_feed_type(const source_type& type);
/// Whether it reads a pipe, of which that checkpoint folder has a feed log.
bool is_recorded_pipe(const source_type& type, const stage_setup& setup,
                      const std::string& replayed);

}  // namespace cep
