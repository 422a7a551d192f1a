// A file, a named pipe or standard output, open for writing. Its calls may block.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "libcep/diagnostics/error.hpp"

namespace cep {

/// For messages: the path in quotes, or "standard output".
std::string output_name(const std::string& path);

/// The error for a file that lacks bytes which a checkpoint counts on.
user_error shortened_output(const std::string& path, std::uint64_t length, std::uint64_t recorded,
                            const location& where);

/// A closed pipe or a file size limit then fails a write, and does not end the process. Only this
/// thread is changed, so a program that embeds the engine keeps its own handling.
void block_write_signals();

/// Puts the names in a folder on the disk. Throws std::system_error.
void sync_folder(const std::filesystem::path& folder);

/// The system's failures are thrown as std::system_error. A wait for a pipe or a socket ends with
/// run_error when `stop` is requested.
class output_file {
 public:
  /// "-" is standard output. Makes missing folders, and neither blocks nor changes what the file
  /// holds. Throws user_error, at `where`, if it cannot be opened.
  output_file(std::string path, const location& where);
  output_file(output_file&& other) noexcept;
  output_file& operator=(output_file&&) = delete;
  ~output_file();

  std::string name() const { return output_name(path_); }
  const std::string& path() const { return path_; }
  bool is_terminal() const;
  /// Nothing unless it is a regular file that has been opened by its name.
  std::optional<std::uint64_t> length() const;
  /// Whether it is a named pipe that nobody reads yet.
  bool awaits_reader() const { return descriptor_ < 0; }

  /// Waits for a pipe's reader, or cuts a file to its first `kept_bytes`.
  void start(std::uint64_t kept_bytes, const std::stop_token& stop);
  void write(std::span<const char> bytes, const std::stop_token& stop);
  /// What the last write has left, if it threw.
  std::size_t unwritten_bytes() const { return unwritten_bytes_; }
  /// Waits until what has been written to a regular file is on the disk, and its name too.
  void sync() { syncer()(); }
  /// Does the same from any thread, even once this is closed. After one failure it always fails.
  /// From now on, what is written sets off for the disk early, so that a sync has little to wait
  /// for.
  std::function<void()> syncer();
  void close();

 private:
  bool is_standard_output() const { return path_ == "-"; }
  void open_standard_output();
  void try_to_open();

  std::string path_;
  int descriptor_ = -1;
  bool is_socket_ = false;
  std::function<void()> syncer_;
  std::size_t unwritten_bytes_ = 0;
  /// Written since the disk was last set to work.
  std::size_t lingering_bytes_ = 0;
};

}  // namespace cep
