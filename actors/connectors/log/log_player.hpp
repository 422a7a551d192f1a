// Reads a feed log in place of its feed, for `cep run --replay`.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cep/connector.hpp"

namespace cep {

struct recorded_feed {
  feed_plan plan;
  /// What the run that recorded it had inferred, if that holds for these settings.
  std::optional<std::string> inferred;
};

/// `settings` is a hash of those by which the feed is read. It changes nothing in the folder.
/// Throws user_error, at `where`, if there is no log, or if it cannot be read with those settings.
recorded_feed plan_recorded_feed(const std::filesystem::path& folder, feed_plan live,
                                 std::uint64_t settings, const location& where);

}  // namespace cep
