// Names several documents of one folder, as "rules/*.sql" does.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "libcep/diagnostics/error.hpp"
#include "libcep/plan/rules/rule_compiler.hpp"

namespace cep {

/// A folder stands for its .sql files. Any other path is a pattern as it is.
std::string as_document_pattern(const std::string& path);

/// Whether a file's name fits the last part of a pattern. A wildcard passes over a leading dot.
bool fits_pattern(const std::string& name_pattern, const std::string& name);

/// The regular files that fit now, and the broken links, in no order.
std::vector<std::string> paths_fitting(const std::string& pattern, std::error_code& error);

/// The same for as_document_pattern, sorted; a document_copier answers it as it does read_document.
/// Throws user_error, at `named_at`, if the folder cannot be listed.
std::vector<std::string> list_documents(const std::string& path, const location& named_at);

/// As read_document for each, on the compiler's threads.
std::vector<std::shared_ptr<const document>> read_documents(
    const std::vector<std::string>& paths, const location& named_at, std::size_t max_bytes,
    const rule_sets::rule_compiler& compiler);

}  // namespace cep
