// Makes a sink's Parquet or Arrow files. A file's rows are first staged in a hidden file beside it,
// which a checkpoint can cut back. The file itself appears only when it is whole.
#pragma once

#include <filesystem>
#include <string>

#include "actors/connectors/columnar/arrow_helper.hpp"
#include "libcep/formats/format_choice.hpp"

namespace cep {

/// Whether this destination cannot have a file renamed into its place, as a pipe cannot.
bool is_streamed_output(const std::string& path);

/// Its calls take as long as the conversion does, and throw if that fails.
class columnar_output {
 public:
  /// Throws user_error if the destination does not suit.
  columnar_output(const std::string& destination, bool is_checkpointed, const location& where);
  ~columnar_output();
  columnar_output(const columnar_output&) = delete;
  columnar_output& operator=(const columnar_output&) = delete;

  std::string staging_path(const std::string& path) const;

  /// Writes the file, and removes its staged rows.
  void seal(const std::string& path, const output_format& format);
  /// If the file has been sealed, brings back its staged rows.
  void unseal(const std::string& path, const output_format& format);

 private:
  std::string hidden_path(const std::filesystem::path& path, const std::string& ending) const;
  void convert(helper_request request);
  void stream_out(const std::string& whole, const std::string& path) const;

  arrow_helper helper_;
  std::string destination_;
  bool is_checkpointed_;
  /// Holds the hidden files if the destination is streamed; otherwise it is empty.
  std::filesystem::path scratch_;
};

}  // namespace cep
