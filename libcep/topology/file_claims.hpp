// Keeps a run from writing a file that it reads, writing one twice, or reading a pipe twice. Files
// are compared by what they are, whatever links and spellings lead to them.
#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_map>

#include "libcep/diagnostics/error.hpp"
#include "libcep/plan/rules/rule_compiler.hpp"

namespace cep {

/// Who uses a file: "the sink 'results'", and where that is written.
struct file_user {
  std::string description;
  location where;
};

/// Make every claim to read before any to write. "-" is standard input or standard output.
class file_claims {
 public:
  /// Throws user_error if it is standard input or a pipe, and another user reads it.
  void read(const std::string& path, const file_user& user);
  /// For thousands of files that are no pipes.
  void read_all(std::span<const std::string* const> paths, const file_user& user,
                const rule_sets::rule_compiler& compiler);
  /// Throws user_error if the file is read, or is already written.
  void write(const std::string& path, const file_user& user);

 private:
  /// From a file's identity to its first user.
  std::unordered_map<std::string, std::string> readers_;
  std::map<std::string, std::string> writers_;
};

}  // namespace cep
