// Drives a source, and perhaps a sink with a peer, through kills, stops, reloads, outages and a
// full disk, while a sender records what was acknowledged.
#pragma once

#include <functional>
#include <string>

#include "tests/support/paths.hpp"

namespace cep::test {

/// A cell of the manual's table.
enum class guarantee { none, at_most_once, at_least_once, exactly_once };

struct faulty_sink {
  /// Those of the sink `sent`; empty for none. There is always a file sink too.
  std::string settings;
  /// The rows that its peer has kept, a line each.
  std::function<std::string()> received;
  guarantee promised = guarantee::exactly_once;
};

struct faulty_source {
  /// Those of the source `in`, whose rows are json_row's.
  std::string settings;
  /// Sends rows, on a thread of its own. Says whether they were acknowledged.
  std::function<bool(const std::string& rows)> send;
  bool has_checkpoints = true;
  /// What holds after a kill. Stops and reloads must lose and repeat nothing.
  guarantee promised = guarantee::exactly_once;
  /// Whether a run without checkpoints reads again all that the runs before it did.
  bool starts_over = false;
  /// It needs checkpoints.
  faulty_sink sink;
  /// Takes the peers of either down, or brings them back.
  std::function<void(bool is_up)> set_peers_up;
};

faulty_source faulty_posts(bool has_checkpoints);
faulty_source faulty_tcp(bool has_checkpoints);
faulty_source faulty_followed_file(const scratch_folder& folder, bool has_checkpoints);
faulty_source faulty_pipe(const scratch_folder& folder, bool has_checkpoints);

/// Plays so many seeds, or $CEP_FAULT_RUNS. Every other one has kills, the first among them. `make`
/// gives a source that has had no row, and may keep files in the folder.
void expect_guarantee(const std::function<faulty_source(const scratch_folder&)>& make,
                      int runs = 2);

}  // namespace cep::test
