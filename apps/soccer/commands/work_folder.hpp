// Where a command keeps the files that it needs only while it runs.
#pragma once

#include <fstream>
#include <string>
#include <string_view>

namespace cep::soccer {

/// A temporary folder, which is removed with this.
class work_folder {
 public:
  work_folder();
  ~work_folder();
  work_folder(const work_folder&) = delete;
  work_folder& operator=(const work_folder&) = delete;

  const std::string& path() const { return path_; }
  std::ofstream create(std::string_view name) const;
  /// Throws run_error if it fails.
  void write(std::ofstream& out, std::string_view text) const;

 private:
  std::string path_;
};

}  // namespace cep::soccer
