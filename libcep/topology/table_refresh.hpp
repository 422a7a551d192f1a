// The setting `refresh` of a look-up table.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "libcep/diagnostics/wording.hpp"
#include "libcep/flow/settings.hpp"

namespace cep {

inline setting_spec refresh_setting() {
  return {
      "refresh", setting_type::text,
      "A look-up table is read again: with \"watch\" when its file is saved, or else so often."};
}

/// How often to look; 0 for "watch", and nothing if it is not set. Throws user_error.
inline std::optional<duration> refresh_of(const settings& values) {
  if (!values.has("refresh")) return std::nullopt;
  const auto& text = values.get<std::string>("refresh");
  const bool is_file = values.has("path");
  if (text == "watch" && is_file) return duration(0);
  const auto every = parse_duration(text);
  if (every >= std::chrono::milliseconds(100) && every <= std::chrono::days(365)) return every;
  throw user_error(
      "'refresh' cannot be " + in_quotes(text), values.where("refresh"),
      std::string("give a duration from 100ms to 365d") + (is_file ? ", or \"watch\"" : ""));
}

}  // namespace cep
