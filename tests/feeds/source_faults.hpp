// Drives a source through kills, stops and reloads, while a sender records what was acknowledged.
#pragma once

#include <functional>
#include <string>

#include "tests/support/paths.hpp"

namespace cep::test {

/// A cell of the manual's table.
enum class guarantee { none, at_most_once, at_least_once, exactly_once };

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
};

/// Plays one seed without kills and one with, or $CEP_FAULT_RUNS in all. `make` gives a source that
/// has had no row, and may keep files in the folder.
void expect_guarantee(const std::function<faulty_source(const scratch_folder&)>& make);

}  // namespace cep::test
