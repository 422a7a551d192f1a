// Carries the files that planning reads to a host that does not have them.
#pragma once

#include <map>
#include <string>
#include <utility>

namespace cep {

/// What read_document and resolve_path have answered on one host, so that they can answer the same
/// on another.
struct document_copies {
  /// By path.
  std::map<std::string, std::string> texts;
  /// By folder and path as written.
  std::map<std::pair<std::string, std::string>, std::string> paths;
};

/// While it lasts, those two answer on this thread from the copies, and add to them what they lack.
class document_copier {
 public:
  explicit document_copier(document_copies& copies);
  ~document_copier();
  document_copier(const document_copier&) = delete;
  document_copier& operator=(const document_copier&) = delete;

 private:
  document_copies* outer_;
};

}  // namespace cep
