// What the name of a sink's file asks for, in any letter case.
#pragma once

#include <filesystem>
#include <string>

#include <absl/strings/ascii.h>

#include "libcep/formats/compression/compressor.hpp"

namespace cep {

struct file_ending {
  /// Null for plain text.
  compressor compress = nullptr;
  /// "csv" or "jsonl", for a sink that sets no format.
  std::string format;
  /// If the format is CSV.
  char separator = ',';
};

inline file_ending ending_of(const std::string& path) {
  std::filesystem::path name = absl::AsciiStrToLower(path);
  file_ending ending;
  if (name.extension() == ".gz") ending.compress = gzip_frame;
  if (name.extension() == ".zst") ending.compress = zstd_frame;
  if (ending.compress != nullptr) name = name.stem();
  ending.format = name.extension() == ".csv" || name.extension() == ".tsv" ? "csv" : "jsonl";
  if (name.extension() == ".tsv") ending.separator = '\t';
  return ending;
}

}  // namespace cep
