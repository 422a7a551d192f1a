// A run that resumes reads on in the same inputs, so their settings must be as they were.
#pragma once

#include <string>

#include "libcep/flow/settings.hpp"
#include "libcep/migration/checkpoint.hpp"

namespace cep {

/// Among the settings in a look-up table's source_record: the version of it that was read.
inline constexpr const char* table_version_key = "table.version";

/// Those that decide what a source's rows are. Its address, secrets, parsers and rules on
/// lateness do not.
std::map<std::string, std::string> lasting_settings(const settings& values);

/// Throws user_error, at the first setting that differs from the record's and may not.
void require_same_settings(const std::string& source, const source_record& before,
                           const settings& values);

/// The error for a source whose `what` is not as it was.
user_error changed_source(const std::string& source, const std::string& what,
                          const location& where);

}  // namespace cep
