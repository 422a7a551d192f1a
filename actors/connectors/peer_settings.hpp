// Reads the settings that connectors share. Each throws user_error for a value that will not do.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "libcep/flow/registry.hpp"
#include "libcep/topology/peer_address.hpp"

namespace cep {

/// The value of the environment variable that the setting names, or nothing if it names none. A
/// variable that is not set is only a warning if the topology will not run.
std::optional<std::string> secret_of(const stage_setup& setup, std::string_view name);
/// The same for a variable that is a part of the setting.
std::optional<std::string> secret_in(const std::string& variable, const stage_setup& setup,
                                     std::string_view name);

/// Empty if it is not set.
std::string text_or_empty(const settings& values, std::string_view name);

/// Says whether the setting that is there is the first.
bool require_one_of(const settings& values, std::string_view first, std::string_view second);

/// Refuses a setting that would be ignored. `needed` is what it applies to.
void refuse_if_set(const settings& values, std::string_view name, std::string_view needed);

/// For a connector whose library was not found when the program was built.
[[noreturn]] void refuse_unbuilt(const stage_setup& setup, std::string_view library);

}  // namespace cep
