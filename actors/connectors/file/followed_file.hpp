// One file that `follow` has open, whatever it is called by now, and how far it has been read.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <sys/stat.h>

#include "libcep/data/time.hpp"

namespace cep {

/// Asking works on every file system, which inotify does not.
inline constexpr std::chrono::milliseconds follow_interval{20};
/// A writer goes on with a renamed file until it is told of the new one.
inline constexpr std::chrono::minutes rotated_file_timeout{5};
/// How many of a file's first and last bytes are kept to know it by.
inline constexpr std::size_t remembered_bytes = 256;

/// Where reading stands, with enough to know the file again under another name.
struct file_position {
  off_t offset = 0;
  /// Those before the offset.
  std::string last_bytes;
  /// 0 if it is not known, as in a checkpoint of release 0.1.
  std::uint64_t inode = 0;
  /// When it had last been written, as of the latest read.
  timestamp modified = start_of_time;
  /// Counts the files that have had the name.
  std::uint64_t serial = 0;

  /// These are kept only of a file that is one of several.
  std::string path;
  std::string first_bytes;
  /// Whether it is compressed, and has been read to its end.
  bool is_done = false;

  /// Counts the bytes as read.
  void pass(std::string_view bytes);
};

std::string encode_position(const file_position& at);
file_position decode_position(std::string_view bytes);

timestamp written_at(const struct stat& file);

class followed_file {
 public:
  /// Null, with errno set, if it cannot be opened.
  static std::unique_ptr<followed_file> open(const std::filesystem::path& path, file_position at);
  followed_file(int descriptor, file_position at);
  ~followed_file();
  followed_file(const followed_file&) = delete;
  followed_file& operator=(const followed_file&) = delete;

  const file_position& position() const { return at_; }
  struct stat status() const;
  bool is_same_file(const struct stat& other) const;

  /// The next bytes, as far as the size in `known`. They lie in `block`. Nothing if the file no
  /// longer holds those that were read last, which shows a truncation even if it has grown back.
  std::optional<std::string_view> read(const struct stat& known, std::span<char> block);
  /// Whether it holds the bytes that were read last.
  bool is_intact() const;

 private:
  std::string_view read_overlapping(std::span<char> into) const;

  int descriptor_;
  file_position at_;
};

}  // namespace cep
