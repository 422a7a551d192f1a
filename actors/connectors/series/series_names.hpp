// How the files of a sink that rolls or partitions are named, and finding those that exist:
// FOLDER/COLUMN=VALUE/STEM-PERIOD-NUMBER.ENDING.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "libcep/data/time.hpp"
#include "libcep/data/value.hpp"

namespace cep {

/// Which file of a series.
struct series_file {
  /// The folders of its partition, each followed by a slash.
  std::string partition;
  /// Empty unless the series rolls by time.
  std::string period;
  std::uint64_t number = 0;
};

class series_names {
 public:
  series_names(const std::string& path, const std::vector<std::string>& columns, bool has_periods);
  /// For a sink that neither rolls nor partitions: its first file has the path itself as its name.
  explicit series_names(const std::string& path) : series_names(path, {}, false) {
    lone_path_ = path;
  }

  bool is_lone() const { return !lone_path_.empty(); }

  /// Two series have the same files if, and only if, they have the same pattern.
  std::string pattern() const;
  std::string path_of(const series_file& file) const;
  /// Of the partition with these values in the columns. No value can reach outside the folder.
  std::string partition_of(const std::vector<value>& values) const;
  static std::string period_from(timestamp start);

  /// Throws std::filesystem::filesystem_error.
  std::vector<series_file> find_files() const;

 private:
  void find_files(const std::string& partition, std::size_t depth,
                  std::vector<series_file>& found) const;

  /// Empty, or it ends with a slash.
  std::string folder_;
  std::string stem_;
  std::string ending_;
  /// "COLUMN=" for each.
  std::vector<std::string> prefixes_;
  bool has_periods_;
  std::string lone_path_;
};

}  // namespace cep
