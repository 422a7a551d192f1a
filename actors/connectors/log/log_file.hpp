// A file of a feed log, read and written at given places.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "libcep/diagnostics/error.hpp"

namespace cep {

run_error feed_log_error(const std::filesystem::path& path, const std::string& cause);

/// A write of whole blocks goes past the page cache, which is faster when it has to be synced.
inline constexpr std::size_t log_block_bytes = 4096;

/// Every member throws feed_log_error.
class log_file {
 public:
  /// `flags` are those of open(2).
  log_file(std::filesystem::path path, int flags);
  log_file(log_file&& other) noexcept;
  log_file& operator=(log_file&&) = delete;
  ~log_file();

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const;
  /// Fewer bytes if the file ends first.
  std::string read(std::uint64_t from, std::uint64_t count) const;
  /// Both return once the file is on the disk.
  void write(std::uint64_t at, std::string_view bytes);
  void cut_to(std::uint64_t length);
  /// Has the file system set room aside, if it can. The file keeps its size.
  void reserve(std::uint64_t length) const;
  /// Waits a few seconds for another holder, such as a node that is giving up a lost run.
  void lock();

 private:
  void check(bool has_worked) const;
  std::size_t write_blocks(std::uint64_t at, std::string_view bytes);

  std::filesystem::path path_;
  int descriptor_;
  std::vector<char> blocks_;
};

}  // namespace cep
