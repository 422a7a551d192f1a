// The one file that `cep bench` or `cep tune` writes, once it has measured.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "libcep/topology/compile.hpp"

namespace cep::cli {

class report_file {
 public:
  /// "-" is standard output. Throws user_error if the file could not be written.
  report_file(std::string flag, std::string path);

  /// Throws user_error if it is a file that the topology is made of, reads or writes. `compiled` is
  /// the topology as a benchmark run has it.
  void keep_clear_of(const topology& written, const compiled_topology& compiled) const;

  /// Nothing if it is not known where the text will end up.
  std::optional<std::string> folder() const;
  bool is_standard_output() const { return path_ == "-"; }

  /// A reader sees the old file or the new one, and never a part. Throws run_error.
  void write(std::string_view text) const;

 private:
  bool is_stream() const;

  std::string flag_;
  std::string path_;
  /// With its links followed.
  std::filesystem::path target_;
};

}  // namespace cep::cli
