// The files that a source's `path` names when it is a glob, a folder or a list.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cep {

/// It stays the same whichever folder the run is started in.
struct listed_file {
  /// Which item of the list it comes from, and what follows that item's last plain folder.
  std::size_t item = 0;
  std::string rest;

  friend auto operator<=>(const listed_file&, const listed_file&) = default;
};

class file_list {
 public:
  /// The items of a list have line ends between them.
  explicit file_list(const std::string& path);

  /// False for the name of one file, whether or not it exists.
  bool names_several() const { return names_several_; }
  const std::vector<std::string>& items() const { return items_; }

  /// The regular files that there are now, each once, in natural order within each item. A wildcard
  /// passes over names that begin with a dot, and a folder over those with an underscore too.
  std::vector<listed_file> list() const;
  std::string path_of(const listed_file& file) const { return folders_.at(file.item) + file.rest; }

 private:
  std::vector<std::string> items_;
  /// Empty, or with a slash at the end.
  std::vector<std::string> folders_;
  std::vector<std::string> patterns_;
  bool names_several_ = false;
};

/// As people count: 2 comes before 10.
bool is_naturally_before(const std::string& left, const std::string& right);

}  // namespace cep
