// An open file, pipe or terminal, which can be read without blocking and waited for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <sys/stat.h>

#include "libcep/data/time.hpp"
#include "libcep/diagnostics/error.hpp"
#include "libcep/formats/byte_source.hpp"

namespace cep {

/// Differs once a file has been written to or replaced.
struct file_stamp {
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t changed_nanos = 0;

  friend bool operator==(const file_stamp&, const file_stamp&) = default;
};

file_stamp stamp_of(const struct stat& status);

class input_file {
 public:
  /// "-" is standard input. Throws user_error, at `where`, if it cannot be opened.
  input_file(const std::string& path, const location& where);
  ~input_file();
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;

  /// The bytes that there were to read, if it is a regular file.
  std::optional<std::uint64_t> size() const { return size_; }
  std::uint64_t bytes_read() const { return bytes_read_; }
  /// As it was when it was opened.
  const file_stamp& stamp() const { return stamp_; }

  /// While it is set, there is nothing to read.
  void set_paused(bool is_paused) { is_paused_ = is_paused; }

  /// A view of the file, which outlives it.
  std::unique_ptr<byte_source> bytes();

  /// Waits until a read would give something or find the end, or until the descriptor `interrupt`
  /// can be read. False if the time ran out first. With no file, it only sleeps.
  static bool wait_for(const input_file* file, std::optional<duration> timeout, int interrupt = -1);

 private:
  class source;

  std::optional<std::size_t> read(std::span<char> into);
  bool seek_ahead(std::uint64_t count);
  void load_from_disk() const;

  int descriptor_ = -1;
  /// Whether the file system can refuse a read that would have to wait for the disk.
  bool can_refuse_ = true;
  bool is_paused_ = false;
  std::size_t refusals_ = 0;
  std::optional<std::uint64_t> size_;
  std::uint64_t bytes_read_ = 0;
  file_stamp stamp_;
};

}  // namespace cep
