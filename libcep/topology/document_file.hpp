// Reads the files that people write by hand, such as topologies and queries, and the paths in them.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "libcep/diagnostics/error.hpp"

namespace cep {

inline constexpr std::size_t max_document_bytes = std::size_t{16} << 20U;

/// The file's text as UTF-8 with LF line ends, however it was saved; "-" is standard input. Throws
/// user_error, at `named_at`, if it cannot be read or is too long.
std::shared_ptr<const document> read_document(const std::string& path,
                                              const location& named_at = {},
                                              std::size_t max_bytes = max_document_bytes);

/// The folder that holds a file, as resolve_path takes it.
std::string folder_of(const std::string& path);

/// The file that `path` names when it is written in a file of `folder`. "-" stays as it is, "~/" is
/// the home folder, and a backslash separates folders unless a file has it in its name. Throws
/// user_error, at `where`, for what cannot have been meant as a path.
std::string resolve_path(std::string path, const std::string& folder, const location& where);

/// The error for a document that a TOML parser refuses at `where`, with a hint for the usual slips.
user_error toml_syntax_error(std::string_view complaint, const location& where);

}  // namespace cep
