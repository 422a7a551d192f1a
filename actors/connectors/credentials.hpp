// Notices at a reload that a feed has other credentials or certificates.
#pragma once

#include <functional>
#include <string>

#include "libcep/flow/settings.hpp"

namespace cep {

/// Differs once such a setting has changed, or a file that one names has been written anew.
std::string credentials_of(const settings& values);

/// False, with a warning, for a listener whose certificate or key will not do.
bool has_usable_certificate(const settings& values,
                            const std::function<void(const std::string&)>& warn);

}  // namespace cep
