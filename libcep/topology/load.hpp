// Reads a topology from its TOML files and from --set arguments.
#pragma once

#include <string>
#include <string_view>

#include "libcep/topology/topology.hpp"

namespace cep {

/// Reads the file on top of those that it `extends`, and those on top of `base`. Throws user_error
/// if one of them cannot be read or is not TOML; other mistakes go to topology::problems.
topology load_topology(const std::string& path, topology base = {});

/// Applies "KEY=VALUE", where the key is dotted and a value that is not TOML is a string. Mistakes
/// go to topology::problems.
void apply_override(topology& target, const std::string& assignment);

/// The text as a TOML string in double quotes, for a file or a --set argument.
std::string toml_string(std::string_view text);

}  // namespace cep
