// Simulates a soccer match as the sensors of the DEBS 2013 Grand Challenge would have recorded it.
// A seed fixes every byte, and a shorter match is the start of a longer one.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "apps/soccer/simulator/truth.hpp"

namespace cep::soccer::simulator {

struct options {
  /// Playing time: above 0, and at most 60, which is both halves.
  double minutes = 5;
  std::uint64_t seed = 1;
  /// If set, the rows are optical tracking of the same play, whose coordinates have an error of
  /// this deviation, from 0 to 1 m.
  std::optional<double> optical_noise;
};

/// Takes whole lines of sensor rows, and says whether it wants more.
using row_handler = std::function<bool(std::string_view lines)>;

/// Takes the share of the match, from 0 to 1, that has been written.
using progress_handler = std::function<void(double share)>;

/// Plays the match. Throws user_error if the minutes are out of range.
truth simulate(const options& match, const row_handler& take_rows,
               const progress_handler& progress = {});

/// Plays the match into a file, and its truth into another if one is named; "-" is standard output.
/// Throws user_error, before it writes, for bad options or a file that cannot be made, and
/// run_error when a write fails. A closed pipe ends it quietly, provided that SIGPIPE is ignored.
truth write_match(const options& match, const std::string& rows_path,
                  const std::optional<std::string>& truth_path = {},
                  const progress_handler& progress = {});

}  // namespace cep::soccer::simulator
